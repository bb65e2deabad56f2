import json

import numpy as np
import pandas as pd
import pytest

import kohmap
from kohcore import SOM
from kohmap.data.simulated import simulate_market
from kohmap.views.cell import Cells

BARS = simulate_market(800, seed=3).bars


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    store = tmp_path_factory.mktemp("cells")
    (store / "wide.toml").write_text("[map]\nrows = 13\ncols = 17\n")
    kohmap.backfill(BARS, store=store, config=store / "wide.toml")
    return kohmap.open(store)


@pytest.fixture(scope="module")
def days(market):
    """Each training day with its cell, and what followed it, worked out from the closes."""
    returns = np.log(BARS["close"]).diff()
    frame = market.assignments()
    frame["volatility"] = np.sqrt(252 * (returns**2).rolling(20).mean()).shift(-20)
    frame["change"] = BARS["close"].shift(-20) / BARS["close"] - 1
    usual = np.sqrt(252 * (returns**2).rolling(20, min_periods=1).mean()).expanding().median()
    frame["return"] = returns * usual.iloc[-1] / usual
    frame["multiple"] = frame["volatility"] / usual
    thresholds = market.history()[["cut_low", "cut_high"]]
    chain = market.chain()
    low, high = chain.by_bar.stack("cut_low", "cut_high")[chain.snapshot().bars].T
    assert low[-len(thresholds) :].tolist() == thresholds["cut_low"].tolist()
    frame["regime"] = np.select(
        [frame.volatility < low, frame.volatility < high],
        ["calm", "normal"],
        np.where(frame.volatility.isna(), "", "stress"),
    )
    return frame.assign(number=np.arange(len(frame)))


@pytest.fixture(scope="module")
def occupied(market, days):
    return [(market.cell(*place), own) for place, own in days.groupby(["row", "col"])]


def test_a_cell_holds_its_days_and_what_followed_them_by_their_own_thresholds(occupied):
    for cell, own in occupied:
        assert cell.dates == tuple(own.index.date)
        for regime in ("calm", "normal", "stress"):
            assert getattr(cell.followed, regime) == (own.regime == regime).sum()


def test_episodes_are_a_horizon_apart_and_tell_what_followed_their_first_day(occupied):
    assert max(len(cell.episodes) for cell, _ in occupied) > 2
    for cell, own in occupied:
        groups = [group for _, group in own.groupby((own.number.diff() >= 20).cumsum())][::-1]
        for episode, group in zip(cell.episodes, groups, strict=True):
            assert (episode.first, episode.last) == tuple(group.index.date[[0, -1]])
            first = group.iloc[0]
            assert (episode.days, episode.regime or "") == (len(group), first.regime)
            for name in ("volatility", "multiple", "change"):
                expected = first[name] if first.regime else None
                assert getattr(episode, name) == pytest.approx(expected)


def test_the_profile_is_at_the_present_usual_volatility_and_the_most_unusual_first(occupied, days):
    for cell, own in occupied:
        level = next(level for level in cell.profile if level.name == "return_0")
        assert level.mean == pytest.approx(own["return"].mean())
        assert level.rank == pytest.approx((days["return"] < level.mean).mean(), abs=0.002)
        apart = [abs(level.rank - 0.5) for level in cell.profile]
        assert apart == sorted(apart, reverse=True)


def test_destinations_are_the_cells_of_a_week_later(occupied, days):
    for cell, own in occupied:
        later = days[days.number.isin(own.number + 5)].value_counts(["row", "col"])
        assert {(d.row, d.col): d.days for d in cell.destinations} == later.to_dict()


def test_the_atlas_agrees_with_the_cells_and_the_card(market, occupied):
    atlas, grid = market.cells(), market.today().grid
    assert len(atlas) == 13 * 17
    assert atlas["days"].sum() == sum(cell.days for cell, _ in occupied)
    assert atlas.loc[atlas["days"] == 0, "rsi_14"].isna().all()
    assert "".join(atlas["regime"].str[0].fillna(" ")) == "".join(grid)


def test_the_u_matrix_is_that_of_kohcore(market):
    prototypes = market.snapshot().prototypes[:, :-2].astype(float)
    som = SOM(rows=13, cols=17, epochs=1).fit(prototypes)
    som.weights_ = prototypes
    assert market.cells()["u_matrix"].to_numpy() == pytest.approx(som.u_matrix().ravel(), 1e-5)


def test_a_past_day_knows_no_later_outcome(market):
    card = market.today(as_of=BARS.index[700])
    cell = market.cell(card.row, card.col, as_of=BARS.index[700])
    assert cell.dates[-1] == cell.date == card.date
    assert cell.followed == card.after_this_cell
    assert all(e.regime is None for e in cell.episodes if e.first > BARS.index[680].date())


def test_the_command_prints_a_cell_as_tables_or_json(cli, market):
    card, store = market.today(), market.store.root
    shown = cli("cell", card.row, card.col, "--store", store)
    assert shown.code == 0
    assert f"Cell ({card.row}, {card.col})" in shown.out
    assert "RSI(14)" in shown.out
    fields = json.loads(cli("cell", card.row, card.col, "--store", store, "--json").out)
    assert fields["dates"][-1] == fields["episodes"][0]["last"] == str(card.date)


def test_an_empty_cell_says_so(cli, market):
    row, col = market.cells().query("days == 0").index[0]
    assert "is empty" in cli("cell", row, col, "--store", market.store.root).out
    fields = json.loads(cli("cell", row, col, "--store", market.store.root, "--json").out)
    assert (fields["days"], fields["profile"], fields["episodes"]) == (0, [], [])


@pytest.mark.parametrize("place", [(13, 0), (0, 17), (-1, 0), (0, -1)])
def test_a_cell_off_the_map_is_refused_with_the_size_of_the_map(cli, market, place):
    refused = cli("cell", *place, "--store", market.store.root)
    assert refused.code == 2
    assert "row from 0 to 12 and a column from 0 to 16" in refused.err


def test_an_extrapolated_prototype_stays_within_what_its_feature_can_be(market):
    cells = Cells(market.chain())
    names = [feature.name for feature in cells.chain.features]
    far = cells.unscale(np.array([[-50], [50]], np.float32).repeat(len(names), axis=1))
    for raw in (market.prototypes(), pd.DataFrame(far, columns=names)):
        assert raw["rsi_14"].between(0, 100).all()
        assert (raw["high_distance_252"] <= 0).all()
