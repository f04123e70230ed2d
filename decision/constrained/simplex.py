"""Shares of a fixed total."""

import math
from collections.abc import Iterable
from copy import copy
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd

from decision.actions import Interval
from posteriors import InputError
from posteriors.arrays import Array
from posteriors.draws.variable import Axes
from posteriors.errors import listing


class Simplex(Interval):
    """Parts that add up to `total`, such as the weights of a portfolio.

    Parameters
    ----------
    parts
        How many there are, or their labels.
    lower, upper
        Bounds in the units of `total`: one number, one for each part, or numbers by label. A
        negative `lower` allows short positions.

    Examples
    --------
    >>> Simplex(["bonds", "shares"], upper=0.8)
    Simplex(bonds, shares; total 1)
    """

    coupled = True

    def __init__(self, parts: Any, total: float = 1, *, lower: Any = 0, upper: Any = None) -> None:
        if not isinstance(total, Real) or not 0 < total < math.inf:
            raise InputError(f"total must be a positive number, got {total!r}")
        self.total: float = float(total)
        self._axes = _axes_of(parts)
        named = (("lower", lower), ("upper", np.inf if upper is None else upper))
        self._given = tuple(  # type: ignore[assignment]
            self._axes.arrange(self._axes.spread(bound, name))
            if self._axes.labelled or not Axes.like(bound).labelled
            else bound
            for name, bound in named
        )
        self.low, self.high = self._bounds(self._axes)

    def _bounds(self, axes: Axes) -> tuple[Array, Array]:
        low, high = super()._bounds(axes)
        if not (np.isfinite(low).all() and (low <= high).all()):
            raise InputError(
                "each part needs a finite lower bound that is at most its upper one; for parts "
                "without limit, use constraints=lambda a: [cp.sum(a) == 1] in place of a Simplex"
            )
        if not low.sum() - 1e-12 * self.total <= self.total <= high.sum() * (1 + 1e-12):
            name, bound = ("lower", low) if low.sum() > self.total else ("upper", high)
            raise InputError(
                f"the {name} bounds add up to {bound.sum():g}, so the parts cannot add up to "
                f"{self.total:g}; loosen {name}=, which is in the units of the total"
            )
        return low, np.clip(self.total - low.sum() + low, low, high)

    def over(self, axes: Axes) -> Self:
        other = copy(self)
        other.low, other.high = self._bounds(axes)
        return other

    def inside(self) -> Array:
        return nearest_with_total(np.zeros(len(self.low)), self.low, self.high, self.total)

    def coordinates(self, action: Any, axes: Axes) -> Array:
        x = super().coordinates(action, axes)
        if abs(x.sum() - self.total) > 1e-6 * self.total:
            raise InputError(
                f"the parts of the action add up to {x.sum():.8g}, not {self.total:g}; rescale it"
            )
        return x

    def __repr__(self) -> str:
        parts = listing(self._axes.labels()) if self._axes.labelled else self._axes.size
        return f"Simplex({parts}; total {self.total:g})"


def _axes_of(parts: Any) -> Axes:
    if isinstance(parts, Integral) and int(parts) > 0:
        return Axes.counting((int(parts),))
    if isinstance(parts, Iterable) and not isinstance(parts, str):
        labels = pd.Index(list(parts))
        if len(labels) and labels.is_unique:
            return Axes((labels,))
    raise InputError(f"Simplex takes a number of parts or their distinct labels, got {parts!r}")


def nearest_with_total(x: Array, low: Array, high: Array, total: float) -> Array:
    """The point nearest to `x` that lies between finite bounds and adds up to `total`."""
    shifts = np.sort(np.append(low - x, high - x))
    totals = np.clip(x + shifts[:, None], low, high).sum(axis=1)
    return np.clip(x + np.interp(total, totals, shifts), low, high)
