"""Regressions with many terms."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.joint_distribution import BY_PATHS, small_model
from posteriors import Probit
from posteriors.priors import Normal


def test_a_probit_of_many_small_groups_matches_quadrature():
    ones = np.arange(80) % 4  # of three rows, so half of the groups are separated
    y, x = (np.arange(3) < ones[:, None]).ravel(), np.eye(80).repeat(3, axis=0)
    fit = Probit(y, x, Normal(sd=2)).sample(1000, rng=1)
    grid = np.linspace(-12, 12, 4001)
    density = stats.binom.pmf(ones[:, None], 3, stats.norm.cdf(grid)) * stats.norm.pdf(grid, 0, 2)
    assert fit.plan is None
    assert not fit.draws.notes
    for power in (1, 2):
        found = (fit.draws["coef"] ** power).expectation()
        z = (found.value - density @ grid**power / density.sum(axis=1)) / found.nse
        assert abs(z).max() < 4.5
        assert abs((z * z).mean() - 1) < 4 * (2 / 80) ** 0.5


@pytest.mark.parametrize(("errors", "observed"), BY_PATHS)
def test_slopes_are_those_of_the_densities(errors, observed):
    model = small_model(errors, observed, conjugate=observed == "censored")
    batch = model.expand(model.simulate_prior(5, np.random.default_rng(1)))
    total, slopes = model.likelihood.with_slopes(batch)
    slopes += model.prior.coef.slopes(batch["coef"], batch["sigma"])
    assert total == pytest.approx(model.log_likelihood(batch))
    for slope, step in zip(slopes.T, 1e-5 * np.eye(2), strict=True):
        moved = ({**batch, "coef": batch["coef"] + sign * step} for sign in (1, -1))
        above, below = (model.log_likelihood(each) + model.log_prior(each) for each in moved)
        assert slope == pytest.approx((above - below) / 2e-5, rel=1e-3, abs=1e-3)
