"""The normal linear model for many responses at once: they share every factorisation."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri, softmax, stdtrit

from posteriors import Regression
from posteriors.arrays import Array
from posteriors.linalg import column_lengths
from posteriors.models.regression.linear import Diagonalised
from posteriors.priors import NormalCoefficients

_NEGLIGIBLE = 16.0  # a fall in log density beyond which nothing counts


@dataclass(frozen=True, eq=False)
class Projection:
    """The QR decomposition of a design, padded to a square root if the rows are few."""

    x: Array

    @cached_property
    def factors(self) -> tuple[Array, Array]:
        lengths, short = column_lengths(self.x), max(self.x.shape[1] - len(self.x), 0)
        q, root = np.linalg.qr(self.x / lengths)
        return np.pad(q, ((0, 0), (0, short))), np.pad(root * lengths, ((0, short), (0, 0)))

    def split(self, responses: Array) -> tuple[Array, Array]:
        """Each response's coordinates along the columns, and its remaining sum of squares."""
        q = self.factors[0]
        along = responses @ q
        residuals = responses - along @ q.T
        return along, np.einsum("ij,ij->i", residuals, residuals)

    def least_squares(self, responses: Array, terms: Array, level: float) -> Array:
        """These terms' estimates, and the two ends of their confidence intervals."""
        along, squares = self.split(responses)
        inverse, dof = np.linalg.inv(self.factors[1])[terms], len(self.x) - self.x.shape[1]
        se = np.outer(np.sqrt(squares / dof), np.linalg.norm(inverse, axis=1))
        margin = stdtrit(dof, (1 + level) / 2) * se
        estimates = along @ inverse.T
        return np.array([estimates, estimates - margin, estimates + margin])


class Posteriors:
    """Some coefficients' exact posteriors, as mixtures of normals over a grid of precisions h."""

    def __init__(
        self, model: Regression, design: Projection, responses: Array, terms: Array
    ) -> None:
        prior, precision = model.prior.coef, model.prior.precision
        assert isinstance(prior, NormalCoefficients)
        assert precision is not None
        along, squares = design.split(responses)
        least, count = precision.s2 + squares, precision.nu + len(design.x)
        parts = Diagonalised(prior, design.factors[1], math.sqrt(np.median(least) / count))
        observed = parts.rotate(along)
        fewest = max(count - len(prior.mean), min(precision.nu or 1, 1))
        # Misfit is greatest as h grows, and only in directions on which the prior has a view.
        pinned = parts.prior_precisions > 1e-20 * parts.slopes**2 * (not prior.proper)
        log_h = _grid(least, least + observed**2 @ pinned, fewest, count)

        h = np.exp(log_h)
        variances = parts.variances(1 / h.ravel()).reshape(-1, *h.shape)
        misfit = np.einsum("rk,krg->rg", observed**2 * parts.prior_precisions, variances)
        misfit *= h if prior.given_sigma else 1
        kernel = (count + prior.given_sigma * len(prior.root)) * log_h - h * (
            least[:, None] + misfit
        )
        self._weights = softmax((kernel + np.log(variances).sum(axis=0)) / 2, axis=1)
        shifts = variances * h * (observed * parts.slopes).T[..., None]
        self._means = np.tensordot(parts.basis[terms], shifts, 1) + prior.mean[terms, None, None]
        self._sds = np.sqrt(np.tensordot(parts.basis[terms] ** 2, variances, 1))

    def _average(self, values: Array) -> Array:
        return np.einsum("krg,rg->kr", values, self._weights)

    def expectation(self) -> Array:
        """The means, as (responses, terms)."""
        return self._average(self._means).T

    def quantile(self, q: Array | float) -> Array:
        """By Newton's method on the normal score, within a bracket that halving narrows."""
        score = np.reshape(ndtri(q), (-1, 1))
        each = self._means + score[..., None] * self._sds
        low, high, x = each.min(axis=2), each.max(axis=2), self._average(each)
        for _ in range(100):
            z = (x[..., None] - self._means) / self._sds
            reached = ndtri(self._average(ndtr(z)).clip(1e-300, 1 - 1e-16))
            density = self._average(np.exp(z * z / -2) / self._sds)
            low, high = np.where(reached < score, x, low), np.where(reached < score, high, x)
            with np.errstate(all="ignore"):
                moved = x + (score - reached) * np.exp(reached**2 / -2) / density
            x = np.where((low <= moved) & (moved <= high), moved, (low + high) / 2)
            if abs(score - reached).max() < 1e-4:  # the step just taken squared that
                break
        return x.T


def _grid(least: Array, most: Array, fewest: float, count: float) -> Array:
    """Even steps in log h, for sums of squares from `least` to `most`, as (responses, points)."""
    margin = 2 * _NEGLIGIBLE / fewest + math.sqrt(4 * _NEGLIGIBLE / fewest)
    low = np.log(fewest / most) - min(margin, 200)
    high = np.log(count / least) + math.log1p(margin)
    step = min(math.sqrt(2 / count), 0.5)  # the trapezoid rule needs no less than a peak's own sd
    return np.linspace(low, high, 2 + int((high - low).max() / step), axis=1)
