import numpy as np
import pandas as pd
import pytest
from scipy import stats

from decision import Choices, Integers, Interval, LinLin, Quadratic, bayes_action
from posteriors import InputError, Model, Regression

# The posterior of m is N(1, 1/3).
MODEL = Model(
    parameters={"m": stats.norm()},
    log_likelihood=lambda p: -((np.array([1.0, 2.0]) - p["m"][:, None]) ** 2) / 2,
    vectorized=True,
)
POSTERIOR = stats.norm(1, 3**-0.5)


def test_sampling_goes_on_until_the_nse_meets_the_tolerance():
    result = bayes_action(LinLin(q=0.75), MODEL, tolerance=0.004, rng=1)
    assert 0.002 < result.nse <= 0.004
    assert abs(result.action - POSTERIOR.ppf(0.75)) < 4 * result.nse
    assert "Tolerance met" in result.notes[-1]
    assert result.action == bayes_action(LinLin(q=0.75), MODEL, tolerance=0.004, rng=1).action


def test_a_spent_budget_is_reported_with_the_budget_needed():
    result = bayes_action(Quadratic(), MODEL, tolerance=1e-4, budget=20_000, rng=1)
    assert result.nse > 1e-4
    assert "NOT met: 20,000 draws" in result.notes[-1]
    needed = float(result.notes[-1].rsplit(maxsplit=1)[1].strip(".").replace(",", ""))
    assert 1 < needed / (POSTERIOR.var() / 1e-8) < 3


def test_a_tie_between_listed_actions_stops_once_it_cannot_matter():
    options = Choices([0.5, 1.5, 4])
    result = bayes_action(lambda a, m: (a - m) ** 2, MODEL, options, tolerance=0.02, rng=2)
    assert result.action in (0.5, 1.5)
    assert "Tolerance met: no other action is better by more than 0.02" in result.notes[-1]
    gap = result.table.iloc[1]
    assert gap.regret + 0.02 > 2 * gap.regret_nse


def test_a_clear_choice_takes_one_look():
    result = bayes_action(Quadratic(), MODEL, Integers(-5, 5), tolerance=1e-6, rng=1)
    assert result.action == 1
    assert "4,000 draws, of 4,000 in all" in result.notes[-1]


def test_quantity_picks_a_parameter_or_a_predictive():
    x = np.linspace(0, 1, 30)
    model = Regression("y ~ x", pd.DataFrame({"x": x, "y": 2 * x + np.sin(40 * x) / 5}))
    fit = model.sample(rng=1)
    slope = bayes_action(Quadratic(), model, quantity="coef[x]", tolerance=0.001, rng=2)
    same = bayes_action(Quadratic(), fit, quantity="coef[x]")
    assert slope.nse <= 0.001
    assert abs(slope.action - same.action) < 4 * np.hypot(slope.nse, same.nse)
    dose = bayes_action(
        lambda a, y: (y - 1) ** 2,
        model,
        Interval(0, 1),
        quantity=lambda fit: lambda a: fit.predictive(pd.DataFrame({"x": [a]})),
        tolerance=0.01,
        rng=3,
    )
    assert dose.action == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    ("outcome", "options", "message"),
    [
        (np.arange(9.0), {"tolerance": 1}, "need a model"),
        (MODEL, {"tolerance": 0}, "positive"),
        (MODEL, {"tolerance": 1, "budget": 10}, "budget must be at least"),
    ],
)
def test_bad_requests_are_refused(outcome, options, message):
    with pytest.raises(InputError, match=message):
        bayes_action(Quadratic(), outcome, **options)
