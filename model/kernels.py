"""The kernel sums behind the daily forecasts.

A day's result never depends on which other days are computed with it: vectorised sums run over
exactly that day's training rows, and every other sum adds its terms in order.
"""

import math
from typing import NamedTuple

import numpy as np

from kohcore._pnn.kernels import activities, least, squared_distances, weighted_sum
from kohcore._runtime.jit import Floats32, Floats64, Ints32, Ints64, jit_exact, jit_inline

_AMPLE = 3000
"""With fewer matured days than this, analogues are scarce: the rescaling members widen their
kernels in proportion, and so lean on the linear forecast."""
_BLUR, _WIDEST_BLUR = 0.15, 0.45
"""A rescaled outcome is spread evenly over this width of log volatility, given ample days."""


class Members(NamedTuple):
    """Several PNNs. A past day's activity in member m is

    exp(−similarity[m]·‖Δfeatures‖² − level[m]·Δexpected² − recency[m]·log age).
    """

    similarity: Floats32
    level: Floats32
    recency: Floats32
    rescaled: Ints64
    """1 if the member moves each past outcome by Δexpected before it classes it."""
    prior: Floats64
    """Each member's share of the forecast before it has any losses."""


class TrainingRows(NamedTuple):
    """Consecutive rows, of which the last few are the days to forecast."""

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


class MixtureDays(NamedTuple):
    """What the members make of each day."""

    probabilities: Floats64
    frequencies: Floats64
    losses_by_day: Floats64
    analogue_rows: Ints32
    analogue_weights: Floats32
    """Falling, and 0 where there is no further episode."""


@jit_inline
def _score(
    forecasts: Floats64, outcome: float, thresholds: Floats64, keep: float, losses: Floats64
) -> None:
    """Adds each member's Brier score to its fading loss."""
    regime = int(outcome >= thresholds[0]) + int(outcome >= thresholds[1])
    for m in range(len(losses)):
        losses[m] *= keep
        for c in range(3):
            miss = forecasts[m, c] - (c == regime)
            losses[m] += miss * miss


@jit_inline
def weigh_members(losses: Floats64, prior: Floats64, rate: float, shares: Floats64) -> None:
    """Exponential weights: a member's share is its prior times exp(−rate · its loss)."""
    best, total = np.inf, 0.0
    for m in range(len(losses)):
        best = min(best, losses[m])
    for m in range(len(losses)):
        shares[m] = prior[m] * math.exp(rate * (best - losses[m]))
        total += shares[m]
    for m in range(len(losses)):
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
    past: TrainingRows,
    members: Members,
    thresholds: Floats64,
    forecasts: Floats64,
    losses: Floats64,
    keep: float,
    rate: float,
    gap: int,
    out: MixtureDays,
) -> None:
    """Forecasts the last days of `past`, each from the rows whose outcomes had matured by then.

    `thresholds` and `forecasts` (days, members, 3) start `horizon` days before the first of them,
    so each day scores the forecast at its own index, unless that is NaN, and writes its own
    `horizon` on.
    """
    patterns, expected, surprises, outcomes, log_ages, horizon = past
    features, rows = patterns.shape
    days = len(out.probabilities)
    query, shares = np.empty(features, np.float32), np.empty(len(losses))
    # Rows 0 to 3: the share of each past day under the low and high threshold, plain and rescaled.
    scratch = np.empty((9, rows), np.float32)
    half, one, zero = np.float32(0.5), np.float32(1), np.float32(0)

    for day in range(days):
        today = rows - days + day
        stop = today + 1 - horizon
        first = max(0, stop - len(log_ages))
        count = stop - first
        if not math.isnan(forecasts[day, 0, 0]):
            _score(forecasts[day], outcomes[stop - 1], thresholds[day], keep, losses)
        weigh_members(losses, members.prior, rate, shares)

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
            threshold = thresholds[day + horizon, side]
            room = np.float32(math.log(threshold) - level)
            plain, rescaled = scratch[side], scratch[2 + side]
            for i in range(count):
                plain[i] = one if matured[i] < threshold else zero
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

        for m in range(len(losses)):
            a, b, c = members.similarity[m], members.level[m], members.recency[m]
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
            out.losses_by_day[day, m] = losses[m]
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
