"""Reads the small side files of dated labels: events, and a user's own regimes."""

from pathlib import Path

import numpy as np
import pandas as pd

from kohmap.errors import InputError

from .cells import tidy, to_column
from .dates import looks_like_date
from .files import open_tables
from .lists import read_text
from .names import find_columns
from .stamps import parse_stamps
from .tables import RawTable

_SHAPE = "Each row needs a date and a label, and may add the date on which the label became known."


def read_labels(path: Path, date_format: str | None = None) -> pd.DataFrame:
    """The columns `date`, `label` and `known` (NaT where not given), sorted by date.

    Rows with an empty label are left out.
    """
    table = next((table for table in open_tables(Path(path)) if table.sample), None)
    if table is None:
        raise InputError(f"{path}: there are no rows. {_SHAPE}")
    roles = _find_roles(table)
    rows = read_text(table, "NFC")
    lines, count = [*rows], len(rows)
    labels = [" ".join(row[roles["label"]].split()) for row in rows.values()]
    labelled = np.array([bool(label) for label in labels], dtype=bool)
    if not labelled.any():
        raise InputError(f"{table.source}: no row has a label. {_SHAPE}")
    # Both columns are read as one, so that either can settle the order of day and month.
    dated = [roles[role] for role in ("date", "known") if role in roles]
    text = to_column(row[column] for column in dated for row in rows.values())

    def place(row: int) -> str:
        return table.place(lines[row % count])

    days = parse_stamps(text, None, place, date_format, trading_days=False).astype("datetime64[D]")
    needed = tidy(text).is_valid().to_numpy() | (np.arange(len(text)) < count)
    for row in np.flatnonzero(np.isnat(days) & needed & np.tile(labelled, len(dated))).tolist():
        raise InputError(
            f"{place(row)}: {text[row].as_py() or ''!r} is not a date. Write it as YYYY-MM-DD."
        )
    known = days[count:] if "known" in roles else np.full(count, np.datetime64("NaT", "s"))
    frame = pd.DataFrame(
        {"date": days[:count].astype("M8[s]"), "label": labels, "known": known.astype("M8[s]")}
    )
    return frame[labelled].sort_values("date", kind="stable", ignore_index=True)


def _find_roles(table: RawTable) -> dict[str, int]:
    columns = [i for i in range(len(table.names)) if table.values(i)]
    dates = [
        i for i in columns if 2 * sum(map(looks_like_date, table.values(i))) >= len(table.values(i))
    ]
    known = find_columns(table.names, "known")
    roles = {"known": known[0]} if known else {}
    named = [i for i in find_columns(table.names, "date") if i in dates]
    others = [
        i for i in [*named, *dates, *find_columns(table.names, "date")] if i not in roles.values()
    ]
    # Words are likelier to be the label than the numbers of the rows are.
    texts = sorted(
        set(columns) - {*dates, *others}, key=lambda i: (table.values(i)[0].isdigit(), i)
    )
    labels = find_columns(table.names, "label") or texts
    if not others or not labels:
        lacking = "labels" if others else "dates"
        raise InputError(f"{table.source}: no column of {lacking} was found. {_SHAPE}")
    roles |= {"date": others[0], "label": labels[0]}
    spare = [i for i in dates if i not in roles.values()]
    if spare and "known" not in roles:
        if table.names[spare[0]]:
            raise InputError(
                f"{table.source}: the column {table.names[spare[0]]!r} holds dates too. Call it "
                "'known' if it says when each label became known, and remove it otherwise."
            )
        roles["known"] = spare[0]
    return roles
