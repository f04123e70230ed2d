import numpy as np
import pytest
from scipy import stats

from posteriors import (
    Draws,
    InputError,
    MetropolisStep,
    Real,
    acceptance,
    concentrated,
    direct,
    gibbs,
    importance,
    laplace,
    metropolis,
)

GAMMA = {"parameters": {"x": (0, None)}, "vectorized": True, "rng": 1}


def gamma_3(p):
    return 2 * np.log(p["x"]) - p["x"]


def assert_mean(draws, truth):
    mean = draws.expectation()
    assert mean.reliable, mean.doubts
    assert np.all(abs(mean.value - truth) < 4 * mean.nse)


@pytest.mark.parametrize(
    "simulate",
    [
        lambda: metropolis(gamma_3, **GAMMA),
        lambda: metropolis(gamma_3, moves="random walk", **GAMMA),
        lambda: metropolis(gamma_3, moves="independence", **GAMMA),
        lambda: metropolis(gamma_3, moves="independence", source=stats.t(4, 3, 2), **GAMMA),
        lambda: importance(gamma_3, **GAMMA),
        lambda: importance(gamma_3, antithetic=True, **GAMMA),
        lambda: importance(gamma_3, stats.t(4, 3, 2), **GAMMA),
        lambda: importance(gamma_3, {"x": stats.expon(0, 3)}, antithetic=True, **GAMMA),
        lambda: acceptance(gamma_3, stats.expon(0, 3), **GAMMA),
        lambda: acceptance(gamma_3, stats.expon(0, 3), np.log(27) - 2, **GAMMA),
        lambda: direct({"x": stats.gamma(3)}, rng=1),
    ],
)
def test_every_simulator_gives_a_gamma_its_moments(simulate):
    x = simulate()["x"]
    assert_mean(x, 3)
    assert_mean(np.log(x), 1.5 - np.euler_gamma)
    assert_mean((x - 3) ** 2, 3)


def test_a_bare_density_takes_the_form_of_its_start_or_source():
    assert_mean(metropolis(lambda x: -((x - [1, 2]) ** 2).sum(), [0, 0], draws=500, rng=1), [1, 2])
    assert_mean(metropolis(lambda p: -((p["a"] - 4) ** 2), {"a": 0}, draws=500, rng=1)["a"], 4)
    assert_mean(acceptance(lambda x: np.log(x), stats.uniform(), draws=2000, rng=1), 2 / 3)


