"""Colours, which mean the same in the terminal and on every page.

Blue, yellow and red are kept for the regimes. They differ in lightness as well as in hue, so they
stay apart for colour-blind readers and in a grey print. Every other quantity is purple,
but for the nine zones, which need three hues.
"""

import math
from functools import lru_cache

REGIME_COLOURS = {"calm": "#62B0E3", "normal": "#F3DC82", "stress": "#D55E2B"}

AMOUNT_COLOURS = ("#E9E3F2", "#BFB0DB", "#8F76BD", "#5E3C99", "#2D1457")
"""From low to high. The lightest must still differ from an empty cell, which is white."""
ACCENT = AMOUNT_COLOURS[3]

ZONE_COLOURS = {
    **{"quiet-fall": "#E4D7F0", "quiet-range": "#ECEDEF", "quiet-rise": "#D3EDD0"},
    **{"fall": "#B08FD3", "range": "#B9BEC6", "rise": "#7CC384"},
    **{"turbulent-fall": "#4F2585", "turbulent-range": "#666E7A", "turbulent-rise": "#1B7040"},
}
"""Purple for a fall and green for a rise, and the more turbulent, the darker."""

INK = "#1B2028"
MUTED = "#5D6673"
FAINT = "#A3AAB4"
RULE = "#E3E6EA"
UNKNOWN = "#C9CDD3"
"""A cell near which no day has matured."""

THEME = {
    "paper": ("#FFFFFF", "#15181D"),
    "ink": (INK, "#E4E7EB"),
    "muted": (MUTED, "#A0A9B6"),
    "faint": (FAINT, "#6C7582"),
    "rule": (RULE, "#2E343D"),
    "edge": (UNKNOWN, "#4D5561"),
    "accent": (ACCENT, "#BBA3EE"),
    "wash": (AMOUNT_COLOURS[0], "#322A47"),
}
"""The colours of a page, light and dark. Those of regimes, zones and maps are the same in both."""


@lru_cache(maxsize=2048)
def level_colour(level: float | None) -> str:
    """Of a cell's risk level: calm's colour at 0, normal's at 1/2 and stress's at 1."""
    if level is None or math.isnan(level):
        return UNKNOWN
    calm, normal, stress = (bytes.fromhex(colour[1:]) for colour in REGIME_COLOURS.values())
    share, end = abs(2 * level - 1), calm if level < 0.5 else stress
    return "#" + bytes(round(a + share * (b - a)) for a, b in zip(normal, end, strict=True)).hex()
