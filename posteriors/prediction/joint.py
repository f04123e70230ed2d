"""Outcomes that depend on each other given the parameters, as the steps of a forecast do."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from posteriors.arrays import Array
from posteriors.prediction.conditional import Conditional


@dataclass(frozen=True, eq=False)
class ConditionalPaths(Conditional):
    """Each outcome has the distribution in `marginals`; `paths` simulates them together."""

    marginals: Conditional
    paths: Callable[[np.random.Generator], Array]

    def mean(self) -> Array:
        return self.marginals.mean()

    def variance(self) -> Array:
        return self.marginals.variance()

    def cdf(self, x: Array | float) -> Array:
        return self.marginals.cdf(x)

    def pdf(self, x: Array | float) -> Array:
        return self.marginals.pdf(x)

    def shortfall(self, x: Array | float) -> Array:
        return self.marginals.shortfall(x)

    def log_mgf(self, t: Array | float) -> Array:
        return self.marginals.log_mgf(t)

    def simulate(self, rng: np.random.Generator) -> Array:
        return self.paths(rng)
