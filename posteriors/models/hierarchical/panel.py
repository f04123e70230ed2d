"""A panel reduced to a few rows for each group, with effects and coefficients integrated out.

Rotating a group's rows leaves q of them that involve its q effects. The rest, pooled over groups,
are an ordinary regression. So nothing here costs more for a longer panel, and groups with the same
varying covariates, such as those of one size when only the intercept varies, share their algebra.

Small matrices have their two axes first and (draws, groups) after, so that each step of a
factorisation is one operation on long arrays.
"""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from posteriors.arrays import Array
from posteriors.formats.files import require_memory
from posteriors.linalg import upper_root
from posteriors.priors import CrossProducts, NormalCoefficients

_CELLS_AT_A_TIME = 2**15
_LOG_TAU = math.log(2 * math.pi)


class Panel:
    """Rows [Z X y] with q varying columns Z, whose errors have one variance, in `count` `groups`.

    `sigma` and `group_sd` are rough values. They choose coordinates ``coef = centre + basis @ u``
    in which cross-products lose no digits.
    """

    def __init__(
        self,
        table: Array,
        groups: Array,
        count: int,
        prior: NormalCoefficients,
        sigma: float,
        group_sd: Array,
    ) -> None:
        q, self._size, self.groups = len(group_sd), len(table), count
        tops, rest = _condense(table, groups, count, q)
        self._loadings, tops, within = tops[:, :q], tops[:, q:], upper_root(rest.T)
        spreads = np.sqrt(sigma**2 + np.einsum("ijg,j->ig", self._loadings**2, group_sd**2))
        between = (tops / spreads[:, None]).transpose(0, 2, 1).reshape(-1, len(within))
        rough = prior.combine(CrossProducts.of(np.vstack([within / sigma, between])))
        self._basis = np.linalg.inv(rough.root)
        self._centre, self._root = self._basis @ rough.target, rough.root
        change = np.block([[self._basis, -self._centre[:, None]], [np.eye(len(within))[-1]]])
        self._tops = np.einsum("ijg,jk->ikg", tops, change)
        self._within = within @ change
        self._prior = np.column_stack([prior.root, prior.root @ prior.mean]) @ change
        self._find_patterns()
        # About the smallest standard deviation of each effect that these rows could tell from zero.
        information = ((self._loadings**2).sum(axis=0) ** 2).sum(axis=1)
        self.faintest = 2 * sigma / np.maximum(information, 1e-300) ** 0.25

    def _find_patterns(self) -> None:
        """The distinct loadings, and the summed products of the rows of the groups with each."""
        q, width, groups = self._tops.shape
        keys = self._loadings.reshape(q * q, groups).T
        _, first, pattern, self._counts = np.unique(
            keys, axis=0, return_index=True, return_inverse=True, return_counts=True
        )
        self._patterns, self._pattern = self._loadings[..., first], pattern.ravel()
        remedy = "use fewer terms"
        require_memory(16.0 * len(first) * (q * width) ** 2, "a panel of this size", remedy)
        rows = self._tops.reshape(q * width, groups)
        products = np.array(
            [[np.bincount(self._pattern, left * right) for right in rows] for left in rows]
        )
        by_pair = products.reshape(q, width, q, width, -1).transpose(0, 2, 4, 1, 3)
        self._products = by_pair.reshape(-1, width * width)

    @property
    def cells(self) -> int:
        """The numbers that evaluating one draw works on."""
        return len(self._counts) * len(self._tops) ** 2 + len(self._within) ** 2

    def _grams(self, sigma: Array, root: Array) -> Iterator[tuple[slice, Array, Array, Array]]:
        """For some draws at a time, [X y]'V^-1 [X y] and log det V, where V = var(y | coef).

        Last comes the block of V^-1 for each pattern of group.
        """
        q, width, groups = self._tops.shape
        for draws in _chunks(len(sigma), self.cells):
            variance = sigma[draws] ** 2
            factor = _factor(_loaded(self._patterns, root[draws]), variance)
            half = _solve(factor, np.eye(q)[..., None, None])
            inverse = np.einsum("kibg,kjbg->bijg", half, half, order="C")
            gram = inverse.reshape(len(variance), -1) @ self._products
            gram += np.outer(1 / variance, self._within.T @ self._within)
            log_det = 2 * sum(np.log(factor[i, i]) for i in range(q)) @ self._counts
            log_det += (self._size - q * groups) * np.log(variance)
            yield draws, gram.reshape(-1, width, width), log_det, inverse

    def _weights(self, coef: Array) -> Array:
        """Rows (-u, 1), which turn rows [X y] into errors."""
        return np.column_stack([(self._centre - coef) @ self._root.T, np.ones(len(coef))])

    def log_likelihood(self, coef: Array, sigma: Array, root: Array) -> Array:
        """The log density of the rows with the effects integrated out."""
        out, weights = np.empty(len(coef)), self._weights(coef)
        for draws, gram, log_det, _ in self._grams(sigma, root):
            out[draws] = log_det + np.einsum("bi,bij,bj->b", weights[draws], gram, weights[draws])
        return -(out + self._size * _LOG_TAU) / 2

    def log_collapsed(self, sigma: Array, root: Array) -> Array:
        """The same, up to a constant, with the coefficients integrated out too."""
        out = np.empty(len(sigma))
        for draws, gram, log_det, _ in self._grams(sigma, root):
            out[draws] = _integrate(gram + self._prior.T @ self._prior)[0] - log_det / 2
        return out

    def slopes(self, sigma: Array, root: Array) -> tuple[Array, Array, Array]:
        """`log_collapsed`, and its derivatives by sigma^2 and by the effects' covariance matrix."""
        q, _, groups = self._tops.shape
        out, by_variance, by_cov = np.empty(len(sigma)), np.empty(len(sigma)), np.empty(root.shape)
        for draws, gram, log_det, inverse in self._grams(sigma, root):
            logs, moments = _integrate(gram + self._prior.T @ self._prior)
            # By a block of V the derivative is (V^-1 E[e e'] V^-1 - V^-1) / 2, for its errors e.
            squares = (moments @ self._products.T).reshape(inverse.shape)
            blocks = np.einsum("bikg,bkjg->bijg", inverse, squares)
            blocks = (np.einsum("bikg,bkjg->bijg", blocks, inverse) - inverse * self._counts) / 2
            variance = sigma[draws] ** 2
            within = moments @ (self._within.T @ self._within).ravel() / variance
            by_variance[draws] = (within - (self._size - q * groups)) / (2 * variance)
            by_variance[draws] += np.einsum("biig->b", blocks)
            by_cov[draws] = (blocks.reshape(len(logs), -1) @ self._pairs).reshape(-1, q, q)
            out[draws] = logs - log_det / 2
        return out, by_variance, by_cov

    @cached_property
    def _pairs(self) -> Array:
        """How each entry of the effects' covariance matrix enters each block of V."""
        pairs = np.einsum("ikg,jlg->ijgkl", self._patterns, self._patterns)
        return pairs.reshape(-1, len(pairs) ** 2)

    def draw_coef(self, sigma: Array, root: Array, rng: np.random.Generator) -> Array:
        """Coefficients given each draw of the spreads, with the effects integrated out."""
        u = rng.standard_normal((len(sigma), len(self._centre), 1))
        for draws, gram, *_ in self._grams(sigma, root):
            gram += self._prior.T @ self._prior
            precision = gram[:, :-1, :-1]
            pull = gram[:, :-1, -1:] + np.linalg.cholesky(precision) @ u[draws]
            u[draws] = np.linalg.solve(precision, pull)
        return self._centre + u[..., 0] @ self._basis.T

    def draw_effects(
        self, coef: Array, sigma: Array, root: Array, rng: np.random.Generator | None
    ) -> Array:
        """The effects given each draw of the rest, as (draws, groups, q); with no `rng`, means."""
        q, _, groups = self._tops.shape
        out, weights = np.empty((len(coef), groups, q)), self._weights(coef)
        for draws in _chunks(len(coef), groups * q):
            # The effects are root @ v, and v is standard normal in the prior.
            loaded = _loaded(self._loadings, root[draws]).swapaxes(0, 1)
            factor = _factor(loaded, sigma[draws] ** 2)
            v = _solve(factor, (loaded * (weights[draws] @ self._tops)).sum(axis=1))
            if rng is not None:
                v += sigma[draws, None] * rng.standard_normal(v.shape)
            v = _solve(factor.swapaxes(0, 1)[::-1, ::-1], v[::-1])[::-1]
            out[draws] = v.transpose(1, 2, 0) @ root[draws].mT
        return out


