import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import log_ndtr

from posteriors.models.regression.kernels import log_normal_cdf
from posteriors.truncated import draw_truncated


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("limit", "mean"), [(10, 10.098093), (40, 40.024969)])
def test_far_tails(limit, mean, side):
    ends = np.sort(side * np.array([limit, np.inf]))[:, None].repeat(10_000, axis=1)
    draws = side * draw_truncated(*ends, np.random.default_rng(0), log_normal_cdf)
    assert draws.min() >= limit
    assert abs(draws.mean() - mean) < 4 * stats.sem(draws)


@given(st.floats(-60, 60), st.floats(1e-3, 20))
def test_any_interval_matches_scipy(low, width):
    draws = draw_truncated(np.full(500, low), np.full(500, low + width), np.random.default_rng(0))
    assert stats.kstest(stats.truncnorm.cdf(draws, low, low + width), "uniform").pvalue > 1e-4


def test_the_fast_normal_distribution_function():
    z = np.append(np.linspace(-100, 20, 100_003), [-np.inf, np.inf, np.nan, -40, 9, -1e8])
    np.testing.assert_allclose(log_normal_cdf(z), log_ndtr(z), rtol=1e-14, atol=1e-11)
