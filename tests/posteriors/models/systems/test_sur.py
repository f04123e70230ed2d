import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from decision import LinLin, bayes_action
from posteriors import SUR, InputError, Regression
from posteriors.priors import Flat, Normal, ScaledChiSquare, Wishart, Zellner

FORMULAS = ["a ~ x", "b ~ x + z"]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    x, z, e, f = rng.standard_normal((4, 40))
    return pd.DataFrame({"x": x, "z": z, "a": 1 + x + e, "b": x - z + 0.8 * e + 0.6 * f})


@pytest.fixture(scope="module")
def fit(frame):
    return SUR(FORMULAS, frame).sample(1000, rng=1)


def long_form(frame):
    return frame.assign(year=range(len(frame))).melt(["year", "x", "z"], var_name="firm")


def assert_near(estimate, expected, other_nse=0.0):
    gaps = np.abs(np.asarray(estimate.value) - expected)
    assert (gaps < 4 * np.hypot(np.asarray(estimate.nse), other_nse)).all()


def test_common_covariates_give_the_multivariate_regression_in_closed_form(frame):
    prior = Wishart(s2=[[2, 1], [1, 3]], nu=4)
    draws = SUR(["a ~ x", "b ~ x"], frame, Flat(), prior).sample(2000, rng=2).draws
    x, y = np.c_[np.ones(40), frame.x], frame[["a", "b"]].to_numpy()
    coef = np.linalg.lstsq(x, y)[0]
    squares = (y - x @ coef).T @ (y - x @ coef) + np.array(prior.s2)
    cov = squares / (4 + 40 - 2 - 2 - 1)
    assert_near(draws["coef"].expectation(), coef.T.ravel())
    assert_near(draws["cov"].expectation(), cov)
    product = (draws["coef[a:x]"] - coef[1, 0]) * (draws["coef[b:x]"] - coef[1, 1])
    assert_near(product.expectation(), cov[0, 1] * np.linalg.inv(x.T @ x)[1, 1])


def test_densities_agree_with_scipy(frame):
    model = SUR(FORMULAS, frame, Normal(0.5, sd=2), Wishart(s2={"b": 3, "a": 2}, nu=4))
    batch = model.simulate_prior(3, np.random.default_rng(0))
    for at, (coef, cov) in enumerate(zip(batch["coef"], batch["cov"], strict=True)):
        errors = model.data - np.c_[model.x[:, :2] @ coef[:2], model.x[:, 2:] @ coef[2:]]
        terms = stats.multivariate_normal(cov=cov).logpdf(errors)
        prior = stats.norm(0.5, 2).logpdf(coef).sum()
        prior += stats.invwishart(4, np.diag([2, 3])).logpdf(cov)
        assert model.pointwise_log_likelihood(batch)[at] == pytest.approx(terms)
        assert model.log_likelihood(batch)[at] == pytest.approx(terms.sum())
        assert model.log_prior(batch)[at] == pytest.approx(prior)


def test_restrictions_with_known_errors_give_the_pooled_regression(frame):
    tight = 1e8
    model = SUR(
        ["a ~ 0 + x", "b ~ 0 + z"],
        frame,
        Normal(0, sd=0.3),
        Wishart(s2=tight, nu=tight),
        restrictions="a:x = 1 + 2 * b:z",
    )
    fit = model.sample(1000, rng=3)
    assert fit.draws["coef[a:x]"].values == pytest.approx(1 + 2 * fit.draws["coef[b:z]"].values)
    # Given the restriction, b:z has prior mean -2 / 5 and variance 0.3^2 / 5.
    y, x = np.r_[frame.a - frame.x, frame.b], np.r_[2 * frame.x, frame.z]
    priors = Normal(-0.4, cov=0.09 / 5), ScaledChiSquare(s2=tight, nu=tight)
    pooled = Regression(y, x, *priors).sample(rng=4)
    expected = pooled.draws["coef[x0]"].expectation()
    assert_near(fit.draws["coef[b:z]"].expectation(), expected.value, expected.nse)
    evidence = fit.log_marginal_likelihood()
    assert_near(evidence, pooled.log_marginal_likelihood().value, 1e-4)


def test_long_form_in_any_order_is_the_wide_form(frame):
    shuffled = long_form(frame).sample(frac=1, random_state=0)
    long = SUR("value ~ x + z", shuffled, by="firm", period="year").sample(50, rng=1)
    wide = SUR("a ~ x + z; b ~ x + z", frame).sample(50, rng=1)
    pd.testing.assert_frame_equal(long.draws.to_frame(), wide.draws.to_frame())
    new = pd.DataFrame({"firm": ["b", "a"], "x": 1.0, "z": 2.0})
    means = wide.predictive({"x": 1, "z": 2}).expectation().value
    assert list(long.predictive(new).expectation().value) == pytest.approx([means.b, means.a])


