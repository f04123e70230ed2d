"""A normal prior confined by linear inequalities (Geweke 2005, 5.3.1)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import log_ndtr

from posteriors.accuracy import Estimate
from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.linalg import full_root, residuals_of, upper_root
from posteriors.models.regression.coefficients.walls import Walls, read_walls, stiff_walls
from posteriors.models.regression.linear import Diagonalised, LinearPosterior
from posteriors.priors import (
    Coefficients,
    Constrained,
    CrossProducts,
    NormalCoefficients,
    ScaledChiSquare,
)
from posteriors.priors.blocks import LinearChain
from posteriors.truncated import draw_truncated, log_interval

if TYPE_CHECKING:
    from posteriors.models.regression.model import Regression

_WORTH_REJECTING = 0.1
_PILOT, _PILOT_ROUNDS, _SETTLING, _MASS_DRAWS = 200, 5, 40, 50_000


def constrain(stated: Constrained, base: NormalCoefficients, model: Regression) -> Confined:
    """The block for this model, if the constraints can all hold."""
    walls, sigma = read_walls(stated, model), model.scales.sigma or 1.0
    root, size = upper_root(model.rough.table), len(model.x)
    walls.inside(base.mean, sigma * math.sqrt(size) * np.linalg.inv(full_root(root[:-1, :-1])))
    if model.scales.sigma is not None:
        sigma = _corner(base, walls, root, size * sigma**2, size, sigma)[1]
    return Confined(base.terms, base, walls, base.combine(CrossProducts(root[:-1] / sigma)))


def _corner(
    base: NormalCoefficients, walls: Walls, root: Array, squares: float, count: float, sigma: float
) -> tuple[Array, float]:
    """Coefficients near the confined mode, and sigma, which walls that the data contradict raise.

    `squares` and `count` are those of the errors that no coefficients can remove.
    """
    for _ in range(3):
        coef = walls.inside(*_normal(base.combine(CrossProducts(root[:-1] / sigma))))
        errors = residuals_of(root[:-1], coef)
        sigma = math.sqrt((squares + errors @ errors) / count)
    return coef, sigma


def _normal(kernel: CrossProducts) -> tuple[Array, Array]:
    """The mean of a normal kernel, and a root of its covariance."""
    basis = np.linalg.inv(kernel.root)
    return basis @ kernel.target, basis


@dataclass(frozen=True, eq=False)
class Confined(Coefficients):
    """`base` within `walls`. `rough` resembles the unconfined posterior, and only guides moves."""

    terms: tuple[str, ...]
    base: NormalCoefficients
    walls: Walls
    rough: CrossProducts

    @property
    def pinned(self) -> Array:
        return self.base.pinned

    def start(self, guess: Array) -> Array:
        return self.walls.inside(guess, np.linalg.inv(self.rough.root))

    @cached_property
    def lines(self) -> Array:
        """Rows of directions that suit Gibbs steps: principal axes, from ever better pilot runs."""
        (centre, basis), rng = _normal(self.rough), np.random.default_rng(0)
        lines, point = basis.T, self.start(centre)
        for _ in range(_PILOT_ROUNDS):
            path = self._wander(self.rough, lines, point, _PILOT + 10 * len(point), rng)
            spread = (path - path.mean(axis=0)) @ self.rough.root.T
            lines, point = np.linalg.svd(spread, full_matrices=False)[2] @ basis.T, path[-1]
        return lines

    def _wander(
        self,
        kernel: CrossProducts,
        lines: Array,
        current: Array,
        steps: int,
        rng: np.random.Generator,
    ) -> Array:
        """A row for each of some moves within the walls, under the normal with this kernel."""
        from posteriors.models.regression.coefficients.kernels import wander

        (centre, basis), count = _normal(kernel), len(current)
        normals, floors = self.walls.seen_from(centre, basis)
        walls = normals, floors, stiff_walls(normals, floors), lines @ kernel.root.T
        # A standard normal is a linear model whose data say nothing.
        nothing = np.zeros(count), np.zeros(count), np.ones(count), np.eye(count), 1.0
        out = np.ones((steps + 1, count + 1))
        out[0, :-1] = kernel.root @ current - kernel.target
        wander(*walls, *nothing, np.ones(steps), out, rng)
        return centre + out[1:, :-1] @ basis.T

    def draw(
        self, data: CrossProducts, current: Array, sigma: float, rng: np.random.Generator
    ) -> Array:
        kernel = self.base.combine(data)
        # Whether one of these is allowed does not depend on `current`, so stopping there is fair.
        for _ in range(4):
            if self.walls.allow(drawn := kernel.draw(rng)):
                return drawn
        moved = self._wander(kernel, self.lines, current, 2, rng)[-1]
        return moved if self.walls.allow(moved) else current

    def log_density(self, coef: Array, sigma: Array) -> Array:
        return np.where(self.walls.allow(coef), self.base.log_density(coef, sigma), -np.inf)

    def simulate(self, sigma: Array, rng: np.random.Generator) -> Array:
        """By rejection or, where the walls leave too little, from a thinned Markov chain."""
        coef, waiting = np.empty((len(sigma), len(self.terms))), np.arange(len(sigma))
        for _ in range(60):
            coef[waiting] = self.base.simulate(sigma[waiting], rng)
            if not len(waiting := waiting[~self.walls.allow(coef[waiting])]):
                return coef
        kernel = CrossProducts.of(
            np.column_stack([self.base.root, self.base.root @ self.base.mean])
        )
        basis = np.linalg.inv(self.base.root)
        start, steps = self.walls.inside(self.base.mean, basis), _SETTLING + 5 * len(waiting)
        coef[waiting] = self._wander(kernel, basis.T, start, steps, rng)[_SETTLING::5]
        return coef

    def log_mass(self, rng: np.random.Generator) -> Estimate:
        """The log probability of the constraints under `base`."""
        normals, floors = self.walls.seen_from(self.base.mean, np.linalg.inv(self.base.root))
        logs = _log_weights(normals, floors, rng)
        if (peak := logs.max()) == -np.inf or np.exp(logs - peak).sum() < 10:
            return Estimate(float(max(peak, -math.log(len(logs)))), 0.0).doubting(
                "The constraints are too improbable under the unconstrained prior for their "
                "chance to be simulated; use log_predictive_likelihood, which does not need it."
            )
        weights = np.exp(logs - peak)
        nse = weights.std() / weights.mean() / math.sqrt(len(weights))
        return Estimate(float(peak + math.log(weights.mean())), float(nse))

    def linear_chain(self, root: Array, size: int, precision: ScaledChiSquare) -> LinearChain:
        unconfined = LinearPosterior(root, size, self.base, precision)
        unconfined.fill(pilot := np.empty((len(root), _PILOT)), np.random.default_rng(0))
        if (rate := self.walls.allow(pilot[:-1].T).mean()) > _WORTH_REJECTING:
            return _Rejection(unconfined, self.walls, rate)
        return _Wandering(self, root, size, precision, float(np.median(pilot[-1])))

    def __repr__(self) -> str:
        return "\n".join(
            [repr(self.base), *(f"given {t}" for t in dict.fromkeys(self.walls.texts))]
        )


def _log_weights(normals: Array, floors: Array, rng: np.random.Generator) -> Array:
    """Logs of unbiased estimates of the chance that a standard normal is within some walls.

    This is the GHK simulator: in triangular coordinates, each is drawn within the walls whose last
    coordinate it is. Walls that point furthest from the rest come first.
    """
    from scipy.linalg import qr

    _, triangle, order = qr(
        normals.T * np.exp(np.clip(floors, -5, 5)), mode="economic", pivoting=True
    )
    rows, floors = triangle.T / np.linalg.norm(triangle, axis=0)[:, None], floors[order]
    last = rows.shape[1] - 1 - (np.abs(rows[:, ::-1]) > 1e-10).argmax(axis=1)
    z, logs = np.zeros((last.max() + 1, _MASS_DRAWS)), np.zeros(_MASS_DRAWS)
    for at in range(len(z)):
        low, high = np.full(_MASS_DRAWS, -np.inf), np.full(_MASS_DRAWS, np.inf)
        for row, floor in zip(rows[last == at], floors[last == at], strict=True):
            edge = (floor - row[:at] @ z[:at]) / row[at]
            low, high = (
                (np.maximum(low, edge), high) if row[at] > 0 else (low, np.minimum(high, edge))
            )
        open_ = low < high
        logs[~open_] = -np.inf
        logs[open_] += log_interval(log_ndtr, low[open_], high[open_])
        z[at, open_] = draw_truncated(low[open_], high[open_], rng)
    return logs


@dataclass(frozen=True, eq=False)
class _Rejection(LinearChain):
    """Independent draws, where about `rate` of the unconfined posterior is allowed."""

    unconfined: LinearPosterior
    walls: Walls
    rate: float

    def run(self, point: Parameters | None, draws: int, rng: np.random.Generator) -> Parameters:
        kept = np.empty((0, self.walls.normals.shape[1] + 1))
        while len(kept) < draws:
            out = np.empty((kept.shape[1], math.ceil((draws - len(kept) + 3) / self.rate)))
            self.unconfined.fill(out, rng)
            kept = np.vstack([kept, out.T[self.walls.allow(out[:-1].T)]])
        return {"coef": kept[:draws, :-1], "sigma": kept[:draws, -1]}


class _Wandering(LinearChain):
    """A compiled chain, in the coordinates g that are independent given sigma but for the walls."""

    def __init__(
        self, block: Confined, root: Array, size: int, precision: ScaledChiSquare, sigma: float
    ) -> None:
        self._mean, self._count = block.base.mean, precision.nu + size
        self._parts = parts = Diagonalised(block.base, root[:-1, :-1], sigma)
        observed, squares = parts.rotate(root[:-1, -1]), precision.s2 + root[-1, -1] ** 2
        start, sigma = _corner(block.base, block.walls, root, squares, self._count, sigma)
        kernel = block.base.combine(CrossProducts(root[:-1] / sigma))
        self._start = {"coef": start, "sigma": np.array(sigma)}
        stiff = stiff_walls(*block.walls.seen_from(*_normal(kernel)))
        lines = block.lines @ np.linalg.inv(parts.basis).T
        walls = *block.walls.seen_from(self._mean, parts.basis), stiff, lines
        turn = np.ascontiguousarray(parts.turn)
        self._known = *walls, parts.slopes, observed, parts.prior_precisions, turn, float(squares)

    def run(self, point: Parameters | None, draws: int, rng: np.random.Generator) -> Parameters:
        from posteriors.models.regression.coefficients.kernels import wander

        point, basis = point or self._start, self._parts.basis
        out = np.empty((draws + 1, len(basis) + 1))
        out[0] = *np.linalg.solve(basis, point["coef"] - self._mean), point["sigma"]
        wander(*self._known, rng.chisquare(self._count, draws), out, rng)
        return {"coef": self._mean + out[1:, :-1] @ basis.T, "sigma": out[1:, -1]}
