"""Where an action may lie."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from copy import copy
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd

from posteriors import InputError
from posteriors.arrays import Array
from posteriors.draws.variable import Axes
from posteriors.errors import listing

LARGEST_WHOLE = 1e15  # floating point counts in ones only a little further


class Actions(ABC):
    """A set of actions. Optimisers work on flat arrays of coordinates between `low` and `high`."""

    low: Array
    high: Array
    continuous = False
    coupled = False  # a coordinate may be unable to move without the others

    @property
    def axes(self) -> Axes | None:
        """The action's shape and labels, if this set fixes them."""
        return None

    def inside(self) -> Array:
        """The coordinates of some action, away from the bounds if there is room."""
        low = np.where(self.low > -np.inf, self.low, np.minimum(2 * self.high - 2, 0))
        high = np.where(self.high < np.inf, self.high, np.maximum(2 * low + 2, 2))
        return (low + high) / 2 if self.continuous else np.floor((low + high) / 2)

    def tidied(self, x: Array) -> Array:
        """Coordinates that have strayed a little, brought back."""
        return np.clip(x, self.low, self.high)

    def farthest(self, x: Array, position: int, side: int) -> Array:
        """For a coupled set, an action near `x` with one coordinate at its least or greatest."""
        raise NotImplementedError

    @abstractmethod
    def over(self, axes: Axes) -> Self:
        """The same set with one flat bound for each element of an action with these axes."""

    @abstractmethod
    def action(self, x: Array, axes: Axes) -> Any:
        """The action at these coordinates, as a loss function gets it."""

    @abstractmethod
    def coordinates(self, action: Any, axes: Axes) -> Array:
        """The reverse of `action`, which refuses what is not in the set."""


class Interval(Actions):
    """Actions from `lo` to `hi`, ends included. Either may be infinite.

    Arrays, or Series or dicts by label, make a box.

    >>> Interval(0, [1, 2])
    Interval(0, [1, 2])
    """

    continuous = True

    def __init__(self, lo: Any = -np.inf, hi: Any = np.inf) -> None:
        self._given = lo, hi
        self._axes = max(map(Axes.like, self._given), key=lambda a: (a.labelled, len(a.shape)))
        self.low, self.high = self._bounds(self._axes)
        if not np.all((self.low <= self.high) & (self.low < np.inf) & (self.high > -np.inf)):
            raise InputError(f"{self} holds no action; give the lower bound first, and no NaN")

    def _bounds(self, axes: Axes) -> tuple[Array, Array]:
        low, high = (axes.spread(bound, "a bound of the actions") for bound in self._given)
        return low.ravel(), high.ravel()

    @property
    def axes(self) -> Axes | None:
        return self._axes if self._axes.indexes else None

    def over(self, axes: Axes) -> Self:
        other = type(self)(*self._given)
        other.low, other.high = self._bounds(axes)
        return other

    def action(self, x: Array, axes: Axes) -> Any:
        return x.reshape(axes.shape).copy() if axes.indexes else x[0]

    def coordinates(self, action: Any, axes: Axes) -> Array:
        x = axes.spread(action, "the action").ravel()
        if not np.all((self.low <= x) & (x <= self.high) & np.isfinite(x)):
            raise InputError(f"the action {action} is not in {self}; widen the actions to use it")
        return x

    def __repr__(self) -> str:
        lo, hi = (b.to_dict() if isinstance(b, pd.Series) else b for b in self._given)
        return f"{type(self).__name__}({lo}, {hi})"


class Integers(Interval):
    """Whole numbers from `lo` to `hi`, ends included. A loss function gets them as integers."""

    continuous = False

    def _bounds(self, axes: Axes) -> tuple[Array, Array]:
        low, high = super()._bounds(axes)
        if np.any(np.isfinite([low, high]) & (np.abs([low, high]) > LARGEST_WHOLE)):
            raise InputError(f"{self} reaches past {LARGEST_WHOLE:g}; use Interval at that scale")
        return np.ceil(low), np.floor(high)

    def action(self, x: Array, axes: Axes) -> Any:
        whole = np.rint(np.clip(x, -LARGEST_WHOLE, LARGEST_WHOLE)).astype(np.int64)
        return whole.reshape(axes.shape) if axes.indexes else int(whole[0])

    def coordinates(self, action: Any, axes: Axes) -> Array:
        x = super().coordinates(action, axes)
        if np.any(x != np.rint(x)):
            raise InputError(f"the action {action} is not in {self}; give a whole number")
        return x


class Choices(Actions):
    """Listed options of any kind, which a loss function gets as they are.

    With a dict, the function gets the values and the result names the keys.

    >>> Choices({"small": 100, "large": 250})
    Choices(small, large)
    """

    def __init__(self, options: Iterable[Any] | Mapping[Any, Any]) -> None:
        if isinstance(options, str) or not isinstance(options, Iterable):
            raise InputError(f"Choices takes a list or dict of options, got {options!r}")
        self.labels = [each.item() if isinstance(each, np.generic) else each for each in options]
        self.options = list(options.values()) if isinstance(options, Mapping) else self.labels
        if not self.options:
            raise InputError("Choices holds no action; list at least one option")
        names = pd.Index([repr(label) for label in self.labels])
        if not names.is_unique:
            repeated = listing(names[names.duplicated()].unique())
            raise InputError(f"Choices lists {repeated} more than once; give each option once")
        self.low, self.high = np.zeros(1), np.full(1, len(self.options) - 1.0)

    @property
    def numeric(self) -> bool:
        """Whether the options are numbers, so that the distance between two has a meaning."""
        return all(isinstance(label, Real) and math.isfinite(label) for label in self.labels)

    def over(self, axes: Axes) -> Self:
        other = copy(self)
        other.low, other.high = np.zeros(axes.size), np.full(axes.size, self.high[0])
        return other

    def action(self, x: Array, axes: Axes) -> Any:
        if not axes.indexes:
            return self.options[int(x[0])]
        return np.array(self.options)[x.astype(int)].reshape(axes.shape)

    def coordinates(self, action: Any, axes: Axes) -> Array:
        wanted = [action]
        if axes.indexes:
            wanted = list(np.broadcast_to(axes.align(action, "the action"), axes.shape).flat)
        return np.array([self._position(each) for each in wanted], dtype=float)

    def _position(self, option: Any) -> int:
        for position, label in enumerate(self.labels):
            if label is option or np.array_equal(label, option):
                return position
        raise InputError(f"the action {option!r} is not in {self}; add it to the options")

    def __repr__(self) -> str:
        return f"Choices({listing(self.labels)})"


def only(action: Any) -> Actions:
    """The set that holds this action alone."""
    values = np.asarray(list(action.values()) if isinstance(action, Mapping) else action, object)
    if not all(isinstance(each, Real) and not isinstance(each, bool) for each in values.flat):
        return Choices([action])
    if not np.isfinite(values.astype(float)).all():
        raise InputError(f"the action must hold finite numbers, got {action}")
    return Integers(action, action) if isinstance(action, Integral) else Interval(action, action)
