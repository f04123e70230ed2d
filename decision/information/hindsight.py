"""The least loss in each row, had its outcome been known when the action was taken."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace

import numpy as np

from decision.actions import Choices, Interval
from decision.constrained.payoff import PayoffLoss
from decision.constrained.region import Region
from decision.constrained.simplex import Simplex
from decision.losses import Absolute, Linex, LinLin, Quadratic, ZeroOne
from decision.optimisers import solve
from decision.outcomes import OutcomeSource
from decision.problem import BLOCK, Problem, spread_rows
from decision.result import Decision
from posteriors import Estimate, InputError
from posteriors.accuracy import Sampling
from posteriors.arrays import Array, Rows
from posteriors.draws.convert import Contents

_BEST_AT_OUTCOME = (Absolute, Linex, LinLin, Quadratic, ZeroOne)
_GRID = 129
_REACH = 16.0  # an unbounded search goes sinh of this many short steps from the action
_MOST_HALVINGS = 40
_VECTOR_ROWS = 400
_ALL = slice(None)


def hindsight_gain(decision: Decision) -> Estimate:
    """The mean of what each row's best action gains over the decision's."""
    problem, notes = decision.problem, []
    if problem.source.fixed:
        loss = copy(problem.loss)
        loss.integrates = False  # the outcome is what would be known, and not just its parameters
        problem = replace(problem, loss=loss)
    else:
        known = "parameters" if problem.integrated else "parameters and random numbers"
        notes.append(f"The outcome depends on the action, so this values knowing its {known}.")
    sampling, taken = problem.outcome.sampling, problem.row_losses(decision.x)
    with np.errstate(all="ignore"):
        if isinstance(problem.loss, _BEST_AT_OUTCOME) and _can_match_outcome(problem):
            least = _at_outcome(problem)
        elif isinstance(problem.loss, PayoffLoss) and _bare_simplex(problem):
            least = _at_extremes(problem, problem.loss)
        elif problem.count == len(decision.x) and not problem.actions.coupled:
            least = np.column_stack(
                [_on_line(problem, decision, at) for at in range(problem.count)]
            )
        else:
            return _row_by_row(problem, decision, taken[:, 0]).noting(*notes)
    gains = [sampling.expectation(gain) for gain in np.maximum(taken - least, 0).T]
    gain = Estimate.stack(gains, problem.axes.arrange) if problem.separate else gains[0]
    return gain.noting(*notes)


def _can_match_outcome(problem: Problem) -> bool:
    """Whether the allowed action nearest to each outcome is the best one for it."""
    if not problem.source.fixed or type(problem.actions) is not Interval:
        return False
    unbounded = np.isinf(problem.actions.low).all() and np.isinf(problem.actions.high).all()
    return bool(problem.loss.elementwise or unbounded)


def _at_outcome(problem: Problem) -> Array:
    if not problem.loss.elementwise:
        return np.zeros((problem.sampling.size, 1))
    w, shape = problem.outcome.numbers, problem.axes.shape
    nearest = np.clip(w, problem.actions.low.reshape(shape), problem.actions.high.reshape(shape))
    return np.reshape(problem.loss(nearest, w), (len(w), -1))


def _bare_simplex(problem: Problem) -> bool:
    region = problem.actions
    bare = isinstance(region, Region) and isinstance(region.base, Simplex) and not region.names
    return bare and problem.source.fixed is not None


def _at_extremes(problem: Problem, loss: PayoffLoss) -> Array:
    """The loss is monotone in the payoff, so the parts are filled from the best to the worst."""
    actions, table = problem.actions, loss.table(problem.outcome.numbers)
    assert isinstance(actions, Region) and isinstance(actions.base, Simplex)
    spare, sign = actions.base.total - actions.low.sum(), np.sign(loss.slope(np.ones(1))) or -1
    payoffs = []
    for block in np.array_split(table, table.size // BLOCK + 1):
        order = np.argsort(sign * block, axis=1)
        filled = np.minimum((actions.high - actions.low)[order].cumsum(axis=1), spare)
        parts = actions.low[order] + np.diff(filled, prepend=0)
        payoffs.append(np.vecdot(parts, np.take_along_axis(block, order, axis=1)))
    return loss.of(np.concatenate(payoffs))[:, None]


def _on_line(problem: Problem, decision: Decision, position: int) -> Array:
    """Scan a grid, then halve its step round each row's best point.

    Rows at the same point are evaluated together, since a loss takes one action at a time.
    """
    place, count, open_ends = _line(problem, decision, position)

    def losses(t: float, rows: Rows) -> Array:
        x = decision.x.copy()
        x[position] = place(t)
        return problem.unfolded(x).of(rows)[:, position]

    sampling = problem.outcome.sampling
    least, where = np.full(sampling.size, np.inf), np.zeros(sampling.size)
    # Going outwards from the middle leaves a tie away from the ends.
    for t in sorted(range(count), key=lambda t: abs(t - count // 2)):
        values = losses(t, _ALL)
        np.putmask(where, values < least, t)
        np.fmin(least, values, out=least)
    taken = problem.row_losses(decision.x)[:, position]
    for end, inner in open_ends:
        rows = np.flatnonzero(where == end)
        if len(rows) and (losses(inner, rows) - least[rows]).max() > 1e-3 * np.ptp(taken):
            raise InputError(
                "in some draws the loss falls without limit as the action moves away, so perfect "
                "information has no finite value; bound it with actions=Interval(lo, hi)"
            )
    if isinstance(problem.actions, Choices):
        return least
    gains = np.maximum(taken - least, 0)
    enough = max(sampling.nse(gains) / 20, 1e-7 * sampling.mean(gains))
    for halving in range(1, _MOST_HALVINGS):
        if sampling.mean(_refine(losses, least, where, 0.5**halving)) <= enough:
            break
    return least


def _refine(
    losses: Callable[[float, Rows], Array], least: Array, where: Array, step: float
) -> Array:
    """Move each row by a step if that helps; gives a rough bound on what more could be gained."""
    room, order = np.zeros(len(least)), np.argsort(where)
    for rows in np.split(order, np.flatnonzero(np.diff(where[order])) + 1):
        centre, before = where[rows[0]], least[rows]
        below, above = losses(centre - step, rows), losses(centre + step, rows)
        better = np.fmin(below, above)
        where[rows] += (better < before) * np.where(better == below, -step, step)
        least[rows] = np.fmin(before, better)
        room[rows] = np.nan_to_num(np.abs(better - before), posinf=0)
    return room


def _line(
    problem: Problem, decision: Decision, position: int
) -> tuple[Callable[[float], float], int, list[tuple[int, int]]]:
    """The action at each grid position; their number; each unbounded end with its neighbour."""
    actions = problem.actions
    low, high = actions.low[position], actions.high[position]
    listed = isinstance(actions, Choices) or (not actions.continuous and high - low < _GRID)
    count = int(high - low) + 1 if listed else _GRID
    centre, step = decision.x[position], decision.steps()[position]

    def place(t: float) -> float:
        share = t / max(count - 1, 1)
        if np.isfinite(high - low):
            x = low + share * (high - low)
        else:
            x = centre + step * np.sinh(_REACH * (2 * share - 1))
        return min(max(x if actions.continuous else round(x), low), high)

    ends = {(0, 1): low, (count - 1, count - 2): high}
    return place, count, [end for end, bound in ends.items() if np.isinf(bound)]


def _row_by_row(problem: Problem, decision: Decision, taken: Array) -> Estimate:
    """Minimise over a vector action in each of some rows, one at a time."""
    actions, sampling = problem.actions, problem.outcome.sampling
    limited = isinstance(actions, Region) and actions.limits
    if limited or not actions.continuous or not problem.source.fixed:
        raise InputError(
            "perfect information is valued for a vector action only if it is continuous, has no "
            "limit on CVaR and does not move the outcome; list some actions with Choices"
        )
    rows = np.arange(sampling.size) if sampling.exact else spread_rows(sampling, _VECTOR_ROWS)
    search = _in_region if actions.coupled else _in_box
    gains = np.array([max(taken[row] - search(problem, decision, row), 0) for row in rows.tolist()])
    if len(rows) == sampling.size:
        return sampling.expectation(gains)
    some = Sampling(1, len(rows), doubts=sampling.doubts + sampling.weight_doubts)
    note = f"A vector action is searched for draw by draw, so only {len(rows)} draws were used."
    return some.estimate(gains).noting(note)


def _in_region(problem: Problem, decision: Decision, row: int) -> float:
    """The least loss in one row, by the solvers for constrained actions."""
    contents = problem.outcome.draws.contents
    variables = {name: each.take(slice(row, row + 1)) for name, each in contents.variables.items()}
    known = OutcomeSource(Contents(variables, Sampling(1, 1, exact=True), contents.named), 0)
    alone = replace(problem, source=known, outcome=known.at(None), start=decision.x)
    try:
        return float(solve(alone)[0].risk.value)
    except InputError as error:
        raise InputError(f"had draw {row + 1} been known, {error}") from error


def _in_box(problem: Problem, decision: Decision, row: int) -> float:
    """The least loss in one row, by a search that minds neither kinks nor jumps."""
    from scipy.optimize import Bounds, minimize

    actions, steps = problem.actions, 30 * decision.steps()
    bounds = Bounds((actions.low - decision.x) / steps, (actions.high - decision.x) / steps)

    def loss(u: Array) -> float:
        x = np.clip(decision.x + steps * u, actions.low, actions.high)
        return float(problem.unfolded(x).of(slice(row, row + 1))[0, 0])

    start = np.zeros(len(steps))
    simplex = np.vstack([start, np.diag(np.where(bounds.ub >= -bounds.lb, 1, -1))])
    settings = {"initial_simplex": simplex, "xatol": 1e-3, "fatol": np.inf, "adaptive": True}
    found = minimize(loss, start, method="Nelder-Mead", bounds=bounds, options=settings)
    if not found.success:
        raise InputError(
            "in some draws the loss has no minimum that a search can find, so perfect "
            "information may have no finite value; bound it with actions=Interval(lo, hi)"
        )
    return float(found.fun)
