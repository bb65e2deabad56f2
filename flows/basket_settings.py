"""`[baskets.NAME]` in the settings."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kohmap.arguments import expand_home
from kohmap.data.store.layout import file_name
from kohmap.errors import InputError

_MOST_LEVERAGE = 4
"""Weights whose sizes add up to more are taken for percentages or quantities."""
_EXAMPLE = 'weights = {SBER = 0.5, GAZP = 0.5} or holdings = "fund.csv"'


@dataclass(frozen=True)
class BasketSettings:
    """It has one of the two."""

    weights: dict[str, float] | None = None
    holdings: str | None = None
    """The absolute path of a file, which every run reads."""


def parse_basket(name: str, table: dict[str, Any], folder: Path, where: str) -> BasketSettings:
    file_name(name)
    where = f"{where}, [baskets.{name}]"
    match table:
        case {"holdings": str(path), **rest} if path and not rest:
            return BasketSettings(holdings=str(folder / expand_home(path)))
        case {"weights": dict(weights), **rest} if not rest:
            _check_weights(weights, where)
            return BasketSettings(weights=weights)
    given = ", ".join(table) or "nothing"
    raise InputError(f"{where}: a basket has either {_EXAMPLE}, and this one has {given}.")


def _check_weights(weights: dict[str, Any], where: str) -> None:
    for symbol, weight in weights.items():
        file_name(symbol)
        if type(weight) not in (int, float) or not math.isfinite(weight):
            raise InputError(
                f"{where}: the weight of {symbol} must be a fraction such as 0.25, not {weight!r}."
            )
    if not (gross := sum(map(abs, weights.values()))):
        raise InputError(f"{where}: nothing is held. Give {_EXAMPLE}.")
    if gross > _MOST_LEVERAGE:
        symbol = max(weights, key=lambda one: abs(weights[one]))
        raise InputError(
            f"{where}: the weights come to {gross:g} times the capital, and {_MOST_LEVERAGE} is "
            f"the most. They are fractions: if {symbol} = {weights[symbol]:g} is in percent, write "
            f"{weights[symbol] / 100:g}. Quantities go in a file of `holdings`."
        )
