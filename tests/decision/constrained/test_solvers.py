import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from decision import (
    Choices,
    Convex,
    CVaR,
    ExponentialUtility,
    Interval,
    Linear,
    LinLin,
    LogUtility,
    PowerUtility,
    Quadratic,
    Simplex,
    Utility,
    bayes_action,
    expected_loss,
    expected_shortfall,
    plug_in,
    robustness,
)
from posteriors import Draws


def returns(size, assets, seed=0):
    rng = np.random.default_rng(seed)
    own = rng.standard_t(8, (size, assets)) * np.linspace(0.05, 0.1, assets)
    return np.linspace(0.004, 0.009, assets) + own + 0.03 * rng.standard_normal((size, 1))


def by_cvxpy(objective, constraints):
    a = cp.Variable(5)
    problem = cp.Problem(cp.Minimize(100 * objective(a)), [a >= 0, cp.sum(a) == 1, *constraints(a)])
    problem.solve(cp.CLARABEL)
    return problem.value / 100, a.value


W = returns(1600, 5)
TAIL = CVaR(Linear(-1), 0.95)
CONSTRAINTS = {
    "none": lambda a: [],
    "linear": lambda a: [a[0] + a[1] <= 0.45, a[4] >= 0.15, a[2] == a[3]],
    "ball": lambda a: [cp.norm(a - 0.2) <= 0.05],
    "turnover": lambda a: [cp.norm1(a - 0.2) <= 0.1],
}
OBJECTIVES = {
    "cvar": (TAIL, lambda a: cp.cvar(-W @ a, 0.95)),
    "mean and cvar": (
        Linear(-1) + 0.2 * TAIL,
        lambda a: 0.2 * cp.cvar(-W @ a, 0.95) - W.mean(0) @ a,
    ),
    "mean": (Linear(-1), lambda a: -W.mean(0) @ a),
    "convex": (Convex(lambda a, w: cp.pos(-w @ a)), lambda a: cp.mean(cp.pos(-W @ a))),
    "plain": (lambda a, w: (w @ a - 0.1) ** 2, lambda a: cp.sum_squares(W @ a - 0.1) / len(W)),
}


@pytest.mark.parametrize(
    ("objective", "constraints"),
    [(o, c) for o in OBJECTIVES for c in ("none", "linear")]
    + [("cvar", "ball"), ("plain", "turnover")],
)
def test_the_minimum_is_that_of_plain_cvxpy(objective, constraints):
    (loss, expression), rules = OBJECTIVES[objective], CONSTRAINTS[constraints]
    result = bayes_action(loss, W, Simplex(5), constraints=rules)
    least, action = by_cvxpy(expression, rules)
    assert result.risk == pytest.approx(least, rel=1e-6)
    assert result.action == pytest.approx(action, abs=1e-3)
    assert result.reliable


@pytest.mark.parametrize(
    ("utility", "formula"),
    [
        (LogUtility(), np.log1p),
        (PowerUtility(4), lambda r: (1 + r) ** -3 / -3),
        (ExponentialUtility(5), lambda r: -np.exp(-5 * r)),
    ],
)
def test_utilities_match_a_general_solver(utility, formula):
    result = bayes_action(utility, W, Simplex(5, upper=0.6))
    peer = optimize.minimize(
        lambda a: -1e3 * formula(W @ a).mean(),
        np.full(5, 0.2),
        bounds=[(0, 0.6)] * 5,
        constraints={"type": "eq", "fun": lambda a: a.sum() - 1},
        tol=1e-12,
    )
    assert result.risk == pytest.approx(-peer.fun / 1e3, rel=1e-7)
    assert result.action == pytest.approx(peer.x, abs=1e-3)


@pytest.mark.parametrize("aversion", [0.5, 1, 5, 60])
def test_power_utility_does_not_depend_on_the_unit_of_money(aversion):
    shares = bayes_action(PowerUtility(aversion), W, Simplex(5)).action
    money = bayes_action(PowerUtility(aversion, wealth=1e9), W, Simplex(5, 1e9)).action
    assert money / 1e9 == pytest.approx(shares, abs=1e-4)


