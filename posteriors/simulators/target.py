"""A log density as the simulators see it: checked, in batches, and on free coordinates."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import CompleteModel, Parameters
from posteriors.errors import InputError, listing
from posteriors.supports import Transform

_LARGEST_BATCH = 2048
_FEWEST_TO_SHARE = 64
# Past this log Jacobian a parameter is so near its bound, or so large, that squaring it fails.
_EXTREME = 150
_INWARD = math.log(16)  # the step over which a density's fall towards a bound is measured
_SLOW_FALL = 0.5  # any faster leaves no mass to speak of past a rim


def take(batch: Parameters, rows: Any) -> dict[str, Array]:
    """Some rows of a batch, or for a single position that point."""
    return {name: values[rows] for name, values in batch.items()}


def as_batch(point: Mapping[str, Any]) -> dict[str, Array]:
    """A batch of one point."""
    return {name: np.asarray(value)[None] for name, value in point.items()}


def size_of(batch: Parameters) -> int:
    """The number of draws in a batch."""
    return len(next(iter(batch.values())))


def describe(point: Mapping[str, Any]) -> str:
    """A point, for a message."""
    with np.printoptions(precision=6, threshold=12):
        return listing(
            f"{name} = {value if np.ndim(value) else format(value, '.6g')}"
            for name, value in point.items()
        )


def not_a_density(value: float, point: Mapping[str, Any]) -> InputError:
    """The error for a log density of NaN or +inf."""
    return InputError(
        f"the log density is {value} at {describe(point)}; return -inf where the density is zero, "
        "or declare the parameter's bounds, as in Real(lower=0)"
    )


def log_posterior(model: CompleteModel, batch: Parameters) -> Array:
    """Log prior plus log likelihood. The likelihood is not asked where the prior is zero."""
    total = np.array(model.log_prior(batch), dtype=float)
    possible = total > -np.inf
    if possible.all():
        return total + model.log_likelihood(batch)
    if possible.any():
        total[possible] += model.log_likelihood(take(batch, possible))
    return total


@dataclass(frozen=True)
class Target:
    """A log density of batches of parameters, with their supports.

    Attributes
    ----------
    strict
        NaN is an error. Otherwise it counts as zero density, as suits a search far from the bulk.
    n_jobs
        Processes to share large batches among.
    """

    log_density: Callable[[Parameters], Array]
    transform: Transform
    strict: bool = True
    n_jobs: int | None = None

    @classmethod
    def of(cls, model: CompleteModel, n_jobs: int | None = None) -> Target:
        """A model's posterior, with the prior's and the likelihood's constants kept."""
        transform = Transform(model.supports())
        return cls(lambda batch: log_posterior(model, batch), transform, n_jobs=n_jobs)

    def __call__(self, free: Array) -> Array:
        """The log density of each row of free coordinates.

        Much of a density such as Beta(0.05, 0.05) lies within rounding of a bound, where it cannot
        be asked. It is a power of the gap there, so its log is carried on past the rim as a line.
        """
        if not (beyond := self.transform.beyond(free)).any():
            return self._asked(free)
        near, heights, falls = self._at_rims(free, beyond)
        with np.errstate(invalid="ignore", over="ignore"):
            np.subtract.at(heights, beyond.nonzero()[0], falls * abs(free - near)[beyond])
        return np.where(heights < np.inf, heights, -np.inf)

    def coordinates(self, batch: Parameters, rng: np.random.Generator) -> Array:
        """The free coordinates of draws from this density. Any lost to rounding is drawn afresh."""
        free = self.transform.unconstrain(batch, rng)
        if (beyond := self.transform.beyond(free)).any():
            rows = beyond.any(axis=1)
            near, _, falls = self._at_rims(free[rows], beyond[rows])
            lost, rims, slow = free[beyond], near[beyond[rows]], (falls > 0) & (falls < _SLOW_FALL)
            lost[slow] = rims[slow] + np.sign(lost - rims)[slow] * rng.exponential(1 / falls[slow])
            free[beyond] = lost
        return free

    def _at_rims(self, free: Array, beyond: Array) -> tuple[Array, Array, Array]:
        """The nearest points within the rims, their heights, and the fall along each `beyond`."""
        near, (rows, columns) = free.clip(*self.transform.rims), beyond.nonzero()
        inner = near[rows]
        inner[np.arange(len(rows)), columns] -= _INWARD * np.sign(free[beyond] - near[beyond])
        heights, inward = np.split(self._asked(np.vstack([near, inner])), [len(near)])
        with np.errstate(invalid="ignore"):
            return near, heights, (inward - heights[rows]) / _INWARD

    def _asked(self, free: Array) -> Array:
        batch, log_jacobian = self.transform.constrain(free)
        asked = np.isfinite(free).all(axis=1) & np.isfinite(log_jacobian)
        return self._checked(batch, asked, log_jacobian)

    def at(self, batch: Parameters) -> Array:
        """The log density of the parameters themselves; -inf outside their supports."""
        return self._checked(batch, self._inside(batch), np.zeros(size_of(batch)))

    def _inside(self, batch: Parameters) -> Array:
        return np.isfinite(self.transform.unconstrain(batch).sum(axis=1))

    def _checked(self, batch: Parameters, asked: Array, log_jacobian: Array) -> Array:
        if asked.all():
            values = self._evaluate(batch) + log_jacobian
        else:
            values = np.full(len(asked), -np.inf)
            if asked.any():
                values[asked] = self._evaluate(take(batch, asked)) + log_jacobian[asked]
        if (values < np.inf).all():
            return values
        bad = np.flatnonzero(~(values < np.inf))
        if self.strict:
            # A point that has rounded onto a bound is not the density's fault.
            faults = bad[self._inside(take(batch, bad)) & (abs(log_jacobian[bad]) < _EXTREME)]
            if len(faults):
                raise not_a_density(values[faults[0]], take(batch, faults[0]))
        values[bad] = -np.inf
        return values

    def _evaluate(self, batch: Parameters) -> Array:
        size = size_of(batch)
        if self.n_jobs not in (None, 1) and size >= _FEWEST_TO_SHARE:
            from joblib import Parallel, delayed, effective_n_jobs

            alone = delayed(Target(self.log_density, self.transform)._evaluate)
            shares = np.array_split(np.arange(size), min(effective_n_jobs(self.n_jobs), size))
            return np.concatenate(Parallel(self.n_jobs)(alone(take(batch, s)) for s in shares))
        with np.errstate(all="ignore"):
            if size <= _LARGEST_BATCH:
                return self.log_density(batch)
            parts = (slice(at, at + _LARGEST_BATCH) for at in range(0, size, _LARGEST_BATCH))
            return np.concatenate([self.log_density(take(batch, part)) for part in parts])
