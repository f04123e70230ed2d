import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

from decision import ZeroOne, bayes_action, classical_fit, compare
from posteriors import (
    BetaBinomial,
    DiscretePrior,
    GammaExponential,
    GammaPoisson,
    InputError,
    NormalGamma,
    NormalMean,
    Regression,
    UniformPareto,
    joint_distribution_test,
)
from posteriors.priors import Beta, Gamma, Jeffreys, Normal, Pareto, ScaledChiSquare

# Each model, with its prior and the distribution of its data written again with SciPy.
CASES = [
    (BetaBinomial([3, 1], [5, 4], Beta(2, 3)), stats.beta(2, 3), lambda p: stats.binom([5, 4], p)),
    (
        GammaPoisson([3, 0], [2, 0.5], Gamma(shape=2, rate=3)),
        stats.gamma(2, scale=1 / 3),
        lambda rate: stats.poisson(rate * [2, 0.5]),
    ),
    (
        GammaExponential([0.5, 2], Gamma(shape=2, rate=3)),
        stats.gamma(2, scale=1 / 3),
        lambda rate: stats.expon(scale=1 / rate),
    ),
    (
        UniformPareto([1, 3], Pareto(shape=4, minimum=2)),
        stats.pareto(4, scale=2),
        lambda upper: stats.uniform(0, upper),
    ),
    (
        NormalMean([1, 2], [1, 3], Normal(1, sd=2)),
        stats.norm(1, 2),
        lambda m: stats.norm(m, [1, 3]),
    ),
]
CONJUGATE = Normal(1, sd=2, given_sigma=True), ScaledChiSquare(s2=4, nu=5)
NORMAL_GAMMA = NormalGamma([1, 2, 6], *CONJUGATE)
WORKERS = DiscretePrior([1], {0.5: 0.4, 0.1: 0.4, 0.2: 0.2}, lambda p: {0: 1 - p, 1: p})


def log_terms(distribution, data):
    return (getattr(distribution, "logpmf", None) or distribution.logpdf)(data)


@pytest.mark.parametrize(("model", "prior", "given"), CASES)
def test_posterior_and_evidence_against_quadrature(model, prior, given):
    grid = model.posterior.quantile(stats.norm.cdf(np.linspace(-7, 7, 2001)))
    terms = log_terms(given(grid[:, None]), model.data)
    joint = prior.pdf(grid) * np.exp(terms.sum(axis=1))
    evidence = integrate.simpson(joint, x=grid)
    fit = model.sample(rng=1)
    assert fit.log_marginal_likelihood().value == pytest.approx(np.log(evidence), abs=1e-5)
    assert_allclose(fit.posterior.to_scipy().pdf(grid), joint / evidence, rtol=1e-5)
    mean = integrate.simpson(joint * grid, x=grid) / evidence
    assert model.posterior.expectation() == pytest.approx(mean, rel=1e-5)
    simulated = fit.draws[model.parameter].expectation()
    assert abs(simulated.value - mean) < 4 * simulated.nse
    assert_allclose(model.pointwise_log_likelihood({model.parameter: grid}), terms, atol=1e-9)


@pytest.mark.parametrize("model", [*(case[0] for case in CASES), NORMAL_GAMMA, WORKERS])
def test_joint_distribution(model):
    assert joint_distribution_test(model, 100, 4, rng=1)


def test_published_values():
    assert WORKERS.posterior[0.5] == pytest.approx(5 / 7)  # Michaud's first example
    evidence = NormalMean([1, 2], 1, Normal(0, sd=1)).sample(rng=1).log_marginal_likelihood()
    assert evidence.value == pytest.approx(-3.387183, abs=1e-6)


def test_states_may_be_words():
    chances = pd.DataFrame({"works": [0.5, 0.1, 0.2], "idle": [0.5, 0.9, 0.8]}, ["a", "b", "c"])
    model = DiscretePrior("works", {"a": 0.4, "b": 0.4, "c": 0.2}, chances)
    best = bayes_action(ZeroOne(), model.sample().draws["state"])
    assert (best.action, best.risk) == ("a", pytest.approx(2 / 7))
    assert model.update(["idle"]).exact_log_evidence() == pytest.approx(np.log(0.168))
    with pytest.raises(InputError, match="'Works' is impossible"):
        model.update("Works").sample()


def test_normal_gamma_agrees_with_the_regression():
    regression = Regression("y ~ 1", {"y": NORMAL_GAMMA.data}, *CONJUGATE)
    assert NORMAL_GAMMA.exact_log_evidence() == pytest.approx(regression.exact_log_evidence())
    quantile = regression.sample(rng=1).draws["coef[Intercept]"].quantile(0.9)
    assert abs(NORMAL_GAMMA.posterior.to_scipy().ppf(0.9) - quantile.value) < 4 * quantile.nse


