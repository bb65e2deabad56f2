"""Breaks in a series: splits, bad ticks, holes and weekly bars. Start at `adjust`.

The card imports this file, so it must stay free of pandas.
"""

LONGEST_CLOSURE = 45
"""Days. The exchange has closed for 31; a longer gap between two bars is a hole."""


def format_ratio(ratio: float) -> str:
    """New shares to old ones, as in 10:1 or 1:5000."""
    return f"{ratio:.8g}:1" if ratio >= 1 else f"1:{1 / ratio:.8g}"
