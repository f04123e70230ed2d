import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from decision import (
    Choices,
    Interval,
    LinLin,
    Quadratic,
    Utility,
    ZeroOne,
    bayes_action,
    classical_fit,
    plug_in,
)
from posteriors import Draws, InputError, Regression, priors


def test_plugging_in_the_mean_picks_the_wrong_option():
    def pays(option, w):
        return w**2 if option == "A" else np.full(len(w), 1.5)

    best = bayes_action(Utility(pays), Draws([0, 2], exact=True), Choices(["A", "B"]))
    naive = plug_in(best)
    assert (best.action, naive.action, naive.cost.value, naive.risk) == ("A", "B", 0.5, 1.5)
    assert json.loads(json.dumps(naive.to_dict()))["cost"] == {"value": 0.5, "nse": 0}
    assert "Plugging in costs 0.5" in repr(naive)


def test_the_cost_of_a_normal_forecast_under_a_t_predictive():
    y = np.random.default_rng(0).normal(size=6)
    fit = Regression("y ~ 1", {"y": y}, priors.Flat()).sample(rng=1)
    new = pd.DataFrame({"y": [0]})
    loss, truth = LinLin(q=0.95), stats.t(5, y.mean(), y.std(ddof=1) * np.sqrt(7 / 6))
    naive = plug_in(bayes_action(loss, fit.predictive(new)), classical_fit(fit).predictive(new))
    assert naive.action == pytest.approx(stats.norm.ppf(0.95, y.mean(), y.std(ddof=1)))
    risks = [truth.expect(lambda w, a=a: loss(a, w)) for a in (naive.action, truth.ppf(0.95))]
    assert abs(naive.cost.value - (risks[0] - risks[1])) < 4 * naive.cost.nse


def test_the_nse_allows_for_the_error_of_the_mean():
    """Here the paired regret alone has an NSE that is about twice too large."""
    rng = np.random.default_rng(0)
    costs = [plug_in(bayes_action(LinLin(q=0.7), rng.normal(size=2000))).cost for _ in range(60)]
    exact = stats.norm.pdf(0) - stats.norm.pdf(stats.norm.ppf(0.7))
    z = np.array([(cost.value - exact) / cost.nse for cost in costs])
    assert abs(z.std() - 1) < 4 / np.sqrt(2 * len(z))


@given(st.lists(st.integers(-50, 50), min_size=2, max_size=9), st.floats(0.05, 0.95))
def test_plugging_in_never_gains_and_is_free_under_quadratic_loss(values, q):
    draws = Draws(values, exact=True)
    assert plug_in(bayes_action(LinLin(q=q), draws)).cost.value >= -1e-12
    assert plug_in(bayes_action(Quadratic(), draws)).cost.value == pytest.approx(0, abs=1e-9)


def test_estimates_by_name_and_separate_decisions():
    table = pd.DataFrame({"b[x]": [1.0, 3.0], "b[z]": [0.0, 8.0], "unused": [np.nan, 0]})
    draws = Draws(table, exact=True)
    best = bayes_action(lambda a, w: 9 / a + a * w["b[x]"] ** 2, draws, Interval(0.1, 9))
    assert plug_in(best).action == pytest.approx(1.5)
    assert plug_in(best, {"b[x]": 3, "b[z]": 0}).action == pytest.approx(1)
    each = plug_in(bayes_action(LinLin(q=0.75), draws["b"]), {"z": 8, "x": 1})
    assert each.cost.value.to_dict() == {"x": 0.5, "z": 0}
    with pytest.raises(InputError, match="no value for b"):
        plug_in(best, {"c": 1})
    with pytest.raises(InputError, match="in the same way"):
        plug_in(each.bayes, draws)


def test_of_equally_good_actions_the_estimate_is_taken():
    assert plug_in(bayes_action(ZeroOne(radius=2), Draws([1, 1, 7], exact=True))).action == 3