@given(st.lists(st.integers(1, 9), min_size=4, max_size=8), st.integers(2, 3))
def test_updating_in_steps_is_updating_at_once(data, cut):
    early, late = np.add(data[:cut], range(cut)), data[cut:]
    for make in (
        lambda x, prior: BetaBinomial(x, 12, prior),
        lambda x, prior: GammaPoisson(x, 2, prior),
        lambda x, prior: NormalMean(x, 2, prior),
        GammaExponential,
        UniformPareto,
    ):
        first, whole = make(early, Jeffreys()), make([*early, *late], Jeffreys())
        second = make(late, first.posterior)
        assert vars(second.posterior) == pytest.approx(vars(whole.posterior))
        steps = first.exact_log_evidence() + second.exact_log_evidence()
        assert steps == pytest.approx(whole.exact_log_evidence())


def test_a_posterior_of_mean_and_sigma_is_a_prior():
    first = NormalGamma([1, 2], Jeffreys())
    second = NormalGamma([6, 4], first.posterior)
    assert vars(second.posterior) == pytest.approx(vars(first.update([6, 4]).posterior))


@pytest.mark.parametrize(
    "model",
    [
        GammaExponential([1, 4, 2], Jeffreys()),
        UniformPareto([1, 4, 2], Jeffreys()),
        NormalMean([1, 4, 2], 2, Jeffreys()),
        NormalGamma([1, 4, 2], Jeffreys()),
    ],
)
def test_jeffreys_intervals_are_the_classical_ones(model):
    row = compare(model.sample(50, rng=1), level=0.9).iloc[0]
    exact = model.posterior.to_scipy().interval(0.9)
    assert_allclose([row["classical_low"], row["classical_high"]], exact)


def test_proportions_and_rates_beside_their_exact_intervals():
    row = compare(BetaBinomial(0, 10).sample(50, rng=1)).loc["probability"]
    assert (row["classical"], row["classical_high"]) == (0, pytest.approx(1 - 0.025**0.1))
    assert "edge" in row["note"]
    row = compare(GammaPoisson([3, 1], 4).sample(50, rng=1)).loc["rate"]
    assert row["classical"] == 0.5
    assert stats.poisson.cdf(4, 8 * row["classical_high"]) == pytest.approx(0.025)


def test_predictions_against_their_closed_forms():
    fit = BetaBinomial(7, 10, Beta(2, 2)).sample(rng=1)
    for chance, exact in (
        (fit.predictive(trials=20).cdf(10), stats.betabinom.cdf(10, 20, 9, 5)),
        (CASES[1][0].sample(rng=1).predictive(2).cdf(1), stats.nbinom.cdf(1, 5, 5.5 / 7.5)),
        (CASES[2][0].sample(rng=1).predictive().cdf(1), stats.lomax.cdf(1, 4, scale=5.5)),
        (CASES[3][0].sample(rng=1).predictive().cdf(1), 6 / 7 / 3),
    ):
        assert abs(chance.value - exact) < 4 * chance.nse
    plugged = classical_fit(fit).predictive(20).cdf(10)
    assert plugged.value == pytest.approx(stats.binom.cdf(10, 20, 0.7))


@pytest.mark.parametrize("make", [GammaExponential, UniformPareto, NormalGamma])
def test_default_priors_follow_the_units(make):
    plain, scaled = (make(np.array([1, 4, 2]) * unit).sample(50, rng=1) for unit in (1, 1e9))
    factor = 1e-9 if make is GammaExponential else 1e9
    assert_allclose(scaled.draws.values, factor * plain.draws.values)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: BetaBinomial(10, 7), "more successes than trials"),
        (lambda: BetaBinomial(0.7, 10), "whole numbers"),
        (lambda: BetaBinomial([1, np.nan]), "1 missing"),
        (lambda: BetaBinomial([1, 1], [2, 2, 2]), "3 values for 2"),
        (lambda: BetaBinomial(1, 2, Gamma(shape=1, rate=1)), "priors.Beta"),
        (lambda: BetaBinomial(0, 5, Beta(0, 0)).sample(), "improper prior"),
        (lambda: Beta(-1, 1), "positive number"),
        (lambda: GammaPoisson([1], 0), "exposure must be positive"),
        (lambda: GammaExponential([]), "no scale"),
        (lambda: NormalGamma([0.1] * 3, Jeffreys()).sample(), "improper prior"),
        (lambda: NormalGamma([1, 2], Normal(0, sd=1)), "given_sigma=True"),
        (lambda: NormalMean([1, 2], [1, 2]).update(3), "give it for the new"),
        (lambda: DiscretePrior([1], {0.5: 0.4}, stats.bernoulli), "sum to 1"),
        (lambda: DiscretePrior([1], {2: 1}, stats.bernoulli).sample(), "undefined in state 2"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_series_are_paired_and_predicted_by_label():
    values, sizes = pd.Series({"a": 1, "b": 3}), pd.Series({"b": 30, "a": 2})
    assert BetaBinomial(values, sizes).sizes.tolist() == [2, 30]
    assert NormalMean(values, sizes).posterior.mean == pytest.approx(1 + 2 / 226)
    means = GammaPoisson(values, sizes).sample(10, rng=1).predictive(sizes).expectation().value
    assert means["b"] == pytest.approx(15 * means["a"])
