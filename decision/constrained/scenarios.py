"""Exact CVaR of a linear loss, from programs that hold only the draws near the edge of the tail.

A draw well inside the tail adds a linear piece, and one well outside adds nothing. Treating draws
so can only lower the CVaR, so an answer at which none has changed sides is exact for them all.
"""

from dataclasses import dataclass

import numpy as np

from decision.constrained.differences import thinned
from decision.constrained.objective import Term
from decision.constrained.refusals import Unbounded, solver_failed
from decision.constrained.region import Region
from posteriors.arrays import Array


@dataclass(frozen=True, eq=False)
class Pieces:
    """CVaR as the least over t of ``rest * t + slope @ x + caps @ max(rows @ x - t, 0)``."""

    rest: float
    slope: Array
    caps: Array
    rows: Array

    @classmethod
    def rough(cls, term: Term, count: int) -> Pieces:
        """From a sample of the draws, to show where to look."""
        assert term.level
        rows, shares = thinned(term.chances, count)
        table = gradients(term, rows)
        return cls(1.0, np.zeros(table.shape[1]), shares / (1 - term.level), table)


def gradients(term: Term, rows: Array) -> Array:
    """The coefficients of a linear loss in some draws."""
    assert term.payoff
    return term.payoff.of(term.table[rows])


class Band:
    """The draws near the value at risk at `x`, widened until it holds all that matter."""

    def __init__(self, term: Term, x: Array, count: int) -> None:
        reading = term.at(x)
        self.term, self.above = term, reading.values > reading.threshold
        self.distance = np.abs(reading.values - reading.threshold)
        self.near = self.distance == 0
        self._admit(np.flatnonzero(~self.near), count)

    def _admit(self, rows: Array, count: int) -> bool:
        if len(rows) > count:
            rows = rows[np.argpartition(self.distance[rows], count)[:count]]
        self.near[rows], self.above[rows] = True, False
        return bool(len(rows))

    def widen(self) -> bool:
        """Double the band; False if it holds every draw already."""
        return self._admit(np.flatnonzero(~self.near), int(self.near.sum()))

    def mend(self, x: Array, threshold: float) -> bool:
        """Take in draws that are on the wrong side at this answer; False if there are none."""
        reading = self.term.at(x)
        excess = reading.values - threshold
        crossed = (excess > 0) != self.above
        crossed &= ~self.near & (np.abs(excess) > 1e-9 * reading.magnitude)
        return self._admit(np.flatnonzero(crossed), int(self.near.sum()))

    def pieces(self) -> Pieces:
        """The CVaR as this band sees it."""
        term = self.term
        assert term.level
        near, above = np.flatnonzero(self.near), np.flatnonzero(self.above)
        caps, sure = (term.chances[rows] / (1 - term.level) for rows in (near, above))
        return Pieces(1 - sure.sum(), sure @ gradients(term, above), caps, gradients(term, near))


def least_linear_risk(terms: list[Term], region: Region, x: Array) -> Array:
    """Minimise linear losses, at most one of them a CVaR, on a polyhedron; `x` should be near."""
    means = [term.weight * term.at(x).gradient for term in terms if term.level is None]
    cost, size = sum(means, np.zeros(len(x))), region.lengths(x).max()
    tail = next((term for term in terms if term.level is not None), None)
    if tail is None:
        nothing = Pieces(0.0, cost, np.zeros(0), np.zeros((0, len(x))))
        return _linear_program(nothing, np.zeros(len(x)), region, size)[0]
    band = Band(tail, x, 60 + 6 * region.count_free(x))
    while True:
        try:
            x, threshold = _linear_program(band.pieces(), cost / tail.weight, region, size)
        except Unbounded:
            if not band.widen():
                raise
        else:
            if not band.mend(x, threshold):
                return x


def _linear_program(
    pieces: Pieces, cost: Array, region: Region, size: float
) -> tuple[Array, float]:
    """Solve the dual, which has a row for each part of the action and none for a draw."""
    from scipy.optimize import linprog

    flat, count = region.flat, len(pieces.caps)
    cost = cost + pieces.slope
    unit = np.abs(pieces.rows).mean() if pieces.rows.any() else np.abs(cost).max() or 1.0
    cap = pieces.caps.max(initial=0) or 1.0
    columns = np.vstack([pieces.rows / unit, flat.rows, flat.equal])
    bounds = np.tile([0, np.inf], (len(columns), 1))
    bounds[:count, 1], bounds[count + len(flat.room) :, 0] = pieces.caps / cap, -np.inf
    if not len(columns):
        raise Unbounded
    found = linprog(
        np.concatenate([np.zeros(count), flat.room / size, flat.level / size]),
        A_eq=np.vstack([columns.T, np.arange(len(columns)) < count]),
        b_eq=np.append(-cost / unit, pieces.rest) / cap,
        bounds=bounds,
        method="highs-ds",
        options={"presolve": False, "dual_feasibility_tolerance": 1e-10},
    )
    if found.status == 2:
        raise Unbounded
    if found.status != 0:
        raise solver_failed(f"HiGHS stopped ({found.message})")
    prices = size * found.eqlin.marginals
    return region.tidied(prices[:-1]), float(-unit * prices[-1])
