import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.views.card import make_card
from kohmap.views.map import MarketMap
from kohmap.views.text.card import (
    card_facts,
    describe_card,
    headline,
    similar_days_table,
    state_in_words,
)
from kohmap.views.text.map import sketch, trail_dates
from kohmap.views.text.markdown import to_markdown
from kohmap.views.text.symbols import describe_symbols, symbols_table
from kohmap.views.text.terminal import to_terminal
from tests.stores import day

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1" / "store"
BARS = simulate_market(800, seed=3).bars
REOPENED = 760
BARS.index = BARS.index.where(np.arange(800) < REOPENED, BARS.index + pd.Timedelta(days=28))
LOSSES = {
    "99% VaR, long": "var_{}",
    "97.5% ES, long": "es_{}",
    "99% VaR, short": "var_{}_short",
    "97.5% ES, short": "es_{}_short",
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = tmp_path_factory.mktemp("cards")
    kohmap.backfill(BARS, store=store, symbol="IMOEX")
    kohmap.backfill(simulate_market(800, seed=4).bars, store=store, symbol="RTSI")
    return store


@pytest.fixture(scope="module")
def market(store):
    return kohmap.open(store, symbol="IMOEX")


def facts(card):
    return {fact.label: fact.text for fact in card_facts(card).rows}


def test_the_card_leads_with_the_state_in_words(market):
    card, close = market.today(day(BARS, 700)), BARS["close"][:701]
    assert card.recent_volatility == pytest.approx(
        np.sqrt(252 * (np.log(close).diff()[-20:] ** 2).mean())
    )
    assert card.average_distance == pytest.approx(close.iloc[-1] / close[-50:].mean() - 1)
    assert card.week_change == pytest.approx(close.iloc[-1] / close.iloc[-6] - 1)
    figures = {"recent_volatility": 0.16, "usual_volatility": 0.2, "average_distance": -0.056}
    assert state_in_words(replace(card, zone="quiet-fall", zone_days=12, **figures)) == (
        "In the quiet fall zone for 12 trading days; volatility 0.8 of its usual; "
        "5.6% below the 50-day average."
    )


@pytest.mark.parametrize(
    ("before", "words"),
    [
        (
            "quiet-rise",
            "Moved from the quiet rise zone to the more volatile rise zone on this day;",
        ),
        ("turbulent-rise", "Moved from the turbulent rise zone to the less volatile rise zone on"),
        ("quiet-range", "Moved from the quiet range zone to the rise zone on this day;"),
        (None, "In the rise zone for 1 trading day;"),
    ],
)
def test_a_new_zone_is_told_with_the_one_before(market, before, words):
    card = replace(market.today(), zone="rise", zone_days=1, previous_zone=before)
    assert state_in_words(card).startswith(words)


def test_the_previous_zone_is_that_of_the_history(market):
    zones = market.history()["zone"]
    changed = zones.index[zones != zones.shift()]
    assert market.today(changed[0]).previous_zone is None
    assert market.today(changed[-1]).previous_zone == zones.shift()[changed[-1]]


def test_the_forecast_and_the_headline_cannot_be_read_as_something_else(market):
    card = replace(market.today(), regime="stress", regime_days=6, zone="fall")
    assert facts(card)["Regime forecast"].startswith("stress, as on the previous 5 trading days")
    assert facts(replace(card, regime_days=1))["Regime forecast"].startswith("stress, new on")
    assert "the previous trading day" in facts(replace(card, regime_days=2))["Regime forecast"]
    assert headline(replace(card, zone="rise"), "RVI") == ("RVI now: rise zone.", "Next 20 days:")
    assert [headline(replace(card, zone=zone))[0] for zone in ("fall", None)] == [
        "Now: fall zone.",
        "",
    ]


def test_the_card_opens_with_three_lines_and_keeps_the_forecast_apart(market):
    card = market.today()
    then = replace(card.last_week, zone="quiet-rise", regime=card.regime)
    card = replace(card, zone="fall", zone_days=3, last_week=then)
    text = to_terminal(describe_card(card), width=120)
    now, changed, ahead = text.split("\n\n")[1].splitlines()
    assert now == "Now           In the fall zone for 3 trading days."
    assert changed.startswith(f"What changed  {card.day_change:+.1%} on the day")
    assert changed.endswith("A week ago the zone was quiet rise.")
    assert re.match(f"Next 20 days  Volatility: {card.regime} .* {card.var_1:.1%}", ahead)
    forecast = text.partition("\nThe next 20 days\n")[2].partition("\nThe past\n")[0]
    assert "99% VaR" in forecast
    assert not re.search("zone|Close|Track record|Similar days", forecast)
    assert "sets this cell apart" not in text


def test_an_unfamiliar_day_has_no_similar_days(market):
    for unfamiliar in (False, True):
        card = replace(market.today(), unfamiliar=unfamiliar)
        for text in (to_terminal(describe_card(card)), similar_days_table(card).title):
            assert ("Similar days" in text) != unfamiliar


def test_json_has_every_figure_of_the_history(cli, market, store):
    card = json.loads(cli("today", "--store", store, "--symbol", "IMOEX", "--json").out)
    last = market.history().iloc[-1]["zone":]
    assert last.notna().all()
    assert {name: card[name] for name in last.index} == last.to_dict()
    shown = facts(market.today())
    assert f"{card['volatility']:.1%} a year expected" in shown["Volatility ahead"]
    for label, name in LOSSES.items():
        one, ten = (card[name.format(days)] for days in (1, 10))
        assert shown[label] == f"{one:.1%} in a day, {ten:.1%} in 10 days"


def test_the_trend_is_in_json_and_not_on_the_card(market):
    card = market.today()
    assert card.trend in ("bull", "bear")
    assert card.trend not in to_terminal(describe_card(card))


def test_every_table_has_the_losses_of_both_sides(cli, market, store, monkeypatch):
    def losses(day):
        return [f"{getattr(day, name.format(1)):.1%}" for name in LOSSES.values()]

    def shown(*command):
        return " ".join(cli(*command, "--store", store).out.split())

    monkeypatch.setenv("COLUMNS", "80")
    first, last, one = market.today(day(BARS, 700)), market.today(), ("--symbol", "IMOEX")
    assert " ".join(losses(last)) in shown("today")
    assert " ".join(losses(market.what_if(move=-0.1))) in shown("what-if", *one)
    compared = shown("compare", first.date, last.date, *one)
    for row in zip(LOSSES, losses(first), losses(last), strict=True):
        assert " ".join(row) in compared


def test_a_chain_without_the_short_side_shows_the_long(market):
    shorts = [f"{name}_{days}_short" for name in ("var", "es") for days in (1, 10)]
    card = replace(market.today(), **dict.fromkeys(shorts))
    assert [label for label in facts(card) if label in LOSSES] == [*LOSSES][:2]
    assert symbols_table([card]).header[-3:] == ("Week", "VaR long", "ES long")


def test_a_row_of_an_earlier_day_says_so(market):
    earlier = replace(market.today(day(BARS, 700)), symbol="OLD", notices=(), unfamiliar=False)
    shown = to_terminal(describe_symbols([earlier, market.today()]))
    assert shown.startswith(f"On {day(BARS, -1)}")
    assert "\nOLD* " in shown
    assert f"* OLD: The figures are those of {earlier.date}." in shown


def test_a_week_does_not_span_a_closure(market):
    closed = day(BARS, REOPENED - 1)
    for row in range(REOPENED, REOPENED + 5):
        card = market.today(day(BARS, row))
        assert card.week_change is None
        assert f"Since {closed}" in facts(card)
        assert "week)" not in facts(card)["Close"]
    assert f"since {closed}" in facts(market.today(day(BARS, REOPENED)))["Close"]
    assert "in a week" in facts(market.today(day(BARS, REOPENED + 5)))["Close"]


def test_a_crash_is_named_as_the_cause_and_a_split_is_no_change(tmp_path):
    bars = BARS[:600].copy()
    bars.iloc[-2:, :4] *= 0.85 / 10
    kohmap.backfill(bars, store=tmp_path, symbol="FUND1", splits={day(bars, -2): "10:1"})
    card = kohmap.open(tmp_path).today()
    assert card.close == bars["close"].iloc[-1]
    assert card.week_change == pytest.approx(10 * card.close / bars["close"].iloc[-6] - 1)
    assert re.match(
        f"the expected volatility rose from .* to {card.volatility:.1%}, .* larger moves",
        facts(card)["Since last week"],
    )
    assert "(provisional; " in facts(replace(card, provisional=True))["Close"]


def test_a_series_without_skill_says_so(market, tmp_path):
    walk = np.random.default_rng(0).normal(0, 0.01, 1300).cumsum()
    bars = pd.DataFrame({"close": 100 * np.exp(walk)}, pd.bdate_range("2010-01-04", periods=1300))
    kohmap.backfill(bars, store=tmp_path)
    assert "! This series' own record shows no clear skill" in to_terminal(
        describe_card(kohmap.open(tmp_path).today())
    )
    young = to_terminal(describe_card(market.today("2011-06-01")), width=200)
    assert "too short to show skill" in young
    assert "no clear skill" not in young


def test_every_dated_mark_of_the_trail_is_on_the_map(market):
    for row in range(600, 800, 10):
        card = market.today(day(BARS, row))
        legend, lines = trail_dates(card.trail), (line.plain for line in sketch(MarketMap.of(card)))
        found = (re.fullmatch(r"[a-z]* +\d+ (.*\|.*)", line) for line in lines)
        rows = [row[1].replace("|", "")[::2] for row in found if row]
        cells, groups = market.assignments(card.date), re.findall(r"(.)=([^;]+)", legend)
        stops = {when: mark for mark, dates in groups for when in dates.split(", ")}
        assert sorted(stops) == [day(BARS, row - back) for back in (19, 15, 10, 5, 0)]
        assert [mark for mark, dates in groups] == [*"1234"[: len(groups) - 1], "@"]
        for when, mark in stops.items():
            assert rows[cells.row[when]][cells.col[when]] == mark
        assert f"on the map of {card.date}" in legend


def test_the_map_names_its_axes_and_has_colour_only_on_request(market):
    panel = describe_card(market.today())
    plain = to_terminal(panel)
    assert re.search(r"TREND\n +fall +range +rise\nVOLATILITY +0 +7 +12\n", plain)
    assert re.findall(r"^(\w+) +\d+ .*\|", plain, re.M) == ["quiet", "ordinary", "turbulent"]
    coloured = to_terminal(panel, colour=True)
    assert "\x1b[" not in plain
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured).split() == plain.split()


