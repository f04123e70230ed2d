"""Where parameters may lie, and the change of variables that frees them of those bounds."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, log_softmax

from posteriors.arrays import Array
from posteriors.errors import InputError

type Shape = int | tuple[int, ...] | Sequence[str]

# The least gap to a bound that rounding leaves accurate: a share of the bound, or else from zero.
_RESOLVED, _RESOLVED_AT_ZERO = 2.0**-40, 1e-290
_TINY = 1e-300


class Support(ABC):
    """The set that one parameter lies in. Its methods take and give arrays with draws first.

    `shape` is a length, a tuple of lengths, or a list of labels for a vector's elements.
    """

    def __init__(self, shape: Shape = ()) -> None:
        self.labels: list[Any] | None = None
        if isinstance(shape, int | np.integer):
            self.shape: tuple[int, ...] = (int(shape),)
        elif isinstance(shape, tuple) and not any(isinstance(each, str) for each in shape):
            self.shape = tuple(map(int, shape))
        elif np.ndim(shape) == 1:  # type: ignore[arg-type]
            self.shape, self.labels = (len(shape),), [list(shape)]
        else:
            self.shape = (0,)
        if 0 in self.shape or min(self.shape, default=1) < 0:
            raise InputError(
                f"the first argument of {type(self).__name__} is a shape or a list of labels, got "
                f"{shape!r}; bounds are given by name, as in Real(lower=0, upper=1)"
            )

    @property
    def size(self) -> int:
        """The number of free coordinates."""
        return math.prod(self.shape)

    @abstractmethod
    def constrain(self, free: Array) -> tuple[Array, Array | float]:
        """The values for coordinates of shape (draws, size), and the log Jacobian."""

    @abstractmethod
    def unconstrain(self, values: Array) -> Array:
        """The coordinates of these values: not finite for any that is outside, or on the edge."""

    def rims(self) -> Array:
        """The least and greatest coordinates, as (2, size), that stay clear of rounding."""
        return np.repeat([[-np.inf], [np.inf]], self.size, axis=1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.shape or ''})"


class Real(Support):
    """Real numbers, between bounds if any are given. Bounds may differ by element.

    >>> Real(3, lower=0).constrain(np.zeros((1, 3)))[0]
    array([[1., 1., 1.]])
    """

    def __init__(self, shape: Shape = (), *, lower: Any = None, upper: Any = None) -> None:
        super().__init__(shape)
        self.lower, self.upper = (
            np.broadcast_to(default if bound is None else bound, self.shape).astype(float).ravel()
            for bound, default in ((lower, -np.inf), (upper, np.inf))
        )
        if not (self.lower < self.upper).all():
            raise InputError(f"lower must be below upper, got {lower} and {upper}")
        below, above = np.isfinite(self.lower), np.isfinite(self.upper)
        self._both, self._one = np.flatnonzero(below & above), np.flatnonzero(below ^ above)
        self._edge = np.where(below, self.lower, self.upper)[self._one]
        self._side = np.where(below, 1.0, -1.0)[self._one]
        self._least = np.where(below, np.nextafter(self.lower, np.inf) + _TINY, -np.inf)
        self._most = np.where(above, np.nextafter(self.upper, -np.inf) - _TINY, np.inf)

    def off_bounds(self, values: Array) -> Array:
        """The values, with any that has rounded onto a bound moved just off it."""
        flat = values.reshape(-1, self.size)
        flat = np.where((flat >= self.lower) & (flat < self._least), self._least, flat)
        flat = np.where((flat <= self.upper) & (flat > self._most), self._most, flat)
        return flat.reshape(-1, *self.shape)

    def rims(self) -> Array:
        bounds, rims = np.array([self.lower, self.upper]), super().rims()
        gaps = np.maximum(_RESOLVED * abs(bounds), _RESOLVED_AT_ZERO)
        with np.errstate(invalid="ignore", divide="ignore"):
            gaps = np.minimum(gaps, (self.upper - self.lower) / 1024)
            near = self.unconstrain(bounds + [[1], [-1]] * gaps)
        rims = np.where(np.isfinite(near), near, rims)
        alone = self._one[self._side < 0]  # the log of the gap falls towards an upper bound too
        rims[:, alone] = rims[::-1, alone] * [[1], [-1]]
        return rims

    def constrain(self, free: Array) -> tuple[Array, Array | float]:
        values, log_jacobian = free.copy(), 0.0
        if not len(self._one) + len(self._both):
            return values.reshape(-1, *self.shape), log_jacobian
        if len(self._one):
            part = free[:, self._one]
            values[:, self._one] = self._edge + self._side * np.exp(part)
            log_jacobian += part.sum(axis=1)
        if len(self._both):
            part, low, high = free[:, self._both], self.lower[self._both], self.upper[self._both]
            gap = (high - low) * expit(-abs(part))
            values[:, self._both] = np.where(part < 0, low + gap, high - gap)
            log_jacobian += (np.log(high - low) + 2 * log_expit(part) - part).sum(axis=1)
        return self.off_bounds(values), log_jacobian

    def unconstrain(self, values: Array) -> Array:
        free = values.reshape(len(values), -1).astype(float)
        free[:, self._one] = np.log(self._side * (free[:, self._one] - self._edge))
        part = free[:, self._both]
        free[:, self._both] = np.log(part - self.lower[self._both])
        free[:, self._both] -= np.log(self.upper[self._both] - part)
        return free


class Whole(Real):
    """Whole numbers, from `lower` to `upper` inclusive. Each stands for the reals nearest to it."""

    def __init__(self, shape: Shape = (), *, lower: Any = None, upper: Any = None) -> None:
        super().__init__(
            shape,
            lower=None if lower is None else np.subtract(lower, 0.5),
            upper=None if upper is None else np.add(upper, 0.5),
        )

    def rims(self) -> Array:
        return Support.rims(self)

    def constrain(self, free: Array) -> tuple[Array, Array | float]:
        values, log_jacobian = super().constrain(free)
        ends = (
            np.reshape(np.clip(end, -(2**53), 2**53), self.shape)
            for end in (self.lower + 0.5, self.upper - 0.5)
        )
        return np.clip(np.rint(values), *ends).astype(int), log_jacobian


class Ordered(Support):
    """An increasing vector, above `lower` if that is given."""

    def __init__(self, shape: Shape, *, lower: float | None = None) -> None:
        super().__init__(shape)
        if len(self.shape) != 1:
            raise InputError(f"an ordered parameter is a vector, got shape {self.shape}")
        self._origin = lower or 0.0
        self._gaps = slice(int(lower is None), None)

    def constrain(self, free: Array) -> tuple[Array, Array | float]:
        steps = free.copy()
        steps[:, self._gaps] = np.exp(free[:, self._gaps])
        return self._origin + steps.cumsum(axis=1), free[:, self._gaps].sum(axis=1)

    def unconstrain(self, values: Array) -> Array:
        free = np.diff(values.astype(float), axis=1, prepend=self._origin)
        free[:, self._gaps] = np.log(free[:, self._gaps])
        return free

    def tied(self, values: Array) -> Array:
        """Which draws have a gap so small that rounding blurs it."""
        gaps = np.diff(values, axis=1, prepend=self._origin)
        return (gaps < _RESOLVED * abs(values))[:, self._gaps].any(axis=1)


class Probabilities(Support):
    """Positive numbers that sum to one along the last axis, such as a transition matrix.

    Densities are with respect to all but the last of them, as the Dirichlet's is.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        if not self.shape:
            raise InputError("give the number of probabilities; for one use Real(lower=0, upper=1)")

    @property
    def size(self) -> int:
        return math.prod(self.shape[:-1]) * (self.shape[-1] - 1)

    def constrain(self, free: Array) -> tuple[Array, Array | float]:
        odds = np.zeros((len(free), *self.shape))
        odds[..., :-1] = free.reshape(odds[..., :-1].shape)
        logs = log_softmax(odds, axis=-1)
        return np.exp(logs), logs.reshape(len(free), -1).sum(axis=1)

    def unconstrain(self, values: Array) -> Array:
        logs = np.log(np.where(abs(values.sum(axis=-1, keepdims=True) - 1) < 1e-6, values, np.nan))
        return (logs[..., :-1] - logs[..., -1:]).reshape(len(values), self.size)


