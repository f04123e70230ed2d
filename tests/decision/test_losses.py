"""One battery for every loss: values by hand, derivatives, integrals, optimality and units."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from decision import (
    Absolute,
    Interval,
    Linex,
    LinLin,
    Loss,
    Quadratic,
    Threshold,
    Utility,
    ZeroOne,
    bayes_action,
    expected_loss,
)
from posteriors import Draws, InputError
from posteriors.prediction import ConditionalNormal


def square(a, w):
    return (a - w) ** 2


def square_slope(a, w):
    return 2 * (a - w)


def minus_square(a, w):
    return -((a - w) ** 2)


# Each loss, and its values for the action 1 and the outcomes 0, 1 and 3.
BATTERY = [
    (Quadratic(), [1, 0, 4]),
    (Quadratic(2), [2, 0, 8]),
    (Quadratic(weight=np.abs), [0, 0, 12]),
    (Absolute(), [1, 0, 2]),
    (LinLin(under=3, over=1), [1, 0, 6]),
    (LinLin(q=0.2), [0.8, 0, 0.4]),
    (Linex(1), [np.e - 2, 0, np.exp(-2) + 1]),
    (Linex(-0.5), [np.exp(-0.5) - 0.5, 0, np.e - 2]),
    (ZeroOne(radius=1), [0, 0, 1]),
    (Threshold(np.positive, penalty=9, cost=np.square, side="above"), [1, 1, 10]),
    (Threshold(np.negative, penalty=9, cost=np.square), [1, 1, 1]),
    (2 * Absolute() + 1, [3, 1, 5]),
    (Quadratic() + LinLin(under=3, over=1) / 2, [1.5, 0, 7]),
    (Loss(square, gradient=square_slope), [1, 0, 4]),
    (Absolute() + square, [2, 0, 6]),
    (Utility(minus_square), [1, 0, 4]),
]
LOSSES = [loss for loss, _ in BATTERY]
W = np.random.default_rng(1).normal(0.3, 1, 3000)


def each(wanted=lambda loss: True):
    return pytest.mark.parametrize("loss", [loss for loss in LOSSES if wanted(loss)], ids=repr)


@pytest.mark.parametrize(("loss", "values"), BATTERY, ids=repr)
def test_values_survive_pickling(loss, values):
    assert pickle.loads(pickle.dumps(loss))(1.0, np.array([0.0, 1, 3])) == pytest.approx(values)


@each(lambda loss: loss.has_gradient)
def test_gradient_matches_differences(loss):
    differences = (loss(0.5 + 1e-7, W) - loss(0.5 - 1e-7, W)) / 2e-7
    assert loss.gradient(0.5, W) == pytest.approx(differences, abs=1e-5)


@each(lambda loss: loss.integrates)
def test_expectation_matches_quadrature(loss):
    def integrand(w):
        return loss(0.7, np.array([w]))[0] * stats.norm.pdf(w, 0.2, 1.5)

    exact = integrate.quad(integrand, -15, 15, points=[-0.7, -0.3, 0.7, 1.7])[0]
    assert loss.expected(0.7, ConditionalNormal(np.array([0.2]), np.array([1.5]))) == pytest.approx(
        [exact]
    )


@each()
def test_action_matches_brute_force(loss):
    found = bayes_action(loss, W, Interval(-3, 3))
    grid = np.linspace(-3, 3, 601)
    risks = [loss(a, W).mean() for a in grid]
    assert found.reliable
    assert found.sign * found.risk == pytest.approx(loss(found.action, W).mean())
    if "smoothing" in found.method:
        assert abs(found.action - grid[np.argmin(risks)]) < 4 * found.nse
    else:
        assert found.sign * found.risk <= min(risks) + 1e-12


@each()
def test_whole_weights_act_as_copies(loss):
    counts = np.arange(30) % 4
    weighted = bayes_action(loss, Draws(W[:30], counts, exact=True), Interval(-3, 3))
    copied = bayes_action(loss, Draws(np.repeat(W[:30], counts), exact=True), Interval(-3, 3))
    assert weighted.risk == pytest.approx(copied.risk, rel=1e-6)
    assert weighted.nse == weighted.risk_nse == 0


@each(lambda loss: not loss.maximised)
def test_typed_by_hand_gives_the_same_answer(loss):
    own = bayes_action(loss, W, Interval(-3, 3))
    typed = bayes_action(lambda a, w: loss(a, w), W, Interval(-3, 3))
    assert abs(typed.action - own.action) < 0.1 * own.nse
    assert typed.nse == pytest.approx(own.nse, rel=0.25)


@each()
@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_scaling_the_loss_scales_only_the_risk(loss, factor):
    plain, scaled = (bayes_action(each, W, Interval(-3, 3)) for each in (loss, factor * loss))
    assert abs(scaled.action - plain.action) < 0.1 * plain.nse
    assert scaled.nse == pytest.approx(plain.nse, rel=0.05)
    assert scaled.risk == pytest.approx(factor * plain.risk, rel=1e-3)


@given(
    st.lists(st.integers(-50, 50), min_size=1, max_size=12),
    st.floats(0.01, 0.99),
)
def test_lin_lin_action_is_a_draw_that_no_other_beats(values, q):
    draws, loss = Draws(values, exact=True), LinLin(q=q)
    found = bayes_action(loss, draws)
    assert found.action in values
    assert found.risk <= min(expected_loss(loss, draws, a).value for a in values) + 1e-9


def test_matrix_form_is_one_decision_with_the_covariance_of_the_mean():
    x = np.random.default_rng(2).multivariate_normal([1, 2], [[1, 0.6], [0.6, 2]], 20_000)
    Q = pd.DataFrame([[3, 1], [1, 2]], index=["b", "a"], columns=["b", "a"])
    found = bayes_action(Quadratic(Q), pd.DataFrame(x, columns=["a", "b"]))
    assert found.action.to_numpy() == pytest.approx(x.mean(axis=0))
    assert found.risk == pytest.approx(np.trace([[2, 1], [1, 3]] @ np.cov(x.T, ddof=0)))
    assert found.cov.to_numpy() * len(x) == pytest.approx(np.cov(x.T), abs=0.2)


def test_parameters_follow_the_labels_of_the_outcomes():
    draws = pd.DataFrame({"tea": np.arange(1.0, 101), "jam": np.arange(1.0, 101)})
    found = bayes_action(LinLin(under={"jam": 9, "tea": 1}, over=1), draws)
    assert found.action.to_dict() == {"tea": 50, "jam": 90}


def test_utility_is_reported_as_utility():
    found = bayes_action(Utility(minus_square) + 5, W)
    assert found.risk == pytest.approx(5 - W.var())
    assert found.regret(W.mean() + 1).value == pytest.approx(1)
    assert expected_loss(Utility(minus_square), W, 0.0).value == pytest.approx(-(W**2).mean())


def test_mode_of_discrete_outcomes():
    rng = np.random.default_rng(3)
    assert bayes_action(ZeroOne(), rng.choice(["a", "b"], 500, p=[0.3, 0.7])).action == "b"
    assert bayes_action(ZeroOne(), rng.poisson(3.5, 9000).astype(float)).action == 3
    assert bayes_action(ZeroOne(), Draws([0.5, 1.5, 2.5], [1, 3, 2], exact=True)).action == 1.5
    pairs = np.repeat([[0, 1], [1, 0], [1, 1]], [400, 350, 250], axis=0)
    assert list(bayes_action(ZeroOne(), rng.permutation(pairs)).action) == [0, 1]


def test_mode_is_the_taller_peak_and_says_that_it_is_smoothed():
    rng = np.random.default_rng(4)
    x = rng.permutation(np.r_[rng.normal(0, 2, 12_000), rng.normal(8, 0.5, 8000)])
    found = bayes_action(ZeroOne(), x)
    assert abs(found.action - 8) < 4 * found.nse
    assert any("smoothed mode" in note for note in found.notes)
    assert any("rival" in note for note in found.notes)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LinLin(under=3), "both under= and over="),
        (lambda: LinLin(under=-1, over=1), "under must be a positive number, got -1"),
        (lambda: LinLin(q=95), "between 0 and 1"),
        (lambda: Linex(0), "other than 0"),
        (lambda: ZeroOne(radius=0), "positive"),
        (lambda: Threshold(np.nan), "target must be a number"),
        (lambda: Threshold(1, side="up"), "'below' or 'above'"),
        (lambda: -1 * Absolute(), "positive number"),
        (lambda: bayes_action(Absolute, W), "call it"),
        (lambda: bayes_action(Quadratic([[1, 2], [2, 1]]), W.reshape(-1, 2)), "positive definite"),
        (lambda: bayes_action(Quadratic(np.eye(3)), W.reshape(-1, 2)), "2 x 2 matrix"),
        (lambda: bayes_action(Quadratic(weight=lambda w: w), W), "zero or more"),
        (lambda: bayes_action(LinLin(q=[0.1, 0.9]), W), "one number"),
        (lambda: bayes_action(ZeroOne() + Absolute(), W), "give it a radius"),
        (lambda: bayes_action(Loss(square, lambda a, w: w - a), W), "does not agree"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
