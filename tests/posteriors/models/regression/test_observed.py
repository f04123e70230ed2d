import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.joint_distribution import FRAME, INDEPENDENT, small_model
from benchmarks.sampler_jobs import JOBS
from posteriors import (
    Bracketed,
    InputError,
    OrderedProbit,
    Probit,
    Regression,
    StudentT,
    Tobit,
)
from posteriors.priors import Flat, Normal

# Means and NSEs of 200,000 draws by benchmarks/peers/gibbs.R, with MCMCpack 1.7.1.
MCMCPACK = {
    "mroz-probit": (
        [0.26591, 0.13208, 0.12402, -0.053126, -0.87415, 0.036255, -0.012127, -0.0018948],
        [0.0019, 0.0001, 7.4e-05, 3.5e-05, 0.00052, 0.00017, 1.9e-05, 2.3e-06],
    ),
    "mroz-tobit": (
        [0.95004, 0.081785, 0.13282, -0.054673, -0.90106, -0.015708, -0.0089736, -0.0018895],
        [0.0012, 6.2e-05, 5.5e-05, 2.2e-05, 0.0004, 0.00011, 1.4e-05, 1.5e-06],
    ),
}
SEPARATED = {"x": [-2, -1, 1, 2], "y": [0, 0, 1, 1]}


@pytest.mark.parametrize("observed", ["censored", "bracketed", "binary", "ordinal"])
@pytest.mark.parametrize("errors", INDEPENDENT)
def test_the_likelihood_is_a_difference_of_distribution_functions(errors, observed):
    model = small_model(errors, observed)
    batch = model.expand(model.simulate_prior(4, np.random.default_rng(0)))
    ones = np.column_stack([np.ones(4), batch.get("cutpoint", np.empty((4, 0)))])
    low, high = (ones @ end.T for end in model.observed.bounds(model.data))
    latent = model.errors.conditional(batch, batch["coef"] @ model.x.T)
    expected = np.where(low == high, latent.pdf(low), latent.cdf(high) - latent.cdf(low))
    terms = model.pointwise_log_likelihood(batch)
    np.testing.assert_allclose(np.exp(terms), expected, atol=1e-10)
    np.testing.assert_allclose(model.log_likelihood(batch), terms.sum(axis=1))
    np.testing.assert_allclose(model.subset([1, 4]).log_likelihood(batch), terms[:, [1, 4]].sum(1))


def test_separation_needs_a_proper_prior():
    with pytest.raises(InputError, match=r"separation.* along x;"):
        Probit("y ~ 0 + x", SEPARATED, Flat())
    slope = Probit("y ~ 0 + x", SEPARATED, Normal(sd=1)).sample(rng=1).draws["coef[x]"]
    mean, variance = slope.expectation(), ((slope - 1.1201) ** 2).expectation()
    assert abs(mean.value - 1.1201) < 4 * mean.nse
    assert abs(variance.value - 0.6237**2) < 4 * variance.nse


def test_a_group_that_is_always_censored_is_separation():
    frame = {"y": [0, 0, 1, 2, 0, 4.0], "group": [1, 1, 0, 0, 0, 0]}
    with pytest.raises(InputError, match=r"separation.* along group;"):
        Tobit("y ~ group", frame, Flat())
    assert not Probit("sign ~ x", FRAME.assign(sign=[1, 0, 1, 0, 0, 1]), Flat()).prior.proper


@pytest.mark.parametrize(
    "y",
    [
        [False, True, True],
        ["No", "YES ", "yes"],
        [1, 2, 2],
        [0.0, 1.0, 1.0],
        pd.Categorical(["no", "yes", "yes"], ["yes", "no"]),
        pd.array([False, True, True], "boolean"),
    ],
)
def test_yes_and_no_as_people_keep_them(y):
    assert Probit("y ~ 1", {"y": y}).data.tolist() == [0, 1, 1]


def test_other_pairs_say_which_value_is_one():
    frame = {"y": ["stay", "leave", "leave"]}
    assert "y is 'stay'" in Probit("y ~ 1", frame).notes[0]
    assert Probit("y ~ 1", frame, success="leave").data.tolist() == [0, 1, 1]
    assert Probit("y ~ 1", {"y": ["no", "no"]}).data.tolist() == [0, 0]
    assert Probit("I(x > 0) ~ 1", SEPARATED).data.tolist() == [0, 0, 1, 1]


def test_ordered_probabilities_are_near_the_shares_seen():
    grades = np.repeat(["poor", "fair", "good", "best"], [100, 300, 400, 200])
    fit = OrderedProbit("y ~ 1", {"y": grades}, levels=pd.unique(grades)).sample(500, rng=1)
    table = fit.probabilities(pd.DataFrame(index=[0]))
    assert table.columns.tolist() == ["poor", "fair", "good", "best"]
    np.testing.assert_allclose(table.iloc[0], [0.1, 0.3, 0.4, 0.2], atol=0.005)
    assert fit.summary().index[1:].tolist() == ["cutpoint[fair|good]", "cutpoint[good|best]"]


def test_tobit_predicts_what_is_seen_within_each_rows_limits():
    fit = Tobit("y ~ x", FRAME, lower=0, upper="cap").sample(500, rng=1)
    new = pd.DataFrame({"x": [-3, 5, 5], "cap": [1, 1, np.nan]})
    seen, latent = fit.predictive(new), fit.predictive(new, latent=True)
    low, capped, free = np.asarray(seen.quantile(0.5).value)
    assert (low, capped) == (0, 1)
    assert free == pytest.approx(np.asarray(latent.quantile(0.5).value)[2])
    outcomes = fit.latent()["outcome"].values
    assert (
        (outcomes[:, 0] < 0).all() and (outcomes[:, 1] == 0.4).all() and (outcomes[:, 2] > 1).all()
    )


