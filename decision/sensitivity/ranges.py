"""The range of a continuous Bayes action over a density ratio class of priors.

Some prior levels the risk at an action if the slopes of the losses there can be weighted to a mean
of zero. The range ends where even the most extreme weights leave the risk rising outwards.
"""

import math
from functools import cache

import numpy as np

from decision.optimisers.corners import bound_note
from decision.problem import ROUGH_ROWS, spread_rows
from decision.result import Decision
from posteriors import Bounds, Estimate
from posteriors.arrays import Array
from posteriors.revision.bounds import tilted

_MOST_DOUBLINGS = 60
_GRID = 41


def action_bounds(decision: Decision, r: float) -> Bounds:
    """The least and greatest Bayes actions of a scalar decision."""
    step = _step(decision)
    ends = [_end(decision, r, step, side) for side in (-1, 1)]
    return _with_distant_minima(decision, r, Bounds(*ends))


def _slopes(decision: Decision, x: float, step: float) -> Array:
    problem = decision.problem
    left, right = max(x - step, problem.actions.low[0]), min(x + step, problem.actions.high[0])
    before, after = (problem.row_losses(np.array([at]))[:, 0] for at in (left, right))
    with np.errstate(invalid="ignore"):
        return (after - before) / (right - left or 1.0)


def _step(decision: Decision) -> float:
    """A short step for differences, or one that takes in many draws if the loss jumps."""
    sampling, wide = decision.problem.outcome.sampling, float(decision.steps()[0])
    if sampling.exact:
        return wide / 1e5
    squares = [sampling.mean(_slopes(decision, decision.x[0], h) ** 2) for h in (wide, wide / 64)]
    steady = squares[0] / 3 <= squares[1] <= 3 * squares[0]
    return wide / 64 if steady else wide / 3


def _end(decision: Decision, r: float, step: float, side: int) -> Estimate:
    from scipy.optimize import brentq

    sampling, actions = decision.problem.outcome.sampling, decision.problem.actions
    low, high = float(actions.low[0]), float(actions.high[0])

    def pulls(x: float) -> Array:
        return tilted(-side * _slopes(decision, x, step), r)

    @cache
    def pull(x: float) -> float:
        """Positive while some prior would gain by going further out."""
        return max(float(np.nan_to_num(sampling.mean(pulls(x)), nan=-np.inf)), -1e300)

    inner = outer = float(decision.x[0])
    reach = float(decision.steps()[0])
    if pull(inner) <= 0:  # the class is so narrow that the end is within the action's own error
        inner = min(max(inner - side * reach, low), high)
        if pull(inner) <= 0:
            return Estimate(outer, decision.nse, doubts=decision.actions[0].doubts)
    for _ in range(_MOST_DOUBLINGS):
        if pull(outer) <= 0:
            break
        if outer == (high if side > 0 else low):
            return Estimate(outer, 0.0, notes=tuple(bound_note(outer, low, high)))
        inner, outer, reach = outer, min(max(outer + side * reach, low), high), 2 * reach
    else:
        return Estimate(side * math.inf, 0.0, notes=("Some priors give no Bayes action at all.",))
    x = float(brentq(pull, inner, outer, xtol=step / 100))
    found = sampling.estimate(pulls(x), x)
    if not found.reliable or found.nse == 0:
        return found
    # The slope comes from a span that moves the pull by a few of its own errors, as for a quantile.
    width = step
    for _ in range(_MOST_DOUBLINGS):
        left, right = max(x - width, low), min(x + width, high)
        if (fall := abs(pull(right) - pull(left))) > 3 * found.nse or (left, right) == (low, high):
            break
        width *= min(max(4 * found.nse / (fall or 1e-300), 1.5), 8)
    nse = found.nse * (right - left) / fall if fall else math.inf
    return Estimate(x, nse, dof=found.dof, notes=found.notes)


def _with_distant_minima(decision: Decision, r: float, near: Bounds) -> Bounds:
    """Widen the range to any far action that no other beats under every prior."""
    problem = decision.problem
    low, high = problem.actions.low[0], problem.actions.high[0]
    if problem.loss.convex or not 0 < high - low < math.inf:
        return near
    sampling, (grid, gap) = problem.outcome.sampling, np.linspace(low, high, _GRID, retstep=True)
    rows = spread_rows(sampling, 2 * ROUGH_ROWS)
    spread = len(rows) < sampling.size or sampling.weights is None
    shares = np.full(len(rows), 1 / len(rows)) if spread else sampling.weights
    points = np.r_[grid, near.lower.value, near.upper.value, decision.x]
    with np.errstate(all="ignore"):
        losses = np.array([problem.unfolded(np.array([x])).of(rows)[:, 0] for x in points])
        stands = [not np.any(tilted(losses - own, r) @ shares < 0) for own in losses[:_GRID]]
    # Only an action beyond one that is beaten can belong to another valley of the risk.
    stands = np.array(stands) & np.isfinite(losses[:_GRID]).all(axis=1)
    ends = []
    for end, side in zip(near, (-1, 1), strict=True):
        beyond = np.flatnonzero(side * (grid - end.value) > 0)[::side]
        far = beyond[stands[beyond] & (np.cumsum(~stands[beyond]) > 0)]
        if len(far):
            note = (
                f"Actions near the best reach only {end.value:.5g}, but under some priors a "
                f"distant one, as far as {grid[far[-1]]:.5g}, may do better."
            )
            inside = 0 < far[-1] < _GRID - 1
            end = Estimate(float(grid[far[-1]]), float(gap) / 2 * inside, notes=(note,))
        ends.append(end)
    return Bounds(*ends)
