"""The regimes' colours, the same in the terminal and on the page.

They are from Okabe and Ito's set, which colour-blind readers can tell apart.
"""

REGIME_COLOURS = {"calm": "#56B4E9", "normal": "#F0E442", "stress": "#D55E00"}
