"""Statistics of each row's last so many rows, or of all while there are fewer. Numpy only.

A row's result never depends on a later row, not even in its last bit.
"""

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]


def trailing_mean(values: Values, days: int) -> Values:
    """Leaves out NaN, which may come only before the first number."""
    first = np.count_nonzero(np.isnan(values))
    sums = _over_windows(np.add, values[first:], days, 0)
    return np.append(values[:first], sums / np.minimum(np.arange(1.0, len(sums) + 1), days))


def trailing_max(values: Values, days: int) -> Values:
    return _over_windows(np.maximum, values, days, -np.inf)


def lagged(values: Values, days: int) -> Values:
    return np.concatenate([np.full(min(days, len(values)), np.nan), values])[: len(values)]


def fill_forward(values: Values) -> Values:
    """Each number that is not finite gives way to the last that was, or to NaN."""
    finite = np.isfinite(values)
    return values if finite.all() else np.append(np.nan, values[finite])[finite.cumsum()]


def _over_windows(operation: np.ufunc, values: Values, days: int, neutral: float) -> Values:
    """By van Herk's method: a window is the end of one block of rows and the start of the next.

    Nothing is subtracted, so a crash leaves no rounding error in the calm that follows it.
    """
    days = max(1, min(days, len(values)))
    blocks = np.append(values, np.full(-len(values) % days, neutral)).reshape(-1, days)
    windows: Values = operation.accumulate(blocks, axis=1)
    ends = operation.accumulate(blocks[:-1, :0:-1], axis=1)[:, ::-1]
    operation(windows[1:, :-1], ends, out=windows[1:, :-1])
    return windows.ravel()[: len(values)]
