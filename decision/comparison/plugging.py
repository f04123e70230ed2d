"""The action that takes an estimate for the truth, and what that costs."""

import html
import math
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from decision.constrained.region import Region
from decision.optimisers import solve
from decision.outcomes import Outcome, OutcomeSource
from decision.plain import plain
from decision.result import Decision
from decision.tables import readable
from posteriors import Draws, Estimate, InputError
from posteriors.accuracy import Sampling
from posteriors.arrays import Array, Seed
from posteriors.draws import Variable
from posteriors.draws.convert import Contents
from posteriors.errors import listing

_BATCHES = 24
_MOST_ROWS = 20


@dataclass(frozen=True, eq=False)
class PlugIn:
    """The plug-in action beside the Bayes action. `plug_in` makes these.

    Attributes
    ----------
    bayes, naive
        The decisions under the posterior, and with the estimate taken for the truth. So
        ``naive.risk`` is what plugging in promises.
    cost
        How much worse the plug-in action does than the Bayes action, under the posterior.
    """

    bayes: Decision
    naive: Decision
    cost: Estimate

    @property
    def action(self) -> Any:
        """The plug-in action."""
        return self.naive.action

    @property
    def risk(self) -> Any:
        """Its expected loss under the posterior, or its expected utility."""
        return self.bayes.risk + self.bayes.sign * self.cost.value

    @property
    def notes(self) -> tuple[str, ...]:
        """Why the cost has no NSE, if it has none."""
        return self.cost.doubts

    @cached_property
    def table(self) -> pd.DataFrame:
        """Both actions, with one row for each separate decision or each part of a single one."""
        table = self.bayes.to_frame()[["action", "nse"]].set_axis(["bayes", "bayes_nse"], axis=1)
        table["plug_in"] = self.naive.to_frame()["action"].to_numpy()
        if not self.bayes.problem.actions.continuous:
            del table["bayes_nse"]
        if self.bayes.problem.count == len(table):
            table["cost"], table["cost_nse"] = np.ravel(self.cost.value), np.ravel(self.cost.nse)
        return table if self.bayes.problem.axes.indexes else table.reset_index(drop=True)

    def to_dict(self) -> dict[str, Any]:
        """The comparison as plain values that strict JSON can hold."""
        bayes, naive = self.bayes, self.naive
        return plain(
            {
                "bayes": {"action": bayes.action, "nse": bayes.nse, "risk": bayes.risk},
                "plug_in": {"action": naive.action, "promised": naive.risk, "risk": self.risk},
                "cost": self.cost,
                "notes": self.notes,
            }
        )

    def _remarks(self) -> list[str]:
        lines = [f"Note: {note}" for note in self.notes]
        if (left := len(self.table) - _MOST_ROWS) > 0:
            lines.insert(0, f"... and {left:,} more: see table")
        if self.bayes.problem.separate:
            return lines
        what = "an expected utility" if self.bayes.sign < 0 else "a risk"
        verdict = (
            f"Plugging in costs {repr(self.cost).splitlines()[0]}. It promises {what} of "
            f"{self.naive.risk:.4g} and has {self.risk:.4g}, against the Bayes action's "
            f"{self.bayes.risk:.4g}."
        )
        return [verdict, *lines]

    def __repr__(self) -> str:
        labelled = bool(self.bayes.problem.axes.indexes)
        shown = readable(self.table.head(_MOST_ROWS)).to_string(index=labelled)
        return "\n".join([shown, *(textwrap.fill(line, 100) for line in self._remarks())])

    def _repr_html_(self) -> str:
        labelled = bool(self.bayes.problem.axes.indexes)
        shown = readable(self.table.head(_MOST_ROWS)).to_html(index=labelled, border=0)
        return "\n".join([shown, *(f"<p>{html.escape(line)}</p>" for line in self._remarks())])


def plug_in(decision: Decision, estimate: Any = None, *, rng: Seed = None) -> PlugIn:
    """Solve a decision again with an estimate taken for the truth, and price the difference.

    Parameters
    ----------
    decision
        What `bayes_action` gave.
    estimate
        What takes the outcome's place: its value, as a number or by label, or whatever
        `bayes_action` takes, made from `classical_fit` in the same way as the outcome was from the
        fit. By default, the outcome's posterior mean.
    rng
        Seeds any outcomes that have to be simulated here.

    Examples
    --------
    >>> from decision import LinLin, bayes_action
    >>> order = bayes_action(LinLin(under=3, over=1), Draws(range(1, 11), exact=True))
    >>> naive = plug_in(order)
    >>> naive.action, naive.cost
    (5.5, 1.3 (NSE 0))
    """
    if not isinstance(decision, Decision):
        raise InputError(f"plug_in takes the result of bayes_action, got {type(decision).__name__}")
    decision.require_current()
    problem = decision.problem
    if estimate is not None:
        naive = _decide(decision, _as_outcome(estimate, problem.outcome), rng)
        return PlugIn(decision, naive, _with_error_of_action(decision, naive))
    naive = _decide(decision, mean_outcome(decision), rng)
    return PlugIn(decision, naive, _with_error_of_mean(decision, naive))


