"""Picks among the exchange's boards, each of which lists the same day with its own close."""

import numpy as np
from numpy.typing import NDArray

from .reading import Remarks
from .stamps import Stamps

# A board for odd lots has about a millionth of the main board's daily turnover.
_LEAST_SHARE = 1e-3


def choose_boards(
    boards: NDArray[np.str_], stamps: Stamps, turnover: NDArray[np.float64], remarks: Remarks
) -> NDArray[np.bool_]:
    """The rows of the board with the most turnover, and of those that the share moved between."""
    names, codes, counts = np.unique(boards, return_inverse=True, return_counts=True)
    totals = np.bincount(codes, turnover)
    if len(names) < 2 or not totals.any():
        return np.ones(len(boards), dtype=bool)
    daily = totals / counts
    taken, covered = np.zeros((2, len(boards)), dtype=bool)
    used: list[str] = []
    for board in np.argsort(-totals):
        rows = (codes == board) & ~covered
        if rows.any() and daily[board] >= _LEAST_SHARE * daily[totals.argmax()]:
            taken |= rows
            covered |= (stamps >= stamps[rows].min()) & (stamps <= stamps[rows].max())
            used.append(str(names[board]))
    others = f", and {', '.join(used[1:])} outside its span" if used[1:] else ""
    remarks.note(f"board {used[0]} taken, which has the most turnover{others}")
    return np.asarray(taken)
