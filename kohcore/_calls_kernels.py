"""The kernel sums behind the daily calls.

A day's result never depends on which other days are computed with it: vectorised sums run over
exactly that day's training rows, and every other sum adds its terms in order.
"""

import math
from typing import NamedTuple

import numpy as np

from kohcore._jit import Floats32, Floats64, Ints32, Ints64, jit_exact, jit_inline
from kohcore._pnn_kernels import activities, least, squared_distances, weighted_sum

_AMPLE = 3000
"""With fewer matured days than this, analogues are scarce: the rescaling members widen their
kernels in proportion, and so lean on the linear forecast."""
_BLUR, _WIDEST_BLUR = 0.15, 0.45
"""A rescaled outcome is spread evenly over this width of log volatility, given ample days."""


class Members(NamedTuple):
    """Several PNNs. A past day's activity in member m is

    exp(−likeness[m]·‖Δfeatures‖² − level[m]·Δexpected² − recency[m]·log age).
    """

    likeness: Floats32
    level: Floats32
    recency: Floats32
    rescaled: Ints64
    """1 if the member moves each past outcome by Δexpected before it classes it."""
    prior: Floats64
    """Each member's share of the call before it has a record."""


class Past(NamedTuple):
    """Consecutive rows, of which the last few are the days to call."""

    patterns: Floats32
    """(features, rows)."""
    expected: Floats32
    """The linear forecast of the log outcome."""
    surprises: Floats32
    """The log outcome less that forecast."""
    outcomes: Floats64
    log_ages: Floats32
    """For a full window of training rows, oldest first."""
    horizon: int


class RegimeDays(NamedTuple):
    """What the members make of each day."""

    probabilities: Floats64
    frequencies: Floats64
    records: Floats64
    analogue_rows: Ints32
    analogue_weights: Floats32
    """Falling, and 0 where there is no further episode."""


@jit_inline
def _score(
    forecasts: Floats64, outcome: float, cuts: Floats64, keep: float, record: Floats64
) -> None:
    """Adds each member's Brier score to its fading record."""
    regime = int(outcome >= cuts[0]) + int(outcome >= cuts[1])
    for m in range(len(record)):
        record[m] *= keep
        for c in range(3):
            miss = forecasts[m, c] - (c == regime)
            record[m] += miss * miss


@jit_inline
def _share_out(record: Floats64, prior: Floats64, rate: float, shares: Floats64) -> None:
    best, total = np.inf, 0.0
    for m in range(len(record)):
        best = min(best, record[m])
    for m in range(len(record)):
        shares[m] = prior[m] * math.exp(rate * (best - record[m]))
        total += shares[m]
    for m in range(len(record)):
        shares[m] /= total


@jit_inline
def _pick_episodes(
    influence: Floats32, first: int, gap: int, rows: Ints32, weights: Floats32
) -> None:
    """The most influential rows that lie more than `gap` apart. Spoils `influence`."""
    for place in range(len(rows)):
        best, most = 0, np.float32(0)
        for i in range(len(influence)):
            if influence[i] > most:
                best, most = i, influence[i]
        rows[place], weights[place] = first + best, most
        for i in range(max(0, best - gap), min(len(influence), best + gap + 1)):
            influence[i] = 0


