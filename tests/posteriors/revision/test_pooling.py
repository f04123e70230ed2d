import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.calibration.coverage import normal_draws
from decision import Interval, Quadratic, Threshold, bayes_action
from posteriors import Draws, Estimate, InputError, Regression, pool, priors, read_draws

_Z = np.random.default_rng(1).standard_normal((2, 30))
DATA = pd.DataFrame({"x": _Z[0], "y": 0.3 * _Z[0] + _Z[1]})
PRIORS = priors.Normal(0, sd=1), priors.ScaledChiSquare(s2=3, nu=3)


@pytest.fixture(scope="module")
def fits():
    return {
        "flat": Regression("y ~ 1", DATA, *PRIORS).sample(600, rng=1),
        "sloped": Regression("y ~ x", DATA, *PRIORS).sample(1000, 2, rng=2),
    }


def test_a_pooled_prediction_is_the_mixture(fits):
    pooled, new = pool(fits), {"x": [2.0, -1.0]}
    odds = np.exp([fit.log_marginal_likelihood().value for fit in fits.values()])
    shares = odds / odds.sum()
    assert list(pooled.probabilities) == pytest.approx(shares)
    parts = [fit.predictive(new).cdf(0.4) for fit in fits.values()]
    mixed = shares[0] * parts[0] + shares[1] * parts[1]
    found = pooled.predictive(new).cdf(0.4)
    assert found.value == pytest.approx(mixed.value)
    assert found.nse == pytest.approx(mixed.nse, rel=0.2)
    one = pooled.predictive({"x": 2.0})
    assert one.cdf(one.quantile(0.9).value).value == pytest.approx(0.9)
    simulated = one.simulate().expectation()
    assert abs(simulated.value - one.expectation().value) < 4 * simulated.nse


def test_only_what_every_model_has_is_pooled(fits):
    pooled = pool(fits)
    summary = pooled.draws.summary()
    assert list(summary.index) == ["coef[Intercept]", "sigma"] and "note" not in summary
    twice = pooled.map(lambda fit: 2 * fit.draws["sigma"])
    assert not (twice - 2 * pooled.draws["sigma"]).values.any()


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 9)), min_size=2, max_size=4))
def test_parts_of_any_size_get_their_probabilities(parts):
    members = [Draws(np.arange(size) + 10.0 * odds, exact=True) for size, odds in parts]
    odds = [odds for _, odds in parts]
    found = pool(members, odds).draws.expectation()
    assert found.value == pytest.approx(
        np.average([m.values.mean() for m in members], weights=odds)
    )
    assert found.nse == 0


def test_distant_models_add_no_sampling_error_and_shared_seeds_do():
    rng = np.random.default_rng(3)
    a, b = (normal_draws("AR(0.9)", 20_000, 1, rng).map(np.ravel) for _ in range(2))
    apart = pool([a, b + 1000], [1, 1]).draws.expectation()
    assert apart.reliable and apart.nse == pytest.approx((19 / 40_000) ** 0.5, rel=0.2)
    assert pool([a, a + 1], [1, 1]).draws.expectation().nse == pytest.approx(a.expectation().nse)


def test_the_error_in_the_evidence_reaches_every_kind_of_action():
    z = np.random.default_rng(4).normal(0, 1, (2, 20_000))
    evidence = {"a": Estimate(0.0, 0.12), "b": Estimate(0.0, 0.16)}
    pooled = pool({"a": z[0], "b": z[1] + 4}, evidence)
    expected = 4 * 0.25 * 0.2  # the gap, times the slope of the probability, times its logit's NSE
    line, plane = Interval(-9, 9), pooled.map(lambda w: np.c_[w, -w])
    for best in (
        bayes_action(Quadratic(), pooled),
        bayes_action(lambda a, w: (a - w) ** 2, pooled),
        bayes_action(lambda a, w: w**2, lambda a: pooled.draws - a, line),
    ):
        assert best.nse == pytest.approx(expected, rel=0.05)
    vector = bayes_action(lambda a, w: ((a - w) ** 2).sum(axis=1), plane)
    assert vector.cov == pytest.approx(expected**2 * np.array([[1, -1], [-1, 1]]), rel=0.1)


def test_thinning_and_resampling_keep_every_model_and_the_error_in_the_evidence():
    z = np.random.default_rng(6).normal(0, 1, (3, 20_000))
    pooled = pool({"a": z[0], "b": z[1] + 4}, {"a": Estimate(0.0, 0.12), "b": Estimate(0.0, 0.16)})
    thinned, other = Draws.independent(pooled, z[2])
    for draws in (thinned + other, pooled.draws.resample(20_000, rng=1), thinned.resample(rng=2)):
        found = draws.expectation()
        assert abs(found.value - 2) < 4 * (6 / 20_000) ** 0.5
        assert found.nse == pytest.approx(0.2, rel=0.05)


def test_a_threshold_action_on_the_pool_minimises_the_average_risk(fits):
    pooled, grid = pool(fits), np.linspace(0, 3, 61)
    loss = Threshold(0, cost=lambda a: 0.03 * a * a)
    best = bayes_action(loss, lambda a: pooled.predictive({"x": a}), Interval(0, 3))
    risks = 0.03 * grid**2
    for name, fit in fits.items():
        risks += pooled.probabilities[name] * fit.predictive({"x": grid}).cdf(0).value
    assert best.reliable and abs(best.action - grid[risks.argmin()]) <= 0.05
    assert risks.min() - 1e-4 < best.risk <= risks.min() + 1e-9


def test_doubts_carry_over_unless_the_model_is_negligible():
    z = np.random.default_rng(5).standard_normal(400)
    members = {"good": z, "bad": Draws(z).noting(doubts=["It diverged."])}
    assert pool(members, [1, 1]).draws.expectation().doubts == ("bad: It diverged.",)
    assert pool(members, [1, 0]).draws.expectation().reliable
    rough = {"good": Estimate(0.0, 0.0), "bad": Estimate(-30.0, 0.0).doubting("Poor fit.")}
    assert not pool(members, rough).draws.expectation().reliable


def test_bad_input(fits):
    for call, message in [
        (lambda: pool([Regression("y ~ x", DATA), Regression("y ~ 1", DATA)]), "default prior"),
        (lambda: pool([[1, 2], [3, 4]]), "needs a fit"),
        (lambda: pool([fits["flat"]]), "at least two"),
        (lambda: pool(fits, {"flat": 1, "slope": 1}), "for each of flat, sloped"),
        (lambda: pool(fits, [1, -1]), "zero or more"),
        (lambda: pool(fits, [1, 1], prior=[1, 1]), "do not give"),
        (lambda: pool([{"a": [1]}, {"b": [1]}], [1, 1]).draws, "no variable"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_a_saved_pool_gives_no_nse_without_the_error_it_has_lost(tmp_path):
    z = np.random.default_rng(7).standard_normal((2, 200))
    pooled = pool({"a": z[0], "b": z[1] + 4}, {"a": Estimate(0.0, 0.12), "b": Estimate(0.0, 0.16)})
    pooled.draws.save(path := tmp_path / "pool.csv")
    assert bayes_action(Quadratic(), pooled).reliable
    for draws in (read_draws(path), pooled.draws.resample(rng=1).to_arviz()):
        again = bayes_action(Quadratic(), draws)
        assert not again.reliable
        assert "lost the error" in again.notes[0]
    pool(list(z), [1, 1]).draws.save(path)
    assert bayes_action(Quadratic(), read_draws(path)).reliable
