import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from tests.stores import day

BARS = simulate_market(900, seed=1).bars
FIRST, SECOND, LAST = day(BARS, 600), day(BARS, 850), day(BARS, -1)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = tmp_path_factory.mktemp("compared")
    kohmap.backfill(BARS, store=store)
    kohmap.backfill(store=store, config="short")
    (store / "free.toml").write_text("[map]\npull = 0\n")
    kohmap.backfill(store=store, config=store / "free.toml")
    return store


def words(finished):
    return " ".join(finished.out.split())


@pytest.fixture(scope="module")
def market(store):
    return kohmap.open(store)


def test_the_sides_are_the_two_cards(market):
    comparison, cards = market.compare(FIRST, SECOND), [*map(market.today, (FIRST, SECOND))]
    for side, card in zip((comparison.before, comparison.after), cards, strict=True):
        for name in ("date", "row", "col", "zone", "regime", "p_stress", "close"):
            assert getattr(side, name) == getattr(card, name)
    moves = BARS["close"][FIRST:SECOND].pct_change()
    largest = np.log1p(moves).abs().idxmax()
    assert comparison.price_change == pytest.approx(cards[1].close / cards[0].close - 1)
    assert comparison.largest_move.date == largest.date()
    assert comparison.largest_move.change == pytest.approx(moves[largest])


@pytest.mark.parametrize("config", ["default", "free"])
def test_both_days_lie_on_the_later_map(store, config):
    market = kohmap.open(store, config=config)
    cells, elsewhere = market.assignments(LAST), 0
    for first in (day(BARS, row) for row in range(520, 900, 20)):
        comparison = market.compare(first, LAST)
        both = cells.loc[[first, LAST]]
        assert comparison.maps.cells == tuple(both.itertuples(index=False, name=None))
        assert comparison.maps.steps == both.diff().abs().max().max()
        elsewhere += comparison.maps.cells[0] != (comparison.before.row, comparison.before.col)
    assert elsewhere


def test_a_day_that_left_the_window_is_still_placed(tmp_path):
    (tmp_path / "recent.toml").write_text("[features]\nwindow = 260\n")
    kohmap.backfill(BARS, store=tmp_path, config=tmp_path / "recent.toml")
    market = kohmap.open(tmp_path)
    comparison = market.compare(FIRST, LAST)
    assert str(market.assignments().index[0].date()) > FIRST
    own = comparison.before.row, comparison.before.col
    assert comparison.maps.cells[0] == pytest.approx(own, abs=3)


def test_a_crash_leads_the_explanation(cli, tmp_path):
    crashed = BARS[:620].copy()
    crashed.iloc[-1, :4] *= 0.8
    kohmap.backfill(crashed, store=tmp_path)
    days = day(crashed, -4), day(crashed, -1)
    comparison = kohmap.open(tmp_path).compare(*days)
    moves = comparison.maps.features
    assert "volatility" in moves[0].name
    assert sum(move.share for move in moves) == pytest.approx(1)
    today = next(move for move in moves if move.name == "return_0")
    assert today.after == pytest.approx(np.log(crashed["close"]).diff().iloc[-1])
    shown = words(cli("compare", *days, "--store", tmp_path))
    assert f"largest daily move was {np.expm1(today.after):+.1%}, on {days[1]}" in shown
    assert "rows more turbulent" in shown
    assert "towards a fall" in shown


def test_prototypes_are_compared_each_in_its_own_time_and_days_by_date(market):
    change = market.compare(FIRST, SECOND).maps
    moved = (market.snapshot(SECOND).prototypes - market.snapshot(FIRST).prototypes)[:, :-2]
    distances = np.linalg.norm(moved, axis=1)
    assert np.ravel(change.shifts) == pytest.approx(distances, abs=1e-6)
    farthest = change.moved_most[0]
    assert (farthest.row, farthest.col) == divmod(distances.argmax(), 20)
    assert (
        farthest.feature.name
        == market.prototypes().columns[abs(moved[distances.argmax()]).argmax()]
    )

    steps = (market.assignments(SECOND) - market.assignments(FIRST)).dropna().abs().max(axis=1)
    assert (change.shared_days, change.changed_share) == (len(steps), (steps > 0).mean())
    assert change.far_share == (steps > 1).mean()


