"""Newton and quasi-Newton descent that never leaves the region, whatever the units."""

from collections.abc import Callable

import numpy as np

from decision.constrained.objective import Point
from decision.constrained.polyhedron import with_ridge
from decision.constrained.program import Program
from decision.constrained.refusals import solver_failed, unbounded
from decision.constrained.region import Region
from posteriors.arrays import Array

# From an action, a gradient and a Hessian, to where that quadratic model is least in the region.
type Stepper = Callable[[Array, Array, Array], Array]

_HESSIAN_ROWS = 4096


def stepper(region: Region, x: Array) -> Stepper:
    """The quickest way to minimise quadratic models over this region, near `x`."""
    if region.curved or region.limits:
        return Program(region, region.lengths(x).max()).step

    def step(x: Array, gradient: Array, hessian: Array) -> Array:
        (move,) = region.flat.around(x).minima(hessian, gradient[None])
        if np.isnan(move).any():
            raise solver_failed("the linear constraints leave almost no room")
        return region.tidied(x + move)

    return step


def descend(
    point: Point, region: Region, step: Stepper, tolerance: float, hessian: Array | None = None
) -> tuple[Point, bool]:
    """Go down until a step is `tolerance` of the action's size; False if that was not reached.

    Where the losses do not give their curvature it is learnt on the way, starting from `hessian`.
    """
    known, start = all(term.payoff for term in point.terms), point.x
    parts, farthest = np.arange(len(start)), 1e12 * max(region.lengths(start).max(), region.size)
    smooth, stale, last = known and not any(term.level for term in point.terms), known, np.inf
    for _ in range(200 + 20 * len(start)):
        x, gradient, lengths = point.x, point.gradient, region.lengths(point.x)
        if stale:
            hessian = np.sum([w * each.hessian(parts, _HESSIAN_ROWS) for w, each in point.parts], 0)
        elif hessian is None:
            hessian = np.diag(4 * (np.abs(gradient) * lengths).max() / lengths**2)
        assert hessian is not None
        target = step(x, gradient, with_ridge(hessian, gradient, lengths))
        least = tolerance * np.maximum(np.abs(x), 0.1 * lengths)
        if (better := _lower(point, target, least)) is None:
            return point, True
        if np.abs(better.x).max() > farthest:
            raise unbounded(point.terms[0].problem, better.x - start)
        if np.all(np.abs(better.x - x) <= least):
            return better, True
        moved = np.abs(better.x - x).max()
        # A Hessian costs more than a gradient, so it is kept while the steps shrink fast.
        stale, last = known and not (smooth and moved < last / 3), moved
        if not stale:
            hessian = _updated(hessian, better.x - x, better.gradient - gradient)
        point = better
    return point, False


def _lower(point: Point, target: Array, least: Array) -> Point | None:
    """Back off from `target` until the risk falls by a fair part of what its slope promised."""
    move = target - point.x
    slope, share = float(point.gradient @ move), 1.0
    while slope < 0:
        trial = point.moved(target if share == 1 else point.x + share * move)
        rise = trial.risk - point.risk
        if rise <= 1e-4 * share * slope:
            return trial
        if np.all(share * np.abs(move) <= least):
            break
        share *= min(max(share * slope / (2 * (share * slope - rise)), 0.1), 0.5)
    return None


def _updated(hessian: Array, move: Array, change: Array) -> Array:
    """The BFGS update, damped to stay positive definite (Powell 1978)."""
    pushed = hessian @ move
    expected, seen = move @ pushed, move @ change
    if not expected > 0:
        return hessian
    if seen < 0.2 * expected:
        share = 0.8 * expected / (expected - seen)
        change, seen = share * change + (1 - share) * pushed, 0.2 * expected
    return hessian - np.outer(pushed, pushed / expected) + np.outer(change, change / seen)
