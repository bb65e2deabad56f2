"""Results, to standard output."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import asdict, is_dataclass
from typing import TYPE_CHECKING, Any

import click

from kohmap.views.blocks import Panel
from kohmap.views.text.terminal import to_terminal

if TYPE_CHECKING:
    import pandas as pd


def show(*panels: Panel) -> None:
    terminal = sys.stdout.isatty()
    # In a file or a pipe, folding at 80 would only get in the way.
    width = shutil.get_terminal_size((80 if terminal else 120, 0)).columns
    click.echo(
        to_terminal(*panels, width=width, colour=terminal and not os.environ.get("NO_COLOR")),
        nl=False,
    )


def warn(notices: Sequence[str]) -> None:
    for notice in notices:
        print(f"Warning: {notice}", file=sys.stderr)


def show_json(result: Any) -> None:
    def plain(value: Any) -> Any:
        return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)

    print(json.dumps(result, default=plain, indent=2))


def show_csv(frame: pd.DataFrame) -> None:
    from kohmap.views.history import to_csv

    print(to_csv(frame), end="")
