"""Colours, which mean the same in the terminal and on every page.

Blue, yellow and red are kept for the regimes. They differ in lightness as well as in hue, so they
stay apart for colour-blind readers and in a grey print. Every other quantity is purple.
"""

REGIME_COLOURS = {"calm": "#62B0E3", "normal": "#F3DC82", "stress": "#D55E2B"}

AMOUNT_COLOURS = ("#E9E3F2", "#BFB0DB", "#8F76BD", "#5E3C99", "#2D1457")
"""From low to high. The lightest must still differ from an empty cell, which is white."""
ACCENT = AMOUNT_COLOURS[3]

INK = "#1B2028"
MUTED = "#5D6673"
FAINT = "#A3AAB4"
RULE = "#E3E6EA"
UNKNOWN = "#C9CDD3"
"""A cell that has days, none of which has matured."""
