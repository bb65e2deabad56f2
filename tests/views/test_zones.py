import json

import numpy as np
import pandas as pd
import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.model.zones import ZONES
from kohmap.views.cell import Cells
from kohmap.views.cell_risk import UNKNOWN_SHADE, risk_levels, shades_of
from kohmap.views.palette import REGIME_COLOURS, UNKNOWN, level_colour


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    store = tmp_path_factory.mktemp("zones")
    kohmap.backfill(simulate_market(1200, seed=3).bars, store=store)
    return kohmap.open(store)


def test_each_zone_is_counted_from_the_days(market):
    cells, history = Cells(market.chain()), market.history()
    days = pd.DataFrame({"zone": np.array(ZONES)[cells.day_zones], "regime": cells.regimes})
    days["change"] = pd.Series(cells.closes).pct_change(20).shift(-20)
    assert days["zone"][-len(history) :].tolist() == history["zone"].tolist()
    visits = days.groupby((days["zone"] != days["zone"].shift()).cumsum())["zone"]
    visits = visits.agg(zone="first", days="size")
    visits["next"] = visits["zone"].shift(-1)

    statistics = market.zones()
    assert sum(zone.visits > 1 for zone in statistics.zones) >= 6
    for zone in (zone for zone in statistics.zones if zone.visits > 1):
        own, stays = days[days["zone"] == zone.zone], visits[visits["zone"] == zone.zone]
        assert (zone.share, zone.visits) == (len(own) / len(days), len(stays))
        assert zone.usual_stay == stays.dropna()["days"].median()
        assert zone.went_next == stays["next"].value_counts().to_dict()
        firsts = own[~(own.index.diff() < 20)]
        counts = [zone.followed.calm, zone.followed.normal, zone.followed.stress]
        assert counts == [(firsts["regime"] == number).sum() for number in range(3)]
        assert zone.median_change == pytest.approx(firsts["change"].median())


def test_the_command_prints_tables_or_json(cli, market):
    place = "--store", market.store.root, "--as-of", "2013-06-03"
    fields = json.loads(cli("zones", *place, "--json").out)
    assert (fields["date"], fields["zone"]) == ("2013-06-03", market.today("2013-06-03").zone)
    assert [zone["zone"] for zone in fields["zones"]] == list(ZONES)
    assert cli("zones", *place).out.count("\nturbulent range ") == 2


def test_a_level_is_the_mean_of_nearby_days():
    random, shape = np.random.default_rng(0), (20, 40)
    cells, regimes = random.integers(0, 300, 500), random.integers(-1, 3, 500)
    levels = risk_levels(cells, regimes, shape)
    assert np.isnan(levels).any()
    for cell, level in enumerate(levels):
        down, across = cells // 40 - cell // 40, cells % 40 - cell % 40
        weights = np.exp(-((down / 2.5) ** 2) - (across / 5) ** 2) * (regimes >= 0)
        expected = weights @ regimes / 2 / weights.sum() if weights.sum() >= 1 else np.nan
        assert level == pytest.approx(expected, nan_ok=True)


def test_shades_and_colours_run_from_calm_to_stress():
    levels = np.array([0, 0.5, 1, np.nan])
    assert shades_of(levels).tolist() == [0, 1, 2, UNKNOWN_SHADE]
    assert [level_colour(x).upper() for x in levels] == [*REGIME_COLOURS.values(), UNKNOWN]
