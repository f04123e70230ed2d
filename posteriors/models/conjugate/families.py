"""Proportions, counts, waiting times and upper ends."""

from typing import Any

import numpy as np
from scipy.special import bdtr, gammaln, xlog1py, xlogy

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import InputError
from posteriors.models.conjugate.base import OneParameter, beside, numbers, paired
from posteriors.priors import Beta, Gamma, Jeffreys, Pareto
from posteriors.supports import Real

_MOST_TABULATED = 1000  # trials


def _counts(name: str, given: Any) -> Array:
    return numbers(name, given, lambda x: (x >= 0) & (x == np.rint(x)), "whole numbers from 0 up")


def _amounts(name: str, given: Any) -> Array:
    return numbers(name, given, lambda x: x >= 0, "numbers from 0 up")


def _exposures(given: Any) -> Array:
    return numbers("exposure", given, lambda x: x > 0, "positive numbers")


def _require_scale(scale: float) -> float:
    if not scale > 0:
        raise InputError("these data give the default prior no scale; state one with prior=")
    return scale


class BetaBinomial(OneParameter):
    """`successes` in `trials`, with an unknown `probability`.

    Each is a number or a sequence; by default every observation is one trial, 0 or 1. The prior
    is a `priors.Beta`, by default uniform.

    >>> BetaBinomial(7, 10, Beta(2, 2)).update(1, 5).posterior
    Beta(a=10, b=9)
    """

    parameter, support = "probability", Real(lower=0, upper=1)
    family, jeffreys = Beta, Beta(0.5, 0.5)

    def __init__(
        self, successes: Any, trials: Any = 1, prior: Beta | Jeffreys | None = None
    ) -> None:
        self.data, self.sizes = self._read(successes, trials)
        self._adopt(prior)

    def _read(self, successes: Any, trials: Any = 1) -> tuple[Array, Array]:
        data = _counts("successes", successes)
        sizes = beside(data, "trials", _counts("trials", paired(trials, successes, "trials")))
        if (over := data > sizes).any():
            raise InputError(
                f"there are more successes than trials, as {data[over][0]:g} in "
                f"{sizes[over][0]:g}; give the successes first, and then trials="
            )
        return data, sizes

    def _default_prior(self) -> Beta:
        return Beta(1, 1)

    def updated(self, statistic: Array) -> Beta:
        return Beta(self.prior.a + statistic, self.prior.b + (self.sizes.sum() - statistic))

    def _log_kernel(self, value: Array, statistic: Array, size: Array) -> Array:
        return xlogy(statistic, value) + xlog1py(size - statistic, -value)

    def _log_constants(self) -> Array:
        failures = self.sizes - self.data
        return gammaln(self.sizes + 1) - gammaln(self.data + 1) - gammaln(failures + 1)

    def simulate_many(self, batch: Parameters, rng: np.random.Generator) -> Array:
        chances, trials = batch["probability"], self.sizes.astype(np.int64)
        if np.ptp(chances) or len(np.unique(trials)) != 1 or trials[0] > _MOST_TABULATED:
            return rng.binomial(trials, chances[:, None])
        # By inversion, the same random numbers give counts that rise with the probability.
        below = bdtr(np.arange(trials[0]), trials[0], chances[0])
        return below.searchsorted(rng.random((len(chances), len(trials))), "right")

    def discrete_rows(self) -> bool:
        return True

    def outcome(self, batch: Parameters, trials: Any = 1) -> Any:
        from scipy import stats

        return stats.binom(_counts("trials", trials), batch["probability"][:, None])


