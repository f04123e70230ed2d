import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from scipy import optimize, signal, stats

from decision import credible_set, credible_sets
from posteriors import BetaBinomial, DiscretePrior, Draws, InputError


def shortest(distribution, level):
    def length(q):
        return np.ptp(distribution.ppf([q, q + level]))

    best = optimize.minimize_scalar(length, bounds=(0, 1 - level), options={"xatol": 1e-10})
    return [distribution.ppf([best.x, best.x + level])]


def assert_near(found, expected):
    assert found.reliable
    assert np.shape(found.intervals) == np.shape(expected)
    assert (np.abs(np.subtract(found.intervals, expected)) <= 4 * np.array(found.nse)).all()


def test_two_modes_give_two_pieces():
    rng = np.random.default_rng(0)
    found = credible_set(rng.normal(rng.choice([-10, 10], 20_000)), 0.9)
    assert_near(found, [(-11.645, -8.355), (8.355, 11.645)])
    assert np.max(found.nse) < 0.05
    assert 10 in found
    assert 0 not in found
    assert len(json.loads(json.dumps(found.to_dict()))["intervals"]) == 2
    plt.close(found.plot())


@pytest.mark.parametrize(
    "distribution", [stats.gamma(2), stats.lognorm(1), stats.t(1), stats.expon()]
)
def test_against_the_shortest_interval(distribution):
    expected = shortest(distribution, 0.9)
    assert_allclose(credible_set(distribution, 0.9).intervals, expected, atol=1e-5)
    assert_near(credible_set(distribution.rvs(10_000, random_state=0), 0.9), expected)


def test_exact_posteriors_with_a_bound_or_two_peaks():
    assert_allclose(credible_set(BetaBinomial(0, 9).posterior).intervals, [(0, 1 - 0.05**0.1)])
    edge = stats.beta(0.5, 0.5).ppf(0.25)
    found = credible_set(stats.beta(0.5, 0.5), 0.5)
    assert_allclose(found.intervals, [(0, edge), (1 - edge, 1)], atol=1e-6)


def test_weighted_draws():
    x = stats.expon(scale=3).rvs(20_000, random_state=0)
    draws = Draws(x, log_weights=stats.gamma(3).logpdf(x) + x / 3)
    assert_near(credible_set(draws, 0.9), shortest(stats.gamma(3), 0.9))
    assert_near(credible_set(draws, 0.9, "equal"), [stats.gamma(3).interval(0.9)])


def test_the_nses_describe_the_errors_of_a_correlated_chain():
    chains = signal.lfilter([0.6], [1, -0.8], np.random.default_rng(0).normal(size=(30, 4000)))
    found = [credible_set(chain, 0.9) for chain in chains]
    errors = np.vstack([each.intervals for each in found]) - stats.norm.interval(0.9)
    ratio = np.sqrt(np.mean(errors**2) / np.mean(np.square([each.nse for each in found])))
    assert abs(ratio - 1) < 4 / np.sqrt(2 * errors.size)


@pytest.mark.parametrize(
    ("distribution", "level"),
    [(stats.lognorm(2), 0.9), (stats.beta(0.5, 0.5), 0.9), (stats.uniform(), 0.9)],
)
def test_the_nses_cover_on_skewed_and_flat_densities(distribution, level):
    exact, count = np.array(credible_set(distribution, level).intervals), 20
    found = [credible_set(x, level).ends for x in distribution.rvs((count, 4000), random_state=0)]
    covered = np.mean([abs(ends.value - exact) < 2.13 * ends.nse for ends in found], axis=0)
    assert covered.min() > 0.95 - 4 * np.sqrt(0.95 * 0.05 / count)


def test_a_spike_is_not_smoothed_away():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(40_000) < 0.8, rng.normal(0, 0.3, 40_000), rng.normal(2, 2, 40_000))
    grid = np.linspace(-10, 14, 100_001)
    density = 0.8 * stats.norm.pdf(grid, 0, 0.3) + 0.2 * stats.norm.pdf(grid, 2, 2)
    order = np.argsort(-density)
    inside = grid[order[density[order].cumsum() < density.sum() / 2]]
    assert_near(credible_set(x, 0.5), [(inside.min(), inside.max())])


def test_listed_values_need_not_be_whole():
    chances = {0.5: 0.2, 1.7: 0.5, 3: 0.3}
    listed = stats.rv_discrete(values=([*chances], [*chances.values()]))
    for each in (listed, listed(), DiscretePrior([], chances, stats.norm).posterior):
        assert credible_set(each, 0.7).intervals == [(1.7, 1.7), (3, 3)]


def test_discrete_draws():
    found = credible_set([0] * 50 + [1] * 4 + [2] * 4 + [9] * 42, 0.9)
    assert (found.intervals, found.probability) == ([(0, 0), (9, 9)], pytest.approx(0.92))
    assert credible_set(stats.poisson(4), 0.9).intervals == [(1, 7)]
    assert credible_set(stats.poisson(4).rvs(10_000, random_state=0), 0.9).intervals == [(1, 7)]
    many = credible_set(stats.poisson(3000).rvs(40_000, random_state=0), 0.9)
    assert min(many.nse[0]) > 1
    wide = credible_set(stats.poisson(10**6).rvs(4000, random_state=0), 0.9)
    assert_near(wide, [stats.poisson(10**6).interval(0.9)])


def test_rounded_draws_still_make_one_piece():
    rounded = np.random.default_rng(0).normal(size=4000).round(1)
    assert_near(credible_set(rounded), [stats.norm.interval(0.95)])


def test_a_spike_beside_a_slab():
    rng = np.random.default_rng(0)
    found = credible_set(rng.normal(5, size=10_000) * (rng.random(10_000) < 0.5), 0.9)
    assert_near(found, [(0, 0), stats.norm(5).interval(0.8)])


def test_one_sided_bounds_and_a_table():
    draws = Draws({"a": np.arange(1.0, 101), "b": np.zeros(100)}, exact=True)
    assert credible_set(draws["a"], 0.9, "upper").intervals == [(-np.inf, 90)]
    assert credible_set(draws["a"], 0.9, "lower").intervals == [(10, np.inf)]
    assert credible_sets(draws, 0.9, "equal")["high"].to_dict() == {"a": 95, "b": 0}
    with pytest.raises(InputError, match="pick one"):
        credible_set(draws)
    with pytest.raises(InputError, match=r"pass 0\.95"):
        credible_set(draws["a"], 95)


def test_draws_that_cannot_show_the_ends():
    rng = np.random.default_rng(0)
    assert not credible_set(rng.normal(size=100), 0.999).reliable
    stuck = credible_set(Draws.from_chains(rng.normal(np.c_[[0, 20]], size=(2, 1000))))
    assert "not mixed" in repr(stuck)
    assert np.isinf(stuck.nse).all()


def test_units_do_not_matter():
    x = stats.gamma(3).rvs(2000, random_state=0)
    plain = np.array(credible_set(x).intervals)
    assert_allclose(credible_set(x * 1e-18).intervals, plain * 1e-18, rtol=1e-6)
    assert_allclose(np.subtract(credible_set(x + 1e9).intervals, 1e9), plain, atol=1e-4)


@given(st.lists(st.floats(-9, 9, width=16), min_size=1, max_size=30), st.floats(0.05, 0.99))
def test_any_draws_give_ordered_pieces_and_exact_ones_hold_the_level(values, level):
    assert credible_set(Draws(values, exact=True), level).probability >= level - 1e-9
    ends = np.ravel(credible_set(values, level).intervals)
    assert (np.diff(np.r_[min(values), ends, max(values)]) >= 0).all()
