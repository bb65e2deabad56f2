"""Models from other packages, refitted each January on the bars before it.

Each turns the bars into a filtered signal: its value on a day uses no later bar. The regression
that serves HAR, with the residuals of the last five years, turns it into probabilities of regimes.
"""

import logging
import warnings
from datetime import date

import numpy as np
from garch import yearly_fits
from hmmlearn.hmm import GaussianHMM
from jumpmodels.jump import JumpModel
from scipy.special import softmax
from scipy.stats import norm

from kohmap.features.prices import Prices, log_volatility
from kohmap.features.settings import YEAR
from kohmap.features.smoothing import ewma_volatility
from kohmap.model.evaluation.regressions import regression_probabilities
from kohmap.model.evaluation.scorecard import compare
from kohmap.model.evaluation.scoring import OURS, REFERENCE, smooth
from kohmap.views.scorecard import past_of
from kohmap.views.track_record import forecasts_of

# Models with a few fixed states do best when those describe the recent years.
STATE_ROWS = 10 * YEAR

logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def hidden_markov(returns, known, horizon):
    """Three Gaussian states. hmmlearn's own probabilities are smoothed, so they see the future."""
    recent = returns[:known, None][-STATE_ROWS:]
    fits = [GaussianHMM(3, n_iter=100, tol=0.1, random_state=seed).fit(recent) for seed in range(3)]
    model = max(fits, key=lambda fit: fit.monitor_.history[-1])
    variances = model.covars_.ravel()
    densities = norm.logpdf(returns[:, None], model.means_.ravel(), np.sqrt(variances))
    filtered, expected = softmax(densities, axis=1) + 1e-300, model.startprob_
    for today in filtered:
        today *= expected + 1e-12
        today /= today.sum()
        expected = today @ model.transmat_
    ahead = sum(np.linalg.matrix_power(model.transmat_, day + 1) for day in range(horizon))
    return np.column_stack([np.log(filtered @ ahead @ variances / horizon) / 2, filtered])


def garch_volatility(fit, horizon):
    """From its mean variance over the horizon."""
    variances = fit.forecast(horizon=horizon, start=0).variance.to_numpy()
    return np.log(variances.mean(axis=1)) / 2


def jump_model(returns, known):
    """Three states on smoothed volatility and downside volatility, inferred online."""
    variances = (returns**2, np.minimum(returns, 0) ** 2)
    columns = [log_volatility(ewma_volatility(v, days)) for v in variances for days in (5, 20, 60)]
    features, rows = np.column_stack(columns), slice(max(0, known - STATE_ROWS), known)
    features = ((features - features[rows].mean(axis=0)) / features[rows].std(axis=0)).clip(-3, 3)
    model = JumpModel(3, jump_penalty=2.0, n_init=2, random_state=0).fit(features[rows])
    return np.asarray(model.predict_proba_online(features))


MODELS = ("hmm", "gjr_garch", "jump")


class Peers:
    """The forecasts of a chain and of `MODELS` on its matured days from 2005."""

    def __init__(self, chain):
        past, stored = past_of(chain), forecasts_of(chain).between(date(2005, 1, 1), None).matured()
        self.stored = stored
        self.forecasts = {
            OURS: stored.probabilities,
            REFERENCE: smooth(stored.frequencies),
            **{name: np.empty_like(stored.probabilities) for name in MODELS},
        }
        for part, scaled, _, garch in yearly_fits(np.nan_to_num(Prices(past.bars).returns), stored):
            days = stored.days[part]
            known, stop = days[0] + 1, days[-1] + 1
            with warnings.catch_warnings(action="ignore"):
                signals = {
                    "hmm": hidden_markov(scaled, known, chain.horizon),
                    "gjr_garch": garch_volatility(garch, chain.horizon),
                    "jump": jump_model(scaled, known),
                }
            for name, signal in signals.items():
                inputs = np.column_stack([np.ones(stop), signal])
                (found,) = regression_probabilities(past, inputs, days, (5 * YEAR,))
                self.forecasts[name][part] = smooth(found)

    def compare(self, start, end):
        part = np.isin(self.stored.dates, self.stored.between(start, end).dates)
        forecasts = {name: forecast[part] for name, forecast in self.forecasts.items()}
        titles = {name: name for name in forecasts}
        return compare(forecasts, self.stored.truth[part], self.stored.block, titles)
