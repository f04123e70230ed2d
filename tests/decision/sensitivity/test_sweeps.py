import json

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

from decision import (
    Choices,
    CVaR,
    Interval,
    Linear,
    Quadratic,
    Simplex,
    bayes_action,
    break_even,
    choose,
    decide_under,
    sweep,
)
from posteriors import Draws, InputError, pool, reweight

Z = np.random.default_rng(1).standard_normal(4000)
SLOPE = Draws(0.7 + 0.25 * Z)


def staffing(cost):
    return bayes_action(lambda a, w: cost / a + w * a, SLOPE, Interval(5, 40))


def treatment(price):
    return choose(utilities={"old": 0, "new": price * (2 + Z) - 100})


def mean(posterior):
    return bayes_action(Quadratic(), posterior)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def test_a_sweep_of_a_cost():
    found = sweep(staffing, [100, 200], "cost")
    exact = np.sqrt(np.array([100, 200]) / SLOPE.values.mean())
    assert list(found.table["action"]) == pytest.approx(exact, rel=1e-5)
    assert list(found.plot().axes[0].lines[0].get_ydata()) == pytest.approx(exact, rel=1e-5)
    listed = sweep(treatment, [30, 70])
    assert list(listed.table["action"]) == ["old", "new"] and len(listed.plot().axes[0].lines) == 2


def test_a_sweep_of_prior_strength_leaves_out_what_weights_cannot_reach():
    def decide(strength):
        return mean(
            reweight(Draws({"m": Z}), old={"m": stats.norm(3, 2)}, strength=strength).draws["m"]
        )

    found = sweep(decide, [1, 2, 500], "strength")
    assert abs(found.table["action"][2] - 0.75 / 1.25) < 4 * found.table["nse"][2]
    assert list(found.declined) == [500] and "At 500: the draws" in repr(found)
    assert json.loads(json.dumps(found.to_dict()))["500"]["action"] is None
    assert found.plot().axes[0].get_xscale() == "log"


def test_the_cost_at_which_todays_policy_is_best():
    found, exact = break_even(staffing, 50, 500, action=17), 17**2 * SLOPE.expectation()
    assert found.value == pytest.approx(exact.value, rel=1e-4)
    assert found.nse == pytest.approx(exact.nse, rel=0.02)


def test_the_price_at_which_a_choice_flips():
    found, effect = break_even(treatment, 1, 1000), Draws(2 + Z).expectation()
    assert found.value == pytest.approx(100 / effect.value)
    assert found.nse == pytest.approx(100 * effect.nse / effect.value**2)


def test_a_second_crossing_is_mentioned():
    def decide(shift):
        return bayes_action(Quadratic(), Z - Z.mean() + shift, Choices([0, 2, 4]))

    found = break_even(decide, 0.1, 2.9 + 1, action=2)
    assert found.value == pytest.approx(1) and "another" in found.notes[0]


def test_each_models_action_and_its_cost_under_the_others():
    found = decide_under(mean, pool({"low": Z, "high": Z + 4}, [3, 1]))
    assert found.regrets.value.to_numpy() == pytest.approx(np.subtract.outer(*[[0, 4, 1]] * 2) ** 2)
    assert found.safest == "pooled" and found.table["probability"]["low"] == pytest.approx(0.75)
    assert "Regrets" in repr(found) and found.plot().axes
    json.dumps(found.to_dict(), allow_nan=False)


def test_priors_come_with_their_bayes_factors_and_separate_regrets_add():
    new = reweight({"m": Z}, {"m": stats.norm(1, 1)}, old={"m": stats.norm(0, 2)})
    table = decide_under(mean, {"ours": {"m": Z}, "theirs": new}).table
    assert table["log_bayes_factor"]["theirs"] == new.log_bayes_factor.value
    pair = np.c_[Z, Z]
    both = decide_under(mean, {"a": pair, "b": pair + np.array([1, 2])})
    assert both.regrets.value["a"]["b"] == pytest.approx(5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: break_even(treatment, 1, 20), "best actions are old"),
        (lambda: break_even(treatment, 20, 1), "low first"),
        (lambda: break_even(staffing, 50, 500), "action="),
        (lambda: sweep(lambda value: 1.0, [1]), "whole result"),
        (lambda: sweep(staffing, []), "empty"),
        (lambda: decide_under(mean, [Z]), "by name"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("bound", [0, 1])
def test_a_bound_breaks_even_where_the_action_leaves_it(sign, bound):
    found = break_even(
        lambda shift: bayes_action(Quadratic(), Z + sign * shift, Interval(0, 1)), -5, 5, bound
    )
    assert found.value == pytest.approx(sign * (bound - Z.mean()), abs=1e-4)
    assert found.nse == pytest.approx(mean(Z).nse, rel=0.05)


def test_an_option_that_is_best_only_between_scanned_values():
    def decide(gain):
        return choose(utilities={"all": gain + Z, "none": 1, "half": (gain + Z) / 2 + 0.52})

    found = break_even(decide, -5, 5, "half")
    assert found.value == pytest.approx(0.96 - Z.mean())
    assert found.nse == pytest.approx(mean(Z).nse, rel=0.05)


def test_an_action_that_breaks_a_limit_under_another_model():
    def decide(w):
        return bayes_action(Linear(-1), w, Simplex(2), constraints=[CVaR(Linear(-1), 0.9) <= 0.5])

    w = np.c_[np.zeros(400), 0.3 + Z[:400]]
    found = decide_under(decide, {"calm": w, "wild": 2 * w})
    assert found.regrets.value.loc["calm", "wild"] == np.inf
    assert found.safest == "wild"
