"""The normal linear model in the coordinates that diagonalise both its prior and X'X.

Given the precision h, the coefficients are then independent normals, and they integrate out in
closed form. That leaves a density for h alone, so draws are independent and the marginal
likelihood is a one-dimensional integral.
"""

import math
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from posteriors.arrays import Array
from posteriors.priors import NormalCoefficients, ScaledChiSquare

_NEGLIGIBLE = 45.0  # a fall in log density beyond which nothing counts
_REACH, _KNOTS = 8.0, 4096  # the table from standard normal draws to sigma
_BLOCK = 8192  # draws at a time, which stay in the cache


class Diagonalised:
    """A normal prior beside a likelihood proportional to exp(-h |target - root @ coef|^2 / 2).

    ``coef = prior.mean + basis @ g``, where the elements of g are independent given h. `sigma`
    is a rough value of h^(-1/2), which balances the two parts numerically.
    """

    def __init__(self, prior: NormalCoefficients, root: Array, sigma: float) -> None:
        self.prior, self.root = prior, root
        unit = sigma if prior.given_sigma else 1.0
        q, triangle = np.linalg.qr(np.vstack([root / sigma, prior.root / unit]))
        self._left, cosines, right = np.linalg.svd(q[: len(root)])
        self.basis = np.linalg.solve(triangle, right.T)
        # Where singular values repeat, rounding picks the basis. Turning the noise by the same
        # rotation cancels that choice, so a seed gives the same draws in any units.
        self.turn = right * np.sign(triangle.diagonal())
        self.log_volume = -float(np.log(np.abs(triangle.diagonal())).sum())
        self.slopes = cosines * sigma
        self.prior_precisions = ((q[len(root) :] @ right.T) ** 2).sum(axis=0) * unit**2

    def rotate(self, target: Array) -> Array:
        """The target as independent observations of `slopes * g`, each with precision h."""
        return (target - self.root @ self.prior.mean) @ self._left

    def variances(self, variance: Array | float) -> Array:
        """The posterior variances of g, along the first axis, for each error variance."""
        data, prior = self.slopes[:, None] ** 2, self.prior_precisions[:, None]
        if self.prior.given_sigma:
            return variance / (data + prior)
        return variance / (data + prior * variance)


