"""Finds the bar on which each listed dividend left the price, with no later bar used.

A bar's *evidence* for a dividend is by how many usual moves its own move shrinks once the dividend
is put back: the log likelihood ratio, if moves have Laplace's distribution. Clear evidence decides.
A small dividend cannot have any, so it counts if the prices seem to be as traded, and not adjusted.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..bars import BarArrays
from ..dividends import LEEWAY, ROUBLES, Dividend, add_trading_days
from . import SPLIT_KINDS
from .jumps import RATIOS, Jump, explains, follows_hole

_CLEAR, _VERY_CLEAR, _BEYOND_DOUBT = 1.5, 2.5, 3.0
_USUAL_DROP = 2 / 3
"""Of the amount. A price falls by less than all of it, since the dividend is taxed."""
_FOR_OPENS, _FOR_DIGITS = 20, 250
"""How many earlier bars show the way that a vendor writes its prices."""
_LEAST_ROUND = 0.15
"""The share of traded prices that end in 0. Of computed ones, a tenth do."""
_OVER_NEIGHBOURS = 1.5
"""A small adjustment of a steady price only smears the peak at 0 over the digits beside it."""
_USUAL_BARS, _LEAST_USUAL, _LARGEST_USUAL = 60, 0.005, 0.1
_SCALES = [1, *(scale for ratio in RATIOS if ratio >= 8 for scale in (ratio, 1 / ratio))]
"""Lists restate amounts for later splits, and vendors restate prices."""

Verdict = Literal["paid", "ahead", "no bars", "currency", "repeated", "not shown", "adjusted"]
_REASONS: dict[Verdict, str] = {
    "not shown": "the price does not show them",
    "adjusted": "the prices may be adjusted already (by their digits, or by earlier dividends)",
    "currency": "they are not in roubles",
    "repeated": "another counts within two trading days",
    "no bars": "no bars lie around them",
}
_MOST_NAMED = 12


@dataclass(frozen=True)
class Placement:
    dividend: Dividend
    verdict: Verdict
    bar: int = 0
    """The bar that decided it, or 0."""
    scale: float = 1
    """What the listed amount is multiplied by, to be in that day's shares."""


def place_dividends(
    bars: BarArrays, jumps: Sequence[Jump], dividends: Sequence[Dividend], simulated: bool = False
) -> list[Placement]:
    """Takes `traded_bars`, and gives a placement for each dividend.

    The digits of `simulated` prices tell nothing, since no traders chose them.
    """
    if not dividends:
        return []
    placed, trials, holes = {}, [], np.append(follows_hole(bars), False)
    for one in dividends:
        days = np.array([add_trading_days(ex_day := one.ex_day, -LEEWAY), ex_day], "datetime64[D]")
        first, due = bars.dates.searchsorted(days).tolist()
        if one.currency != ROUBLES:
            placed[one] = Placement(one, "currency", due if due < len(bars) else 0)
        elif due == 0:
            placed[one] = Placement(one, "no bars")
        else:
            placed[one] = Placement(one, "ahead")
            stop = min(due + 1 + LEEWAY * (not holes[due]), len(bars))
            trials += [(bar, bar - due, one) for bar in range(max(first, 1), stop)]
    # Bar by bar, as daily runs meet them. How early a bar is would take later bars' dates to say.
    trials.sort(key=lambda trial: (trial[0], trial[1] != 0, -trial[2].amount))
    judge = _Judge(bars, jumps, simulated)
    for bar, lateness, one in trials:
        if placed[one].verdict != "paid":
            placed[one] = judge.decide(one, bar, lateness) or placed[one]
    return list(placed.values())


def with_dividends(
    bars: BarArrays, jumps: Sequence[Jump], placements: Sequence[Placement]
) -> list[Jump]:
    """Each is reinvested at its bar's close, and takes the place of a jump that it explains."""
    by_bar = {jump.bar: jump for jump in jumps}
    for one in placements:
        if one.verdict == "paid":
            ratio = 1 + one.dividend.amount * one.scale / bars.close.item(one.bar)
            by_bar[one.bar] = Jump(one.bar, "dividend", ratio)
    return [by_bar[bar] for bar in sorted(by_bar)]


def describe_dividends(placements: Sequence[Placement]) -> list[str]:
    groups = {
        "count": [p for p in placements if p.verdict == "paid" and p.scale == 1],
        "count, restated for a split": [
            p for p in placements if p.verdict == "paid" and p.scale != 1
        ],
        "lie ahead": [p for p in placements if p.verdict == "ahead"],
    }
    for verdict, reason in _REASONS.items():
        groups[f"are left out, since {reason}"] = [p for p in placements if p.verdict == verdict]
    notes = []
    for what, group in groups.items():
        named = group[-1:] if what == "count" else group[-_MOST_NAMED:]
        lead = "the latest is " if len(named) == 1 else "the latest are "
        days = lead * (named != group) + ", ".join(str(one.dividend) for one in named)
        notes += [f"{len(group):,} dividend(s) {what}: {days}"] * bool(group)
    return notes


