from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from decision import LinLin, bayes_action, expected_shortfall, value_at_risk
from posteriors import (
    Draws,
    InputError,
    MarkovMixture,
    MultivariateReturns,
    Predictive,
    Regression,
    RegressionFit,
    pool,
    priors,
    reweight,
)
from posteriors.accuracy import Sampling
from posteriors.draws.variable import Axes
from posteriors.prediction import ConditionalNormal
from posteriors.prediction.student import ConditionalStudentT


def both(**arguments):
    return value_at_risk(**arguments).value, expected_shortfall(**arguments).value


@pytest.mark.parametrize(("level", "answer"), [(0.9, (9, 10)), (0.75, (8, 9.2))])
def test_ten_losses(level, answer):
    assert both(losses=np.arange(1, 11), level=level) == pytest.approx(answer)


def test_returns_as_a_vector_or_as_columns():
    returns = -np.arange(1.0, 101)
    assert both(returns=returns) == pytest.approx((95, 98))
    var, shortfall = both(returns=pd.DataFrame({"a": returns, "b": 2 * returns}))
    assert var.to_dict() == {"a": 95, "b": 190}
    assert shortfall.to_dict() == pytest.approx({"a": 98, "b": 196})


def test_weights_count():
    draws = Draws([0, 1, 10], weights=[0.7, 0.2, 0.1], exact=True)
    assert both(losses=draws, level=0.8) == pytest.approx((1, 5.5))


@given(st.lists(st.integers(-50, 50), min_size=2, max_size=30), st.floats(0.5, 0.99))
def test_they_are_the_linlin_action_and_the_least_of_the_excess_formula(values, level):
    draws, w = Draws(values, exact=True), np.array(values)
    var, shortfall = both(losses=draws, level=level)
    assert var == bayes_action(LinLin(q=level), draws).action
    least = min(t + np.maximum(w - t, 0).mean() / (1 - level) for t in w)
    assert shortfall == pytest.approx(least, abs=1e-9)


def test_scipy_distributions_are_exact():
    t = stats.t(5, scale=0.6**0.5)
    assert value_at_risk(returns=t, level=0.99).value == pytest.approx(2.6065, abs=5e-5)
    tail = stats.norm.pdf(stats.norm.ppf(0.975)) / 0.025
    assert expected_shortfall(losses=stats.norm(1, 2), level=0.975).value == pytest.approx(
        1 + 2 * tail
    )
    with pytest.raises(InputError, match="infinite"):
        expected_shortfall(returns=stats.cauchy())


@pytest.mark.parametrize("df", [None, 3.0])
@pytest.mark.parametrize(
    ("name", "value"),
    [("losses", None), ("returns", 50), ("log_returns", None), ("log_returns", 50)],
)
def test_a_predictive_distribution_is_integrated(name, value, df):
    cells = np.full(30, 0.01), np.full(30, 0.2)
    conditional = ConditionalStudentT(*cells, np.full(30, df)) if df else ConditionalNormal(*cells)
    predictive = Predictive(lambda rows, outcome: conditional, Sampling(1, 30), Axes(), 0)
    law = stats.t(df, 0.01, 0.2) if df else stats.norm(0.01, 0.2)

    def loss(tail):
        if name == "losses":
            return law.isf(tail)
        compounded = name == "log_returns" and value
        return -(value or 1) * (np.expm1(law.ppf(tail)) if compounded else law.ppf(tail))

    wanted = loss(0.05), integrate.quad(loss, 0, 0.05)[0] / 0.05
    assert both(**{name: predictive}, value=value) == pytest.approx(wanted, rel=1e-6)


def test_the_errors_match_theory():
    draws, z = np.random.default_rng(1).standard_normal(200_000), stats.norm.ppf(0.95)
    var, shortfall = value_at_risk(losses=draws), expected_shortfall(losses=draws)
    first = stats.norm.pdf(z) - z * 0.05
    second = (1 + z * z) * 0.05 - z * stats.norm.pdf(z)
    assert var.nse == pytest.approx((0.0475 / 2e5) ** 0.5 / stats.norm.pdf(z), rel=0.2)
    assert shortfall.nse == pytest.approx(((second - first**2) / 2e5) ** 0.5 / 0.05, rel=0.1)


def test_horizons_add_log_returns_and_compound_returns():
    paths = Draws(np.array([[-0.1, -0.1, 9], [0.1, 0.1, 9], [0, 0, 9], [0, 0.2, 9]]), exact=True)
    assert value_at_risk(log_returns=paths, horizon=2).value == pytest.approx(0.2)
    assert value_at_risk(returns=paths, horizon=2, value=100).value == pytest.approx(19)
    with pytest.raises(InputError, match="column for each period"):
        value_at_risk(returns=paths, horizon=4)


def test_a_fit_gives_a_smaller_error_than_its_simulated_outcomes():
    days = pd.DataFrame({"r": 0.01 * np.random.default_rng(2).standard_normal(500)})
    fit = Regression("r ~ 1", days).sample(rng=1)
    for measure in (value_at_risk, expected_shortfall):
        exact = measure(log_returns=fit, horizon=10, value=1e6)
        rough = measure(log_returns=fit.forecast(10).simulate(), horizon=10, value=1e6)
        assert abs(exact.value - rough.value) < 4 * rough.nse
        assert exact.nse < rough.nse / 5


