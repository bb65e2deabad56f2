"""Several chains of one symbol, ranked on the days that they all have."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial, reduce

import numpy as np

from kohmap.features.settings import YEAR

from . import scoring
from .backtest import quantile_losses
from .scoring import Floats
from .stored import StoredForecasts

_LAST_DAYS = 5 * YEAR


@dataclass(frozen=True)
class Standing:
    """A chain's score over some days."""

    brier: float
    skill: float
    lead: float | None
    """Its skill less that of the chain that the others vary; None for that chain itself."""
    lead_interval: tuple[float, float] | None


@dataclass(frozen=True)
class RankedChain:
    chain: str
    same_target: bool
    """False if its horizon or thresholds differ, so that it answers another question."""
    overall: Standing
    earlier: Standing | None
    last_years: Standing | None
    var_loss: float | None
    """Its quantile loss over 1 and 10 days, over that of the chain that the others vary."""


@dataclass(frozen=True)
class Ranking:
    days: int
    start: date
    end: date
    last_years_from: date | None
    """Five years before the end, but no more than a third of the days. None with under three."""
    chains: tuple[RankedChain, ...]
    """By falling skill."""


def rank(chains: Mapping[str, StoredForecasts]) -> Ranking | None:
    """The first chain is the one that the others vary. None if no matured day is common to all."""
    common = reduce(np.intersect1d, (stored.matured().dates for stored in chains.values()))
    if not len(common):
        return None
    chains = {name: stored.take(np.isin(stored.dates, common)) for name, stored in chains.items()}
    base, block = next(iter(chains.values())), max(stored.block for stored in chains.values())
    split = len(common) - min(_LAST_DAYS, len(common) // 3)
    base_losses, base_var = np.array(base.losses), _var_losses(base)

    def place(name: str, stored: StoredForecasts) -> RankedChain:
        losses = np.array(stored.losses)

        def standing(days: slice) -> Standing:
            (ours, reference), (theirs, their_reference) = losses[:, days], base_losses[:, days]
            brier, skill = float(ours.mean()), scoring.skill(ours, reference)
            if stored is base:
                return Standing(brier, skill, None, None)
            # Another target has another reference, so the two skills need a common denominator.
            total = partial(scoring.resampled_totals, block=block)
            lead = total(theirs) * total(reference) - total(ours) * total(their_reference)
            interval = scoring.ratio_interval(lead, total(reference) * total(their_reference))
            return Standing(brier, skill, skill - scoring.skill(theirs, their_reference), interval)

        with np.errstate(invalid="ignore", divide="ignore"):
            ratio = float((_var_losses(stored) / base_var).mean())
        has_risk = stored.has_risk and np.isfinite(ratio)
        return RankedChain(
            name,
            stored.spans == base.spans and np.array_equal(stored.thresholds, base.thresholds),
            standing(slice(None)),
            standing(slice(split)) if split < len(common) else None,
            standing(slice(split, None)) if split < len(common) else None,
            ratio if has_risk else None,
        )

    ranked = sorted(map(place, chains, chains.values()), key=lambda chain: -chain.overall.skill)
    last_years = common[split].item() if split < len(common) else None
    return Ranking(len(common), common[0].item(), common[-1].item(), last_years, tuple(ranked))


def _var_losses(stored: StoredForecasts) -> Floats:
    """The totals (spans, levels) over the two spans that all chains share."""
    return np.asarray(np.nansum(quantile_losses(stored.returns, stored.var)[:, :2], axis=0))
