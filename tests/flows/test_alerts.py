import shutil
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.flows.alert_digest import word_digest
from kohmap.flows.alert_settings import AlertRule, AlertSettings
from kohmap.flows.alerts import Alert, group_alerts, symbol_alerts
from kohmap.flows.settings import load_settings
from kohmap.record import Group
from kohmap.views.card import make_card
from kohmap.views.text.card import card_warnings

BARS = simulate_market(330, seed=2).bars[:260]
CRASH = 250
DAYS = BARS.index.date
DEFAULTS = AlertSettings()


def fallen(bars, row, factor, gap=False):
    """From that row on. Without a gap, the day's range reaches back to the last close."""
    moved = bars.copy()
    moved.iloc[row:, :4] *= factor
    if not gap:
        moved.iloc[row, moved.columns.get_indexer(["open", "high"])] = bars["close"].iloc[row - 1]
    return moved


CRASHED = fallen(fallen(BARS, CRASH, 0.8), CRASH + 1, 0.9)


def chain_of(store, bars, symbol, **options):
    kohmap.backfill(bars, store=store, symbol=symbol, config="short", **options)
    return kohmap.open(store, symbol=symbol).chain()


@pytest.fixture(scope="module")
def chains(tmp_path_factory):
    store = tmp_path_factory.mktemp("alerts")
    return [chain_of(store, bars, name) for name, bars in (("CALM", BARS), ("FELL", CRASHED))]


def told(chains, row, settings=DEFAULTS, groups=()):
    alerts = symbol_alerts({chain: [DAYS[row]] for chain in chains}, groups, settings)
    return {(one.subject, one.event) for one in alerts}


def crowd(chain, count):
    return [replace(chain, symbol=f"{chain.symbol[:3]}{chr(65 + k)}") for k in range(count)]


def settings_of(text, tmp_path):
    (tmp_path / "desk.toml").write_text(text)
    return load_settings(tmp_path / "desk.toml").alerts


def test_a_breach_is_a_move_beyond_the_var_of_the_day_before(chains):
    fell = chains[1]
    days, closes = fell.by_day, fell.closes[fell.by_day["bar"]]
    changes = closes[1:] / closes[:-1] - 1
    falls, rises = changes < -days["var_1"][:-1], changes > days["var_1_short"][:-1]
    assert falls.any()
    assert rises.any()
    dates = days["date"][1:]
    alerts = symbol_alerts({fell: dates.tolist()}, (), DEFAULTS)
    for code, broke in (("fall broke VaR", falls), ("rise broke VaR", rises)):
        assert [one.day for one in alerts if one.code == code] == dates[broke].tolist()

    row = int(np.flatnonzero(dates == DAYS[CRASH])[0])
    said = f"The fall of {-changes[row]:.1%} broke the previous day's 99% VaR of "
    said += f"{days['var_1'][row]:.1%}."
    assert card_warnings(make_card(fell.as_of(DAYS[CRASH])))[0].text == said


def test_a_large_move_is_told_though_the_var_has_widened(chains):
    assert ("FELL", "move") in told(chains, CRASH + 1)
    assert ("FELL", "var") not in told(chains, CRASH + 1)


def test_an_entry_into_turbulence_is_told_and_a_move_within_it_is_not(chains):
    fell = chains[1].by_day
    inside = np.array([zone.startswith("turbulent") for zone in fell["zone"]])
    alerts = symbol_alerts({chains[1]: fell["date"].tolist()}, (), DEFAULTS)
    entered = fell["date"][1:][inside[1:] & ~inside[:-1]].tolist()
    assert [one.day for one in alerts if one.event == "zone"] == entered != []


def test_a_listed_dividend_is_not_told_and_a_likely_one_is_told_as_doubtful(tmp_path):
    # As under the exchange's price limits, only a part of the fall is a gap.
    bars, listed = fallen(BARS, CRASH, 0.8, gap=True)[: CRASH + 1], tmp_path / "dividends.csv"
    bars.loc[bars.index[-1], ["open", "high"]] = 0.9 * BARS["close"].iloc[CRASH - 1]
    listed.write_text(f"ex_date,amount\n{DAYS[CRASH]},{0.2 * BARS['close'].iloc[CRASH - 1]}\n")
    last = {"start": DAYS[CRASH - 1]}
    found = [
        chain_of(tmp_path / "likely", bars, "AAAA", **last),
        chain_of(tmp_path / "listed", bars, "BBBB", dividends=listed, **last),
        chain_of(tmp_path / "index", bars, "IMOEX", **last),
    ]
    (config := tmp_path / "fund.toml").write_text(
        'preset = "short"\n[baskets.FUND]\nweights = {CCCC = 1}'
    )
    held = {"store": tmp_path / "basket", "symbol": "FUND", "config": config}
    kohmap.ingest(fallen(BARS, CRASH, 0.92, gap=True), store=held["store"], symbol="CCCC")
    kohmap.ingest(BARS, store=held["store"], symbol="IMOEX")  # the market did not fall
    kohmap.backfill(**held, **last, end=DAYS[CRASH])
    found.append(kohmap.open(**held).chain())
    moves = AlertSettings(AlertRule(("var", "move")))
    alerts = symbol_alerts({chain: [DAYS[CRASH]] for chain in found}, (), moves)
    doubtful = "a fall broke the VaR, but it may be a dividend"
    assert {one.subject: one.heading for one in alerts} == {
        "IMOEX": "a fall broke the VaR",
        "AAAA": doubtful,
        "FUND": doubtful,
    }
    assert alerts[0].figures.startswith(f"{bars['close'].pct_change().iloc[-1]:+.1%} against")
    assert [bool(make_card(chain).var_breach) for chain in found] == [False, False, True, False]


