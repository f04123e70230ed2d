"""The standard error routine, against theory and repeated runs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.signal import lfilter

from posteriors import Draws, Estimate
from posteriors.accuracy.tails import pareto_shape


def autoregression(coefficient, shape, rng):
    shocks = rng.normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - coefficient**2)
    return lfilter([1], [1, -coefficient], shocks)


@pytest.mark.parametrize("coefficient", [-0.9, -0.5, 0, 0.5, 0.9])
@pytest.mark.parametrize("length", [10_000, 100_001])
def test_nse_of_an_autoregression(coefficient, length):
    chains = autoregression(coefficient, (4, length), np.random.default_rng(0))
    found = Draws.from_chains(chains).expectation()
    exact = np.sqrt((1 + coefficient) / (1 - coefficient) / chains.size)
    assert abs(found.nse / exact - 1) < 4 / np.sqrt(2 * min(found.dof, 1000))


@pytest.mark.parametrize("length", [2000, 40_000])
def test_chains_and_weights_together_match_repeated_runs(length):
    rng, found = np.random.default_rng(1), []
    for _ in range(60):
        x = 1.5 * autoregression(0.7, (4, length), rng)
        found.append(Draws.from_chains(x, log_weights=x - x**2 / 2 + x**2 / 4.5).expectation())
    z = [(each.value - 1) / each.nse for each in found]
    assert abs(np.std(z) - 1) < 4 / np.sqrt(120)


def test_mirrored_pairs_are_credited():
    z = np.random.default_rng(2).normal(size=5000)
    pairs = np.exp(np.c_[z, -z] / 4)
    exact = pairs.mean(axis=1).std() / np.sqrt(5000)
    assert Draws(pairs.ravel()).expectation().nse == pytest.approx(exact, rel=0.1)


@pytest.mark.parametrize("shape", [-0.3, 0.2, 1.0])
def test_pareto_shape(shape):
    x = stats.genpareto(shape).rvs(100_000, random_state=3)
    assert abs(pareto_shape(x) - shape) < 4 * (1 + abs(shape)) / np.sqrt(6 * len(x) ** 0.5)


def test_skewed_light_tails_are_not_called_heavy():
    rng = np.random.default_rng(4)
    for _ in range(100):
        x = autoregression(0.7, (4, 500), rng)
        assert Draws.from_chains(np.maximum(3 * (x - 0.67), 0.67 - x)).expectation().reliable


def test_a_few_weights_dominate():
    x = np.random.default_rng(5).normal(size=4000)
    found = Draws(x, log_weights=4 * x).expectation()
    assert found.nse == np.inf
    assert "weights dominate" in found.doubts[0]


@given(st.floats(-1e12, 1e12), st.integers(2, 300))
def test_a_constant_has_no_error(value, size):
    found = Draws(np.full(size, value)).expectation()
    assert (found.value, found.nse) == (pytest.approx(value), pytest.approx(0, abs=1e-150))


def test_errors_add_unless_the_draws_pair():
    assert (Estimate(1, 3) - 2 * Estimate(1, 2)).nse == 5
    draws = Draws(np.random.default_rng(6).normal(size=1000))
    assert (draws.expectation() - draws.expectation()).nse == pytest.approx(0, abs=1e-9)
