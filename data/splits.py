from .breaks.adjust import AdjustedBars, adjust_bars, parse_splits

__all__ = ["AdjustedBars", "adjust_bars", "parse_splits"]
