"""Tables as an Excel workbook, in which dates, percentages and text are what they seem."""

import io
import math
from collections.abc import Mapping
from datetime import date
from fnmatch import fnmatchcase

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from kohmap.errors import InputError
from kohmap.model.zones import ZONES

_MOST_ROWS = 2**20 - 1
"""Under the header of a sheet."""
_FRACTIONS = (
    *("p_*", "cut_*", "*volatility", "volatility_*", "*change", "*_share", "average_distance"),
    *("var", "var_1*", "var_breaches", "es_*", "loss", "level", "*_coverage", "accuracy*"),
    *("low", "high", "forecast", "*expected", "*observed", *ZONES),
)
"""The columns that are shown in percent, in whichever part of a result they lie."""
_TEXT_WIDTH = 40


def to_xlsx(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    """The columns are those of the CSV, at full precision."""
    if (rows := max(map(len, sheets.values()))) > _MOST_ROWS:
        raise InputError(
            f"The table has {rows:,} rows, and a sheet of Excel takes {_MOST_ROWS:,}. Choose fewer "
            "symbols, or write .csv or .parquet."
        )
    content = io.BytesIO()
    with Workbook(content, {"constant_memory": True}) as book:
        for name, table in sheets.items():
            _add_sheet(book, name, table.reset_index(drop=table.index.names == [None]))
    return content.getvalue()


def _add_sheet(book: Workbook, name: str, table: pd.DataFrame) -> None:
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True})
    day, percent = (book.add_format({"num_format": code}) for code in ("yyyy-mm-dd", "0.00%"))
    titles = [*map(str, table)]
    numbers = [percent if _is_fraction(title) else None for title in titles]
    for column, title in enumerate(titles):
        texts = [title, *(one for one in table[title].unique() if isinstance(one, str))]
        sheet.set_column(column, column, min(max(9, *map(len, texts)) + 3, _TEXT_WIDTH))
        _write_text(sheet, 0, column, title, bold)
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(table), len(titles) - 1)
    for row, values in enumerate(table.itertuples(index=False, name=None), 1):
        for column, value in enumerate(values):
            if pd.isna(value) or value == "":
                continue
            if isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif isinstance(value, date):
                sheet.write_datetime(row, column, value, day)
            elif isinstance(value, str) or math.isinf(value):
                _write_text(sheet, row, column, str(value))
            else:
                sheet.write_number(row, column, value, numbers[column])


def _is_fraction(title: str) -> bool:
    return any(fnmatchcase(title, start + name) for name in _FRACTIONS for start in ("", "*."))


def _write_text(
    sheet: Worksheet, row: int, column: int, text: str, style: Format | None = None
) -> None:
    """Never a formula. XlsxWriter takes <r>...</r> for its own markup, unless it is in parts."""
    if text.startswith("<r>"):
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text, style)
