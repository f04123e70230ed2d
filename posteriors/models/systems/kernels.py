"""The compiled Gibbs sampler for a system. Importing this module imports numba.

Independent runs lie along the last axis of every array, which lets the processor work on several
at once: the matrices are too small for that to happen within one.
"""

import math

from posteriors.arrays import Array
from posteriors.compiling import compiled


@compiled
def _factor(lower: Array) -> None:
    """Cholesky's factor, in place. A row below the square is solved forwards against it."""
    rows, size, lanes = lower.shape
    for j in range(size):
        for i in range(j, rows):
            for k in range(0, j - 1, 2):
                for b in range(lanes):
                    lower[i, j, b] -= (
                        lower[i, k, b] * lower[j, k, b] + lower[i, k + 1, b] * lower[j, k + 1, b]
                    )
            if j % 2:
                for b in range(lanes):
                    lower[i, j, b] -= lower[i, j - 1, b] * lower[j, j - 1, b]
            if i == j:
                for b in range(lanes):
                    lower[j, j, b] = math.sqrt(lower[j, j, b])
            else:
                for b in range(lanes):
                    lower[i, j, b] /= lower[j, j, b]


@compiled
def _solve_back(lower: Array, right: Array) -> None:
    """Replace each row x of `right` by the solution of lower' x."""
    for row in range(len(right)):
        for j in range(right.shape[1] - 1, -1, -1):
            for b in range(right.shape[2]):
                right[row, j, b] /= lower[j, j, b]
            for i in range(j):
                for b in range(right.shape[2]):
                    right[row, i, b] -= lower[j, i, b] * right[row, j, b]


@compiled
def _sandwich(inner: Array, outer: Array, work: Array, out: Array) -> None:
    """out = W'W, where W = outer inner^-1 for two lower triangles."""
    size, _, lanes = inner.shape
    for i in range(size):
        for j in range(size):
            for b in range(lanes):
                work[i, j, b], out[i, j, b] = outer[i, j, b], 0.0
    _solve_back(inner, work)
    for k in range(size):
        for i in range(size):
            for j in range(size):
                for b in range(lanes):
                    out[i, j, b] += work[k, i, b] * work[k, j, b]


@compiled
def _fill(out: Array, matrix: Array) -> None:
    for i in range(len(matrix)):
        for j in range(matrix.shape[1]):
            for b in range(out.shape[2]):
                out[i, j, b] = matrix[i, j]


@compiled
def sweeps(
    gram: Array,
    owner: Array,
    slot: Array,
    prior: Array,
    s2: Array,
    coefs: Array,
    factors: Array,
    precision: Array,
    kernel: Array,
    work: Array,
) -> None:
    """Alternate the coefficients and the errors' `precision`, which is updated in place.

    `gram` has the cross-products of columns that each belong to the equation `owner` and carry the
    coefficient `slot`, in increasing order; the outcomes have the slot after the last. `prior` is
    a precision matrix, with its product with the mean as one more row, and `s2` a lower triangle.

    `coefs` comes holding standard normal draws and leaves holding coefficients; `factors` comes
    holding Bartlett's factors and leaves holding the triangular roots of the covariance matrices.
    """
    steps, size, lanes = coefs.shape
    squares, m = work[0], len(s2)
    for t in range(steps):
        _fill(kernel, prior)
        for c in range(len(gram)):
            for d in range(len(gram)):
                i, j, e, f, value = slot[c], slot[d], owner[c], owner[d], gram[c, d]
                if j > i or j == size:
                    break
                for b in range(lanes):
                    kernel[i, j, b] += value * precision[e, f, b]
        _factor(kernel)
        for i in range(size):
            for b in range(lanes):
                coefs[t, i, b] += kernel[size, i, b]
        _solve_back(kernel, coefs[t : t + 1])

        _fill(squares, s2)
        for c in range(len(gram)):
            for d in range(len(gram)):
                i, j, e, f, value = slot[c], slot[d], owner[c], owner[d], gram[c, d]
                if f > e:
                    continue
                if i < size and j < size:
                    for b in range(lanes):
                        squares[e, f, b] += value * coefs[t, i, b] * coefs[t, j, b]
                elif i < size or j < size:
                    i = i if i < j else j
                    for b in range(lanes):
                        squares[e, f, b] -= value * coefs[t, i, b]
                else:
                    for b in range(lanes):
                        squares[e, f, b] += value
        _factor(squares)
        _sandwich(squares, factors[t], work[1], precision)
        _solve_back(factors[t], squares)
        for e in range(m):
            for f in range(m):
                for b in range(lanes):
                    factors[t, e, f, b] = squares[e, f, b]
