"""A first, rough look along a line, to find the valleys worth descending."""

import math

import numpy as np

from decision.optimisers.lines import Ask, Line, Search
from decision.problem import Problem, spread_rows
from posteriors.arrays import Array

_GRID = 65
_HINTS = 25
_LADDER = 2.0 ** np.r_[-21:-5:3, -4:11, 12:22:3]
_MOST_TESTED = 12
_MOST_VALLEYS = 5
# Noise makes dips in a risk with jumps, and picking the deepest flatters them. Hence not 2.
_RIDGE_Z = 4.0


def typical_outcomes(problem: Problem, count: int = 512) -> list[Array]:
    """Some rows of each numeric variable that the loss uses."""
    outcome = problem.outcome
    rows = spread_rows(outcome.sampling, count)
    if problem.integrated and outcome.predictive:
        return [outcome.predictive.conditional(rows).simulate(np.random.default_rng(0))]
    variables = outcome.used() if problem.loss.plain else [outcome.variable]
    return [
        each.values[rows].astype(float) for each in variables if each.values.dtype.kind in "iuf"
    ]


def lines_of(problem: Problem) -> list[Line]:
    """One line for each coordinate, with quantiles of the outcomes as hints."""
    size = problem.axes.size
    hints = [np.zeros((0, size)) if problem.start is None else problem.start[None]]
    for values in typical_outcomes(problem)[:3]:
        own = values.shape[1:] == problem.axes.shape
        ordered = np.sort(values.reshape(-1, size if own else 1), axis=0)
        ranks = np.linspace(0, len(ordered) - 1, _HINTS).astype(int)
        hints.append(np.broadcast_to(ordered[ranks], (_HINTS, size)))
    return [Line.of(problem, *each) for each in enumerate(np.concatenate(hints).T)]


def scan_points(line: Line) -> Array:
    """The hints, even grids over them and over the range, and ladders out to any scale."""
    hints = line.hints if len(line.hints) else np.ones(1)
    ends = [end for end in (line.low, line.high) if math.isfinite(end)]
    least, most = hints.min(), hints.max()
    magnitude = max(-least, most) or 1.0
    if line.convex:
        points = [hints[::3], ends, [line.clip(least - magnitude), line.clip(most + magnitude)]]
    else:
        origin = line.clip(0.0)
        ladder = np.r_[-_LADDER, _LADDER] * magnitude
        points = [hints, ends, origin + ladder, np.linspace(2 * least - most, 2 * most - least, 16)]
        if len(ends) == 2:
            points.append(np.linspace(line.low, line.high, _GRID))
    if len(ends) == 1:
        points.append(ends[0] + max(abs(ends[0]), magnitude) * np.array([-1.0, 1.0]))
    together = np.unique(np.concatenate(points))
    return together[(line.low <= together) & (together <= line.high)]


def scan(points: Array) -> Search[Array]:
    """The rough risk at each point, or the full one where a few rows show nothing."""
    risks = (yield Ask(points, rough=True)).risks
    if risks.min() == risks.max():  # all depends on rare draws, or nothing on the action
        risks = (yield Ask(points)).risks
    return risks


def valleys(points: Array, risks: Array) -> Search[list[int]]:
    """The positions of the lowest local minima that a real ridge parts from all lower ones."""
    first = np.flatnonzero(np.r_[True, risks[1:] != risks[:-1]])  # a plateau counts once
    middle = (first + np.r_[first[1:], len(risks)] - 1) // 2
    levels = np.r_[np.inf, risks[first], np.inf]
    dips = middle[(levels[1:-1] < levels[:-2]) & (levels[1:-1] < levels[2:])]
    lowest, *others = dips[np.argsort(risks[dips], kind="stable")][:_MOST_TESTED].tolist()
    kept = [lowest]
    for dip in others:
        ridges = {k: min(dip, k) + int(risks[min(dip, k) : max(dip, k)].argmax()) for k in kept}
        lower = min(kept, key=lambda k: risks[ridges[k]])
        if len(kept) < _MOST_VALLEYS and (yield from parts(*points[[ridges[lower], dip, lower]])):
            kept.append(dip)
    return kept


def parts(ridge: float, *dips: float) -> Search[bool]:
    """Whether the rough risk is plainly higher at `ridge` than at each of the dips.

    Between two close points no draw may jump, which would make the noise look like nothing. So
    the noise is taken from the noisiest comparison.
    """
    heights, noise = [], 0.0
    for dip in dips:
        risks, series = yield Ask([ridge, dip], [1, -1], rough=True)
        if not np.isfinite(risks).all():
            return bool(risks[0] > risks[1])
        heights.append(risks[0] - risks[1] - 1e-12 * abs(risks[1]))
        noise = max(noise, series.std() / math.sqrt(len(series)))
    return bool(min(heights) > _RIDGE_Z * noise)