def test_kellys_bet():
    bet = Draws([1.0, -1.0], weights=[0.6, 0.4], exact=True)
    result = bayes_action(LogUtility(), bet)
    assert (result.action, result.nse, result.gap) == pytest.approx((0.2, 0, 0))


@pytest.mark.parametrize("loss", [Linear(-1), LogUtility()])
def test_a_limit_on_cvar(loss):
    bound = 1.02 * bayes_action(TAIL, W, Simplex(5)).risk
    result = bayes_action(loss, W, Simplex(5), constraints=[bound >= TAIL])
    goal = (lambda a: -cp.mean(cp.log(1 + W @ a))) if loss.maximised else OBJECTIVES["mean"][1]
    least, _ = by_cvxpy(goal, lambda a: [cp.cvar(-W @ a, 0.95) <= bound])
    assert result.sign * result.risk == pytest.approx(least, rel=1e-5)
    assert expected_shortfall(returns=W @ result.action).value == pytest.approx(bound)
    assert "binds" in result.notes[-1]


@settings(max_examples=15)
@given(st.integers(0, 99), st.integers(1, 6), st.integers(8, 400), st.floats(0.5, 0.99))
def test_weighted_cvar_with_ties_is_the_full_linear_program(seed, assets, size, level):
    w = returns(size, assets, seed).round(2)
    p = np.random.default_rng(seed).integers(0, 4, size) + np.eye(size)[0]
    draws = Draws(w, weights=p, exact=True)
    result = bayes_action(CVaR(Linear(-1), level), draws, Simplex(assets, lower=-0.2))
    full = optimize.linprog(
        np.r_[np.zeros(assets), 1, p / p.sum() / (1 - level)],
        np.c_[-w, -np.ones(size), -np.eye(size)],
        np.zeros(size),
        [np.r_[np.ones(assets), np.zeros(size + 1)]],
        [1],
        [(-0.2, None)] * assets + [(None, None)] + [(0, None)] * size,
    )
    assert result.risk == pytest.approx(full.fun, abs=1e-8)


@pytest.mark.parametrize(("total", "unit"), [(1e8, 1), (100, 1e-12)])
@pytest.mark.parametrize("form", ["simplex", "constraints", "convex"])
def test_units_do_not_matter(total, unit, form):
    def payoff(a, w):
        assert min(a) >= 0
        assert form != "simplex" or sum(a) == pytest.approx(total, rel=1e-12)
        return w * (2 * np.sqrt(a[0]) + np.sqrt(a[1]))

    loss = Utility(payoff)
    if form == "convex":
        loss = Convex(lambda a, w: -w * (2 * cp.sqrt(a[0]) + cp.sqrt(a[1])))
    where = {"actions": Simplex(2, total)}
    if form == "constraints":
        where = {"actions": Interval([0, 0]), "constraints": lambda a: cp.sum(a) == total}
    result = bayes_action(loss, Draws([unit], exact=True), **where)
    assert result.action / total == pytest.approx([0.8, 0.2], abs=1e-4)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_cvar_scales_with_the_total_and_the_outcome(unit):
    one, other = (
        bayes_action(TAIL, W, Simplex(5)),
        bayes_action(TAIL, W / unit**2, Simplex(5, unit)),
    )
    assert other.action / unit == pytest.approx(one.action, rel=1e-6)
    assert other.nse / unit == pytest.approx(one.nse, rel=1e-2)


@pytest.mark.parametrize("size", [400, 20_000])
def test_a_budget_ties_built_in_losses_together(size):
    demand = np.random.default_rng(1).gamma([4, 9], [10, 5], (size, 2))
    frame = pd.DataFrame(demand, columns=["north", "south"])
    result = bayes_action(LinLin(under=3, over=1), frame, constraints=lambda a: cp.sum(a) <= 90)
    grid = np.linspace(38, 48, 201)
    risks = [LinLin(under=3, over=1)(np.array([x, 90 - x]), demand).sum(1).mean() for x in grid]
    assert result.risk <= min(risks) * (1 + 1e-5)
    assert result.action.sum() == pytest.approx(90)
    # Both orders are near their medians, where the densities are 0.020 and 0.026.
    assert result.nse["north"] == pytest.approx((0.48 / size) ** 0.5 / 0.046, rel=0.3)


