"""The basis that ``smooth(x)`` puts in a formula (Geweke 2005, 5.4.1)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from posteriors.arrays import Array
from posteriors.errors import InputError

_ALL_VALUES_UP_TO, _KNOTS_BEYOND, _MOST_KNOTS = 100, 40, 500


@dataclass(frozen=True, eq=False)
class Curve:
    """What a function adds to a straight line, when its slope moves as a Wiener process.

    At the knots the values sum to zero and the two ends are equal. They are ``basis(knots) @ u``,
    where the elements of u are independent N(0, sd^2), and run from the smoothest shape to the
    roughest. Elsewhere `basis` gives the expected value, and `between` the rest.

    Attributes
    ----------
    sds
        The equally likely values of sd: one if it is known, and none if it is left to a default.
    """

    knots: Array
    sds: tuple[float, ...]

    @classmethod
    def of(cls, x: Array, sd: Any, knots: int | None) -> Curve:
        """With a knot at each distinct value of `x` or, if they are many, at even steps in rank."""
        sds = () if sd is None else tuple(np.ravel(sd).astype(float).tolist())
        if sd is not None and not (sds and all(0 < each < np.inf for each in sds)):
            raise InputError(f"smooth needs a positive sd, got {sd}; for a line leave smooth() out")
        if not (knots is None or (isinstance(knots, int) and 3 <= knots <= _MOST_KNOTS)):
            raise InputError(f"knots must be a whole number from 3 to {_MOST_KNOTS}, got {knots}")
        values = np.unique(x[np.isfinite(x)])
        if len(values):  # values that differ only by rounding are one
            values = values[np.diff(values, prepend=-np.inf) > 1e-9 * np.ptp(values)]
        if len(values) < 3:
            raise InputError("smooth needs a covariate with three or more distinct values")
        count = knots or (len(values) if len(values) <= _ALL_VALUES_UP_TO else _KNOTS_BEYOND)
        ranks = np.linspace(0, len(values) - 1, min(count, len(values))).round().astype(int)
        return cls(values[ranks], sds)

    @cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import CubicSpline

        gaps = np.diff(self.knots)
        # The covariance of the changes in slope between successive chords, (5.34) and (5.35).
        changes = np.diag((gaps[:-1] + gaps[1:]) / 3) + np.diag(gaps[1:-1] / 6, -1)
        values = np.zeros((len(self.knots), len(changes)))
        values[2:] = (gaps[1:, None] * np.linalg.cholesky(changes).cumsum(axis=0)).cumsum(axis=0)
        values -= np.outer((self.knots - self.knots[0]) / np.ptp(self.knots), values[-1])
        shapes, sizes, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
        signs = np.sign(np.sqrt(np.arange(len(shapes))) @ shapes**3)  # any rule will do
        return CubicSpline(self.knots, shapes * sizes * signs, bc_type="natural")

    def basis(self, x: Array) -> Array:
        """A row for each point: the natural cubic spline of each shape, straight past the ends."""
        inside = np.clip(x, self.knots[0], self.knots[-1])
        rows, beyond = self._spline(inside), x != inside
        rows[beyond] += (x - inside)[beyond, None] * self._spline(inside[beyond], 1)
        return rows

    @cached_property
    def _slopes(self) -> Array:
        """A root of the covariance of the slopes at the knots, given the values there."""
        weights = 2 / np.diff(self.knots)
        diagonal = 2 * (np.append(weights, 0) + np.append(0, weights))
        return np.linalg.inv(np.linalg.cholesky(np.diag(diagonal) + np.diag(weights, -1))).T

    def between(self, x: Array) -> Array:
        """How each point strays from `basis`, as weights on independent N(0, sd^2) variables.

        These are for the slope at each knot, and then for the bend within each gap and each tail.
        Points in one gap share its bend, which keeps a drawn curve continuous.
        """
        knots, rows, m = self.knots, np.arange(len(x)), len(self.knots)
        inside = np.clip(x, knots[0], knots[-1])
        gap = np.clip(knots.searchsorted(inside) - 1, 0, m - 2)
        a, b, beyond = inside - knots[gap], knots[gap + 1] - inside, x - inside
        first = a * (b / (a + b)) ** 2 + np.minimum(beyond, 0)
        second = -b * (a / (a + b)) ** 2 + np.maximum(beyond, 0)
        bends = np.zeros((len(x), m + 1))
        bends[rows, knots.searchsorted(x)] = np.sqrt((a * b / (a + b) + abs(beyond)) ** 3 / 3)
        slopes = first[:, None] * self._slopes[gap] + second[:, None] * self._slopes[gap + 1]
        return np.hstack([slopes, bends])


@dataclass(frozen=True, eq=False)
class SmoothTerm:
    """A curve in a design: the column of its covariate, and the columns of its basis."""

    name: str
    curve: Curve
    line: int

    @property
    def columns(self) -> slice:
        """The positions of the basis."""
        return slice(self.line + 1, self.line + len(self.curve.knots) - 1)