def test_units_change_nothing_else(frame, fit):
    scaled = SUR(FORMULAS, frame.assign(b=frame.b * 1e9, z=frame.z / 1e6)).sample(1000, rng=1)
    expected = fit.draws["coef"].values * [1, 1, 1e9, 1e9, 1e15]
    assert scaled.draws["coef"].values == pytest.approx(expected, rel=1e-6)


def test_outcomes_are_correlated_within_a_period_only(frame, fit):
    outcomes = fit.predictive(frame.head(2)).simulate()
    assert list(outcomes.variable.axes.indexes[0]) == ["0:a", "0:b", "1:a", "1:b"]
    correlations = np.corrcoef(outcomes.values.T)
    expected = fit.correlations()["correlation[a,b]"].expectation().value
    assert correlations[0, 1] == pytest.approx(expected, abs=0.04)
    assert abs(correlations[0, 3]) < 0.1
    order = bayes_action(LinLin(q=0.9), fit.predictive({"x": 0, "z": 0}))
    assert list(order.action.index) == ["a", "b"]


def test_priors_by_equation_and_missing_periods(frame):
    holed = frame.assign(z=frame.z.mask(frame.index < 2), a=frame.a.mask(frame.index == 5))
    with pytest.raises(InputError, match="missing values"):
        SUR(FORMULAS, holed)
    model = SUR(FORMULAS, holed, {"A": Zellner(7, sd=2)}, missing="drop")
    assert model.prior.coef.mean[0] == 7
    assert model.prior_kind() == "default"
    assert model.sample(20).draws.notes == ("3 of 40 periods were dropped for missing values.",)
    assert (model.data == frame[["a", "b"]].drop([0, 1, 5]).to_numpy()).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"restrictions": "a:x = 1; a:x = 2"}, "contradicts"),
        ({"restrictions": "a:x >= 1"}, "is an equation"),
        ({"restrictions": "a:x * b:x = 1"}, "not a linear relation"),
        ({"precision_prior": Wishart(s2=1, nu=1)}, "must exceed 1"),
        ({"precision_prior": Wishart(s2=[[1, 2], [2, 1]], nu=3)}, "positive definite"),
        ({"coef_prior": Normal(sd=1, given_sigma=True)}, "without given_sigma"),
        ({"by": "x"}, "both by= and period="),
    ],
)
def test_bad_statements_are_named(frame, options, message):
    with pytest.raises(InputError, match=message):
        SUR(FORMULAS, frame, **options)


def test_bad_tables_are_named(frame):
    long, options = long_form(frame), {"by": "firm", "period": "year"}
    with pytest.raises(InputError, match="a in 3: there is no row"):
        SUR("value ~ x", long.drop(3), **options)
    assert len(SUR("value ~ x", long.drop(3), **options, missing="drop").x) == 39
    with pytest.raises(InputError, match="a in 0: there is more than one row"):
        SUR("value ~ x", pd.concat([long, long.head(1)]), **options)
    with pytest.raises(InputError, match="shares add up"):
        SUR(["a ~ x", "b ~ x"], frame.assign(b=1 - frame.a))
    with pytest.raises(InputError, match="two or more equations"):
        SUR("a ~ x", frame)


def test_a_fit_plots_and_pickles(fit):
    assert [axes.get_title() for axes in fit.plot_coefficients().axes] == ["Intercept", "x", "z"]
    assert fit.plot_correlations().axes[0].texts[0].get_text() == "1.00"
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)


def test_grunfelds_firms_agree_with_bayesm(shared):
    """From 40,000 draws of rsurGibbs in bayesm 3.1.7, by the benchmark's job sur-grunfeld."""
    firms = ["General Motors", "Chrysler", "General Electric", "Westinghouse", "US Steel"]
    means = [-103.2, 0.10729, 0.38648, 0.42452, 0.069102, 0.31019, -14.975, 0.036121, 0.11827]
    means += [3.4192, 0.054778, 0.031688, 30.412, 0.13884, 0.35254]
    nses = [0.35, 8.8e-5, 2.1e-4, 0.076, 1.1e-4, 1.7e-4, 0.13, 7e-5, 1.7e-4, 0.043, 7.4e-5]
    nses += [3.2e-4, 0.39, 2e-4, 7.2e-4]
    data = pd.read_csv(shared / "data" / "grunfeld.csv").query("firm in @firms")
    data = data.assign(firm=pd.Categorical(data.firm, firms))
    priors = Normal(sd=100), Wishart(s2=500, nu=8)
    model = SUR("invest ~ value + capital", data, *priors, by="firm", period="year")
    draws = model.sample(10_000, rng=5).draws
    assert_near(draws["coef"].expectation(), means, nses)
    variances = draws.map(lambda w: w["cov"].diagonal(axis1=1, axis2=2)).expectation()
    assert_near(variances, [7493.7, 185.6, 783.79, 128.36, 8128.7], [14, 0.37, 1.8, 0.29, 15])
