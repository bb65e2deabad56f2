"""What a run is asked to do. Everything here is small and can be sent to another process."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal

from kohmap.data.store.archive import Archive
from kohmap.errors import InputError
from kohmap.flows.ingest import Files
from kohmap.flows.settings import Model

Kind = Literal["daily", "backfill"]


@dataclass(frozen=True)
class Request:
    kind: Kind
    store: Path
    config: str | None = None
    symbol: str | None = None
    files: Files = field(default_factory=Files)
    start: date | None = None
    end: date | None = None
    report: bool = False
    rebuild: bool = False
    prefect_run: str | None = None

    def __post_init__(self) -> None:
        if self.start and self.end and self.start > self.end:
            raise InputError(f"--from {self.start} is after --to {self.end}. Swap them.")


@dataclass(frozen=True)
class Job:
    """One chain of one symbol. Jobs are independent, so they run in parallel."""

    request: Request
    archive: Archive
    chain: str
    model: Model
    alone: bool = True
    """Whether it has the terminal and the cores to itself."""

    def __str__(self) -> str:
        return f"{self.archive.symbol} ({self.chain})"
