"""Arguments as people give them, to the command line or in Python."""

import os
from contextlib import suppress
from datetime import date, datetime

from .errors import InputError

Day = date | str | None
Location = str | os.PathLike[str]


def parse_day(day: Day) -> date | None:
    if isinstance(day, datetime):
        return day.date()
    if day is None or isinstance(day, date):
        return day
    for pattern in ("%Y-%m-%d", "%d.%m.%Y"):
        with suppress(ValueError):
            return datetime.strptime(str(day).strip(), pattern).date()
    raise InputError(f"{day!r} is not a date. Write it as YYYY-MM-DD, such as 2008-10-24.")