def mean_outcome(decision: Decision) -> Draws:
    """The posterior mean of a decision's outcome, as if it were certain."""
    problem = decision.problem
    if problem.source.fixed is None:
        raise InputError(
            "this outcome depends on the action, so say what takes its place, as in "
            "plug_in(decision, lambda a: classical.predictive(...)) with classical = "
            "classical_fit(fit)"
        )
    values = _values(problem.outcome)
    means = {name: _average(problem.sampling, each.values) for name, each in values.items()}
    return _certain(means, values, problem.outcome.named)


def _decide(decision: Decision, outcome: Any, rng: Seed = None) -> Decision:
    """The same problem for another outcome."""
    problem, source = decision.problem, OutcomeSource(outcome, rng)
    reference = source.at(problem.action(decision.x))
    _require_alike(reference, problem.outcome)
    other = replace(problem, source=source, outcome=reference, notes=())
    try:
        return _preferring_estimate(Decision(other, solve(other)))
    except InputError as error:
        raise InputError(f"with the estimate taken for the truth, {error}") from error


def _action_at(decision: Decision, sure: Draws) -> Array:
    """The best action for a sure outcome. A mean or a quantile of that is the outcome itself."""
    loss, actions = decision.problem.loss, decision.problem.actions
    boxed = actions.continuous and not isinstance(actions, Region)
    if loss.exact_method and loss.elementwise and boxed:
        return np.clip(sure.values.ravel(), actions.low, actions.high)
    return _decide(decision, sure).x


def _preferring_estimate(naive: Decision) -> Decision:
    """Of equally good actions, such as all within a radius of a sure outcome, take the outcome."""
    problem, outcome = naive.problem, naive.problem.outcome
    sure = problem.source.fixed and outcome.sampling.size == 1 and not outcome.predictive
    scalars = not problem.loss.plain and problem.count == len(naive.x) == outcome.axes.size
    if not (sure and scalars and problem.actions.continuous):
        return naive
    x = np.clip(outcome.numbers.ravel(), problem.actions.low, problem.actions.high)
    chosen = np.where(_risks(naive, x) <= _risks(naive, naive.x), x, naive.x)
    pairs = zip(naive.solutions, chosen.tolist(), strict=True)
    return Decision(problem, [replace(each, action=Estimate(a, 0.0)) for each, a in pairs])


def _require_alike(given: Outcome, wanted: Outcome) -> None:
    def form(outcome: Outcome) -> str:
        if outcome.named:
            return "named draws"
        return (
            f"values for {listing(outcome.axes.labels())}" if outcome.axes.indexes else "a number"
        )

    same = given.named == wanted.named and (
        given.named
        or given.axes.labels() == wanted.axes.labels()
        or (given.axes.shape == wanted.axes.shape and not given.axes.labelled)
    )
    if not same:
        raise InputError(
            f"the outcome is {form(wanted)} but the estimate is {form(given)}; make the estimate "
            "in the same way as the outcome, as in classical_fit(fit).draws[name]"
        )


def _values(outcome: Outcome) -> dict[str, Variable]:
    """The variables that the loss reads; for a predictive, its mean given each draw."""
    if outcome.predictive:
        return {"outcome": Variable(outcome.predictive.conditional().mean(), outcome.axes)}
    variables = outcome.draws.contents.variables
    if outcome.named and (used := list(outcome.mapping.used)):
        wanted = {key.partition("[")[0].strip().casefold() for key in used}
        variables = {
            name: each
            for name, each in variables.items()
            if name.partition("[")[0].strip().casefold() in wanted
        }
    return {name: Variable(each.numbers(name), each.axes) for name, each in variables.items()}


def _average(sampling: Sampling, values: Array) -> Array:
    return np.average(values, axis=0, weights=sampling.weights)


def _certain(point: Mapping[str, Any], like: Mapping[str, Variable], named: bool) -> Draws:
    variables = {name: Variable(np.asarray(point[name])[None], like[name].axes) for name in point}
    return Draws(Contents(variables, Sampling(1, 1, exact=True), named))


