"""The tables inside JSON and XML documents, as grids of text."""

import json
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import zip_longest
from typing import Any
from xml.etree import ElementTree

from .dates import looks_like_date
from .names import TICKER_KEYS, bare_name, find_columns
from .tables import Grid
from .tickers import is_ticker

Found = Iterator[tuple[Grid, str | None]]
"""Each table, with the ticker that the document gives it."""

_HEADER_KEYS = ("columns", "column_names", "fields", "headers", "header")
_ROWS_KEYS = ("data", "rows", "values")
# In {"close": {"value": 1, "currency": "RUB"}} it is the outer key that names the column.
_VALUE_KEYS = ("value", "raw", "amount", "$date")


def grids_from_json(text: str) -> Found:
    """Raises ValueError for text that is neither JSON nor JSON Lines."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        document = [json.loads(line) for line in text.splitlines() if line.strip()]
    return _find_grids(document, None)


def _find_grids(node: Any, ticker: str | None) -> Found:
    """Whatever is shaped like a table, at any depth."""
    if not node or not isinstance(node, list | dict):
        return
    if isinstance(node, dict):
        ticker = _find_ticker(node) or ticker
    if grid := _from_list(node) if isinstance(node, list) else _from_dict(node):
        yield grid, ticker
    elif isinstance(node, list):
        for item in node:
            yield from _find_grids(item, ticker)
    else:
        for key, item in node.items():
            yield from _find_grids(item, key if key.isupper() and is_ticker(key) else ticker)


def _find_ticker(node: dict[str, Any]) -> str | None:
    """The ticker beside a table, or in a block of details beside it. A number is an id."""
    blocks = [node, *(block for block in node.values() if isinstance(block, dict))]
    found = {
        value
        for block in blocks
        for key, value in block.items()
        if isinstance(value, str) and bare_name(key) in TICKER_KEYS and not value.isdecimal()
    }
    return found.pop() if len(found) == 1 else None


def _from_list(items: list[Any]) -> Grid | None:
    items = [item for item in items if item is not None]
    if all(isinstance(item, list) for item in items):
        return [[_text(cell) for cell in row] for row in items]
    if not all(isinstance(item, dict) for item in items):
        return None
    grid = grid_from_records(items)
    nested = [value for item in items for value in item.values() if _is_nested(value)]
    # A row may hold lists and blocks of its own, but so does a wrapper around the real rows.
    is_bar = len(items) > 1 and find_columns(grid[0], "close")
    may_wrap = any(_is_nested(cell) for value in nested for cell in _children(value))
    is_row = find_columns(grid[0], "date") and (is_bar or not may_wrap)
    return grid if is_row or not nested else None


def _from_dict(node: dict[str, Any]) -> Grid | None:
    header, rows = (
        next((node[key] for key in keys if isinstance(node.get(key), list)), None)
        for keys in (_HEADER_KEYS, _ROWS_KEYS)
    )
    if header and rows is not None and all(isinstance(row, list) for row in rows):
        rows = [[name.get("name") if isinstance(name, dict) else name for name in header], *rows]
        if isinstance(node.get("index"), list):
            rows = [[at, *row] for at, row in zip(["", *node["index"]], rows, strict=True)]
        return _from_list(rows)
    # Lists of plain values side by side. Yahoo keeps the prices apart from their stamps.
    if "timestamp" in node and "indicators" in node:
        node = {"timestamp": node["timestamp"], **node["indicators"]["quote"][0]}
    columns = [
        [name, *map(_text, cells)]
        for name, cells in node.items()
        if isinstance(cells, list) and cells and not _is_nested(cells[0])
    ]
    if len(columns) > 1:
        return [list(row) for row in zip_longest(*columns, fillvalue="")]
    if all(map(looks_like_date, node)) and not any(map(_is_nested, node.values())):
        return [[day, _text(value)] for day, value in node.items()]
    # Records under their dates or numbers, or columns under their names, as pandas writes them.
    if not all(isinstance(item, dict) for item in node.values()):
        return None
    if all(key[:1].isdigit() for key in node):
        return grid_from_records([{"": key, **record} for key, record in node.items()])
    cells = [cell for column in node.values() for cell in column.items()]
    if all(key[:1].isdigit() and not _is_nested(value) for key, value in cells):
        grid = grid_from_records([{"": key, **column} for key, column in node.items()])
        return [list(row) for row in zip(*grid, strict=True)]
    return None


def _children(node: list[Any] | dict[str, Any]) -> list[Any]:
    return node if isinstance(node, list) else list(node.values())


def _is_nested(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, dict) and not _is_quotation(value))


def _is_quotation(node: dict[str, Any]) -> bool:
    """T-Invest writes a price as whole units and billionths, and leaves out a part that is 0."""
    return bool(node.keys() & {"units", "nano"}) and node.keys() <= {"units", "nano", "currency"}


def grid_from_records(records: list[dict[str, Any]]) -> Grid:
    """The fields of inner blocks become columns too. Lists are left out."""
    rows = [_flatten(record, ()) for record in records]
    paths = list(dict.fromkeys(path for row in rows for path in row))
    leaves = Counter(path[-1] for path in paths)
    names = [path[-1] if leaves[path[-1]] == 1 else " ".join(path) for path in paths]
    return [names, *([row.get(path, "") for path in paths] for row in rows)]


def _flatten(record: dict[str, Any], path: tuple[str, ...]) -> dict[tuple[str, ...], str]:
    cells = {}
    for key, value in record.items():
        if not _is_nested(value):
            cells[path if path and key in _VALUE_KEYS else (*path, key)] = _text(value)
        elif isinstance(value, dict):
            cells |= _flatten(value, (*path, key))
    return cells


def _text(value: Any) -> str:
    if isinstance(value, dict) and _is_quotation(value):
        return str(int(value.get("units", 0)) + Decimal(int(value.get("nano", 0))).scaleb(-9))
    return "" if value is None else str(value)


def grids_from_xml(text: str) -> Found:
    """Runs of like elements, whose attributes or children are the cells."""
    for parent in ElementTree.fromstring(text).iter():
        for tag, count in Counter(row.tag for row in parent).most_common(1):
            if count > 1 or len(parent) == 1:
                rows = [_from_element(row) for row in parent if row.tag == tag]
                yield grid_from_records(rows), _find_ticker(parent.attrib)


def _from_element(row: ElementTree.Element) -> dict[str, Any]:
    cells = {cell.tag: cell.text for cell in row.iter() if not len(cell) and cell.text}
    return {name.rpartition("}")[2]: value for name, value in (row.attrib | cells).items()}