@dataclass(frozen=True)
class _Bar:
    """One that may show a dividend."""

    before: float
    open: float
    close: float
    usual_move: float

    def evidence(self, drop: float) -> tuple[float, float]:
        """The open's and the close's."""
        return (
            self.distance(self.open) - self.distance(self.open + drop),
            self.distance(self.close) - self.distance(self.close + drop),
        )

    def distance(self, price: float) -> float:
        """From the last close, in usual moves."""
        return abs(math.log(price / self.before)) / self.usual_move

    def find_scale(self, amount: float, known: float) -> float:
        """Another than the `known` one must be far better, at the open and at the close."""

        def merit(scale: float) -> float:
            is_rare = not round(math.log10(scale), 6).is_integer()
            return min(self.evidence(amount * scale)) - is_rare

        if sum(self.evidence(amount * known)) / 2 < -_CLEAR:
            known = 1
        needed = max(0, *self.evidence(amount * known)) + _BEYOND_DOUBT
        if min(self.distance(self.open), self.distance(self.close)) <= needed:
            return known  # no amount explains more than the whole move
        best = max(_SCALES, key=merit)
        return best if merit(best) > needed else known


class _Judge:
    """Is shown the bars in order, and remembers what the earlier dividends have told."""

    def __init__(self, bars: BarArrays, jumps: Sequence[Jump], simulated: bool) -> None:
        self._bars, self._simulated = bars, simulated
        self._moves = np.abs(np.diff(np.log(bars.close))).clip(max=_LARGEST_USUAL)
        self._jumps = {jump.bar: jump for jump in jumps}
        self._splits = [jump.bar for jump in jumps if jump.kind in SPLIT_KINDS]
        self._evidence: dict[Dividend, float] = {}
        self._last: Placement | None = None

    def decide(self, one: Dividend, bar: int, lateness: int) -> Placement | None:
        """None if a bar that is not the calendar's does not show the dividend."""
        last, seen = self._last, self._see(bar)
        same_shares = last and not any(last.bar < split <= bar for split in self._splits)
        scale = last.scale if last and same_shares else 1
        if not (lateness or bar in self._jumps):
            scale = seen.find_scale(one.amount, scale)
        both = seen.evidence(one.amount * scale * _USUAL_DROP)
        # Taken too early, a dividend would leave its real gap to count as a crash.
        evidence = min(both) if lateness < 0 else sum(both) / 2
        verdict = self._find_verdict(bar, seen, one.amount * scale, evidence, lateness)
        if lateness and not (verdict == "paid" or (verdict == "repeated" and lateness > 0)):
            return None
        self._evidence[one] = 0 if verdict in ("repeated", "no bars") else evidence
        placement = Placement(one, verdict, bar, scale)
        self._last = placement if verdict == "paid" else last
        return placement

    def _find_verdict(
        self, bar: int, seen: _Bar, amount: float, evidence: float, lateness: int
    ) -> Verdict:
        since = bar - self._last.bar if self._last else math.inf
        if since == 0 or (since <= LEEWAY and evidence <= _CLEAR):
            return "repeated"
        if jump := self._jumps.get(bar):
            if jump.kind == "hole":
                return "no bars"
            before, close = seen.before, seen.close
            is_paid = not self._bars.split[bar] > 0 and explains(1 + amount / close, before / close)
            return "paid" if is_paid else "not shown"
        # Between these bounds, the evidence is too weak to decide alone.
        least, enough = (_CLEAR, _VERY_CLEAR) if lateness else (-_CLEAR, _CLEAR)
        if evidence <= least:
            return "not shown"
        if seen.open == seen.close:  # one price cannot tell a gap from an ordinary fall
            enough *= 2
        return "paid" if evidence > enough or self._is_as_traded(bar) else "adjusted"

    def _is_as_traded(self, bar: int) -> bool:
        """The last two dividends with clear evidence decide if they agree, and else the digits do.

        One denial is not enough, since lists hold dividends that were never paid.
        """
        shown = [evidence > 0 for evidence in self._evidence.values() if abs(evidence) > _CLEAR]
        if shown[-2:] in ([True], [True, True], [False, False]):
            return shown[-1]
        return self._simulated or _favours_round_prices(self._bars[max(0, bar - _FOR_DIGITS) : bar])

    def _see(self, bar: int) -> _Bar:
        opens, closes = self._bars.open, self._bars.close
        before, opened, close = closes.item(bar - 1), opens.item(bar), closes.item(bar)
        earlier = self._moves[max(0, bar - 1 - _USUAL_BARS) : bar - 1]
        usual = earlier.sum().item() / len(earlier) if len(earlier) else _LARGEST_USUAL
        # Some vendors copy the last close into the open, which then shows no gap.
        first = max(0, bar - _FOR_OPENS)
        is_copy = opened == before and (opens[first + 1 : bar] == closes[first : bar - 1]).all()
        opened = close if is_copy or math.isnan(opened) else opened
        return _Bar(before, opened, close, max(usual, _LEAST_USUAL))


def _favours_round_prices(bars: BarArrays) -> bool:
    """Traders do. An adjustment makes every last digit as likely, however the result is rounded.

    Prices are cut to six digits, which a float32 keeps. Only those of the last close's order of
    magnitude are compared, so that their last digits are in the same place.
    """
    prices = np.concatenate([bars.open, bars.high, bars.low, bars.close])
    digits = np.rint(prices / 10.0 ** math.floor(math.log10(bars.close[-1])) * 1e5)
    digits = digits[(digits >= 1e5) & (digits <= 1e6)].astype(np.int64)
    while not (digits % 10).any():
        digits //= 10
    shares = np.bincount(digits % 10, minlength=10) / len(digits)
    return bool(shares[0] >= max(_LEAST_ROUND, _OVER_NEIGHBOURS * (shares[1] + shares[9]) / 2))