class PositiveDefinite(Support):
    """A covariance or precision matrix. Densities are with respect to its lower triangle."""

    def __init__(self, rows: int | Sequence[str]) -> None:
        super().__init__(rows)
        self.shape, self.labels = self.shape * 2, self.labels and self.labels * 2
        self._below = np.tril_indices(self.shape[0], -1)

    @property
    def size(self) -> int:
        return self.shape[0] * (self.shape[0] + 1) // 2

    def constrain(self, free: Array) -> tuple[Array, Array | float]:
        # The Cholesky factor is diag(d) times a unit triangle, whose entries then have no units.
        rows = self.shape[0]
        factor = np.tile(np.eye(rows), (len(free), 1, 1))
        factor[:, *self._below] = free[:, rows:]
        factor *= np.exp(free[:, :rows, None])
        log_jacobian = rows * math.log(2) + (rows + 1) * free[:, :rows].sum(axis=1)
        # A matrix so near singular, or so large, that it could not be factored again is left out.
        sound = (abs(free[:, :rows]) < 300).all(axis=1) & (abs(free[:, rows:]) < 1e6).all(axis=1)
        return factor @ factor.mT, np.where(sound, log_jacobian, -np.inf)

    def unconstrain(self, values: Array) -> Array:
        try:
            factor = np.linalg.cholesky(values)
        except np.linalg.LinAlgError:
            if len(values) == 1:
                return np.full((1, self.size), np.nan)
            return np.vstack([self.unconstrain(each[None]) for each in values])
        diagonal = np.diagonal(factor, axis1=1, axis2=2)
        return np.hstack([np.log(diagonal), (factor / diagonal[..., None])[:, *self._below]])


