"""The `[features]` and `[regime]` tables of the settings. Importing this module is cheap."""

import math
import re
from dataclasses import dataclass
from typing import Literal, Self

REGIMES = ("calm", "normal", "stress")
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


@dataclass(frozen=True)
class RegimeSettings:
    """How the calls are made. `docs/regime.md` explains each setting."""

    horizon: int = 20
    cuts: tuple[float, float] | None = None
    priors: tuple[float, float, float] | None = None
    costs: tuple[tuple[float, ...], ...] | None = None
    """`costs[outcome][call]`, in the order of `REGIMES`. Without it every miss costs 1."""
    margin: float = 0.10
    sigma: float | None = None
    """If set, the regime comes from one plain PNN of this bandwidth on the map's features."""
    labels: str | None = None

    def __post_init__(self) -> None:
        if not 2 <= self.horizon <= 252:
            raise ValueError(f"horizon must be 2 to 252 trading days, not {self.horizon}")
        if self.cuts is not None and not (
            len(self.cuts) == 2 and 0 < self.cuts[0] < self.cuts[1] <= 5
        ):
            raise ValueError(
                f"cuts must be two rising yearly volatilities as fractions, such as [0.16, 0.28] "
                f"for 16% and 28%, not {list(self.cuts)}"
            )
        if self.priors is not None and not (
            len(self.priors) == 3 and all(0 < prior < math.inf for prior in self.priors)
        ):
            raise ValueError(
                f"priors must be three positive numbers (calm, normal, stress), "
                f"not {list(self.priors)}"
            )
        if self.costs is not None and not (
            [len(row) for row in self.costs] == [3, 3, 3]
            and all(0 <= cost < math.inf for row in self.costs for cost in row)
            and all(row[k] == min(row) for k, row in enumerate(self.costs))
            and any(max(row) > min(row) for row in self.costs)
        ):
            raise ValueError(
                "costs must be three rows (outcomes) of three numbers (calls), none negative, in "
                "which the right call is the cheapest, such as [[0, 1, 1], [1, 0, 1], [4, 2, 0]]"
            )
        if not 0 <= self.margin < 1:
            raise ValueError(f"margin must be at least 0 and below 1, not {self.margin}")
        if self.sigma is not None and not 1e-6 <= self.sigma <= 1e6:
            raise ValueError(f"sigma must be between 1e-6 and 1e6, not {self.sigma}")
