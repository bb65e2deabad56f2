"""Any TA-Lib function as a feature, whatever the gaps in the bars or the size of the prices."""

import numpy as np
import talib
from talib import abstract

from kohmap.errors import InputError

from .prices import Prices
from .settings import Indicator
from .windows import Values, fill_forward

# The maths groups are no indicators, and MAVP needs a series of periods.
FUNCTIONS = frozenset(
    name.lower()
    for group, names in talib.get_function_groups().items()
    for name in names
    if not group.startswith("Math") and name != "MAVP"
)


def compute(prices: Prices, indicator: Indicator) -> tuple[int, Values]:
    """The indicator's first row and its values."""
    function = abstract.Function(indicator.function)
    defaults, outputs = dict(function.parameters), list(function.output_names)
    name = indicator.function.upper()
    usage = f"{name}({', '.join(f'{key}={value}' for key, value in defaults.items())})"
    refusal = InputError(
        f"TA-Lib does not accept the indicator {indicator.text!r}. Give numbers in the order of "
        f"{usage}, and one of the outputs {', '.join(outputs)}."
    )
    pairs = list(zip(defaults.items(), indicator.arguments, strict=False))
    if (
        len(pairs) < len(indicator.arguments)
        or (indicator.output or outputs[0]) not in outputs
        or any(abs(given) > 1e5 or type(default)(given) != given for (_, default), given in pairs)
    ):
        raise refusal
    function.set_parameters({key: type(default)(given) for (key, default), given in pairs})
    lookback = int(function.lookback)
    if lookback < 0:
        raise refusal

    if len(prices) <= lookback:
        return lookback, np.full(len(prices), np.nan)
    inputs = _whole_bars(prices)
    if "volume" in function.input_names.get("prices", ()):
        if np.isnan(inputs["volume"]).all():
            raise InputError(
                f"The indicator {indicator.text!r} needs volume, and these bars have none. "
                "Ingest a file with a volume column, or remove the indicator."
            )
        lookback += int(np.isnan(inputs["volume"]).sum())
    results = np.asarray(function(inputs), np.float64).reshape(len(outputs), -1)
    return lookback, results[outputs.index(indicator.output or outputs[0])]


def _whole_bars(prices: Prices) -> dict[str, Values]:
    """Bars with no holes, because one NaN spoils every later value of a recursive indicator."""
    close, given = prices.close, (prices.open, prices.high, prices.low)
    start, high, low = (np.where(values > 0, values, close) for values in given)
    return {
        "open": start,
        "high": np.maximum(high, np.maximum(start, close)),
        "low": np.minimum(low, np.minimum(start, close)),
        "close": close,
        "volume": fill_forward(prices.volume),
    }