class Transform:
    """Named, bounded parameters as one vector of coordinates that may take any real value.

    >>> transform = Transform({"mean": Real(), "sd": Real(lower=0)})
    >>> transform.unconstrain({"mean": np.array([2.0]), "sd": np.array([1.0])})
    array([[2., 0.]])
    """

    def __init__(self, supports: Mapping[str, Support]) -> None:
        self.supports = dict(supports)
        self.columns: dict[str, slice] = {}
        self.size = 0
        for name, support in self.supports.items():
            self.columns[name] = slice(self.size, self.size + support.size)
            self.size += support.size

    @cached_property
    def rims(self) -> Array:
        """See `Support.rims`."""
        return np.hstack([support.rims() for support in self.supports.values()])

    def beyond(self, free: Array) -> Array:
        """Which coordinates lie past their rims, so that rounding blurs their values."""
        return (free < self.rims[0]) | (free > self.rims[1])

    def constrain(self, free: Array) -> tuple[dict[str, Array], Array]:
        """The parameters at each row of coordinates, and the log Jacobian of that map."""
        batch, total = {}, np.zeros(len(free))
        with np.errstate(over="ignore", invalid="ignore"):
            for name, support in self.supports.items():
                batch[name], log_jacobian = support.constrain(free[:, self.columns[name]])
                total += log_jacobian
        return batch, total

    def unconstrain(
        self, batch: Mapping[str, Array], rng: np.random.Generator | None = None
    ) -> Array:
        """A row of coordinates for each draw, not all finite if it is outside the support.

        With `rng`, whole numbers are spread evenly over the reals that they stand for.
        """
        parts = []
        for name, support in self.supports.items():
            values = np.asarray(batch[name])
            if rng is not None and isinstance(support, Whole):
                values = values + rng.uniform(-0.5, 0.5, values.shape)
            with np.errstate(divide="ignore", invalid="ignore"):
                parts.append(support.unconstrain(values))
        return np.hstack(parts)
