"""Features and probabilities in the units that people read."""

from typing import Any

import numpy as np


def shown(raw: Any, unit: str) -> Any:
    """A raw value, or an array of them, as it is displayed: percentages are multiplied by 100."""
    if unit == "log_percent":
        return 100 * np.exp(raw)
    if unit == "log_ratio":
        return 100 * np.expm1(raw)
    return 100 * raw if unit == "percent" else raw


def suffix(unit: str) -> str:
    return "" if unit == "number" else "%"


def format_feature(raw: float, unit: str) -> str:
    value = shown(raw, unit)
    sign = "+" if unit in ("percent", "log_ratio") else ""
    digits = 0 if abs(value) >= 100 else 1 if abs(value) >= 2 else 2
    return f"{value:{sign},.{digits}f}{suffix(unit)}"


def percent(chance: float) -> str:
    """A probability, which is never rounded to a certainty."""
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"
