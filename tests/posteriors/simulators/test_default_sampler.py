import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks import reference_models
from posteriors import InputError, Model, PositiveDefinite, Real


def sample(log_density, rng=1, **parameters):
    return Model(parameters=parameters, log_likelihood=log_density, vectorized=True).sample(rng=rng)


def assert_mean(draws, truth, reference_nse=0.0):
    mean = (1.0 * draws).expectation()
    assert mean.reliable, mean.doubts
    assert np.all(abs(mean.value - truth) < 4 * np.hypot(mean.nse, reference_nse))


@settings(max_examples=12)
@given(
    st.integers(-9, 9), st.integers(-9, 9), st.sampled_from([0, 0.9, -0.99999]), st.integers(0, 5)
)
def test_units_and_correlation_do_not_matter(first, second, correlation, distance):
    scale = 10.0 ** np.array([first, second])
    centre = scale * 10.0**distance

    def log_density(p):
        a, b = ((p["x"] - centre) / scale).T
        return -(a**2 + (b - correlation * a) ** 2 / (1 - correlation**2)) / 2

    x = sample(log_density, x=Real(2)).draws["x"]
    assert_mean((x - centre) / scale < -1, stats.norm.cdf(-1))
    assert np.all(x.expectation().rne > 0.3)


def test_the_neck_of_a_funnel_gets_its_share():
    def log_density(p):
        squares = ((p["x"] / 1e4 - 5) ** 2).sum(axis=1)
        return -(p["v"] ** 2) / 18 - 9 * p["v"] / 2 - squares * np.exp(-p["v"]) / 2

    assert_mean(sample(log_density, x=Real(9), v=Real()).draws["v"] < -5, stats.norm.cdf(-5 / 3))


def test_a_banana_is_followed_to_its_tips():
    fit = sample(
        lambda p: -(p["a"] ** 2) / 2 - 50 * (p["b"] - p["a"] ** 2) ** 2, a=Real(), b=Real()
    )
    assert_mean(fit.draws["a"] < -2, stats.norm.cdf(-2))


def test_cauchy_tails_are_reached():
    fit = sample(lambda p: -np.log1p(p["x"] ** 2), x=Real(3))
    assert_mean(fit.draws["x"] < -10, stats.cauchy.cdf(-10))


def test_distant_modes_get_their_weights_and_a_note():
    def log_density(p):
        left, right = (-((p["x"] - at) ** 2).sum(axis=1) / 2 for at in (-10, 10))
        return np.logaddexp(np.log(0.3) + left, np.log(0.7) + right)

    draws = sample(log_density, x=Real(3)).draws
    assert_mean(draws["x[0]"] < 0, 0.3)
    assert "at least 2 modes" in draws.notes[0]


def test_a_mode_on_an_undeclared_edge():
    assert_mean(
        sample(lambda p: np.where(p["x"] > 0, -1e3 * p["x"], -np.inf), x=Real(2)).draws, 1e-3
    )


@pytest.mark.parametrize(
    "prior",
    [
        stats.beta(0.2, 0.4),
        stats.poisson(4),
        stats.randint(1851, 1962),
        stats.dirichlet([1, 2, 3]),
        stats.norm([1, 2], 3),
        stats.multivariate_normal([1, 2], [[1, 0.5], [0.5, 1]]),
        stats.wishart(5, [[2, 1], [1, 1]]),
    ],
)
def test_with_no_data_the_posterior_is_the_prior(prior):
    draws = sample(lambda p: 0.0, x=prior).draws
    assert_mean(draws["x"], prior.mean() if callable(prior.mean) else prior.mean)
    assert not draws.notes


def test_labels_reach_the_draws():
    fit = sample(lambda p: -(p["b"] ** 2), b=Real(["age", "wage"]))
    assert list(fit.summary().index) == ["b[age]", "b[wage]"]
    assert PositiveDefinite(["a", "b"]).labels == [["a", "b"], ["a", "b"]]


@pytest.mark.parametrize(
    "log_density",
    [
        lambda p: -((p["a"] + p["b"]) ** 2),
        lambda p: -np.logaddexp(0, -p["a"]) - p["b"] ** 2,
        lambda p: -(p["a"] ** 2),
        lambda p: -np.log1p(p["a"] ** 2) / 2 - p["b"] ** 2,
    ],
)
def test_an_improper_posterior_never_passes_as_reliable(log_density):
    try:
        draws = sample(log_density, a=Real(), b=Real()).draws
    except InputError as error:
        assert "improper" in str(error)
    else:
        assert draws.sampling.doubts


def test_a_shape_beyond_the_sampler_is_right_or_says_that_it_is_not():
    def log_density(p):  # each coordinate sets the scale of the next
        x = p["x"]
        return -(x[:, 0] ** 2) / 18 - (x[:, :-1] + (x[:, 1:] * np.exp(-x[:, :-1])) ** 2 / 2).sum(1)

    try:
        mean = (1.0 * (sample(log_density, x=Real(4)).draws["x[0]"] > 3)).expectation()
    except InputError as error:  # its tails pass the largest floating-point number
        assert "improper" in str(error)
        return
    assert not mean.reliable or abs(mean.value - stats.norm.cdf(-1)) < 4 * mean.nse


@pytest.mark.parametrize("name", ["eight_schools", "centred", "kidiq", "hmm"])
def test_reference_posteriors(shared, name):
    if name == "centred":
        name, parts = "eight_schools", reference_models.eight_schools(shared, centred=True)
    else:
        parts = getattr(reference_models, name)(shared)
    draws = Model(**parts).sample(rng=1).draws
    if "z" in draws:
        draws = draws.map(
            lambda p: (
                {"theta": p["mu"][:, None] + p["tau"][:, None] * p["z"]}
                | {"mu": p["mu"], "tau": p["tau"]}
            )
        )
    truth = json.loads((shared / "draws" / f"posteriordb_{name}" / "mean_value.json").read_text())
    assert_mean(draws, truth["mean_value"], np.array(truth["mcse_mean"]))
