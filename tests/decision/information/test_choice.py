import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from decision import CostEffectiveness, choose, evpi, evppi
from posteriors import Draws, InputError

tables = arrays(
    float, st.tuples(st.integers(5, 12), st.integers(2, 4)), elements=st.integers(-9, 9)
)


def test_the_best_on_average_is_chosen_though_it_seldom_wins():
    best = choose(utilities={"A": 0, "B": [-1, -1, 5]})
    assert (best.action, best.risk) == ("B", 1)
    assert best.table["chance_best"].to_dict() == pytest.approx({"B": 1 / 3, "A": 2 / 3})
    assert best.table["regret"].to_dict() == {"B": 0, "A": 1}
    assert best.evpi.value == pytest.approx(2 / 3)
    assert not best.settled
    assert json.loads(json.dumps(best.to_dict()))["evpi"]["value"] == pytest.approx(2 / 3)


@given(tables)
def test_figures_match_brute_force_with_weights(table):
    weights = np.arange(1.0, len(table) + 1)
    means = np.average(table, axis=0, weights=weights)
    low = choose(losses=Draws(table, weights, exact=True))
    high = choose(utilities=Draws(-table, weights, exact=True))
    assert means[low.action] == pytest.approx(means.min())
    assert (high.action, high.risk) == (low.action, -low.risk)
    assert low.table["chance_best"].sum() == pytest.approx(1)
    hindsight = np.average(table.min(axis=1), weights=weights)
    assert evpi(high).value == pytest.approx(means.min() - hindsight, abs=1e-12)


def test_sure_options_and_pickling():
    best = pickle.loads(pickle.dumps(choose(losses={"a": 2, "b": 1})))
    assert (best.action, best.settled, best.evpi.value) == ("b", True, 0)


