import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from scipy import stats

from decision import Linex, LinLin, risk_function
from decision.comparison.repeated.linear import Posteriors, Projection
from posteriors import (
    BetaBinomial,
    FiniteStates,
    GammaPoisson,
    InputError,
    NormalGamma,
    NormalMean,
    Probit,
    Regression,
    priors,
)

COIN = BetaBinomial(0, 10, priors.Beta(1, 1))
ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)), columns=["y", "x", "z"])
TRUTH = {"Intercept": 1, "x": [0, 2], "z": 0, "sigma": 2}


def assert_within_four_nses(table, name, exact):
    assert np.isfinite(table[f"{name}_nse"]).all()
    assert (abs(table[name] - exact) <= 4 * table[f"{name}_nse"] + 1e-9).all()


def test_a_proportion_against_the_exact_formulas():
    p, n = np.array([0, 0.1, 0.5, 0.8]), 10
    rules = {"share": "classical", "Laplace": COIN, "own": lambda x: (x[0] + 1) / (n + 2)}
    result = risk_function(COIN, rules, {"probability": p}, rng=1)
    share, laplace, own = (result.table.xs(rule, level="rule") for rule in rules)
    laplaces = (n * p * (1 - p) + (1 - 2 * p) ** 2) / (n + 2) ** 2
    assert_within_four_nses(share, "risk", p * (1 - p) / n)
    assert_within_four_nses(laplace, "risk", laplaces)
    assert_within_four_nses(laplace, "bias", (1 - 2 * p) / (n + 2))
    assert_within_four_nses(laplace, "variance", n * p * (1 - p) / (n + 2) ** 2)
    x = np.arange(n + 1)[:, None]
    low, high = stats.beta(x + 1, n - x + 1).interval(0.95)
    covered = (stats.binom.pmf(x, n, p) * ((low <= p) & (p <= high))).sum(axis=0)
    assert_within_four_nses(laplace, "coverage", covered)
    assert_within_four_nses(result.prior_risk, "risk", 1 / (6 * np.array([n, n + 2, n + 2])))
    assert_within_four_nses(result.prior_risk.loc[["Laplace"]], "coverage", 0.95)

    assert_allclose(own["risk"], laplace["risk"])  # the same data sets
    gap = result.difference("Laplace", "share").rename(columns={"nse": "difference_nse"})
    assert_within_four_nses(gap, "difference", laplaces - p * (1 - p) / n)
    assert json.loads(json.dumps(result.to_dict()))["table"][0]["probability"] == 0
    plt.close(result.plot())


def test_linear_rules_against_statsmodels():
    def by_statsmodels(y):
        result = sm.OLS(y, flat.x).fit()
        return result.params, *result.conf_int(0.1).T

    flat = Regression("y ~ x + z", ROWS, priors.Flat())
    rules = {"statsmodels": by_statsmodels, "classical": "classical", "flat": flat}
    result = risk_function(flat, rules, TRUTH, replications=70, level=0.9, rng=1)
    for rule in ("classical", "flat"):
        for table in (result.table, result.by_element):
            assert_allclose(table.xs(rule, level=1), table.xs("statsmodels", level=1), atol=1e-4)
    many = risk_function(flat, {"flat": flat}, TRUTH, rng=1).table
    assert_within_four_nses(many, "risk", 4 * np.trace(np.linalg.inv(flat.x.T @ flat.x)))
    assert_within_four_nses(many, "coverage", 0.95)


@settings(max_examples=12)
@given(st.integers(2, 9), st.sampled_from([0.0, 3.0, 40.0]), st.booleans())
def test_many_posteriors_at_once_are_those_that_the_model_samples(rows, mean, given_sigma):
    prior = priors.Normal(mean, sd=1, given_sigma=given_sigma)
    model = Regression("y ~ x + z", ROWS[:rows], prior, priors.ScaledChiSquare(s2=3, nu=3))
    exact = Posteriors(model, Projection(model.x), model.data[None], np.arange(3))
    draws = model.sample(rng=1).draws["coef"]
    for simulated, value in (
        (draws.expectation(), exact.expectation()),
        (draws.quantile(0.1), exact.quantile(0.1)),
    ):
        assert (abs(simulated.value - value[0]) < 4 * simulated.nse).all()


