import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.views.history import to_csv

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


@given(
    st.lists(st.floats() | st.floats(-2e-4, 2e-4) | st.floats(-2e6, 2e6), max_size=20),
    st.none() | st.text('aя1 ,"\n'),
)
def test_csv_is_what_pandas_writes(numbers, text):
    numbers = np.array([*numbers, 1e-4, 1e6, 0.0, -0.0, 3.0, 0.1 + 0.2, 1e10 + 0.5, 1e16, np.nan])
    known = numbers > 0
    with np.errstate(over="ignore"):
        columns = {
            "double": numbers,
            "single": numbers.astype(np.float32),
            "count": pd.Series(range(len(numbers)), dtype="Int32").where(known).array,
            "flag": known,
            "day": pd.date_range("2020-01-01", periods=len(numbers)).where(known),
            "mixed": np.where(known, -1.5, None),
            f"p_{text}": np.where(known, text, "plain"),
        }
    frame = pd.DataFrame(columns, pd.date_range("1999-12-30", periods=len(numbers), name="date"))
    for table in (frame, frame[:0], pd.concat([frame, frame])):
        assert to_csv(table) == table.to_csv(lineterminator="\n")


def test_text_in_csv_is_no_formula_and_breaks_no_row():
    texts = ["=1,2", "+1", "-1", "@a", "\ta", "\r=1", "a\r=1", "a-1"]
    rows = csv.reader(io.StringIO(to_csv(pd.DataFrame({"label": texts, "n": -1})), newline=""))
    expected = [*(f"'{text}" for text in texts[:-2]), *texts[-2:]]
    assert [*rows][1:] == [[text, "-1"] for text in expected]
