"""Archives, large files and the limits of size."""

import bz2
import gzip
import io
import lzma
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from kohmap.data.reader import ReadOptions, read_bars
from kohmap.data.simulated import simulate_market
from kohmap.errors import InputError
from tests.data.reader.dialects import Dialect

BARS = simulate_market(60, start="2024-01-09").bars


def test_parquet_and_archives(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("1.csv", BARS[:30].to_csv())
        archive.writestr("2.csv", BARS[30:].to_csv())
    zipped = (tmp_path / "all.zip").read_bytes()
    packed = [codec.compress(BARS.to_csv().encode()) for codec in (gzip, bz2, lzma)]
    for content in (BARS.to_parquet(), zipped, *packed):
        assert_frame_equal(read(content).bars, BARS, check_exact=True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1251"])
def test_a_large_file_reads_like_a_small_one(read, monkeypatch, encoding):
    monkeypatch.setattr("kohmap.data.reader.files._LARGE_BYTES", 1000)
    for name in ("_BLOCK", "_UNMEASURED_BYTES"):
        monkeypatch.setattr(f"kohmap.data.reader.packed.{name}", 1000)
    style = {"separator": ";", "decimal": ",", "encoding": encoding, "title": "Котировки\n"}
    for footer in ("", "конец\n"):
        content = Dialect(**style, footer=footer).write(BARS)
        assert_frame_equal(read(content).bars, BARS)
        assert_frame_equal(read(gzip.compress(content)).bars, BARS)
    with pytest.raises(InputError, match="line 43: the close 'inf'"):
        read(Dialect(**style).write(BARS.replace(BARS["close"].iloc[40], np.inf)))


@pytest.mark.parametrize(("encoding", "footer"), [("utf-8", "Итого\n"), ("cp1251", "Total\n")])
def test_a_large_file_may_be_ascii_until_its_last_rows(read, monkeypatch, encoding, footer):
    monkeypatch.setattr("kohmap.data.reader.files._LARGE_BYTES", 1000)
    text = BARS.assign(remark=["none"] * 59 + ["рост"]).to_csv() + footer
    assert_frame_equal(read(text.encode(encoding)).bars, BARS)


def test_limits(read, path):
    days = pd.date_range("1740-01-01", periods=100_001, unit="s")
    with pytest.raises(InputError, match="100,000"):
        read(pd.DataFrame({"close": 1.0}, days).to_csv())
    with path.open("wb") as sparse:
        sparse.truncate(2 * 10**9 + 1)
    with pytest.raises(InputError, match="2 GB"):
        read_bars([path], ReadOptions())


def zip_up(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


PACKERS = {
    "gzip": lambda filler: gzip.compress(filler) * 200,
    "bz2": lambda filler: bz2.compress(filler) * 200,
    "xz": lambda filler: lzma.compress(filler) * 200,
    "zip": lambda filler: zip_up({"a.csv": filler * 40}),
    "gzips in a zip": lambda filler: zip_up({"a.gz": gzip.compress(filler) * 200}),
    "workbook": lambda filler: zip_up({"[Content_Types].xml": b"", "xl/a.xml": filler * 40}),
}


@pytest.mark.parametrize("kind", PACKERS)
def test_a_small_file_that_unpacks_to_a_huge_one_is_refused_early(read, kind):
    content = PACKERS[kind](b"0" * 10**6)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit of 2 GB"):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_a_stray_cell_that_makes_a_sheet_huge_is_refused(read):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["CA1048576"] = 1
    book.save(buffer)
    with pytest.raises(InputError, match="too large"):
        read(buffer.getvalue())


def test_a_workbook_whose_zip_has_two_times_for_a_member(read):
    buffer = io.BytesIO()
    BARS.to_excel(buffer)
    content = bytearray(buffer.getvalue())
    for member in zipfile.ZipFile(buffer).infolist():
        content[member.header_offset + 10] ^= 1
    assert_frame_equal(read(bytes(content)).bars, BARS)
