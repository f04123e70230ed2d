"""Distributions made by pushing a standard shape through a triangular map.

The map is linear, except that a few leading coordinates may bend and rescale the others. That
straightens funnels and bananas, which no single covariance matrix describes.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posteriors.arrays import Array

# The standard shape is normal, with a share of wider Student-t draws to bound the weights.
_WIDE_SHARE, _WIDE_DOF, _WIDE_SCALE = 0.15, 4, 1.3
_KNOTS = np.array([-1.0, 0.0, 1.0])
_SLOPE, _STRETCH = 0.8, 0.2


def simulate_standard(count: int, size: int, rng: np.random.Generator) -> Array:
    """Rows of the standard shape."""
    shape = rng.standard_normal((count, size))
    wide = np.flatnonzero(rng.random(count) < _WIDE_SHARE)
    shape[wide] *= _WIDE_SCALE * np.sqrt(_WIDE_DOF / rng.chisquare(_WIDE_DOF, (len(wide), 1)))
    return shape


def log_standard(shape: Array) -> Array:
    """The log density of the standard shape at each row."""
    size, squares = shape.shape[1], np.vecdot(shape, shape)
    power, spread = (_WIDE_DOF + size) / 2, _WIDE_DOF * _WIDE_SCALE**2
    wide = math.lgamma(power) - math.lgamma(_WIDE_DOF / 2) - size / 2 * math.log(math.pi * spread)
    return np.logaddexp(
        math.log1p(-_WIDE_SHARE) - size / 2 * math.log(2 * math.pi) - squares / 2,
        math.log(_WIDE_SHARE) + wide - power * np.log1p(squares / spread),
    )


def features_of(leaders: Array) -> Array:
    """A constant, a broken line in each leader, and last their squares; all level off far out."""
    held = np.minimum(np.maximum(leaders, -10), 10)
    bends = abs(held[..., None] - _KNOTS).reshape(len(held), -1)
    return np.concatenate([np.ones((len(held), 1)), held, bends, held**2], axis=1)


@dataclass(frozen=True, eq=False)
class Bend:
    """How the first `leaders` elements of y steer the rest: mix y = shift + scale (lean + u).

    `shift`, `lean` and `log_scale` hold coefficients on the leaders' features. The leaders
    themselves are their u, stretched so that proposals reach far along a neck.
    """

    columns: list[int]  # where the leaders stand in x
    mix: Array
    shift: Array
    lean: Array
    log_scale: Array

    @property
    def leaders(self) -> int:
        """How many coordinates lead."""
        return len(self.columns)

    def push(self, shape: Array) -> Array:
        """The value of mix y for each row u."""
        shape, lead = shape.copy(), shape[:, : self.leaders]
        shape[:, : self.leaders] = lead * (_SLOPE + _STRETCH * abs(lead))
        features = features_of(shape[:, : self.leaders])
        scale = np.exp(features @ self.log_scale)
        return features @ self.shift + scale * (features @ self.lean + shape)

    def pull(self, white: Array) -> tuple[Array, Array]:
        """The u for each row y, and the log Jacobian of the map from u to y."""
        lead = white[:, : self.leaders]
        features = features_of(lead)
        log_scale = features @ self.log_scale
        shape = (white @ self.mix.T - features @ self.shift) * np.exp(-log_scale)
        shape -= features @ self.lean
        slope = np.sqrt(_SLOPE**2 + 4 * _STRETCH * abs(lead))
        shape[:, : self.leaders] = 2 * lead / (_SLOPE + slope)
        return shape, log_scale.sum(axis=1) + np.log(slope).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Tails:
    """Heavy tails for some columns: x = middle + width sinh(z)."""

    columns: Array
    middle: Array
    width: Array

    def push(self, tame: Array) -> Array:
        """The x for each row z."""
        points = tame.copy()
        points[:, self.columns] = self.middle + self.width * np.sinh(tame[:, self.columns])
        return points

    def pull(self, points: Array) -> tuple[Array, Array]:
        """The z for each row x, and the log Jacobian of `push` there."""
        tame, offsets = points.copy(), points[:, self.columns] - self.middle
        tame[:, self.columns] = np.arcsinh(offsets / self.width)
        return tame, np.log(np.hypot(offsets, self.width)).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Component:
    """x = centre + root y, where y has the standard shape, with any `bend` and `tails`."""

    centre: Array
    root: Array
    bend: Bend | None = None
    tails: Tails | None = None

    @cached_property
    def _factors(self) -> tuple[Array, float, Array]:
        colour = np.linalg.solve(self.bend.mix.T, self.root.T) if self.bend else self.root.T
        return np.linalg.inv(self.root).T, np.linalg.slogdet(self.root)[1], colour

    def push(self, shape: Array) -> Array:
        """The points for rows of the standard shape."""
        points = self.centre + (self.bend.push(shape) if self.bend else shape) @ self._factors[2]
        return self.tails.push(points) if self.tails else points

    def pull(self, points: Array) -> tuple[Array, Array | float]:
        """The standard shapes for these points, and the log Jacobian of `push` there."""
        whiten, log_volume, _ = self._factors
        points, widening = self.tails.pull(points) if self.tails else (points, 0.0)
        white = (points - self.centre) @ whiten
        shape, log_jacobian = self.bend.pull(white) if self.bend else (white, 0.0)
        return shape, log_volume + log_jacobian + widening

    def log_density(self, points: Array) -> Array:
        """The normalised log density at each row."""
        shape, log_jacobian = self.pull(points)
        return log_standard(shape) - log_jacobian
