"""The read model: what the store holds of one symbol, chain and run. Views get nothing else.

`Selection` says which chains are meant and opens them. A `ChainRecord` is typed, has no words in
any language, and reads a column when it is first asked for. It needs only numpy and pyarrow.
"""

from kohmap.data.store.groups import Group
from kohmap.data.store.layout import DEFAULT_CHAIN
from kohmap.data.store.maps import Snapshot
from kohmap.data.store.schema import Day, HistoryDay

from .basket import BasketRecord
from .chain import UNMATURED, Break, ChainRecord, Floats, Ints
from .runs import Run
from .selection import Selection
from .status import SettingsCheck, Status

__all__ = [
    "DEFAULT_CHAIN",
    "UNMATURED",
    "BasketRecord",
    "Break",
    "ChainRecord",
    "Day",
    "Floats",
    "Group",
    "HistoryDay",
    "Ints",
    "Run",
    "Selection",
    "SettingsCheck",
    "Snapshot",
    "Status",
]
