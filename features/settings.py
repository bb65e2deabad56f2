"""The `[features]` table of the settings, and the market's constants. It imports little."""

import math
import re
from dataclasses import dataclass
from typing import Literal, Self

REGIMES = ("calm", "normal", "stress")
YEAR = 252
FLOOR = 1e-4
"""The least volatility that is taken to a logarithm: a pegged price has none at all."""
MAX_FEATURES = 256
MAX_WINDOW = 10_000

_INDICATOR = re.compile(
    r"""(?: (?P<symbol>[^:()\s]+) \s*:\s* )?
        (?P<function>[A-Za-z]\w*)
        (?: \s*\( (?P<arguments>[^()]*) \) )?
        (?: \.(?P<output>\w+) )?
        (?P<per_close> \s*/\s*close )?""",
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class Indicator:
    """One feature, written `[SYMBOL:]FUNCTION[(ARGUMENTS)][.OUTPUT][/close]`."""

    text: str
    symbol: str | None
    function: str
    arguments: tuple[float, ...]
    output: str | None
    per_close: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        wrong = ValueError(
            f"indicators: cannot read {text!r}. Write it like 'RSI(14)', 'MACD(12,26)/close', "
            "'STOCH(14).slowd' or, for a second series, 'USDRUB:volatility(20)'."
        )
        match = _INDICATOR.fullmatch(text.strip())
        if match is None:
            raise wrong
        listed = (match["arguments"] or "").strip()
        try:
            arguments = tuple(map(float, listed.split(","))) if listed else ()
        except ValueError:
            raise wrong from None
        if not all(map(math.isfinite, arguments)):
            raise wrong
        return cls(
            text.strip(),
            match["symbol"] and match["symbol"].upper(),
            match["function"].lower(),
            arguments,
            match["output"] and match["output"].lower(),
            bool(match["per_close"]),
        )


@dataclass(frozen=True)
class FeatureSettings:
    """What describes a day, and how it is scaled. `docs/features.md` explains each setting."""

    lags: int = 3
    indicators: tuple[str, ...] = (
        "RSI(14)",
        "MACD(12,26)/close",
        "percent_b(20,2)",
        "sma_distance(50)",
        "sma_distance(200)",
        "high_distance(252)",
        "ewma_volatility(5)",
        "volatility(20)",
        "volatility(60)",
        "downside_volatility(10)",
    )
    scaling: Literal["robust", "unit"] = "robust"
    clip: float = 3.0
    refit_every: int = 21
    window: int = MAX_WINDOW
    min_rows: int = 260

    def __post_init__(self) -> None:
        if self.lags < 0:
            raise ValueError(f"lags must be 0 or more, not {self.lags}")
        count = self.lags + len(self.indicators)
        if not 1 <= count <= MAX_FEATURES:
            raise ValueError(
                f"lags and indicators make {count} features; there must be 1 to {MAX_FEATURES}"
            )
        if self.scaling not in ("robust", "unit"):
            raise ValueError(f"scaling must be 'robust' or 'unit', not {self.scaling!r}")
        if not 0 < self.clip <= 1000:
            raise ValueError(f"clip must be above 0 and at most 1000, not {self.clip}")
        if self.refit_every < 1:
            raise ValueError(f"refit_every must be 1 or more, not {self.refit_every}")
        if not 30 <= self.min_rows <= self.window <= MAX_WINDOW:
            raise ValueError(
                f"min_rows ({self.min_rows}) and window ({self.window}) must satisfy "
                f"30 <= min_rows <= window <= {MAX_WINDOW}"
            )
        for text in self.indicators:
            Indicator.parse(text)

    @property
    def columns(self) -> tuple[Indicator, ...]:
        """Every feature in order: the lagged returns, then the indicators."""
        returns = (f"return({lag})" for lag in range(self.lags))
        return tuple(map(Indicator.parse, (*returns, *self.indicators)))

    @property
    def other_symbols(self) -> tuple[str, ...]:
        """The second series that the indicators name."""
        return tuple(sorted({column.symbol for column in self.columns if column.symbol}))
