"""The roles that columns can have, how the user names them, and what their numbers show."""

import re

import numpy as np

from kohmap.errors import InputError

from ..bars import COLUMNS
from .names import spell
from .numbers import find_decimal_mark, looks_like_number, parse_numbers
from .reading import list_some
from .tables import RawTable, column_of

PRICES = COLUMNS[:4]
ROLES = ("date", "time", *COLUMNS, "ticker", "board", "nominal")
ADVICE = "Name the columns with --columns, such as date=Day,close=Price or date=1,close=5."

Roles = dict[str, int]


def parse_columns(columns: str, table: RawTable) -> Roles:
    roles: Roles = {}
    for pair in re.split(r"[,;](?=\s*\w+\s*=)", columns):
        role, _, name = (part.strip() for part in pair.partition("="))
        if role.lower() not in ROLES or not name:
            raise InputError(
                f"--columns: {pair.strip()!r} is not ROLE=COLUMN. The roles are "
                f"{', '.join(ROLES)}; a column is a name, or a position counted from 1."
            )
        found = [i for i, known in enumerate(table.names) if known == name]
        found = found or [
            i for i, known in enumerate(table.names) if spell(known) == spell(name) != ""
        ]
        if not found and name.isdecimal() and 1 <= int(name) <= len(table.names):
            found = [int(name) - 1]
        if not found:
            known = list_some([repr(known) for known in table.names if known], 25) or "unnamed"
            raise InputError(
                f"{table.source}: --columns asks for {name!r}, but the columns are {known} "
                f"(positions 1 to {len(table.names)})."
            )
        roles[role.lower()] = found[0]
    return roles


def refuse_columns(table: RawTable) -> InputError:
    cells = table.names if any(table.names) else table.sample[0]
    seen = list_some([f"{i + 1}: {cell[:30]!r}" for i, cell in enumerate(cells)], 25)
    wide = " If each column is an instrument, pick one with --symbol." if any(table.names) else ""
    return InputError(
        f"{table.source}: no column is recognisable as the close (the columns are {seen}). "
        f"{ADVICE}{wide}"
    )


def numeric_columns(table: RawTable, roles: Roles) -> list[int]:
    """The columns of numbers, but for the date, the time and a count of the rows."""

    def counts_rows(column: int) -> bool:
        cells = table.values(column)
        steps = np.diff([int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10])
        return column < roles["date"] and len(steps) == len(cells) - 1 and (abs(steps) == 1).all()

    taken = {i for role, i in roles.items() if role != "volume"}
    return [
        i
        for i in range(len(table.names))
        if i not in taken and table.holds(i, looks_like_number) and not counts_rows(i)
    ]


def sample_numbers(table: RawTable, columns: list[int]) -> list[np.ndarray]:
    mark = find_decimal_mark(cell for i in columns for cell in table.values(i))
    return [parse_numbers(column_of(table.sample, i), mark).values for i in columns]


def is_word(cell: str) -> bool:
    return not looks_like_number(cell)
