import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

from decision import (
    Convex,
    CVaR,
    ExponentialUtility,
    Integers,
    Interval,
    Linear,
    LogUtility,
    Simplex,
    bayes_action,
    evpi,
)
from posteriors import InputError

W = np.random.default_rng(0).normal(0.01, 0.05, (400, 3))
TAIL = CVaR(Linear(-1), 0.9)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (
            lambda a: [a[0] >= 0.6, a[2] <= 0.9, a[1] >= 0.6],
            r"infeasible: no action in Simplex.* meets constraint 1 .*, constraint 3 .* together",
        ),
        (lambda a: [a[0] >= 0.6, a[0] <= 0.5], "no action meets constraint 1"),
        (lambda a: [a[0] <= 0.9, TAIL <= 0.001], r"meets constraint 2 \(CVaR"),
        (lambda a: [a[0] >= 0, cp.norm(a) >= 0.7], "constraint 2 .* is not convex"),
        (lambda a: [a <= cp.Variable(3, boolean=True)], "whole-number"),
        (lambda a: [0 <= a[0] <= 1], "one at a time"),
        (lambda a: [a[5] <= 1], r"shape \(3,\)"),
        (lambda a: [True], "not a constraint"),
        (lambda a: [TAIL >= 0], "lower limit"),
        ([CVaR(lambda a, w: w @ a) <= 1], "cannot be shown to be convex"),
    ],
)
def test_faulty_constraints_are_named(constraints, message):
    with pytest.raises(InputError, match=message):
        bayes_action(Linear(-1), W, Simplex(3), constraints=constraints)


@pytest.mark.parametrize(
    "loss", [Linear(-1), TAIL, LogUtility(), Convex(lambda a, w: -w @ a), lambda a, w: -w @ a]
)
def test_an_unbounded_problem_names_the_part(loss):
    actions = Interval(0, [1, np.inf, 1])
    with pytest.raises(InputError, match=r"unbounded.* a\[1\] rises;"):
        bayes_action(loss, W + np.array([0, 1, 0]), actions, constraints=lambda a: a[0] + a[2] <= 1)


@pytest.mark.parametrize(
    ("loss", "actions", "message"),
    [
        (Convex(lambda a, w: cp.sqrt(cp.abs(w @ a))), Simplex(3), "not convex.* neither"),
        (Convex(lambda a, w: -cp.abs(w @ a)), Simplex(3), "not convex.* is concave"),
        (Convex(lambda a, w: np.abs(w @ a)), Simplex(3), "cvxpy's functions"),
        (lambda a, w: 1.0 * (w @ a < 0), Simplex(3), "jumps"),
        (lambda a, w: (w @ a < 0) + a @ a, Simplex(3), "jumps"),
        (TAIL, Simplex(4), "one part of the action for each outcome"),
        (LogUtility(), Simplex(3, 1e6), r"wealth=1e\+06"),
        (LogUtility(0), Simplex(3), "infinite or NaN"),
    ],
)
def test_faulty_losses(loss, actions, message):
    with pytest.raises(InputError, match=message):
        bayes_action(loss, W, actions)


def test_cvar_has_no_value_draw_by_draw():
    with pytest.raises(InputError, match="draw by draw"):
        evpi(bayes_action(TAIL, W[:, 0], Interval(0, 1)))
    with pytest.raises(InputError, match="list some"):
        evpi(bayes_action(Linear(-1), W, Simplex(3), constraints=[TAIL <= 100]))


def test_faulty_actions():
    with pytest.raises(InputError, match=r"upper bounds add up to 0\.9"):
        Simplex(3, upper=0.3)
    with pytest.raises(InputError, match="same labels"):
        bayes_action(TAIL, pd.DataFrame(W, columns=list("abc")), Simplex(list("abd")))
    with pytest.raises(InputError, match="continuous"):
        bayes_action(Linear(), W, Integers(0, 3), constraints=lambda a: cp.sum(a) == 3)


@pytest.mark.parametrize("wrong", [[0.2, 0.3, 0.5], [0.5, 0.5, 0.5]])
def test_a_wrong_answer_from_the_solver_is_not_returned(monkeypatch, wrong):
    monkeypatch.setattr(
        "decision.constrained.program.Program.least_risk", lambda *_: np.array(wrong)
    )
    with pytest.raises(InputError, match="no answer was found"):
        bayes_action(TAIL, W * [1, 1, 9], Simplex(3), constraints=lambda a: cp.norm(a) <= 0.8)
    inverse = np.linalg.solve(W.T @ W, np.ones(3))
    result = bayes_action(Convex(lambda a, w: (w @ a) ** 2), W, Simplex(3))
    assert result.action == pytest.approx(inverse / inverse.sum(), abs=1e-5)
    assert "descent" in result.method


def test_a_loss_that_the_draws_do_not_move():
    with pytest.raises(InputError, match="rounds to zero"):
        bayes_action(ExponentialUtility(5), W + 200, Simplex(3))
    unreached = bayes_action(lambda a, w: np.maximum(-w @ a - 1, 0), W, Simplex(3))
    assert not unreached.reliable


def test_a_note_gives_the_order_that_constraints_see():
    frame = pd.DataFrame(W, columns=list("cab"))
    result = bayes_action(TAIL, frame, Simplex(list("abc")), constraints=lambda a: a[0] <= 0.1)
    assert result.action["c"] == 0.1
    assert "order, c, a, b" in result.notes[-1]
