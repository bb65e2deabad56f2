"""Features and probabilities in the units that people read."""

import math
from typing import Any

import numpy as np

from ..language import fmt

SPECS = {
    "number": (",.0f", ",.1f", ",.2f"),
    "log_percent": (",.0%", ",.1%", ",.2%"),
    **dict.fromkeys(("percent", "log_ratio"), ("+,.0%", "+,.1%", "+,.2%")),
}
"""By unit, then by the number of decimals."""


def shown(raw: Any, unit: str) -> Any:
    """A raw value, or an array of them, as it is displayed: percentages are multiplied by 100."""
    if unit == "log_percent":
        return 100 * np.exp(raw)
    if unit == "log_ratio":
        return 100 * np.expm1(raw)
    return 100 * raw if unit == "percent" else raw


def suffix(unit: str) -> str:
    return "" if unit == "number" else "%"


def formattable(raw: Any, unit: str) -> tuple[Any, Any]:
    """A raw value, or an array of them: as `SPECS` take it, and its number of decimals."""
    value = shown(raw, unit)
    return value if unit == "number" else value / 100, 2 - (abs(value) >= 2) - (abs(value) >= 100)


def format_feature(raw: float, unit: str) -> str:
    value, decimals = formattable(raw, unit)
    return fmt(float(value), SPECS[unit][decimals])


def format_price(price: float, digits: int = 6) -> str:
    """To so many significant digits, but with all its whole units."""
    return fmt(round(price, max(0, digits - 1 - math.floor(math.log10(price)))), ",.15g")


def percent(chance: float) -> str:
    """A probability, which is never rounded to a certainty."""
    sign = "<" if chance < 0.01 else ">" if chance > 0.99 else ""
    return sign + fmt(min(max(chance, 0.01), 0.99), ".0%")
