import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp
from statsmodels.tsa.statespace.sarimax import SARIMAX

from posteriors import (
    Autoregressive,
    InputError,
    MarkovMixture,
    NormalMixture,
    Regression,
    StudentT,
    Tobit,
)
from posteriors.models.regression.errors.base import summed_logs
from posteriors.priors import Flat, Normal, ScaledChiSquare
from posteriors.simulators.target import as_batch, take
from posteriors.supports import Transform

PRIOR = Normal(sd=2), ScaledChiSquare(s2=4, nu=5)


def make_frame(size, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=size)
    return pd.DataFrame({"x": x, "y": 1 + x + rng.standard_t(4, size)})


def at_prior_draws(errors, size):
    model = Regression("y ~ x", make_frame(size), *PRIOR, errors)
    batch = model.simulate_prior(3, np.random.default_rng(1))
    terms = model.pointwise_log_likelihood(batch)
    np.testing.assert_allclose(terms.sum(axis=1), model.log_likelihood(batch))
    for draw in range(3):
        point = take(batch, draw)
        yield point, model.data - model.x @ point["coef"], terms[draw]


def test_student_t_likelihood():
    for point, errors, terms in at_prior_draws(StudentT(), 20):
        np.testing.assert_allclose(terms, stats.t.logpdf(errors, point["df"], 0, point["sigma"]))


def test_mixture_likelihood():
    for point, errors, terms in at_prior_draws(NormalMixture(3), 20):
        logs = stats.norm.logpdf(errors[:, None], point["state_mean"], point["state_sd"])
        np.testing.assert_allclose(terms, logsumexp(logs, 1, point["state_probability"]))


def test_markov_likelihood_sums_over_every_path():
    paths = np.array(list(itertools.product(range(3), repeat=5)))
    for point, errors, terms in at_prior_draws(MarkovMixture(3), 5):
        first = np.linalg.matrix_power(point["transition"], 2**14)[0]
        logs = stats.norm.logpdf(errors, point["state_mean"][paths], point["state_sd"][paths])
        chances = first[paths[:, 0]] * point["transition"][paths[:, :-1], paths[:, 1:]].prod(1)
        assert terms.sum() == pytest.approx(logsumexp(logs.sum(axis=1), b=chances))


def test_autoregressive_likelihood_is_the_kalman_filters():
    for point, errors, terms in at_prior_draws(Autoregressive(3), 40):
        expected = SARIMAX(errors, order=(3, 0, 0)).loglikeobs([*point["ar"], point["sigma"] ** 2])
        np.testing.assert_allclose(terms, expected, rtol=1e-6)


@pytest.mark.parametrize("errors", [MarkovMixture(2), Autoregressive(2)])
def test_the_likelihood_does_not_depend_on_how_work_is_tiled(errors):
    model = Regression("y ~ x", make_frame(700), *PRIOR, errors)
    batch = model.simulate_prior(200, np.random.default_rng(1))
    alone = model.log_likelihood(take(batch, [150]))
    assert model.log_likelihood(batch)[150] == pytest.approx(alone[0], rel=1e-10)


def test_an_outlier_does_not_underflow_the_filter():
    model = Regression("y ~ 1", {"y": [100.0]}, *PRIOR, MarkovMixture(2))
    point = {"coef": [0.0], "state_mean": [0.0, 0], "state_sd": [1.0, 2], "common_mean": 0.0}
    batch = as_batch(point | {"transition": np.full((2, 2), 0.5)})
    assert model.log_likelihood(batch)[0] == pytest.approx(-1252.3052, abs=5e-5)


@pytest.mark.parametrize(
    "errors", [StudentT(), Autoregressive(2, mean=0.5), NormalMixture(order="sd"), MarkovMixture()]
)
def test_priors_integrate_to_one(errors):
    """Another density's ratio to the prior, if that is normalised, has prior mean 1."""
    model = Regression("y ~ 1", make_frame(5), *PRIOR, errors)
    transform = Transform(model.supports())
    free = transform.unconstrain(model.simulate_prior(40_000, np.random.default_rng(0)))
    other = stats.multivariate_normal(free.mean(axis=0), 0.4 * np.cov(free.T))
    batch, log_jacobian = transform.constrain(free)
    ratios = np.exp(other.logpdf(free) - model.log_prior(batch) - log_jacobian)
    inside = model.log_prior(transform.constrain(other.rvs(40_000, 0))[0]) > -np.inf
    assert abs(ratios.mean() - inside.mean()) < 4 * np.hypot(stats.sem(ratios), stats.sem(inside))


