"""What is known of a symbol beside its bars: its kind, dividends or members. It imports little."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from .dividends import Dividend

DEFAULT_SYMBOL = "IMOEX"
SIMULATED = "SIMULATED"
"""The symbol of the demo's index."""
SIMULATED_PREFIX = "SIM-"
"""How the demo's other symbols begin."""
UNNAMED = "UNNAMED"
"""The symbol of bars that came to an empty store with no name."""

Kind = Literal["share", "index", "other"]
"""Only a share's untraded gaps may be dividends, and only an index cannot split."""

_INDEX = re.compile(
    r"""IMOEX.*|MICEX.*|MOEX.+|RTS(?!B).*|MCF.*|MCX.*|RGBI.*|RVI|RU[CGMO].{3,}|ME..TR[NR]?
    |MRBC.*|MREDC|MIPO|IRDIV.*|IRGRO.*|EPSI.*|RUPCI|RUPMI|RUPAI|\^.+
    |SPX|GSPC|SP500|NDX|IXIC|NASDAQ|DJIA?|RUT|VIX|DXY|G?DAXI?|FTSE|UKX|CAC|FCHI|SX5E|STOXX.*|IBEX|S?SMI
    |AEX|N225|NKY|NIKKEI.*|TOPIX|HSI|HSCEI?|SSEC|KOSPI|KS11|TWII|NIFTY.*|NSEI|BSESN|BVSP|IBOV|AXJO""",
    re.VERBOSE,
)
_SHARE = re.compile(r"([A-Z]{1,5}|X5)([.-][A-Z]{1,2})?")
# Currencies, commodities and the largest funds, whose codes look like a share's.
_OTHER = re.compile(
    r"""USD|EUR|CNY|GBP|CHF|JPY|HKD|KZT|TRY|BYN|BTC|ETH|XAU|XAG|GOLD|BRENT|URALS|WTI|OFZ
    |TMOS|SBMX|EQMX|AKME|LQDT|SBMM|AKMM|TMON|TGLD|SBGB|SBRB|OBLG|TRUR|FX[A-Z]{2}|SPY|QQQ""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Basket:
    """What a basket is made of."""

    amounts: dict[str, float]
    """By member: its weight, or the quantity held. A short position's is negative."""
    is_held: bool = False
    """Whether the amounts are quantities."""
    as_of: dict[str, str] = field(default_factory=dict, repr=False)
    """By member: the day whose shares its quantity counts. Later splits multiply it."""
    earlier: dict[str, float] = field(default_factory=dict, repr=False)
    """By member: its quantity until that day, or 0."""


@dataclass(frozen=True)
class ReferenceData:
    """What the user has said of a symbol. The store remembers it."""

    kind: Kind | None = None
    """None leaves it to the name."""
    dividends: tuple[Dividend, ...] = ()
    basket: Basket | None = None

    def kind_of(self, symbol: str) -> Kind:
        return self.kind or ("other" if self.basket else guess_kind(symbol))

    @property
    def digest(self) -> str:
        """Empty if nothing was said."""
        said = repr((self.kind, [tuple(map(str, vars(one).values())) for one in self.dividends]))
        said += repr(self.basket) if self.basket else ""
        return "" if self == NO_REFERENCE else hashlib.sha256(said.encode()).hexdigest()[:16]


NO_REFERENCE = ReferenceData()


def spell_name(name: str) -> str:
    """A symbol's or a group's, as the store has it."""
    return name.strip().upper()


def is_simulated(symbol: str) -> bool:
    return symbol == SIMULATED or symbol.startswith(SIMULATED_PREFIX)


def foremost(symbols: Sequence[str]) -> list[str]:
    """Those that are meant when none is named: the real ones, else the demo's index, else all."""
    real = [symbol for symbol in symbols if not is_simulated(symbol)]
    return real or ([SIMULATED] if SIMULATED in symbols else [*symbols])


def default_symbol(symbols: Sequence[str]) -> str:
    """The only one, else IMOEX."""
    return symbols[0] if len(symbols) == 1 else DEFAULT_SYMBOL


def guess_kind(symbol: str) -> Kind:
    """A name that tells nothing is no share's, since then every fall counts towards the risk."""
    if _INDEX.fullmatch(symbol):
        return "index"
    return "share" if _SHARE.fullmatch(symbol) and not _OTHER.fullmatch(symbol) else "other"
