"""Real actions, one number for each decision, found by search."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decision.optimisers.corners import bound_note, by_chance, cornered, stretched
from decision.optimisers.curvature import Kind, Shape, examine, fit_cubic, plainly_worse
from decision.optimisers.descent import FLAT, Minimum, minima, polish, with_neighbours
from decision.optimisers.lines import Ask, Line, Search, run_together
from decision.optimisers.scan import lines_of
from decision.optimisers.solution import Solution, with_rivals
from decision.problem import Problem
from posteriors import Estimate
from posteriors.accuracy.estimate import combined_dof

SMOOTHED_NOTE = (
    "The loss jumps, so the simulated risk is ragged. The action is the minimum of that risk "
    "smoothed over nearby actions."
)
SMOOTHED_RATE = 1 / 3


class _Found(NamedTuple):
    action: Estimate
    smoothed: bool = False
    cornered: bool = False


def search_method(problem: Problem, smoothed: bool) -> str:
    """Say how a search found the action and its error."""
    slopes = "analytic gradients" if problem.has_gradient else "differences on common draws"
    return f"global search, {'local cubic smoothing' if smoothed else slopes}"


def solve_scalars(problem: Problem) -> list[Solution]:
    """Search for every decision's action at once."""
    found = run_together([_solve(line) for line in lines_of(problem)], problem)
    risks = problem.estimates(np.array([each.action.value for each in found]))
    return [
        Solution(
            each.action,
            risk,
            search_method(problem, each.smoothed),
            rate=SMOOTHED_RATE if each.smoothed else problem.loss.rate,
        )
        for each, risk in zip(found, risks, strict=True)
    ]


def _solve(line: Line) -> Search[_Found]:
    # Passes over many draws are dear, so stop sooner and go on only if the NSE calls for it.
    precision = 1e-8 if line.sampling.size <= 2**15 else 1e-5
    found = yield from minima(line, precision)
    if not found:
        middle = line.clip(float(np.median(line.hints)) if len(line.hints) else 0.0)
        return _Found(Estimate(middle, 0.0).doubting(FLAT))
    best, tolerance = found[0], precision * found[0].width
    action, smoothed, at_corner = yield from _measure(line, best, tolerance)
    crowded = any(abs(rival.x - best.x) < 4 * best.width for rival in found[1:])
    if at_corner:
        crowded = not (yield from by_chance(line, best.x, best.width))
    if crowded and not (smoothed or line.convex):
        found = yield from with_neighbours(line, found, precision)
        if found[0] is not best:
            best = found[0]
            action, smoothed, _ = yield from _measure(line, best, tolerance)
    if not smoothed and not 100 * tolerance < action.nse < math.inf:
        action = replace(action, value=(yield from polish(line, best, tolerance)))
    same = 1e3 * tolerance + (4 * action.nse if smoothed and action.reliable else 0)
    rivals = []
    for rival in found[1:]:
        if abs(rival.x - best.x) > same and rival.risk < math.inf:
            gap = line.sampling.estimate((yield Ask([rival.x, best.x], [1, -1])).series)
            rivals.append((f"{rival.x:.4g}", gap))
    return _Found(with_rivals(action, rivals), smoothed)


def _measure(line: Line, best: Minimum, tolerance: float) -> Search[_Found]:
    x = best.x
    if line.sampling.exact:
        notes = line.sampling.notes + bound_note(x, line.low, line.high)
        return _Found(Estimate(x, 0.0, notes=notes))
    x, shape = yield from _examined(line, best, tolerance)
    if shape is None:
        return _Found((yield from cornered(line, x, best.width)), cornered=line.low < x < line.high)
    slope = line.sampling.estimate(shape.slopes, x, shape.fewest)
    curvature = shape.curvature
    if shape.kind is Kind.KINKED and 0 < slope.nse < math.inf:
        # A margin for too few clusters of draws holds for the curvature, which rests on the same.
        curvature *= line.sampling.nse(shape.slopes) / slope.nse
    action = replace(slope, nse=slope.nse / curvature, dof=combined_dof(slope.dof, shape.dof))
    if shape.kind is Kind.JUMPING:
        return _Found(action.noting(SMOOTHED_NOTE), smoothed=True)
    return _Found((yield from stretched(line, action, shape)))


def _examined(line: Line, best: Minimum, tolerance: float) -> Search[tuple[float, Shape | None]]:
    """The action and the risk's shape there; no shape on a bound or at a corner.

    If the loss jumps, Newton steps on a fitted cubic move the action, unless that is plainly worse.
    """
    x = best.x
    if not line.low < x < line.high:
        return x, None
    shape = yield from examine(line, x, best.risk, best.width / 4, 100 * tolerance)
    if shape is None or shape.kind is not Kind.JUMPING:
        return x, shape
    dof = shape.dof
    for remaining in (3, 2, 1, 0):
        window, move = shape.step, -line.sampling.mean(shape.slopes) / shape.curvature
        x = line.clip(x + min(max(move, -window / 2), window / 2))
        if not remaining or abs(move) < window / 5 or x in (line.low, line.high):
            break
        if (shape := (yield from fit_cubic(line, x, window))) is None:
            return best.x, None
    if (yield from plainly_worse(line, x, best.x, shape.curvature * shape.step**2)):
        return best.x, None
    return x, replace(shape, dof=dof) if line.low < x < line.high else None