def test_student_t_posterior_matches_quadrature():
    y = np.array([-0.3, 0.1, 0.4, 0.8, 1.1, 9.0])
    fit = Regression("y ~ 1", {"y": y}, *PRIOR, StudentT(3)).sample(rng=1)
    centre, sigma = np.meshgrid(np.linspace(-5, 6, 200), np.linspace(0.1, 12, 300))
    weights = stats.t.pdf(y, 3, centre[..., None], sigma[..., None]).prod(axis=2)
    weights *= stats.norm.pdf(centre, 0, 2) * stats.chi2.pdf(4 / sigma**2, 5) / sigma**3
    for name, grid in (("coef[Intercept]", centre), ("sigma", sigma)):
        mean = fit.draws[name].expectation()
        assert abs(mean.value - np.average(grid, weights=weights)) < 4 * mean.nse


def test_a_gross_outlier_does_not_set_the_default_prior():
    frame = make_frame(200)
    frame.loc[0, "y"] = 1e6
    fit = Regression("y ~ x", frame, errors=StudentT()).sample(300, rng=1)
    assert 0.6 < fit.draws["sigma"].expectation().value < 1.3


@pytest.mark.parametrize("errors", [NormalMixture(2), MarkovMixture(2)])
def test_states_are_ordered_by_what_tells_them_apart(errors):
    rng = np.random.default_rng(0)
    state = np.arange(300) // 30 % 2
    for y, name, expected in [
        (6 * state - 3 + rng.normal(size=300), "state_mean", [-3, 3]),
        ((1 + 7 * state) * rng.normal(size=300), "state_sd", [1, 8]),
    ]:
        fit = Regression("y ~ 1", {"y": y}, errors=errors).sample(300, rng=1)
        table = fit.draws[name].summary()
        assert (np.diff(fit.draws[name].values) > 0).all()
        assert (abs(table["mean"] - expected) < 3 * table["sd"]).all()
        assert np.isfinite(fit.draws.log_prior).all()


def test_a_random_walk_does_not_set_the_default_prior():
    walk = np.random.default_rng(0).normal(0.5, 1, 200).cumsum()
    fit = Regression("y ~ 1", {"y": walk}, errors=Autoregressive(2)).sample(300, rng=1)
    assert 0.85 < fit.draws["sigma"].expectation().value < 1.3


@pytest.mark.parametrize("errors", [StudentT(), NormalMixture(), MarkovMixture(), Autoregressive()])
def test_other_units_only_rescale_the_draws(errors):
    frame = make_frame(100).eval("y = y + 8 * (index % 3 == 0)")
    one, other = (
        Regression("y ~ x", rows, errors=errors).sample(200, rng=1).draws["coef[x]"].values
        for rows in (frame, frame * [1e-5, 1e7])
    )
    np.testing.assert_allclose(other / 1e12, one, atol=1e-4)


def test_a_state_on_tied_outcomes_is_found_and_named():
    tied = np.random.default_rng(0).normal(size=300).round()
    fit = Regression("y ~ 1", {"y": tied}, errors=NormalMixture()).sample(200, rng=1)
    assert "tied or rounded" in fit.draws.notes[-1]


def test_the_same_seed_gives_the_same_draws_on_any_workers():
    model = Regression("y ~ x", make_frame(50), errors=StudentT())
    one, two = (model.sample(50, rng=3, n_jobs=n).draws.values for n in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda f: Regression("y ~ x", f, Flat(), errors=NormalMixture()), "single row"),
        (lambda f: Regression("y ~ x", f, errors=StudentT), "errors must be"),
        (lambda f: Tobit("y ~ x", f, errors=MarkovMixture()), "not offered with censored"),
        (lambda f: Regression("y ~ x", f, errors=Autoregressive(), missing="predict"), "missing"),
        (lambda f: Regression("y ~ x", f[::-1], errors=Autoregressive()), "oldest first"),
        (lambda f: NormalMixture(1), "from 2 to 20"),
        (lambda f: StudentT(-1), "df must be a positive"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(InputError, match=message):
        build(make_frame(20).set_index(pd.date_range("2020", periods=20)))


@given(st.integers(1, 70), st.floats(-700, 700), st.integers(0, 10**6))
def test_logs_of_products_never_overflow(rows, size, seed):
    logs = size * np.random.default_rng(seed).random((rows, 3)) * [1, 0.1, 0.01]
    rounding = 2 * rows * np.finfo(float).eps
    expected = pytest.approx(logs.sum(axis=0), rel=rounding, abs=rounding)
    assert summed_logs(np.exp(logs)) == expected


@pytest.mark.parametrize("df", [0.5, 4, 9e5, 1e15])
def test_the_student_likelihood_holds_for_any_degrees_of_freedom(df):
    z = np.r_[np.random.default_rng(0).normal(size=99), 40.0]
    total, _ = StudentT().log_total({"df": np.array([df])}, z[:, None], None)
    assert total == pytest.approx([stats.t.logpdf(z, df).sum()], rel=1e-9)
