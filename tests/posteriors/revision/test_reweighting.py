import numpy as np
import pandas as pd
import pytest
from scipy import stats

from posteriors import (
    Draws,
    InputError,
    Model,
    Regression,
    WeightsError,
    log_bayes_factor,
    priors,
    read_draws,
    reweight,
)

_Z = np.random.default_rng(1).standard_normal((2, 12))
DATA = pd.DataFrame({"x": _Z[0], "y": 1 + _Z[0] + _Z[1]})
X = Draws({"m": np.random.default_rng(2).standard_normal(8000)})
WIDE = {"m": stats.norm(0, 2**0.5)}


def regression(sd, data=DATA):
    return Regression("y ~ x", data, priors.Normal(0, sd=sd), priors.ScaledChiSquare(s2=3, nu=3))


@pytest.fixture(scope="module")
def fit():
    return regression(3).sample(rng=1)


def near(estimate, truth):
    return np.all(abs(estimate.value - truth) < 4 * estimate.nse) and estimate.reliable


def test_a_reweighted_fit_agrees_with_a_new_one(fit):
    client = regression(0.5).sample(rng=2)
    new = reweight(fit, client.model)
    assert near(new.draws.expectation() - client.draws.expectation(), 0)
    assert near(
        new.predictive({"x": 2}).quantile(0.9) - client.predictive({"x": 2}).quantile(0.9), 0
    )
    exact = client.log_marginal_likelihood() - fit.log_marginal_likelihood()
    assert near(new.log_bayes_factor, exact.value)
    assert 0.05 < new.efficiency < 0.9 and f"{new.efficiency:.0%}" in repr(new)


def test_saved_draws_carry_their_prior(fit, tmp_path):
    fit.draws.save(tmp_path / "fit.csv")
    direct, saved = reweight(fit, regression(1)), read_draws(tmp_path / "fit.csv")
    assert reweight(saved, regression(1)).log_bayes_factor is None
    new = reweight(saved, regression(1), normalized=True)
    assert new.draws.weights == pytest.approx(direct.draws.weights)
    assert new.log_bayes_factor.value == pytest.approx(direct.log_bayes_factor.value)
    assert reweight(new, regression(3)).draws.weights == pytest.approx(1 / 10_000)


def test_every_way_to_state_a_prior_gives_the_normal_answer():
    client = stats.norm(1, 1)
    named = reweight(X, {"m": client}, old=WIDE)
    assert near(named.draws.expectation(), 2 / 3)
    assert near(
        named.log_bayes_factor, stats.norm(1, 3**0.5).logpdf(0) - stats.norm(0, 2).logpdf(0)
    )
    table = {"m": X.values, "lprior": WIDE["m"].logpdf(X.values)}
    by_column = reweight(table, lambda p: client.logpdf(p["m"]), old="lprior")
    assert by_column.draws.weights == pytest.approx(named.draws.weights)
    stronger = reweight(X, old=WIDE, strength=7).draws
    assert near((stronger**2).expectation(), 1 / (0.5 + 3.5))


def test_exact_rows_and_earlier_weights():
    coin = Draws([0.2, 0.5, 0.8], [1, 2, 0], exact=True)
    new = reweight(coin, np.log([0.6, 0.2, 0.2]), old=[np.log(0.5), np.log(0.5), -np.inf])
    assert new.draws.weights == pytest.approx([0.6, 0.4, 0])


@pytest.mark.parametrize(
    ("new", "old"),
    [
        (stats.norm(5, 0.5), WIDE["m"]),
        (stats.uniform(20, 1), WIDE["m"]),
        (stats.norm(0, 30), stats.norm(0, 1.02)),
    ],
)
def test_it_declines_when_the_draws_do_not_cover_the_answer(new, old):
    with pytest.raises(WeightsError, match="again"):
        reweight(X, {"m": new}, old={"m": old})


def test_bad_input(fit):
    def model(prior):
        return Model(
            parameters={"m": prior}, log_likelihood=lambda p: -(p["m"] ** 2), vectorized=True
        )

    for call, message in [
        (lambda: reweight(X, WIDE), "old="),
        (lambda: reweight(X), "either"),
        (lambda: reweight(X, old=WIDE, strength=-1), "zero or more"),
        (lambda: reweight(X, lambda p: 0.0, old=WIDE), "one value for each draw"),
        (lambda: reweight(X, lambda p: np.nan * p["m"], old=WIDE), "NaN"),
        (lambda: reweight(X, {"m": stats.expon()}, old={"m": stats.expon()}), "not made under"),
        (lambda: reweight(X, WIDE, old={"m": stats.uniform(-9, 18)}), "ruled out"),
        (lambda: reweight(X, model(stats.norm()), old=model(stats.expon())), "ruled out"),
        (lambda: reweight(fit, {"coef": stats.norm()}), "leaves out sigma"),
        (lambda: reweight(fit, regression(1, DATA[:-1])), "another likelihood"),
        (lambda: reweight(fit, priors.Normal(0, sd=1)), "same Regression"),
        (lambda: reweight(X, WIDE, old=WIDE).predictive(), "needs a fit"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_a_constraint_may_be_added_but_not_lifted(fit):
    prior = priors.Constrained("x >= 0.8", priors.Normal(0, sd=3))
    confined = Regression("y ~ x", DATA, prior, fit.prior.precision)
    share = (fit.draws["coef[x]"] >= 0.8).expectation().value
    assert near(reweight(fit, confined).log_bayes_factor, np.log(share / stats.norm.sf(0.8 / 3)))
    with pytest.raises(InputError, match="ruled out"):
        reweight(confined.sample(200, rng=1), fit.model)


def test_selection_may_change_its_odds_but_not_come_or_go(fit):
    def selecting(inclusion):
        prior = priors.Selection(inclusion, priors.Normal(0, sd=3))
        return Regression("y ~ x", DATA.assign(y=_Z[1]), prior, fit.prior.precision)

    even, plain = selecting(0.5).sample(1000, rng=1), regression(3, DATA.assign(y=_Z[1]))
    exact = log_bayes_factor(selecting(0.2), even).value
    assert near(reweight(even, selecting(0.2)).log_bayes_factor, exact)
    for old, new in ((even, plain), (plain.sample(100, rng=1), even.model)):
        with pytest.raises(InputError, match="ruled out"):
            reweight(old, new)


def test_a_default_prior_gives_no_bayes_factor():
    assert reweight(Regression("y ~ x", DATA).sample(rng=1), regression(1)).log_bayes_factor is None


def test_log_densities_follow_the_rows_of_a_table():
    table = pd.DataFrame({"m": X.values, ".chain": np.tile([1, 2], 4000)})
    logs = -((table["m"] - 1) ** 2) / 2
    for given in (logs.to_numpy(), logs[::-1]):
        assert near(reweight(table, given, old=np.zeros(8000)).draws["m"].expectation(), 0.5)
