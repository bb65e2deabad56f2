"""The `[features]` table of the settings, and the market's constants. It imports little."""

import math
import re
from dataclasses import dataclass, field
from typing import Literal, Self

REGIMES = ("calm", "normal", "stress")
YEAR = 252
FLOOR = 1e-4
"""The least volatility that is taken to a logarithm: a pegged price has none at all."""
CALM_FLOOR, STRESS_FLOOR = 0.01, 0.02
"""Yearly volatilities below which a price is calm, and is neither in stress nor turbulent, whatever
its own past. A money-market fund's steady gain measures about 1%."""
WARM_UP = 40
"""From this row on, a built-in indicator with a longer span uses the bars there are."""
MAX_FEATURES = 256
MAX_WINDOW = 10_000

DEFAULT_ARGUMENTS: dict[str, tuple[float, ...]] = {
    "return": (0,),
    "close": (0,),
    "momentum": (20,),
    "sma_distance": (50,),
    "high_distance": (252,),
    "percent_b": (20, 2),
    "volatility": (20,),
    "range_volatility": (20,),
    "ewma_volatility": (5,),
    "downside_volatility": (10,),
}
"""Of each built-in indicator. The first is a number of days; a lag may be 0."""

# One day's return is noise to a map of the market's state, and oscillators repeat the trend.
_DEFAULT_WEIGHTS = {"return": 0.15, "percent_b": 0.3, "rsi": 0.5, "high_distance": 0.7}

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
    def parse(cls, text: str, setting: str = "indicators") -> Self:
        wrong = ValueError(
            f"{setting}: cannot read {text!r}. Write it like 'RSI(14)', 'MACD(12,26)/close', "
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

    def covers(self, other: Self) -> bool:
        """Whether the other is this one, with any parts that this one leaves out."""
        return (
            (self.symbol, self.function) == (other.symbol, other.function)
            and self.arguments == other.arguments[: len(self.arguments)]
            and self.output in (None, other.output)
            and self.per_close <= other.per_close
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
    clip: float = 6.0
    refit_every: int = 1
    """Bars between refits of the linear forecast of volatility."""
    window: int = MAX_WINDOW
    min_rows: int = 80
    weights: dict[str, float] = field(default_factory=dict, hash=False)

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
        columns = self.columns
        for text, weight in self.weights.items():
            if not 0.01 <= weight <= 100:
                raise ValueError(
                    f"weights: {text!r} must have a weight from 0.01 to 100, not {weight}. To "
                    "drop a feature, take it out of lags or indicators"
                )
            if not any(map(Indicator.parse(text, "weights").covers, columns)):
                listed = ", ".join(column.text for column in columns)
                raise ValueError(f"weights: {text!r} is none of the features, which are {listed}")

    @property
    def columns(self) -> tuple[Indicator, ...]:
        """Every feature in order: the lagged returns, then the indicators."""
        returns = (f"return({lag})" for lag in range(self.lags))
        return tuple(map(Indicator.parse, (*returns, *self.indicators)))

    @property
    def column_weights(self) -> tuple[float, ...]:
        """Of several entries of `weights` that cover a feature, the most exact one counts."""
        given = sorted(
            ((Indicator.parse(text), weight) for text, weight in self.weights.items()),
            key=lambda entry: (len(entry[0].arguments), bool(entry[0].output), entry[0].per_close),
            reverse=True,
        )
        defaults = _DEFAULT_WEIGHTS if self.scaling == "robust" else {}
        return tuple(
            next(
                (weight for entry, weight in given if entry.covers(column)),
                defaults.get(column.function, 1.0),
            )
            for column in self.columns
        )

    @property
    def other_symbols(self) -> tuple[str, ...]:
        """The second series that the indicators name."""
        return tuple(sorted({column.symbol for column in self.columns if column.symbol}))
