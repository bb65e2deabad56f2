"""One look for tables in the terminal."""

from collections.abc import Iterable, Sequence

from rich.table import Table
from rich.text import Text


def plain_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """Columns of numbers are set to the right. Cells are text, never rich's markup."""
    rows = list(rows)
    table = Table(box=None, pad_edge=False)
    for column, title in enumerate(header):
        numbers = all(row[column].lstrip("+-")[:1] in "0123456789" for row in rows)
        table.add_column(
            Text(title), justify="right" if column and numbers else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(Text, row))
    return table