def test_common_noise_does_not_unsettle_a_choice():
    rng = np.random.default_rng(1)
    shared, own = 100 * rng.standard_normal(2000), rng.standard_normal(2000)
    best = choose(losses={"a": shared, "b": shared + 0.5 + own})
    assert best.settled and best.risk_nse > 2
    assert best.table["regret_nse"]["b"] == pytest.approx(2000**-0.5, rel=0.15)
    assert "chance_best" in repr(best) and "Perfect information" in repr(best)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: choose(), "exactly one"),
        (lambda: choose(losses=np.ones((9, 2)), utilities=np.ones((9, 2))), "exactly one"),
        (lambda: choose(losses=np.ones(9)), "one for each option"),
        (lambda: choose(losses={"a": [1, np.nan], "b": 0}), "1 NaN"),
        (lambda: evpi(np.ones((9, 2))), "losses= or utilities="),
        (lambda: evppi(losses=np.ones((3, 2)), parameters=np.ones(4)), "3 rows.*4 rows"),
        (lambda: evppi(losses=np.ones((3, 2)), parameters="x"), "not their names"),
        (lambda: evppi(losses=Draws(np.ones((3, 2))), parameters=Draws([1, 2, 3])), "sources"),
        (lambda: evppi(losses={"a": 0, "b": [1, -2]}, parameters=[1, 2]), "at least 50"),
        (lambda: CostEffectiveness({"a": [1], "b": [2]}, {"a": [1], "c": [2]}), "same name"),
        (lambda: CostEffectiveness(np.eye(2), np.eye(2)).choose(-1), "zero or more"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_rows_stay_paired_when_only_one_table_is_sorted_into_chains():
    x = np.random.default_rng(2).standard_normal(400)
    frame = pd.DataFrame({"a": 0.0, "b": x, ".chain": np.tile([1, 2], 200)})
    assert evppi(losses=frame, parameters=x).value == pytest.approx(evpi(losses=frame).value)
    with pytest.raises(InputError, match="another order"):
        evppi(losses=frame, parameters=frame["b"].sort_values())


@pytest.mark.parametrize(
    ("costs", "effects"),
    [
        ({"A": [0], "B": [100]}, {"B": [2], "A": [0]}),
        ({"B": [100], "A": [0]}, {"A": [0], "B": [2]}),
        ({"cost_B": [100], "cost_A": [0]}, {"A QALYs": [0], "B QALYs": [2]}),
    ],
)
def test_break_even_price_in_any_column_order(costs, effects):
    options = CostEffectiveness(costs, effects)
    assert (options.choose(49).action, options.choose(51).action) == ("A", "B")
    assert options.table["from_price"].to_dict() == {"A": 0, "B": 50}


@given(arrays(float, (2, 5), elements=st.integers(0, 9)), st.floats(0.01, 12))
def test_the_frontier_names_a_best_option_at_every_price(means, price):
    both = Draws({"cost": means[:1], "effect": means[1:]}, exact=True)
    table = CostEffectiveness(both["cost"], both["effect"]).table
    named = table["from_price"].loc[lambda prices: prices <= price].idxmax()
    benefits = price * means[1] - means[0]
    assert benefits[named] == pytest.approx(benefits.max())


def test_kinds_of_dominance():
    costs = {"none": [0], "poor": [30], "middle": [20], "top": [25]}
    table = CostEffectiveness(costs, {"none": [0], "poor": [1], "middle": [1], "top": [3]}).table
    assert list(table["status"]) == ["efficient", "extendedly dominated", "efficient", "dominated"]


def test_curves_match_the_normal_formulas():
    z = np.random.default_rng(3).standard_normal((2, 4000))
    options = CostEffectiveness({"old": 0, "new": 100 + 30 * z[0]}, {"old": 0, "new": 2 + z[1]})
    prices = np.array([30.0, 50, 90])
    mean, sd = 2 * prices - 100, np.hypot(prices, 30)
    chance, loss = options.acceptability(prices), options.expected_loss(prices)
    forgone = mean * stats.norm.cdf(mean / sd) + sd * stats.norm.pdf(mean / sd)
    assert (abs(chance.value["new"] - stats.norm.cdf(mean / sd)) < 4 * chance.nse["new"]).all()
    assert (abs(loss.value["old"] - forgone) < 4 * loss.nse["old"]).all()
    assert options.table["from_price_nse"]["new"] == pytest.approx(sd[1] / 2 / 4000**0.5, rel=0.1)


def test_a_price_has_no_error_when_the_effects_may_be_equal():
    z = np.random.default_rng(4).standard_normal(400)
    options = CostEffectiveness({"a": 0, "b": 5 + z}, {"a": 0, "b": z - z.mean() + 0.01})
    assert options.table["from_price_nse"]["b"] == np.inf


def test_published_figures(shared):
    def read(name):
        table = pd.read_csv(shared / "data" / f"psa_{name}.csv")
        return table, CostEffectiveness(table.filter(regex="^cost"), table.filter(regex="^effect"))

    table, chemo = read("chemo")
    curve = chemo.expected_loss(np.arange(1, 6) * 1e4).value.min(axis=1)
    assert list(curve) == pytest.approx([8.764867, 368.605096, 206.468705, 150.472904, 126.98345])
    best, risk = chemo.choose(20_000), ["p_side_effects_t2"]
    assert evppi(best, parameters=table[risk]).value == pytest.approx(262, rel=0.03)
    both = table[[*risk, "logor_side_effects"]]
    assert evppi(best, parameters=both).value == pytest.approx(334, rel=0.03)
    vaccine = read("vaccine")[1]
    assert evpi(utilities=vaccine.net_benefit(25_000)).value == pytest.approx(2.4145, abs=5e-5)
    assert vaccine.choose(25_000).table["chance_best"]["vaccination"] == pytest.approx(0.529)
    assert round(vaccine.table["from_price"]["vaccination"]) == 20098
    assert read("smoking")[1].choose(250).evpi.value == pytest.approx(45.774, abs=5e-4)
