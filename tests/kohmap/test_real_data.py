"""What the product promises on the real IMOEX history."""

import numpy as np
import pytest

import kohmap
from tests.stores import day


@pytest.fixture(scope="module")
def imoex(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("imoex")
    (folder / "fixed.toml").write_text("[regime]\ncuts = [0.16, 0.28]")
    export = real_data / "exports" / "iss-history-utf8-full.csv"
    kohmap.backfill(export, store=folder / "store", config=folder / "fixed.toml")
    return kohmap.open(folder / "store")


def test_the_map_holds_still_and_is_well_ordered(imoex):
    history = imoex.history()
    assert str(history.index[-1].date()) == "2026-06-09"
    assert history["moved_share"].mean() <= 0.005
    assert history["topographic_error"].max() <= 0.05
    steps = history[["row", "col"]].diff().abs().max(axis=1)["2005":]
    assert steps.mean() <= 1.1
    assert (steps >= 5).mean() <= 0.03


def test_the_zones_names_are_true_and_last(imoex):
    zones, closes = imoex.history()["zone"], imoex.bars()["close"]
    above = (closes > closes.rolling(50).mean())[zones.index]
    assert above[zones.str.endswith("rise")].mean() >= 0.98
    assert above[zones.str.endswith("fall")].mean() <= 0.02
    assert 252 * (zones != zones.shift()).mean() <= 24
    assert set(zones[["2008-10-24", "2020-03-18", "2022-02-24"]]) == {"turbulent-fall"}


def test_the_calls_have_skill_by_a_count_of_our_own(imoex):
    closes, history = imoex.bars()["close"], imoex.history()["2005":][:-20]
    followed = np.sqrt(252 * (np.log(closes).diff() ** 2).rolling(20).mean().shift(-20))
    truth = np.eye(3)[np.digitize(followed.fillna(0), [0.16, 0.28])]
    rows = closes.index.get_indexer(history.index)
    matured = truth[251:].cumsum(axis=0)[rows - 271]
    frequencies = matured / matured.sum(axis=1, keepdims=True)
    calls = history[["p_calm", "p_normal", "p_stress"]].to_numpy()
    skill = 1 - ((calls - truth[rows]) ** 2).sum() / ((frequencies - truth[rows]) ** 2).sum()
    assert 0.375 <= skill <= 0.45


def test_a_daily_run_on_the_eve_of_2022s_crash_equals_the_backfill(imoex, tmp_path):
    bars, config = imoex.bars()[:"2022-02-24"], imoex.store.root.parent / "fixed.toml"
    kohmap.backfill(bars[:-1], store=tmp_path, config=config, start=day(bars, -2))
    kohmap.backfill(bars, store=tmp_path, config=config, start=day(bars, -2))
    assert kohmap.open(tmp_path).history().equals(imoex.history("2022-02-24")[-2:])
    assert (
        kohmap.open(tmp_path).snapshot().prototypes == imoex.snapshot("2022-02-24").prototypes
    ).all()


def test_the_store_is_small(imoex):
    assert sum(path.stat().st_size for path in imoex.store.root.rglob("*")) < 30e6
