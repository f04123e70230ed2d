"""The errors of a constrained action, from how it moves when its gradient is disturbed.

Near the answer the risk is a quadratic whose gradient has an error that the draws measure, and
fresh draws would give the minimiser of that quadratic under the constraints (Shapiro 1991). While
the same constraints bind, that is Geweke's sandwich projected on them. Solving it for many
simulated errors also covers constraints that bind only by chance, and shows how much the error in
the action can cost.
"""

from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from decision.constrained.objective import Point, Reading
from decision.constrained.polyhedron import with_ridge
from decision.constrained.program import Program
from decision.constrained.refusals import part_names
from decision.constrained.region import Region
from posteriors import Estimate
from posteriors.arrays import Array
from posteriors.draws.marginal import FEWEST_BEYOND
from posteriors.errors import listing

_PAIRS = 100
_HESSIAN_ROWS = 2**14
_NOT_UNIQUE = (
    "The risk is flat in some direction, so other actions do as well. Remove or bound any "
    "redundant part of the action."
)
_UNFELT = (
    "The loss does not change with the action here in any draw, so other actions do as well. If it "
    "depends on a rare outcome, the draws do not reach that: take many more."
)
_BARELY_FEASIBLE = (
    "A limit on CVaR is so near the least that can be reached that other draws might not meet it "
    "at all. Loosen it, or take more draws."
)
_TIED = (
    "Many draws tie at the edge of the tail, so the CVaR has a corner here and the action has no "
    "NSE. If these rows are the whole distribution, say so with Draws(..., exact=True)."
)


