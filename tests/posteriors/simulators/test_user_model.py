import math

import numpy as np
import pytest
from scipy import stats

from posteriors import InputError, Model, Real, Whole, joint_distribution_test

Y = np.array([1.0, 2.0, 0.5])


def normal_model(**options):
    parts = {
        "parameters": {"m": Real(), "s": (0, None)},
        "log_prior": lambda p: -(p["m"] ** 2) / 2 + 3 * math.log(p["s"]) - 4 * p["s"],
        "log_likelihood": lambda p, y: -math.log(p["s"]) - ((y - p["m"]) / p["s"]) ** 2 / 2,
        "simulate_prior": lambda rng: {"m": rng.normal(), "s": rng.gamma(4) / 4},
        "simulate": lambda p, rng: rng.normal(p["m"], p["s"], 3),
        "data": Y,
    }
    return Model(**parts | options)


def draw_mean(p, y, rng, prior_precision=1):
    precision = prior_precision + len(y) / p["s"] ** 2
    return rng.normal(y.sum() / p["s"] ** 2 / precision, precision**-0.5)


def posterior_means():
    m, s = np.meshgrid(np.linspace(-5, 5, 401), np.linspace(0.02, 8, 400))
    density = stats.norm.pdf(m) * stats.gamma(4, scale=0.25).pdf(s)
    density *= np.prod([stats.norm.pdf(y, m, s) for y in Y], axis=0)
    return np.array([np.average(each, weights=density) for each in (m, s)])


@pytest.mark.parametrize("conditionals", [None, {"m": draw_mean}])
def test_the_posterior_matches_quadrature(conditionals):
    mean = (
        normal_model(conditionals=conditionals)
        .sample(draws=800, chains=2, rng=1)
        .draws.expectation()
    )
    assert np.all(abs(mean.value - posterior_means()) < 4 * mean.nse)
    assert mean.reliable


@pytest.mark.parametrize(
    ("options", "passes"),
    [
        ({}, True),
        ({"conditionals": {"m": draw_mean}}, True),
        ({"conditionals": {"m": lambda p, y, rng: draw_mean(p, y, rng, 0)}}, False),
        ({"log_prior": lambda p: -(p["m"] ** 2) / 2 + math.log(p["s"]) - 4 * p["s"]}, False),
    ],
)
def test_the_joint_distribution_test_finds_only_planted_mistakes(options, passes):
    assert joint_distribution_test(normal_model(**options), 100, 6, rng=1).passed == passes


def test_whole_numbers_pass_the_joint_distribution_test():
    model = Model(
        parameters={"k": Whole(lower=0, upper=4)},
        log_prior=lambda p: math.log(math.comb(4, p["k"])),
        simulate_prior=lambda rng: {"k": rng.binomial(4, 0.5)},
        log_likelihood=lambda p, y: -((y - p["k"]) ** 2) / 2,
        simulate=lambda p, rng: rng.normal(p["k"]),
        data=0.0,
    )
    assert joint_distribution_test(model, 100, 6, rng=1).passed


def test_a_seed_gives_the_same_draws_on_any_number_of_workers():
    import joblib

    alone = normal_model().sample(draws=50, rng=3).draws
    with joblib.parallel_config("threading"):
        shared = normal_model().sample(draws=50, rng=3, n_jobs=2).draws
    np.testing.assert_array_equal(alone.values, shared.values)
    np.testing.assert_allclose(
        alone.log_likelihood, stats.norm.logpdf(Y, *alone.values.T[..., None]).sum(1) + 2.7568156
    )


def test_a_vectorised_density_is_called_in_batches():
    sizes = []

    def log_density(p):
        sizes.append(len(p["x"]))
        return -(p["x"] ** 2)

    Model(parameters=["x"], log_likelihood=log_density, vectorized=True).sample(rng=1)
    assert np.mean(sizes) > 25


def test_predictions_by_a_distribution_and_by_simulation_agree():
    exact = normal_model(predict=lambda p, new: stats.norm(p["m"] + new, p["s"])).sample(500, rng=1)
    simulated = normal_model().sample(500, rng=2).predictive()
    gap = exact.predictive(10).cdf(11) - (1.0 * (simulated["x[0]"] <= 1)).expectation()
    assert abs(gap.value) < 4 * gap.nse


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameters": ["m", "s"]}, r"is nan at m = \S+, s = -.*declare the parameter's bounds"),
        ({"log_prior": lambda p: np.nan}, "is nan at m = 0, s = 1"),
        ({"log_prior": lambda p: -np.inf}, "zero at every point tried"),
        ({"log_prior": lambda p: None}, "returned None at m ="),
        ({"log_prior": lambda p: p["mean"]}, "no parameter 'mean'; choose from m, s"),
        ({"start": {"m": 0, "s": -1}}, "the start m = 0, s = -1 is outside the support"),
        ({"start": {"m": 0}}, "a value for each of m, s"),
        ({"start": {"m": [0, 1], "s": 1}}, r"shape \(2,\), not \(\)"),
        ({"parameters": {"m": 0.5}}, "parameter m is declared as 0.5"),
        ({"parameters": {"m": stats.norm(0, -1)}}, "arguments of norm are not valid"),
        ({"parameters": {"m": Real(999), "s": Real()}}, "1,000 free parameters"),
        ({"conditionals": {"z": draw_mean}}, "conditionals draws z"),
        ({"vectorized": True, "log_prior": lambda p: -(p["m"] ** 2).sum()}, "its own draw alone"),
        ({"vectorized": True, "log_prior": lambda p: np.zeros(3)}, "a row for each draw"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        normal_model(**options).sample(rng=1)


def test_a_sparse_dirichlet_prior_with_an_empty_cell():
    counts = np.array([5, 0, 20])
    model = Model(
        parameters={"p": stats.dirichlet([0.2] * 3)},
        log_likelihood=lambda p: counts * np.log(p["p"]),
        vectorized=True,
    )
    mean = model.sample(500, rng=1).draws["p"].expectation()
    assert (abs(mean.value - (counts + 0.2) / 25.6) < 4 * mean.nse).all()
