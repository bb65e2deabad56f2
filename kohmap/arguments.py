"""Arguments as people give them, to the command line or in Python."""

import os
import re
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from .errors import InputError

Day = date | str | None
Location = str | os.PathLike[str]


def expand_home(place: Location) -> Path:
    """Unlike `Path.expanduser`, it does not fail on a name such as Excel's ~$book.xlsx."""
    return Path(os.path.expanduser(place))  # noqa: PTH111


def local_path(place: Location, what: str) -> Path:
    """Absolute. An address would otherwise become a local folder named after its scheme."""
    text = os.fspath(place)
    if not text.strip() or re.match(r"[A-Za-z][\w+.-]+:[/\\]", text):
        raise InputError(f"{what} must be a path on this machine or a mounted drive, not {text!r}.")
    return expand_home(text).absolute()


def parse_move(move: float | str | None) -> float | None:
    """A number is a fraction, and text a percentage, with or without its sign: −0.05 or "-5%"."""
    if not isinstance(move, str):
        return move
    try:
        return float(move.replace("−", "-").replace(",", ".").strip().removesuffix("%")) / 100
    except ValueError:
        raise InputError(f"{move!r} is not a move. Write it in percent, such as -5%.") from None


def parse_day(day: Day) -> date | None:
    if isinstance(day, datetime):
        return day.date()
    if day is None or isinstance(day, date):
        return day
    for pattern in ("%Y-%m-%d", "%d.%m.%Y"):
        with suppress(ValueError):
            return datetime.strptime(str(day).strip(), pattern).date()
    raise InputError(f"{day!r} is not a date. Write it as YYYY-MM-DD, such as 2008-10-24.")
