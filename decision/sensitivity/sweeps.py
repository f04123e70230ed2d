"""How a decision moves with one number, and the value of that number at which it turns."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from decision.plain import plain
from decision.result import Decision
from decision.sensitivity.rows import decided, row_of
from decision.tables import readable
from posteriors import Estimate, InputError, WeightsError
from posteriors.errors import listing

_SCANNED = 9
_WIDE = 30  # values that span this ratio are spaced, and drawn, by their logs


@dataclass(frozen=True, eq=False)
class Sweep:
    """The outcome of `sweep`.

    Attributes
    ----------
    decisions
        By value. Values at which reweighting was declined are in `declined`, with the reason.
    """

    name: str
    values: list[Any]
    decisions: Mapping[Any, Decision]
    declined: Mapping[Any, str]

    @cached_property
    def table(self) -> pd.DataFrame:
        """The action and its risk at each value."""
        rows = [
            row_of(self.decisions[at]) if at in self.decisions else {"note": self.declined[at]}
            for at in self.values
        ]
        table = pd.DataFrame(rows, pd.Index(self.values, name=self.name))
        return table[sorted(table, key=lambda column: column == "note")]

    @property
    def logarithmic(self) -> bool:
        """Whether the values are spread more evenly by their logs."""
        values = np.array(self.values)
        if values.dtype.kind not in "iuf" or not 0 < _WIDE * values.min() <= values.max():
            return False
        return bool(np.median(values) < values.max() / 3)

    def to_dict(self) -> dict[str, Any]:
        """`table` as plain values that strict JSON can hold."""
        return plain(self.table)

    def plot(self) -> Any:
        """Draw the action against the value; gives the Figure."""
        from decision.sensitivity.plots import plot_sweep

        return plot_sweep(self)

    def __repr__(self) -> str:
        shown = readable(self.table.drop(columns="note", errors="ignore")).to_string()
        notes = self.table.get("note", pd.Series()).dropna()
        return "\n".join([shown, *(f"At {at}: {note}" for at, note in notes.items())])


def sweep(decide: Callable[[Any], Decision], values: Iterable[Any], name: str = "value") -> Sweep:
    """Make a decision at each value of something: a cost in the loss, or a prior's strength.

    Parameters
    ----------
    decide
        A function from the value to a result of `bayes_action` or `choose`. If it calls `reweight`
        and that declines, the value is left blank with the reason.
    name
        What to call the value in the table and the plot.

    Examples
    --------
    >>> from decision import LinLin, bayes_action
    >>> from posteriors import Draws
    >>> demand = Draws(range(1, 11), exact=True)
    >>> found = sweep(lambda c: bayes_action(LinLin(under=c, over=1), demand), [0.5, 3])
    >>> found.table["action"].tolist()
    [4.0, 8.0]
    """
    listed = list(dict.fromkeys(x.item() if isinstance(x, np.generic) else x for x in values))
    if not listed:
        raise InputError("values is empty; list at least one")
    decisions, declined = {}, {}
    for value in listed:
        try:
            decisions[value] = decided(decide, value)
        except WeightsError as error:
            declined[value] = str(error)
    if not decisions:
        raise WeightsError(f"at every value {declined[listed[0]]}")
    return Sweep(name, listed, decisions, declined)


def break_even(
    decide: Callable[[float], Decision], low: float, high: float, action: Any = None
) -> Estimate:
    """The value between `low` and `high` at which an action is best, or a choice flips.

    Parameters
    ----------
    decide
        As for `sweep`. It must use the same draws every time.
    action
        A continuous action, such as today's policy, for the value at which it is the Bayes action.
        Or a listed option, for the value at which it starts or stops being best; by default the
        one that is best at `low`.

    Examples
    --------
    >>> from decision import choose
    >>> from posteriors import Draws
    >>> def insure(premium):
    ...     return choose(losses=Draws({"bare": [0, 8], "insured": [premium] * 2}, exact=True))
    >>> break_even(insure, 0, 10)
    4 (NSE 0)
    """
    if not -math.inf < low < high < math.inf:
        raise InputError(f"low and high must be finite, with low first; got {low} and {high}")
    at = cache(lambda value: decided(decide, value))
    first = at(low)
    if first.problem.axes.indexes:
        raise InputError("a break-even value needs a single action; decide on one at a time")
    listed = first.settled is not None
    if action is None and not listed:
        raise InputError("pass action=, the policy that is to be best, such as today's")
    action = first.action if action is None else action
    grid = (np.geomspace if 0 < _WIDE * low <= high else np.linspace)(low, high, _SCANNED).tolist()
    target, bounds = action, first.problem.actions
    inward = 0 if listed else int(action == bounds.low[0]) - int(action == bounds.high[0])
    if inward:  # a bound is best over a whole range, which ends where the action leaves it
        target += inward * 1e-6 * max(abs(at(value).action - action) for value in grid)
    gap = cache(lambda value: (_margin if listed else _distance)(at(value), target))
    if listed and all(gap(value).value < 0 for value in grid):
        grid = sorted([*grid, _nearest_miss(gap, grid)])
    brackets = [
        (left, right)
        for left, right in pairwise(grid)
        if (gap(left).value >= 0) != (gap(right).value >= 0)
    ]
    if not brackets:
        seen = listing(dict.fromkeys(_brief(at(value).action) for value in grid), _SCANNED)
        raise InputError(
            f"there is no break-even value for {action} from {low:g} to {high:g}, where the best "
            f"actions are {seen}; try another range"
        )
    estimate = _root(gap, brackets[0], low, high, bool(inward))
    others = [f"between {left:.4g} and {right:.4g}" for left, right in brackets[1:]]
    return estimate.noting(*[f"There is another {listing(others)}."] * bool(others))


def _distance(result: Decision, action: float) -> Estimate:
    found = result.actions[0]
    return Estimate(result.action - action, result.nse, dof=found.dof, doubts=found.doubts)


def _margin(result: Decision, action: Any) -> Estimate:
    """How much less an option costs than the best of the others, with a paired NSE."""
    problem, contest = result.problem, result.solutions[0].contest
    assert contest is not None
    x = problem.actions.coordinates(action, problem.axes)
    rival = next((entry for entry in contest.entries if not np.array_equal(entry, x)), None)
    if rival is None:
        raise InputError("there is only one option, so the choice cannot flip")
    return problem.differences(rival, x)[0]


def _nearest_miss(gap: Callable[[float], Estimate], grid: list[float]) -> float:
    """Where an option does best beside its rivals, in case it wins between two scanned values."""
    from scipy.optimize import minimize_scalar

    at = int(np.argmax([gap(value).value for value in grid]))
    left, right = grid[max(at - 1, 0)], grid[min(at + 1, len(grid) - 1)]
    options = {"xatol": 1e-4 * (right - left)}
    return float(minimize_scalar(lambda v: -gap(v).value, bounds=(left, right), options=options).x)


def _root(
    gap: Callable[[float], Estimate],
    bracket: tuple[float, float],
    low: float,
    high: float,
    one_sided: bool,
) -> Estimate:
    """Where the gap is zero. Its NSE is the gap's, over the slope across that much error.

    If `one_sided`, the action rests on a bound to one side, and the slope is that of the other.
    """
    from scipy.optimize import brentq

    left, right = bracket
    root = float(brentq(lambda value: gap(value).value, left, right, xtol=1e-7 * (right - left)))
    if one_sided:
        free = max(bracket, key=lambda value: abs(gap(value).value))
        low, high = (low, root) if free < root else (root, high)
        left, right = sorted((root, free))
    found = gap(root + 1e-3 * (free - root) if one_sided else root)
    if not found.reliable or found.nse == 0:
        return Estimate(root, 0.0).doubting(*found.doubts)
    slope = (gap(right).value - gap(left).value) / (right - left)
    for _ in range(2):
        reach = 2 * found.nse / abs(slope)
        below, above = max(root - reach, low), min(root + reach, high)
        if not (slope := (gap(above).value - gap(below).value) / (above - below)):
            return Estimate(root, 0.0).doubting("The action is best over a whole range of values.")
    return Estimate(root, found.nse / abs(slope), dof=found.dof)


def _brief(action: Any) -> str:
    return f"{action:.4g}" if isinstance(action, float) else str(action)
