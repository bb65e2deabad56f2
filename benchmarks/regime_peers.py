"""Regime models from other packages, refitted each January on the bars before it.

Each turns the bars into a filtered signal: its value on a day uses no later bar. The regression
that serves HAR, with the residuals of the last five years, turns it into probabilities of regimes.
"""

import logging
import warnings
from datetime import date

import numpy as np
from arch import arch_model
from hmmlearn.hmm import GaussianHMM
from jumpmodels.jump import JumpModel
from scipy.special import softmax
from scipy.stats import norm

from kohmap.data.store.arrays import to_numpy
from kohmap.features.regimes import regime_of
from kohmap.features.settings import YEAR
from kohmap.features.volatility import ewma_volatility, log_returns, log_volatility
from kohmap.model.evaluation.baselines import regress
from kohmap.model.evaluation.scorecard import CALL, REFERENCE, compare, regime_block
from kohmap.model.evaluation.scoring import smooth
from kohmap.views.scorecard import forecasts_of, past_of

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


def gjr_garch(returns, known, horizon):
    """GJR-GARCH(1,1) with Student's t errors: its mean variance over the horizon."""
    model = arch_model(returns, p=1, o=1, q=1, dist="t", rescale=False)
    fit = model.fit(last_obs=known, disp="off", show_warning=False)
    variances = fit.forecast(horizon=horizon, start=0).variance.to_numpy()
    return np.log(variances.mean(axis=1)) / 2


def jump_model(returns, known, horizon):
    """Three states on smoothed volatility and downside volatility, inferred online."""
    variances = (returns**2, np.minimum(returns, 0) ** 2)
    columns = [log_volatility(ewma_volatility(v, days)) for v in variances for days in (5, 20, 60)]
    features, rows = np.column_stack(columns), slice(max(0, known - STATE_ROWS), known)
    features = ((features - features[rows].mean(axis=0)) / features[rows].std(axis=0)).clip(-3, 3)
    model = JumpModel(3, jump_penalty=2.0, n_init=2, random_state=0).fit(features[rows])
    return np.asarray(model.predict_proba_online(features))


MODELS = {"hmm": hidden_markov, "gjr_garch": gjr_garch, "jump": jump_model}


class Peers:
    """The forecasts of a chain and of `MODELS` on its matured days from 2005."""

    def __init__(self, chain):
        past = past_of(chain)
        dates, bars = to_numpy(chain.days["date"]), to_numpy(chain.days["bar"]).astype(np.int64)
        chosen = (dates >= np.datetime64("2005")) & ~np.isnan(past.outcomes[bars])
        days, cuts = bars[chosen], chain.thresholds[chosen]
        self.dates, self.block = dates[chosen], regime_block(chain.horizon)
        self.truth = regime_of(past.outcomes[days], cuts)
        self.forecasts = {
            CALL: forecasts_of(chain).probabilities[chosen],
            REFERENCE: smooth(forecasts_of(chain).frequencies[chosen]),
            **{name: np.empty((len(days), 3)) for name in MODELS},
        }
        returns, years = np.nan_to_num(log_returns(past.bars)), self.dates.astype("datetime64[Y]")
        for year in np.unique(years):
            part = years == year
            known, stop = days[part][0] + 1, days[part][-1] + 1
            # The optimisers expect values near 1.
            scaled = returns[:stop] / returns[:known][-5 * YEAR :].std()
            for name, model in MODELS.items():
                with warnings.catch_warnings(action="ignore"):
                    inputs = np.column_stack([np.ones(stop), model(scaled, known, chain.horizon)])
                forecast = regress(past, inputs, days[part], cuts[part], 5 * YEAR)
                self.forecasts[name][part] = smooth(forecast)

    def compare(self, start, end):
        part = (self.dates >= np.datetime64(start)) & (self.dates <= np.datetime64(end or date.max))
        forecasts = {name: forecast[part] for name, forecast in self.forecasts.items()}
        return compare(forecasts, self.truth[part], self.block)
