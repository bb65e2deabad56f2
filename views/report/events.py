"""Things that happened outside the market. They are marked on the map and never trained on."""

import datetime
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from kohmap.arguments import expand_home
from kohmap.record import ChainRecord

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Event:
    date: datetime.date
    label: str
    known: datetime.date
    """The first day whose report may show it."""


def read_events(
    source: "str | PathLike[str] | pd.DataFrame | None", date_format: str | None, chain: ChainRecord
) -> list[Event] | None:
    """From a file or a frame with `date`, `label` and perhaps `known`; oldest first.

    For a chain as of a past day, later ones are left out: its report cannot even count them.
    """
    if source is None:
        return None
    import pandas as pd

    from kohmap.data.reader import read_labels

    if isinstance(source, pd.DataFrame):
        with TemporaryDirectory() as folder:
            path = Path(folder, "events.csv")
            source.to_csv(
                path, index=isinstance(source.index, pd.DatetimeIndex), index_label="date"
            )
            return read_events(path, date_format, chain)
    table = read_labels(expand_home(source), date_format)
    known = table[["date", "known"]].max(axis=1)
    events = map(Event, table["date"].dt.date, table["label"], known.dt.date)
    return [event for event in events if not chain.asked or event.known <= chain.date]
