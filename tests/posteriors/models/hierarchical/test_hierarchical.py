import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from decision import LinLin, bayes_action, compare
from posteriors import Hierarchical, InputError
from posteriors.models.hierarchical.formula import split_formula
from posteriors.priors import HalfT, Normal, ScaledChiSquare

# Rubin (1981), "Estimation in parallel randomized experiments".
SCHOOLS = pd.DataFrame(
    {
        "school": list("ABCDEFGH"),
        "gain": [28, 8, -3, 7, -1, 1, 18, 12],
        "se": [15, 10, 16, 11, 9, 11, 10, 18],
    }
)


def panel(groups=30, spread=1.0, seed=0, rows=150):
    rng = np.random.default_rng(seed)
    group, (x, z, e) = rng.integers(groups, size=rows), rng.standard_normal((3, rows))
    level, slope = spread * rng.standard_normal((2, groups))
    return pd.DataFrame(
        {"g": group, "x": x, "z": z, "y": level[group] + (1 + slope[group]) * x + e}
    )


@pytest.fixture(scope="module")
def schools():
    priors = {"coef_prior": Normal(0, sd=5), "sd_prior": HalfT(scale=5, nu=1)}
    return Hierarchical("gain ~ (1 | school)", SCHOOLS, **priors, se="se").sample(2500, rng=1)


@pytest.fixture(scope="module")
def fit():
    return Hierarchical("y ~ x + (1 + x | g)", panel()).sample(500, rng=1)


def test_the_eight_schools_agree_with_quadrature(schools):
    y, se = SCHOOLS.gain.to_numpy(), SCHOOLS.se.to_numpy()
    tau = stats.halfcauchy(scale=5).ppf((np.arange(3000) + 0.5) / 3000)[:, None]
    mu, step = np.linspace(-25, 35, 121, retstep=True)
    spread = np.hypot(tau[..., None], se)
    joint = stats.norm.pdf(y, mu[:, None], spread).prod(axis=2) * stats.norm.pdf(mu, 0, 5)
    weights, shrink = joint / joint.sum(), se[0] ** 2 / (se[0] ** 2 + tau**2)
    new = schools.predictive({"school": "Z"}, new_groups=True, se=10)
    for estimate, values in [
        (schools.draws["coef[Intercept]"].expectation(), mu),
        (schools.draws["group_sd[Intercept]"].expectation(), tau),
        (schools.group_coef()["group_coef[A]"].expectation(), shrink * mu + (1 - shrink) * y[0]),
        (new.cdf(15), stats.norm.cdf(15, mu, np.hypot(tau, 10))),
    ]:
        assert abs(estimate.value - (weights * values).sum()) < 4 * estimate.nse
    evidence = schools.log_marginal_likelihood()
    assert abs(evidence.value - np.log(joint.mean(axis=0).sum() * step)) < 4 * evidence.nse


@settings(max_examples=8)
@given(st.integers(0, 99), st.sampled_from(["1 |", "0 + x |", "1 + x ||", "1 + x + z |"]))
def test_the_likelihood_is_that_of_the_full_covariance_matrix(seed, varying):
    frame = panel(5, seed=seed, rows=12)
    priors = Normal(0, sd=2), ScaledChiSquare(s2=3, nu=4), HalfT(scale=1)
    model = Hierarchical(f"y ~ x + ({varying} g)", frame, *priors)
    batch = model.simulate_prior(2, np.random.default_rng(seed))
    sigma, root = (each[1] for each in model.prior.scales(batch))
    cov = model.z @ root @ root.T @ model.z.T * np.equal.outer(model.group, model.group)
    cov, mean = cov + sigma**2 * np.eye(12), model.x @ batch["coef"][1]
    first = [stats.multivariate_normal(mean[:n], cov[:n, :n]).logpdf(frame.y[:n]) for n in (7, 12)]
    assert model.log_likelihood(batch)[1] == pytest.approx(first[1])
    assert model.subset(np.arange(7)).log_likelihood(batch)[1] == pytest.approx(first[0])
    assert model.pointwise_log_likelihood(batch)[1].cumsum()[[6, 11]] == pytest.approx(first)


