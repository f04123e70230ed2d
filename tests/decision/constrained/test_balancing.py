import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decision import Linear, Simplex, bayes_action
from decision.constrained.balancing import balanced

W = np.random.default_rng(0).normal([0.02, 0.04, 0.06, 0.08], [0.03, 0.08, 0.15, 0.25], (300, 4))

# Each cuts off the best action, and allows the same shares whatever the total.
RULES = {
    "variance": lambda a, total: cp.quad_form(a, np.cov(W.T)) <= (0.08 * total) ** 2,
    "tracking": lambda a, total: cp.sum_squares(a - total / 4) <= (0.01 * total) ** 2,
    "squares": lambda a, total: cp.square(a) <= (0.4 * total) ** 2,
    "cubes": lambda a, total: cp.sum(cp.power(cp.abs(a), 3)) <= 0.1 * total**3,
    "inverses": lambda a, total: cp.sum(cp.inv_pos(a)) <= 20 / total,
    "norm": lambda a, total: cp.norm(cp.maximum(a, total / 10)) <= 0.55 * total,
    "ratio": lambda a, total: cp.quad_over_lin(a[1:], a[0]) <= total,
    "logs": lambda a, total: cp.sum(cp.log(a)) >= 4 * np.log(0.23 * total),
    "entropy": lambda a, total: cp.sum(cp.entr(a)) >= total * (1.3 - np.log(total)),
    "huber": lambda a, total: cp.sum(cp.huber(a, 0.3 * total)) <= 0.3 * total**2,
}


@pytest.mark.parametrize("total", [1e-4, 1e9])
@pytest.mark.parametrize("name", RULES)
def test_a_curved_constraint_holds_in_any_unit_of_money(name, total):
    shares = cp.Variable(4, nonneg=True)
    rules = [cp.sum(shares) == 1, RULES[name](shares, 1)]
    cp.Problem(cp.Maximize(W.mean(axis=0) @ shares), rules).solve(cp.CLARABEL)
    found = bayes_action(
        Linear(-1), W, Simplex(4, total), constraints=lambda a: RULES[name](a, total)
    )
    assert found.action / total == pytest.approx(shares.value, abs=1e-3)


@given(st.sampled_from(list(RULES)), st.floats(-6, 9), st.integers(0, 10**6))
def test_balancing_only_divides_a_constraint_by_a_positive_number(name, power, seed):
    total, a = 10**power, cp.Variable(4)
    first, *others = total * np.random.default_rng(seed).uniform(0.01, 2, (4, 4))
    a.value = first
    rule = RULES[name](a, total)
    even, ratios = balanced(rule), []
    for a.value in others:
        ratios += list(np.ravel(even.expr.value / rule.expr.value))
    assert even.is_dcp()
    assert ratios[0] > 0
    assert ratios == pytest.approx([ratios[0]] * len(ratios), rel=1e-6, abs=0)
