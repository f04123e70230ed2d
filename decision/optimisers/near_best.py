"""How far an action can move before it costs a given amount."""

import math

import numpy as np

from decision.optimisers.lines import Line, Search, risk_at, run_along, run_together
from decision.problem import Problem
from posteriors.arrays import Array


def near_best(problem: Problem, x: Array, limits: Array, steps: Array) -> Array:
    """The ends, shape (coordinates, 2), of the stretch round `x` with risk within `limits`.

    A coordinate of a vector moves with the others held still. `steps` are first guesses.
    """
    if problem.actions.coupled:
        parts, limit = range(len(x)), float(limits[0])
        return np.array([[_coupled_end(problem, x, limit, i, s) for s in (-1, 1)] for i in parts])
    lines = [Line.of(problem, position, np.zeros(0)) for position in range(len(x))]
    whole = not problem.actions.continuous
    searches = [
        _ends(*each, whole)
        for each in zip(lines, x, np.broadcast_to(limits, x.shape), steps, strict=True)
    ]
    if problem.count == len(x):
        return np.array(run_together(searches, problem))
    pairs = zip(searches, np.eye(len(x)), strict=True)
    return np.array([run_along(search, problem, x * (1 - axis), axis) for search, axis in pairs])


def _coupled_end(problem: Problem, x: Array, limit: float, position: int, side: int) -> float:
    """Go straight towards the allowed action that takes this coordinate farthest."""
    move = problem.actions.farthest(x, position, side) - x
    search = _end(Line(0.0, 1.0, problem.sampling), 0.0, limit, 0.01, whole=False)
    return float(x[position] + move[position] * run_along(search, problem, x, move))


def _ends(line: Line, x: float, limit: float, step: float, whole: bool) -> Search[list[float]]:
    ends = []
    for signed in (-step, step):
        ends.append((yield from _end(line, x, limit, signed, whole)))
    return ends


def _end(line: Line, x: float, limit: float, step: float, whole: bool) -> Search[float]:
    inner = x
    for _ in range(25):
        outer = line.clip(x + step)
        if (yield from risk_at(outer)) > limit:
            break
        if outer in (line.low, line.high):
            return outer
        inner, step = outer, 3 * step
    else:
        return line.clip(math.copysign(math.inf, step))
    for _ in range(64 if whole else 20):
        if abs(outer - inner) <= (1 if whole else 2e-3 * abs(outer - x)):
            break
        middle = (inner + outer) // 2 if whole else (inner + outer) / 2
        inner, outer = (inner, middle) if (yield from risk_at(middle)) > limit else (middle, outer)
    return inner
