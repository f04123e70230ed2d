"""The coefficient block: the one part of a regression that knows the coefficients' prior."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from posteriors.accuracy import Estimate
from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.draws import Variable
from posteriors.errors import InputError, listing
from posteriors.linalg import least_squares, null_space, upper_root
from posteriors.priors.precision import ScaledChiSquare


@dataclass(frozen=True, eq=False)
class Covariates:
    """What a prior may know about the training rows.

    Attributes
    ----------
    root
        Upper triangular, with root'root = X'X.
    constant
        The coefficients that make every fitted value 1, or None if there are none.
    """

    terms: tuple[str, ...]
    root: Array
    size: int
    constant: Array | None

    def dependent(self, directions: Array) -> str:
        """The terms that take part in some directions of `null_space`, for a message."""
        involved = np.abs(directions).max(axis=0) > 1e-6
        return listing(term for term, used in zip(self.terms, involved, strict=True) if used)


@dataclass(frozen=True, eq=False)
class CrossProducts:
    """A normal kernel in the coefficients: exp(-|target - root @ coef|^2 / 2).

    Given its latent variables, the likelihood of every regression has this form. The errors'
    precision and any weights are already in it. `rows` is [root, target]; `root` is square and
    upper triangular, and singular if columns are collinear.
    """

    rows: Array

    @classmethod
    def of(cls, table: Array) -> Self:
        """From rows [x y] whose errors y - x'coef are independent standard normal."""
        return cls(upper_root(table)[:-1])

    @property
    def root(self) -> Array:
        """The triangular root of `gram`."""
        return self.rows[:, :-1]

    @property
    def target(self) -> Array:
        """The outcome, rotated as the covariates were."""
        return self.rows[:, -1]

    @property
    def gram(self) -> Array:
        """X'WX, where W is the errors' precision matrix."""
        return self.root.T @ self.root

    @property
    def moment(self) -> Array:
        """X'Wy."""
        return self.target @ self.root

    def draw(self, rng: np.random.Generator) -> Array:
        """One draw from the normal distribution with this kernel, which must be proper."""
        from scipy.linalg.blas import dtrsv

        return dtrsv(self.root, self.target + rng.standard_normal(len(self.rows)))


class LinearChain(ABC):
    """A sampler of `coef` and `sigma` together, for the normal linear model under one block."""

    @abstractmethod
    def run(self, point: Parameters | None, draws: int, rng: np.random.Generator) -> Parameters:
        """The draws that follow `point` or, for None, a start of the sampler's own choosing."""


class CoefficientPrior(ABC):
    """A prior on coefficients, stated before the terms are known."""

    @abstractmethod
    def resolve(self, covariates: Covariates) -> Coefficients:
        """The prior for these terms, fixed from here on."""


class Coefficients(CoefficientPrior):
    """A resolved prior, which works with every kind of errors and of observation.

    To add one, subclass this with `draw`, `log_density`, `simulate` and a `__repr__`, and return
    it from the `resolve` of a `CoefficientPrior` that users state. Nothing else needs to change.
    Then run `joint_distribution_test` on a small `Regression` that uses it.

    The coefficients are the block's whole state. Integrate any hyperparameter out of
    `log_density`, and inside `draw` draw it afresh given `current`. A coefficient that is exactly
    zero is taken to be on a point mass. `sigma` is the errors' scale, which only a conjugate
    prior reads.

    Attributes
    ----------
    has_density
        False for a prior with point masses, which is then sampled by Gibbs sweeps alone.
    near_normal
        False if no proposal could fit the posterior, so that it is not worth tuning one.
    """

    terms: tuple[str, ...]
    has_density = True
    near_normal = True

    @abstractmethod
    def draw(
        self, data: CrossProducts, current: Array, sigma: float, rng: np.random.Generator
    ) -> Array:
        """Move from `current`, leaving this prior times the likelihood `data` unchanged."""

    @abstractmethod
    def log_density(self, coef: Array, sigma: Array) -> Array:
        """The normalised log density of each row of `coef`; -inf where a constraint fails."""

    @abstractmethod
    def simulate(self, sigma: Array, rng: np.random.Generator) -> Array:
        """A row of coefficients from the prior for each sigma."""

    def start(self, guess: Array) -> Array:
        """Coefficients that the prior allows, near a `guess` from least squares."""
        return guess

    def derived(self, coef: Array) -> dict[str, Array]:
        """More variables for the draws, each a function of `coef` with its shape."""
        return {}

    def hyperparameters(self, coef: Array, rng: np.random.Generator) -> dict[str, Variable]:
        """More variables for the draws: those that the block integrates out, given each row."""
        return {}

    def linear_chain(
        self, root: Array, size: int, precision: ScaledChiSquare
    ) -> LinearChain | None:
        """A faster way than sweeps, if any, for normal errors in `size` rows with this `root`."""
        return None

    def about_sigma(self, coef: Array) -> tuple[int, float]:
        """What `coef` says about sigma, as a count of normal errors and their sum of squares."""
        return 0, 0.0

    def log_mass(self, rng: np.random.Generator) -> Estimate:
        """The log of the integral of the density, if `log_density` has to leave that out."""
        return Estimate(0.0, 0.0)

    def exact_log_evidence(
        self, root: Array, size: int, precision: ScaledChiSquare
    ) -> float | None:
        """The evidence, if known, under normal errors in `size` rows [X y] with this `root`."""
        return None

    def moments(self) -> tuple[Array, Array]:
        """Each coefficient's prior mean and standard deviation, for tables; NaN if not known."""
        return np.full(len(self.terms), np.nan), np.full(len(self.terms), np.nan)

    @property
    def pinned(self) -> Array:
        """Independent rows that span the directions in which the prior is proper."""
        return np.eye(len(self.terms))

    @property
    def proper(self) -> bool:
        """Whether the density integrates to one."""
        return len(self.pinned) == len(self.terms)

    def resolve(self, covariates: Covariates) -> Self:
        if covariates.terms != self.terms:
            raise InputError(
                f"this prior is for the terms {listing(self.terms)}, but the model has "
                f"{listing(covariates.terms)}; state a prior for those"
            )
        return self


