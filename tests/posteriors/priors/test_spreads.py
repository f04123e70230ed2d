import numpy as np
import pytest
from scipy import stats

from posteriors.priors import HalfT
from posteriors.priors.spreads import Correlations


@pytest.mark.parametrize(("nu", "reference"), [(1, stats.halfcauchy), (np.inf, stats.halfnorm)])
def test_the_half_t_has_its_limits(nu, reference):
    sd = np.array([[0.1], [7.0]])
    density = HalfT(scale=2, nu=nu).resolve(("x",)).log_density(sd)
    assert density == pytest.approx(reference(scale=2).logpdf(sd[:, 0]))


def test_uniform_correlations_have_the_known_volumes():
    for size, volume in {2: 2, 3: np.pi**2 / 2, 4: 32 * np.pi**2 / 27}.items():
        support = Correlations(tuple("abcd"[:size]))
        assert support.log_density(np.zeros((1, support.size))) == pytest.approx(-np.log(volume))
    assert Correlations(tuple("abc")).log_density(np.array([[0.9, 0.9, -0.9]])) == -np.inf


def test_correlations_have_the_right_coordinates_and_marginals():
    support, rng = Correlations(tuple("abcd"), 2), np.random.default_rng(0)
    free = rng.standard_normal((1, 6))
    values, log_jacobian = support.constrain(free)
    assert support.unconstrain(values) == pytest.approx(free)
    slopes = (support.constrain(free + 1e-7 * np.eye(6))[0] - values) / 1e-7
    assert log_jacobian == pytest.approx(np.linalg.slogdet(slopes)[1], abs=1e-5)
    last = support.simulate(4000, rng)[:, -1]
    assert stats.kstest(last, stats.beta(3, 3, -1, 2).cdf).pvalue > 0.001
