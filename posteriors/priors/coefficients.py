"""Priors on regression coefficients as users state them, before the terms are known."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.errors import InputError, listing, match_name
from posteriors.linalg import null_space
from posteriors.priors.blocks import CoefficientPrior, Covariates, NormalCoefficients


@dataclass(frozen=True)
class Flat(CoefficientPrior):
    """A constant, improper density. With no `precision_prior` it also means p(h) = 1/h."""

    def resolve(self, covariates: Covariates) -> NormalCoefficients:
        count = len(covariates.terms)
        return NormalCoefficients(covariates.terms, np.zeros(count), np.zeros((0, count)))


@dataclass(frozen=True, eq=False)
class Normal(CoefficientPrior):
    """A normal prior, with exactly one of `sd`, `cov` and `precision`.

    Each argument is a number for all terms, a sequence in the terms' order, or a dict or Series
    keyed by term name, where the key ``...`` stands for the terms not named. `cov` and `precision`
    may also be matrices. An infinite `sd` or a singular `precision` leaves directions flat.

    Parameters
    ----------
    given_sigma
        The spread is in units of the errors' sigma, which makes the prior conjugate.

    Examples
    --------
    >>> prior = Normal({"Intercept": 700, ...: 0}, sd={"Intercept": 100, ...: 5})
    """

    mean: Any = 0.0
    _: KW_ONLY
    sd: Any = None
    cov: Any = None
    precision: Any = None
    given_sigma: bool = False

    def __post_init__(self) -> None:
        if sum(spread is not None for spread in (self.sd, self.cov, self.precision)) != 1:
            raise InputError("give Normal exactly one of sd=, cov= and precision=")

    def resolve(self, covariates: Covariates) -> NormalCoefficients:
        terms = covariates.terms
        mean = by_term("mean", self.mean, terms)
        if mean.ndim != 1 or not np.isfinite(mean).all():
            raise InputError(f"the prior mean must be one finite number a term, got {self.mean}")
        name = next(n for n in ("sd", "cov", "precision") if getattr(self, n) is not None)
        spread = by_term(name, getattr(self, name), terms)
        if spread.ndim == 2:
            return NormalCoefficients(terms, mean, _matrix_root(name, spread), self.given_sigma)
        with np.errstate(divide="ignore", invalid="ignore"):
            weights = spread ** {"sd": -1.0, "cov": -0.5, "precision": 0.5}[name]
        if not ((weights >= 0) & np.isfinite(weights)).all():
            raise InputError(
                f"the prior {name} must be positive, got {getattr(self, name)}; to fix a "
                "coefficient, move its term to the left of the formula"
            )
        return NormalCoefficients(terms, mean, np.diag(weights)[weights > 0], self.given_sigma)


@dataclass(frozen=True)
class Zellner(CoefficientPrior):
    """Intercept `mean`, slopes 0, and precision k X'X / (n sd^2) for k terms and n rows.

    The fitted value of a typical row then has prior mean `mean` and standard deviation `sd`
    (Geweke 2005, 5.1). With `given_sigma`, `sd` is in units of sigma and the prior is conjugate.
    """

    mean: float = 0.0
    _: KW_ONLY
    sd: float
    given_sigma: bool = False

    def __post_init__(self) -> None:
        if not (0 < self.sd < math.inf and math.isfinite(self.mean)):
            raise InputError(f"Zellner needs a finite mean and a positive sd, got {self}")

    def resolve(self, covariates: Covariates) -> NormalCoefficients:
        if len(directions := null_space(covariates.root)):
            raise InputError(
                f"Zellner's prior is improper when columns are collinear, as are "
                f"{covariates.dependent(directions)}; drop one, or use Normal or the default prior"
            )
        if covariates.constant is None and self.mean:
            raise InputError("Zellner's mean needs an intercept; add one, or leave the mean at 0")
        count = len(covariates.terms)
        mean = np.zeros(count) if covariates.constant is None else self.mean * covariates.constant
        root = covariates.root * (math.sqrt(count / covariates.size) / self.sd)
        return NormalCoefficients(covariates.terms, mean, root, self.given_sigma)


def by_term(name: str, value: Any, terms: tuple[str, ...]) -> Array:
    """One number for each term, or a matrix with the terms on both axes."""
    if isinstance(value, pd.DataFrame):
        positions = [by_term(name, pd.Series(range(len(a)), a), terms) for a in value.axes]
        return value.to_numpy(float)[np.ix_(*(each.astype(int) for each in positions))]
    if isinstance(value, Mapping | pd.Series):
        given = {
            key if key is ... else match_name(str(key), terms, "term"): number
            for key, number in value.items()
        }
        if ... not in given and (absent := [term for term in terms if term not in given]):
            raise InputError(
                f"the prior {name} has no entry for {listing(absent)}; add them, or use the key "
                "... for all terms not named"
            )
        value = [given.get(term, given.get(...)) for term in terms]
    try:
        array, count = np.asarray(value, dtype=float), len(terms)
    except TypeError, ValueError:
        raise InputError(f"the prior {name} must be numbers, got {value!r}") from None
    if array.shape not in ((), (count,), (count, count)):
        raise InputError(
            f"the prior {name} has shape {array.shape}, but there are {count} terms: "
            f"{listing(terms)}"
        )
    return array if array.ndim else np.full(count, array)


def _matrix_root(name: str, matrix: Array) -> Array:
    """Rows whose cross-product is the precision that a covariance or precision matrix gives."""
    if name == "sd":
        raise InputError("sd takes one number for each term; pass a matrix as cov= or precision=")
    scale = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    scaled = matrix / np.outer(scale, scale)
    if not np.isfinite(scaled).all() or np.abs(scaled - scaled.T).max() > 1e-6:
        raise InputError(f"the prior {name} matrix must be finite and symmetric")
    values, vectors = np.linalg.eigh(scaled)
    kept = values > 1e-14 * len(values)
    if values[0] < -1e-10 or (name == "cov" and not kept.all()):
        raise InputError(
            f"the prior {name} matrix is not positive definite; check its off-diagonal entries"
        )
    if name == "cov":
        return (vectors / np.sqrt(values)).T / scale
    return (vectors[:, kept] * np.sqrt(values[kept])).T * scale
