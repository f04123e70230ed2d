import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.calibration.coverage import normal_draws
from decision import (
    Choices,
    CostEffectiveness,
    Integers,
    Interval,
    Linear,
    LinLin,
    LogUtility,
    Quadratic,
    Simplex,
    Threshold,
    Utility,
    bayes_action,
    choose,
    evpi,
    evppi,
    evppi_table,
    evsi,
    study_size,
)
from posteriors import Draws, InputError, Regression


def normal_value(mean, sd):
    """The value of learning a normal gain before deciding whether to take it."""
    return sd * stats.norm.pdf(mean / sd) - abs(mean) * stats.norm.cdf(-abs(mean) / sd)


def near(estimate, truth, errors=4):
    return estimate.reliable and abs(estimate.value - truth) <= errors * estimate.nse


def test_neither_factor_of_a_product_has_value_alone():
    x, y = np.random.default_rng(1).choice([-1, 1], (2, 2000))
    table = {"A": 0, "B": x * y}
    assert near(evppi(utilities=table, parameters=x), 0, errors=3)
    both = evppi(utilities=table, parameters={"x": x, "y": y})
    assert both.value == pytest.approx(evpi(utilities=table).value) and near(both, 0.5)


def test_curvature_is_found_and_noise_is_not():
    x, z = np.random.default_rng(2).standard_normal((2, 10_000))
    table = evppi_table(utilities={"A": 0, "B": x**2 - 1}, parameters={"z": z, "x": x, "k": 0 * x})
    assert table.index[0] == "x" and table["evppi"]["k"] == 0
    assert abs(table["evppi"]["x"] - 0.4839) < 3 * table["nse"]["x"] < 0.04
    assert table["evppi"]["z"] < 3 * table["nse"]["z"] < 0.08


SHAPES = {
    "three-way product": (3, lambda x: x.prod(axis=1) + 0.1, lambda x: x),
    "product of bends": (2, lambda x: (x**2 - 1).prod(axis=1) + 0.2, lambda x: x),
    "wave": (1, lambda x: np.sin(4 * x[:, 0]) + 0.2, lambda x: x),
    "long tail": (1, lambda x: np.exp(3 * x[:, 0]) - 3, lambda x: x),
    "skewed parameter": (1, lambda x: x[:, 0] + 0.3, lambda x: np.exp(3 * x)),
    "nearly collinear": (2, lambda x: x[:, 1] + 0.2, lambda x: x @ [[1, 1], [0, 0.01]]),
    "many small effects": (12, lambda x: 0.15 * x.sum(axis=1) + 0.1, lambda x: x),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_against_the_known_conditional_mean(shape):
    count, mean, shown = SHAPES[shape]
    rng = np.random.default_rng(3)
    x, noise = rng.standard_normal((8000, count)), rng.standard_normal(8000)
    found = evppi(utilities={"a": 0, "b": mean(x) + noise}, parameters=shown(x))
    assert near(found, np.maximum(-mean(rng.standard_normal((200_000, count))), 0).mean())


@pytest.mark.parametrize("sampler", ["independent", "AR(0.9)", "weighted"])
def test_errors_allow_for_chains_and_weights(sampler):
    rng, real, none = np.random.default_rng(4), [], []
    for _ in range(40):
        z = normal_draws(sampler, 4000, 4, rng)
        table = z.map(lambda x: {"a": 0 * x[:, 0], "b": 0.3 + x[:, 0] + x[:, 1]})
        found = evppi(utilities=table, parameters=z.map(lambda x: x[:, 0]))
        real.append((found.value - normal_value(0.3, 1)) / found.nse)
        none.append(evppi(utilities=table, parameters=z.map(lambda x: x[:, 2:])))
    assert abs(np.mean(real)) < 4 / 40**0.5 and abs(np.std(real) - 1) < 4 / 80**0.5
    assert all(each.value <= 3 * each.nse for each in none)


def test_categories_and_three_options():
    rng = np.random.default_rng(5)
    kind, noise = rng.choice(["u", "v", "w"], 3000, p=[0.5, 0.3, 0.2]), rng.normal(size=(2, 3000))
    table = {"a": 0.6, "b": (kind == "v") + noise[0], "c": 2 * (kind == "w") + noise[1]}
    assert near(evppi(utilities=table, parameters=kind), 0.3 * 0.4 + 0.2 * 1.4)


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from([1e-9, 1.0, 1e12]))
def test_value_is_within_the_evpi_and_follows_the_units(seed, scale):
    x, table = np.split(np.random.default_rng(seed).standard_normal((300, 5)), [2], axis=1)
    table[:, 0] += x[:, 0] * (1 + x[:, 1])
    found = evppi(losses=table, parameters=x)
    assert 0 <= found.value <= evpi(losses=table).value
    scaled = evppi(utilities=-scale * table, parameters=x / scale + 5 / scale)
    assert scaled.value == pytest.approx(scale * found.value, rel=1e-6)


