"""A distribution fitted to draws, from which to propose more."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from posteriors.arrays import Array
from posteriors.simulators.fitting import fit_clusters, fit_component, shrink_towards
from posteriors.simulators.maps import Component, simulate_standard


@dataclass(frozen=True, eq=False)
class Proposal:
    """A mixture of components, one for each mode."""

    components: tuple[Component, ...]
    shares: Array

    @classmethod
    def fit(cls, points: Array, effective: float) -> Proposal:
        """One component for these rows, which are worth `effective` independent ones."""
        return cls((fit_component(points, effective),), np.ones(1))

    def with_clusters(self, points: Array, count: int, rng: np.random.Generator) -> Proposal:
        """This proposal, with most of its mass given to `count` clusters of the rows."""
        parts, shares = fit_clusters(points, count, rng)
        return Proposal((*self.components, *parts), np.r_[0.2 * self.shares, 0.8 * shares])

    def refit(self, points: Array, effective: float, rng: np.random.Generator) -> Proposal:
        """Fit each component again to the rows that it accounts for, where they are enough."""
        owners = self.owners(points, rng)
        counts = np.bincount(owners, minlength=len(self.components))
        components = list(self.components)
        for position, (old, count) in enumerate(zip(self.components, counts, strict=True)):
            worth = effective * count / len(points)
            with suppress(np.linalg.LinAlgError):  # if its walkers have hardly moved
                if worth > 3 * points.shape[1] + 5:
                    components[position] = shrink_towards(
                        old, fit_component(points[owners == position], worth), worth
                    )
        return Proposal(tuple(components), 0.9 * counts / len(points) + 0.1 / len(counts))

    def simulate(self, size: int, rng: np.random.Generator, antithetic: bool = False) -> Array:
        """Independent rows or, if `antithetic`, consecutive pairs of mirror images."""
        count = size // 2 if antithetic else size
        shape = simulate_standard(count, len(self.components[0].centre), rng)
        owners = rng.choice(len(self.shares), count, p=self.shares)
        if antithetic:
            shape, owners = np.hstack([shape, -shape]).reshape(size, -1), owners.repeat(2)
        with np.errstate(over="ignore", invalid="ignore"):  # a wild point will have no density
            return self.push(shape, owners)

    def log_density(self, points: Array) -> Array:
        """The normalised log density at each row."""
        if len(self.components) == 1:
            return self.components[0].log_density(points)
        return np.logaddexp.reduce(self._terms(points))

    def owners(self, points: Array, rng: np.random.Generator) -> Array:
        """For each row, a component drawn from those that might have proposed it."""
        if len(self.components) == 1:
            return np.zeros(len(points), int)
        terms = self._terms(points)
        return (terms + rng.gumbel(size=terms.shape)).argmax(axis=0)

    def push(self, shape: Array, owners: Array) -> Array:
        """The points for these standard shapes, each by its own component."""
        if len(self.components) == 1:
            return self.components[0].push(shape)
        return np.array([each.push(shape) for each in self.components])[owners, range(len(owners))]

    def pull(self, points: Array, owners: Array) -> Array:
        """The standard shapes for these points, each by its own component."""
        if len(self.components) == 1:
            return self.components[0].pull(points)[0]
        shapes = np.array([each.pull(points)[0] for each in self.components])
        return shapes[owners, range(len(owners))]

    def _terms(self, points: Array) -> Array:
        densities = [each.log_density(points) for each in self.components]
        return np.log(self.shares)[:, None] + densities