def test_transitions_are_those_of_the_history(market):
    forecasts = market.history().loc[FIRST:SECOND, "regime"]
    comparison = market.compare(FIRST, SECOND)
    counts = pd.crosstab(forecasts.shift(), forecasts).reindex_like(
        pd.DataFrame(comparison.transitions)
    )
    assert comparison.transitions == counts.fillna(0).to_dict("index")
    changes = forecasts[forecasts != forecasts.shift()][1:]
    assert len(changes) > 0
    assert [(s.date, s.after) for s in comparison.switches] == [
        *zip(changes.index.date, changes, strict=True)
    ]
    zones = market.history().loc[FIRST:SECOND, "zone"]
    entered = zones[zones != zones.shift()][1:]
    assert [(s.date, s.after) for s in comparison.zone_switches] == [
        *zip(entered.index.date, entered, strict=True)
    ]
    assert (comparison.missing_days, comparison.agreement) == (0, None)


def test_the_order_of_the_dates_does_not_matter(market):
    assert market.compare(SECOND, FIRST) == market.compare(FIRST, SECOND)


def test_a_day_does_not_differ_from_itself(cli, market, store):
    change = market.compare(FIRST, FIRST).maps
    assert (change.steps, change.mean_shift, change.changed_share) == (0, 0, 0)
    assert "No prototype moved" in cli("compare", FIRST, FIRST, "--store", store).out


def test_a_gap_is_no_transition(tmp_path):
    kohmap.backfill(BARS, store=tmp_path, start=FIRST, end=day(BARS, 609))
    kohmap.backfill(store=tmp_path, start=day(BARS, 841), end=SECOND)
    comparison = kohmap.open(tmp_path).compare(FIRST, SECOND)
    assert sum(sum(row.values()) for row in comparison.transitions.values()) == 18
    assert comparison.missing_days == 231


def test_two_runs_of_one_date_show_the_revision(cli, tmp_path):
    revised = BARS.copy()
    revised.iloc[880, :4] *= 1.04
    kohmap.backfill(BARS, store=tmp_path)
    kohmap.backfill(revised, store=tmp_path)
    comparison = kohmap.open(tmp_path).compare(LAST, LAST, kohmap.open(tmp_path, run=2))

    assert (comparison.before.run, comparison.after.run) == (2, 4)
    assert comparison.revised_closes == (BARS.index[880].date(),)
    assert comparison.agreement.first_difference == BARS.index[880].date()
    assert comparison.maps.mean_shift > 0
    shown = cli("compare", LAST, LAST, "--store", tmp_path, "--before-run", 2).out
    assert f"{LAST} (run 2) against {LAST} (run 4)" in shown


def test_older_history_leaves_days_matched_by_date(tmp_path):
    kohmap.backfill(BARS[50:], store=tmp_path)
    kohmap.backfill(BARS, store=tmp_path)
    old, new = kohmap.open(tmp_path, run=2), kohmap.open(tmp_path)
    moved = (new.assignments() - old.assignments()).dropna().any(axis=1)
    comparison = new.compare(LAST, LAST, old)
    assert (comparison.maps.shared_days, comparison.maps.changed_share) == (
        len(moved),
        moved.mean(),
    )
    assert comparison.revised_closes == ()


@pytest.mark.parametrize(("first", "start"), [(SECOND, None), (FIRST, FIRST)])
def test_unlike_maps_still_have_their_forecasts_compared(cli, market, store, first, start):
    short = kohmap.open(store, config="short")
    comparison = market.compare(first, SECOND, short)
    theirs, ours = short.history().regime.align(market.history().regime[start:SECOND], join="inner")
    assert comparison.maps is None
    assert comparison.agreement.days == len(ours)
    assert comparison.agreement.same_share == (ours == theirs).mean() < 1
    pairs = ((theirs == "calm") & (ours == "normal")).sum()
    assert comparison.agreement.calls["calm"]["normal"] == pairs

    options = ("compare", first, SECOND, "--store", store, "--before-config", "short")
    assert "cannot be compared: one has 10 × 10 cells" in words(cli(*options))
    assert "cannot be compared" in Path(cli(*options, "--out", "c.html").out.strip()).read_text(
        "utf-8"
    )