def test_evsi_and_the_best_size_match_the_normal_formula():
    rng = np.random.default_rng(6)
    theta = rng.normal(0.2, 1, 40_000)
    table, sizes = {"old": 0, "new": theta}, np.array([2, 8, 32, 128])
    truth = normal_value(0.2, (1 + 16 / sizes) ** -0.5)

    def study(p, n, rng):
        return rng.normal(p["theta"], 4 / n**0.5)

    assert near(evsi(utilities=table, summary=study({"theta": theta}, 8, rng)), truth[1])
    given = {"utilities": table, "parameters": {"theta": theta}, "study": study, "rng": 1}
    found = study_size(**given, sizes=sizes, cost=lambda n: 20 + 1.5 * n, population=1000)
    assert (abs(found.table["evsi"][sizes] - truth) < 4 * found.table["evsi_nse"][sizes]).all()
    assert found.size == sizes[np.argmax(1000 * truth - 1.5 * sizes)] == 32 and found.settled
    assert found.to_dict()["size"] == 32 and found.plot().axes
    assert study_size(**given, sizes=[8], cost=lambda n: 1.0).size == 0
    assert "try larger" in repr(study_size(**given, sizes=[8], cost=lambda n: 0))
    with pytest.raises(InputError, match="one row for each"):
        study_size(**given | {"study": lambda p, n, rng: 1.0}, sizes=[8], cost=lambda n: 0)


W = np.random.default_rng(7).gamma(9, 10, 2000)


@pytest.mark.parametrize(
    ("loss", "actions", "least"),
    [
        (LinLin(under=3, over=1), None, 0 * W),
        (Quadratic(), Interval(60, 100), (W - W.clip(60, 100)) ** 2),
        (lambda a, w: (a - w) ** 2 + a, None, W - 0.25),
        (Utility(lambda a, w: 5 * np.minimum(a, w) - 2 * a), Interval(0), -3 * W),
        (lambda a, w: abs(a - w), Integers(0, 400), abs(W - W.round())),
        (lambda a, w: abs(a - w), Choices([80, 100]), np.minimum(abs(80 - W), abs(100 - W))),
        (Threshold(lambda a: a, 150, lambda a: a, "above"), Interval(0, 300), W.clip(max=150)),
    ],
)
def test_evpi_against_the_known_best_action_for_each_draw(loss, actions, least):
    best = bayes_action(loss, W, actions)
    found = evpi(best)
    assert abs(found.value - (best.sign * best.risk - least.mean())) < 0.1 * found.nse


def test_evpi_of_vectors():
    w = np.random.default_rng(8).normal([1, 2], [1, 2], (120, 2))
    apart = bayes_action(lambda a, w: (a - w) ** 2, w, separate=True)
    assert evpi(apart).value == pytest.approx(w.var(axis=0), rel=0.01)
    joint = bayes_action(lambda a, w: ((a - w) ** 2).sum(axis=1), w)
    assert evpi(joint).value == pytest.approx(w.var(axis=0).sum(), rel=1e-4)


def test_evpi_of_a_prediction_includes_its_noise():
    y = np.random.default_rng(9).normal(0, 2, 200)
    outcome = Regression("y ~ 1", {"y": y}).sample(rng=1).predictive({"y": [0]})
    best = bayes_action(Quadratic(), outcome)
    assert near(evpi(best), best.risk)


def test_unbounded_hindsight_is_refused():
    best = bayes_action(lambda a, w: w * a * a, Draws(W - 60))
    with pytest.raises(InputError, match="no finite value"):
        evpi(best)


def test_evpi_of_a_portfolio():
    w = np.random.default_rng(9).normal(0.01, 0.05, (2000, 3))
    best = bayes_action(LogUtility(), w, Simplex(3, lower=0.1, upper=0.6))
    hindsight = np.log1p(np.sort(w) @ [0.1, 0.3, 0.6]).mean()
    assert evpi(best).value == pytest.approx(hindsight - best.risk)
    cheapest = bayes_action(Linear(2), w, Simplex(3))
    assert evpi(cheapest).value == pytest.approx(cheapest.risk - 2 * w.min(axis=1).mean())


def test_evpi_under_a_budget():
    demand = np.random.default_rng(10).gamma([4, 9], [10, 5], (12, 2))
    best = bayes_action(
        LinLin(under=3, over=1), Draws(demand, exact=True), constraints=lambda a: cp.sum(a) <= 80
    )
    unmet = np.maximum(demand.sum(axis=1) - 80, 0)
    assert evpi(best).value == pytest.approx(best.risk - 3 * unmet.mean())


def test_a_choice_remembers_the_rows_of_its_table():
    x = pd.Series(np.random.default_rng(11).standard_normal(1000), name="x")
    table = pd.DataFrame({"A": 0.0, "B": x + 0.3, ".chain": np.tile([1, 2], 500)})
    for best in (choose(utilities=table), CostEffectiveness(table * [0, 0, 1], table).choose(1)):
        assert near(evppi(best, parameters=x), normal_value(0.3, 1))
        plan = study_size(best, parameters=x, study=lambda p, n, rng: p, sizes=[1], cost=abs)
        assert plan.table["evsi"][1] == evppi(best, parameters=x).value
        for shuffled in (x[::-1], {"x": x[::-1]}):
            with pytest.raises(InputError, match="another order"):
                evppi(best, parameters=shuffled)
    with pytest.raises(InputError, match="another order"):
        choose(utilities={"A": x, "B": x[::-1]})
    draws = Draws(table.assign(x=x))
    best = choose(utilities=draws[["A", "B"]])
    assert near(evppi(best, parameters=draws["x"]), normal_value(0.3, 1))
    with pytest.raises(InputError, match="sorted into chains"):
        evppi(best, parameters=x)
