"""Many separate decisions, taken a few at a time."""

from collections.abc import Iterator
from dataclasses import replace

from decision.actions import Integers
from decision.outcomes import OutcomeSource
from decision.problem import Problem
from posteriors import Draws
from posteriors.draws import Variable
from posteriors.draws.convert import Contents
from posteriors.draws.variable import Axes

_GROUP = 16


def in_groups(problem: Problem) -> Iterator[Problem]:
    """Whole-number decisions under a convex built-in loss in small groups; any other problem whole.

    Searches that run together all pay for the slowest one's passes over the draws. A plain
    function cannot be split, since it may hold an array with an entry for every decision.
    """
    loss, outcome, actions = problem.loss, problem.outcome, problem.actions
    simple = loss.elementwise and loss.convex and isinstance(actions, Integers)
    drawn = problem.source.fixed and not outcome.predictive and len(problem.axes.indexes) == 1
    if not (simple and drawn and problem.count > _GROUP and outcome.sampling.size > _GROUP):
        yield problem
        return
    for first in range(0, problem.count, _GROUP):
        part = slice(first, first + _GROUP)
        axes = Axes((problem.axes.indexes[0][part],))
        variables = {"outcome": Variable(outcome.numbers[:, part].copy(), axes)}
        source = OutcomeSource(Draws(Contents(variables, outcome.sampling, named=False)), 0)
        yield replace(
            problem,
            loss=loss.element(part),
            source=source,
            outcome=source.at(None),
            actions=Integers(actions.low[part], actions.high[part]),
            axes=axes,
            start=None if problem.start is None else problem.start[part],
        )
