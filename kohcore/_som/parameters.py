"""Checks of the Kohonen estimators' parameters and sample weights."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_array

from ..jit import Floats64

MAX_UNITS = 1_000_000


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; not {value!r}.")


def check_count(name: str, value: Any, least: int = 1, most: float = math.inf) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {span}, not {value!r}.")


def check_positive(name: str, value: Any, most: float = math.inf) -> None:
    if not (isinstance(value, Real) and 0 < float(value) <= most and math.isfinite(value)):
        span = "" if most == math.inf else f" and at most {most:g}"
        raise ValueError(f"{name} must be a number above 0{span}, not {value!r}.")


def check_falling(name: str, start: Any, final: Any, most: float = math.inf) -> None:
    """Checks the parameters `name` and `final_name`."""
    check_positive(name, start, most)
    check_positive(f"final_{name}", final, most)
    if final > start:
        raise ValueError(
            f"final_{name} ({final:g}) exceeds {name} ({start:g}), but it must fall or stay: "
            f"lower final_{name} too."
        )


def checked_weights(sample_weight: Any, rows: int) -> Floats64:
    if sample_weight is None:
        return np.ones(rows)
    weights: Floats64 = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have shape {(rows,)}, not {weights.shape}.")
    if weights.min() < 0 or weights.max() == 0:
        raise ValueError("sample_weight must hold no negative weight, and one that is not zero.")
    return weights
