"""Picks one instrument's columns from a table that has those of several."""

from itertools import accumulate

from kohmap.errors import InputError

from ..bars import COLUMNS
from .dates import looks_like_date
from .names import bare_name, find_columns, is_known, split_qualified
from .reading import list_some
from .roles import Roles
from .tables import RawTable
from .tickers import canonical


def pick_instrument(
    table: RawTable, names: list[str], asked: str, has_tickers: bool
) -> tuple[str, Roles] | None:
    """One instrument's columns, where the header sets instruments side by side."""
    closes = find_twin_closes(table, names)
    instruments: dict[str, Roles] = {}
    if len(closes) > 1:
        tickers = _find_ticker_row(table, closes, asked)
        for role in COLUMNS if tickers else ():
            for i in find_columns(names, role):
                instruments.setdefault(tickers[i], {}).setdefault(role, i)
    elif not closes:
        for i, name in enumerate(names):
            if qualified := split_qualified(name):
                instruments.setdefault(canonical(qualified[0]), {})[qualified[1]] = i
    for i, name in enumerate(names):
        if canonical(name) == asked and not is_known(name) and not (closes and has_tickers):
            instruments.setdefault(asked, {}).setdefault("close", i)
    instruments = {code: own for code, own in instruments.items() if code and "close" in own}
    if asked in instruments:
        return asked, instruments[asked]
    # A lone prev_close or log_close names no instrument.
    whole = {code: own for code, own in instruments.items() if closes or len(own) > 2}
    if len(whole) > 1:
        raise InputError(
            f"{table.source} holds several instruments: {list_some(list(whole))}. "
            "Pick one of them with --symbol."
        )
    return next(iter(whole.items()), None)


def find_twin_closes(table: RawTable, names: list[str]) -> list[int]:
    """The likeliest close, and the columns of the same name with other values."""
    closes = find_columns(names, "close")
    return closes[:1] + [
        i
        for i in closes[1:]
        if bare_name(names[i]) == bare_name(names[closes[0]])
        and table.values(i) != table.values(closes[0])
    ]


def _find_ticker_row(table: RawTable, closes: list[int], asked: str) -> list[str]:
    """Each column's ticker, from the row by the header that tells the closes apart."""
    own = [(split_qualified(name) or [""])[0] for name in table.names]
    # A ticker may stand over the first of its columns only, as a merged cell does.
    rows = [
        list(accumulate(map(canonical, row), _carry))
        for row in (*table.head.near_header, own)
        if not any(map(looks_like_date, row))
    ]
    rows = [row for row in rows if len({row[i] for i in closes} - {""}) == len(closes)]
    return max(rows, key=lambda row: asked in [row[i] for i in closes], default=[])


def _carry(last: str, cell: str) -> str:
    return cell or last