def test_dominant_weights_are_diagnosed():
    draws = importance(lambda x: -(x**2) / 200, stats.norm(), vectorized=True, rng=1)
    assert "Pareto k" in draws.notes[0]
    assert not draws.expectation().reliable


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: acceptance(gamma_3, stats.expon(0, 3), 0.0, **GAMMA), "exceeded at x = "),
        (lambda: acceptance(gamma_3, stats.expon(0, 3), 40.0, **GAMMA), "only 0 of "),
        (lambda: importance(gamma_3, stats.uniform(0, 5), **GAMMA), "never reaches"),
        (lambda: importance(gamma_3, {"y": stats.norm()}, **GAMMA), "for each of x"),
        (lambda: importance(np.log, stats.norm(), rng=1), "is nan at x = -"),
        (lambda: metropolis(gamma_3), "needs parameters="),
        (lambda: metropolis(gamma_3, moves="slice", **GAMMA), "moves must be one of"),
        (lambda: metropolis(gamma_3, draws=0, **GAMMA), "draws must be a whole number"),
        (lambda: direct(stats.norm(), 11, antithetic=True), "must be even"),
        (lambda: direct(3.0), "frozen SciPy distribution"),
        (lambda: laplace(lambda x: x, 0.0, rng=1), "no smooth peak"),
        (lambda: gibbs({"a": lambda p, rng: np.nan}, {"a": 1}), "block for a gave nan at a = 1"),
        (lambda: gibbs({"a": lambda p, rng: 1}, {"b": 1}), "no block draws b"),
        (lambda: gibbs({"a": MetropolisStep(len, Real(lower=0))}, {"a": -1}), "zero at a = -1"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_nse_credits_antithetic_pairs():
    # exp(U) and exp(1 - U) have covariance e - (e - 1)^2.
    variance = (np.e**2 - 1) / 2 - (np.e - 1) ** 2
    paired = (variance + np.e - (np.e - 1) ** 2) / 10_000
    mean = np.exp(direct(stats.uniform(), antithetic=True, rng=1)).expectation()
    assert mean.nse == pytest.approx(paired**0.5, rel=0.1)
    assert abs(mean.value - (np.e - 1)) < 4 * mean.nse


def test_laplace_is_exact_for_a_normal_and_stirling_for_a_gamma():
    cov = np.array([[4e6, 1.9], [1.9, 1e-6]])
    precision, centre = np.linalg.inv(cov), np.array([1e5, -1])
    normal = laplace(lambda x: -(x - centre) @ precision @ (x - centre) / 2, [0, 0], rng=1)
    np.testing.assert_allclose(normal.mode["x"], centre, rtol=1e-6)
    np.testing.assert_allclose(normal.covariance, cov, rtol=1e-4)
    assert normal.draws.expectation().reliable
    gamma = laplace(gamma_3, **GAMMA)
    assert gamma.mode["x"] == pytest.approx(3, rel=1e-3)
    stirling = 2.5 * np.log(3) - 3 + np.log(2 * np.pi) / 2
    assert gamma.log_marginal_likelihood == pytest.approx(stirling, abs=0.005)
    assert not laplace(lambda x: -np.log1p(x**2), 1.0, rng=1).draws.expectation().reliable


def x_given_y(p, rng):
    return rng.normal(0.8 * p["y"], 0.6)


def y_given_x(p, rng):
    return rng.normal(0.8 * p["x"], 0.6)


def joint(p):
    return -(p["x"] ** 2 + (p["y"] - 0.8 * p["x"]) ** 2 / 0.36) / 2


@pytest.mark.parametrize(
    "blocks",
    [
        {"x": x_given_y, "y": y_given_x},
        {"x": x_given_y, "y": MetropolisStep(joint)},
        {("x", "y"): MetropolisStep(joint)},
        {("x", "y"): lambda p, rng: (x := rng.normal(), rng.normal(0.8 * x, 0.6))},
        [{"x": x_given_y}, {"y": y_given_x}],
    ],
)
def test_gibbs_gives_a_bivariate_normal_its_moments(blocks):
    draws = gibbs(blocks, {"x": 9.0, "y": -9.0}, draws=1500, chains=2, warmup=200, rng=1)
    assert_mean(draws, 0)
    assert_mean(draws["x"] * draws["y"], 0.8)


def test_a_metropolis_step_finds_its_own_units():
    step = MetropolisStep(lambda p: -(((p["x"] - 5e-8) / 1e-8) ** 2) / 2)
    draws = gibbs({"x": step}, {"x": 0.0}, draws=1000, chains=2, rng=1)
    assert_mean(draws["x"], 5e-8)
    assert draws["x"].expectation().rne > 0.1


def test_gibbs_doubts_chains_that_do_not_mix():
    blocks = {"x": lambda p, rng: rng.normal(p["x"], 1), "z": lambda p, rng: rng.normal()}
    assert not gibbs(blocks, {"x": 0.0}, draws=500, rng=1)["z"].expectation().reliable


def test_concentrating_shrinks_the_nse():
    draws = gibbs({"x": x_given_y, "y": y_given_x}, {"y": 0.0}, draws=1000, rng=1)
    exact = concentrated(draws, lambda p: stats.norm(0.8 * p["y"], 0.6)).cdf(-1.5)
    assert abs(exact.value - stats.norm.cdf(-1.5)) < 4 * exact.nse
    assert exact.nse < (1.0 * (draws["x"] <= -1.5)).expectation().nse


@pytest.mark.parametrize("family", [stats.gamma, stats.poisson, stats.t, stats.lognorm])
def test_any_distribution_gives_its_shortfall(family):
    given = concentrated(Draws([1.5, 3.0], exact=True), family).conditional()
    truth = [
        family(each).expect(lambda w: 2.5 - w, ub=2 + 0.5 * (family is not stats.poisson))
        for each in (1.5, 3.0)
    ]
    np.testing.assert_allclose(given.shortfall(2.5), truth, rtol=1e-6)


@pytest.mark.parametrize(
    "family",
    [
        lambda n: stats.nbinom(n, 0.3, 2),
        lambda n: stats.binom(p=0.6, n=n),
        lambda n: stats.geom(1 / (1 + n)),
        lambda n: stats.gamma(n, -1, 2),
        lambda n: stats.lognorm(1 / n, 1, scale=3),
    ],
)
def test_shortfalls_allow_for_location_and_scale(family):
    given = concentrated(Draws([1.0, 7.0], exact=True), family).conditional()
    for position, each in enumerate(map(family, (1, 7))):
        truth = each.expect(
            lambda w: 4.5 - w, ub=min(4 if given.discrete else 4.5, each.support()[1])
        )
        assert given.shortfall(4.5)[position] == pytest.approx(truth, rel=1e-6)
