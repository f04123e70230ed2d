"""Choose a solver for a constrained problem, check its answer, and measure its errors."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from decision.actions import Interval
from decision.constrained.accuracy import LocalModel
from decision.constrained.convex import Total
from decision.constrained.descent import Stepper, descend, stepper
from decision.constrained.differences import Stencil
from decision.constrained.objective import Point, Term
from decision.constrained.payoff import PowerUtility
from decision.constrained.program import Program
from decision.constrained.refusals import SolverFailed, Unbounded, solver_failed, unbounded
from decision.constrained.region import Region
from decision.constrained.scenarios import least_linear_risk
from decision.constrained.simplex import Simplex, nearest_with_total
from decision.constrained.units import in_even_units
from decision.losses.base import Sum
from decision.optimisers.solution import Solution, with_rivals
from decision.problem import Problem
from posteriors import Estimate, InputError
from posteriors.arrays import Array
from posteriors.errors import listing

# Past this many kinks, a built-in loss is so nearly smooth that descent is the better solver.
_MOST_KINKS = 10_000
_PAIRS_OF_STARTS = 2
_LEAST_SLOPE = 1e-130


def constrain(problem: Problem, constraints: Any, separate: bool) -> Problem:
    """The problem with a `Region` as its actions, if it is one for the solvers here."""
    actions, loss = problem.actions, problem.loss
    tied = constraints is not None or actions.coupled
    if not (tied or (loss.programmed and actions.continuous and not problem.separate)):
        return problem
    if not (isinstance(actions, Interval) and actions.continuous):
        raise InputError(
            f"constraints= needs continuous actions, not {actions}; list the actions that are "
            "allowed as Choices, or use an Interval and round the answer"
        )
    if separate:
        raise InputError(
            "constraints tie the parts into one decision; drop separate=True, and sum the loss "
            "over its last axis"
        )
    if loss.notes:
        raise InputError(f"{loss} has no gradient to follow under constraints; use another loss")
    if loss.elementwise:
        problem = replace(problem, loss=Total(loss, problem.axes.size), separate=False)
    for term in Term.split(problem):
        utility = term.problem.loss
        assumed = isinstance(utility, PowerUtility) and utility.wealth is None
        if assumed and isinstance(actions, Simplex) and actions.total != 1:
            raise InputError(
                f"the parts add up to {actions.total:g}, so {utility} needs the wealth before any "
                f"return: wealth={actions.total:g} if all of it is invested"
            )
    notes = problem.notes
    stated, labels = actions.axes, problem.axes.labels()
    positional = callable(constraints) or loss.plain
    if positional and stated and stated.labelled and stated.labels() != labels:
        notes += (
            f"Your functions got the action in the outcome's order, {listing(labels)}, and not in "
            "that of the actions. If they index it by position, check that they mean this order.",
        )
    region = Region(problem, constraints)
    region.even = in_even_units(problem, region)
    return replace(problem, actions=region, notes=notes)


def solve_constrained(problem: Problem) -> Solution:
    """Minimise over a `Region` by the most exact method that the loss allows."""
    assert isinstance(problem.actions, Region)
    region = (problem.actions.even or problem.actions).for_problem(problem)
    units = region.units
    first = None if problem.start is None else problem.start / units
    problem = replace(problem, actions=region, start=first)
    terms = Term.split(problem)
    start = _start(problem, terms, region)
    rivals: list[Point] = []
    if not (problem.loss.convex or all(term.payoff or term.has_expression for term in terms)):
        start, *rivals = _valleys(start, region)
    model, method = _minimised(start, region)
    x = model.x
    _require_felt(model.point)
    action, cov, gap = model.errors()
    action = replace(action, value=action.value * units, nse=action.nse * units)
    for (limit, _), reading in zip(region.limits.values(), model.limits, strict=True):
        limit.cvar.fitted(problem.outcome).vet(problem.action(x), problem.outcome)
        reached = reading.estimate
        verb = "binds" if limit.bound - reached.value < 1e-5 * reading.magnitude else "is slack"
        action = action.noting(f"The limit {limit} {verb}, at {repr(reached).splitlines()[0]}.")
    gaps = [
        (np.array2string(rival.x * units, precision=4), problem.differences(rival.x, x)[0])
        for rival in rivals
    ]
    if not problem.axes.indexes:
        action = _as_scalar(action)
    action = with_rivals(action, gaps)
    return Solution(
        action, _risk(problem, model.point), method, cov * np.outer(units, units), gap=gap
    )


def _minimised(start: Point, region: Region) -> tuple[LocalModel, str]:
    if all(map(_programmable, start.terms)):
        try:
            return _exactly(start, region)
        except SolverFailed:
            # Units inside a cvxpy expression are out of reach, but descent does not mind them.
            if start.risk == np.inf or all(term.linear for term in start.terms):
                raise
    known = all(term.payoff for term in start.terms)
    return _by_descent(start, region), "Newton's method" if known else "quasi-Newton descent"


def _programmable(term: Term) -> bool:
    problem = term.problem
    many = problem.sampling.size * problem.axes.size > _MOST_KINKS and not problem.sampling.exact
    return term.has_expression and not (many and isinstance(problem.loss, Total))


def _start(problem: Problem, terms: list[Term], region: Region) -> Point:
    """An allowed action with a finite risk."""
    guesses = [region.base.inside(), np.zeros(len(region.low))]
    if any(term.payoff and not term.linear for term in terms):
        guesses.reverse()  # holding nothing cannot exhaust wealth
    for guess in guesses if problem.start is None else [problem.start, *guesses]:
        point = Point(terms, _nearest(region, guess))
        if point.risk < np.inf:
            return point
    if all(map(_programmable, terms)):
        return point
    raise InputError(
        f"{problem.loss} is infinite or NaN for some draw at the first actions tried, such as "
        f"{problem.action(point.x)}; pass a start= at which it is finite, and check that returns "
        "are fractions, not percentages"
    )


def _nearest(region: Region, x: Array) -> Array:
    if region.names:
        return Program(region, region.size).nearest(x)
    if isinstance(region.base, Simplex):
        return nearest_with_total(x, region.low, region.high, region.base.total)
    return np.clip(x, region.low, region.high)


def _exactly(start: Point, region: Region) -> tuple[LocalModel, str]:
    tails = sum(term.level is not None for term in start.terms)
    linear = all(term.linear for term in start.terms) and not (region.curved or region.limits)
    try:
        if not (linear and tails <= 1):
            return _by_cvxpy(start, region), "exact: convex program"
        if tails and np.isfinite(region.high - region.low).all():
            start = descend(start, region, stepper(region, start.x), 0.02)[0]
        x = least_linear_risk(start.terms, region, start.x)
        return _model(start.moved(x), region, np.zeros(0)), "exact: linear program"
    except Unbounded:
        raise _runaway(start, region) from None


def _by_cvxpy(point: Point, region: Region) -> LocalModel:
    for _ in range(3):  # the units come from the action, so solve again if they were far out
        program = Program(region, size := region.lengths(point.x).max())
        before, point = point, point.moved(program.least_risk(point))
        sizes = region.lengths(point.x).max() / size, point.magnitude / (before.magnitude or 1)
        if all(1e-2 < ratio < 1e3 or ratio == 0 for ratio in sizes):
            break
    model = _model(point, region, program.multipliers)
    if not region.limits and _improved(model, 1e-5):
        raise solver_failed("Clarabel stopped short of the minimum")
    return model


def _model(point: Point, region: Region, multipliers: Array) -> LocalModel:
    if name := region.broken(point.x):
        raise solver_failed(f"the solver's action does not meet {name}")
    if not np.isfinite(point.risk):
        raise solver_failed("the risk at the solver's action is not finite")
    return LocalModel(point, region, multipliers)


def _by_descent(point: Point, region: Region) -> LocalModel:
    """Descend, and go on from wherever the local model finds something better."""
    step, hessian = stepper(region, point.x), None
    known = all(term.payoff for term in point.terms)
    for _ in range(12):
        point, arrived = descend(point, region, step, 1e-4 if known else 1e-7, hessian)
        if not known:
            _require_continuous(point)
        model = _model(point, region, _multipliers(step))
        if not arrived:
            break
        smooth = known and not any(term.level for term in point.terms)
        if smooth and (region.limits or _level(model)):
            return model
        if (better := _improved(model, 1e-9, step)) is None:
            if smooth:
                raise solver_failed("rounding hides the changes in the risk")
            return model
        point, hessian = better, None
    raise solver_failed("the descent did not converge")


def _level(model: LocalModel) -> bool:
    """Whether the slope that is left would move the action by next to nothing."""
    return bool(np.all(np.abs(model.newton) <= 1e-3 * model.lengths))


def _multipliers(step: Stepper) -> Array:
    program = getattr(step, "__self__", None)
    return np.zeros(0) if program is None else program.multipliers


def _improved(model: LocalModel, tolerance: float, step: Stepper | None = None) -> Point | None:
    """A better action than the model's, unless any gain is lost in rounding or in the NSE."""
    point, least = model.point, tolerance * model.point.magnitude
    if not model.movable.size:
        return None
    _, moves, costs = model.reruns
    if not model.sampling.exact:
        least = max(least, 0.02 * np.nanmean(costs))
    moves = np.nan_to_num(
        np.vstack([model.newton, model.newton + moves[:6], moves[-6:] + model.newton])
    )
    if step and model.region.limits:  # those moves keep the limits only to first order
        moves = step(point.x, point.gradient, model.hessian)[None] - point.x
    trials = (
        point.moved(model.region.tidied(point.x + share * move))
        for move in moves
        for share in (1, 0.2, 0.01)
    )
    return next((trial for trial in trials if trial.risk < point.risk - least), None)


