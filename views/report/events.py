"""Things that happened outside the market. They are marked on the map and never trained on."""

import datetime
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd


@dataclass(frozen=True)
class Event:
    date: datetime.date
    label: str
    known: datetime.date
    """The first day whose report may show it."""


def read_events(source: str | PathLike[str] | pd.DataFrame, date_format: str | None) -> list[Event]:
    """From a file or a frame with `date`, `label` and perhaps `known`; oldest first."""
    from kohmap.data.reader import read_labels

    if isinstance(source, pd.DataFrame):
        with TemporaryDirectory() as folder:
            path = Path(folder, "events.csv")
            source.to_csv(
                path, index=isinstance(source.index, pd.DatetimeIndex), index_label="date"
            )
            return read_events(path, date_format)
    table = read_labels(Path(source).expanduser(), date_format)
    known = table[["date", "known"]].max(axis=1)
    return list(map(Event, table["date"].dt.date, table["label"], known.dt.date))
