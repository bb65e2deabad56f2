import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import kohmap
from kohmap.data.store.layout import Store
from kohmap.record.columns import Columns

PIECES = st.lists(st.lists(st.none() | st.floats(-9, 9), min_size=1, max_size=6), min_size=1)


def table(values):
    return pa.table({"x": pa.array(values, pa.float64()), "text": [*map(str, values)]})


@given(PIECES, st.data())
def test_any_part_of_any_pieces_is_that_of_the_whole_table(pieces, data):
    columns = Columns.of(table(pieces[0]))
    for piece in pieces[1:]:
        columns = columns.followed_by(table(piece))
    whole = pa.concat_tables(map(table, pieces))
    start = data.draw(st.integers(0, len(whole) - 1))
    stop = data.draw(st.integers(start + 1, len(whole)))
    part, expected = columns.part(start, stop), whole[start:stop]
    assert part.to_arrow().equals(expected)
    assert_array_equal(part["x"], expected["x"].to_numpy())
    assert [part.row(0), part.row(-1)] == [expected.to_pylist()[k] for k in (0, -1)]
    assert part.followed_by(whole).to_arrow().equals(pa.concat_tables([expected, whole]))


def test_a_reader_cannot_change_what_the_next_one_gets():
    with pytest.raises(ValueError, match="read-only"):
        Columns.of(table([1.0]))["x"][0] = 2


def test_a_column_that_was_let_go_is_read_again():
    columns = Columns.of(table([1.0, 2.0]))
    columns.load("x", "text")
    columns.keep_only("text")
    assert columns.row(-1) == {"x": 2.0, "text": "2.0"}


def test_the_last_row_needs_only_the_last_piece(tmp_path, bars):
    for count in (699, 700):
        kohmap.backfill(bars[:count], store=tmp_path, symbol="A")
    series = Store.at(tmp_path).series("A")
    first, last = pieces = series.state().chains["default"].days
    (series.runs / first.file).unlink()
    columns = Columns.stored(series, pieces, ["date"])
    assert (len(columns), last.rows) == (first.rows + 1, 1)
    assert columns.row(-1) == {"date": bars.index[-1].date()}
    with pytest.raises(kohmap.KohmapError, match="is gone"):
        columns["date"]