def test_a_scalar_action_under_a_constraint():
    draws = np.random.default_rng(2).normal(3, 1, 2000)
    free = bayes_action(Quadratic(), draws, constraints=lambda a: a <= 5)
    assert free.action == pytest.approx(draws.mean())
    assert free.nse == pytest.approx(Draws(draws).sampling.nse(draws), rel=1e-3)
    held = bayes_action(Quadratic(), draws, constraints=lambda a: a**2 <= 4)
    assert (held.action, held.nse) == pytest.approx((2, 0), abs=1e-6)
    assert "Action" in repr(free)


def test_cvar_of_other_losses():
    draws = np.random.default_rng(3).gamma(4, 10, 3000)
    stock = LinLin(under=3, over=1)
    low, high = np.quantile(draws, [0.075, 0.975])  # the tail takes 3 : 1 from the two ends
    for loss in (stock, lambda a, w: stock(a, w)):
        result = bayes_action(CVaR(loss, 0.9), draws, Interval(0, 200))
        assert abs(result.action - (low + 3 * high) / 4) < result.nse / 2
        direct = expected_shortfall(losses=stock(result.action, draws), level=0.9)
        assert (result.risk, result.risk_nse) == pytest.approx((direct.value, direct.nse))
    listed = bayes_action(CVaR(stock, 0.9), draws, Choices([40, 70, 100]))
    assert listed.action == 70
    assert listed.risk == pytest.approx(expected_loss(CVaR(stock, 0.9), draws, 70).value)


def test_a_plain_function_with_two_valleys():
    def loss(a, w):
        return (a[0] - 0.4) ** 2 * (a[0] - 0.95) ** 2 - 0.002 * w * a[0]

    result = bayes_action(loss, np.random.default_rng(4).normal(1, 0.1, 500), Simplex(2))
    assert result.action[0] == pytest.approx(0.953, abs=0.002)
    assert "rival minimum" in result.notes[0]


@pytest.mark.parametrize("name", ["cvar", "convex", "plain"])
def test_each_part_may_have_its_own_unit(name):
    def solved(units):
        return bayes_action(
            OBJECTIVES[name][0],
            W[:500] * units,
            Interval(np.zeros(5)),
            constraints=lambda a: a @ units == 1,
        )

    units = np.array([1e-8, 1, 1e8, 1e3, 0.1])
    even, uneven = solved(np.ones(5)), solved(units)
    assert uneven.action * units == pytest.approx(even.action, abs=1e-5)
    assert uneven.nse * units == pytest.approx(even.nse, rel=0.1)
    ends = np.array(uneven.near_best()) * units
    assert ends == pytest.approx(np.array(even.near_best()), abs=0.02)


def test_a_bound_that_is_far_too_wide_is_no_unit():
    loose, tight = (
        bayes_action(
            lambda a, w: np.exp(-5 * w @ a),
            W[:500, :3],
            Interval(0, [1, most, 1]),
            constraints=lambda a: a[0] + a[2] <= 2,
        )
        for most in (1e9, 9)
    )
    assert loose.action == pytest.approx(tight.action, abs=1e-4)


def test_decisions_made_from_a_decision_keep_its_units():
    def actions(units):
        w, space = W[:300, :2] * units, Interval([0, 0])
        best = bayes_action(ExponentialUtility(9), w, space, constraints=lambda a: a @ units == 1)
        return np.r_[robustness(best, 1.5).minimax.action, plug_in(best, Draws(w[:99])).action]

    units = np.array([1e-6, 1e6])
    assert actions(units) * np.tile(units, 2) == pytest.approx(actions(np.ones(2)), abs=1e-3)
