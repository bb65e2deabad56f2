"""Reads a list of members: tickers alone or with weights, of one index or of several."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kohmap.errors import InputError

from .cells import to_column
from .dates import looks_like_date
from .files import open_tables
from .lists import TOTAL, read_text
from .names import bare_name, find_columns
from .numbers import looks_like_number, parse_numbers
from .stamps import parse_stamps
from .tables import RawTable
from .tickers import canonical, is_code

_SHAPE = "A list of members needs a column `ticker`, and may add `weight` and `index`."
_TICKERS = re.compile("tickers|symbols|members?|securit(y|ies)|тикеры|акци[яи]|бумаги")
_INDEX = re.compile("index(id|code)?|(код)?индекса?")
_WEIGHT = re.compile("(index)?weight.*|вес.*|доля.*")
_MOST_IN_FRACTIONS = 1.5
"""Weights that add up to more are percentages."""

Members = dict[str, float | None]
"""By ticker: a fraction of the whole, if the list has weights."""


@dataclass(frozen=True)
class _Row:
    place: str
    ticker: str
    weight: str = ""
    index: str = ""
    date: str = ""


def read_members(path: Path) -> dict[str, Members]:
    """By index, which is "" where the file names none. Of several days, the latest counts."""
    grids = [_read_grid(table) for table in open_tables(path)]
    # A workbook or a reply of the exchange has other tables too.
    headed = [rows for rows in map(_rows_under_header, grids) if rows is not None]
    rows = next(filter(None, headed or map(_bare_rows, grids)), [])
    if not rows:
        raise InputError(f"{path}: there are no tickers. {_SHAPE}")
    by_index: dict[str, list[_Row]] = {}
    for row in rows:
        by_index.setdefault(canonical(row.index), []).append(row)
    if len(by_index) > 1 and (unnamed := by_index.get("")):
        raise InputError(f"{unnamed[0].place}: this row names no index, though others do. Add it.")
    return {index: _weigh(_latest(own)) for index, own in by_index.items()}


def _read_grid(table: RawTable) -> dict[str, list[str]]:
    """Every row by its place. With no dates to go by, the reader may take any for the header."""
    rows = dict(enumerate(table.head.skipped, 1)) | (read_text(table) if table.sample else {})
    return {
        table.place(line): row
        for line, row in rows.items()
        if any(row) and not any(map(TOTAL.fullmatch, row))
    }


def _find_roles(names: list[str]) -> dict[str, int]:
    def named(pattern: re.Pattern[str]) -> list[int]:
        return [i for i, name in enumerate(names) if pattern.fullmatch(bare_name(name))]

    tickers = [i for i in find_columns(names, "ticker") if i not in named(_INDEX)]
    found = {
        "ticker": tickers or named(_TICKERS),
        "weight": named(_WEIGHT),
        "index": named(_INDEX),
        "date": find_columns(names, "date"),
    }
    return {role: columns[0] for role, columns in found.items() if columns}


def _rows_under_header(grid: dict[str, list[str]]) -> list[_Row] | None:
    rows = list(grid.items())
    number = next((i for i, (_, row) in enumerate(rows) if "ticker" in _find_roles(row)), None)
    if number is None:
        return None
    header, found = rows[number][1], []
    roles, width = _find_roles(header), max(i + 1 for i, name in enumerate(header) if name)
    for place, row in rows[number + 1 :]:
        if any(row[width:]):
            raise InputError(
                f"{place}: this row has more fields than the header. Correct it; a value that "
                "contains the separator needs quotation marks."
            )
        if row != header:
            cells = row + [""] * width
            found.append(_Row(place, **{role: cells[i] for role, i in roles.items()}))
    return found


def _bare_rows(grid: dict[str, list[str]]) -> list[_Row]:
    """Tickers in any layout, or on each line a ticker and its weight."""
    rows = []
    for place, row in grid.items():
        first, *rest = filter(None, row)
        if len(rest) == 1 and looks_like_number(rest[0].rstrip("% ")):
            rows.append(_Row(place, first, rest[0]))
        else:
            rows += [_Row(place, cell) for cell in (first, *rest)]
    return rows


def _latest(rows: Sequence[_Row]) -> Sequence[_Row]:
    if len({row.date for row in rows}) == 1:
        return rows
    for row in rows:
        if not looks_like_date(row.date):
            raise InputError(f"{row.place}: {row.date!r} is not a date. Write it as YYYY-MM-DD.")
    dates = to_column(row.date for row in rows)
    days = parse_stamps(dates, None, lambda i: rows[i].place, trading_days=False)
    return [row for row, is_latest in zip(rows, days == days.max(), strict=True) if is_latest]


def _weigh(rows: Sequence[_Row]) -> Members:
    # No weight reaches a thousand, so a comma marks a fraction.
    texts = [row.weight.rstrip("% ").replace(",", ".") for row in rows]
    numbers = parse_numbers(to_column(texts), ".")
    weights: dict[str, float] = {}
    for number, row in enumerate(rows):
        ticker, weight = canonical(row.ticker), float(numbers.values[number])
        if not is_code(ticker) or ticker.replace(".", "").isdigit():
            raise InputError(f"{row.place}: {row.ticker!r} is not a ticker, such as SBER. {_SHAPE}")
        if any(texts) and (numbers.unreadable[number] or not re.search(r"\d", texts[number])):
            raise InputError(
                f"{row.place}: the weight of {ticker} is {row.weight!r}. Give every member "
                "a number that is not negative, or none of them."
            )
        if any(texts) and ticker in weights:
            raise InputError(f"{row.place}: {ticker} is listed twice. Keep one of its rows.")
        weights[ticker] = 0.0 if math.isnan(weight) else weight
    if not (total := sum(weights.values())):
        return dict.fromkeys(weights)
    in_percent = total > _MOST_IN_FRACTIONS or any("%" in row.weight for row in rows)
    return {ticker: weight / 100 if in_percent else weight for ticker, weight in weights.items()}
