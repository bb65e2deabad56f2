"""Random bars in random dialects come back as they were; random damage is never a crash."""

import contextlib
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from kohmap.data.reader import ReadOptions, read_bars, read_labels
from kohmap.data.simulated import simulate_market
from kohmap.errors import InputError
from tests.data.reader.dialects import dialects


@st.composite
def markets(draw):
    seed = draw(st.integers(0, 10**6))
    random = np.random.default_rng(seed)
    start = np.datetime64("1996-01-01") + random.integers(9000)
    bars = simulate_market(int(random.integers(40, 260)), seed, str(start)).bars
    bars.iloc[:, :4] = (bars.iloc[:, :4] * 10.0 ** random.integers(-3, 3)).round(4)
    bars.loc[random.random(len(bars)) < 0.1, ["open", "volume"]] = np.nan
    return bars[random.random(len(bars)) > 0.03]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("dialects") / "prices.csv"


@settings(max_examples=60)
@given(markets(), dialects())
def test_bars_come_back_exactly(path, bars, dialect):
    path.write_bytes(dialect.write(bars))
    assert_frame_equal(read_bars([path], ReadOptions()).bars, bars, check_exact=True)


def write_binary(bars, kind):
    buffer = io.BytesIO()
    if kind == "xlsx":
        bars.to_excel(buffer)
    elif kind == "parquet":
        bars.to_parquet(buffer)
    elif kind == "json":
        buffer.write(bars.reset_index().to_json(orient="records", date_format="iso").encode())
    else:
        buffer.write(gzip.compress(bars.to_csv().encode()))
    return buffer.getvalue()


@settings(max_examples=100)
@given(dialects() | st.sampled_from(["xlsx", "parquet", "json", "gz"]), st.integers(0, 10**6))
def test_a_damaged_file_gives_sound_bars_or_an_explanation(path, dialect, seed):
    random = np.random.default_rng(seed)
    bars = simulate_market(int(random.choice([1, 2, 5, 30])), seed).bars
    raw = write_binary(bars, dialect) if isinstance(dialect, str) else dialect.write(bars)
    for _ in range(random.integers(1, 5)):
        at, lost = random.integers(len(raw) + 1), random.choice([0, 1, 9, 80, 10**6])
        junk = [
            b"",
            b'"',
            b";",
            b",",
            b"\n",
            b"\0",
            b"e999",
            b"-",
            b":",
            b"9" * 30,
            random.bytes(4),
        ]
        raw = raw[:at] + junk[random.integers(len(junk))] + raw[at + lost :]
    path.write_bytes(raw)
    with contextlib.suppress(InputError):
        assert read_labels(path)["date"].notna().all()
    with contextlib.suppress(InputError):
        read = read_bars([path], ReadOptions()).bars
        assert read.index.is_monotonic_increasing and read.index.is_unique
        assert (np.isfinite(read["close"]) & (read["close"] > 0)).all()


@settings(max_examples=60)
@given(
    st.lists(st.text("\"',;| aя", min_size=1, max_size=9), min_size=1, max_size=4), st.booleans()
)
def test_labels_come_back_exactly(path, texts, label_first):
    # A semicolon at the end of a line is taken for a spreadsheet's empty column.
    labels = [" ".join(text.rstrip("; ").split()) or "a" for text in texts]
    frame = pd.DataFrame({"date": pd.date_range("2024-03-14", periods=len(texts)), "label": labels})
    frame.iloc[:, :: -1 if label_first else 1].to_csv(path, index=False)
    assert read_labels(path)["label"].tolist() == labels
