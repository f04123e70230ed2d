import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.tsa.statespace.sarimax import SARIMAX

from decision import LinLin, bayes_action
from posteriors import (
    Autoregressive,
    InputError,
    MarkovMixture,
    NormalMixture,
    Regression,
    StudentT,
)
from posteriors.simulators.target import take


@pytest.fixture(scope="module")
def series():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=160) * np.repeat([1, 4, 1, 4], 40)
    frame = pd.DataFrame({"x": rng.normal(size=160)}, pd.date_range("2020", periods=160))
    return frame.assign(y=frame.x + np.convolve(noise, [1, 0.6, 0.3])[:160])


@pytest.fixture(scope="module")
def markov(series):
    return Regression("y ~ 1", series[:120], errors=MarkovMixture(2)).sample(500, rng=1)


@pytest.mark.parametrize(
    "errors", [None, StudentT(), NormalMixture(2), MarkovMixture(2), Autoregressive(2)]
)
def test_exact_steps_and_totals_agree_with_simulated_paths(series, errors):
    fit = Regression("y ~ x", series[:150], errors=errors).sample(1500, rng=1)
    forecast = fit.forecast(4, series[150:154])
    paths = forecast.simulate()
    assert forecast.summary().index[0] == "y[2020-05-30 00:00:00]"
    for exact, simulated in [
        (forecast.quantile(0.05), paths.quantile(0.05)),
        (forecast.total().quantile(0.05), paths.map(lambda w: w.sum(axis=1)).quantile(0.05)),
    ]:
        assert np.all(abs(exact.value - simulated.value) < 4 * np.hypot(exact.nse, simulated.nse))
    if isinstance(errors, StudentT):
        with pytest.raises(InputError, match="infinite"):
            forecast.total().conditional().log_mgf(0.1)


def test_autoregressive_forecasts_are_the_kalman_filters(series):
    fit = Regression("y ~ x", series[:100], errors=Autoregressive(2)).sample(5, 1, rng=1)
    point, given = take(fit.batch, 2), fit.forecast(5, series[150:155], history=series[:150])
    fitted = point["coef"][0] + point["coef"][1] * series.x.to_numpy()
    kalman = SARIMAX(series.y.to_numpy()[:150] - fitted[:150], order=(2, 0, 0))
    expected = kalman.filter([*point["ar"], point["sigma"] ** 2]).get_forecast(5)
    steps = given.conditional()
    np.testing.assert_allclose(steps.mean()[2], fitted[150:155] + expected.predicted_mean)
    np.testing.assert_allclose(steps.variance()[2], expected.var_pred_mean)


def test_state_probabilities_match_a_sum_over_paths(markov, series):
    rows, batch = series[37:42], markov.batch
    paths = np.array(list(itertools.product(range(2), repeat=5)))
    errors = rows.y.to_numpy() - batch["coef"][..., None]
    weights = stats.norm.pdf(errors, batch["state_mean"][:, paths], batch["state_sd"][:, paths])
    weights = weights.prod(axis=2) * batch["state_probability"][:, paths[:, 0]]
    weights *= batch["transition"][:, paths[:, :-1], paths[:, 1:]].prod(axis=2)
    expected = (weights / weights.sum(axis=1, keepdims=True)).mean(axis=0) @ paths
    np.testing.assert_allclose(markov.state_probabilities(rows)[2], expected)
    filtered = markov.state_probabilities(series[37:50], smoothed=False)
    assert filtered[2].iloc[4] == pytest.approx(expected[-1])


def test_a_backtest_never_sees_its_own_day(markov, series):
    rolling = list(markov.forecasts(series[:125], steps=3))
    assert [day for day, _ in rolling] == series.index[120:123].tolist()
    for at, (_, forecast) in enumerate(rolling, 120):
        alone = markov.forecast(3, history=series[:at])
        assert forecast.total().cdf(-2).value == pytest.approx(alone.total().cdf(-2).value)
    one = markov.forecast(1)
    assert one.total().quantile(0.01).value == pytest.approx(one.quantile(0.01).value)


def test_a_refit_agrees_with_a_fresh_fit(markov, series):
    prior = markov.prior.coef, markov.prior.precision
    for end in (122, 160):
        fresh = Regression("y ~ 1", series[:end], *prior, MarkovMixture(2)).sample(500, rng=2)
        again = markov.refit(series[:end], rng=3)
        gap = again.forecast(1).quantile(0.05) - fresh.forecast(1).quantile(0.05)
        assert abs(gap.value) < 4 * gap.nse


def test_a_decision_from_a_forecast_pickles(markov):
    decision = bayes_action(LinLin(q=0.05), markov.forecast(1))
    assert pickle.loads(pickle.dumps(decision)).regret(0).value == decision.regret(0).value > 0


def test_forecasts_ask_for_what_they_need(series):
    fit = Regression("y ~ x", series).sample(10, rng=1)
    with pytest.raises(InputError, match="future values of x"):
        fit.forecast(2)
    with pytest.raises(InputError, match="one for each of 2 steps"):
        fit.forecast(2, series[:3])
    with pytest.raises(InputError, match="earlier start"):
        next(fit.forecasts(series))
