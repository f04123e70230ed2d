"""The contracts on losses, outcomes and actions."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from decision import (
    Absolute,
    Choices,
    Integers,
    Interval,
    LinLin,
    Quadratic,
    Threshold,
    bayes_action,
    expected_loss,
)
from posteriors import Draws, InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

W = np.random.default_rng(0).normal([1, 5], [1, 2], (3000, 2))
X = W[:, 0]


def square(a, w):
    return (a - w) ** 2


def overwrite(a, w):
    w[0] = 0
    return square(a, w)


@pytest.mark.parametrize(
    ("loss", "outcome", "actions", "message"),
    [
        (lambda a, w: square(a, w).mean(), X, None, "do not average"),
        (square, W, None, "separate=True"),
        (lambda a, w: square(a, w)[:-1], X, None, "first axis"),
        (lambda a, w: square(a, w) + 0j, X, None, "real numbers"),
        (lambda a, w: square(a, w - w.mean()), X, None, "depends on the other rows"),
        (lambda a, w: square(a, np.sort(w)), X, None, "depends on the other rows"),
        (lambda a, w: square(a, w) * X, X, None, "through the outcome"),
        (lambda a, w: square(a, np.log(w)), X, None, "NaN at the action"),
        (lambda a, w: square(np.log(a), w), X, None, "NaN at the action -"),
        (overwrite, X, None, "read-only"),
        (square, {"x": X}, None, r"pick a variable, as in w\['x'\]"),
        (lambda a, w: square(a, w["y"]), {"x": X}, None, "no variable 'y'"),
        (square, X, (0, 1), r"write Interval\(lo, hi\)"),
        (square, "draws.csv", None, "read_draws"),
        (square, lambda a: np.random.default_rng().normal(size=99), None, r"f\(a, rng\)"),
        (square, lambda a: X[: 2000 + int(100 * a)], Interval(0, 2), "same number every time"),
        (lambda a, w: np.full(len(w), np.inf), X, None, "infinite"),
    ],
)
def test_broken_contracts_are_named(loss, outcome, actions, message):
    with pytest.raises(InputError, match=message):
        bayes_action(loss, outcome, actions)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Interval(2, 1),
        lambda: Interval(np.nan, 1),
        lambda: Interval([0, 3], [1, 2]),
        lambda: Integers(1.2, 1.8),
        lambda: Choices([]),
    ],
)
def test_empty_sets_are_refused(make):
    with pytest.raises(InputError, match="holds no action"):
        make()


@pytest.mark.parametrize(
    "actions", [Interval(1.05, 3), Interval(-4, 0.98), Interval(0.9, np.inf), Integers(2, 900)]
)
@pytest.mark.parametrize("loss", [square, lambda a, w: abs(a - w), lambda a, w: abs(a - w) > 1])
def test_loss_is_never_called_outside_the_actions(loss, actions):
    seen = []

    def watched(a, w):
        seen.append(a)
        return loss(a, w)

    found = bayes_action(watched, X, actions)
    found.near_best()
    assert actions.low <= min(seen) and max(seen) <= actions.high


def test_shape_of_the_action_is_worked_out():
    total = bayes_action(lambda a, w: square(a, w).sum(axis=1), W)
    assert total.action == pytest.approx(W.mean(axis=0))
    shared = bayes_action(lambda a, w: square(a, w).sum(axis=1), W, Interval(-9, 9))
    assert shared.action == pytest.approx(W.mean())
    assert bayes_action(lambda a, w: square(a, w[:, 1]), W).action == pytest.approx(W[:, 1].mean())
    line = bayes_action(
        lambda a, w: square(a[0] + a[1] * w[:, 0], w[:, 1]), W, start={"level": 0, "slope": 0}
    )
    assert line.action[["slope", "level"]].to_numpy() == pytest.approx(
        np.polyfit(*W.T, 1), abs=1e-6
    )


def test_bounds_by_label_follow_the_outcome():
    draws = pd.DataFrame(W, columns=["a", "b"])
    found = bayes_action(Quadratic(), draws, Interval({"b": 6, "a": 0}, 9))
    assert found.action.to_dict() == pytest.approx({"a": X.mean(), "b": 6})


def test_separate_decisions_match_one_at_a_time():
    price = np.array([2.0, 5.0])
    together = bayes_action(lambda a, w: a - price * np.minimum(a, w), W, separate=True)
    for i in range(2):
        alone = bayes_action(lambda a, w, i=i: a - price[i] * np.minimum(a, w), W[:, i])
        assert together.action[i] == pytest.approx(alone.action, abs=0.1 * alone.nse)
        assert together.nse[i] == pytest.approx(alone.nse, rel=0.1)
    with pytest.raises(InputError, match="not separate"):
        bayes_action(lambda a, w: square(a, w) + a.sum(), W, separate=True)
    with pytest.raises(InputError, match="for decision 1, the risk has no minimum"):
        bayes_action(lambda a, w: square(a, w) * [1, -1], W, separate=True)


def test_annotations_are_never_evaluated():
    def outcome(a: NDArray, rng: np.random.Generator) -> NDArray:
        return a - 2 + rng.normal(size=4000)

    def loss(a: NDArray, w: NDArray) -> NDArray:
        return w**2

    found = bayes_action(loss, outcome, Interval(0, 5), rng=1)
    assert abs(found.action - 2) < 4 * found.nse < 0.1


def test_outcome_that_depends_on_the_action():
    found = bayes_action(
        Threshold(0, penalty=10, cost=lambda a: a),
        lambda a, rng: a + rng.normal(size=20_000),
        Interval(0, 5),
        rng=1,
    )
    assert abs(found.action - np.sqrt(-2 * np.log(0.1 * np.sqrt(2 * np.pi)))) < 4 * found.nse < 0.3


def test_weights_and_sizes_may_depend_on_the_action():
    tilted = bayes_action(
        lambda a, w: a * a - w, lambda a: Draws(X, log_weights=a * X / 2), Interval(-1, 1)
    )
    assert abs(tilted.action - 0.25) < 4 * tilted.nse < 0.2
    exact = bayes_action(
        lambda a, w: a * a + w, lambda a: Draws([1, 0], [1 - a, a], exact=True), Interval(0, 1)
    )
    assert (exact.action, exact.nse) == pytest.approx((0.5, 0))
    runs = {"old": X[:1000], "new": X[1000:] - 0.5}
    listed = bayes_action(lambda a, w: w, runs.get, Choices(list(runs)))
    assert (listed.action, listed.settled) == ("new", True)
    assert listed.regret("old").nse == pytest.approx((1 / 1000 + 1 / 2000) ** 0.5, rel=0.15)


@pytest.mark.parametrize("outcome", [stats.gamma(3), stats.norm([0, 1], 2), stats.Normal(mu=1)])
def test_scipy_distributions(outcome):
    found = bayes_action(LinLin(q=0.8), outcome, rng=1)
    truth = outcome.ppf(0.8) if hasattr(outcome, "ppf") else outcome.icdf(0.8)
    assert np.all(abs(found.action - truth) < 4 * found.nse)
    assert np.array_equal(found.action, bayes_action(LinLin(q=0.8), outcome, rng=1).action)


def test_small_whole_types_do_not_wrap_round():
    counts = np.arange(200, dtype=np.uint8)
    assert bayes_action(lambda a, w: abs(a - w), counts, Integers(0, 300)).risk == 50


def test_expected_losses_of_the_same_draws_pair():
    draws = Draws(X)
    gap = expected_loss(Absolute(), draws, 1.1) - expected_loss(Absolute(), draws, 1.0)
    assert gap.nse == pytest.approx(np.std(abs(1.1 - X) - abs(1 - X)) / len(X) ** 0.5, rel=0.1)
    assert expected_loss(Absolute(), W, [1, 5]).value == pytest.approx(abs(W - [1, 5]).mean(axis=0))
    assert expected_loss(lambda a, w: w * (a == "go"), X, "go").value == pytest.approx(X.mean())
