"""What the store's codes are called in the reader's language: regimes, zones and features."""

from collections.abc import Callable

from kohmap.features.settings import DEFAULT_ARGUMENTS, FeatureSettings, Indicator
from kohmap.record import ChainRecord

from .language import N_, _, fmt, ngettext, separators

_NAMES = {
    "calm": N_("calm"),
    "normal": N_("normal"),
    "stress": N_("stress"),
    "quiet-fall": N_("quiet fall"),
    "quiet-range": N_("quiet range"),
    "quiet-rise": N_("quiet rise"),
    "fall": N_("fall"),
    "range": N_("range"),
    "rise": N_("rise"),
    "turbulent-fall": N_("turbulent fall"),
    "turbulent-range": N_("turbulent range"),
    "turbulent-rise": N_("turbulent rise"),
}

# By the indicator's number of days. One that is not listed is shown as a formula.
_TITLES: dict[str, Callable[[int], str]] = {
    "return": lambda n: (
        ngettext("return {n} day ago", "return {n} days ago", n) if n else _("return today")
    ),
    "close": lambda n: (
        ngettext("close {n} day ago", "close {n} days ago", n) if n else _("close today")
    ),
    "momentum": lambda n: ngettext("{n}-day return", "{n}-day return", n),
    "sma_distance": lambda n: _("distance from the {n}-day average", n=n),
    "high_distance": lambda n: _("distance from the {n}-day high", n=n),
    "percent_b": lambda n: ngettext("Bollinger %B ({n} day)", "Bollinger %B ({n} days)", n),
    "volatility": lambda n: ngettext("{n}-day volatility", "{n}-day volatility", n),
    "range_volatility": lambda n: ngettext(
        "{n}-day high-low volatility", "{n}-day high-low volatility", n
    ),
    "ewma_volatility": lambda n: ngettext(
        "volatility ({n}-day half-life)", "volatility ({n}-day half-life)", n
    ),
    "downside_volatility": lambda n: ngettext(
        "downside volatility ({n}-day half-life)", "downside volatility ({n}-day half-life)", n
    ),
}


def name_of(code: str) -> str:
    """A regime or a zone. A user's own label is never passed here."""
    return _(_NAMES[code])


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves a symbol in the text alone."""
    return text[:1].upper() + text[1:]


def feature_titles(chain: ChainRecord) -> dict[str, str]:
    """By the features' names, in their order."""
    settings = FeatureSettings(chain.settings.lags, tuple(chain.settings.indicators))
    pairs = zip(chain.features, settings.columns, strict=True)
    return {feature.name: indicator_title(indicator) for feature, indicator in pairs}


def indicator_title(indicator: Indicator) -> str:
    if indicator.function in _TITLES:
        days = (indicator.arguments or DEFAULT_ARGUMENTS[indicator.function])[0]
        title = _TITLES[indicator.function](int(days))
    else:
        between = "; " if separators()[0] == "," else ", "
        listed = between.join(fmt(argument, "g") for argument in indicator.arguments)
        title = indicator.function.upper() + (f"({listed})" if listed else "")
        title += f" {indicator.output}" if indicator.output else ""
    if indicator.per_close:
        title = _("{indicator} / close", indicator=title)
    if indicator.symbol:
        title = _("{symbol} {indicator}", symbol=indicator.symbol, indicator=title)
    return title
