"""Losses that know their own minimisers."""

import math
from dataclasses import replace

import numpy as np

from decision.losses import Loss
from decision.optimisers.corners import bound_note
from decision.optimisers.solution import Solution
from decision.problem import BLOCK, Problem
from posteriors import Estimate
from posteriors.draws.marginal import Marginal
from posteriors.prediction.predictive import Mixed


def solve_exactly(problem: Problem) -> list[Solution] | None:
    """The exact minimisers of simulated risk, or None if the loss or the bounds rule that out."""
    loss, actions = problem.loss, problem.actions
    if not (loss.exact_method and problem.source.fixed and actions.continuous):
        return None
    method = f"exact: {loss.exact_method}"
    if not loss.elementwise:
        action, cov = loss.joint_minimiser(problem.outcome)
        if np.any((action.value < actions.low) | (action.value > actions.high)):
            return None
        return [Solution(action, problem.estimates(action.value)[0], method, cov)]
    solutions = []
    for position, marginal in enumerate(problem.outcome.marginals()):
        own = loss.element(position)
        # A copy of the marginal takes the sorted draws away with it before the risk needs room.
        free = own.minimiser(replace(marginal))  # type: ignore[type-var]
        action = _clipped(free, actions.low[position], actions.high[position])
        solutions.append(Solution(action, _risk(own, marginal, action.value), method))
    return solutions


def _clipped(action: Estimate, low: float, high: float) -> Estimate:
    """A convex risk is least at the allowed action nearest to its free minimum."""
    x = float(min(max(action.value, low), high))
    if x == action.value:
        return action
    if abs(x - action.value) > 3 * action.nse:
        action = replace(action, nse=0.0, rne=math.nan)
    return replace(action, value=x).noting(*bound_note(x, low, high))


def _risk(loss: Loss, marginal: Marginal, action: float) -> Estimate:
    with np.errstate(over="ignore", invalid="ignore"):
        if isinstance(marginal, Mixed):
            series = loss.expected(action, marginal.given)
        else:
            values = marginal.means()
            series = np.empty(len(values))
            for first in range(0, len(values), BLOCK):
                series[first : first + BLOCK] = loss(action, values[first : first + BLOCK])
    if (weights := marginal.sampling.weights) is not None:
        series[weights == 0] = 0
    return marginal.sampling.estimate(series)
