"""What kind of instrument a symbol is, by its name. It imports little."""

import re

DEFAULT_SYMBOL = "IMOEX"
SIMULATED = "SIMULATED"
"""The symbol of the demo's market."""
UNNAMED = "UNNAMED"
"""The symbol of bars that came to an empty store with no name."""

_INDEX = re.compile(r"IMOEX.*|MICEX.*|MOEX.+|RTS(?!B).*|MCF.*|MCX.*|RGBI.*|RVI|RU[CGMO].{3,}")
_CURRENCY = re.compile(r".+RUB.*|.+_TO[DM]|USD000.+")


def is_index(symbol: str) -> bool:
    """Whether it is named like one of the exchange's indices. MOEX itself is a share."""
    return _INDEX.fullmatch(symbol) is not None


def is_currency(symbol: str) -> bool:
    return _CURRENCY.fullmatch(symbol) is not None


def is_share(symbol: str) -> bool:
    return not (symbol == SIMULATED or is_index(symbol) or is_currency(symbol))