@jit_exact
def mix_members(
    past: Past,
    members: Members,
    cuts: Floats64,
    forecasts: Floats64,
    record: Floats64,
    keep: float,
    rate: float,
    gap: int,
    out: RegimeDays,
) -> None:
    """Calls the last days of `past`, each from the rows whose outcomes had matured by then.

    `cuts` and `forecasts` (days, members, 3) start `horizon` days before the first of them, so each
    day scores the forecast at its own index, unless that is NaN, and writes its own `horizon` on.
    """
    patterns, expected, surprises, outcomes, log_ages, horizon = past
    features, rows = patterns.shape
    days = len(out.probabilities)
    query, shares = np.empty(features, np.float32), np.empty(len(record))
    # Rows 0 to 3: the share of each past day under the low and the high cut, plain and rescaled.
    scratch = np.empty((9, rows), np.float32)
    half, one, zero = np.float32(0.5), np.float32(1), np.float32(0)

    for day in range(days):
        today = rows - days + day
        stop = today + 1 - horizon
        first = max(0, stop - len(log_ages))
        count = stop - first
        if not math.isnan(forecasts[day, 0, 0]):
            _score(forecasts[day], outcomes[stop - 1], cuts[day], keep, record)
        _share_out(record, members.prior, rate, shares)

        for f in range(features):
            query[f] = patterns[f, today]
        squared_distances(query, patterns, None, scratch[4][:stop])
        distances, exponents = scratch[4][first:stop], scratch[5][:count]
        active, influence, ones = scratch[6][:count], scratch[7][:count], scratch[8][:count]
        levels, ages = expected[first:stop], log_ages[len(log_ages) - count :]
        matured, errors = outcomes[first:stop], surprises[first:stop]
        level = expected[today]
        slope = np.float32(1 / min(_WIDEST_BLUR, _BLUR * (_AMPLE / count) ** 0.4))
        for side in range(2):
            cut = cuts[day + horizon, side]
            room = np.float32(math.log(cut) - level)
            plain, rescaled = scratch[side], scratch[2 + side]
            for i in range(count):
                plain[i] = one if matured[i] < cut else zero
            for i in range(count):
                part = half + (room - errors[i]) * slope
                part = part if part > zero else zero
                rescaled[i] = part if part < one else one
        for i in range(count):
            influence[i], ones[i] = zero, one
        calm, quiet = weighted_sum(ones, scratch[0]), weighted_sum(ones, scratch[1])
        out.frequencies[day, 0] = calm / count
        out.frequencies[day, 1] = (quiet - calm) / count
        out.frequencies[day, 2] = (count - quiet) / count

        for m in range(len(record)):
            a, b, c = members.likeness[m], members.level[m], members.recency[m]
            if members.rescaled[m] and count < _AMPLE:
                a *= np.float32(count / _AMPLE)
            for i in range(count):
                step = levels[i] - level
                exponents[i] = a * distances[i] + b * step * step + c * ages[i]
            activities(exponents, np.float64(least(exponents)), 1.0, active)
            total = np.float64(weighted_sum(active, ones))
            low = weighted_sum(active, scratch[2 * members.rescaled[m]]) / total
            high = weighted_sum(active, scratch[2 * members.rescaled[m] + 1]) / total
            forecast = forecasts[day + horizon, m]
            forecast[0], forecast[1], forecast[2] = low, high - low, 1 - high
            for regime in range(3):
                out.probabilities[day, regime] += shares[m] * forecast[regime]
            out.records[day, m] = record[m]
            # A member with next to no share would only fill `influence` with slow denormals.
            if shares[m] > 1e-7:
                weight = np.float32(shares[m] / total)
                for i in range(count):
                    influence[i] += weight * active[i]
        _pick_episodes(influence, first, gap, out.analogue_rows[day], out.analogue_weights[day])


class Examples(NamedTuple):
    """Labelled rows, each of which may be used from the day on which it is known."""

    patterns: Floats32
    """(features, examples)."""
    rows: Ints64
    known: Ints64
    classes: Ints64


@jit_exact
def sum_known(
    examples: Examples,
    queries: Floats32,
    rows: Ints64,
    days: Ints64,
    purge: int,
    window: int,
    sharpness: Floats64,
    sums: Floats64,
    nearest: Floats64,
) -> None:
    """Adds exp(−sharpness[s]·(‖query − pattern‖² − nearest[q])) to sums[q, s, class].

    Query q is the row `rows[q]` as seen on `days[q]`: it uses the examples that were known and
    inside the window on that day, except those within `purge` rows of its own.
    """
    patterns, their_rows, known, classes = examples
    distances, active = np.empty(len(known), np.float32), np.empty(len(known), np.float32)
    for q in range(len(queries)):
        row, day = rows[q], days[q]
        squared_distances(queries[q], patterns, None, distances)
        for i in range(len(known)):
            unseen = (known[i] > day) | (their_rows[i] <= day - window)
            if unseen | (abs(their_rows[i] - row) <= purge):
                distances[i] = np.inf
        closest = np.float64(least(distances))
        nearest[q] = closest
        if closest == np.inf:
            continue
        for s in range(len(sharpness)):
            activities(distances, closest, sharpness[s], active)
            totals = sums[q, s]
            for i in range(len(known)):
                totals[classes[i]] += active[i]
