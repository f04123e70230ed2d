import numpy as np
import pytest
from scipy import integrate, stats

from posteriors import InputError
from posteriors.prediction import ConditionalNormal
from posteriors.prediction.censored import ConditionalCensored
from posteriors.prediction.discrete import ConditionalDiscrete
from posteriors.prediction.mixture import ConditionalMixture
from posteriors.prediction.student import ConditionalStudentT

SIZE = 20_000


def column(*values):
    return np.repeat(np.array(values, float)[:, None], SIZE, axis=1)


STUDENT = ConditionalStudentT(*column(0.5, 1.5, 6))
MIXTURE = ConditionalMixture(column(0.3, 0.7), ConditionalNormal(column(-1, 1), column(0.5, 2)))
DENSITIES = {
    STUDENT: stats.t(6, 0.5, 1.5).pdf,
    MIXTURE: lambda w: 0.3 * stats.norm.pdf(w, -1, 0.5) + 0.7 * stats.norm.pdf(w, 1, 2),
}


@pytest.mark.parametrize("limits", [None, (0, np.inf), (-np.inf, 1), (-0.5, 2)])
@pytest.mark.parametrize("latent", DENSITIES, ids=["t", "mixture"])
def test_against_quadrature(latent, limits):
    given = latent if limits is None else ConditionalCensored(latent, *np.array(limits, float))
    nodes = np.linspace(-150, 150, 300_001)
    w, density = np.clip(nodes, *(limits or (-np.inf, np.inf))), DENSITIES[latent](nodes)

    def expect(values):
        return pytest.approx(integrate.trapezoid(values * density, nodes), abs=1e-5)

    assert given.mean()[0] == expect(w)
    assert given.variance()[0] == expect((w - given.mean()[0]) ** 2)
    simulated = given.simulate(np.random.default_rng(0))
    for x in (-1.0005, 0.3005, 2.5005):
        assert given.shortfall(x)[0] == expect(np.maximum(x - w, 0))
        assert given.cdf(x)[0] == expect(w <= x)
        slope = (given.cdf(x + 1e-5) - given.cdf(x - 1e-5))[0] / 2e-5
        assert given.pdf(x)[0] == pytest.approx(slope, abs=1e-6)
        assert abs(np.mean(simulated <= x) - given.cdf(x)[0]) < 4 * 0.5 / SIZE**0.5
    if latent is MIXTURE:
        assert np.exp(given.log_mgf(-0.7)[0]) == expect(np.exp(-0.7 * w))


def test_student_t_refuses_moments_that_it_lacks():
    with pytest.raises(InputError, match="infinite"):
        STUDENT.log_mgf(0.1)
    with pytest.raises(InputError, match="mean of a Student-t outcome does not exist"):
        ConditionalStudentT(*column(0, 1, 1)).shortfall(0)


def test_discrete_outcomes():
    given = ConditionalDiscrete(np.array([1.0, 2, 5]), column(0.5, 0.3, 0.2))
    figures = given.mean(), given.variance(), given.cdf(2), given.shortfall(3), given.log_mgf(1)
    expected = 2.1, 6.7 - 2.1**2, 0.8, 1.3, np.log(np.exp([1, 2, 5]) @ [0.5, 0.3, 0.2])
    assert [each[0] for each in figures] == pytest.approx(expected)
    assert abs(given.simulate(np.random.default_rng(0)).mean() - 2.1) < 4 * (2.29 / SIZE) ** 0.5
