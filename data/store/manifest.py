"""`run.json`: what one step of a run did, and the whole state of its symbol afterwards."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import Any, Self

from kohmap.arguments import expand_home

from ..dividends import Dividend
from ..instruments import NO_REFERENCE, Basket, Kind, ReferenceData
from ..source import STALE_AFTER_DAYS

FORMAT = 5


@dataclass(frozen=True)
class Piece:
    """The first `rows` rows of a Parquet file, whose path is relative to the folder of runs."""

    file: str
    rows: int


Pieces = tuple[Piece, ...]
"""A table: its pieces, one after another."""


def count_rows(pieces: Pieces) -> int:
    return sum(piece.rows for piece in pieces)


@dataclass(frozen=True)
class Feature:
    name: str
    unit: str
    weight: float = 1
    """What the scaled value is multiplied by on the map."""
    asinh: bool = False
    """Whether the scaled value passes through asinh first."""


@dataclass(frozen=True)
class Chain:
    run: int
    """The run that last changed it."""
    settings: dict[str, Any]
    model: int
    """Which release's numbers these are."""
    features: tuple[Feature, ...]
    bars_fingerprint: str
    """Of the bars that the chain was last brought up to date with."""
    inputs: Pieces
    days: Pieces
    published: Pieces
    stale_after_days: int = STALE_AFTER_DAYS
    settings_digest: str = ""
    """Of the settings file, so that a reader can recognise that file without parsing it."""
    reference_digest: str = ""
    """Of the kind and the dividends that the chain was last brought up to date with."""
    inputs_fingerprint: int = 0
    """That of the last row of `inputs`. While it holds, new rows are simply added."""
    possible_days: int = 0
    """How many snapshots `inputs` allow."""

    @property
    def has_every_day(self) -> bool:
        return self.possible_days == count_rows(self.days)

    @property
    def files(self) -> set[str]:
        """Those of its tables; `days` names its maps."""
        return {piece.file for piece in (*self.inputs, *self.days, *self.published)}

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> Self:
        tables: dict[str, Any] = {
            name: _pieces(fields[name]) for name in ("inputs", "days", "published")
        }
        # Format 1 also stored each feature's English title.
        tables["features"] = tuple(
            Feature(**{key: value for key, value in feature.items() if key != "title"})
            for feature in fields["features"]
        )
        return cls(**fields | tables)


@dataclass(frozen=True)
class State:
    """Everything that is current for a symbol."""

    bars: Pieces
    bars_fingerprint: str
    chains: dict[str, Chain]
    unfinished: dict[str, Chain] = field(default_factory=dict)
    """Those that are being computed again. Each replaces its namesake once it is whole."""
    reference: ReferenceData = NO_REFERENCE
    members_digest: str = ""
    """Of the states that a basket's members had when it was built."""


EMPTY = State((), "", {})


@dataclass(frozen=True)
class Span:
    """The consecutive days whose snapshots a step stored."""

    first: str
    last: str
    days: int


@dataclass(frozen=True)
class Action:
    """What a step did."""

    kind: str
    summary: str
    chain: str | None = None
    prefect_run: str | None = None
    span: Span | None = None
    deleted: tuple[str, ...] = ()


@dataclass(frozen=True)
class Manifest:
    run: int
    created: str
    version: str
    action: Action
    checksums: dict[str, str]
    """SHA-256 of each file that the step wrote, by file name."""
    state: State

    def to_json(self) -> bytes:
        fields = vars(self) | {"checksum": _checksum(vars(self))}
        return json.dumps(fields, separators=(",", ":"), default=_plain).encode()

    @classmethod
    @lru_cache(maxsize=1024)  # each stage of a run asks for the state, and it seldom has changed
    def from_json(cls, text: bytes) -> Self:
        """Raises ValueError if the text is not as it was written."""
        fields = json.loads(text)
        if not isinstance(fields, dict) or fields.pop("checksum", None) != _checksum(fields):
            raise ValueError("its checksum does not match")
        action, state = fields["action"], fields["state"]
        whole, unfinished = [
            {name: Chain.parse(chain) for name, chain in state.get(key, {}).items()}
            for key in ("chains", "unfinished")
        ]
        span = action["span"] and Span(**action["span"])
        fields["action"] = Action(**action | {"span": span, "deleted": tuple(action["deleted"])})
        bars, reference = _pieces(state["bars"]), _reference(**state.get("reference", {}))
        fingerprint, members = state["bars_fingerprint"], state.get("members_digest", "")
        fields["state"] = State(bars, fingerprint, whole, unfinished, reference, members)
        return cls(**fields)


def digest_settings(config: str | None) -> str:
    """Empty for a preset or a chain's name, which is no file."""
    path = expand_home(config or "")
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16] if path.is_file() else ""


def digest_members(states: Iterable[State]) -> str:
    said = repr([(state.bars_fingerprint, state.reference.digest) for state in states])
    return hashlib.sha256(said.encode()).hexdigest()[:16]


def _pieces(pieces: list[dict[str, Any]]) -> Pieces:
    return tuple(Piece(**piece) for piece in pieces)


def _reference(
    kind: Kind | None = None,
    dividends: Sequence[dict[str, Any]] = (),
    basket: dict[str, Any] | None = None,
) -> ReferenceData:
    listed = (Dividend(date.fromisoformat(one.pop("day")), **one) for one in dividends)
    return ReferenceData(kind, tuple(listed), Basket(**basket) if basket else None)


def _checksum(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, default=_plain).encode()).hexdigest()


def _plain(value: object) -> object:
    return value.isoformat() if isinstance(value, date) else vars(value)
