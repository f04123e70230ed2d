"""Vector actions, against regressions whose estimates and covariances are known."""

import numpy as np
import pytest
from scipy import optimize
from statsmodels.regression.linear_model import OLS

from decision import Interval, Loss, Quadratic, ZeroOne, bayes_action
from posteriors import Draws, InputError

RNG = np.random.default_rng(0)
X = np.c_[np.ones(4000), RNG.normal(5, 1, 4000), RNG.normal(0, 1e4, 4000)]
Y = X @ [1, 2, 1e-4] + RNG.normal(size=4000)
ROWS = {"x": X, "y": Y}
W = RNG.normal([1, 2], 1, (4000, 2))


def residual(a, w):
    return w["y"] - w["x"] @ a


def slope(a, w):
    return -2 * residual(a, w)[:, None] * w["x"]


@pytest.mark.parametrize("gradient", [None, slope])
def test_least_squares_and_its_sandwich(gradient):
    found = bayes_action(Loss(lambda a, w: residual(a, w) ** 2, gradient), ROWS)
    classical = OLS(Y, X).fit(cov_type="HC0")
    assert np.all(abs(found.action - classical.params) < 1e-3 * classical.bse)
    assert found.nse == pytest.approx(classical.bse, rel=0.1)
    assert found.cov[0, 1] == pytest.approx(classical.cov_params()[0, 1], rel=0.2)


def test_median_regression_in_a_slanting_valley():
    found = bayes_action(lambda a, w: abs(residual(a, w)), ROWS)
    dual = optimize.linprog(-Y, A_eq=X.T, b_eq=np.zeros(3), bounds=(-1, 1), method="highs-ipm")
    theory = np.sqrt(np.pi / 2 * np.diag(np.linalg.inv(X.T @ X)))
    assert found.reliable
    assert np.all(abs(found.action + dual.eqlin.marginals) < 0.1 * theory)
    assert found.nse == pytest.approx(theory, rel=0.36)  # four times the curvature's own error


def test_bound_fixes_one_part_and_shifts_the_other():
    found = bayes_action(Quadratic([[2, 1], [1, 2]]), W, Interval([-9, -9], [0, 9]))
    assert found.action == pytest.approx([0, W[:, 1].mean() + W[:, 0].mean() / 2])
    assert found.nse == pytest.approx([0, (1.25 / 4000) ** 0.5], rel=0.1)
    assert "On a bound of the actions: a[0]." in found.notes


def test_global_minimum_and_its_rival():
    rng = np.random.default_rng(1)
    w = rng.normal(size=(6000, 2)) + np.where(rng.random((6000, 1)) < 0.6, 6, -6)
    found = bayes_action(ZeroOne(radius=1.5), w)
    assert np.all(abs(found.action - 6) < 4 * found.nse)
    assert any("rival" in note for note in found.notes)


def test_exact_distribution():
    draws = Draws(W[:5], exact=True)
    found = bayes_action(lambda a, w: abs(a - w).sum(axis=1), draws)
    assert found.action == pytest.approx(np.median(W[:5], axis=0), abs=1e-6)
    assert not found.nse.any()


@pytest.mark.parametrize(
    "loss",
    [
        lambda a, w: (a.sum() - w.sum(axis=1)) ** 2,
        lambda a, w: ((a - w) ** 2).sum(axis=1) + 100 * abs(a.sum()),
        lambda a, w: (a[0] - w[:, 0]) ** 2,
    ],
    ids=["redundant", "crease", "unused"],
)
def test_no_small_nse_where_the_answer_is_not_pinned_down(loss):
    assert not bayes_action(loss, W, start=[0, 0]).reliable


@pytest.mark.parametrize("loss", [lambda a, w: -w @ a, lambda a, w: (a[0] - a[1]) ** 2 - w @ a])
def test_no_minimum(loss):
    with pytest.raises(InputError, match="no minimum"):
        bayes_action(loss, W)


def test_wild_trial_step_is_not_a_missing_minimum(monkeypatch):
    """Between two kinks the risk is a plane, from which L-BFGS-B now and then leaps very far."""
    minimize = optimize.minimize

    def leaping(objective, start, **options):
        objective(start + 1e12)
        return minimize(objective, start, **options)

    monkeypatch.setattr(optimize, "minimize", leaping)
    found = bayes_action(lambda a, w: abs(a - w).sum(axis=1), W)
    assert np.all(abs(found.action - np.median(W, axis=0)) < 0.1 * found.nse)
