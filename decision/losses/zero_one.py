"""Zero-one loss: a window, a discrete outcome, and the limit that gives a continuous mode."""

import math
from typing import Any

import numpy as np
import pandas as pd

from decision.actions import Choices, Interval
from decision.losses.base import BuiltIn, Loss, require_positive
from decision.outcomes import Outcome, take
from posteriors.arrays import Array, Rows
from posteriors.prediction import Conditional

_MOST_OPTIONS = 20
_DENSITY_NOTE = "The risk shown is minus the density at the action."


class ZeroOne(BuiltIn):
    """0 if the action is within `radius` of the outcome, and 1 otherwise.

    With no radius the Bayes action is the mode: the likeliest value of a discrete outcome, or the
    peak of a continuous one's density. A vector outcome is one decision, and its window is a ball
    (an ellipsoid, with one radius for each element).

    >>> ZeroOne(radius=1)(0, np.array([-1.0, 1.5]))
    array([0., 1.])
    """

    parameters = ("radius",)
    elementwise = False

    def __init__(self, radius: Any = None) -> None:
        self.radius = None if radius is None else require_positive("radius", radius)

    def __call__(self, a: Any, w: Any) -> Array:
        if self.radius is None:
            return np.reshape(w != a, (len(w), -1)).any(axis=1).astype(float)
        if np.ndim(w) == 1:
            return (np.abs(w - a) > self.radius).astype(float)
        squares = ((w - a) / self.radius) ** 2
        return (squares.reshape(len(w), -1).sum(axis=1) > 1).astype(float)

    def expected(self, a: Any, given: Conditional) -> Array:
        radius = self.radius or 0
        return 1 - given.cdf(a + radius) + given.cdf(np.nextafter(a - radius, -np.inf))

    def argument(self, outcome: Outcome, rows: Rows) -> Any:
        return take(outcome.values if self.radius is None else outcome.numbers, rows)

    def fitted(self, outcome: Outcome) -> Loss:
        other = super().fitted(outcome)
        other.integrates = not outcome.axes.indexes
        if self.radius is not None:
            return other
        if outcome.predictive and other.integrates:
            atoms = outcome.predictive.conditional(slice(1)).atoms
            if atoms is None:
                return _Density()
            other.actions = Choices(np.unique(atoms))
        elif options := _likeliest(outcome):
            other.actions = Choices(options)
        else:
            return _SmoothedDensity(outcome)
        return other


def _likeliest(outcome: Outcome) -> list[Any]:
    """The likeliest values of a discrete outcome; none if it is continuous."""
    sampling = outcome.sampling
    table = outcome.values.reshape(sampling.size, -1)
    if table.dtype.kind == "f" and not sampling.exact and not _recurs(table):
        return []
    weights = pd.Series(1.0 if sampling.weights is None else sampling.weights, range(len(table)))
    totals = weights.groupby(list(table.T), dropna=False).sum().nlargest(_MOST_OPTIONS)
    shape = outcome.axes.shape
    return [np.reshape(each, shape) if shape else each for each in totals.index]


def _recurs(table: Array) -> bool:
    """Whether some value has a probability of its own.

    A Metropolis chain or a resample also repeats values, but only in a row, so runs count once.
    Continuous draws that were rounded when saved meet again, but none of them often.
    """
    head = table[:20_000]
    runs = head[np.r_[True, (head[1:] != head[:-1]).any(axis=1)]]
    whole = bool(np.all(head == np.rint(head)))
    commonest = pd.DataFrame(runs).value_counts().iloc[0]
    return commonest > max(1, 0.02 * len(runs)) or len(runs) == 1 or (whole and len(runs) < 50)


class _Density(BuiltIn):
    """The limit of a narrowing window for an outcome whose density is known given each draw."""

    elementwise = False
    averaged = False
    notes: tuple[str, ...] = (_DENSITY_NOTE,)

    def expected(self, a: Any, given: Conditional) -> Array:
        return -given.pdf(a)

    def __repr__(self) -> str:
        return "ZeroOne()"


class _SmoothedDensity(_Density):
    """The same limit for draws: minus a Gaussian kernel of the fourth order.

    That order leaves a skewed peak almost where it is. A scalar kernel is reflected at the ends
    of the draws, so that a mode on the edge of the support is not pushed inwards.
    """

    integrates = False

    def __init__(self, outcome: Outcome) -> None:
        draws = outcome.draws if outcome.sampling.weights is None else outcome.draws.resample(rng=0)
        table = draws.values.reshape(outcome.sampling.size, -1).astype(float, copy=False)
        size, dimension = outcome.sampling.weighted_size, table.shape[1]
        self._low, self._high = table.min(axis=0), table.max(axis=0)
        self.actions = Interval(*(np.reshape(end, outcome.axes.shape) for end in self._ends))
        widths = 1.0 * size ** (-1 / (8 + dimension)) * np.array([*map(_peak_width, table.T)])
        ranks = pd.DataFrame(table[:: max(len(table) // 5000, 1)]).corr("spearman").fillna(0)
        correlation = 0.999 * ranks.to_numpy() + 0.001 * np.eye(dimension)
        self._whiten = np.linalg.inv(widths[:, None] * np.linalg.cholesky(correlation))
        self._height = np.linalg.det(self._whiten) / (2 * math.pi) ** (dimension / 2)
        self.rate = 3 / (8 + dimension)
        shown = ", ".join(f"{width:.2g}" for width in widths)
        self.notes = (
            f"The action and its NSE are for the smoothed mode (kernel bandwidth {shown}).",
            _DENSITY_NOTE,
        )

    @property
    def _ends(self) -> tuple[Array, Array]:
        return self._low, self._high

    def __call__(self, a: Any, w: Any) -> Array:
        errors = np.reshape(w - a, (len(w), -1))
        if errors.shape[1] > 1:
            return -self._kernel(((self._whiten @ errors.T) ** 2).sum(axis=0))
        scale = self._whiten[0, 0]
        density = self._kernel((errors[:, 0] * scale) ** 2)
        for end in self._ends:
            if abs(a - end) * scale < 8:
                density += self._kernel(((errors[:, 0] + 2 * (a - end)) * scale) ** 2)
        return -density

    def _kernel(self, squares: Array) -> Array:
        return self._height / 2 * (len(self._whiten) + 2 - squares) * np.exp(squares / -2)


def _peak_width(values: Array) -> float:
    """The sd of a normal with as short a shortest quarter: the peak's scale, not the tails'."""
    ordered = np.sort(values)
    span = max(len(ordered) // 4, 1)
    lengths = ordered[span:] - ordered[:-span]
    return float(lengths[lengths > 0].min() / 0.637) if lengths.any() else 1.0
