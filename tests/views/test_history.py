import io

import numpy as np
import pandas as pd
import pytest

import kohmap
from kohmap.data.simulated import simulate_market

BARS = {"=AAA": simulate_market(700, 1).bars, "BB2": simulate_market(600, 2, "2010-09-01").bars}


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    store = tmp_path_factory.mktemp("long")
    for symbol, bars in BARS.items():
        draft = bars[:-10].copy()
        draft.iloc[-40, :4] *= 1.01
        for version in (draft, bars):
            kohmap.backfill(version, store=store, symbol=symbol)
    return kohmap.open(store)


@pytest.mark.parametrize("published", [False, True])
def test_each_day_stands_once_with_what_followed_it(market, published):
    table = market.histories(as_published=published)
    for symbol, bars in BARS.items():
        rows = table[table["symbol"] == symbol].set_index("date")
        history = kohmap.open(market.store.root, symbol=symbol).history(as_published=published)
        pd.testing.assert_frame_equal(rows[history.columns], history)
        close = bars["close"]
        volatility = np.sqrt(252 * (np.log(close).diff() ** 2).rolling(20).mean())
        for name, values in {"volatility": volatility, "change": close.pct_change(20)}.items():
            expected = values.shift(-20)[rows.index].to_numpy()
            assert rows[f"outcome_{name}"].to_numpy() == pytest.approx(expected, nan_ok=True)
        assert rows["outcome_date"][:-20].tolist() == rows.index[20:].tolist()
        assert rows.filter(like="outcome_")[-20:].isna().all(axis=None)
        stress = rows["outcome_volatility"] >= rows["cut_high"]
        assert stress.tolist() == (rows["outcome_regime"] == "stress").tolist()


def test_a_past_table_knows_nothing_later_and_skips_a_younger_symbol(market):
    table = market.histories(as_of="2011-02-01")
    assert set(table["symbol"]) == {"=AAA"}
    assert table["date"].max() == table["outcome_date"].max() == pd.Timestamp("2011-02-01")
    with pytest.raises(kohmap.InputError, match="no snapshot on or before"):
        market.histories(as_of="2001-01-01")


def test_the_command_gives_csv_or_parquet(cli, market):
    command, table = ("history", "--all", "--store", market.store.root), market.histories()
    printed = pd.read_csv(io.StringIO(cli(*command).out))
    assert printed["p_stress"].tolist() == pytest.approx(table["p_stress"].tolist(), 1e-12)
    assert set(printed["symbol"]) == {"'=AAA", "BB2"}
    written = pd.read_parquet(cli(*command, "--out", "all.parquet").out.strip())
    pd.testing.assert_frame_equal(written, table, check_dtype=False)
    assert len(pd.read_csv(cli(*command, "--out", "all.csv").out.strip())) == len(table)
    assert ".csv or .parquet or .xlsx" in cli(*command, "--out", "all.xls").err
