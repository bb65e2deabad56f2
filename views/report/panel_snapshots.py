"""A slider through the stored snapshots, each as it looked on its own day."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import ChainView
from kohmap.data.store.maps import Snapshot
from kohmap.features.settings import REGIMES

from ..blocks import Panel
from ..card import TRAIL_DAYS
from ..cell import Cells
from ..followed import EMPTY, UNMATURED
from ..text.units import percent
from . import charts, maps
from .subject import Subject

ORDER = 40
_DAILY = 20
_MOST_MONTHS = 400
_MOST_CELLS = 1_000_000
"""In all frames together."""


def build(subject: Subject) -> Panel:
    chain, cells = subject.chain, subject.cells
    dates = to_numpy(chain.days["date"])
    chosen, months = choose_snapshots(dates, len(cells.hits))
    if len(chosen) == 1:
        lead = "Only this snapshot is stored so far. A backfill adds the earlier ones."
        return Panel("snapshots", "Past maps", lead)
    thresholds = chain.thresholds
    snapshots = zip(chosen, chain.snapshots(chosen, prototypes=False), strict=True)
    frames = [_frame(chain, index, snapshot, thresholds[index]) for index, snapshot in snapshots]
    past = maps.map_figure(
        "past_map",
        "The map as it stood",
        "Its prototypes, colours and thresholds are those of that day, with nothing learned later.",
        chain.shape,
        [
            maps.shade_trace(cells.shades, chain.shape),
            *maps.trail(cells.of_day[-TRAIL_DAYS:], chain.shape),
        ],
        key=[
            *maps.shade_key(np.array([UNMATURED, EMPTY])),
            ("here", "that day"),
            ("trail", "its trail"),
        ],
    )
    first = max(0, min(chain.days["bar"][0].as_py(), len(chain.inputs) - TRAIL_DAYS))
    price = charts.forecasts_figure(chain, "past_price", "Where that day lies", first)
    price = replace(price, reading="The upright line is the chosen day.", height=240, key=())
    step = "month" if months == 1 else f"{months} months"
    lead = f"Slide through the stored snapshots: daily for the last {min(_DAILY, len(chosen))}"
    lead += f", and one every {step} before that." if len(chosen) > _DAILY else "."
    return Panel(
        "snapshots", "Past maps", lead, [past, price], "snapshots.html", {"frames": frames}
    )


def choose_snapshots(dates: NDArray[Any], cells: int) -> tuple[list[int], int]:
    """The last of each month and all of the last weeks; and how many months one step spans."""
    recent = max(0, len(dates) - _DAILY)
    month_ends = np.flatnonzero(np.diff(dates.astype("datetime64[M]").astype(np.int64))[:recent])
    step = max(1, -(-len(month_ends) // min(_MOST_MONTHS, _MOST_CELLS // cells)))
    return sorted({0, *month_ends[::-step].tolist(), *range(recent, len(dates))}), step


def _frame(
    chain: ChainView, index: int, snapshot: Snapshot, thresholds: NDArray[np.float64]
) -> dict[str, Any]:
    shades = Cells(chain.as_of(snapshot.date)).shades
    regime, row, col = (chain.days[name][index].as_py() for name in ("regime", "row", "col"))
    chances = (f"{name} {percent(chain.days[f'p_{name}'][index].as_py())}" for name in REGIMES)
    return {
        "date": str(snapshot.date),
        "regime": regime,
        "facts": f"{', '.join(chances).capitalize()}. Cell ({row}, {col}). "
        f"Thresholds {thresholds[0]:.1%} and {thresholds[1]:.1%}.",
        "shades": (shades + ord("0")).astype(np.uint8).tobytes().decode(),
        "trail": snapshot.cells[-TRAIL_DAYS:].tolist(),
    }
