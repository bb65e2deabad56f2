"""Finds the bar on which each listed dividend left the price, with no later bar used.

A bar's *evidence* for a dividend is by how many usual moves its own move shrinks once the dividend
is put back: the log likelihood ratio, if moves have Laplace's distribution. Clear evidence decides.
A small dividend cannot have any, so it follows the *trust*: the evidence of the earlier ones.
Prices with more digits than trades have were computed, as adjusted ones are, and earn less of it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

import numpy as np

from ..bars import BarArrays
from ..dividends import LEEWAY, ROUBLES, Dividend, add_trading_days
from . import SPLIT_KINDS
from .jumps import RATIOS, Jump, explains, follows_hole

_CLEAR, _VERY_CLEAR, _BEYOND_DOUBT = 1.5, 2.5, 3.0
_USUAL_DROP = 2 / 3
"""Of the amount. A price falls by less than all of it, since the dividend is taxed."""
_FIRST_TRUST, _MOST_TRUST, _IF_COMPUTED = 1.6, 4.0, -3.0
"""The first outlasts one denial, since lists hold dividends that were never paid."""
_FOR_OPENS, _FOR_DIGITS = 20, 5
"""How many earlier bars show the way that a vendor writes its prices."""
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
    bars: BarArrays, jumps: Sequence[Jump], dividends: Sequence[Dividend]
) -> list[Placement]:
    """Takes `traded_bars`, and gives a placement for each dividend."""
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
    judge = _Judge(bars, jumps)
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
    is_computed: bool
    """Whether the closes before it have more digits than trades do."""

    def evidence(self, drop: float) -> list[float]:
        """The open's and the close's."""
        return [a - b for a, b in zip(self.distances(0), self.distances(drop), strict=True)]

    def distances(self, drop: float) -> list[float]:
        """Of the open and the close from the last close, in usual moves, with `drop` put back."""
        moves = (math.log((price + drop) / self.before) for price in (self.open, self.close))
        return [abs(move) / self.usual_move for move in moves]


class _Judge:
    """Is shown the bars in order, and remembers what the earlier dividends have told."""

    def __init__(self, bars: BarArrays, jumps: Sequence[Jump]) -> None:
        self._open, self._close, self._declared = bars.open, bars.close, bars.split
        self._moves = np.abs(np.diff(np.log(self._close))).clip(max=_LARGEST_USUAL)
        self._seen: dict[int, _Bar] = {}
        self._jumps = {jump.bar: jump for jump in jumps}
        self._splits = [jump.bar for jump in jumps if jump.kind in SPLIT_KINDS]
        self._trust = _FIRST_TRUST
        self._steps: dict[Dividend, float] = {}
        self._last: Placement | None = None

    def decide(self, one: Dividend, bar: int, lateness: int) -> Placement | None:
        """None if a bar that is not the calendar's does not show the dividend."""
        last, jump = self._last, self._jumps.get(bar)
        same_shares = last and not any(last.bar < split <= bar for split in self._splits)
        scale = last.scale if last and same_shares else 1
        if not (lateness or jump):
            scale = self._find_scale(bar, one.amount, scale)
        # Taken too early, a dividend would leave its real gap to count as a crash.
        evidence = (min if lateness < 0 else fmean)(
            self._see(bar).evidence(one.amount * scale * _USUAL_DROP)
        )
        verdict = self._find_verdict(bar, one.amount * scale, evidence, lateness)
        if lateness and not (verdict == "paid" or (verdict == "repeated" and lateness > 0)):
            return None
        self._learn(one, 0 if verdict in ("repeated", "no bars") else evidence)
        placement = Placement(one, verdict, bar, scale)
        self._last = placement if verdict == "paid" else last
        return placement

    def _find_verdict(self, bar: int, amount: float, evidence: float, lateness: int) -> Verdict:
        since = bar - self._last.bar if self._last else math.inf
        trusted = self._trust + _IF_COMPUTED * self._see(bar).is_computed >= 0
        if since == 0 or (since <= LEEWAY and evidence <= _CLEAR):
            return "repeated"
        if jump := self._jumps.get(bar):
            if jump.kind == "hole":
                return "no bars"
            before, close = self._close[bar - 1 : bar + 1]
            is_paid = not self._declared[bar] > 0 and explains(1 + amount / close, before / close)
        elif lateness:
            is_paid = evidence > (_CLEAR if trusted else _VERY_CLEAR)
        else:
            is_paid = evidence > (-_CLEAR if trusted else _CLEAR)
        return "paid" if is_paid else "not shown" if trusted else "adjusted"

    def _learn(self, one: Dividend, evidence: float) -> None:
        """Faint evidence is mostly noise, so it counts by its square. A denial counts as clear
        at most, so that one dividend that was never paid does not outweigh one that was."""
        step = max(-_CLEAR, min(evidence * abs(evidence) / _CLEAR, _BEYOND_DOUBT))
        trust = self._trust + step - self._steps.get(one, 0)  # a late gap takes a denial back
        self._trust, self._steps[one] = max(-_MOST_TRUST, min(trust, _MOST_TRUST)), step

    def _find_scale(self, bar: int, amount: float, known: float) -> float:
        """Another than the `known` one must be far better, at the open and at the close."""

        seen = self._see(bar)

        def merit(scale: float) -> float:
            is_rare = not round(math.log10(scale), 6).is_integer()
            return min(seen.evidence(amount * scale)) - is_rare

        if fmean(seen.evidence(amount * known)) < -_CLEAR:
            known = 1
        needed = max(0, *seen.evidence(amount * known)) + _BEYOND_DOUBT
        if min(seen.distances(0)) <= needed:  # no amount explains more than the whole move
            return known
        best = max(_SCALES, key=merit)
        return best if merit(best) > needed else known

    def _see(self, bar: int) -> _Bar:
        if bar not in self._seen:
            earlier = self._moves[max(0, bar - 1 - _USUAL_BARS) : bar - 1]
            usual = earlier.sum().item() / len(earlier) if len(earlier) else _LARGEST_USUAL
            first, close = max(0, bar - _FOR_OPENS), self._close.item(bar)
            closes, opens = (
                self._close[first:bar].tolist(),
                self._open[first + 1 : bar + 1].tolist(),
            )
            # Some vendors copy the last close into the open, which then shows no gap.
            opened = close if math.isnan(opens[-1]) or opens == closes else opens[-1]
            is_computed = fmean([_is_quote(one) for one in closes[-_FOR_DIGITS:]]) < 0.5
            self._seen[bar] = _Bar(closes[-1], opened, close, max(usual, _LEAST_USUAL), is_computed)
        return self._seen[bar]


def _is_quote(price: float) -> bool:
    """Whether it has up to seven digits, or up to six and the noise of a float32."""
    return float(f"{price:.7g}") == price or abs(float(f"{price:.6g}") / price - 1) < 1e-7
