import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression, Ridge

from kohmap.data.simulated import simulate_market
from kohmap.features.phases import find_phases
from kohmap.features.prices import Prices
from kohmap.model.evaluation.baselines import regime_baselines, trend_baselines
from kohmap.model.evaluation.memo import Memo
from kohmap.model.evaluation.regressions import _fit_logistic, volatility_inputs
from kohmap.model.evaluation.scoring import smooth
from kohmap.views.scorecard import past_of
from kohmap.views.track_record import forecasts_of
from tests.model.evaluation.scored import backfill

WINDOW, HORIZON = 600, 10
SETTINGS = f"[features]\nwindow = {WINDOW}\n[regime]\nhorizon = {HORIZON}"


@pytest.fixture(scope="module")
def market():
    return simulate_market(1300, seed=3).bars


@pytest.fixture(scope="module")
def chain(market, tmp_path_factory):
    return backfill(tmp_path_factory.mktemp("baselines"), market, SETTINGS)


def all_forecasts(chain, chosen=None):
    chosen = np.arange(len(chain.days)) if chosen is None else chosen
    past = past_of(chain)
    trends = trend_baselines(past, find_phases(past.prices), chain.days["bar"].to_numpy()[chosen])
    return regime_baselines(forecasts_of(chain).take(chosen), past) | {
        f"trend {k}": v for k, v in trends.items()
    }


def volatility(market, first, last):
    """Of the returns of rows first to last."""
    closes = market["close"].to_numpy()[max(first, 1) - 1 : last + 1]
    return np.sqrt(252 * np.mean(np.diff(np.log(closes)) ** 2))


def regime(value, day):
    return int(value >= day.cut_low) + int(value >= day.cut_high)


