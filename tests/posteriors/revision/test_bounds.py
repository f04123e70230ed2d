from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from posteriors import Draws, InputError, Regression, moment_bounds


@pytest.mark.parametrize(("r", "shift"), [(1, 0), (10, 0.90), (52.3, 1.50)])
def test_the_shift_of_a_standard_normal(r, shift):
    grid = np.linspace(-8, 8, 4001)
    low, high = moment_bounds(Draws(grid, stats.norm.pdf(grid), exact=True), r)
    assert (round(low.value, 2), round(high.value, 2)) == (-shift, shift)
    drawn = moment_bounds(np.random.default_rng(1).standard_normal(20_000), r).upper
    assert abs(drawn.value - high.value) < 4 * drawn.nse < 0.07


@given(
    st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 5)), min_size=1, max_size=7),
    st.floats(1, 1e4),
)
def test_against_every_extreme_prior(rows, r):
    values, weights = np.array(rows, dtype=float).T
    corners = product((1, r), repeat=len(rows))
    means = [np.average(values, weights=weights * corner) for corner in corners]
    low, high = moment_bounds(Draws(values, weights, exact=True), r)
    assert (low.value, high.value) == pytest.approx((min(means), max(means)), abs=1e-9)


def test_a_prediction_is_bounded_through_its_parameters_alone():
    fit = Regression("y ~ 1", {"y": np.random.default_rng(2).normal(size=50)}).sample(rng=1)
    direct = moment_bounds(fit.draws, 4).upper.value["coef[Intercept]"]
    assert moment_bounds(fit.predictive({"y": [0]}), 4).upper.value == pytest.approx(direct)


@pytest.mark.parametrize("r", [0.5, np.inf, np.nan, "10"])
def test_bad_ratio(r):
    with pytest.raises(InputError, match="at least 1"):
        moment_bounds([1, 2], r)