@pytest.mark.parametrize("spread", [0.0, 1e5])
def test_it_mixes_whether_groups_differ_barely_or_hugely(spread):
    fit = Hierarchical("y ~ x + (1 + x | g)", panel(40, spread, rows=400)).sample(500, rng=2)
    assert fit.summary(effects=True).ess_bulk.min() > 500
    assert fit.draws["sigma"].expectation().value == pytest.approx(1, abs=0.15)
    assert not fit.draws.notes


def test_units_change_nothing_else(fit):
    frame = panel()
    scaled = frame.assign(y=frame.y * 1e6, x=frame.x / 1e3)
    other = Hierarchical("y ~ x + (1 + x | g)", scaled).sample(500, rng=1)
    for name in ("coef", "group_sd"):
        ours, theirs = fit.draws[name].expectation(), other.draws[name].expectation()
        assert (abs(theirs.value / [1e6, 1e9] - ours.value) < 6 * ours.nse).all()


def test_a_covariate_far_from_zero_changes_nothing_else(fit):
    far = Hierarchical("y ~ x + (1 + x | g)", panel().eval("x = x + 1e4")).sample(500, rng=1)
    assert far.summary().ess_bulk.min() > 500
    ours, theirs = (
        each.predictive({"g": "new", "x": x}, new_groups=True).quantile(0.9)
        for each, x in ((fit, 3), (far, 3 + 1e4))
    )
    assert abs(ours.value - theirs.value) < 4 * (ours - theirs).nse
    slopes = [compare(each).loc["group_sd[x]", "classical"] for each in (fit, far)]
    assert slopes[0] == pytest.approx(slopes[1], rel=1e-3)


def test_the_default_prior_has_the_density_of_its_centred_draws():
    prior = Hierarchical("y ~ (1 + x + z | g)", panel().eval("x = x + 3")).prior
    own = prior.centred.simulate_spreads(1, np.random.default_rng(0))
    nudged = np.hstack([own["group_sd"], own["group_corr"]]) + 1e-7 * np.eye(7, 6, -1)
    batch = {"sigma": np.ones(7), "group_sd": nudged[:, :3], "group_corr": nudged[:, 3:]}
    shown = prior.recentre(batch, -1)
    table = np.hstack([shown["group_sd"], shown["group_corr"]])
    stretch = np.linalg.slogdet((table[1:] - table[0]) / 1e-7)[1]
    expected = prior.centred.log_spreads(batch)[0] - stretch
    assert prior.log_spreads(shown)[0] == pytest.approx(expected, abs=1e-4)


def test_group_coefficients_include_common_terms_that_are_written_otherwise():
    frame = panel().eval("x = x + 50")
    fit = Hierarchical("y ~ x + (1 + center(x) | g)", frame).sample(50, rng=1)
    level, above = fit.group_mean({"g": [3, 3], "x": frame.x.mean() + np.arange(2)}).values.T
    assert fit.group_coef().values[:, 3] == pytest.approx(np.c_[level, above - level])


def test_new_groups_are_named_and_share_their_effects(fit):
    new = pd.DataFrame({"g": [3.0, 99, 99, 100], "x": 0.0})
    with pytest.raises(InputError, match="has not seen the g 99, 100"):
        fit.predictive(new)
    means = fit.group_mean(new, new_groups=True).values
    assert means[:, 0] == pytest.approx(fit.group_coef()["group_coef[3,Intercept]"].values)
    assert (means[:, 1] == means[:, 2]).all()
    assert abs(np.corrcoef(means[:, 2:].T)[0, 1]) < 0.15
    predictive = fit.predictive(new.assign(x=2.0), new_groups=True)
    simulated = predictive.simulate().values.std(axis=0)
    assert simulated == pytest.approx(predictive.summary().sd.to_numpy(), rel=0.07)
    one = fit.predictive({"g": 3, "x": 1})
    assert bayes_action(LinLin(q=0.9), one).action == pytest.approx(one.quantile(0.9).value)


