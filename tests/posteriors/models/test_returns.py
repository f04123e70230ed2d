import numpy as np
import pandas as pd
import pytest
from scipy import stats

from decision import (
    CVaR,
    ExponentialUtility,
    Linear,
    LogUtility,
    PowerUtility,
    Simplex,
    bayes_action,
    expected_loss,
    plug_in,
)
from posteriors import (
    Draws,
    InputError,
    MultivariateReturns,
    joint_distribution_test,
    pool,
    priors,
    read_draws,
)

SCALE = np.array([[4, 1], [1, 2]]) / 1e3
LOGS = pd.DataFrame(
    stats.multivariate_t([0.01, 0.008], SCALE, df=5).rvs(400, random_state=1), columns=["x", "y"]
)
PRIOR = {
    "prior_mean": [0.01, 0],
    "prior_periods": 2,
    "precision_prior": priors.Wishart(s2=0.02, nu=7),
}


@pytest.fixture(scope="module")
def fit():
    return MultivariateReturns(LOGS).sample(250, rng=1)


@pytest.mark.parametrize("df", [None, 4, np.inf])
def test_the_joint_distribution(df):
    result = joint_distribution_test(MultivariateReturns(LOGS[:8], df, **PRIOR), 100, 8, rng=1)
    assert result.passed, result


def test_the_densities_are_scipys():
    model = MultivariateReturns(LOGS, **PRIOR)
    batch = model.simulate_prior(2, np.random.default_rng(2))
    mean, scale, df = (batch[name][1] for name in ("mean", "scale", "df"))
    prior = stats.invwishart(7, 0.02 * np.eye(2)).logpdf(scale) + stats.expon(2, 15).logpdf(df)
    prior += stats.multivariate_normal([0.01, 0], scale / 2).logpdf(mean)
    assert model.log_prior(batch)[1] == pytest.approx(prior)
    likelihood = stats.multivariate_t(mean, scale, df=df).logpdf(LOGS).sum()
    assert model.log_likelihood(batch)[1] == pytest.approx(likelihood)


def test_normal_scenarios_have_the_conjugate_predictive_distribution():
    y = LOGS["x"][:10].to_numpy()
    model = MultivariateReturns(y, np.inf, precision_prior=priors.Wishart(s2=0.01, nu=3))
    scenarios = model.sample(rng=3).scenarios(40_000, horizon=3)
    centre = y.sum() / 11
    spread = (0.01 + y @ y - 11 * centre**2) / 13 * (3 + 9 / 11)
    found = (scenarios < np.expm1(stats.t(13, 3 * centre, spread**0.5).ppf(0.05))).expectation()
    assert np.all(abs(found.value - 0.05) < 4 * found.nse)


def test_it_recovers_the_tails(fit):
    df = fit.draws["df"].values
    assert abs(df.mean() - 5) < 3 * df.std()
    assert df.std() < 15 / 5  # far below that of the prior


def test_expectations_that_do_not_exist_are_refused(fit):
    scenarios, space = fit.scenarios(4000), Simplex(["x", "y"])
    for loss in (LogUtility(), ExponentialUtility(3), CVaR(Linear(-1))):
        assert bayes_action(loss, scenarios, space).action.sum() == pytest.approx(1)
    assert bayes_action(PowerUtility(3, wealth=1), scenarios, Simplex(2, 0.9)).reliable
    for loss in (PowerUtility(3), PowerUtility(0.5), Linear(-1) + CVaR(Linear(-1))):
        with pytest.raises(InputError, match="does not exist"):
            bayes_action(loss, scenarios, space)
    for loss in (LogUtility(), ExponentialUtility(3), CVaR(Linear(-1))):
        with pytest.raises(InputError, match="short"):
            expected_loss(loss, scenarios, [1.01, -0.01])
    normal = MultivariateReturns(LOGS, np.inf).sample(rng=1).scenarios(4000)
    assert "no draw reaches" in bayes_action(PowerUtility(3), normal, space).notes[0]


def test_a_plug_in_portfolio_keeps_to_the_limit_on_its_own_draws(fit):
    tail, naive = CVaR(Linear(-1)), fit.scenarios(4000, rng=1).values * [1, 0.5]
    bound = 1.005 * bayes_action(tail, fit.scenarios(4000), Simplex(2)).risk
    best = bayes_action(LogUtility(), fit.scenarios(4000), Simplex(2), constraints=[tail <= bound])
    direct = bayes_action(LogUtility(), naive, Simplex(2), constraints=[tail <= bound])
    assert plug_in(best, Draws(naive)).action.to_numpy() == pytest.approx(direct.action)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (100 * np.exp(LOGS.cumsum()), "look like prices"),
        (LOGS.diff(), "1 row"),
        (LOGS.assign(cash=0.0), "never changes"),
        (LOGS.assign(day="Monday"), "must hold numbers"),
    ],
)
def test_bad_input(table, message):
    with pytest.raises(InputError, match=message):
        MultivariateReturns(table)


def test_saved_and_pooled_scenarios_still_have_no_mean(fit, tmp_path):
    fit.scenarios(1000).save(path := tmp_path / "scenarios.csv")
    normal = MultivariateReturns(LOGS, np.inf).sample(250, rng=1)
    pooled = pool([normal, fit], [1, 1]).map(lambda each: each.scenarios(1000))
    for scenarios in (read_draws(path), pooled):
        with pytest.raises(InputError, match="does not exist"):
            bayes_action(Linear(-1), scenarios, Simplex(2))
