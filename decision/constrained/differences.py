"""Derivatives of a plain loss, from its values at actions that are all allowed."""

import math
from itertools import combinations_with_replacement

import numpy as np

from decision.constrained.simplex import Simplex, nearest_with_total
from decision.problem import Problem
from posteriors import InputError
from posteriors.arrays import Array, Rows

# A second difference is trusted once it is this many of its own standard errors.
_CLEAR = 10
_FEWEST_ROWS = 2048


def thinned(shares: Array, count: int) -> tuple[Array, Array]:
    """At most `count` rows that stand for all, and their shares."""
    if np.count_nonzero(shares) <= count:
        rows = np.flatnonzero(shares)
        return rows, shares[rows]
    spots = (np.arange(count) + 0.5) / count
    return np.cumsum(shares).searchsorted(spots), np.full(count, 1 / count)


class Stencil:
    """Central differences round `x`, moved inward where they would cross a bound.

    On a simplex each part moves against the one with the most room. The derivatives are then right
    for every move that keeps the total, which is all that a solver asks of them.
    """

    def __init__(self, problem: Problem, x: Array) -> None:
        self.problem, self.x = problem, x
        self.low, self.high = problem.actions.low, problem.actions.high
        base = getattr(problem.actions, "base", problem.actions)
        self.total = base.total if isinstance(base, Simplex) else None
        self.directions, self.widest = np.eye(len(x)), (self.high - self.low) / 4
        if self.total is not None:
            room = np.minimum(x - self.low, self.high - x) + 1e-9 * self.widest
            pivot = int(room.argmax())
            self.directions[:, pivot] -= 1
            slack = min(self.total - self.low.sum(), self.high.sum() - self.total)
            self.widest = np.minimum(self.widest, min(self.widest[pivot], max(slack, 0) / 8))
            self.widest[pivot] = 0
        self.size = np.minimum(np.abs(x).max() or 1.0, self.high - self.low)

    def _centre(self, reach: Array) -> Array:
        low, high = self.low + reach, self.high - reach
        if np.all((low <= self.x) & (self.x <= high)):
            return self.x
        if self.total is None:
            return np.clip(self.x, low, high)
        return nearest_with_total(self.x, low, high, self.total)

    def _losses(self, x: Array, rows: Rows) -> Array:
        with np.errstate(all="ignore"):
            return self.problem.losses(np.clip(x, self.low, self.high)).of(rows)[:, 0]

    def gradients(self) -> Array:
        """The gradient of each row's loss, of shape (rows, parts)."""
        steps = np.minimum(6e-6 * np.maximum(np.abs(self.x), 1e-3 * self.size), self.widest)
        columns = np.zeros((len(self.x), self.problem.sampling.size))
        for part in np.flatnonzero(steps):
            move = steps[part] * self.directions[part]
            centre = self._centre(np.abs(move))
            ahead, behind = (self._losses(centre + each, slice(None)) for each in (move, -move))
            columns[part] = (ahead - behind) / (2 * steps[part])
        if not np.isfinite(columns.sum()):
            raise InputError(
                f"the loss is infinite or NaN right beside the action {self.problem.action(self.x)}"
                "; keep to where it is defined with bounds in actions="
            )
        return columns.T

    def hessian(self, parts: Array, shares: Array) -> Array:
        """The curvature among these parts of the losses' mean under `shares`."""
        rows = np.flatnonzero(shares)
        found = [self._step(part, rows, shares[rows]) for part in parts]
        steps, ratios = np.reshape(found, (-1, 2)).T
        # Smooth losses show their curvature on a small part of the draws.
        needed = len(rows) * (4 * _CLEAR / max(ratios[steps > 0].min(initial=np.inf), 1)) ** 2
        rows, shares = thinned(shares, max(int(needed), _FEWEST_ROWS))
        hessian, moves = np.zeros((len(parts), len(parts))), steps[:, None] * self.directions[parts]
        for i, j in combinations_with_replacement(np.flatnonzero(steps), 2):
            twist = shares @ self._twists(moves[i] / 2, moves[j] / 2, rows)[0]
            hessian[i, j] = hessian[j, i] = twist / (steps[i] * steps[j])
        return np.where(np.isfinite(hessian), hessian, 0)

    def _twists(self, first: Array, second: Array, rows: Array) -> tuple[Array, Array]:
        """Each row's mixed second difference, and one of the losses in it."""
        centre = self._centre(np.abs(first) + np.abs(second))
        some: Rows = slice(None) if len(rows) == self.problem.sampling.size else rows
        moves = first + second, -first - second, first - second, second - first
        a, b, c = (self._losses(centre + move, some) for move in moves[:3])
        d = self._losses(centre + moves[3], some) if moves[3].any() else c
        with np.errstate(invalid="ignore"):
            return (a - c) + (b - d), c

    def _step(self, part: int, rows: Array, shares: Array) -> tuple[float, float]:
        """Widen a step until enough draws bend within it, as kinks need; and say how clear that is.

        The step is zero if the loss is straight this way.
        """
        wanted = min(_CLEAR, 1 / math.sqrt(shares @ shares) / 3)
        step = min(1e-3 * max(abs(self.x[part]), 0.01 * self.size[part]), self.widest[part])
        found = 0.0, 0.0
        for _ in range(30 if step else 0):
            half = step / 2 * self.directions[part]
            twists, losses = self._twists(half, half, rows)
            if not np.isfinite(twists).all():
                break
            mean = float(shares @ twists)
            if abs(mean) > 1e-10 * (shares @ np.abs(losses)):
                error = max(float(np.linalg.norm(shares * (twists - mean))), 1e-9 * abs(mean))
                found = step, abs(mean) / error
            if found[1] >= wanted or step == self.widest[part]:
                break
            step = min(step * (2 if found[0] else 8), self.widest[part])
        return found

    def jumps(self) -> bool:
        """Whether some row's loss breaks near `x`: zooming in shrinks a bend, but not a jump."""
        rows = self.problem.rough_rows(self.problem.sampling)
        steps = np.minimum(self.size / 4, self.widest) / (1 if self.total is None else len(self.x))
        move = (steps * np.random.default_rng(0).uniform(0.2, 0.9, len(steps))) @ self.directions
        centre, places, first = self._centre(1.1 * np.abs(move)), np.linspace(-1, 1, 9), None
        for _ in range(9):
            losses = np.array([self._losses(centre + t * move, rows) for t in places])
            losses[:, ~np.isfinite(losses).all(axis=0)] = 0
            bends = np.abs(np.diff(losses, 2, axis=0))
            place, row = np.unravel_index(bends.argmax(), bends.shape)
            first = bends.max() if first is None else first
            if bends.max() <= max(first / 50, 1e-9 * np.abs(losses).max()):
                return False
            rows, places = rows[[row]], np.linspace(places[place], places[place + 2], 9)
        return True
