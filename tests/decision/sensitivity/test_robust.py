import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import optimize, stats

from decision import (
    CVaR,
    Integers,
    Interval,
    Linear,
    LinLin,
    LogUtility,
    Quadratic,
    Simplex,
    Threshold,
    Utility,
    ZeroOne,
    bayes_action,
    choose,
    evpi,
    overturning_ratio,
    robustness,
)
from posteriors import Draws, InputError, Regression, moment_bounds

W = Draws(np.random.default_rng(1).gamma(9, 10, 8000))


def near(estimate, truth):
    return estimate.reliable and abs(estimate.value - truth) < 4 * estimate.nse


@pytest.mark.parametrize("loss", [Quadratic(), Utility(lambda a, w: -((a - w) ** 2))])
def test_quadratic_actions_range_as_the_mean_does(loss):
    found = robustness(bayes_action(loss, W), 10)
    for end, mean in zip(found.bounds, moment_bounds(W, 10), strict=True):
        assert (end.value, end.nse) == pytest.approx((mean.value, mean.nse), rel=0.01)
        assert end.value == pytest.approx(mean.value, abs=1e-3)
    assert json.loads(json.dumps(found.to_dict()))["r"] == 10 and "worst case" in repr(found)


def test_the_odds_of_a_quantile_change_by_the_ratio():
    low, high = robustness(bayes_action(LinLin(under=3, over=1), W), 4).bounds
    assert near(low, stats.gamma(9, scale=10).ppf(3 / 7))
    assert near(high, stats.gamma(9, scale=10).ppf(12 / 13))


def test_a_loss_that_jumps():
    w = np.random.default_rng(2).standard_normal(40_000)
    best = bayes_action(lambda a, w: a + 20 * (w > a), w, Interval(0, 5))
    # A prior can pile its weight just where the barrier stands, and take it from everywhere else.
    high = robustness(best, 2).bounds.upper
    assert near(high, optimize.brentq(lambda a: 2 * 20 * stats.norm.pdf(a) - 1, 1, 5))


def test_bounds_stop_at_the_allowed_actions_and_r_of_one_changes_nothing():
    best = bayes_action(Quadratic(), W, Interval(0, 95))
    assert robustness(best, 10).bounds.upper.value == 95
    assert [end.value for end in robustness(best, 1).bounds] == pytest.approx(
        [best.action] * 2, abs=0.01
    )


def test_a_distant_minimum_is_not_overlooked():
    y = np.random.default_rng(3).normal(0, 1, 40)
    fit = Regression("y ~ 1", {"y": y - y.mean()}).sample(500, rng=1)
    # A barrier is worth building high or not at all, and the two are nearly as good.
    loss = Threshold(lambda a: a, penalty=6.5, cost=lambda a: a + 4.5, side="above")
    best = bayes_action(loss, fit.predictive({"y": [0]}), Interval(-4.5, 4))
    found = robustness(best, 20)
    assert found.bounds.lower.value == -4.5 and found.bounds.upper.value > 1.4
    assert "distant" in " ".join(found.notes)


def test_the_minimax_action_against_brute_force():
    def loss(a, w):
        return np.maximum(3 * (w - a), a - w)

    safe = robustness(bayes_action(loss, W), 5).minimax
    grid = np.linspace(90, 140, 101)
    worst = [moment_bounds(loss(a, W), 5).upper for a in grid]
    least = min(worst, key=float)
    assert abs(safe.action - grid[worst.index(least)]) <= 0.5
    assert least.value - 0.01 < safe.risk <= least.value
    assert safe.risk_nse == pytest.approx(least.nse, rel=0.05)


def test_minimax_for_vectors_and_whole_numbers():
    w = np.random.default_rng(4).normal([1, 5], 1, (2000, 2))
    for best in (
        bayes_action(lambda a, w: ((a - w) ** 2).sum(axis=1), w),
        bayes_action(Quadratic(), w),
    ):
        safe = robustness(best, 4).minimax
        assert np.all(abs(safe.action - [1, 5]) < 4 * safe.nse) and np.all(safe.risk > best.risk)
    with pytest.raises(InputError, match="moment_bounds"):
        _ = robustness(best, 4).bounds
    found = robustness(bayes_action(Quadratic(), w[:, 1], Integers(0, 9)), 10)
    assert sorted(found.candidates) == [4, 5, 6] and found.minimax.action == 5
    assert "ratio" in repr(found)


@settings(max_examples=25)
@given(arrays(float, (5, 3), elements=st.integers(-9, 9), fill=st.nothing()))
def test_listed_actions_against_every_extreme_prior(losses):
    best = choose(losses=Draws(losses, exact=True))

    def risks(r):
        return np.array([np.average(losses, 0, corner) for corner in product((1, r), repeat=5)])

    def overturned(r):
        return bool((risks(r).min(axis=1) < risks(r)[:, best.action] - 1e-9).any())

    ratio = overturning_ratio(best).value
    assert not overturned(min(0.999 * ratio, 1e4)) or ratio == 1
    assert overturned(1.001 * ratio) if 1 < ratio < np.inf else ratio in (1, np.inf)
    found = robustness(best, 3.1)
    assert found.minimax.risk == pytest.approx(risks(3.1).max(axis=0).min(), abs=1e-9)
    assert set(risks(3.1).argmin(axis=1)) <= set(found.candidates)


@pytest.mark.parametrize("loss", [Linear(-1), LogUtility()])
def test_the_minimax_portfolio_against_a_grid(loss):
    returns = np.random.default_rng(5).normal([0.05, 0.02], [0.2, 0.1], (2000, 2))
    best = bayes_action(loss, returns, Simplex(2))
    shares = np.linspace(0, 1, 101)
    worst = [moment_bounds(loss(np.array([a, 1 - a]), returns), 3).upper.value for a in shares]
    assert robustness(best, 3).minimax.action[0] == pytest.approx(
        shares[np.argmin(worst)], abs=0.01
    )


def test_risks_that_are_not_averages_are_refused():
    tail = bayes_action(CVaR(Linear(-1), 0.9), np.c_[W.values, W.values[::-1]], Simplex(2))
    for best in (tail, bayes_action(ZeroOne(), W)):
        for ask in (evpi, lambda best: robustness(best, 2)):
            with pytest.raises(InputError, match="no draw a loss of its own"):
                ask(best)
