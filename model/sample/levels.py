"""The spans and levels at which risk is measured. It imports nothing."""

SHORT_SPANS = (1, 10)
"""The days over which VaR is given. The horizon is a third span."""
VAR_LEVELS = (0.01, 0.025, 0.05)
FALL = 0.9
"""The ratio to the close that `p_fall` is the chance of reaching."""
VOLATILITY_LEVELS = (0.1, 0.5, 0.9)