def test_among_many_shares_only_the_widespread_the_extreme_and_the_named_are_told(chains):
    calm, fell = crowd(chains[0], 12), crowd(chains[1], 3)
    moves = AlertSettings(AlertRule(("var", "move")))
    assert told([*calm, fell[0]], CRASH, moves) == {("FELA", "var")}
    assert told([*calm, *fell[:2]], CRASH + 1, moves) == set()
    assert len(told([*calm, *fell], CRASH + 1, moves)) == 3
    assert told([*calm[:9], fell[0]], CRASH + 1, moves) == {("FELA", "move")}
    named = replace(moves, symbols={"FELB": AlertRule()})
    assert told([*calm, *fell[:2]], CRASH + 1, named) == {("FELB", "move")}


def banks(size):
    return Group("BANKS", tuple(f"BANK{k}" for k in range(size)))


def test_a_group_is_judged_against_its_size_and_only_if_most_of_it_is_known(chains):
    calm, fell = chains
    days = set(DAYS[CRASH - 1 :])
    assert not [*group_alerts(banks(3), [fell], days, DEFAULTS)]
    assert not [*group_alerts(banks(4), [calm, fell, fell], days, DEFAULTS)]
    (alert,) = group_alerts(banks(3), [fell, fell], days, DEFAULTS)
    assert alert.figures == "2 of 3"
    # Members whose snapshots begin in turbulence may have been there before.
    start = fell.by_day["date"].tolist().index(alert.day)
    late = replace(fell, by_day=fell.by_day.part(start))
    assert not [*group_alerts(banks(3), [calm, late, late], days, DEFAULTS)]


def test_a_group_is_told_when_it_turns_more_than_half_turbulent(chains):
    calm, fell = chains
    days = set(DAYS[CRASH - 1 :])
    (alert,) = group_alerts(banks(3), [calm, fell, fell], days, DEFAULTS)
    assert fell.as_of(alert.day).day().zone.startswith("turbulent")
    assert [*group_alerts(banks(3), [calm, fell, fell], {alert.day}, DEFAULTS)] == [alert]
    assert not [*group_alerts(banks(2), [calm, fell], days, DEFAULTS)]
    muted = AlertSettings(groups={"BANKS": AlertRule(("var",))})
    assert not [*group_alerts(banks(3), [calm, fell, fell], days, muted)]


def test_the_narrowest_table_decides_each_setting(chains, tmp_path):
    settings = settings_of(
        "[alerts]\nevents = []\n[alerts.groups.banks]\nvar_limit = 0.001\n"
        '[alerts.symbols.fela]\nvar_limit = 0.9\nevents = ["var"]',
        tmp_path,
    )
    found = told(crowd(chains[1], 3), CRASH, settings, [Group("BANKS", ("FELA", "FELB"))])
    assert found == {("FELA", "var"), ("FELB", "limit")}


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("alerts = true", "is a table"),
        ('[alerts]\nevents = ["crash"]', "any of var, move"),
        ('[alerts]\nevents = "var"', "is a list"),
        ("[alerts.symbols.SBER]\nvar_limit = 5", r"SBER\]: .* 0.05 for 5%"),
        ("[alerts.groups.BANKS]\nlimit = 0.1", "unknown setting 'limit'"),
        ('[alerts]\nsymbols = ["SBER"]', r"as \[alerts.symbols.SBER\]"),
        ("var_limit = 0.1", "Did you mean 'alerts.var_limit'"),
    ],
)
def test_bad_settings_are_refused(text, error, tmp_path):
    with pytest.raises(kohmap.InputError, match=error):
        settings_of(text, tmp_path)


def test_a_digest_opens_with_the_most_important_and_names_every_symbol():
    day = date(2022, 2, 21)
    shares = [
        Alert(day, "var", f"S{k}", "", "", "a fall", f"-{k}%", k, among_many=True)
        for k in range(12)
    ]
    regime = Alert(day, "regime", "IMOEX", "", "", "stress")
    title, text = word_digest([*shares, regime, replace(regime, event="var", heading="broke")], [])
    assert title == "IMOEX: broke, and 13 more"
    first, second, third = text.splitlines()
    assert (first, second) == ("2022-02-21 Broke: IMOEX", "2022-02-21 Stress: IMOEX")
    assert third.startswith("2022-02-21 A fall: S11 (-11%), S10 (-10%)")
    assert third.endswith("S2 (-2%), S1, S0")


def test_catching_up_tells_in_one_message_what_daily_runs_tell_once(inbox, tmp_path):
    config, store = tmp_path / "desk.toml", tmp_path / "daily"
    config.write_text(
        'preset = "short"\n[run]\nworkers = 1\n[source]\npath = "in"\nstale_after_days = 30000\n'
        '[groups.BANKS]\nsymbols = ["AAAA", "BBBB"]\n[alerts.groups.BANKS]\nvar_limit = 0.08'
    )
    (tmp_path / "in").mkdir()

    def run(store, last):
        for symbol, scale in (("AAAA", 1), ("BBBB", 2)):
            (CRASHED[: last + 1] * scale).to_csv(tmp_path / f"in/{symbol}.csv")
        inbox.messages.clear()
        kohmap.run(store=store, config=config, report=False)
        assert len(inbox.messages) <= 1
        texts = (message["message"].partition("\n\n")[0] for message in inbox.messages)
        return [line for text in texts for line in text.splitlines()]

    assert run(store, CRASH - 1) == []
    shutil.copytree(store, tmp_path / "late")
    daily = [line for last in (CRASH, CRASH, CRASH + 1, CRASH + 2) for line in run(store, last)]
    assert sorted(run(tmp_path / "late", CRASH + 2)) == sorted(daily)
    for words in ("fall broke the VaR", "over its limit", "half of the members"):
        assert sum(words in line for line in daily) == 1
