from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import beta, logsumexp

from posteriors import (
    Draws,
    Fit,
    InputError,
    Model,
    NormalMixture,
    Ordered,
    Probit,
    Real,
    Regression,
    Whole,
    importance,
    priors,
)

GENERAL = ["importance", "bridge", "chib", "gelfand-dey"]
Y = np.array([1.0, 2.0])


def log_normal(x, mean=0.0, sd=1.0):
    return -(((x - mean) / sd) ** 2) / 2 - np.log(sd) - np.log(2 * np.pi) / 2


def location(**options):
    parts = {
        "parameters": {"m": stats.norm()},
        "log_likelihood": lambda p, y: log_normal(y, p["m"][:, None]),
        "data": Y,
        "vectorized": True,
    }
    return Model(**parts | options)


def assert_close(estimate, truth, rounding=0.0, nse_below=0.03):
    assert estimate.nse < nse_below, estimate
    assert abs(estimate.value - truth) <= 4 * estimate.nse + rounding


@pytest.mark.parametrize("method", ["auto", *GENERAL])
def test_a_normal_mean(method):
    assert_close(location().sample(rng=1).log_marginal_likelihood(method), -3.387183, 1e-6)


@pytest.mark.parametrize("method", ["auto", *GENERAL])
def test_a_separated_probit(method):
    fit = Probit(
        "y ~ 0 + x", {"x": [-2, -1, 1, 2], "y": [0, 0, 1, 1]}, priors.Normal(0, sd=1)
    ).sample(rng=1)
    assert_close(fit.log_marginal_likelihood(method), -1.3957, 5e-5)


@pytest.mark.parametrize("method", ["exact", *GENERAL])
def test_the_class_size_model(shared, method):
    model = Regression(
        "score4 ~ stratio + english + lunch + np.log(income)",
        pd.read_csv(shared / "data" / "ma_schools.csv"),
        priors.Zellner(710, sd=15),
        priors.ScaledChiSquare(s2=3 / 225, nu=1),
    )
    estimate = model.sample(rng=1).log_marginal_likelihood(method)
    assert_close(estimate, -805.81894, 5e-6, nse_below=0.01)
    assert estimate.notes == (f"Method: {method}.",)


@pytest.mark.parametrize("method", GENERAL)
@pytest.mark.parametrize("declared", [True, False])
def test_a_truncated_prior_is_normalised(method, declared):
    model = location(
        parameters={"m": Real(lower=1 if declared else None)},
        log_prior=lambda p: np.where(p["m"] > 1, -(p["m"] ** 2) / 2, -np.inf),
    )
    truth = -3.387183 + np.log(0.5) - stats.norm.logsf(1)
    estimate = model.sample(draws=1000, rng=1).log_marginal_likelihood(method)
    assert_close(estimate, truth, nse_below=0.05)
    assert "normalised here" in estimate.notes[-1]


@settings(max_examples=8)
@given(st.integers(-8, 8), st.floats(-3, 3))
def test_rescaling_the_data_changes_evidence_by_the_jacobian(power, shift):
    unit = 10.0**power
    model = location(
        parameters={"m": stats.norm(0, unit)},
        log_likelihood=lambda p, y: log_normal(y, p["m"][:, None], unit),
        data=(Y + shift) * unit,
    )
    truth = stats.multivariate_normal.logpdf(Y + shift, cov=np.eye(2) + 1) - 2 * np.log(unit)
    assert_close(model.sample(draws=500, rng=1).log_marginal_likelihood(), truth)


def test_one_fit_gives_one_answer_and_a_seed_another():
    fit = location().sample(draws=500, rng=1)
    assert fit.log_marginal_likelihood().value == fit.log_marginal_likelihood().value
    assert fit.log_marginal_likelihood().value != fit.log_marginal_likelihood(rng=1).value


@pytest.mark.parametrize("method", GENERAL)
def test_weighted_draws(method):
    fit = Fit(model := location(), importance(model, stats.t(4, 0, 2), rng=1))
    assert_close(fit.log_marginal_likelihood(method), -3.387183)


