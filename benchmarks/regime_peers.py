"""Models from other packages, refitted each January on the bars before it.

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
from numba import njit
from scipy.special import softmax
from scipy.stats import norm

from kohmap.features.settings import YEAR
from kohmap.features.volatility import ewma_volatility, log_returns, log_volatility
from kohmap.model.evaluation.backtest import quantile_losses, relative_losses
from kohmap.model.evaluation.regressions import regression_probabilities
from kohmap.model.evaluation.scorecard import compare
from kohmap.model.evaluation.scoring import OURS, REFERENCE, smooth
from kohmap.model.sample.levels import VAR_LEVELS
from kohmap.views.scorecard import past_of
from kohmap.views.track_record import forecasts_of

PATHS = 5000
LEVELS = (*VAR_LEVELS, *(1 - level for level in VAR_LEVELS))
# Models with a few fixed states do best when those describe the recent years.
STATE_ROWS = 10 * YEAR
# The mean, omega, alpha, gamma, beta and the degrees of freedom, for returns of variance near 1.
GARCH_STARTS = [
    np.array([0, omega, alpha, 0.02, 0.985 - alpha, 5])
    for omega in (1e-2, 1e-4, 1e-6)
    for alpha in (0.05, 0.12)
]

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


def fit_garch(returns, known, previous):
    """GJR-GARCH(1,1) with Student's t errors. `previous` holds last year's parameters, if any.

    After a peg the constant of the variance is almost 0. From arch's own start the optimiser then
    fails, or reports success thousands of log-likelihood units short of the maximum. So it runs
    from several starts, and the likeliest of the converged fits and last year's is taken.
    """
    model = arch_model(returns, p=1, o=1, q=1, dist="t", rescale=False)
    fits = [
        model.fit(starting_values=start, last_obs=known, disp="off", show_warning=False)
        for start in (None, *GARCH_STARTS, *previous)
    ]
    candidates = [fit for fit in fits if fit.convergence_flag == 0]
    candidates += [model.fix(parameters, last_obs=known) for parameters in previous]
    return max(candidates, key=lambda fit: fit.loglikelihood)


def garch_volatility(fit, horizon):
    """From its mean variance over the horizon."""
    variances = fit.forecast(horizon=horizon, start=0).variance.to_numpy()
    return np.log(variances.mean(axis=1)) / 2


def filtered_simulation(fit, returns, days, spans):
    """The quantiles (days, spans, `LEVELS`) of the returns that GJR-GARCH expects.

    One day ahead they come straight from all the standardised residuals so far, and further ahead
    from paths that draw on those. arch's own bootstrap does the same, ten times slower.
    """
    mean, *model = fit.params[["mu", "omega", "alpha[1]", "gamma[1]", "beta[1]"]]
    variances = fit.forecast(start=0).variance.to_numpy()[:, 0]
    residuals = (returns[1:] - mean) / np.sqrt(variances[:-1])
    draws, found = np.random.default_rng(0).random((max(spans), PATHS)), []
    for day in days:
        known, variance, path = residuals[:day], np.full(PATHS, variances[day]), np.zeros(PATHS)
        ends = [mean + np.sqrt(variances[day]) * known]
        for span, drawn in enumerate(draws, 1):
            step(known, drawn, mean, *model, variance, path)
            ends += [path.copy()] * spans[1:].count(span)
        found.append([np.quantile(np.sort(end), LEVELS) for end in ends])
    return np.array(found)


@njit
def step(residuals, drawn, mean, omega, alpha, gamma, beta, variance, path):
    """Moves each path on by a day."""
    for i in range(len(path)):
        shock = np.sqrt(variance[i]) * residuals[int(drawn[i] * len(residuals))]
        variance[i] = omega + (alpha + gamma * (shock < 0)) * shock**2 + beta * variance[i]
        path[i] += mean + shock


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
        self.stored, self.var = stored, np.empty_like(stored.var)
        self.forecasts = {
            OURS: stored.probabilities,
            REFERENCE: smooth(stored.frequencies),
            **{name: np.empty_like(stored.probabilities) for name in MODELS},
        }
        returns, years = np.nan_to_num(log_returns(past.bars)), stored.dates.astype("datetime64[Y]")
        previous = []
        for year in np.unique(years):
            part = years == year
            days = stored.days[part]
            known, stop = days[0] + 1, days[-1] + 1
            # The optimisers expect values near 1.
            scale = returns[:known][-5 * YEAR :].std()
            scaled = returns[:stop] / scale
            units = np.array([scale, scale**2, 1, 1, 1, 1])
            with warnings.catch_warnings(action="ignore"):
                garch = fit_garch(scaled, known, [parameters / units for parameters in previous])
                signals = {
                    "hmm": hidden_markov(scaled, known, chain.horizon),
                    "gjr_garch": garch_volatility(garch, chain.horizon),
                    "jump": jump_model(scaled, known),
                }
                quantiles = filtered_simulation(garch, scaled, days, stored.spans)
            previous = [garch.params.to_numpy() * units]
            for name, signal in signals.items():
                inputs = np.column_stack([np.ones(stop), signal])
                (found,) = regression_probabilities(past, inputs, days, (5 * YEAR,))
                self.forecasts[name][part] = smooth(found)
            self.var[part] = -np.expm1(scale * quantiles)

    def compare(self, start, end):
        part = self._days(start, end)
        forecasts = {name: forecast[part] for name, forecast in self.forecasts.items()}
        titles = {name: name for name in forecasts}
        return compare(forecasts, self.stored.truth[part], self.stored.block, titles)

    def compare_var(self, start, end):
        part = self._days(start, end)
        stored = self.stored.take(part)
        models = {OURS: stored.var, "gjr_garch": self.var[part]}
        losses = {name: quantile_losses(stored.returns, var) for name, var in models.items()}
        return relative_losses(losses, stored.block)

    def _days(self, start, end):
        return np.isin(self.stored.dates, self.stored.between(start, end).dates)
