import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from tests.stores import day

BARS = simulate_market(900, seed=3).bars
FIRST, SECOND, LAST = day(BARS, 600), day(BARS, 850), day(BARS, -1)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = tmp_path_factory.mktemp("compared")
    kohmap.backfill(BARS, store=store)
    kohmap.backfill(store=store, config="short")
    return store


@pytest.fixture(scope="module")
def market(store):
    return kohmap.open(store)


def test_the_move_is_that_between_the_two_cards(market):
    comparison, cards = market.compare(FIRST, SECOND), [*map(market.today, (FIRST, SECOND))]
    for side, card in zip((comparison.before, comparison.after), cards, strict=True):
        for name in ("date", "row", "col", "regime", "p_stress", "close"):
            assert getattr(side, name) == getattr(card, name)
    steps = max(abs(cards[0].row - cards[1].row), abs(cards[0].col - cards[1].col))
    assert comparison.maps.steps == steps > 0


def test_the_features_share_out_the_scaled_distance(market):
    snapshot, values = market.snapshot(SECOND), market.chain().feature_values()[[600, 850]]
    squares = np.diff(((values - snapshot.center) / snapshot.spread).clip(-3, 3), axis=0)[0] ** 2
    moves = market.compare(FIRST, SECOND).maps.features
    assert [move.share for move in moves] == pytest.approx(
        sorted(squares / squares.sum(), reverse=True), abs=1e-6
    )
    assert [moves[0].before, moves[0].after] == values[:, squares.argmax()].tolist()


def test_prototypes_are_compared_in_raw_units_and_days_by_date(market):
    change = market.compare(FIRST, SECOND).maps
    moved = (market.prototypes(SECOND) - market.prototypes(FIRST)) / market.snapshot(SECOND).spread
    distances = (moved**2).sum(axis=1) ** 0.5
    assert np.ravel(change.shifts) == pytest.approx(distances.to_numpy())
    farthest = change.moved_most[0]
    assert (farthest.row, farthest.col) == distances.idxmax()
    assert farthest.feature.name == moved.loc[distances.idxmax()].abs().idxmax()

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
    assert f"{LAST} (run 2) to {LAST} (run 4)" in shown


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
    assert comparison.agreement.forecasts["calm"]["normal"] == pairs

    options = ("compare", first, SECOND, "--store", store, "--before-config", "short")
    assert "cannot be compared: one has 10 × 10 cells" in " ".join(cli(*options).out.split())
    assert "cannot be compared" in Path(cli(*options, "--out", "c.html").out.strip()).read_text()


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
    assert {"move", "shifts", "forecasts"} <= market.comparison_figures(FIRST, SECOND).keys()
    unlike = market.comparison_figures(LAST, LAST, kohmap.open(store, config="short"))
    assert {"before", "after", "forecasts_before", "forecasts_after"} <= unlike.keys()
    assert "shifts" not in unlike


def test_forecasts_are_compared_on_the_same_days_whichever_side_is_later(market, store):
    short = kohmap.open(store, config="short")
    forwards, backwards = market.compare(FIRST, SECOND, short), market.compare(SECOND, FIRST, short)
    assert forwards.agreement == backwards.agreement