def within_sd(table: Array, groups: Array, q: int) -> float:
    """The errors' size by least squares with each group's own q coefficients; zero if unknown."""
    tops, rest = _condense(table, groups, groups.max() + 1, q)
    # A column that is constant within groups leaves only rounding error.
    varied = np.linalg.norm(rest, axis=1) > 1e-12 * np.linalg.norm(table[:, q:], axis=0)
    spare = len(table) - np.count_nonzero(tops.diagonal()) - np.count_nonzero(varied[:-1])
    if spare < 1 or not varied[-1]:
        return 0.0
    return abs(upper_root(rest[varied].T)[-1, -1]) / math.sqrt(spare)


def _condense(table: Array, groups: Array, count: int, q: int) -> tuple[Array, Array]:
    """Gram-Schmidt within every group at once.

    Gives the q rows that remain of each, as (q, columns, groups), and what is left of the columns
    after the first q, as (columns, rows).
    """
    columns = np.array(table.T, order="C")
    tops = np.zeros((q, len(columns), count))
    floors = [1e-24 * np.bincount(groups, column**2, count) for column in columns[:q]]
    for j in range(q):
        squares = np.bincount(groups, columns[j] ** 2, count)
        tops[j, j] = np.sqrt(squares) * (squares > floors[j])
        unit = columns[j] / np.where(tops[j, j] > 0, tops[j, j], np.inf)[groups]
        for k in range(j + 1, len(columns)):
            tops[j, k] = np.bincount(groups, unit * columns[k], count)
            columns[k] -= unit * tops[j, k][groups]
    return tops, columns[q:]