@pytest.mark.parametrize("method", ["auto", *GENERAL])
def test_a_whole_number_parameter(method):
    model = location(parameters={"m": stats.poisson(2)})
    k = np.arange(30)
    truth = logsumexp(stats.poisson(2).logpmf(k) + log_normal(Y, k[:, None]).sum(axis=1))
    assert isinstance(model.supports()["m"], Whole)
    estimate = model.sample(draws=1000, rng=1).log_marginal_likelihood(method)
    # A staircase gives the one-sided methods uneven weights, and they may say so.
    if estimate.reliable or method not in ("importance", "gelfand-dey"):
        assert_close(estimate, truth)


SAMPLE = np.array([-6.1, -5.4, 0.3, 0.5, 5.8, 6.6])


def mixture(centres, **options):
    """Three components of unit variance, with N(centres, 5^2) means and uniform weights."""

    def log_likelihood(p, y):
        terms = np.log(p["w"][:, None]) + log_normal(y[:, None], p["mean"][:, None])
        return np.logaddexp.reduce(terms, axis=2)

    parameters = {"mean": stats.norm(centres, 5), "w": stats.dirichlet([1, 1, 1])}
    parts = {"parameters": parameters, "log_likelihood": log_likelihood, "data": SAMPLE}
    return Model(**parts | options, vectorized=True)


def enumerated(centres):
    """Every assignment's log evidence, and a function that draws exactly from the posterior."""
    states = np.array(list(product(range(3), repeat=len(SAMPLE))))
    member = states[..., None] == np.arange(3)
    counts = member.sum(axis=1)
    precision = counts + 1 / 25
    means = ((member * SAMPLE[:, None]).sum(axis=1) + centres / 25) / precision
    logs = (log_normal(means, centres, 5) - log_normal(0, 0, precision**-0.5)).sum(axis=1)
    logs += log_normal(SAMPLE, np.take_along_axis(means, states, 1)).sum(axis=1)
    logs += np.log(np.array([1, 1, 2, 6, 24, 120, 720])[counts].prod(axis=1) * 2 / 40320)
    rng = np.random.default_rng(1)
    rows = rng.choice(len(states), 6000, p=np.exp(logs - logsumexp(logs)))
    weights = rng.gamma(counts[rows] + 1)
    mean = rng.normal(means[rows], precision[rows] ** -0.5)
    return logsumexp(logs), mean, weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("method", GENERAL)
@pytest.mark.parametrize("case", ["switching", "stuck", "unlike priors", "ordered"])
def test_mixture_evidence_matches_enumeration(method, case):
    centres = np.array([-3.0, 0, 4]) * (case == "unlike priors")
    truth, mean, weights = enumerated(centres)
    model = mixture(centres)
    if case in ("stuck", "ordered"):
        order = mean.argsort(axis=1)[:, [2, 0, 1] if case == "stuck" else slice(None)]
        mean, weights = (np.take_along_axis(each, order, 1) for each in (mean, weights))
    if case == "ordered":
        model = mixture(
            centres,
            parameters={"mean": Ordered(3), "w": stats.dirichlet([1, 1, 1])},
            log_prior=lambda p: log_normal(p["mean"], 0, 5).sum(axis=1) + np.log(6),
            normalized=True,
        )
    fit = Fit(model, Draws({"mean": mean, "w": weights}))
    assert_close(fit.log_marginal_likelihood(method, draws=4000), truth, nse_below=0.1)


