"""The steps of a run, and what they are asked to do. In order:

`groups` finds the members of the run's groups, and `declare` reads the list of dividends.
`fetch` reads a source, with `download` for the exchange, and `ingest` stores its new bars.
`baskets` builds bars from others. `prepare` computes their features. `plan` finds the days that a
chain lacks. `train` runs the model over them, and `save` stores the results; `update` calls those
four. `announce` makes the cards and finds the alerts, `notify` sends them, and `pages` refreshes
the report and the note.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from kohmap.arguments import Location, local_path
from kohmap.data.instruments import Kind
from kohmap.data.source import STALE_AFTER_DAYS
from kohmap.errors import InputError

if TYPE_CHECKING:
    from kohmap.data.merge import MergeMode
    from kohmap.data.store.layout import SeriesStore
    from kohmap.model.settings import ModelSettings
    from kohmap.views.card import Card

    from .inputs import Inputs

NO_DIVIDENDS = "none"
"""In place of a list, it drops the stored one."""


@dataclass(frozen=True)
class Files:
    """Files of bars, and how to take them."""

    paths: tuple[Path, ...] = ()
    date_format: str | None = None
    columns: str | None = None
    mode: MergeMode = "merge"
    splits: Mapping[date, float] = field(default_factory=dict)
    """New shares for each old one, by the first day of the new shares. 1 denies a split."""
    unfinished: tuple[date, ...] = ()
    """Days that were not over in the DataFrame that the file stands for."""
    dividends: str | None = None
    """The absolute path of a list, or `NO_DIVIDENDS`."""
    kind: Kind | None = None

    def __post_init__(self) -> None:
        if self.kind not in (None, *get_args(Kind)):
            raise InputError(f"--kind is one of {', '.join(get_args(Kind))}, not {self.kind!r}.")


def locate_dividends(given: Location | None) -> str | None:
    if given == NO_DIVIDENDS:
        return NO_DIVIDENDS
    return None if given is None else str(local_path(given, "A list of dividends"))


@dataclass(frozen=True)
class Request:
    kind: Literal["daily", "backfill"]
    store: Path
    config: str | None = None
    symbol: str | None = None
    files: Files = field(default_factory=Files)
    start: date | None = None
    end: date | None = None
    report: bool = False
    rebuild: bool = False
    prefect_run: str | None = None
    lang: str | None = None
    members: bool = False
    """Whether the symbol is an index whose members are wanted too."""

    def __post_init__(self) -> None:
        if self.members and not self.symbol:
            raise InputError("--members needs an index as --symbol, such as IMOEX.")
        if self.start and self.end and self.start > self.end:
            raise InputError(f"--from {self.start} is after --to {self.end}. Swap them.")


@dataclass(frozen=True)
class Job:
    """One chain of one symbol. Jobs are independent, so they run in parallel."""

    request: Request
    series: SeriesStore
    chain: str
    model: ModelSettings
    stale_after_days: int = STALE_AFTER_DAYS
    alone: bool = True
    """Whether it has the terminal and the cores to itself."""
    inputs: Inputs | None = None
    """If they were prepared to check new bars, they need not be prepared again."""
    card: Card | None = None
    """Of the chain's last day, once it is made."""

    def __str__(self) -> str:
        return f"{self.series.symbol} ({self.chain})"
