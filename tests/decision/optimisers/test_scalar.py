"""The search along a line, against closed forms and brute force."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decision import Interval, LinLin, Utility, bayes_action
from posteriors import Draws, InputError

W = np.random.default_rng(0).gamma(4, size=4000)
Z = np.random.default_rng(1).normal(size=4000)


def said(result, words):
    return any(words in note for note in result.notes)


@given(st.integers(-12, 12), st.integers(-12, 12))
def test_any_units(action_power, loss_power):
    unit, size = 10.0**action_power, 10.0**loss_power
    found = bayes_action(lambda a, w: size * (unit / a + w * a / unit), W, Interval(0, np.inf))
    assert found.action / unit == pytest.approx(W.mean() ** -0.5, rel=1e-6)
    delta_method = 0.5 * W.mean() ** -1.5 * Draws(W).expectation().nse
    assert found.nse / unit == pytest.approx(delta_method, rel=0.01)


@pytest.mark.parametrize("unit", [1e-15, 1e15])
def test_kinked_loss_in_units_far_from_the_outcomes(unit):
    plain = bayes_action(lambda a, w: abs(a - w), W)
    found = bayes_action(lambda a, w: abs(a - unit * w), W)
    assert found.action / unit == pytest.approx(plain.action, abs=0.1 * plain.nse)
    assert found.nse / unit == pytest.approx(plain.nse, rel=0.15)


@given(st.floats(0.5, 9.5), st.floats(2, 6))
def test_finds_the_deepest_of_many_wells(centre, frequency):
    def loss(a, w):
        return np.sin(frequency * a) + (a - centre) ** 2 / 10 + a * w / 10

    found = bayes_action(loss, Z[:500], Interval(0, 10))
    grid = np.linspace(0, 10, 5001)
    assert found.risk <= loss(grid, Z[:500].mean()).min() + 1e-9


def test_rival_minimum_is_named_and_a_close_one_withdraws_the_nse():
    def loss(a, w):
        return (a * a - 1) ** 2 + a * w / 10

    clear = bayes_action(loss, Z + 1)
    assert clear.reliable and clear.action < 0
    assert said(clear, "rival minimum at 0.98")
    assert not bayes_action(loss, Z - Z.mean() + 0.005).reliable


@pytest.mark.parametrize(
    ("loss", "actions"),
    [
        (lambda a, w: -a * w, None),
        (lambda a, w: np.exp(-a) * w, None),
        (lambda a, w: np.maximum(w - a, 0), None),
        (lambda a, w: w / a, Interval(0, np.inf)),
        (lambda a, w: np.log(a) * w, Interval(0, 1)),
        (lambda a, w: w / (a - 0.37), Interval(0, 1)),
        (lambda a, w: (a - 1) ** 2 * np.exp(-a) * w - 1e-3 * a, Interval(0, np.inf)),
    ],
)
def test_risk_with_no_minimum(loss, actions):
    with pytest.raises(InputError, match="no minimum"):
        bayes_action(loss, W, actions)


def test_risk_that_ignores_the_action_is_not_an_answer():
    found = bayes_action(lambda a, w: w + 0 * a, W, Interval(0, 1))
    assert not found.reliable
    assert said(found, "same for every action")


@pytest.mark.parametrize("loss", [LinLin(q=0.5), lambda a, w: abs(a - w)])
def test_bound_is_exact_only_when_the_draws_settle_it(loss):
    firm = bayes_action(loss, W, Interval(5, 9))
    assert (firm.action, firm.nse) == (5, 0)
    assert said(firm, "lower bound")
    close = bayes_action(loss, W, Interval(0, np.median(W) - 0.01))
    assert said(close, "upper bound")
    assert 0.01 < close.nse < 0.15


def test_action_that_no_draw_moves_has_no_error():
    found = bayes_action(lambda a, w: (a - 2) ** 2 + w, W)
    assert found.action == pytest.approx(2)
    assert found.reliable and found.nse < 1e-6


def test_fixed_cost_is_not_smoothed_over():
    found = bayes_action(lambda a, w: (a - w) ** 2 + 5 * (a > 3), W, Interval(0, 10))
    assert found.action == pytest.approx(3) and found.action <= 3
    assert found.nse == 0


def test_jumps_that_many_draws_share_are_not_smoothed_over():
    counts = np.random.default_rng(2).poisson(4, 4000)
    found = bayes_action(lambda a, w: a + 20 * (w > a), counts, Interval(0, 20))
    best = min(range(21), key=lambda a: a + 20 * (counts > a).mean())
    assert found.action == pytest.approx(best) and found.action >= best


def test_one_rare_catastrophe_is_not_missed():
    w = np.random.default_rng(3).normal(size=100_000)
    w[12_345] = 50
    found = bayes_action(lambda a, w: a + 1e6 * np.maximum(w - a, 0), w)
    assert found.action == pytest.approx(50, abs=1e-3)
    assert not found.reliable


def test_infinite_loss_rules_actions_out():
    returns = np.where(Z > -0.25, 1.0, -1.0)
    found = bayes_action(Utility(lambda a, w: np.log(1 + a * w)), returns, Interval(-1, 1))
    assert found.action == pytest.approx(returns.mean())  # Kelly's bet


@pytest.mark.parametrize(
    "loss", [LinLin(q=0.7), lambda a, w: abs(a - w), lambda a, w: a + 20 * (w > a)]
)
def test_memory_stays_within_three_times_the_draws(loss):
    draws = Draws(np.random.default_rng(4).gamma(4, size=10**6))
    tracemalloc.start()
    bayes_action(loss, draws, Interval(0, 30))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * draws.values.nbytes


def test_many_searches_share_their_long_scans():
    rng = np.random.default_rng(1)
    demand, calls = rng.poisson(np.geomspace(1, 300, 40), (300, 40)), []

    def loss(a, w):
        calls.append(None)
        return 2 * a - 7 * np.minimum(a, w)

    found = bayes_action(loss, demand, Interval(0, 1000), separate=True)
    best = np.quantile(demand, 5 / 7, axis=0, method="inverted_cdf")
    assert found.action == pytest.approx(best, abs=1e-3)
    assert len(calls) < 1500
