"""Results as tables: one day's map, the symbols' figures of a day, and scores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kohmap.features.settings import REGIMES

from .cell import Cells
from .summary import Summary

if TYPE_CHECKING:
    from .scorecard import Scorecard


def prototype_frame(cells: Cells) -> pd.DataFrame:
    """By row and column: the prototypes in raw units."""
    names = [feature.name for feature in cells.chain.features]
    return pd.DataFrame(cells.raw_prototypes, _grid(cells), names)


def assignment_frame(cells: Cells) -> pd.DataFrame:
    """By date: the cell of each training day."""
    row, col = np.divmod(cells.snapshot.cells, cells.chain.shape[1])
    return pd.DataFrame({"row": row, "col": col}, pd.DatetimeIndex(cells.dates, name="date"))


def atlas_frame(cells: Cells) -> pd.DataFrame:
    """By row and column. The features are means, as in a cell's profile."""
    columns = {
        "days": cells.hits,
        "regime": list(map(cells.regime, range(len(cells.hits)))),
        **dict(zip(REGIMES, cells.followed.T, strict=True)),
        "u_matrix": cells.gaps,
        **dict(zip((one.name for one in cells.chain.features), cells.profiles.means, strict=True)),
        "zone": cells.zones,
        "level": cells.levels,
    }
    return pd.DataFrame(columns, _grid(cells))


def results_frame(results: Sequence[Any]) -> pd.DataFrame:
    """A row for each result. That of a symbol's day has only the figures that a card opens with."""
    records = [*map(asdict, results)]
    if isinstance(results[0], Summary):
        names = [one.name for one in fields(Summary) if one.name != "left_out"]
        records = [{name: record[name] for name in names} for record in records]
    return _frame(records)


def scorecard_frames(scorecard: "Scorecard") -> dict[str, pd.DataFrame]:
    """Its single figures as one row, then a table for each of its lists, named as in the JSON."""
    record = asdict(scorecard)
    record["confusion"] = tuple(
        {"outcome": outcome, "forecast": dict(zip(REGIMES, days, strict=True))}
        for outcome, days in zip(REGIMES, scorecard.confusion, strict=False)
    )
    entries = dict(_flattened(record))
    lists = {name: rows for name, rows in entries.items() if isinstance(rows, tuple)}
    single = {name: value for name, value in entries.items() if name not in lists}
    return {"scorecard": _frame([single])} | {name: _frame(rows) for name, rows in lists.items()}


def _frame(records: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """A part that some records lack has no column of its own beside those of its fields."""
    frame = pd.DataFrame([dict(_flattened(record)) for record in records])
    return frame.drop(columns=[*{str(one).rpartition(".")[0] for one in frame}], errors="ignore")


def _flattened(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested fields get dotted names, and sentences are joined. Lists of records stay whole."""
    for name, value in record.items():
        match value:
            case dict():
                yield from _flattened(value, f"{prefix}{name}.")
            case (float() as low, float() as high):
                yield from _flattened({"from": low, "to": high}, f"{prefix}{name}.")
            case () | (str(), *_):
                yield prefix + name, " ".join(value)
            case _:
                yield prefix + name, value


def _grid(cells: Cells) -> pd.MultiIndex:
    return pd.MultiIndex.from_product(list(map(range, cells.chain.shape)), names=["row", "col"])
