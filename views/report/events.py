"""Things that happened outside the market. They are marked on the map and never trained on."""

import datetime
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Event:
    date: datetime.date
    label: str
    known: datetime.date
    """The first day whose report may show it."""


def read_events(
    source: "str | PathLike[str] | pd.DataFrame",
    date_format: str | None,
    known_by: datetime.date | None = None,
) -> list[Event]:
    """From a file or a frame with `date`, `label` and perhaps `known`; oldest first.

    With `known_by`, later ones are left out, so that a past report cannot even count them.
    """
    import pandas as pd

    from kohmap.data.reader import read_labels

    if isinstance(source, pd.DataFrame):
        with TemporaryDirectory() as folder:
            path = Path(folder, "events.csv")
            source.to_csv(
                path, index=isinstance(source.index, pd.DatetimeIndex), index_label="date"
            )
            return read_events(path, date_format, known_by)
    table = read_labels(Path(source).expanduser(), date_format)
    known = table[["date", "known"]].max(axis=1)
    events = map(Event, table["date"].dt.date, table["label"], known.dt.date)
    return [event for event in events if event.known <= (known_by or datetime.date.max)]
