"""The checks that every action passes, whichever optimiser found it."""

from collections.abc import Sequence

import numpy as np

from decision.actions import Choices, Interval
from decision.optimisers import Solution
from decision.problem import Problem
from posteriors import Estimate
from posteriors.accuracy.sampling import FEWEST_EFFECTIVE, NOTHING_VARIES, Unmixed
from posteriors.arrays import Array

_NO_SAY = (
    "The draws vary but the loss does not, at the answer or at the other actions tried. If it "
    "depends on a rare outcome, the draws do not reach that: take many more."
)


def vetted(problem: Problem, solutions: Sequence[Solution]) -> list[Estimate]:
    """Each action with what its risk and its draws say about it."""
    actions = [_vetted(problem, solution) for solution in solutions]
    still = [
        position
        for position, (action, solution) in enumerate(zip(actions, solutions, strict=True))
        if solution.risk.nse == 0 and not np.any(action.nse > 0) and not problem.sampling.exact
    ]
    felt, varies = _draws_felt(problem) if still else (np.zeros(0), np.zeros(0))
    for position in still:
        if not varies[position]:
            actions[position] = actions[position].noting(NOTHING_VARIES)
        elif not felt[position]:
            actions[position] = actions[position].doubting(_NO_SAY)
    return actions


def _vetted(problem: Problem, solution: Solution) -> Estimate:
    action, risk, sampling = solution.action, solution.risk, problem.sampling
    if action.reliable:
        unmixed = [doubt for doubt in risk.doubts if isinstance(doubt, Unmixed)]
        action = action.doubting(*sampling.doubts, *sampling.weight_doubts, *unmixed)
    if action.reliable and sampling.size < FEWEST_EFFECTIVE and not sampling.exact:
        action = action.doubting(
            f"{sampling.size} draw(s) are too few for an NSE. Take more or, if these rows are the "
            "whole distribution, say so with Draws(..., exact=True)."
        )
    if action.reliable and not risk.reliable:
        action = action.noting(f"The risk has no NSE. {risk.doubts[0]}")
    return action


def _draws_felt(problem: Problem) -> tuple[Array, Array]:
    """For each decision, whether the loss of some action varies, and whether the outcome does."""
    actions, outcome = problem.actions, problem.outcome
    felt = np.zeros(problem.count, dtype=bool)
    if problem.integrated or not isinstance(actions, Interval | Choices):
        return ~felt, ~felt
    points = [np.where(np.isinf(end), actions.inside(), end) for end in (actions.low, actions.high)]
    if isinstance(actions, Choices):
        points = list(np.arange(actions.high[0] + 1)[:, None] + actions.low)
    for x in [actions.inside(), *points]:
        series = problem.series(x)[1]
        felt |= (series != series[:, :1]).any(axis=1)
    varies = felt.copy()
    for variable in outcome.used() if problem.loss.plain else [outcome.variable]:
        differs = (variable.table != variable.table[0]).any(axis=0)
        varies |= (
            differs
            if problem.separate and variable.axes.shape == problem.axes.shape
            else differs.any()
        )
    return felt, varies
