"""Reads a file of holdings, as brokers export them: tickers and quantities."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kohmap.errors import InputError

from .cells import MISSING, to_column
from .files import open_tables
from .lists import TOTAL, read_text
from .names import find_columns, is_quantity, spell
from .numbers import find_decimal_mark, parse_numbers
from .reading import Remarks, list_some
from .tables import RawTable
from .tickers import canonical, is_code

_SHAPE = "A file of holdings needs a header with the columns ticker and quantity."
_ISIN = re.compile(r"[A-Z]{2}[A-Z0-9]{9}\d")
_SHORT = re.compile("short|шорт|короткая", re.IGNORECASE)
_MINUS = re.compile(r"^[-−–]\s*(.+)|^\((.+)\)$")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# Of a column's name, as `spell` gives it.
_MONEY = re.compile("%|руб|rub|usd|стоимост|сумма|оценка|цена|value|price|weight|доля")
_CLOSING = re.compile("исходящ|конец|closing|ending|atend")
_NOT_CLOSING = re.compile("входящ|начал|opening|beginning|start|планов|planned|измен|change")
_LOTS = re.compile("lots|лоты|лотов|лотах|лот$")
_LOT_SIZE = re.compile("lotsize|perlot|размерлота|влоте|лотность")


@dataclass(frozen=True)
class Holding:
    symbol: str
    amount: float
    """A short position's is negative."""
    place: str
    """Where the user wrote it."""


def read_holdings(path: Path, remarks: Remarks) -> list[Holding]:
    """One for each row. A row that may be a holding is either read or refused."""
    tables = open_tables(path)
    found = [*filter(_has_holdings, tables)] or tables[:1]
    if len(found) != 1:
        places = list_some([one.source for one in found]) or "none"
        raise InputError(f"{path} must have one table of holdings, and has these: {places}.")
    if not (holdings := _read_table(found[0], remarks)):
        raise InputError(f"{path}: nothing is held. {_SHAPE}")
    return holdings


def _read_table(table: RawTable, remarks: Remarks) -> list[Holding]:
    if not _has_holdings(table):
        seen = list_some([repr(name[:30]) for name in table.names if name]) or "no names"
        raise InputError(
            f"{table.place(max(1, table.head.start))} has {seen}. {_SHAPE} Weights go in the "
            "settings, as in weights = {SBER = 0.5, GAZP = 0.5}."
        )
    rows = {
        line: ["" if cell.lower() in MISSING else cell for cell in row]
        for line, row in read_text(table).items()
    }
    named = find_columns(table.names, "ticker")
    ticker = max(named, key=lambda i: any(_is_ticker(row[i]) for row in rows.values()))
    count, *lot_size = counted = _choose_counts(table)
    mark = find_decimal_mark(cell for row in rows.values() for cell in row)
    remarks.note(f"the quantities are those under {table.names[count]!r} in {table.source}")

    holdings = []
    for line, row in rows.items():
        place, name, filled = table.place(line), row[ticker], [*filter(None, row)]
        if not filled or row == table.names:
            continue
        is_heading = not (row[count] or _is_ticker(name)) and (len(filled) == 1 or not name)
        if is_heading or TOTAL.match(name or filled[0]):
            remarks.drop("a total, a heading or a footnote", 1, place)
            continue
        symbol, amount = _symbol(name, place), _number(row[count], mark, place, table.names[count])
        if not amount:
            remarks.drop("a closed position", 1, place)
            continue
        for i in lot_size:
            if (size := _number(row[i], mark, place, table.names[i])) <= 0:
                raise InputError(f"{place}: a lot cannot have {row[i]} shares. Correct it.")
            amount *= size
        is_short = any(_SHORT.fullmatch(row[i]) for i in range(len(row)) if i not in counted)
        holdings.append(Holding(symbol, -abs(amount) if is_short else amount, place))
    return holdings


def _is_ticker(cell: str) -> bool:
    code = canonical(cell)
    return is_code(code) and not _ISIN.fullmatch(code) and any(map(str.isalpha, code))


def _has_holdings(table: RawTable) -> bool:
    return bool(find_columns(table.names, "ticker") and _count_columns(table))


def _count_columns(table: RawTable) -> list[int]:
    """Those that count shares or lots, at any time."""
    return [
        i
        for i, name in enumerate(map(spell, table.names))
        if is_quantity(name) and not (_MONEY.search(name) or _LOT_SIZE.search(name))
    ]


def _choose_counts(table: RawTable) -> Sequence[int]:
    """The column of closing quantities, and that of the lots' sizes if it counts lots."""
    names, header = [*map(spell, table.names)], table.place(max(1, table.head.start))
    counts = _count_columns(table)
    found = [i for i in counts if not _NOT_CLOSING.search(names[i])]
    found = [i for i in found if _CLOSING.search(names[i])] or found
    found = [i for i in found if not _LOTS.search(names[i])] or found
    if len(found) != 1:
        seen = list_some([repr(table.names[i]) for i in found or counts])
        raise InputError(
            f"{header}: it is not clear that one of {seen} is the quantity held at the close. "
            "Name the right column 'closing quantity'."
        )
    if not _LOTS.search(names[found[0]]):
        return found
    if not (sizes := [i for i, name in enumerate(names) if _LOT_SIZE.search(name)]):
        raise InputError(
            f"{header}: {table.names[found[0]]!r} counts lots, and a lot may have any number of "
            "shares. Export the quantities in shares, or add a column 'lot size'."
        )
    return [found[0], sizes[0]]


def _symbol(name: str, place: str) -> str:
    if _is_ticker(name):
        return canonical(name)
    what = "an ISIN" if _ISIN.fullmatch(canonical(name)) else "no ticker"
    problem = f"{name!r} is {what}" if name else "this holding has no ticker"
    raise InputError(f"{place}: {problem}. Write its ticker, such as SBER, or delete the row.")


def _number(cell: str, mark: str | None, place: str, column: str) -> float:
    """With its sign, which prices do not have."""
    minus = _MINUS.match(cell)
    bare = re.sub(r"\s*шт\.?$", "", (minus[1] or minus[2]) if minus else cell)
    if mark is None and _EITHER_WAY.fullmatch(bare):
        raise InputError(
            f"{place}: {cell!r} may be a fraction or thousands. Write it without the separator."
        )
    number = parse_numbers(to_column([bare]), mark)
    if not bare or number.unreadable[0]:
        raise InputError(
            f"{place}: {cell!r} under {column!r} is no number. Correct it, or write 0."
        )
    value = number.values.item(0)
    return 0.0 if value != value else -value if minus else value