def test_two_settings_are_named_and_their_difference_is_no_change(cli, market, store):
    theirs = kohmap.open(store, config="short").history().regime
    ours = market.history().regime
    last = ours.index[(ours == ours.shift()) & (ours != theirs.shift()[ours.index])][-1]
    first, second = (str(when.date()) for when in ours[:last].index[-2:])
    shown = words(cli("compare", first, second, "--store", store, "--before-config", "short"))
    assert (
        f"The forecast is {theirs[first]} on {first} (settings short), "
        f"and {ours[second]} on {second} (settings default)."
    ) in shown
    assert "went from" not in shown
    assert "The days in between, by settings default alone" in shown
    assert "map.rows 10 20" in shown
    free = market.compare(LAST, LAST, kohmap.open(store, config="free"))
    assert [(one.name, one.before) for one in free.settings] == [("map.pull", 0)]


def test_a_date_without_a_snapshot_is_not_replaced_in_silence(cli, market, store):
    arguments = ("compare", FIRST, "2062-06-01", "--store", store)
    notice = f"2062-06-01 has no snapshot. The last before it, of {LAST}, stands in."
    assert notice in cli(*arguments).out
    assert json.loads(cli(*arguments, "--json").out)["notices"] == [notice]
    assert notice in cli(*arguments, "--out", "c.html").err
    assert market.compare(FIRST, LAST).notices == ()


def test_a_chain_by_another_name_is_the_same_chain(market, store):
    assert market.compare(FIRST, SECOND, kohmap.open(store, config="default")).one_source


def test_a_free_map_is_not_compared_with_an_anchored_one(market, store):
    comparison = market.compare(LAST, LAST, kohmap.open(store, config="free"))
    assert "one is anchored and the other free" in comparison.incomparable


def test_the_same_grid_with_other_features_is_not_comparable(market, store, tmp_path):
    (tmp_path / "lags.toml").write_text("[features]\nlags = 1\n")
    kohmap.backfill(BARS, store=tmp_path, config=tmp_path / "lags.toml", start=LAST)
    comparison = market.compare(LAST, LAST, kohmap.open(tmp_path))
    assert "different features" in comparison.incomparable
    assert comparison.agreement.days == 1


def test_the_command_prints_tables_or_json(cli, market, store):
    shown = cli("compare", FIRST, SECOND, "--store", store)
    assert shown.code == 0
    assert market.compare(FIRST, SECOND).maps.features[0].title in shown.out
    fields = json.loads(cli("compare", FIRST, SECOND, "--store", store, "--json").out)
    assert (fields["before"]["date"], fields["after"]["date"]) == (FIRST, SECOND)
    assert np.shape(fields["maps"]["shifts"]) == (20, 20)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("2001-01-01", LAST), "no snapshot on or before 2001-01-01"),
        (("yesterday", LAST), "not a date"),
        ((LAST, LAST, "--before-run", "99"), "no run 99"),
        ((LAST, LAST, "--before-config", "textbook"), "no chain named 'textbook'"),
    ],
)
def test_bad_arguments_are_explained(cli, store, arguments, message):
    refused = cli("compare", *arguments, "--store", store)
    assert (refused.code, refused.out) == (2, "")
    assert message in refused.err


def test_the_figures_are_valid_plotly(market, store):
    assert {"move", "shifts", "calls"} <= market.comparison_figures(FIRST, SECOND).keys()
    unlike = market.comparison_figures(LAST, LAST, kohmap.open(store, config="short"))
    assert {"before", "after", "calls_before", "calls_after"} <= unlike.keys()
    assert "shifts" not in unlike


def test_forecasts_are_compared_on_the_same_days_whichever_side_is_later(market, store):
    short = kohmap.open(store, config="short")
    forwards, backwards = market.compare(FIRST, SECOND, short), market.compare(SECOND, FIRST, short)
    assert forwards.agreement == backwards.agreement