def _as_outcome(estimate: Any, outcome: Outcome) -> Any:
    """A plain value as a certain outcome; anything else as it is."""
    if not isinstance(estimate, Mapping | pd.Series | np.ndarray | np.number | list | float | int):
        return estimate
    if not outcome.named:
        value = outcome.axes.spread(estimate, "the estimate")
        return _certain({"outcome": value}, {"outcome": Variable(value, outcome.axes)}, False)
    if not isinstance(estimate, Mapping | pd.Series):
        raise InputError(
            f"the outcome has names ({listing(outcome.draws.names)}), so the estimate is a dict"
        )
    variables, point = _values(outcome), {}
    for name, variable in variables.items():
        elements = variable.axes.names(name)
        if name in estimate:
            point[name] = variable.axes.spread(estimate[name], f"the estimate of {name}")
        elif any(each in estimate for each in elements):
            point[name] = np.reshape(
                [estimate.get(each, np.nan) for each in elements], variable.axes.shape
            )
        else:
            raise InputError(f"the estimate has no value for {name}, which the loss uses; add one")
    return _certain(point, variables, True)


def _risks(decision: Decision, x: Array) -> Array:
    return decision.problem.evaluate([x]).risks[0]


def _cost(decision: Decision, gaps: list[Estimate]) -> Estimate:
    arrange = decision.problem.axes.arrange if decision.problem.separate else lambda one: one[0]
    return Estimate.stack(gaps, arrange)


def _with_error_of_action(decision: Decision, naive: Decision) -> Estimate:
    """The paired regret, allowing for the plug-in action's own NSE if it was simulated.

    The Bayes action's error adds nothing to first order, because the risk is level there.
    """
    problem = decision.problem
    gaps = problem.differences(naive.x, decision.x)
    errors = np.ravel(naive.nse)
    variances = np.zeros(problem.count)
    if problem.actions.continuous and np.isfinite(errors).all() and errors.any():
        moves = errors[None]
        if not problem.separate:
            sizes, axes = np.linalg.eigh(np.atleast_2d(naive.cov))
            moves = (axes * np.sqrt(np.maximum(sizes, 0))).T
        for move in moves:
            ends = [problem.actions.tidied(naive.x + each) for each in (move, -move)]
            variances += ((_risks(decision, ends[0]) - _risks(decision, ends[1])) / 2) ** 2
    pairs = zip(gaps, variances, strict=True)
    return _cost(decision, [replace(gap, nse=math.sqrt(gap.nse**2 + more)) for gap, more in pairs])


def _with_error_of_mean(decision: Decision, naive: Decision) -> Estimate:
    """The paired regret, allowing for the error of the mean, which the same draws made.

    Each batch of draws pulls the mean its own way. Solving again after that pull, scaled to the
    size of the mean's error, gives the batch's influence on the cost by way of the action.
    """
    problem, sampling = decision.problem, decision.problem.sampling
    gaps = problem.differences(naive.x, decision.x)
    if sampling.exact or sampling.size < 2 * _BATCHES or not any(gap.nse > 0 for gap in gaps):
        return _cost(decision, gaps)
    values = _values(problem.outcome)
    means = {name: _average(sampling, each.values) for name, each in values.items()}
    pulls = {name: _batch_pulls(sampling, each.values) for name, each in values.items()}
    points = ({name: means[name] + pulls[name][at] for name in means} for at in range(_BATCHES))
    moved = [_action_at(decision, _certain(each, values, problem.outcome.named)) for each in points]
    if (np.array(moved) == naive.x).all():
        return _cost(decision, gaps)
    with np.errstate(invalid="ignore"):
        paired = (problem.series(naive.x)[1] - problem.series(decision.x)[1]).T
        influences = _batch_pulls(sampling, paired) + [_risks(decision, x) for x in moved]
        errors = influences.std(axis=0, ddof=1)
    pairs = zip(gaps, errors, strict=True)
    dof = _BATCHES - 1
    return _cost(decision, [replace(g, nse=e, dof=dof) if g.reliable else g for g, e in pairs])


def _batch_pulls(sampling: Sampling, values: Array) -> Array:
    """For each batch of rows, a move of the mean that is as variable as the mean's error."""
    shares = (
        np.full(sampling.size, 1 / sampling.size) if sampling.weights is None else sampling.weights
    )
    mean = _average(sampling, values)
    parts = zip(np.array_split(shares, _BATCHES), np.array_split(values, _BATCHES), strict=True)
    return math.sqrt(_BATCHES) * np.array([np.tensordot(s, rows - mean, 1) for s, rows in parts])
