"""The tables inside JSON and XML documents, as grids of text."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from xml.etree import ElementTree

from .tables import Grid


def grids_from_json(text: str) -> list[Grid]:
    """Raises ValueError for text that is neither JSON nor JSON Lines."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        document = [json.loads(line) for line in text.splitlines() if line.strip()]
    return list(find_grids(document))


def find_grids(node: Any) -> Iterator[Grid]:
    """Whatever is shaped like a table, at any depth."""
    if isinstance(node, list):
        if node and all(isinstance(item, dict) and _is_record(item) for item in node):
            yield grid_from_records(node)
        elif node and all(isinstance(item, list) for item in node):
            yield [[_text(cell) for cell in row] for row in node]
        else:
            for item in node:
                yield from find_grids(item)
    elif isinstance(node, dict):
        if isinstance(node.get("columns"), list) and isinstance(node.get("data"), list):
            rows = [node["columns"], *node["data"]]
            if isinstance(node.get("index"), list):
                rows = [[at, *row] for at, row in zip(["", *node["index"]], rows, strict=True)]
            yield from find_grids(rows)
        elif len(columns := _find_columns(node)) > 1:
            yield [list(columns), *map(list, zip(*columns.values(), strict=False))]
        elif node and all(isinstance(item, dict) and _is_record(item) for item in node.values()):
            yield _from_nested(node)
        else:
            for item in node.values():
                yield from find_grids(item)


def _find_columns(node: dict[str, Any]) -> dict[str, list[str]]:
    """Lists of plain values side by side. Yahoo keeps the prices apart from their stamps."""
    if "timestamp" in node and "indicators" in node:
        node = {"timestamp": node["timestamp"], **node["indicators"]["quote"][0]}
    return {
        name: [_text(cell) for cell in cells]
        for name, cells in node.items()
        if isinstance(cells, list) and cells and not isinstance(cells[0], list | dict)
    }


def _is_record(node: dict[str, Any]) -> bool:
    return not all(isinstance(value, list | dict) for value in node.values()) and not any(
        isinstance(value, list) or (isinstance(value, dict) and not _is_quotation(value))
        for value in node.values()
    )


def _is_quotation(node: dict[str, Any]) -> bool:
    """T-Invest writes a price as whole units and billionths, and leaves out a part that is 0."""
    return bool(node.keys() & {"units", "nano"})


def grid_from_records(records: list[dict[str, Any]]) -> Grid:
    names = list(dict.fromkeys(name for record in records for name in record))
    return [names, *([_text(record.get(name)) for name in names] for record in records)]


def _from_nested(node: dict[str, dict[str, Any]]) -> Grid:
    """Records under their dates, or columns under their names, as pandas writes them."""
    grid = grid_from_records([{"": key, **record} for key, record in node.items()])
    by_column = not next(iter(node))[:1].isdigit()
    return [list(row) for row in zip(*grid, strict=True)] if by_column else grid


def _text(value: Any) -> str:
    if isinstance(value, dict) and _is_quotation(value):
        return str(int(value.get("units", 0)) + Decimal(int(value.get("nano", 0))).scaleb(-9))
    return "" if value is None else str(value)


def grids_from_xml(text: str) -> list[Grid]:
    """Runs of like elements, whose attributes or children are the cells."""
    return [
        grid_from_records([row.attrib | {cell.tag: cell.text for cell in row} for row in parent])
        for parent in ElementTree.fromstring(text).iter()
        if len({row.tag for row in parent}) == 1
    ]
