"""Where a share's last download left off. Without this file, it is simply downloaded by itself."""

import json
from dataclasses import asdict, dataclass

from .draft import replace_file
from .layout import SeriesStore

_FILE = "checkpoint.json"


@dataclass(frozen=True)
class Checkpoint:
    source: str
    """A digest of the settings that say where the share trades."""
    tickers: list[str]
    """All that it has had, with the one that was asked for first."""
    ticker: str
    board: str
    day: str
    """The last on which the exchange listed it. By then it traded as `ticker` on `board`."""


def read_checkpoint(series: SeriesStore) -> Checkpoint | None:
    """None if anything but a download has changed the bars since."""
    try:
        stored = json.loads((series.folder / _FILE).read_bytes())
        is_current = stored["bars"] == series.state().bars_fingerprint
        return Checkpoint(**stored["checkpoint"]) if is_current else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def write_checkpoint(series: SeriesStore, checkpoint: Checkpoint, bars_fingerprint: str) -> None:
    if read_checkpoint(series) != checkpoint:
        content = json.dumps({"bars": bars_fingerprint, "checkpoint": asdict(checkpoint)})
        replace_file(series.folder / _FILE, content.encode())