def test_all_are_probabilities(chain):
    for name, forecast in all_forecasts(chain).items():
        assert forecast.min() > 0, name
        assert_allclose(forecast.sum(axis=1), 1, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("kept", [700, 1043])
def test_later_bars_change_no_earlier_forecast(market, chain, tmp_path, kept):
    other = simulate_market(1300, seed=4).bars
    other *= market["close"].iloc[kept] / other["close"].iloc[kept]
    other.iloc[:kept] = market.iloc[:kept]
    changed = all_forecasts(backfill(tmp_path, other, SETTINGS))
    earlier = all_forecasts(chain.as_of(market.index[kept - 1].date()))
    for name, forecast in all_forecasts(chain).items():
        count = len(earlier[name])
        assert_allclose(changed[name][:count], forecast[:count], rtol=0, atol=1e-12, err_msg=name)
        assert_allclose(earlier[name], forecast[:count], rtol=0, atol=1e-12, err_msg=name)
        # Moving thresholds keep the frequencies at 40, 40 and 20%.
        moved = np.abs(changed[name][count:] - forecast[count:]).max()
        assert moved > 0.01 or name == "frequencies", name


def test_the_memo_of_the_day_before_changes_no_forecast(market, chain):
    memo, recalled = Memo(), 0
    for day in market.index[1000:1025]:  # across a refit
        then, memo = chain.as_of(day.date()), Memo(memo.used)
        stored = forecasts_of(then).matured()
        afresh = regime_baselines(stored, past_of(then))
        for name, forecast in regime_baselines(stored, past_of(then, memo)).items():
            assert_array_equal(forecast, afresh[name], err_msg=name)
        recalled += memo.used.keys() == memo.earlier.keys()
    assert recalled >= 21


def test_a_forecast_does_not_depend_on_which_days_are_asked_for(chain):
    chosen = np.r_[300:330, 555:700]
    whole = all_forecasts(chain)
    for name, forecast in all_forecasts(chain, chosen).items():
        assert_allclose(forecast, whole[name][chosen], atol=1e-3 if name == "logistic" else 1e-12)


@pytest.mark.parametrize("index", [0, 333, -1])
def test_persistence_is_a_frequency_table(market, chain, index):
    day = chain.day(index)

    def state(row, judged_on):
        value = volatility(market, row - HORIZON + 1, row)
        return (value >= chain.by_bar.stack("cut_low", "cut_high")[judged_on]).sum()

    every = np.bincount([state(row, day.bar) for row in range(HORIZON, day.bar + 1)[-1260:]])
    alike, today = np.zeros(3), state(day.bar, day.bar)
    for row in range(max(40, day.bar + 1 - WINDOW), day.bar + 1 - HORIZON):
        alike[state(row + HORIZON, row)] += state(row, row) == today
    expected = [every / every.sum(), (alike + every / every.sum()) / (alike.sum() + 1)]
    found = all_forecasts(chain)
    assert_allclose(
        [found["frequencies"][index], found["persistence"][index]],
        smooth(np.array(expected)),
        atol=0.003,
    )


def test_the_cell_counts_earlier_snapshots_by_their_nearness(market, chain):
    index, counts = 21 * 35, np.zeros(3)
    day = chain.day(index)
    for earlier in map(chain.day, range(index + 1 - WINDOW, index + 1 - HORIZON)):
        steps = np.hypot(earlier.row - day.row, earlier.col - day.col)
        followed = regime(volatility(market, earlier.bar + 1, earlier.bar + HORIZON), earlier)
        counts[followed] += np.exp(-0.5 * (steps / (5 / 8)) ** 2)
    counts += 10 * np.array([day.base_calm, day.base_normal, day.base_stress])
    assert_allclose(all_forecasts(chain)["cell"][[index]], smooth(counts[None] / counts.sum()))


def test_a_very_long_history_is_refitted_less_often_and_never_ahead(chain):
    past = past_of(chain)
    days = past.first_day + np.arange(20_000)
    fitted_on = past.fitted_on(days, 21)
    assert set(np.diff(fitted_on[:7560])) == {0, 21}
    assert set(np.diff(fitted_on[7560:])) == {0, 504}
    assert (fitted_on <= days).all()


@pytest.mark.parametrize("index", [0, 20, 21, 700])
def test_har_is_a_regression_with_empirical_residuals(market, chain, index):
    day = chain.day(index)
    fitted_on = day.bar - index % 21
    rows = range(max(22, fitted_on + 1 - WINDOW), fitted_on + 1 - HORIZON)

    def inputs(row):
        return np.log([volatility(market, row - days + 1, row) for days in (5, 22, 66, 250)])

    known = [inputs(row) for row in rows]
    targets = np.log([volatility(market, row + 1, row + HORIZON) for row in rows])
    model = Ridge(alpha=10).fit(known, targets)
    scenarios = np.exp(model.predict([inputs(day.bar)]) + targets - model.predict(known))
    counts = np.bincount([regime(value, day) for value in scenarios], minlength=3) + 1 / 3
    assert_allclose(all_forecasts(chain)["har"][[index]], smooth(counts[None] / counts.sum()))


@pytest.mark.parametrize("index", [504, 620])
def test_the_logistic_baseline_reads_volatility_against_the_days_own_thresholds(chain, index):
    past, bar = past_of(chain), chain.day(index).bar
    fitted_on = bar - index % 126
    rows = slice(max(22, fitted_on + 1 - WINDOW), fitted_on + 1 - HORIZON)
    inputs = volatility_inputs(past.prices)[1]
    inputs[:, 1:] -= inputs[rows, 1:].mean(axis=0)
    labels = np.digitize(past.outcomes[rows], past.thresholds[fitted_on])
    model = LogisticRegression(C=1 / 5, fit_intercept=False, tol=1e-9).fit(inputs[rows], labels)
    inputs[bar, 1:] -= np.log(past.thresholds[bar] / past.thresholds[fitted_on]).mean()
    expected = smooth(model.predict_proba(inputs[[bar]]))
    assert_allclose(all_forecasts(chain)["logistic"][[index]], expected, atol=1e-3)


@pytest.mark.parametrize("count", [0, 3, 2000])
@pytest.mark.parametrize("start", [0, 5])
def test_the_logistic_fit_finds_scikit_learns_optimum_from_any_start(count, start):
    random = np.random.default_rng(count)
    inputs = np.column_stack([np.ones(count), random.normal(size=(count, 3))])
    labels = np.digitize(inputs[:, 1] + 0.1 * random.normal(size=count), [0, 1])
    slopes = _fit_logistic(inputs.T, 0, labels, start * random.normal(size=(2, 4)))
    model = LogisticRegression(C=1 / 5, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    model.fit(np.vstack([inputs, np.zeros((3, 4))]), [*labels, 0, 1, 2])  # zeros name all classes
    assert_allclose(slopes, model.coef_[1:] - model.coef_[0], atol=1e-4)


def test_the_200_day_average_counts_confirmed_days_only(market, chain):
    index = 1031
    bar = chain.day(index).bar
    seen = market.iloc[: bar + 1]
    phase = find_phases(Prices(seen)).phase
    above = (seen["close"] > seen["close"].rolling(200).mean()).to_numpy()
    rows = [r for r in range(bar + 1 - WINDOW, bar + 1) if phase[r] >= 0 and above[r] == above[bar]]
    counts = np.bincount(phase[rows], minlength=2) + 0.5
    assert_array_equal(
        all_forecasts(chain)["trend average_200"][[index]], smooth(counts[None] / counts.sum())
    )
