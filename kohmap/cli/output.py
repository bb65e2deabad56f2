"""Results, to standard output."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, is_dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import RenderableType

    from kohmap.views.card import Card


def show(renderable: RenderableType) -> None:
    from rich.console import Console

    console = Console(highlight=False)
    if not console.is_terminal:  # in a file or a pipe, folding at 80 would only get in the way
        console.width = max(console.width, 120)
    console.print(renderable)


def show_json(result: Any) -> None:
    def plain(value: Any) -> Any:
        return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)

    print(json.dumps(result, default=plain, indent=2))


def show_csv(frame: pd.DataFrame) -> None:
    from kohmap.views.history import to_csv

    print(to_csv(frame), end="")


def show_cards(cards: Sequence[Card], as_json: bool = False) -> None:
    """One card in full; several, a line each."""
    if as_json:
        show_json(cards[0] if len(cards) == 1 else cards)
    elif cards:
        from kohmap.views.text.card import render_card, render_lines

        show(render_card(cards[0]) if len(cards) == 1 else render_lines(cards))
