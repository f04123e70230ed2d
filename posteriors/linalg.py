"""Triangular roots of cross-products, and what they say about dependence between columns."""

import numpy as np

from posteriors.arrays import Array

_EPSILON = float(np.finfo(float).eps)


def upper_root(table: Array) -> Array:
    """A square upper triangular R with R'R = table'table, and no negative diagonal.

    Cross-products take one quick pass over the rows but square the condition number, so they are
    kept only where that loses little.
    """
    gram = table.T @ table
    try:
        root = np.linalg.cholesky(gram).T
        if (root.diagonal() ** 2 > 1e-6 * gram.diagonal()).all():
            return root
    except np.linalg.LinAlgError:
        pass
    root = np.zeros_like(gram)
    root[: min(table.shape)] = np.linalg.qr(table, mode="r")
    return root * np.where(root.diagonal() < 0, -1.0, 1.0)[:, None]


def column_lengths(matrix: Array) -> Array:
    """The length of each column, with 1 for a column of zeros."""
    lengths = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    return np.where(lengths > 0, lengths, 1.0)


def null_space(matrix: Array, lengths: Array | None = None) -> Array:
    """Rows spanning the directions that `matrix` sends to zero, whatever its columns' units.

    They are orthonormal for columns divided by their `lengths`.
    """
    lengths = column_lengths(matrix) if lengths is None else lengths
    if not len(matrix):
        return np.eye(matrix.shape[1])
    _, values, directions = np.linalg.svd(matrix / lengths)
    return directions[np.count_nonzero(values > 1e3 * _EPSILON * values[0]) :]


def least_squares(root: Array, target: Array) -> Array:
    """The shortest b, in standardised units, that brings `root @ b` nearest to `target`."""
    lengths = column_lengths(root)
    return np.linalg.lstsq(root / lengths, target, rcond=1e3 * _EPSILON)[0] / lengths


def residuals_of(table: Array, coef: Array) -> Array:
    """y - X coef, for a table [X y]."""
    return table @ np.append(-coef, 1.0)


def full_root(root: Array) -> Array:
    """`root`, made invertible by giving its null directions the length of a column."""
    return upper_root(np.vstack([root, null_space(root) * column_lengths(root)]))


def invariant_distribution(transition: Array) -> Array:
    """The long-run shares of the states, for a batch of irreducible transition matrices.

    By Grassmann, Taksar and Heyman's elimination, which never subtracts.
    """
    moves = transition.transpose(1, 2, 0).copy()
    for last in range(len(moves) - 1, 0, -1):
        moves[:last, last] /= moves[last, :last].sum(axis=0)
        moves[:last, :last] += moves[:last, last, None] * moves[last, :last]
    shares = np.ones(moves.shape[1:])
    for state in range(1, len(moves)):
        shares[state] = (shares[:state] * moves[:state, state]).sum(axis=0)
    return (shares / shares.sum(axis=0)).T


def robust_fit(table: Array) -> tuple[Array, float]:
    """Rough coefficients and scale for rows [X y] that ignore outliers, by reweighting.

    The scale is nearly zero if half of the rows can be fitted exactly.
    """
    weighted, spread = table, np.inf
    for _ in range(20):
        root = upper_root(weighted)
        coef = least_squares(root[:-1, :-1], root[:-1, -1])
        distances = np.abs(residuals_of(table, coef))
        # As many residuals as there are terms can be made zero, so they do not count.
        middle = min((len(table) + len(coef)) // 2, len(table) - 1)
        before, spread = spread, 1.48 * float(np.partition(distances, middle)[middle])
        if not 1e-12 * distances.max() < spread < 0.95 * before:
            break
        weighted = table / np.hypot(1, distances / (2 * spread))[:, None]
    return coef, spread
