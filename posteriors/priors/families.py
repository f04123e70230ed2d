"""The priors of the conjugate families. Each is also the form of its family's posterior."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy.special import betaincinv, betaln, gammaincinv, gammaln, ndtri, xlog1py, xlogy

from posteriors.arrays import Array
from posteriors.errors import InputError


@dataclass(frozen=True)
class Jeffreys:
    """The prior of a conjugate family that gives the same answer in any parametrisation.

    It is Beta(1/2, 1/2) for a probability. The others are improper: rate^(-1/2) for Poisson
    counts, 1/x for an exponential rate, a uniform's upper end or a normal's sigma, and flat for a
    normal mean.
    """


@dataclass(frozen=True, eq=False, repr=False)
class Family(ABC):
    """A distribution for one parameter. Its arguments may be arrays, for many at once."""

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            numbers = np.asarray(value)
            if numbers.dtype.kind not in "iuf" or not np.all((numbers >= 0) & (numbers < np.inf)):
                raise InputError(
                    f"{each.name} of {type(self).__name__} must be a positive number, or 0 for an "
                    f"improper prior, got {value!r}"
                )

    @property
    def proper(self) -> Any:
        """Whether the density integrates to one."""
        return np.all(np.broadcast_arrays(*vars(self).values()), axis=0)

    def log_density(self, x: Array) -> Array:
        """The log density; with no constant if it is improper."""
        return self._log_kernel(x) + (self._log_constant() if self.proper else 0.0)

    @abstractmethod
    def _log_kernel(self, x: Array) -> Array: ...

    @abstractmethod
    def _log_constant(self) -> Any: ...

    @abstractmethod
    def expectation(self) -> Any:
        """The mean."""

    @abstractmethod
    def quantile(self, q: Any) -> Any:
        """The value with probability `q` below it."""

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator) -> Array:
        """Independent draws."""

    @abstractmethod
    def to_scipy(self) -> Any:
        """The same distribution as a frozen one of SciPy's."""

    def __repr__(self) -> str:
        shown = (f"{name}={value:.6g}" for name, value in vars(self).items())
        many = any(np.ndim(value) for value in vars(self).values())
        return f"{type(self).__name__}({'...' if many else ', '.join(shown)})"


@dataclass(frozen=True, eq=False, repr=False)
class Beta(Family):
    """A probability with density proportional to p^(a - 1) (1 - p)^(b - 1).

    It is worth `a` successes and `b` failures.
    """

    a: Any
    b: Any

    def _log_kernel(self, x: Array) -> Array:
        return xlogy(self.a - 1, x) + xlog1py(self.b - 1, -x)

    def _log_constant(self) -> Any:
        return -betaln(self.a, self.b)

    def expectation(self) -> Any:
        return self.a / (self.a + self.b)

    def quantile(self, q: Any) -> Any:
        return betaincinv(self.a, self.b, q)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return rng.beta(self.a, self.b, size).clip(1e-300, 1 - 2**-53)

    def to_scipy(self) -> Any:
        from scipy import stats

        return stats.beta(self.a, self.b)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Gamma(Family):
    """A rate with density proportional to x^(shape - 1) exp(-rate x).

    It is worth `shape` events in an exposure of `rate`.
    """

    shape: Any
    rate: Any

    def _log_kernel(self, x: Array) -> Array:
        return xlogy(self.shape - 1, x) - self.rate * x

    def _log_constant(self) -> Any:
        return self.shape * np.log(self.rate) - gammaln(self.shape)

    def expectation(self) -> Any:
        return self.shape / self.rate

    def quantile(self, q: Any) -> Any:
        return gammaincinv(self.shape, q) / self.rate

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return rng.standard_gamma(self.shape, size).clip(1e-200) / self.rate

    def to_scipy(self) -> Any:
        from scipy import stats

        return stats.gamma(self.shape, scale=1 / self.rate)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Pareto(Family):
    """An upper end of at least `minimum`, with density proportional to x^(-shape - 1).

    It is worth `shape` observations, the largest of which was `minimum`.
    """

    shape: Any
    minimum: Any

    def _log_kernel(self, x: Array) -> Array:
        return np.where(x >= self.minimum, -(self.shape + 1) * np.log(x), -np.inf)

    def _log_constant(self) -> Any:
        return np.log(self.shape) + self.shape * np.log(self.minimum)

    def expectation(self) -> Any:
        with np.errstate(divide="ignore"):
            return self.shape * self.minimum / np.maximum(self.shape - 1, 0)

    def quantile(self, q: Any) -> Any:
        return self.minimum * np.exp(-np.log1p(-q) / self.shape)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return self.quantile(rng.random(size))

    def to_scipy(self) -> Any:
        from scipy import stats

        return stats.pareto(self.shape, scale=self.minimum)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Gaussian(Family):
    """What a `Normal` prior on one mean resolves to. A `precision` of 0 is flat."""

    mean: Any
    precision: Any

    def __post_init__(self) -> None:
        """`Normal` has checked the arguments."""

    @property
    def proper(self) -> Any:
        return self.precision > 0

    @property
    def sd(self) -> Any:
        """The standard deviation."""
        return self.precision**-0.5

    def _log_kernel(self, x: Array) -> Array:
        return -self.precision * (x - self.mean) ** 2 / 2

    def _log_constant(self) -> Any:
        return np.log(self.precision / (2 * np.pi)) / 2

    def expectation(self) -> Any:
        return self.mean

    def quantile(self, q: Any) -> Any:
        return self.mean + self.sd * ndtri(q)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return rng.normal(self.mean, self.sd, size)

    def to_scipy(self) -> Any:
        from scipy import stats

        return stats.norm(self.mean, self.sd)

    def __repr__(self) -> str:
        if np.ndim(self.mean):
            return "Normal(...)"
        return f"Normal({self.mean:.6g}, sd={self.sd:.6g})" if self.proper else "Flat()"
