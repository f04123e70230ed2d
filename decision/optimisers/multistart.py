"""The local minima of the risk over a box of vector actions."""

import math
from typing import NamedTuple

import numpy as np

from decision.optimisers.descent import minima, refuse_infinite
from decision.optimisers.lines import Line, run_along
from decision.optimisers.scan import lines_of, parts, typical_outcomes
from decision.problem import Problem
from posteriors import InputError
from posteriors.arrays import Array

_MOST_STARTS = 16
_MOST_VALLEYS = 4
_RUNAWAY = 1e9  # in units that the risk's curvature makes natural


class Valley(NamedTuple):
    """A local minimum, with a natural length for each coordinate."""

    x: Array
    risk: float
    widths: Array


def local_minima(problem: Problem) -> list[Valley]:
    """Descend from the best starting point, and from any other that a ridge parts from it."""
    lines = lines_of(problem)
    starts = _starts(problem, lines)
    risks = problem.evaluate(starts, rough=True).risks[:, 0]
    found: list[Valley] = []
    for start in starts[np.argsort(risks)[: 1 if lines[0].convex else _MOST_STARTS]]:
        if len(found) < _MOST_VALLEYS and all(_parted(problem, start, each.x) for each in found):
            valley = descend(problem, *_sweep(problem, lines, start, stay=bool(found)))
            if all(_parted(problem, *_higher_first(valley, each)) for each in found):
                found.append(valley)
            elif valley.risk < found[0].risk:
                found[0] = valley
            found.sort(key=lambda each: each.risk)
    refuse_infinite(found[0].risk)
    return found


def _higher_first(first: Valley, second: Valley) -> tuple[Array, Array]:
    return (first.x, second.x) if first.risk > second.risk else (second.x, first.x)


def _starts(problem: Problem, lines: list[Line]) -> Array:
    low, high = problem.actions.low, problem.actions.high
    starts = [problem.actions.inside()[None]]
    if problem.start is not None:
        starts.append(problem.start[None])
    for values in typical_outcomes(problem, 48):
        if values.shape[1:] == problem.axes.shape:
            table = values.reshape(len(values), -1)
            starts += [np.median(table, axis=0)[None], table]
    if not lines[0].convex and np.isfinite(high - low).all():
        # A Latin hypercube, the same each time.
        strata = np.random.default_rng(0).permuted(np.tile(np.arange(64.0), (len(low), 1)), axis=1)
        starts.append(low + (high - low) * (strata.T + 0.5) / 64)
    return np.clip(np.concatenate(starts), low, high)


def _parted(problem: Problem, x: Array, lower: Array) -> bool:
    """Whether the risk rises on the way from `x` to a lower point."""
    ts = np.array([0.0, 0.25, 0.5, 0.75])
    risks = problem.evaluate(x + ts[:, None] * (lower - x), rough=True).risks[:, 0]
    ridge = ts[risks.argmax()]
    return bool(ridge) and run_along(parts(ridge, 0.0, 1.0), problem, x, lower - x)


def _sweep(problem: Problem, lines: list[Line], start: Array, stay: bool) -> tuple[Array, Array]:
    """Search each axis in turn, which finds the scale of each whatever its units."""
    x, widths = start.copy(), np.ones(len(start))
    for position, line in enumerate(lines):
        axis = np.eye(1, len(x), position)[0]
        origin = x * (1 - axis)
        try:
            found = run_along(minima(line, 1e-2), problem, origin, axis, rough=True)
        except InputError:  # the rows left out may be those that turn the risk upward
            if problem.risk(x) == math.inf:
                continue
            found = run_along(minima(line, 1e-2), problem, origin, axis)
        if found:
            best = min(found, key=lambda each: abs(each.x - x[position])) if stay else found[0]
            x[position], widths[position] = best.x, best.width
    return x, widths


def descend(problem: Problem, start: Array, widths: Array) -> Valley:
    """Run L-BFGS-B in units that give every axis a curvature of one."""
    from scipy.optimize import Bounds, minimize

    low, high = problem.actions.low, problem.actions.high
    base = problem.risk(start)
    if base == math.inf:
        return Valley(start, base, widths)
    scales, height = _natural_units(problem, start, widths)

    def place(u: Array) -> Array:
        return np.clip(start + scales * u, low, high)

    def objective(u: Array) -> float:
        rise = (problem.risk(place(u)) - base) / height
        if rise < 0 and np.abs(u).max() > _RUNAWAY:  # a line search may try such a step in vain
            raise InputError(
                "the risk has no minimum: it keeps falling as the action grows; check the sign of "
                "the loss, or bound the action with actions=Interval(lo, hi)"
            )
        return min(rise, 1e3)  # a wall of finite height lets the search back away from infinity

    def gradient(u: Array) -> Array:
        slopes = problem.evaluate([place(u)], gradient=True).risks[0]
        return np.nan_to_num(slopes * scales / height, posinf=0, neginf=0)

    bounds = Bounds((low - start) / scales, (high - start) / scales)
    u = minimize(
        objective,
        np.zeros(len(start)),
        jac=gradient if problem.has_gradient else "3-point",
        method="L-BFGS-B",
        bounds=bounds,
        options={"ftol": 1e-13, "gtol": 1e-8, "maxls": 12, "maxcor": 30, "maxfun": 10**5},
    ).x
    x = np.where(u <= bounds.lb, low, np.where(u >= bounds.ub, high, place(u)))
    return Valley(x, problem.risk(x), widths)


def _natural_units(problem: Problem, x: Array, widths: Array) -> tuple[Array, float]:
    """Steps along the axes that all change the risk by about the same height."""
    steps = np.diag(widths / 2)
    points = np.clip(
        np.vstack([x, x + steps, x - steps]), problem.actions.low, problem.actions.high
    )
    risks = problem.evaluate(points, rough=True).risks[:, 0]
    with np.errstate(invalid="ignore"):
        rises = np.abs(risks[1:] - risks[0]).reshape(2, -1).sum(axis=0)
    usable = (rises > 0) & (rises < np.inf)
    height = float(np.median(rises[usable])) if usable.any() else 1.0
    scales = widths / 2 * np.sqrt(height / np.where(usable, rises, height))
    return np.where(scales > 0, scales, 1.0), height