class LocalModel:
    """The quadratic model of a problem at its answer, given the multipliers of its limits."""

    def __init__(self, point: Point, region: Region, multipliers: Array) -> None:
        self.point, self.region, self.x = point, region, point.x
        self.sampling = point.terms[0].problem.sampling
        self.lengths = region.lengths(self.x)
        self.limits = [term.at(self.x) for _, term in region.limits.values()]
        self.parts = [*point.parts, *zip(multipliers, self.limits, strict=True)]
        count = min(self.sampling.size, max(128, 4 * len(self.x)))
        cuts = np.linspace(0, self.sampling.size, count + 1).astype(int)
        noise = np.sum([weight * reading.noise(cuts) for weight, reading in self.parts], axis=0)
        self.flat = region.flat.around(self.x)
        if not region.curved:
            pressure = np.sum([weight * each.gradient for weight, each in self.parts], axis=0)
            self.flat = self.flat.firmed(pressure, noise, 1e-9 * self.lengths.max())
        self.movable = np.flatnonzero(np.linalg.norm(self.flat.directions(), axis=1) > 1e-9)
        levels = [
            np.add.reduceat(each.term.chances * (each.series - each.risk), cuts[:-1])
            for each in self.limits
        ]
        # What each batch of draws adds to the error in the gradient, then in each limit.
        self.batches = np.column_stack([noise[:, self.movable], *levels])

    @cached_property
    def hessian(self) -> Array:
        """The curvature of the Lagrangian, leaving out that of the constraints in cvxpy."""
        parts = [w * each.hessian(self.movable, _HESSIAN_ROWS) for w, each in self.parts]
        pulls = np.abs(self.point.gradient)
        pulls[self.movable] += np.linalg.norm(self.batches[:, : len(self.movable)], axis=0)
        return with_ridge(np.sum(parts, axis=0), pulls, self.lengths)

    def _gradients(self, errors: Array) -> Array:
        gradients = np.tile(self.point.gradient, (len(errors), 1))
        gradients[:, self.movable] += errors[:, : len(self.movable)]
        return gradients

    def steps(self, errors: Array) -> Array:
        """How the answer would move for each row of errors."""
        gradients = self._gradients(errors)
        rows = np.reshape([each.gradient for each in self.limits], (-1, len(self.x)))
        slack = [
            max(limit.bound - each.risk, 0)
            for (limit, _), each in zip(self.region.limits.values(), self.limits, strict=True)
        ]
        rooms = np.array(slack) - errors[:, len(self.movable) :]
        if self.region.curved:
            program = Program(self.region, self.lengths.max())
            return program.minima(self.x, self.hessian, gradients, rows, rooms)
        own = np.tile(self.flat.room, (len(errors), 1))
        rooms = np.column_stack([own, rooms / (np.linalg.norm(rows, axis=1) + 1e-300)])
        return self.flat.cut(rows, np.array(slack)).minima(self.hessian, gradients, rooms)

    @cached_property
    def newton(self) -> Array:
        """The step to the model's own minimum, which is next to nothing at a true answer."""
        return np.nan_to_num(self.steps(np.zeros((1, self.batches.shape[1])))[0])

    @cached_property
    def _factors(self) -> tuple[Array, Array]:
        """A root of the errors' covariance, and its inverse."""
        scale = np.linalg.norm(self.batches, axis=0) + 1e-300
        _, values, vectors = np.linalg.svd(self.batches / scale, full_matrices=False)
        kept = values > 1e-7
        values, vectors = values[kept, None], vectors[kept]
        vectors *= np.sign(vectors @ np.sqrt(np.arange(2, len(scale) + 2)))[:, None]  # in any units
        return values * vectors * scale, np.where(scale > 1e-299, vectors / values / scale, 0).T

    @cached_property
    def reruns(self) -> tuple[Array, Array, Array]:
        """Standardised errors, the moves that they cause, and what not making those would cost."""
        root = self._factors[0]
        # With no error to measure, the moves serve only as trials of whether the answer is one.
        pairs = 6 if self.sampling.exact else _PAIRS // (1 + bool(self.region.curved))
        normals = _normals(max(pairs, 2 * len(root)), len(root))
        errors = normals @ root
        # A far smaller push in every direction shows up any in which the risk is flat.
        sizes = np.linalg.norm(root[:, : len(self.movable)], axis=0)
        unused = (sizes == 0) & (self.point.gradient[self.movable] == 0)
        push = 1e-3 * np.where(unused, sizes.max(), sizes)
        random = np.random.default_rng(0).standard_normal((len(errors), len(self.movable)))
        errors[:, : len(self.movable)] += random * push
        steps, gradients = self.steps(errors), self._gradients(errors)
        # A limit's error in slope is in the Lagrangian already; its error in level moves the side.
        costs = [
            ((gradients + each @ self.hessian / 2) * each).sum(axis=1)
            for each in (np.broadcast_to(self.newton, steps.shape), steps)
        ]
        return normals, steps - self.newton, costs[0] - costs[1]

    def errors(self) -> tuple[Estimate, Array, float]:
        """The action with its NSEs, their covariance, and a 95% bound on its extra true risk."""
        size, sampling = len(self.x), self.sampling
        still = Estimate.stack([Estimate(v, 0.0, notes=sampling.notes) for v in self.x], np.array)
        if sampling.exact or not self.movable.size or self._riskless():
            return still, np.zeros((size, size)), 0.0
        if doubts := self._tail_doubts() or [_UNFELT] * self._on_plateau():
            return still.doubting(*doubts), np.zeros((size, size)), np.inf
        normals, moves, costs = self.reruns
        if np.isnan(moves).any():
            return still.doubting(_BARELY_FEASIBLE), np.zeros((size, size)), np.inf
        moves[:, np.abs(moves).max(axis=0) < 1e-7 * self.lengths] = 0
        slopes = normals.T @ moves / len(moves)
        rest = moves - normals @ slopes
        if np.any(np.abs(rest).mean(axis=0) > 10 * self.lengths + 10 * np.abs(slopes).sum(axis=0)):
            return still.doubting(_NOT_UNIQUE), np.zeros((size, size)), np.inf
        # The part of each move that is linear in the errors has an influence series, whose NSE
        # allows for long memory and heavy tails as batches cannot. The rest is scaled to match.
        rough, inflation = (slopes**2).sum(axis=0), 1.0
        measured = np.flatnonzero(rough > 0)
        action = self._linear(still, measured, self._factors[1] @ slopes[:, measured])
        if not action.reliable:
            return replace(action, nse=np.inf), np.zeros((size, size)), np.inf
        if measured.size:
            inflation = float(np.mean(action.nse[measured] ** 2 / rough[measured]))
        slopes[:, measured] *= action.nse[measured] / np.sqrt(rough[measured])
        cov = slopes.T @ slopes + inflation * rest.T @ rest / len(rest)
        # Beside a constraint the moves are cut short on one side, but an interval is symmetric.
        sides = np.array([(np.maximum(side * moves, 0) ** 2).sum(axis=0) for side in (1, -1)])
        widening = np.sqrt(2 * sides.max(axis=0) / (sides.sum(axis=0) + 1e-300))
        cov *= np.outer(widening, widening)
        gap = max(float(np.quantile(costs, 0.96)) * max(inflation, inflation**0.5), 0.0)
        return self._noted(replace(action, nse=np.sqrt(cov.diagonal()))), cov, gap

    def _linear(self, still: Estimate, parts: Array, response: Array) -> Estimate:
        """Estimates for the parts that respond in this way to each error."""
        each = [Estimate(value, 0.0, notes=still.notes) for value in self.x]
        mix = np.zeros((len(parts), len(self.x)))
        mix[:, self.movable] = response[: len(self.movable)].T
        for first in range(0, len(parts), 16):  # a few series at a time, to spare memory
            some = slice(first, first + 16)
            first_part, *others = (r.influence(w * mix[some]) for w, r in self.parts)
            series = sum(others, first_part)
            for reading, pulls in zip(self.limits, response[len(self.movable) :], strict=True):
                series += np.outer(pulls[some], reading.series)
            for part, row in zip(parts[some], series, strict=True):
                each[part] = self.sampling.estimate(row, self.x[part], tails=not self._tails)
        action = Estimate.stack(each, np.array)
        return replace(action, doubts=action.doubts[:1], notes=action.notes[: len(still.notes) + 1])

    def _riskless(self) -> bool:
        """Whether a CVaR is least at an action with the same loss in every draw, such as cash."""
        tails = [reading for _, reading in self.point.parts if reading.term.level]
        return any(np.ptp(each.values) <= 1e-9 * each.magnitude for each in tails)

    def _on_plateau(self) -> bool:
        """Whether neither the draws nor a small move make any difference to the loss."""
        if self.batches.any() or self.point.gradient.any():
            return False
        move = 1e-3 * self.lengths * self.flat.directions()[:, 0]
        trials = [self.region.tidied(self.x + side * move) for side in (-1, 1)]
        return any(self.point.moved(x).risk == self.point.risk for x in trials if any(x != self.x))

    @cached_property
    def _tails(self) -> list[Reading]:
        """The CVaRs that bear on the answer."""
        least = 1e-6 * self.point.magnitude
        return [r for w, r in self.parts if r.term.level and w * r.magnitude > least]

    def _tail_doubts(self) -> list[str]:
        """A CVaR's gradient is zero in most draws, so heavy tails are judged from its losses."""
        tails = self._tails
        if any(reading.tied for reading in tails):
            return [_TIED]
        count = min((1 / (each.shares @ each.shares) for each in tails), default=np.inf)
        free = self.region.count_free(self.x)
        if count < max(FEWEST_BEYOND, 3 * free) - 1e-6:
            return [
                f"Only about {count:.0f} draws lie in the tail, too few to place {free} free "
                "part(s). Take many more or, if these rows are the whole distribution, say so "
                "with Draws(..., exact=True)."
            ]
        return [doubt for each in tails for doubt in each.estimate.doubts][:1]

    def _noted(self, action: Estimate) -> Estimate:
        bound = (self.x == self.region.low) | (self.x == self.region.high)
        loose = bound & (action.nse > 1e-4 * self.lengths)
        if not loose.any():
            return action
        names = listing(part_names(self.point.terms[0].problem)[loose])
        return action.noting(f"On a bound, but other draws might not leave them there: {names}.")


@cache
def _normals(pairs: int, size: int) -> Array:
    """Fixed normal vectors in opposite pairs, whose covariance is exactly the identity."""
    half = np.linalg.qr(np.random.default_rng(size).standard_normal((pairs, size)))[0]
    return np.vstack([half, -half]) * np.sqrt(pairs)