def test_markdown_keeps_its_picture_narrow_and_users_text_as_text(market):
    text = to_markdown(describe_card(replace(market.today(), symbol="<b>*X*|")))
    assert max(map(len, text.split("```")[1].splitlines())) <= 60
    assert "mostly stress" in text.split("```")[2]
    assert "<b>" not in text
    assert "*X*" not in text


def test_reading_less_changes_nothing(tmp_path, monkeypatch):
    for stop in (700, 760, 780, 785):
        kohmap.backfill(BARS[:stop], store=tmp_path)
    monkeypatch.setattr("kohmap.views.card._SNAPSHOTS", 70)
    market = kohmap.open(tmp_path)
    card = market.today()
    assert card == make_card(market.chain())
    assert card.record.days == 70 - card.horizon
    (summary,) = market.summaries()
    assert all(getattr(card, name) == value for name, value in vars(summary).items())


def test_a_chain_that_no_symbol_has_is_named(cli, bars):
    for symbol in ("AAA", "BBB"):
        kohmap.backfill(bars, symbol=symbol, start=day(bars, -1))
    assert "no chain named 'textbook'" in cli("today", "--config", "textbook").err


def test_several_symbols_get_a_row_each(cli, store, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = cli("today", "--store", store).out.splitlines()
    for card in kohmap.open(store).cards():
        row = next(line for line in lines if line.startswith(card.symbol))
        figures = f"{card.multiple:.1f}", f"{card.var_1:.1%}", f"{card.week_change:+.1%}"
        assert all(entry in row for entry in (card.zone.replace("-", " "), *figures))


@pytest.mark.parametrize("kind", ["free", "format 1", "one cell wide"])
def test_every_view_works_without_zones_or_risk(cli, kind):
    if kind == "format 1":
        shutil.copytree(FORMAT_1, "kohmap-store")
    else:
        free = 'preset = "textbook"'
        Path("tiny.toml").write_text(free if kind == "free" else "[map]\nrows = 2\ncols = 1")
        kohmap.backfill(BARS, symbol="IMOEX", config="tiny.toml")
    dates = kohmap.open(config="tiny").history().index[[0, -1]].astype(str)
    for command in (["today"], ["zones"], ["cell", 0, 0], ["compare", *dates]):
        shown = cli(*command, "--config", "tiny")
        assert shown.code == 0, shown.err
        assert not re.search(r"\b(None|nan)\b", shown.out)
        assert "NaN" not in cli(*command, "--config", "tiny", "--json").out
    assert ("no zones" in cli("zones", "--config", "tiny").out) == (kind != "one cell wide")
    card = cli("today", "--config", "tiny").out
    assert ("VaR" in card) == ("An earlier release" not in card) == (kind != "format 1")
    assert cli("history", "--all", "--config", "tiny").code == 0


def test_a_supposed_card_says_when_the_real_data_ends(cli, store):
    shown = cli("what-if", "--store", store, "--symbol", "IMOEX", "--move", "-5%").out
    assert re.findall(r"stale: it ends on ([\d-]+)", shown) == [day(BARS, -1)]
