"""The runs, as a list."""

from collections.abc import Sequence

from kohmap.record import Run


def render_runs(runs: Sequence[Run]) -> str:
    """Never wrapped, so that each of the thousands of runs of a few years is one line."""
    rows = [("Symbol", "Run", "When (UTC)", "Kind", "Chain", "Stored")] + [
        (r.symbol, str(r.run), r.created[:16].replace("T", " "), r.kind, r.chain or "", r.summary)
        for r in runs
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
