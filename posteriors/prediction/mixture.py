"""Outcomes that are a finite mixture of normals given the parameters."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, logsumexp

from posteriors.arrays import Array
from posteriors.prediction.censored import Censorable
from posteriors.prediction.conditional import ConditionalNormal
from posteriors.truncated import log_interval


@dataclass(frozen=True, eq=False)
class ConditionalMixture(Censorable):
    """Normal `parts` with these `weights`; both have the components on an extra first axis."""

    weights: Array
    parts: ConditionalNormal

    def _average(self, values: Array) -> Array:
        return (self.weights * values).sum(axis=0)

    def mean(self) -> Array:
        return self._average(self.parts.location)

    def variance(self) -> Array:
        return self._average(self.parts.scale**2 + (self.parts.location - self.mean()) ** 2)

    def cdf(self, x: Array | float) -> Array:
        return self._average(self.parts.cdf(x))

    def pdf(self, x: Array | float) -> Array:
        return self._average(self.parts.pdf(x))

    def shortfall(self, x: Array | float) -> Array:
        return self._average(self.parts.shortfall(x))

    def squared_shortfall(self, x: Array | float) -> Array:
        parts = self.parts
        gap = x - parts.location
        return self._average(gap * parts.shortfall(x) + parts.scale**2 * parts.cdf(x))

    def log_mgf(self, t: Array | float) -> Array:
        return logsumexp(self.parts.log_mgf(t), axis=0, b=self.weights)

    def log_clipped_mgf(self, t: Array | float, lower: Array, upper: Array) -> Array:
        location, scale = self.parts.location, self.parts.scale
        low, high = (lower - location) / scale, (upper - location) / scale
        at_lower, at_upper = (t * np.where(np.isfinite(x), x, 0) for x in (lower, upper))
        pieces = (
            at_lower + log_ndtr(low),
            self.parts.log_mgf(t) + log_interval(log_ndtr, low - t * scale, high - t * scale),
            at_upper + log_ndtr(-high),
        )
        return logsumexp(np.logaddexp.reduce(pieces), axis=0, b=self.weights)

    def simulate(self, rng: np.random.Generator) -> Array:
        outcomes = self.parts.simulate(rng)
        chosen = (rng.random(outcomes.shape[1:]) > self.weights.cumsum(axis=0)[:-1]).sum(axis=0)
        return np.take_along_axis(outcomes, chosen[None], axis=0)[0]
