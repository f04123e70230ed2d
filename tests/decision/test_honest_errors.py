"""Problems on which a standard error is easily too small, or withheld without cause."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from decision import (
    Absolute,
    Choices,
    Integers,
    Interval,
    LinLin,
    Utility,
    ZeroOne,
    bayes_action,
)
from posteriors import InputError

FLOOD = stats.gumbel_r(3, 0.5)
REPEATS = 60


def absolute(a, w):
    return abs(a - w)


def dike(damage):
    return lambda a, w: a + damage * (w > a)


def two_humps(rng):
    return rng.normal(size=2000) + rng.choice([-3, 3], 2000)


@pytest.fixture
def rng():
    return np.random.default_rng(11)


PROBLEMS = {
    "dike": (
        dike(50),
        lambda rng: rng.gumbel(3, 0.5, 4000),
        Interval(0, 20),
        optimize.brentq(lambda a: 50 * FLOOD.pdf(a) - 1, 4, 9),
    ),
    "price in a narrow range": (
        Utility(lambda a, w: a * (w >= a)),
        lambda rng: rng.exponential(2, 4000),
        Interval(1.5, 2.5),
        2,
    ),
    "fine whole numbers": (absolute, lambda rng: rng.normal(0, 1e3, 1000), Integers(), 0),
    "fine options": (
        Absolute(),
        lambda rng: rng.normal(0, 1e-3, 1000),
        Choices(np.arange(-40, 41) / 4e5),
        0,
    ),
    "no curvature": (lambda a, w: a**4 + a * w, lambda rng: rng.normal(size=2000), None, 0),
    "median in a gap": (Absolute(), two_humps, None, 0),
    "median in a gap, plain": (absolute, two_humps, None, 0),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_intervals_cover_and_are_not_withheld(name, rng):
    loss, draw, actions, truth = PROBLEMS[name]
    results = [bayes_action(loss, draw(rng), actions) for _ in range(REPEATS)]
    ends = np.array([result.interval() for result in results if result.reliable])
    assert len(ends) >= 0.9 * REPEATS
    covered = (ends[:, 0] <= truth) & (truth <= ends[:, 1])
    assert covered.mean() > 0.93 - 3 * math.sqrt(0.93 * 0.07 / REPEATS)


@pytest.mark.parametrize(
    "actions", [Interval(0, 20), Interval(8.5, 20), Integers(0, 20), Choices([8.5, 9, 11])]
)
@pytest.mark.parametrize("loss", [dike(1e5), lambda a, w: a + 1e5 * np.maximum(w - a, 0)])
def test_an_answer_beyond_the_draws_is_not_reliable(loss, actions, rng):
    floods = rng.permutation(FLOOD.ppf((np.arange(2000) + 0.5) / 2000))  # the highest is 7.1
    assert not bayes_action(loss, floods, actions).reliable


def test_smoothing_does_not_round_off_the_edge_of_the_draws(rng):
    willing = rng.uniform(6, 10, 4000)
    price = bayes_action(Utility(lambda a, w: a * (w >= a)), willing, Interval(0, 20)).action
    best = (np.sort(willing) * np.arange(4000, 0, -1)).max() / 4000
    assert price * (willing >= price).mean() > best - 0.005
    assert np.abs(willing - price).min() < 1e-6


def test_a_far_quantile_among_whole_numbers_is_not_reliable(rng):
    assert not bayes_action(LinLin(q=0.99999), rng.normal(100, 20, 500), Integers()).reliable


def test_doing_nothing_is_reliable_though_its_loss_is_sure(rng):
    def stock(a, w):
        return 900 * (a > 0) + 3 * a - 10 * np.minimum(a, w)

    result = bayes_action(stock, rng.uniform(50, 150, 2000), Interval(0, 300))
    assert (result.action, result.nse, result.reliable) == (0, 0, True)
    assert not any("Nothing varies" in note for note in result.notes)


@pytest.mark.parametrize("loss", [absolute, ZeroOne(), ZeroOne(radius=1)])
@pytest.mark.parametrize("size", [1, 2])
def test_a_draw_or_two_is_never_reliable(loss, size, rng):
    assert not bayes_action(loss, rng.normal(size=size)).reliable


def test_the_search_follows_a_barrier_across_the_axes(rng):
    draws = rng.normal([1, 2, 3], size=(500, 3))

    def loss(a, w):
        return np.where(a.sum() > 4, np.inf, ((a - w) ** 2).sum(axis=1))

    projected = draws.mean(axis=0) - (draws.mean(axis=0).sum() - 4) / 3
    assert bayes_action(loss, draws, start=np.zeros(3)).action == pytest.approx(projected, abs=1e-3)


@pytest.mark.parametrize("pallet", [1.3, 2, 3, 7])
def test_a_cost_for_each_pallet_gives_the_best_whole_load(pallet, rng):
    def loss(a, w):
        return 2 * pallet * np.ceil(a / pallet) + a - 10 * np.minimum(a, w)

    demand = rng.normal(100, 20, 2000)
    best = min(loss(a, demand).mean() for a in np.arange(0, 200, pallet) - 1e-9)
    assert bayes_action(loss, demand, Interval(0, 1000)).risk == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("actions", [None, Integers(0, 9)])
def test_stocking_none_of_what_hardly_sells_is_reliable(actions, rng):
    result = bayes_action(LinLin(q=0.9), rng.permutation([0] * 3998 + [1, 1]), actions)
    assert (result.action, result.nse, result.reliable) == (0, 0, True)


def test_a_result_pickles_with_its_lambda(rng):
    result = bayes_action(lambda a, w: abs(a - w), rng.normal(size=500))
    assert pickle.loads(pickle.dumps(result)).regret(1).value == result.regret(1).value


def test_an_option_may_be_infinite(rng):
    result = bayes_action(lambda a, w: -np.minimum(a, w), rng.random(99), Choices([0.5, np.inf]))
    assert result.action == math.inf


def test_counts_that_depend_on_the_action():
    profit = Utility(lambda a, w: (a - 1) * w)
    result = bayes_action(profit, lambda a: stats.poisson(99 / 1.5**a), Interval(1, 9), rng=1)
    assert abs(result.action - 1 - 1 / math.log(1.5)) < 4 * result.nse


def test_division_by_a_whole_zero_rules_that_action_out(rng):
    result = bayes_action(lambda a, w: 16 / a * w + a, rng.uniform(0, 2, 2000), Integers(0, 9))
    assert result.action == 4
    assert result.regret(0).value == math.inf


def test_named_distributions_are_drawn_independently():
    outcome = {"x": stats.norm(1), "y": stats.norm(2)}
    result = bayes_action(lambda a, w: (a - w["x"] * w["y"]) ** 2, outcome, rng=1)
    assert abs(result.action - 2) < 4 * result.nse


@pytest.mark.parametrize(
    ("loss", "outcome", "words"),
    [
        (lambda a, w: a * w - math.log(a), np.arange(1.0, 99), "failed at the action 0"),
        (lambda a, w: max(a - w, 0), np.arange(99.0), "np.maximum"),
        (lambda a, w: abs(a - w.x), {"x": np.arange(99.0)}, r"w\['name'\]"),
        (Absolute(), stats.gamma, "parameters are missing"),
        (Absolute(), stats.norm(0, -1), "out of range"),
        (ZeroOne(), pd.Series(["a", None, "b"], dtype="category"), "1 missing"),
    ],
)
def test_errors_name_the_cause(loss, outcome, words):
    with pytest.raises(InputError, match=words):
        bayes_action(loss, outcome, Interval(0, 10))
