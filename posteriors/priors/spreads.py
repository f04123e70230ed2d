"""Priors on covariance matrices, standard deviations and correlations."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import betaln, multigammaln

from posteriors.arrays import Array
from posteriors.errors import InputError
from posteriors.priors.coefficients import by_term
from posteriors.supports import Support


@dataclass(frozen=True, eq=False, kw_only=True)
class Wishart:
    """The errors' precision matrix is Wishart with `nu` degrees of freedom and scale 1 / `s2`.

    It is worth `nu` observations whose errors have the cross-products `s2` (Geweke 2005, 5.2), so
    for one equation it is `ScaledChiSquare`. `s2` is a matrix, or its diagonal: one number for all
    equations, a sequence, or a dict by name. With m equations, `nu` must exceed m - 1.
    """

    s2: Any
    nu: float

    def resolve(self, names: tuple[str, ...]) -> Self:
        """This prior with `s2` as a labelled matrix."""
        s2 = by_term("s2", self.s2, names)
        s2 = s2 if s2.ndim == 2 else np.diag(s2)
        if not len(names) - 1 < self.nu < math.inf:
            raise InputError(
                f"with {len(names)} equations nu must exceed {len(names) - 1}, got {self.nu}"
            )
        with np.errstate(all="ignore"):
            scaled = s2 / np.sqrt(np.outer(s2.diagonal(), s2.diagonal()))
        if not np.allclose(scaled, scaled.T) or np.linalg.eigvalsh(scaled)[0] <= 0:
            raise InputError("s2 must be positive numbers, or a symmetric positive definite matrix")
        return type(self)(s2=pd.DataFrame(s2, list(names), list(names)), nu=float(self.nu))

    def simulate(self, size: int, rng: np.random.Generator) -> Array:
        """Covariance matrices from a resolved prior."""
        root = np.linalg.cholesky(self.s2)
        factors = bartlett_factors(self.nu, len(root), 1, size, rng)[0].transpose(2, 0, 1)
        roots = root @ np.linalg.inv(factors)
        return roots @ roots.mT

    def log_density(self, cov: Array) -> Array:
        """The log density of each covariance matrix under a resolved prior."""
        s2, half = np.asarray(self.s2), self.nu / 2
        constant = half * np.linalg.slogdet(s2 / 2)[1] - multigammaln(half, len(s2))
        power = (half + (len(s2) + 1) / 2) * np.linalg.slogdet(cov)[1]
        return constant - power - np.einsum("bij,ij->b", np.linalg.inv(cov), s2) / 2


def bartlett_factors(nu: float, m: int, steps: int, lanes: int, rng: np.random.Generator) -> Array:
    """Lower triangles B for which B'B is standard Wishart, as (steps, m, m, lanes)."""
    factors, diagonal = np.zeros((steps, m, m, lanes)), np.arange(m)
    factors[:, *np.tril_indices(m, -1)] = rng.standard_normal((steps, m * (m - 1) // 2, lanes))
    for row in diagonal:
        factors[:, row, row] = np.sqrt(rng.chisquare(nu - m + 1 + row, (steps, lanes)))
    return factors


@dataclass(frozen=True, eq=False, kw_only=True)
class HalfT:
    """A standard deviation is `scale` times the size of a Student-t with `nu` degrees of freedom.

    ``nu=1`` is the half-Cauchy and ``nu=np.inf`` the half-normal. `scale` is a number for all
    terms, a sequence, or a dict by term name.
    """

    scale: Any
    nu: float = 3.0

    def resolve(self, terms: tuple[str, ...]) -> Self:
        """This prior with one `scale` for each term."""
        scale = by_term("scale", self.scale, terms)
        if scale.ndim != 1 or not (((scale > 0) & (scale < np.inf)).all() and self.nu > 0):
            raise InputError(f"HalfT needs a positive, finite scale and a positive nu, got {self}")
        return type(self)(scale=scale, nu=self.nu)

    def simulate(self, size: int, rng: np.random.Generator) -> Array:
        """Rows of standard deviations from a resolved prior."""
        shape = size, len(self.scale)
        z = rng.standard_normal(shape) if self.nu == np.inf else rng.standard_t(self.nu, shape)
        return self.scale * np.abs(z)

    def log_density(self, sd: Array) -> Array:
        """The log density of each row under a resolved prior."""
        squares, nu = (sd / self.scale) ** 2, self.nu
        if nu == np.inf:
            logs = -(squares + math.log(2 * math.pi)) / 2
        else:
            logs = -(nu + 1) / 2 * np.log1p(squares / nu) - betaln(nu / 2, 0.5) - math.log(nu) / 2
        return (logs + np.log(2 / self.scale)).sum(axis=1)


class Correlations(Support):
    """The entries below the diagonal of a correlation matrix, row by row, and their LKJ prior.

    The coordinates are inverse hyperbolic tangents of partial correlations, which that prior makes
    independent (Lewandowski, Kurowicka and Joe 2009). Its density is det^(concentration - 1).
    """

    def __init__(self, terms: tuple[str, ...], concentration: float = 1.0) -> None:
        self.order, self._below = len(terms), np.tril_indices(len(terms), -1)
        super().__init__([f"{terms[j]} with {terms[i]}" for i, j in zip(*self._below, strict=True)])
        self.concentration = concentration
        self._later = (self.order - 2 - self._below[1]) / 2

    def root(self, values: Array) -> Array:
        """The lower Cholesky factor of each matrix; NaN where there is none."""
        root = np.tile(np.eye(self.order), (len(values), 1, 1))
        for entry, i, j in zip(values.T, *self._below, strict=True):
            root[:, i, j] = (entry - np.vecdot(root[:, i, :j], root[:, j, :j])) / root[:, j, j]
            root[:, i, i] = np.sqrt(root[:, i, i] ** 2 - root[:, i, j] ** 2)
        return root

    def constrain(self, free: Array) -> tuple[Array, Array | float]:
        root = np.tile(np.eye(self.order), (len(free), 1, 1))
        for z, i, j in zip(free.T, *self._below, strict=True):
            root[:, i, j] = root[:, i, i] * np.tanh(z)
            root[:, i, i] /= np.cosh(z)
        return (root @ root.mT)[:, *self._below], -2 * np.log(np.cosh(free)) @ (1 + self._later)

    def unconstrain(self, values: Array) -> Array:
        root = self.root(values)
        rest = np.sqrt((root[..., ::-1] ** 2).cumsum(axis=-1))[..., ::-1]
        return np.arctanh(root[:, *self._below] / rest[:, *self._below])

    def simulate(self, size: int, rng: np.random.Generator) -> Array:
        """Draws from the prior."""
        shapes = self.concentration + self._later
        return self.constrain(np.arctanh(2 * rng.beta(shapes, shapes, (size, self.size)) - 1))[0]

    def log_density(self, values: Array) -> Array:
        """The prior's log density at each row."""
        with np.errstate(divide="ignore", invalid="ignore"):
            log_det = 2 * np.log(self.root(values).diagonal(axis1=1, axis2=2)).sum(axis=1)
            logs = (self.concentration - 1) * log_det
        constant = betaln(0.5, self.concentration + self._later).sum()
        return np.where(log_det > -np.inf, logs - constant, -np.inf)