def test_a_mixture_regression_matches_enumeration():
    # Given the states and the three precisions the data are normal, so only those need quadrature.
    y = np.array([-2.2, -1.9, 1.5, 2.4])
    nodes, weights = np.polynomial.legendre.leggauss(14)
    h, *own = np.meshgrid(
        *(stats.chi2(nu).ppf((nodes + 1) / 2) / nu for nu in (8, 6, 6)), indexing="ij"
    )
    weights, total = np.einsum("i,j,k", weights, weights, weights) / 8, 0.0
    for states in map(np.array, product(range(2), repeat=4)):
        noise = np.eye(4) / np.stack(own, axis=-1)[..., None, states]
        cov = 1 + (9 * (states[:, None] == states) + noise) / h[..., None, None]
        density = np.exp(-np.linalg.solve(cov, y) @ y / 2) / np.sqrt(np.linalg.det(2 * np.pi * cov))
        total += (weights * density).sum() * beta(1 + states.sum(), 5 - states.sum())
    prior = priors.Normal(0, sd=1), priors.ScaledChiSquare(s2=8, nu=8)
    fit = Regression("y ~ 1", {"y": y}, *prior, NormalMixture(2, mean_sd=3, nu=6)).sample(
        1000, rng=1
    )
    assert_close(fit.log_marginal_likelihood(), np.log(total), 0.002, nse_below=0.05)


@pytest.mark.parametrize("method", GENERAL)
def test_a_prior_with_a_spike_at_zero(method):
    # Each of two means is zero with probability 1/2, and otherwise standard normal.
    model = location(
        parameters={"m": Real(2)},
        log_prior=lambda p: np.log(0.5) + np.where(p["m"] == 0, 0, log_normal(p["m"])),
        log_likelihood=lambda p, y: log_normal(y, p["m"]),
        normalized=True,
    )
    spike, slab = stats.norm.pdf(Y), stats.norm.pdf(Y, 0, 2**0.5)
    rng = np.random.default_rng(1)
    m = rng.normal(Y / 2, 0.5**0.5, (8000, 2)) * (rng.random((8000, 2)) < slab / (spike + slab))
    estimate = Fit(model, Draws({"m": m})).log_marginal_likelihood(method)
    assert_close(estimate, np.log((spike + slab) / 2).sum())


def test_a_training_sample_cancels_an_improper_prior():
    # Given y1 under a flat prior, y2 ~ N(y1, 2).
    fit = location(parameters=["m"]).sample(draws=1000, rng=1)
    assert_close(fit.log_predictive_likelihood(1), log_normal(2, 1, 2**0.5))
    y = np.array([1.0, 2.0, 0.5, 4.0])
    flat = Regression("y ~ 1", {"y": y}, priors.Flat()).sample(draws=1000, rng=1)
    truth = stats.t.logpdf(y[3], 2, y[:3].mean(), y[:3].std(ddof=1) * (4 / 3) ** 0.5)
    for training in (3, 0.75, [0, 1, 2], y < 3):
        assert_close(flat.log_predictive_likelihood(training), truth, 1e-6)
    with pytest.raises(InputError, match="with a training sample of 1: "):
        flat.log_predictive_likelihood(1)


@pytest.mark.parametrize(
    "options",
    [
        {"parameters": ["m"]},
        {"parameters": ["m"], "log_prior": lambda p: 0.0},
        {"parameters": {"m": (0, None)}, "log_prior": lambda p: -np.log(p["m"])},
    ],
)
def test_an_improper_prior_is_refused(options):
    fit = Fit(location(**options), Draws({"m": np.linspace(1, 2, 500)}))
    with pytest.raises(InputError, match=r"improper prior.*training"):
        fit.log_marginal_likelihood()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.log_marginal_likelihood("harmonic"), "method must be one of"),
        (lambda fit: fit.log_marginal_likelihood("exact"), "no exact marginal likelihood"),
        (lambda fit: fit.log_marginal_likelihood(), "too few"),
        (lambda fit: fit.log_predictive_likelihood(2), "some but not all of the 2"),
        (lambda fit: fit.log_predictive_likelihood([-1]), "some but not all"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(location().sample(draws=10, rng=1))


def test_arviz_loo_matches_the_exact_leave_one_out_density():
    arviz = pytest.importorskip("arviz")
    y = stats.norm.ppf(np.linspace(0.05, 0.95, 30))
    loo = arviz.loo(location(data=y).sample(draws=1000, rng=1).to_arviz())
    truth = log_normal(y, (y.sum() - y) / 30, (1 + 1 / 30) ** 0.5).sum()
    assert (loo.elpd if hasattr(loo, "elpd") else loo.elpd_loo) == pytest.approx(truth, abs=0.1)
