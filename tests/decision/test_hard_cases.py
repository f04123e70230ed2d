"""Small inputs that tools in this field get wrong."""

import numpy as np
import pytest
from scipy.signal import lfilter

from decision import (
    Absolute,
    Choices,
    Integers,
    Linex,
    LinLin,
    Quadratic,
    Utility,
    ZeroOne,
    bayes_action,
)
from posteriors import Draws, InputError


def said(result, words):
    return any(words in note for note in result.notes)


def absolute(a, w):
    return abs(a - w)


def square(a, w):
    return (a - w) ** 2


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.mark.parametrize(
    "loss", [LinLin(under=3, over=1), lambda a, w: np.maximum(3 * (w - a), a - w)]
)
@pytest.mark.parametrize("exact", [False, True])
def test_lin_lin_neither_swaps_sides_nor_interpolates(loss, exact):
    found = bayes_action(loss, Draws(np.arange(1, 11), exact=exact))
    assert (found.action, found.risk) == pytest.approx((8, 3.7))


@pytest.mark.parametrize(
    ("loss", "action"), [(Quadratic(), 7.2), (square, 7.2), (Absolute(), 10), (absolute, 10)]
)
def test_weights_count_in_every_loss(loss, action):
    assert bayes_action(loss, Draws([0, 1, 10], [0.1, 0.2, 0.7])).action == pytest.approx(action)


def test_log_weights_do_not_underflow():
    draws = Draws([0, 1, 1e300], log_weights=[-1001, -1000, -np.inf])
    assert bayes_action(Quadratic(), draws).action == pytest.approx(0.731059, abs=1e-6)
    with pytest.raises(InputError, match="weight of zero"):
        Draws([0, 1], log_weights=[-np.inf, -np.inf])


@pytest.mark.parametrize(("r", "action"), [(-1, 1001.308994), (1, 1000.691006)])
def test_linex_does_not_overflow(r, action):
    draws = [1000, 1001, 1002]
    assert bayes_action(Linex(r), draws).action == pytest.approx(action, abs=1e-6)
    assert bayes_action(lambda a, w: Linex(r)(a, w), draws).action == pytest.approx(
        action, abs=1e-6
    )


@pytest.mark.parametrize("seed", range(5))
def test_cauchy_draws_have_a_median_but_no_mean(seed):
    x = np.random.default_rng(seed).standard_cauchy(4000)
    for loss in (Quadratic(), square, Linex(1)):
        found = bayes_action(loss, x)
        assert (found.reliable, found.nse) == (False, np.inf)
    assert said(bayes_action(Quadratic(), x), "tails are so heavy")
    for loss in (Absolute(), absolute):
        found = bayes_action(loss, x)
        assert found.reliable
        assert abs(found.action) < 4 * 0.0248
        assert found.nse == pytest.approx(0.0248, rel=0.36)  # the NSE's own error is 9%


@pytest.mark.parametrize("loss", [LinLin(q=0.999), lambda a, w: np.maximum(999 * (w - a), a - w)])
def test_quantile_beyond_the_draws(loss, rng):
    found = bayes_action(loss, rng.normal(size=100))
    assert not found.reliable
    assert said(found, "reach")


@pytest.mark.parametrize("loss", [Quadratic(), Absolute(), square, absolute, ZeroOne()])
def test_stuck_chains(loss):
    apart = bayes_action(loss, Draws.from_chains(np.repeat(np.arange(4.0)[:, None], 1000, 1)))
    assert not apart.reliable
    assert said(apart, "not mixed")
    together = bayes_action(loss, Draws.from_chains(np.full((4, 1000), 3.0)))
    assert together.action == pytest.approx(3)
    assert said(together, "Nothing varies")


def test_chains_that_differ_only_in_spread_are_not_mixed(rng):
    chains = rng.normal(size=(4, 1000)) * [[1], [1], [1], [9]]
    assert said(bayes_action(Absolute(), Draws.from_chains(chains)), "not mixed")


def test_wide_array_is_ambiguous():
    with pytest.raises(InputError, match=r"4 chains of 1000 draws, or 4 draws.*from_chains"):
        bayes_action(Quadratic(), np.zeros((4, 1000)))


def test_antithetic_chain_has_a_small_but_real_error(rng):
    chain = lfilter([1], [1, 0.9], rng.normal(0, 0.19**0.5, 10_000))
    assert bayes_action(Quadratic(), chain).nse == pytest.approx(0.00229, rel=0.1)


@pytest.mark.parametrize("loss", [Quadratic(), Absolute(), square, absolute])
@pytest.mark.parametrize(("scale", "shift"), [(1e-18, 0), (1e18, 0), (1, 1e9)])
def test_units_change_nothing(loss, scale, shift, rng):
    chain = lfilter([1], [1, -0.5], rng.normal(size=4000))
    plain, moved = bayes_action(loss, chain), bayes_action(loss, chain * scale + shift)
    assert abs((moved.action - shift) / scale - plain.action) < 0.1 * plain.nse
    assert moved.rne == pytest.approx(plain.rne, rel=0.02)
    assert moved.nse / scale == pytest.approx(plain.nse, rel=0.15)


def test_only_the_variables_used_must_be_finite(rng):
    draws = {"good": rng.normal(size=500), "bad": np.r_[np.nan, np.inf, np.zeros(498)]}
    assert bayes_action(lambda a, w: square(a, w["good"]), draws).reliable
    for loss, outcome in ((lambda a, w: a * w["bad"], draws), (Absolute(), draws["bad"])):
        with pytest.raises(InputError, match="2 NaN or infinite"):
            bayes_action(loss, outcome)


@pytest.mark.parametrize("seed", range(5))
def test_mode_on_the_edge_of_the_support(seed):
    x = np.random.default_rng(seed).exponential(size=10_000)
    assert 0 <= bayes_action(ZeroOne(), x).action <= 0.1


def test_options_are_judged_by_their_expected_pay():
    pays = {"A": np.square, "B": lambda w: np.full(len(w), 1.5)}
    assert bayes_action(Utility(lambda a, w: a(w)), [0, 2], Choices(pays)).action == "A"
    rarely_best = Utility(lambda a, w: w * (a == "B"))
    assert bayes_action(rarely_best, [-1, -1, 5], Choices(["A", "B"])).action == "B"


def test_order_near_a_step_names_its_rival(rng):
    demand = rng.permutation(np.repeat([4, 5, 6, 7], [1000, 2005, 595, 400]))
    found = bayes_action(LinLin(under=3, over=1), demand, Integers(0, 20))
    assert (found.action, found.runner_up, found.settled) == (5, 6, False)
    assert found.interval() == (4, 6)
    assert said(found, "do not settle the choice: 6 costs only")
    for loss in (LinLin(under=3, over=1), lambda a, w: np.maximum(3 * (w - a), a - w)):
        free = bayes_action(loss, demand)
        assert free.action == pytest.approx(5)
        assert free.interval()[1] >= 5.99
        assert said(free, "about")
