"""Warnings about a snapshot: that it may not be the latest word, or that its bars are unusual."""

import shlex
from datetime import date

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kohmap.data.breaks import format_ratio, has_trades
from kohmap.data.clock import moscow_now
from kohmap.data.instruments import is_currency, is_index
from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import Break, ChainView, ends_provisional
from kohmap.data.store.layout import SIMULATED, SeriesStore
from kohmap.data.store.manifest import Chain, State
from kohmap.features.settings import YEAR, Indicator
from kohmap.model.settings import MODEL

from .language import _, ngettext

# For how many bars a break, and a dividend, show in the default features and in the volatility.
_BREAK_BARS, _DIVIDEND_BARS = 252, 20
_USUAL_BARS = 60
# A dividend's gap is at least this fall, and this many median daily moves. The open shows the gap
# apart from the day's trading; a close alone must fall further to stand out.
_GAP_AT_OPEN, _GAP_AT_CLOSE = (0.025, 3), (0.04, 5)
_LARGEST_DIVIDEND = 0.4
_SHORT_HISTORY = 2 * YEAR
_TRADED = ["date", "open", "high", "low", "close", "volume"]


def age_in_days(day: date) -> int:
    return (moscow_now().date() - day).days


def stale_notices(symbol: str, last: date, after_days: int) -> list[str]:
    age = age_in_days(last)
    if 0 <= age <= after_days or symbol == SIMULATED:
        return []
    if age < 0:  # an earlier release took such bars
        command = f"kohmap remove --from {last}"
        text = _("The last bar, {day}, lies in the future: `{command}`.", day=last, command=command)
        return [text]
    return [
        ngettext(
            "The data is stale: it ends on {day}, {n:,} day ago.",
            "The data is stale: it ends on {day}, {n:,} days ago.",
            age,
            day=last,
        )
    ]


def last_stored_day(series: SeriesStore, state: State) -> date:
    last: date = series.table(state.bars[-1:], ["date"])["date"][-1].as_py()
    return last


def unseen_notices(state: State, chain: ChainView, last: date, as_of: date | None) -> list[str]:
    """Whether the store, whose bars run to `last`, has any that the chain's last day lacks."""
    stored, day = state.chains[chain.name], chain.inputs["date"][-1].as_py()
    is_current = stored.bars_fingerprint == state.bars_fingerprint
    if is_current and day >= min(last, as_of or last):
        return []
    bars = chain.series.table(state.bars)
    dates = to_numpy(bars["date"])
    traded = has_trades(*(_column(bars, name, np.nan) for name in (*_TRADED[2:], "split")))
    later = (dates > np.datetime64(day)) & (dates <= np.datetime64(as_of or last))
    notices = []
    if as_of is None and traded[later].any():
        return [
            _("The store has bars up to {day}. `kohmap run` or `backfill` adds them.", day=last)
        ]
    if np.is_busday(dates[later]).any() and not traded[later].any():
        notices.append(
            _(
                "There have been no trades since {day}: the bars up to {last} only repeat its "
                "close. These figures are that day's.",
                day=day,
                last=dates[later][-1].item(),
            )
        )
    # An earlier release's model saw the bars without trades too.
    seen = (traded | (stored.model < 3)) & (dates <= np.datetime64(day))
    if not is_current and _differ(bars.filter(seen), chain.series.table(stored.inputs), chain):
        notices.append(
            _(
                "Bars were revised after this snapshot was made. `kohmap run` or `backfill` "
                "redoes it."
            )
        )
    return notices


def _differ(bars: pa.Table, inputs: pa.Table, chain: ChainView) -> bool:
    inputs = inputs.slice(0, len(chain.inputs))
    if not bars.select(_TRADED).equals(inputs.select(_TRADED)):
        return True
    declared, applied = _column(bars, "split", np.nan), np.ones(len(bars))
    for found in chain.breaks:
        applied[found.bar] = found.ratio
    same_splits = np.allclose(declared[declared > 0], applied[declared > 0])
    return not same_splits or ends_provisional(bars) != ends_provisional(inputs)


def release_notices(chain: Chain) -> list[str]:
    if chain.model >= MODEL:
        return []
    return [_("An earlier release made this chain. `kohmap backfill` computes it anew.")]