@dataclass(frozen=True, eq=False)
class NormalCoefficients(Coefficients):
    """A resolved prior: ``root @ (coef - mean)`` is standard normal, times sigma if `given_sigma`.

    With fewer rows than columns in `root`, the other directions are flat.
    """

    terms: tuple[str, ...]
    mean: Array
    root: Array
    given_sigma: bool = False

    @property
    def pinned(self) -> Array:
        return self.root

    @property
    def precision(self) -> pd.DataFrame:
        """The precision matrix, for sigma = 1 if `given_sigma`."""
        return pd.DataFrame(self.root.T @ self.root, list(self.terms), list(self.terms))

    @property
    def sd(self) -> pd.Series:
        """Each coefficient's standard deviation; infinite where the prior is flat."""
        spread = np.linalg.norm(self._inverse, axis=1)
        if not self.proper:
            spread[np.abs(null_space(self.root)).max(axis=0) > 1e-8] = np.inf
        return pd.Series(spread, list(self.terms))

    def moments(self) -> tuple[Array, Array]:
        return self.mean, self.sd.to_numpy()

    @cached_property
    def _inverse(self) -> Array:
        if self.proper:
            return np.linalg.inv(self.root)
        return np.array([least_squares(self.root, e) for e in np.eye(len(self.root))]).T.reshape(
            len(self.terms), -1
        )

    @cached_property
    def log_constant(self) -> float:
        """The log density at the mean for sigma = 1; zero if the prior is improper."""
        if not self.proper:
            return 0.0
        return float(np.linalg.slogdet(self.root)[1]) - len(self.terms) * math.log(2 * math.pi) / 2

    def draw(
        self, data: CrossProducts, current: Array, sigma: float, rng: np.random.Generator
    ) -> Array:
        return self.combine(data, sigma).draw(rng)

    def combine(self, data: CrossProducts, sigma: float = 1.0) -> CrossProducts:
        """The kernel of the posterior: this prior times the likelihood."""
        rows = self._rows / sigma if self.given_sigma else self._rows
        return CrossProducts.of(np.vstack([data.rows, rows]))

    @cached_property
    def _rows(self) -> Array:
        return np.column_stack([self.root, self.root @ self.mean])

    def simulate(self, sigma: Array, rng: np.random.Generator) -> Array:
        steps = rng.standard_normal((len(sigma), len(self.terms))) @ self._inverse.T
        return self.mean + (steps * sigma[:, None] if self.given_sigma else steps)

    def log_density(self, coef: Array, sigma: Array) -> Array:
        z = (coef - self.mean) @ self.root.T
        squares = np.einsum("ij,ij->i", z, z)
        if self.given_sigma:
            return self.log_constant - len(self.root) * np.log(sigma) - squares / (2 * sigma**2)
        return self.log_constant - squares / 2

    def slopes(self, coef: Array, sigma: Array) -> Array:
        """The gradient of `log_density` in the coefficients."""
        slopes = (self.mean - coef) @ self.root.T @ self.root
        return slopes / sigma[:, None] ** 2 if self.given_sigma else slopes

    def about_sigma(self, coef: Array) -> tuple[int, float]:
        if not self.given_sigma:
            return 0, 0.0
        z = self.root @ (coef - self.mean)
        return len(z), float(z @ z)

    def __repr__(self) -> str:
        if not len(self.root):
            return "flat"
        spread = "sd / sigma" if self.given_sigma else "sd"
        table = pd.DataFrame({"mean": self.mean, spread: self.sd}, list(self.terms))
        correlated = bool(np.count_nonzero(self.root) > len(self.root))
        return f"{'correlated ' * correlated}normal\n{table.to_string(float_format='%.4g')}"