class GammaPoisson(OneParameter):
    """Poisson `counts` of events, at an unknown `rate` for each unit of `exposure`.

    The prior is a `priors.Gamma`, by default worth half an event at the rate seen.

    >>> GammaPoisson([3, 5], exposure=[1, 2], prior=Gamma(shape=1, rate=1)).posterior
    Gamma(shape=9, rate=4)
    """

    parameter, family, jeffreys = "rate", Gamma, Gamma(shape=0.5, rate=0)

    def __init__(
        self, counts: Any, exposure: Any = 1, prior: Gamma | Jeffreys | None = None
    ) -> None:
        self.data, self.sizes = self._read(counts, exposure)
        self._adopt(prior)

    def _read(self, counts: Any, exposure: Any = 1) -> tuple[Array, Array]:
        data = _counts("counts", counts)
        return data, beside(data, "exposure", _exposures(paired(exposure, counts, "exposure")))

    def _default_prior(self) -> Gamma:
        return Gamma(shape=0.5, rate=_require_scale(self.sizes.sum()) / (2 * self.data.sum() + 2))

    def updated(self, statistic: Array) -> Gamma:
        return Gamma(shape=self.prior.shape + statistic, rate=self.prior.rate + self.sizes.sum())

    def _log_kernel(self, value: Array, statistic: Array, size: Array) -> Array:
        return xlogy(statistic, value) - value * size

    def _log_constants(self) -> Array:
        return xlogy(self.data, self.sizes) - gammaln(self.data + 1)

    def simulate_many(self, batch: Parameters, rng: np.random.Generator) -> Array:
        return rng.poisson(batch["rate"][:, None] * self.sizes)

    def discrete_rows(self) -> bool:
        return True

    def outcome(self, batch: Parameters, exposure: Any = 1) -> Any:
        from scipy import stats

        return stats.poisson(batch["rate"][:, None] * _exposures(exposure))


class GammaExponential(OneParameter):
    """Exponential waiting `times`, with an unknown `rate`: one over their mean.

    The prior is a `priors.Gamma`, by default worth half an observation at the mean seen.

    >>> GammaExponential([2.0, 4.0], Jeffreys()).posterior
    Gamma(shape=2, rate=6)
    """

    parameter, family, jeffreys = "rate", Gamma, Gamma(shape=0, rate=0)

    def __init__(self, times: Any, prior: Gamma | Jeffreys | None = None) -> None:
        self.data, self.sizes = self._read(times)
        self._adopt(prior)

    def _read(self, times: Any) -> tuple[Array, Array]:
        data = _amounts("times", times)
        return data, np.ones(len(data))

    def _default_prior(self) -> Gamma:
        return Gamma(shape=0.5, rate=_require_scale(self.data.sum()) / (2 * len(self.data)))

    def updated(self, statistic: Array) -> Gamma:
        return Gamma(shape=self.prior.shape + len(self.sizes), rate=self.prior.rate + statistic)

    def _log_kernel(self, value: Array, statistic: Array, size: Array) -> Array:
        return xlogy(size, value) - value * statistic

    def simulate_many(self, batch: Parameters, rng: np.random.Generator) -> Array:
        rates = batch["rate"][:, None]
        return rng.standard_exponential((len(rates), len(self.sizes))) / rates

    def outcome(self, batch: Parameters) -> Any:
        from scipy import stats

        return stats.expon(scale=1 / batch["rate"])


class UniformPareto(OneParameter):
    """`values` that are uniform from 0 to an unknown `upper` end.

    The prior is a `priors.Pareto`, by default worth half an observation of a tenth of the largest.

    >>> UniformPareto([3.0, 8.0], Pareto(shape=1, minimum=5)).posterior
    Pareto(shape=3, minimum=8)
    """

    parameter, family, jeffreys = "upper", Pareto, Pareto(shape=0, minimum=0)

    def __init__(self, values: Any, prior: Pareto | Jeffreys | None = None) -> None:
        self.data, self.sizes = self._read(values)
        self._adopt(prior)

    def _read(self, values: Any) -> tuple[Array, Array]:
        data = _amounts("values", values)
        return data, np.ones(len(data))

    def _default_prior(self) -> Pareto:
        return Pareto(shape=0.5, minimum=_require_scale(self.data.max(initial=0)) / 10)

    def statistic(self, data: Array) -> Array:
        return data.max(axis=-1, initial=0)

    def updated(self, statistic: Array) -> Pareto:
        least = np.maximum(self.prior.minimum, statistic)
        return Pareto(shape=self.prior.shape + len(self.sizes), minimum=least)

    def _log_kernel(self, value: Array, statistic: Array, size: Array) -> Array:
        return np.where(value >= statistic, -size * np.log(value), -np.inf)

    def simulate_many(self, batch: Parameters, rng: np.random.Generator) -> Array:
        ends = batch["upper"][:, None]
        return ends * rng.random((len(ends), len(self.sizes)))

    def outcome(self, batch: Parameters) -> Any:
        from scipy import stats

        return stats.uniform(0, batch["upper"])
