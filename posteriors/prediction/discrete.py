"""Outcomes that take one of a few values."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from posteriors.arrays import Array
from posteriors.prediction.conditional import Conditional


@dataclass(frozen=True, eq=False)
class ConditionalDiscrete(Conditional):
    """Increasing `values`, whose `probabilities` lie along an extra first axis."""

    values: Array
    probabilities: Array

    @property
    def atoms(self) -> Array:
        return self.values

    @property
    def discrete(self) -> bool:
        return True

    @property
    def _stacked(self) -> Array:
        return self.values.reshape(-1, *[1] * (self.probabilities.ndim - 1))

    def _average(self, figures: Array) -> Array:
        return (self.probabilities * figures).sum(axis=0)

    def mean(self) -> Array:
        return self._average(self._stacked)

    def variance(self) -> Array:
        return self._average((self._stacked - self.mean()) ** 2)

    def cdf(self, x: Array | float) -> Array:
        return self._average(self._stacked <= x)

    def pdf(self, x: Array | float) -> Array:
        return np.zeros(self.probabilities.shape[1:])

    def shortfall(self, x: Array | float) -> Array:
        return self._average(np.maximum(x - self._stacked, 0))

    def log_mgf(self, t: Array | float) -> Array:
        return logsumexp(t * self._stacked, axis=0, b=self.probabilities)

    def simulate(self, rng: np.random.Generator) -> Array:
        cumulative = self.probabilities[:-1].cumsum(axis=0)
        return self.values[(rng.random(cumulative.shape[1:]) > cumulative).sum(axis=0)]
