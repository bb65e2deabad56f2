"""The user's own labels, placed on the bars."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kohmap.errors import InputError

MAX_LABELS = 100


@dataclass(frozen=True, eq=False)
class Labels:
    """One entry for each labelled bar and label, by rising row."""

    names: tuple[str, ...]
    """In the order in which they became known, so that a later label moves no earlier one."""
    first_known: NDArray[np.int64]
    """For each name, the first row on which it is known."""
    rows: NDArray[np.int64]
    known: NDArray[np.int64]
    classes: NDArray[np.int64]


def place_labels(labels: pd.DataFrame, dates: pd.Index, first_row: int, delay: int) -> Labels:
    """Puts each label (`date`, `label`, `known`) on the last bar on or before its date.

    Without `known` a label counts as known `delay` bars later, because labels are mostly given in
    hindsight. None is known before the next bar, so a day never trains its own forecast.
    """
    if (count := labels["label"].nunique()) > MAX_LABELS:
        raise InputError(
            f"The labels file has {count} different labels, and the limit is {MAX_LABELS}. "
            "Give days of the same kind the same label."
        )
    bars = dates.to_numpy().astype("datetime64[D]")
    dated, given = (labels[name].to_numpy().astype("datetime64[D]") for name in ("date", "known"))
    rows = bars.searchsorted(dated, "right") - 1
    known = np.where(np.isnat(given), rows + delay, np.maximum(bars.searchsorted(given), rows + 1))
    placed = pd.DataFrame({"known": known, "name": labels["label"].to_numpy(str), "row": rows})
    placed = placed[rows >= first_row].sort_values(["known", "name"])
    placed = placed.drop_duplicates(["row", "name"])
    firsts = placed.drop_duplicates("name")
    placed = placed.assign(code=placed["name"].factorize()[0]).sort_values(["row", "known", "name"])
    return Labels(
        tuple(firsts["name"]),
        np.array(firsts["known"], np.int64),
        np.array(placed["row"], np.int64),
        np.array(placed["known"], np.int64),
        np.array(placed["code"], np.int64),
    )