class LinearPosterior:
    """The exact posterior. `root` is the triangular root of [X y], which has `size` rows."""

    def __init__(
        self, root: Array, size: int, prior: NormalCoefficients, precision: ScaledChiSquare
    ) -> None:
        self._size, self._precision = size, precision
        self._squares = float(root[-1, -1] ** 2)
        rough = math.sqrt((precision.s2 + self._squares) / (precision.nu + size))
        self._parts = Diagonalised(prior, root[:-1, :-1], rough)
        self._observed = self._parts.rotate(root[:-1, -1])

    def _log_density(self, log_h: Array) -> Array:
        """log p(y, log h), with the coefficients integrated out."""
        parts, precision, h = self._parts, self._precision, np.exp(log_h)
        variances = parts.variances(1 / h)
        scaling = h if parts.prior.given_sigma else 1.0
        misfit = (self._observed**2 * parts.prior_precisions) @ variances * scaling
        count = precision.nu + self._size + parts.prior.given_sigma * len(parts.prior.root)
        constant = parts.prior.log_constant + precision.log_constant + parts.log_volume
        constant += (len(variances) - self._size) * math.log(2 * math.pi) / 2
        kernel = count * log_h - h * (precision.s2 + self._squares + misfit)
        return constant + (kernel + np.log(variances).sum(axis=0)) / 2

    @cached_property
    def _grid(self) -> tuple[Array, Array]:
        """Even steps in log h over all that matters, and the log density at each."""
        count = self._precision.nu + self._size
        fewest = max(count - len(self._observed), min(self._precision.nu or 1, 1))
        least = self._precision.s2 + self._squares
        # Every mode lies between these two values of h; the tails fall at least as a gamma's do.
        margin = 2 * _NEGLIGIBLE / fewest + math.sqrt(4 * _NEGLIGIBLE / fewest)
        low = math.log(fewest / (least + self._observed @ self._observed)) - min(margin, 200)
        high = math.log(count / least) + math.log1p(margin)
        while True:
            grid, step = np.linspace(low, high, 257, retstep=True)
            density = self._log_density(grid)
            # A peak between two points may be higher than they are by the last term.
            kept = grid[density > density.max() - _NEGLIGIBLE - count * step**2 / 8]
            width, low, high = high - low, kept[0] - step, kept[-1] + step
            if high - low > width / 2:
                break
        points = int(np.clip(100 * (high - low) * math.sqrt(count / 2), 2001, 200_001))
        grid = np.linspace(low, high, points)
        parts = np.array_split(grid, 1 + points * len(self._observed) // 2**20)
        return grid, np.concatenate([self._log_density(part) for part in parts])

    def log_marginal_likelihood(self) -> float:
        """By the trapezoid rule, which is exact to rounding for so smooth an integrand."""
        grid, density = self._grid
        peak, step = density.max(), (grid[-1] - grid[0]) / (len(grid) - 1)
        return float(peak + math.log(np.exp(density - peak).sum() * step))

    @cached_property
    def _scores(self) -> tuple[Array, Array]:
        """Values of sigma, and the standard normal quantiles with the same probabilities."""
        grid, density = self._grid
        heights = np.exp(density[::-1] - density.max())
        masses = heights[1:] + heights[:-1]
        masses /= masses.sum()
        below, above = np.cumsum(masses)[:-1], np.cumsum(masses[::-1])[::-1][1:]
        scores = ndtri(np.clip(np.minimum(below, above), 1e-300, 0.5)) * np.sign(above - below)
        return scores, np.exp(-grid[-2:0:-1] / 2)

    @cached_property
    def _table(self) -> tuple[Array, Array] | None:
        """Sigma at even steps of the score, which needs no search; None if it bends too much."""
        knots = np.interp(np.linspace(-_REACH, _REACH, _KNOTS + 1), *self._scores)
        rises = np.diff(knots)
        central = slice(_KNOTS // 8, -_KNOTS // 8)
        smooth = (np.abs(np.diff(rises[central])) <= 0.02 * rises[central][1:]).all()
        return (knots[:-1], rises) if smooth else None

    def _sigma(self, scores: Array) -> Array:
        if self._table is None:
            return np.interp(scores, *self._scores)
        position = (scores + _REACH) * (_KNOTS / (2 * _REACH))
        cell = position.astype(np.intp)
        position -= cell
        knots, rises = self._table
        return knots.take(cell, mode="clip") + position * rises.take(cell, mode="clip")

    def fill(self, out: Array, rng: np.random.Generator) -> None:
        """Put independent draws in the columns of `out`: the coefficients, then sigma."""
        parts = self._parts
        pull = (parts.slopes * self._observed)[:, None]
        for start in range(0, out.shape[1], _BLOCK):
            block = out[:, start : start + _BLOCK]
            noise = _standard_normal(block.shape, rng)
            block[-1] = self._sigma(noise[-1])
            variance = block[-1] ** 2
            variances = parts.variances(variance)
            g = parts.turn @ noise[:-1]
            g *= np.sqrt(variances)
            variances *= pull
            variances *= 1 / variance
            g += variances
            np.add(parts.basis @ g, parts.prior.mean[:, None], out=block[:-1])


def _standard_normal(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """By Box and Muller's method, which is faster than NumPy's own.

    The angle is in single precision, for which sines have vector code on every common processor.
    The radius, which makes the tails, is in double.
    """
    pairs = rng.random((2, (math.prod(shape) + 1) // 2))
    radius = np.sqrt(-2 * np.log(1 - pairs[0]))
    angle = (math.tau * pairs[1]).astype(np.float32)
    np.multiply(radius, -np.cos(angle), out=pairs[0])
    np.multiply(radius, np.sin(angle), out=pairs[1])
    return pairs.ravel()[: math.prod(shape)].reshape(shape)
