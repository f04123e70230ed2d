"""Stepwise selection of terms from their cross-products."""

import math

import numpy as np

from posteriors.arrays import Array

_COLLINEAR = 1e-9
_EXACT_FIT = 1e-12
_PATIENCE = 4


def hurdle(tried: int, kept: int) -> float:
    """The squared t statistic that the weakest of `kept` terms needs, out of so many tried.

    Noise clears it about one time in twenty. It falls as more terms prove real, as a false
    discovery rate does, so that many modest effects are not all missed.
    """
    return 2 * math.log(max(tried / kept, 1)) + 4


class Stepwise:
    """Least squares by the sweep operator, for several targets that share their terms.

    Parameters
    ----------
    products
        The cross-products of the constant, the linear terms, the other terms and the targets.
    noise
        For each target, the variance of a mean of its residuals over the variance of one.
    """

    def __init__(self, products: Array, linear: int, noise: Array) -> None:
        self._matrix, self._noise = products.copy(), noise
        self._count = len(products) - len(noise)
        self._kept = np.zeros(self._count, dtype=bool)
        self._sweep(0)
        self._initial = self._matrix.diagonal().copy()
        self._is_linear = np.arange(self._count) <= linear

    def select(self, tried: int, most: int) -> Array:
        """The positions of the terms worth keeping. `tried` counts all but the linear ones."""
        # The linear terms go in together, since correlated ones may matter only jointly.
        for term in np.flatnonzero(self._is_linear)[1:]:
            if self._matrix[term, term] > _COLLINEAR * self._initial[term]:
                self._sweep(term)
        # Going on a little past the last good term finds waves, which no single bend can follow.
        misses = 0
        for added in range(1, most + 1):
            scores = np.where(self._kept, 0, self._scores())
            misses = 0 if scores.max() >= hurdle(tried, added) else misses + 1
            if misses > _PATIENCE or scores.max() < 1:
                break
            self._sweep(int(scores.argmax()))
        while self._drop(~self._is_linear, tried) or self._drop(
            self._is_linear, int(self._is_linear.sum()) - 1
        ):
            pass
        return np.flatnonzero(self._kept)

    def _drop(self, kind: Array, tried: int) -> bool:
        terms = np.flatnonzero((self._kept & kind)[1:]) + 1
        scores = self._scores()[terms]
        if not len(terms) or scores.min() >= hurdle(tried, len(terms)):
            return False
        self._sweep(int(terms[scores.argmin()]))
        return True

    def _scores(self) -> Array:
        """Each term's largest squared t statistic, for coming in or for staying."""
        count, diagonal = self._count, self._matrix.diagonal()
        residual = np.maximum(diagonal[count:], _EXACT_FIT * self._initial[count:])
        pulls = (self._matrix[:count, count:] ** 2 / (residual * self._noise)).max(axis=1)
        usable = self._kept | (diagonal[:count] > _COLLINEAR * self._initial[:count])
        return np.divide(pulls, np.abs(diagonal[:count]), out=np.zeros(count), where=usable)

    def _sweep(self, term: int) -> None:
        """Bring a term in, or take it out again."""
        matrix = self._matrix
        pivot, row = matrix[term, term], matrix[term].copy()
        matrix -= np.outer(row, row / pivot)
        matrix[term] = matrix[:, term] = row / abs(pivot)
        matrix[term, term] = -1 / pivot
        self._kept[term] = not self._kept[term]