def bar_notices(chain: ChainView) -> list[str]:
    """What the reader of the chain's last day should know about the bars behind it."""
    recent = [found for found in chain.breaks if found.bar >= len(chain.inputs) - _BREAK_BARS]
    return [
        *_provisional(chain.inputs),
        *_short_history(chain),
        *(_describe_break(chain, found) for found in recent[-2:]),
        *_dividend(chain),
        *_ended_series(chain),
    ]


def _short_history(chain: ChainView) -> list[str]:
    if len(chain.inputs) >= _SHORT_HISTORY:
        return []
    return [
        _(
            "The history is short, under two years of trading days: what is usual for this "
            "symbol is not yet well known."
        )
    ]


def _provisional(inputs: pa.Table) -> list[str]:
    if not ends_provisional(inputs):
        return []
    return [
        _(
            "Provisional: the bar of {day} covers only a part of the day, so these figures may "
            "change.",
            day=inputs["date"][-1].as_py(),
        )
    ]


def _describe_break(chain: ChainView, found: Break) -> str:
    before, day = chain.inputs["date"].slice(found.bar - 1, 2).to_pylist()
    ratio, change = format_ratio(found.ratio), 1 / found.ratio - 1
    if found.kind == "hole":
        return _(
            "There are no trades between {first} and {last}. The model leaves out the move of "
            "{change:+.1%} across this hole.",
            first=before,
            last=day,
            change=change,
        )
    if found.kind == "split":
        return _(
            "Prices are adjusted for a {ratio} split on {day}; the close is as traded.",
            ratio=ratio,
            day=day,
        )
    if found.kind == "gap":
        text = _(
            "The price jumped by {change:+.1%} on {day}. The model takes that for a corporate "
            "action, such as a large dividend or a bonus issue, and leaves it out.",
            change=change,
            day=day,
        )
    else:
        first, second = chain.inputs["close"].slice(found.bar - 1, 2).to_pylist()
        text = _(
            "The close moved by {change:+.1%} on {day}. A {ratio} split is assumed, and prices "
            "are adjusted for it.",
            change=second / first - 1,
            day=day,
            ratio=ratio,
        )
    command = f"kohmap backfill --symbol {shlex.quote(chain.symbol)} --no-split {day}"
    return f"{text} {_('If it was a real move: `{command}`.', command=command)}"


def _dividend(chain: ChainView) -> list[str]:
    if chain.symbol == SIMULATED or is_index(chain.symbol) or is_currency(chain.symbol):
        return []
    bars = chain.inputs.slice(max(0, len(chain.inputs) - _USUAL_BARS - _DIVIDEND_BARS))
    close, opened = (to_numpy(bars[n]) * _column(bars, "adjustment", 1) for n in ("close", "open"))
    falls, gaps = 1 - close[1:] / close[:-1], 1 - opened[1:] / close[:-1]
    usual = np.sort(np.abs(falls))[len(falls) // 2]
    at_open, at_close = (
        max(least, moves * usual) for least, moves in (_GAP_AT_OPEN, _GAP_AT_CLOSE)
    )
    # The price opens lower and stays about there; a panic goes on falling.
    held = (gaps >= at_open) & (np.abs(falls - gaps) <= gaps / 2)
    found = np.where(np.isnan(gaps), falls >= at_close, held) & (falls < _LARGEST_DIVIDEND)
    found[:-_DIVIDEND_BARS] = False
    return [
        _(
            "The fall of {fall:.1%} on {day} may be a dividend gap. Prices are not adjusted for "
            "dividends, so the risk may be overstated.",
            fall=float(falls[i]),
            day=bars["date"][i + 1].as_py(),
        )
        for i in np.flatnonzero(found)[-1:].tolist()
    ]


def _ended_series(chain: ChainView) -> list[str]:
    day, notices = chain.inputs["date"][-1].as_py(), []
    symbols = {Indicator.parse(text).symbol for text in chain.settings.indicators}
    for symbol in sorted(filter(None, symbols)):
        series = chain.series.store.series(symbol)
        if not (pieces := series.state().bars):
            continue
        dates = to_numpy(series.table(pieces, ["date"])["date"])
        for last in dates[dates <= np.datetime64(day)][-1:].tolist():
            if (day - last).days > chain.stale_after_days:
                notices.append(
                    _(
                        "{symbol} ends on {day}, so its features are that day's, not this day's.",
                        symbol=symbol,
                        day=last,
                    )
                )
    return notices


def _column(table: pa.Table, name: str, default: float) -> NDArray[np.float64]:
    """Format 1 lacks some columns."""
    return to_numpy(table[name]) if name in table.column_names else np.full(len(table), default)