def test_thin_or_wild_tails_are_not_reliable():
    rng = np.random.default_rng(3)
    for measure in (value_at_risk, expected_shortfall):
        assert not measure(losses=rng.standard_normal(100), level=0.999).reliable
    assert not expected_shortfall(losses=rng.standard_cauchy(4000)).reliable
    assert "prices" in value_at_risk(returns=100 + rng.random(500)).notes[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"returns": [1, 2], "level": 0.05}, "pass 0.95"),
        ({"returns": [1, 2], "level": 95}, "pass 0.95"),
        ({}, "exactly one"),
        ({"returns": [1, 2], "losses": [1, 2]}, "exactly one"),
        ({"returns": [1, 2], "value": -5}, "short position"),
        ({"returns": [1, np.nan]}, "1 NaN"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        value_at_risk(**arguments)


# Geweke's Example 7.3.2, from 16 plain Gibbs chains of 60,000: return at risk in percent and
# its NSE, for 1 day at 95% and 99%, then for 10 days. The last row is by quadrature.
RETURN_AT_RISK = {
    "1984-07-02": [(1.2379, 0.0002), (1.8263, 0.0003), (3.971, 0.004), (6.282, 0.008)],
    "1984-08-03": [(1.802, 0.002), (2.738, 0.002), (5.435, 0.005), (8.346, 0.006)],
    "1984-12-07": [(1.2216, 0.0002), (1.7906, 0.0003), (3.904, 0.002), (6.150, 0.004)],
    "normal": [(1.4475, 3e-5), (2.0618, 3e-5), (4.3619, 3e-5), (6.3095, 3e-5)],
}


def test_return_at_risk_in_1984(shared):
    days = pd.read_csv(shared / "data" / "sp500_1978_1984.csv", index_col="date", parse_dates=True)
    prior = priors.Normal(sd=1e-3), priors.ScaledChiSquare(s2=1e-3, nu=5)
    markov, normal = (
        Regression("log_return ~ 1", days, *prior, errors).sample(1500, rng=1)
        for errors in (MarkovMixture(3, mean_sd=1), None)
    )
    for day, row in RETURN_AT_RISK.items():
        fit, history = (normal, days) if day == "normal" else (markov, days[:day])
        for (steps, level), (truth, nse) in zip(product((1, 10), (0.95, 0.99)), row, strict=True):
            total = fit.forecast(steps, history=history).total()
            found = 100 * value_at_risk(log_returns=total, level=level)
            assert abs(found.value - truth) < 4 * np.hypot(found.nse, nse)


def test_a_markov_mixture_with_known_parameters():
    """Example 7.3.1: the invariant distribution, no mean given any past, and the value at risk."""
    moves = np.array([[0.95, 0.03, 0.02], [0.10, 0.54, 0.36], [0.05, 0.57, 0.38]])
    means, sds, errors = np.array([0.0, 2, -3]), np.array([1.0, 2, 3]), MarkovMixture(3)
    (shares,) = errors.occupancy(moves[None])
    assert shares == pytest.approx([0.6154, 0.2308, 0.1538], abs=5e-5)
    point = {"coef": [0.0], "sigma": 1.0, "state_mean": means, "state_sd": sds}
    point |= {"transition": moves, "state_probability": shares}
    known = Draws({name: np.array([value]) for name, value in point.items()}, exact=True)
    fit = RegressionFit(Regression("y ~ 1", {"y": [0.3, -1, -9]}, errors=errors), known, 0)
    chances = shares
    for y in (0.3, -1, -9):
        chances = chances * stats.norm.pdf(y, means, sds)
        chances = chances / chances.sum() @ moves
    assert fit.forecast(3).expectation().value.tolist() == pytest.approx([0, 0, 0], abs=1e-12)
    var = value_at_risk(returns=fit, horizon=1, level=0.99)
    assert chances @ stats.norm.cdf(-var.value, means, sds) == pytest.approx(0.01)


def test_parameters_and_assets_are_never_taken_for_periods():
    rng = np.random.default_rng(4)
    days = pd.DataFrame({"r": 0.01 * rng.standard_normal(200)})
    fit = Regression("r ~ 1", days).sample(200, rng=1)
    pooled, alone = pool([fit, fit], [1, 3]), value_at_risk(log_returns=fit, horizon=2)
    assert value_at_risk(log_returns=pooled, horizon=2).value == pytest.approx(alone.value)
    joint = MultivariateReturns(days, np.inf).sample(50, rng=1)
    for outcome, horizon, message in [
        (pooled, None, "add horizon="),
        (joint, None, "scenarios"),
        (joint, 2, "scenarios"),
        (rng.standard_normal((99, 2, 3)), 2, "nothing else"),
        ({"mean": np.zeros(99), "path": np.ones((99, 2))}, 2, "nothing else"),
        (stats.norm(), 2, "whole horizon"),
    ]:
        with pytest.raises(InputError, match=message):
            value_at_risk(log_returns=outcome, horizon=horizon)


def test_reweighted_draws_are_draws():
    z = np.random.default_rng(5).standard_normal(4000)
    found = value_at_risk(losses=reweight(z, -z * z / 2, old=0 * z))
    assert abs(found.value - stats.norm.ppf(0.95) / 2**0.5) < 4 * found.nse


def test_rare_changes_of_regime_are_no_heavy_tail():
    rng = np.random.default_rng(6)
    turbulent = rng.random(4000) < 0.01
    sds = np.where(turbulent, 0.05, 0.01) * rng.lognormal(0, 0.02, 4000)
    given = ConditionalNormal(np.zeros(4000), sds)
    paths = Predictive(lambda rows, _: given, Sampling(1, 4000), Axes(), 0)
    var = value_at_risk(log_returns=paths, level=0.99)
    # Each path that turns turbulent adds its own chance of the tail, less that of a calm one.
    chances = stats.norm.cdf(-var.value / sds)
    density = stats.norm.pdf(var.value, 0, sds).mean()
    assert var.nse == pytest.approx(chances.std() / 4000**0.5 / density, rel=0.15)
    assert expected_shortfall(log_returns=paths, level=0.99, value=1).reliable
