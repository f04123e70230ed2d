import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from posteriors import InputError, Regression, joint_distribution_test
from posteriors.priors import Flat, Normal, ScaledChiSquare, Zellner


def make_frame(size=30, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(5, 2, size), "z": rng.normal(size=size)})
    return frame.assign(y=1 + 0.5 * frame.x - frame.z + rng.normal(size=size))


def assert_near(estimate, expected, rounding=0.0):
    assert np.all(np.abs(estimate.value - expected) <= 4 * estimate.nse + rounding)


def test_a_flat_prior_gives_the_t_posterior_and_predictive_of_least_squares():
    model = Regression("y ~ x + z", make_frame(), Flat())
    fit, new = model.sample(rng=1), np.array([1, 9.0, -2])
    coef, (squares,), *_ = np.linalg.lstsq(model.x, model.data)
    cov = squares / 27 * np.linalg.inv(model.x.T @ model.x)
    assert_near(fit.draws["coef"].quantile(0.9), stats.t.ppf(0.9, 27, coef, cov.diagonal() ** 0.5))
    assert_near(fit.draws["sigma"].quantile(0.05), (squares / stats.chi2.ppf(0.95, 27)) ** 0.5)
    expected = stats.t.ppf(0.95, 27, new @ coef, (squares / 27 + new @ cov @ new) ** 0.5)
    assert_near(fit.predictive({"x": 9, "z": -2}).quantile(0.95), expected)


def test_conjugate_evidence_is_a_multivariate_t_density():
    prior = Normal(0.3, sd=2, given_sigma=True)
    model = Regression("y ~ x + z", make_frame(), prior, ScaledChiSquare(s2=6, nu=4))
    shape = 6 / 4 * (np.eye(30) + 4 * model.x @ model.x.T)
    expected = stats.multivariate_t(model.x.sum(axis=1) * 0.3, shape, df=4).logpdf(model.data)
    evidence = model.sample(10, rng=1).log_marginal_likelihood()
    assert (evidence.value, evidence.nse) == (pytest.approx(expected, abs=1e-8), 0)


@pytest.mark.parametrize("size", [2, 12])
def test_independent_evidence_matches_quadrature_even_with_more_columns_than_rows(size):
    model = Regression("y ~ x + z", make_frame(size), Normal(sd=2), ScaledChiSquare(s2=3, nu=2))

    def joint(h):
        cov = np.eye(size) / h + 4 * model.x @ model.x.T
        return stats.multivariate_normal(cov=cov).pdf(model.data) * stats.chi2.pdf(h, 2, 0, 1 / 3)

    expected = np.log(integrate.quad(joint, 0, 60, epsabs=0, points=[1])[0])
    assert model.exact_log_evidence() == pytest.approx(expected)


def test_densities_are_normalised():
    model = Regression("y ~ x", make_frame(), Normal(1, sd=2), ScaledChiSquare(s2=3, nu=2))
    draws = model.sample(5, 1, rng=1).draws
    coef, sigma = draws["coef"].values, draws["sigma"].values
    likelihood = stats.norm.logpdf(model.data, coef @ model.x.T, sigma[:, None]).sum(axis=1)
    prior = stats.norm.logpdf(coef, 1, 2).sum(axis=1)
    prior += stats.chi2.logpdf(sigma**-2, 2, 0, 1 / 3) + np.log(2 / sigma**3)
    np.testing.assert_allclose(draws.log_likelihood, likelihood)
    np.testing.assert_allclose(draws.log_prior, prior)


@pytest.mark.parametrize(("scale", "expected"), [(5, -808.4703), (1, -805.81894), (0.2, -808.4148)])
def test_class_size_evidence(shared, scale, expected):
    model = Regression(
        "score4 ~ stratio + english + lunch + np.log(income)",
        pd.read_csv(shared / "data" / "ma_schools.csv"),
        Zellner(710, sd=15 * scale**0.5),
        ScaledChiSquare(s2=3 / 225, nu=1),
    )
    fit = model.sample(rng=1)
    assert fit.log_marginal_likelihood().value == pytest.approx(expected, abs=5e-5)
    if scale == 1:
        assert_near(fit.draws["coef[stratio]"].expectation(), -0.6839, 5e-5)
        assert_near(fit.draws["sigma"].expectation(), 8.696, 5e-4)


@pytest.mark.parametrize("given_sigma", [False, True])
def test_joint_distribution(given_sigma):
    prior = Normal(0.5, sd=1, given_sigma=given_sigma)
    model = Regression("y ~ z", make_frame(5), prior, ScaledChiSquare(s2=4, nu=5))
    assert joint_distribution_test(model, 100, 4, rng=1).passed


@given(st.integers(-9, 9), st.integers(-9, 9), st.sampled_from([0, 1e4]))
def test_the_default_prior_is_right_in_any_units(y_power, x_power, shift):
    frame = make_frame()
    moved = frame.assign(y=(frame.y + shift) * 10.0**y_power, x=(frame.x + shift) * 10.0**x_power)
    one, other = (Regression("y ~ x + z", f).sample(1000, 1, rng=1) for f in (frame, moved))
    np.testing.assert_allclose(
        other.draws["sigma"].values, one.draws["sigma"].values * 10.0**y_power, rtol=1e-4
    )
    slopes = other.draws["coef[x]"].values * 10.0 ** (x_power - y_power)
    np.testing.assert_allclose(slopes, one.draws["coef[x]"].values, atol=1e-5)


def test_collinear_columns_need_a_proper_prior():
    frame = make_frame().eval("twice = 2 * x")
    with pytest.raises(InputError, match="collinear columns among x, twice;"):
        Regression("y ~ x + z + twice", frame, Flat())
    with pytest.raises(InputError, match="only 2 rows"):
        Regression("y ~ x + z", frame[:2], Flat())
    both, one = (Regression(f, frame).sample(rng=1) for f in ("y ~ x + twice", "y ~ x"))
    assert_near(
        both.predictive(frame[:1]).expectation() - one.predictive(frame[:1]).expectation(), 0
    )


def test_arrays_give_the_formulas_draws_and_fits_pickle():
    frame = make_frame()
    fit = Regression("y ~ x", frame).sample(50, rng=1)
    plain = Regression(frame.y, np.column_stack([np.ones(30), frame.x])).sample(50, rng=1)
    np.testing.assert_allclose(fit.draws.values, plain.draws.values)
    expected = fit.predictive({"x": 2}).expectation().value
    assert plain.predictive([1, 2]).expectation().value == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(fit)).predictive({"x": 2}).expectation().value == expected


def test_priors_by_name_and_their_mistakes():
    frame = make_frame()
    prior = Regression("y ~ x + z", frame, Normal({"x": 2, ...: 0}, sd={"z": 3, ...: 1})).prior
    assert (prior.coef.mean.tolist(), prior.coef.sd.tolist()) == ([0, 2, 0], [1, 1, 3])
    for wrong, message in [
        (Normal({"w": 1}, sd=1), "no term 'w'"),
        (Normal({"x": 1}, sd=1), "no entry for Intercept, z"),
        (Normal(sd=[1, 2]), "there are 3 terms"),
        (Normal(sd=-1), "must be positive"),
        (Normal(cov=np.ones((3, 3))), "not positive definite"),
    ]:
        with pytest.raises(InputError, match=message):
            Regression("y ~ x + z", frame, wrong)