def test_missing_outcomes_are_predicted_on_request():
    frame = FRAME.assign(y=[0, 0.4, np.nan, 0.2, 1.5, np.nan])
    with pytest.raises(InputError, match="2 of 6 rows have missing values"):
        Regression("y ~ x", frame)
    fit = Regression("y ~ x", frame, errors=StudentT(5), missing="predict").sample(200, rng=1)
    without = Regression("y ~ x", frame.dropna(subset="y"), errors=StudentT(5)).sample(200, rng=1)
    expected = without.predictive(frame.iloc[[2, 5]]).expectation().value
    pd.testing.assert_series_equal(fit.imputed().expectation().value, expected)


def test_an_empty_end_of_a_bracket_is_open_but_two_are_missing():
    frame = pd.concat([FRAME, pd.DataFrame({"x": [1, np.nan], "low": [np.nan, 0]})])
    with pytest.raises(InputError, match="missing values"):
        Regression("low + high ~ x", frame[:-1], observed=Bracketed())
    model = Regression("low + high ~ x", frame, observed=Bracketed(), missing="drop")
    assert model.data[0].tolist() == [-np.inf, -1]
    assert model.notes == ("2 of 8 rows were dropped for missing values.",)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Probit("rank ~ x", FRAME), "has 4"),
        (lambda: Probit("sign ~ x", FRAME, success=2), "success must be"),
        (lambda: Regression("y ~ 1", {"y": ["yes", "no"]}), "use Probit"),
        (lambda: OrderedProbit("y ~ 1", {"y": ["low", "high", "mid"]}), "levels="),
        (lambda: OrderedProbit("rank ~ 0 + x", FRAME), "needs an intercept"),
        (lambda: Tobit("y ~ x", FRAME, lower=0.3), "beyond its limits in 2 row"),
        (lambda: Tobit("y ~ x", FRAME, lower=[0, 0]), "6 rows"),
        (lambda: Regression("high + low ~ x", FRAME, observed=Bracketed()), "lower end first"),
        (lambda: Regression("y + cap ~ x", FRAME.dropna()), "Bracketed"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_a_probit_predictive_is_the_mean_of_phi():
    fit = Probit("sign ~ x", FRAME).sample(200, rng=1)
    expected = stats.norm.cdf(fit.draws["coef"].values @ [1, 0.5]).mean()
    assert fit.predictive({"x": 0.5}).expectation().value == pytest.approx(expected)


@pytest.mark.parametrize("name", ["mroz-probit", "mroz-tobit"])
def test_agreement_with_mcmcpack(shared, name):
    job, (mean, nse) = JOBS[name], MCMCPACK[name]
    ours = job.model(*job.data()).sample(rng=1).draws["coef"].expectation()
    assert np.all(abs(ours.value - mean) < 4 * np.hypot(ours.nse, nse))


def test_the_fitted_curve_is_the_predictive_mean():
    fit = Probit("sign ~ x", FRAME).sample(1000, rng=1)
    figure = fit.plot_fit("x")
    x, curve = figure.axes[0].lines[0].get_data()
    plt.close(figure)
    expected = fit.predictive({"x": x[-1]}).expectation().value
    assert abs(curve[-1] - expected) < 4 * 0.5 / 4000**0.5


def test_the_default_prior_stays_weak_when_nearly_all_rows_are_censored():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    frame = {"x": x, "y": np.maximum(rng.normal(0.5 * x - 2.7), 0)}
    prior = Tobit("y ~ x", frame).prior.coef
    assert np.linalg.norm(prior.root @ ([-2.7, 0.5] - prior.mean)) < 0.5  # in prior sds


def test_a_limit_is_met_in_single_precision_and_a_note_says_if_it_never_is():
    frame = pd.DataFrame({"y": np.array([1.1, 1.1, 2, 3], "float32")})
    for stored in (frame, frame.astype(float)):
        model = Tobit("y ~ 1", stored, lower=1.1)
        assert (model.discrete_rows().sum(), model.notes) == (2, ())
    assert "no row is taken as censored" in Tobit("y ~ 1", frame).notes[0]


def test_limits_given_row_by_row_stay_with_their_rows():
    frame = pd.DataFrame({"y": [1.0, 2, 3, 2], "cap": [4, 5, 3, 6]})
    with pytest.raises(InputError, match="different row labels"):
        Tobit("y ~ 1", frame[::-1], upper=frame.cap)
    with pytest.raises(InputError, match="row by row"):
        Tobit("y ~ 1", frame, upper=frame.cap).with_rows(frame[::-1])


def test_checks_see_ratings_and_not_their_positions():
    ratings = [1, 5, 2, 5, 1]
    model = OrderedProbit("y ~ 1", {"y": ratings})
    assert model.observed_data().tolist() == ratings
    point = {"coef": np.array([9.0]), "cutpoint": np.array([1.0])}
    assert set(simulated := model.simulate_data(point, np.random.default_rng(0))) == {5}
    assert model.with_data(simulated).data.tolist() == [2] * 5


@pytest.mark.parametrize(("slope", "noted"), [(1, False), (8, True)])
def test_a_note_says_if_the_default_prior_shrinks_the_coefficients(slope, noted):
    x, errors = np.random.default_rng(0).normal(size=(2, 300))
    fit = Probit("y ~ x", {"x": x, "y": slope * x > errors}).sample(200, rng=1)
    assert any("default prior shrinks" in note for note in fit.draws.notes) == noted
