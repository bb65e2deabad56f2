"""GJR-GARCH(1,1) with Student's t errors, refitted each January on the bars before it."""

import warnings

import numpy as np
from arch import arch_model
from numba import njit

from kohmap.features.settings import YEAR
from kohmap.model.sample.levels import VAR_LEVELS

PATHS = 5000
LEVELS = (*VAR_LEVELS, 1 - VAR_LEVELS[0])
# The mean, omega, alpha, gamma, beta and the degrees of freedom, for returns of variance near 1.
GARCH_STARTS = [
    np.array([0, omega, alpha, 0.02, 0.985 - alpha, 5])
    for omega in (1e-2, 1e-4, 1e-6)
    for alpha in (0.05, 0.12)
]


def yearly_fits(returns, stored):
    """For each year: a mask of its snapshots, the returns so far, their scale, and the fit."""
    years, previous = stored.dates.astype("datetime64[Y]"), []
    for year in np.unique(years):
        days = stored.days[years == year]
        # The optimisers expect values near 1.
        scale = returns[: days[0] + 1][-5 * YEAR :].std()
        scaled, units = returns[: days[-1] + 1] / scale, np.array([scale, scale**2, 1, 1, 1, 1])
        with warnings.catch_warnings(action="ignore"):
            fit = fit_garch(scaled, days[0] + 1, [parameters / units for parameters in previous])
        previous = [fit.params.to_numpy() * units]
        yield years == year, scaled, scale, fit


def garch_var(stored):
    """Its VaR of a long and of a short position, shaped like the stored ones."""
    returns = np.diff(np.log(stored.history.closes), prepend=np.log(stored.history.closes[0]))
    changes = np.concatenate([
        np.expm1(scale * filtered_simulation(fit, scaled, stored.days[part], stored.spans))
        for part, scaled, scale, fit in yearly_fits(returns, stored)
    ])  # fmt: skip
    return {"long": -changes[:, :, :-1], "short": changes[:, :2, -1:]}


def fit_garch(returns, known, previous):
    """`previous` holds last year's parameters, if any.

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
