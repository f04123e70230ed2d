import json

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import minimize

from decision import (
    CVaR,
    ExponentialUtility,
    Linear,
    Quadratic,
    Simplex,
    bayes_action,
    expected_loss,
    expected_shortfall,
)
from posteriors import Draws, InputError

TAIL = CVaR(Linear(-1), 0.9)
MEAN, SD = np.array([0.3, 0.4, 0.5, -3]), np.array([1, 1.2, 1.5, 1])


def normal(size, seed):
    return MEAN + SD * np.random.default_rng(seed).standard_normal((size, 4))


def test_the_sandwich_is_projected_on_the_constraints_that_bind():
    w, centring = normal(20_000, 1), np.eye(3) - 1 / 3
    result = bayes_action(Quadratic(), w, Simplex(4))
    cov = centring @ np.diag(SD[:3] ** 2) @ centring / len(w)
    assert result.action[:3] == pytest.approx(centring @ w.mean(0)[:3] + 1 / 3, abs=1e-6)
    assert result.cov[:3, :3] == pytest.approx(cov, abs=0.15 * cov.max())
    assert (result.action[3], result.nse[3]) == (0, 0)
    regrets = (np.random.default_rng(0).multivariate_normal(np.zeros(3), cov, 9999) ** 2).sum(1)
    assert result.gap == pytest.approx(np.quantile(regrets, 0.95), rel=0.3)


def test_a_curved_constraint_damps_the_error():
    w = np.random.default_rng(2).normal([4, 0], 1, (5000, 2))
    result = bayes_action(Quadratic(), w, constraints=lambda a: cp.norm(a) <= 1)
    assert result.nse[1] == pytest.approx(1 / 4 / 5000**0.5, rel=0.1)
    assert result.nse[0] < result.nse[1] / 20


def test_repeated_draws_do_not_shrink_the_error():
    w = normal(2000, 3)
    once, often = (bayes_action(TAIL, w.repeat(n, axis=0), Simplex(4)) for n in (1, 10))
    assert often.nse[:3] == pytest.approx(once.nse[:3], rel=0.3)


@pytest.mark.parametrize("loss", [TAIL, ExponentialUtility(0.7)])
def test_errors_and_gaps_cover_the_truth(loss):
    def risk(a):
        mean, sd = MEAN @ a, np.linalg.norm(SD * a)
        if loss is TAIL:
            return sd * stats.norm.pdf(stats.norm.ppf(0.9)) / 0.1 - mean
        return np.exp(-0.7 * mean + (0.7 * sd) ** 2 / 2)

    total = {"type": "eq", "fun": lambda a: a.sum() - 1}
    truth = minimize(risk, np.full(4, 0.25), bounds=[(0, 1)] * 4, constraints=total, tol=1e-14)
    results = [bayes_action(loss, normal(2000, seed), Simplex(4)) for seed in range(80)]
    scores = np.array([(each.action - truth.x)[:3] / each.nse[:3] for each in results])
    assert scores.std() == pytest.approx(1, abs=3 / 320**0.5)  # two free parts in each of 80 runs
    missed = sum(risk(each.action) - truth.fun > each.gap for each in results)
    assert missed <= 4 + 3 * 2  # 5% of the runs, and three standard errors


def test_the_tail_of_a_cvar_is_not_taken_for_a_heavy_one():
    rng = np.random.default_rng(7)
    weighted = Draws(normal(4000, 7), log_weights=rng.normal(0, 0.7, 4000))
    assert bayes_action(CVaR(Linear(-1), 0.95), weighted, Simplex(4)).reliable
    mixed = bayes_action(Linear(-1) + 2 * TAIL, normal(900, 7), Simplex(4))
    assert mixed.reliable
    assert mixed.risk_nse < np.inf
    assert not bayes_action(TAIL, rng.standard_cauchy((4000, 3)), Simplex(3)).reliable


def test_a_corner_that_the_draws_do_not_settle():
    w = np.random.default_rng(4).standard_normal((1000, 3))
    result = bayes_action(Linear(-1), w - w.mean(0) + [0.01, 0, -1], Simplex(3))
    assert result.action.tolist() == [1, 0, 0]
    assert result.nse[0] > 0.4
    assert result.nse[2] == 0
    assert result.gap == pytest.approx(1.645 * 0.002**0.5 - 0.01, rel=0.3)
    assert "a[0], a[1]" in result.notes[0]


def test_twin_assets_cash_and_thin_tails():
    w = normal(2000, 5)
    twins = bayes_action(TAIL, w[:, [0, 0, 1]], Simplex(3))
    assert twins.nse[0] > 5 * twins.nse[2]
    cash = bayes_action(TAIL, np.c_[w, np.full(2000, 0.01)], Simplex(5))
    assert (cash.action.tolist(), cash.nse.max()) == ([0, 0, 0, 0, 1], 0)
    thin = bayes_action(TAIL, w[:50], Simplex(4))
    assert (thin.reliable, thin.gap) == (False, np.inf)
    assert "in the tail" in thin.notes[0]


def test_every_method_of_the_result():
    frame = pd.DataFrame(normal(2000, 6), columns=list("wxyz"))
    draws, space = Draws(frame), Simplex(list("zyxw"), upper={"w": 0.4, "x": 1, "y": 1, "z": 1})
    result = bayes_action(TAIL, draws, space, constraints=lambda a: a[1] + a[2] <= 0.9)
    assert result.action["w"] == 0.4

    def shortfall(action):
        return expected_shortfall(returns=frame @ pd.Series(action), level=0.9).value

    other = {"z": 0.1, "y": 0.3, "x": 0.3, "w": 0.3}
    assert result.risk == pytest.approx(shortfall(result.action))
    assert expected_loss(TAIL, draws, other).value == pytest.approx(shortfall(other))
    assert result.regret(other).value == pytest.approx(shortfall(other) - result.risk)
    with pytest.raises(InputError, match="does not meet constraint 1"):
        result.regret([0, 0.5, 0.5, 0])
    with pytest.raises(InputError, match=r"add up to 0\.4"):
        result.regret([0.1] * 4)
    low, high = result.near_best()
    edge = result.action + (high["x"] - result.action["x"]) * np.array([0, 1, -1, 0])
    assert low["x"] < result.action["x"] < high["x"]
    assert shortfall(edge) <= 1.012 * result.risk
    assert result.interval()[0].min() == 0
    assert result.cov.to_numpy().sum() == pytest.approx(0, abs=1e-5)
    assert json.loads(json.dumps(result.to_dict()))["gap"] == result.gap > 0
    assert "Optimality gap" in repr(result)
    figure = result.plot()
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == list("wxyz")
    plt.close(figure)