def _chunks(size: int, cells: int) -> Iterator[slice]:
    width = _CELLS_AT_A_TIME // cells + 1
    return (slice(at, at + width) for at in range(0, size, width))


def _loaded(loadings: Array, root: Array) -> Array:
    """Each group's loadings times each draw's root."""
    return root.transpose(2, 0, 1) @ loadings[:, None]


def _factor(matrix: Array, variance: Array) -> Array:
    """The lower Cholesky factor of ``variance I + matrix matrix'``; its upper part is not set."""
    factor = np.empty(matrix.shape)
    for i in range(len(matrix)):
        for j in range(i + 1):
            entry = np.einsum("kbg,kbg->bg", matrix[i], matrix[j])
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            if i == j:
                np.sqrt(np.maximum(entry + variance[:, None], variance[:, None]), out=factor[i, i])
            else:
                np.divide(entry, factor[j, j], out=factor[i, j])
    return factor


def _solve(factor: Array, right: Array) -> Array:
    """Forward substitution along the first axis of `right`."""
    out = np.empty(np.broadcast_shapes(right.shape, factor.shape[2:]))
    for i in range(len(factor)):
        out[i] = right[i]
        for k in range(i):
            out[i] -= factor[i, k] * out[k]
        out[i] /= factor[i, i]
    return out


def _integrate(grams: Array) -> tuple[Array, Array]:
    """For each kernel exp(-w'Gw / 2) in w = (-u, 1), the log of its integral over u, and E ww'.

    The integral omits a constant, and E ww' is flattened. A kernel that rounding has left without
    a peak gets -inf, and spoils no other.
    """
    try:
        factor = np.linalg.cholesky(grams[:, :-1, :-1])
    except np.linalg.LinAlgError:
        if len(grams) == 1:
            return np.full(1, -np.inf), np.zeros((1, grams.size))
        logs, moments = zip(*(_integrate(gram[None]) for gram in grams), strict=True)
        return np.concatenate(logs), np.concatenate(moments)
    inverse = np.linalg.inv(factor)
    target = inverse @ grams[:, :-1, -1:]
    misfit = grams[:, -1, -1] - (target**2).sum(axis=(1, 2))
    logs = -np.log(factor.diagonal(axis1=1, axis2=2)).sum(axis=1) - misfit / 2
    root = np.zeros(grams.shape)
    root[:, :-1, :-1], root[:, -1, :-1], root[:, -1, -1] = inverse, -(target.mT @ inverse)[:, 0], 1
    return np.where(misfit > -1e-6, logs, -np.inf), (root.mT @ root).reshape(len(grams), -1)
