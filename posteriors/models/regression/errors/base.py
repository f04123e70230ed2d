"""What a regression needs from its errors."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import InputError
from posteriors.models.regression.prior import RegressionPrior
from posteriors.prediction import Conditional
from posteriors.supports import Support

# What earlier rows say about the next errors, with draws on the last axis. None before any row.
type Memory = Array | None

_FACTORS, _LOG_RANGE = 16, 700


class Errors(ABC):
    """The distribution of y - x'coef, with the prior of its parameters other than the scale.

    Methods get batches and points that have been through `expand`, so these always hold `sigma`.
    An argument `z` has errors divided by sigma, as (rows, draws).

    Attributes
    ----------
    scale
        The parameter 1 / sqrt(h), to which `precision_prior` applies and which a probit fixes.
    reported
        The variables that the draws show.
    lengths
        The other parameters that have the outcome's units.
    """

    scale: ClassVar[str] = "sigma"
    lengths: ClassVar[tuple[str, ...]] = ()

    @property
    def reported(self) -> tuple[str, ...]:
        return ("sigma", *self.supports())

    def supports(self) -> dict[str, Support]:
        """The free parameters besides the scale."""
        return {}

    def labels(self) -> dict[str, list[Any]]:
        """The labels on each axis of the reported variables."""
        return {}

    def describe_prior(self) -> tuple[str, ...]:
        """A statement for each part of the prior."""
        return ()

    def rough_fit(self, table: Array, coef: Array, sigma: float) -> tuple[Array, float]:
        """Improve on least squares for rows [X y], where it would mislead the default priors."""
        return coef, sigma

    def starts(self, residuals: Array, sigma: float, rng: np.random.Generator) -> list[Parameters]:
        """Values to start from; several if the posterior may have several modes."""
        return [{}]

    def simulate_prior(self, scale: Array, rng: np.random.Generator) -> Parameters:
        """One draw of the free parameters for each scale."""
        return {}

    def log_prior(self, batch: Parameters) -> Array | float:
        """The log density of the free parameters given the scale."""
        return 0.0

    def expand(self, batch: Parameters, has_intercept: bool) -> Parameters:
        """The batch with all that follows from its free parameters."""
        return batch

    def relabel(self, batch: Parameters) -> Parameters:
        """The equivalent parameters whose states, if there are any, are in order."""
        return batch

    def notes(self, batch: Parameters) -> tuple[str, ...]:
        """What a reader of these posterior draws should know."""
        return ()

    @abstractmethod
    def log_terms(self, batch: Parameters, z: Array, memory: Memory) -> tuple[Array, Memory]:
        """The log density of each `z` given those before it, and the memory after the last."""

    def log_total(self, batch: Parameters, z: Array, memory: Memory) -> tuple[Array, Memory]:
        """`log_terms` summed over the rows, which some errors can do with fewer logs."""
        terms, memory = self.log_terms(batch, z, memory)
        return np.ones(len(terms)) @ terms, memory

    @abstractmethod
    def sweep(
        self,
        point: Parameters,
        table: Array,
        size: int,
        prior: RegressionPrior,
        rng: np.random.Generator,
    ) -> Parameters:
        """Update the coefficients and these errors' parameters, given `size` rows [X y]."""

    def latent(self, point: Parameters, errors: Array, rng: np.random.Generator) -> Parameters:
        """A draw of each row's latent variables given its error."""
        return {}

    @abstractmethod
    def simulate(
        self, batch: Parameters, steps: int, memory: Memory, rng: np.random.Generator
    ) -> Array:
        """The next errors, as (draws, steps)."""

    def project(self, batch: Parameters, steps: int, memory: Memory) -> Parameters:
        """What `conditional` should know of each of the next errors, as (draws, steps, ...)."""
        return {}

    @abstractmethod
    def conditional(self, batch: Parameters, location: Array) -> Conditional:
        """The distribution of `location`, of shape (draws,) or (draws, rows), plus one error."""

    @abstractmethod
    def total(
        self, batch: Parameters, location: Array, memory: Memory, rng: np.random.Generator
    ) -> Conditional:
        """The distribution of the sum of the next outcomes, whose `location` is (draws, steps)."""


class IndependentErrors(Errors):
    """Errors that are independent from row to row, so that a row may be known only in part."""

    @abstractmethod
    def log_probability(self, batch: Parameters, low: Array | None, high: Array | None) -> Array:
        """log P(low < z <= high), where None is an open end."""

    @abstractmethod
    def impute(self, point: Parameters, low: Array, high: Array, rng: np.random.Generator) -> Array:
        """One z in each interval."""


def beside(location: Array, values: Array) -> Array:
    """Values for each draw, or each draw and row, shaped to broadcast against `location`."""
    return values[:, None] if values.ndim < location.ndim else values


def require_positive(**values: float) -> None:
    """Refuse a setting that is not a positive, finite number."""
    for name, value in values.items():
        if not (isinstance(value, int | float | np.number) and 0 < value < np.inf):
            raise InputError(f"{name} must be a positive number, got {value!r}")


def require_count(name: str, value: int, least: int, most: float = np.inf) -> None:
    """Refuse a setting that is not a whole number in this range."""
    if not (isinstance(value, int | np.integer) and least <= value <= most):
        span = f"from {least} to {most:,}" if most < np.inf else f"of at least {least}"
        raise InputError(f"{name} must be a whole number {span}, got {value!r}")


def summed_logs(values: Array) -> Array:
    """The sum of the logs down each column, as logs of products wherever those stay in range.

    The values must be all about 1 or more, or all about 1 or less.
    """
    whole = len(values) - len(values) % _FACTORS
    with np.errstate(over="ignore", under="ignore", divide="ignore"):
        logs = np.log(values[:whole].reshape(_FACTORS, -1, values.shape[1]).prod(axis=0))
        totals = logs.sum(axis=0) + np.log(values[whole:]).sum(axis=0)
        extreme = (abs(logs) > _LOG_RANGE).any(axis=0)
        totals[extreme] = np.log(values[:, extreme]).sum(axis=0)
    return totals