@pytest.mark.parametrize(
    ("loss", "exact"),
    [(LinLin(q=0.9), stats.norm.pdf(stats.norm.ppf(0.9)) / 2**0.5), (Linex(1), 0.25)],
)
def test_bayes_rules_follow_the_loss(loss, exact):
    model = NormalMean(0, 1, priors.Normal(0, sd=1))
    result = risk_function(model, {"Bayes": model}, loss=loss, replications=400, rng=1, n_jobs=1)
    assert_within_four_nses(result.prior_risk, "risk", exact)


def test_failures_are_reported_and_never_dropped():
    model = GammaPoisson(1, prior=priors.Jeffreys())
    rules = {
        "fragile": lambda x: 1 / int(x[0]),
        "none": GammaPoisson(1, 1, priors.Gamma(shape=0, rate=0)),
        "Bayes": model,
    }
    result = risk_function(model, rules, {"rate": [1, 50]}, replications=500, rng=1)
    failed = result.table.loc[(1, "fragile"), "failed"]
    assert abs(failed - 500 / np.e) < 4 * stats.binom(500, 1 / np.e).std()
    assert len(result.failures) == 2 * failed
    assert result.risk.isna().to_numpy().tolist() == [[True, True, False], [False] * 3]
    assert "ZeroDivisionError" in repr(result)
    assert result.without_failures().risk.notna().all(axis=None)


def test_a_probit_that_separates_has_no_classical_risk():
    model = Probit("I(y > 0) ~ 0 + x", ROWS, coef_prior=priors.Normal(0, sd=1))
    rules = {"classical": "classical", "Bayes": model}
    result = risk_function(model, rules, {"x": 30}, replications=3, draws=100, rng=1)
    assert result.risk.isna().iloc[0].tolist() == [True, False]
    assert result.failures["reason"].str.contains("does not exist").all()


def test_other_rules_and_more_replications_leave_the_data_alone():
    def estimates(rules, count):
        result = risk_function(COIN, rules, {"probability": 0.3}, replications=count, rng=1)
        return result.at_truths[0].answers[0, 0, :620]

    assert_allclose(estimates({"a": COIN}, 620), estimates({"a": COIN, "b": np.sum}, 1000))


@pytest.mark.parametrize(
    ("rules", "truths", "message"),
    [
        ({"a": priors.Flat()}, TRUTH, "give the model with that prior"),
        ({"a": COIN}, TRUTH, "same rows"),
        (["classical"], TRUTH, "dict of rules"),
        ({"a": "classical"}, {"x": 1, "sigma": 1}, r"no value for coef\[Intercept\], coef\[z\]"),
        ({"a": "classical"}, TRUTH | {"sigma": -1}, "outside its range"),
        ({"a": "classical"}, TRUTH | {"z": [1, 2, 3]}, "2, 3 values"),
        ({"a": "classical"}, {"coef": [1, 2], "sigma": 1}, r"needs \(3,\)"),
    ],
)
def test_bad_input(rules, truths, message):
    with pytest.raises(InputError, match=message):
        risk_function(Regression("y ~ x + z", ROWS), rules, truths)


def test_a_normal_mean_under_jeffreys_prior_has_the_t_interval():
    model = NormalGamma([1.0, 2, 3, 7], priors.Jeffreys())
    rules, truths = {"Bayes": model, "t": "classical"}, {"mean": 5, "sigma": 2}
    bayes, classical = risk_function(model, rules, truths, rng=1).table.to_dict("records")
    assert bayes == pytest.approx(classical)
    assert abs(bayes["risk"] - 1) < 4 * bayes["risk_nse"]
    assert abs(bayes["coverage"] - 0.95) < 4 * bayes["coverage_nse"]


def test_true_probabilities_must_sum_to_one():
    with pytest.raises(InputError, match="sum to 1"):
        risk_function(FiniteStates(list("ab")), {"c": "classical"}, {"probability": [0.1, 0.6]})
