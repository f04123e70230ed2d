"""Metropolis-Hastings moves on many chains at once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from posteriors.arrays import Array
from posteriors.simulators.maps import log_standard
from posteriors.simulators.proposals import Proposal


class Source(Protocol):
    """A distribution of free coordinates."""

    def simulate(self, size: int, rng: np.random.Generator, /) -> Array: ...

    def log_density(self, points: Array, /) -> Array: ...


@dataclass
class Walkers:
    """The current point of each of several independent chains, with the log density there."""

    target: Callable[[Array], Array]
    points: Array
    heights: Array
    # The log importance weights of the candidates in independence steps.
    offered: list[Array] = field(default_factory=list)

    def jump(
        self, source: Source, count: int, rng: np.random.Generator
    ) -> tuple[Array, Array, float]:
        """Take `count` independence steps, with every candidate evaluated in one batch.

        Gives the points and heights after each step, and the share of candidates accepted.
        """
        chains = len(self.points)
        candidates = source.simulate(count * chains, rng)
        points = np.vstack([self.points, candidates])
        heights = np.concatenate([self.heights, self.target(candidates)])
        with np.errstate(invalid="ignore"):
            weights = heights - source.log_density(points)
        self.offered.append(weights[chains:])
        bars = (weights + rng.standard_exponential(len(weights))).tolist()
        held, rows = weights.tolist(), list(range(len(weights)))
        for row in range(chains, len(rows)):
            if not bars[row] > held[rows[row - chains]]:
                rows[row] = rows[row - chains]
        path = np.array(rows[chains:]).reshape(count, chains)
        self.points, self.heights = points[path[-1]], heights[path[-1]]
        rate = float(np.mean(path.ravel() == np.arange(chains, len(rows))))
        return points[path], heights[path], rate

    def walk(
        self, proposal: Proposal, stride: float, count: int, rng: np.random.Generator
    ) -> float:
        """Take `count` random-walk steps where the proposal's map makes the posterior round.

        A step moves every coordinate or only one. Gives the share accepted.
        """
        chains, size = self.points.shape
        owners = proposal.owners(self.points, rng)
        shape = proposal.pull(self.points, owners)
        # With its owner held, a shape has density p(x) q0(u) / q(x): p(x) times the Jacobian,
        # times the chance of that owner.
        tilt = log_standard(shape) - proposal.log_density(self.points)
        leaders = bend.leaders if (bend := proposal.components[0].bend) else size
        alone = np.eye(size)[rng.integers(leaders, size=(count, chains))]
        steps = np.where(rng.random((count, chains, 1)) < 0.3, alone, size**-0.5)
        steps *= stride * rng.standard_normal(steps.shape)
        accepted = 0
        for step, slack in zip(steps, rng.standard_exponential((count, chains)), strict=True):
            new_shape = shape + step
            points = proposal.push(new_shape, owners)
            heights = self.target(points)
            new_tilt = log_standard(new_shape) - proposal.log_density(points)
            moved = heights + new_tilt + slack > self.heights + tilt
            shape[moved], tilt[moved] = new_shape[moved], new_tilt[moved]
            self.points[moved], self.heights[moved] = points[moved], heights[moved]
            accepted += int(np.count_nonzero(moved))
        return accepted / (count * chains)
