"""Warnings about a snapshot: that it may not be the latest word, or that its bars are unusual."""

import re
from datetime import date

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kohmap.data.breaks import LONGEST_CLOSURE, format_ratio
from kohmap.data.clock import moscow_now
from kohmap.data.store.archive import SIMULATED, Archive
from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.chain import ChainView, ends_provisional
from kohmap.data.store.records import Chain, State
from kohmap.features.settings import Indicator
from kohmap.model.settings import MODEL

from .language import _, ngettext

# For how many bars a break, and a dividend, show in the default features and in the volatility.
_BREAK_BARS, _DIVIDEND_BARS = 252, 20
_USUAL_BARS = 60
# A dividend's gap is at least this fall, and this many median daily moves. The open shows the gap
# apart from the day's trading; a close alone must fall further to stand out.
_GAP_AT_OPEN, _GAP_AT_CLOSE = (0.025, 3), (0.04, 5)
_LARGEST_DIVIDEND = 0.4
_NOT_A_SHARE = re.compile(
    rf"{SIMULATED}|IMOEX.*|MOEX.+|RTS(?!B).*|MCF.*|MCX.*|RGBI.*|RVI|RU[CGMO].{{3,}}|.+RUB.*|.+_TO[DM]"
)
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


def unseen_notices(
    archive: Archive, state: State, chain: Chain, bar: int, latest: bool
) -> list[str]:
    """Whether the store has bars that a snapshot lacks. Later ones matter only to the `latest`."""
    if latest and sum(piece.rows for piece in state.bars) > bar + 1:
        last = archive.table(state.bars[-1:], ["date"])["date"][-1].as_py()
        return [
            _("The store has bars up to {day}. `kohmap run` or `backfill` adds them.", day=last)
        ]
    if chain.bars_fingerprint == state.bars_fingerprint:
        return []
    bars, seen = (archive.table(pieces).slice(0, bar + 1) for pieces in (state.bars, chain.inputs))
    if bars.select(_TRADED).equals(seen.select(_TRADED)):
        declared, applied = _column(bars, "split", np.nan)[1:], _steps(seen)
        same_splits = np.allclose(declared[declared > 0], applied[declared > 0])
        if same_splits and ends_provisional(bars) == ends_provisional(seen):
            return []
    return [
        _("Bars were revised after this snapshot was made. `kohmap run` or `backfill` redoes it.")
    ]


def release_notices(chain: Chain) -> list[str]:
    if chain.model >= MODEL:
        return []
    return [_("An earlier release made this chain. `kohmap backfill` computes it anew.")]


def bar_notices(chain: ChainView) -> list[str]:
    """What the reader of the chain's last day should know about the bars behind it."""
    return [*_provisional(chain.inputs), *_breaks(chain), *_dividend(chain), *_ended_series(chain)]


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


def _breaks(chain: ChainView) -> list[str]:
    recent = chain.inputs.slice(max(0, len(chain.inputs) - _BREAK_BARS - 1))
    steps, days, notices = _steps(recent), to_numpy(recent["date"]).tolist(), []
    for i in np.flatnonzero(steps != 1)[-2:].tolist():
        if (days[i + 1] - days[i]).days > LONGEST_CLOSURE:
            text = _(
                "There are no bars between {first} and {last}. The move across this hole is left "
                "out.",
                first=days[i],
                last=days[i + 1],
            )
        else:
            text = _(
                "Prices are adjusted for a {ratio} split on {day}; the close is as traded.",
                ratio=format_ratio(steps[i]),
                day=days[i + 1],
            )
        notices.append(text)
    return notices


def _dividend(chain: ChainView) -> list[str]:
    if _NOT_A_SHARE.fullmatch(chain.symbol):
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
        archive = chain.archive.store.archive(symbol)
        if not (pieces := archive.state().bars):
            continue
        dates = to_numpy(archive.table(pieces, ["date"])["date"])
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


def _steps(inputs: pa.Table) -> NDArray[np.float64]:
    """The ratio of the split, or 1, from each bar to the next."""
    adjustment = _column(inputs, "adjustment", 1)
    return adjustment[1:] / adjustment[:-1]