def _require_continuous(point: Point) -> None:
    for term in point.terms:
        if not term.problem.loss.convex and Stencil(term.problem, point.x).jumps():
            raise InputError(
                f"{term.problem.loss} jumps as the action moves, so it has no gradient to follow. "
                "Smooth the jump (a logistic curve in place of w > a), pass a predictive "
                "distribution to a built-in loss, or compare listed actions with Choices"
            )


def _require_felt(point: Point) -> None:
    """Refuse a utility so near its ceiling that its slopes, or their squares, round to zero."""
    for _, reading in point.parts:
        term = reading.term
        if term.payoff and not term.linear and np.abs(reading.slopes[0]).max() < _LEAST_SLOPE:
            raise InputError(
                f"{term.problem.loss} rounds to zero in every draw, so actions cannot be compared; "
                "take any sure amount out of the outcomes, or state them in larger units"
            )


def _valleys(start: Point, region: Region) -> list[Point]:
    """The distinct local minima reached from a few starts, best first."""
    _require_continuous(start)
    step, rng = stepper(region, start.x), np.random.default_rng(0)
    found = [descend(start, region, step, 1e-5)[0]]
    lengths = np.where(
        np.isfinite(width := region.high - region.low), width, region.lengths(start.x)
    )
    pulls = rng.standard_normal((_PAIRS_OF_STARTS, len(lengths)))
    for pull in [*pulls, *-pulls]:
        far = step(start.x, 2 * pull / lengths, np.diag(1 / lengths**2))
        point = start.moved(start.x + 0.9 * (far - start.x))
        # Where the risk has no ridge between a start and a minimum, that start adds nothing.
        if point.risk < np.inf and all(point.risk < o.risk or _ridge(point, o) for o in found):
            found.append(descend(point, region, step, 1e-5)[0])
    found.sort(key=lambda point: point.risk)
    return [point for i, point in enumerate(found) if all(_ridge(point, o) for o in found[:i])]


