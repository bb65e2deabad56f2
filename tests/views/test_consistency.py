"""No line of a card or page may contradict another, whatever the market, settings and day."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.features.settings import REGIMES
from kohmap.views.map import MarketMap
from kohmap.views.text.card import card_facts, card_lead, describe_card, similar_days_table
from kohmap.views.text.cell import cell_tables
from kohmap.views.text.map import sketch
from kohmap.views.text.terminal import to_terminal
from kohmap.views.text.zones import describe_zones

DAYS = 2200
SETTINGS = {
    "moving": "",
    "fixed": "[regime]\ncuts = [0.16, 0.28]\n",
    "costs": "[regime]\ncosts = [[0, 1, 2], [1, 0, 1], [9, 5, 0]]\n",
}


def drifting(seed, growth):
    """Its usual volatility changes severalfold, so today's thresholds misjudge its past."""
    close = simulate_market(DAYS, seed).bars["close"]
    returns = np.log(close).diff().fillna(0) * np.geomspace(1 / growth, growth, DAYS)
    return (1000 * np.exp(returns.cumsum())).to_frame()


@pytest.fixture(scope="module")
def markets(tmp_path_factory):
    store = tmp_path_factory.mktemp("consistent")
    found = {}
    for seed, ((name, text), growth) in enumerate(
        zip(SETTINGS.items(), (0.5, 0.7, 2), strict=True)
    ):
        (store / f"{name}.toml").write_text(f"{text}[map]\nrows = 12\ncols = 10\n")
        choice = {"store": store, "symbol": f"MOEX{seed}", "config": store / f"{name}.toml"}
        kohmap.backfill(drifting(seed, growth), **choice)
        market = kohmap.open(**choice)
        found[name] = market, market.histories().set_index("date")
    return found


any_day = given(st.sampled_from(list(SETTINGS)), st.integers(0, DAYS - 520))


def card_of(markets, name, number):
    market, history = markets[name]
    return market, market.today(history.index[number])


def band(card, volatility):
    return REGIMES[sum(volatility >= threshold for threshold in (card.cut_low, card.cut_high))]


def facts_of(card):
    return {fact.name: fact.text for fact in card_facts(card).rows}


@any_day
def test_a_past_day_has_one_verdict_whenever_and_wherever_it_is_shown(markets, name, number):
    market, card = card_of(markets, name, number)
    history = markets[name][1]
    episodes = market.cell(card.row, card.col, card.date).episodes
    for day, shown in [*((a.date, a) for a in card.analogues), *((e.first, e) for e in episodes)]:
        if shown.regime and str(day) in history.index:
            then = history.loc[str(day)]
            assert shown.regime == then.outcome_regime == band(then, shown.volatility)
            assert then.outcome_date.date() <= card.date
            if name != "fixed":
                assert shown.multiple == pytest.approx(shown.volatility / then.usual_volatility)


@any_day
def test_a_volatility_beside_a_regime_fits_it(markets, name, number):
    market, card = card_of(markets, name, number)
    episodes = cell_tables(market.cell(card.row, card.col, card.date))[1]
    rows = [row[-3:-1] for table in (similar_days_table(card), episodes) for row in table.rows]
    for regime, entry in filter(all, rows):
        value = float(re.match(r"[\d.]+", entry)[0])
        if name == "fixed":
            assert regime in {band(card, (value + rounding) / 100) for rounding in (-0.05, 0.05)}
        else:
            assert entry.endswith("x usual")
            assert {"calm": value <= 1, "stress": value >= 1}.get(regime, True), (regime, entry)


@any_day
def test_a_median_fits_the_shares_beside_it(markets, name, number):
    market, card = card_of(markets, name, number)
    zones = market.zones(card.date)
    for followed in (card.after_such_calls, *(zone.followed for zone in zones.zones)):
        for regime, side in (("calm", -1), ("stress", 1)):
            if getattr(followed, regime) > followed.days / 2 and name == "fixed":
                assert band(card, followed.median_volatility) == regime
            elif getattr(followed, regime) > followed.days / 2:
                assert side * (round(followed.median_multiple, 1) - 1) >= 0
    assert not re.search(r"volatility \d+(\.\d)?%", facts_of(card)["after_forecasts"])
    assert f": {card.zone.replace('-', ' ')}." in describe_zones(zones).lead


@any_day
def test_the_forecast_agrees_with_its_figures_or_says_why_not(markets, name, number):
    card = card_of(markets, name, number)[1]
    facts, chances = facts_of(card), card.probabilities
    likeliest = max(chances, key=chances.get)
    assert ("likelier" in facts["regime"]) == (likeliest != card.regime)
    if likeliest != card.regime:
        assert f"{likeliest} is" in facts["regime"]
        assert ("cost" in facts["regime"]) == (name == "costs")
    else:
        assert ("under 50%" in facts["regime"]) == (band(card, card.volatility) != card.regime)
    if card.last_week:
        then = card.last_week.volatility
        assert "rose" not in facts["why"] or card.volatility > then
        assert "fell" not in facts["why"] or card.volatility < then
        assert "hardly" not in facts["why"] or card.volatility == pytest.approx(then, 0.04)
        assert sum(card.last_week.causes.values()) == pytest.approx(
            np.log(card.volatility / then), abs=1e-5
        )


@any_day
def test_the_zone_agrees_with_its_figures_and_the_map_or_says_why_not(markets, name, number):
    market, card = card_of(markets, name, number)
    lead = card_lead(card)
    evidence = {"quiet": "of its usual", "turbulent": "times its", "fall": "below", "rise": "above"}
    borne_out = all(evidence.get(word, "") in lead for word in card.zone.split("-"))
    assert borne_out != ("lead or lag" in lead)
    under_mark = market.cell(card.row, card.col, card.date).zone
    assert (under_mark != card.zone) == ("over the border" in lead)

    lines = [line.plain for line in sketch(MarketMap.of(card))]
    (marked,) = (line for line in lines if "@" in line)
    row, cells = re.fullmatch(r"[a-z]* +(\d+) (.*)", marked).groups()
    assert (int(row), cells.replace("|", "").index("@") // 2) == (card.row, card.col)
    assert max(map(len, to_terminal(describe_card(card)).splitlines())) <= 80