def test_formulas_keep_what_they_say():
    assert Hierarchical("y ~ 0 + x + (1 | g)", panel()).terms == ("x",)
    assert Hierarchical("y ~ (1 | g) + x - 1", panel()).terms == ("x",)
    parts = split_formula("y ~ I((a > 1) | (b > 1)) + (0 + np.log(x) || `a | b`)")
    assert (parts.varying, parts.group, parts.correlated) == ("y ~ 0 + np.log(x)", "a | b", False)


def test_missing_groups_are_counted_or_dropped():
    frame = panel()
    frame = frame.assign(g=frame.g.mask(frame.index < 2), z=frame.z.mask(frame.index == 9))
    with pytest.raises(InputError, match=r"g \(2\)"):
        Hierarchical("y ~ x + (1 | g)", frame)
    model = Hierarchical("y ~ x + (z | g)", frame, missing="drop")
    assert model.notes == ("3 of 150 rows were dropped for missing values.",)
    assert model.groups.dtype.kind == "i"


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("gain ~ 1", {}, "exactly one term"),
        ("gain ~ (1 | school) + (1 | se)", {}, "exactly one term"),
        ("gain ~ (1 | school)", {}, "every school has one row"),
        ("gain ~ (1 | town)", {}, "no column 'town'"),
        ("gain ~ (1 | school)", {"se": "gain"}, "positive"),
        ("gain ~ (1 | school)", {"se": [1, 2]}, "8 rows"),
        ("gain ~ (1 | school)", {"se": "se", "sd_prior": HalfT(scale=0)}, "positive"),
    ],
)
def test_bad_input_is_named(formula, options, message):
    with pytest.raises(InputError, match=message):
        Hierarchical(formula, SCHOOLS, **options)


def test_a_fit_prints_plots_and_pickles(schools, fit):
    with pytest.raises(InputError, match="needs its standard error"):
        schools.predictive({"school": "A"})
    assert "effect[A]" in repr(schools)
    assert "effect[" not in repr(fit)
    assert schools.plot_groups().axes[0].get_yticklabels()[-1].get_text() == "E"
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)


def test_the_derivatives_are_those_of_the_density(fit):
    density, root = fit.model.panel.slopes, np.linalg.cholesky
    cov, nudge = np.array([[1.0, 0.3], [0.3, 0.5]]), np.array([[2, -1], [-1, 3]]) * 1e-6
    logs, by_variance, by_cov = density(np.sqrt([1, 1, 1 + 1e-6]), root([cov, cov + nudge, cov]))
    assert logs[1] - logs[0] == pytest.approx((by_cov[0] * nudge).sum(), rel=1e-3)
    assert logs[2] - logs[0] == pytest.approx(by_variance[0] * 1e-6, rel=1e-3)


@pytest.mark.parametrize(("groups", "spread"), [(6, 0.3), (110, 0.05), (110, 1.0)])
def test_every_way_of_sampling_agrees_with_quadrature(groups, spread):
    priors = Normal(0, sd=2), ScaledChiSquare(s2=1e6, nu=1e6), HalfT(scale=1)
    model = Hierarchical("y ~ x + (1 + x | g)", panel(groups, spread, rows=9 * groups), *priors)
    draws = model.sample(500, rng=3).draws
    sds, middles = draws["group_sd"].values, (np.arange(16) + 0.5) / 16
    low, high = (sds.min(axis=0) - sds.std(axis=0)).clip(0), sds.max(axis=0) + sds.std(axis=0)
    axes = *(low + np.outer(middles, high - low)).T, np.sin(np.pi * (middles - 0.5))
    grid = np.reshape(np.meshgrid(*axes), (3, -1)).T
    batch = {"sigma": np.ones(len(grid)), "group_sd": grid[:, :2], "group_corr": grid[:, 2:]}
    logs = model.prior.log_spreads(batch) + model.panel.log_collapsed(*model.prior.scales(batch))
    weights = np.exp(logs - logs.max()) * np.sqrt(1 - grid[:, 2] ** 2)
    found = draws[["group_sd", "group_corr"]].expectation()
    assert (abs(found.value - np.average(grid, 0, weights)) < 4 * found.nse).all()