def _ridge(first: Point, second: Point) -> bool:
    """Whether the risk rises and then falls along the line between two actions."""
    between = [first.moved(first.x + t * (second.x - first.x)).risk for t in (0.05, 0.3, 0.6, 0.9)]
    rises = np.diff([first.risk, *between, second.risk])
    slack = 1e-9 * first.magnitude
    peaked = np.maximum.accumulate(rises > slack)[:-1] & (rises[1:] < -slack)
    return bool(peaked.any())


def _runaway(start: Point, region: Region) -> InputError:
    """Find which parts run away, by solving within a large box."""
    reach = 1e3 * region.lengths(start.x).max()
    boxed = region.within(start.x - reach, start.x + reach)
    with suppress(Unbounded):
        move = Program(boxed, reach).least_risk(start) - start.x
        if np.abs(move).max() > 0.99 * reach:
            return unbounded(start.terms[0].problem, move)
    return solver_failed("the solver took a bounded problem to be unbounded")


def _risk(problem: Problem, point: Point) -> Estimate:
    if not isinstance(problem.loss, Sum):
        return point.parts[0][1].estimate
    # Beside a mean, a CVaR's few draws would look like a heavy tail, so the terms are judged apart.
    sampling, (series,) = problem.series(point.x)
    doubts = [doubt for _, reading in point.parts for doubt in reading.estimate.doubts]
    return sampling.estimate(series, tails=False).doubting(*doubts[:1])


def _as_scalar(action: Estimate) -> Estimate:
    names = ("value", "nse", "rne", "dof")
    return replace(action, **{name: np.ravel(getattr(action, name))[0] for name in names})
