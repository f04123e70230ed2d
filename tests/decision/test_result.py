"""What a result says and shows."""

import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from decision import (
    Absolute,
    Choices,
    Integers,
    Interval,
    Quadratic,
    Utility,
    bayes_action,
    plug_in,
)
from posteriors import InputError

RNG = np.random.default_rng(0)
X = RNG.normal(10, 2, 2000)
FRAME = pd.DataFrame(RNG.normal(10, 2, (500, 50))).add_prefix("<b>$")
RESULTS = {
    "scalar": lambda: bayes_action(Quadratic(), X),
    "utility": lambda: bayes_action(Utility(lambda a, w: 9 - abs(a - w)), X, Interval(0, 9)),
    "unreliable": lambda: bayes_action(Quadratic(), RNG.standard_cauchy(2000)),
    "vector": lambda: bayes_action(Quadratic(np.eye(2)), FRAME.iloc[:, :2]),
    "few": lambda: bayes_action(Absolute(), FRAME.iloc[:, :8], Integers(0, 20)),
    "many": lambda: bayes_action(Absolute(), FRAME, Interval(0, 10)),
    "whole": lambda: bayes_action(Absolute(), X, Integers(0, 100)),
    "listed": lambda: bayes_action(Absolute(), X, Choices({"<b>$": 9, "$x^": 11})),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_every_kind_prints_plots_and_becomes_json(kind):
    found = RESULTS[kind]()
    assert "Bayes action" in repr(found)
    assert ("NOT RELIABLE" in repr(found)) == (kind == "unreliable")
    assert "<b>" not in found._repr_html_()
    record = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert record["reliable"] is found.reliable
    assert len(found.to_frame()) == np.size(found.action)
    figure = found.plot()
    figure.canvas.draw()
    assert figure.axes[0].has_data()
    plt.close(figure)


def test_regret_near_best_and_draws_needed_for_a_mean():
    found = bayes_action(Quadratic(), X)
    regret = found.regret(11)
    assert regret.value == pytest.approx((11 - X.mean()) ** 2)
    assert regret.nse == pytest.approx(2 * (11 - X.mean()) * found.nse)
    assert found.near_best(regret=4) == pytest.approx((X.mean() - 2, X.mean() + 2), abs=0.01)
    assert found.near_best() == pytest.approx(X.mean() + X.std() * np.array([-0.1, 0.1]), abs=1e-3)
    assert found.draws_needed(found.nse / 10) == pytest.approx(200_000, abs=1)


def test_questions_that_have_no_answer():
    with pytest.raises(InputError, match="not in Interval"):
        RESULTS["utility"]().regret(12)
    with pytest.raises(InputError, match="no NSE"):
        RESULTS["unreliable"]().draws_needed(0.1)
    with pytest.raises(InputError, match="not numbers"):
        RESULTS["listed"]().interval()


def test_notes_on_many_decisions_are_merged():
    (note,) = RESULTS["many"]().notes
    assert note.startswith("For <b>$") and "upper bound" in note


@pytest.mark.parametrize("actions", [None, Integers(0, 20)])
def test_a_loss_that_a_loop_changed_is_never_used_again(actions):
    results = []
    for cost in (1, 9):
        results.append(bayes_action(lambda a, w: (a - w) ** 2 + cost * a, X, actions))  # noqa: B023
    stale, current = results
    assert current.regret(10).value > 0
    assert stale.to_dict()["action"] == pytest.approx(X.mean() - 0.5, abs=0.5)
    assert "Within 1%" not in repr(stale)
    for ask in (lambda: stale.regret(10), stale.near_best, stale.plot, lambda: plug_in(stale)):
        with pytest.raises(InputError, match="has changed since"):
            ask()
