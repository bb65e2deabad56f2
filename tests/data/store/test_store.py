import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kohmap
from kohcore.walk import MapSettings, walk_map
from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.draft import drafting, shared_rows
from kohmap.data.store.layout import Store
from kohmap.data.store.manifest import EMPTY, Action, State
from kohmap.data.store.map_encoding import encode_maps
from kohmap.data.store.maps import Maps, read_snapshots
from kohmap.errors import InputError, StoreError


def save(series, old, new):
    with drafting(series) as draft:
        pieces = draft.add_table("bars", new, draft.before.bars, shared_rows(old, new))
        draft.commit(Action("ingest", ""), State(pieces, "", {}))
    return pieces


def numbers(values):
    return pa.table({"x": pa.array(values, pa.float64())})


@given(st.lists(st.tuples(st.integers(0, 6), st.lists(st.none() | st.integers(0, 3))), max_size=6))
def test_every_version_of_a_table_stays_readable(tmp_path_factory, edits):
    series = Store.at(tmp_path_factory.mktemp("store")).series("A")
    versions = [[]]
    for cut, added in edits:
        versions.append(versions[-1][: max(0, len(versions[-1]) - cut)] + added)
        save(series, numbers(versions[-2]), numbers(versions[-1]))
    for run, version in enumerate(versions[1:], start=1):
        assert series.table(series.state(run).bars)["x"].to_pylist() == version


def test_a_table_that_grows_daily_stays_in_few_files_and_little_space(tmp_path):
    series, written = Store.at(tmp_path).series("A"), 0
    for count in range(1, 200):
        pieces = save(series, numbers(range(count - 1)), numbers(range(count)))
        written += pieces[-1].rows
        assert len(pieces) <= math.log2(count) + 1
    assert written < 200 * math.log2(200)


def test_a_long_piece_is_never_written_again(tmp_path):
    series = Store.at(tmp_path).series("A")
    for count in (0, 2000, 4000):
        pieces = save(series, numbers(range(count)), numbers(range(count + 2000)))
    assert [piece.rows for piece in pieces] == [2000] * 3


@pytest.mark.parametrize("window", [30, 1000])
@pytest.mark.parametrize("resolution", [2**-10, 2**-30])
def test_snapshots_come_back_exactly(tmp_path, window, resolution):
    random, series = np.random.default_rng(0), Store.at(tmp_path).series("A")
    samples = random.normal(size=(200, 3)) * [1, 1000, 0]
    days = walk_map(samples, 150, window, None, MapSettings(3, 4), resolution=resolution)
    dates = np.datetime64("2020-01-01") + np.arange(150).astype("timedelta64[D]")
    written = Maps(dates, days.prototypes, *random.random((2, 150, 2)), days.moves, resolution)
    with drafting(series) as draft:
        file = draft.add_file("maps.parquet", encode_maps(written))
        draft.commit(Action("backfill", ""), EMPTY)
    for day, read in enumerate(read_snapshots(series, file, None, range(150), 12)):
        np.testing.assert_equal(vars(read), vars(written.snapshot(day)))


@given(st.lists(st.lists(st.none() | st.floats()), max_size=3), st.integers(0, 20))
def test_columns_become_the_arrays_that_pyarrow_would_give(chunks, offset):
    column = pa.chunked_array(chunks, pa.float64())[offset:]
    np.testing.assert_array_equal(to_numpy(column), column.to_numpy())


def test_an_abandoned_draft_leaves_nothing(tmp_path):
    series = Store.at(tmp_path).series("A")
    with pytest.raises(KeyboardInterrupt), drafting(series) as draft:
        draft.add_table("bars", numbers([1]), (), 0)
        raise KeyboardInterrupt
    assert series.state() == EMPTY
    assert not list(tmp_path.rglob("*.parquet"))


@pytest.mark.parametrize(
    "symbol", ["../x", "..", ".", "/tmp/x", "a\\..\\b", "USD/RUB", "Сбер", "%2E"]
)
def test_a_symbol_stays_inside_the_store(tmp_path, bars, symbol):
    store = tmp_path / "deep" / "store"
    kohmap.ingest(bars[:5], store=store, symbol=symbol)
    (written,) = tmp_path.rglob("bars.parquet")
    assert written.resolve().parents[3] == store / "symbols"
    assert [series.symbol for series in Store.at(store).all_series()] == [symbol.upper()]


@pytest.mark.parametrize("symbol", ["", " ", "a\nb", "\x1b[31m", "x" * 300])
def test_a_symbol_that_is_no_name_is_refused(tmp_path, symbol):
    with pytest.raises(InputError, match="cannot be a name"):
        Store.at(tmp_path).series(symbol)


def test_a_newer_format_is_refused(tmp_path, bars):
    (tmp_path / "kohmap.json").write_text('{"format": 99}')
    for use in (lambda: kohmap.open(tmp_path), lambda: kohmap.run(bars, store=tmp_path)):
        with pytest.raises(StoreError, match=r"format 99, from a newer kohmap.*Upgrade"):
            use()
    assert [path.name for path in tmp_path.iterdir()] == ["kohmap.json"]


def test_pandas_reads_every_file(tmp_path, bars):
    kohmap.backfill(bars, store=tmp_path)
    lengths = {path.stem: len(pd.read_parquet(path)) for path in tmp_path.rglob("*.parquet")}
    days = len(kohmap.open(tmp_path).history())
    assert lengths == {"bars": 700, "inputs": 700, "days": days, "published": days, "maps": days}
