from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import stats

from posteriors import CompleteModel, InputError, joint_distribution_test


@dataclass(frozen=True)
class Location(CompleteModel):
    """y ~ N(m, 1) with m ~ N(0, 1), beside a Cauchy parameter that the data say nothing about."""

    y: np.ndarray
    mistake: str = ""

    def simulate_prior(self, size, rng):
        return {"m": rng.standard_normal(size), "c": rng.standard_cauchy((size, 2))}

    def simulate_data(self, point, rng):
        return point["m"] + rng.standard_normal(len(self.y))

    def with_data(self, data):
        return replace(self, y=data)

    def log_prior(self, batch):
        return -(batch["m"] ** 2) / 2 - np.log1p(batch["c"] ** 2).sum(axis=1)

    def log_likelihood(self, batch):
        return -((self.y - batch["m"][:, None]) ** 2).sum(axis=1) / 2

    def transition(self, point, rng):
        precision = len(self.y) + (self.mistake != "no prior")
        mean, sd = self.y.sum() / precision, precision**-0.5
        if self.mistake == "variance for sd":
            sd **= 2
        if self.mistake == "no data":
            mean, sd = 0, 1
        c = point["c"] if self.mistake == "stuck" else rng.standard_cauchy(2)
        return {"m": rng.normal(mean, sd), "c": c}

    def sample(self, *args, **options):
        raise NotImplementedError


def test_a_right_simulator_passes():
    result = joint_distribution_test(Location(np.zeros(3)), rng=1)
    assert result.passed
    assert {"m", "spread of c[1]", "m with c[0]", "log likelihood"} <= set(result.z.index)
    assert "passed" in repr(result)


@pytest.mark.parametrize("mistake", ["no prior", "variance for sd", "no data", "stuck"])
def test_planted_mistakes_fail(mistake):
    result = joint_distribution_test(Location(np.zeros(3), mistake), rng=1)
    assert not result.passed
    assert "FAILED" in repr(result)
    assert result.unmoved == (("c[0]", "c[1]") if mistake == "stuck" else ())


@pytest.mark.parametrize("observations", [1, 2000])
def test_z_is_standard_normal_however_slowly_the_chains_mix(observations):
    model = Location(np.zeros(observations))
    runs = [joint_distribution_test(model, 40, 2, rng=seed) for seed in range(50)]
    for function in ("m", "spread of m", "c[0]", "log likelihood"):
        assert stats.kstest([run.z[function] for run in runs], stats.t(38).cdf).pvalue > 0.001
    assert sum(run.p_value < 0.05 for run in runs) <= stats.binom(50, 0.05).ppf(0.999)


def test_too_few_chains_are_refused():
    with pytest.raises(InputError, match="at least 30 chains"):
        joint_distribution_test(Location(np.zeros(3)), chains=4)
