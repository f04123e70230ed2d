"""Sample a model until its decision is as exact as was asked.

Each look is a fresh run, sized from the one before. The figures reported therefore come from draws
that did not choose their own number, and any model will do, however its chains are started.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from scipy.special import stdtrit

from decision.result import Decision
from posteriors import CompleteModel, Fit, InputError
from posteriors.arrays import Seed

BUDGET = 2_000_000
_CHAINS = 4
_FIRST_LOOK = 4000
_SMALLEST_BUDGET = 400
_ERROR_RATE = 0.05
_MOST_RIVALS = 50


def draw_until_settled(
    decide: Callable[..., Decision],
    model: Any,
    quantity: Any,
    tolerance: float | None,
    budget: int,
    rng: Seed,
) -> Decision:
    """Call ``decide(outcome, rng=)`` on ever longer runs; see `bayes_action` for the rest."""
    generator = np.random.default_rng(rng)
    if isinstance(model, Fit) and tolerance is None:
        return decide(_outcome(model, quantity), rng=generator)
    model = model.model if isinstance(model, Fit) else model
    if not isinstance(model, CompleteModel):
        raise InputError(
            "tolerance= and quantity= need a model as the outcome, so that more draws can be made. "
            "For draws in hand, index them by name, and ask the result for draws_needed(nse)"
        )
    if tolerance is None:
        return decide(_outcome(model.sample(rng=generator), quantity), rng=generator)
    if np.ndim(tolerance) or not 0 < tolerance < math.inf:
        raise InputError(f"tolerance must be a positive number, got {tolerance}")
    if not _SMALLEST_BUDGET <= budget < math.inf:
        raise InputError(f"budget must be at least {_SMALLEST_BUDGET} draws, got {budget}")

    size, spent = min(_FIRST_LOOK, int(budget)), 0
    for look in count(1):
        fit = model.sample(draws=size // _CHAINS, chains=_CHAINS, rng=generator)
        result, spent = decide(_outcome(fit, quantity), rng=generator), spent + size
        growth = _growth(result, tolerance, look)
        if growth <= 1 or budget - spent <= size:
            break
        # Aim a little past the forecast. A look that would leave too little for another takes all.
        wanted = size * (4 if growth == math.inf else min(max(1.25 * growth, 2), 100))
        size = int(wanted if 3 * wanted < budget - spent else budget - spent)
    note = _report(result, tolerance, growth, size, spent)
    return Decision(replace(result.problem, notes=(*result.problem.notes, note)), result.solutions)


def _outcome(fit: Fit, quantity: Any) -> Any:
    if quantity is None:
        return fit.draws[fit.draws.names[0]] if len(fit.draws.names) == 1 else fit.draws
    return quantity(fit) if callable(quantity) else fit.draws[quantity]


def _growth(result: Decision, tolerance: float, look: int) -> float:
    """How many times as many draws are needed: at most 1 if none, and infinite if unknown."""
    if not result.reliable:
        return math.inf
    if result.problem.actions.continuous:
        if np.max(result.nse) <= tolerance:
            return 0.0
        return result.draws_needed(tolerance) / result.problem.outcome.sampling.size
    ranked = [solution.contest.entries for solution in result.solutions if solution.contest]
    rivals = min(max(map(len, ranked)) - 1, _MOST_RIVALS)
    growth = 0.0
    for rank in range(1, rivals + 1):
        # Over all looks and rivals these chances sum to the error rate.
        chance = _ERROR_RATE / (look * (look + 1) * rivals)
        rival = np.concatenate([entries[min(rank, len(entries) - 1)] for entries in ranked])
        for gap in result.problem.differences(rival, result.x):
            if gap.value < math.inf:
                margin = -stdtrit(gap.dof, chance) * gap.nse
                growth = max(growth, float(margin / (gap.value + tolerance)) ** 2)
    return growth


def _report(result: Decision, tolerance: float, growth: float, size: int, spent: int) -> str:
    goal = f"the NSE is at most {tolerance:g}"
    if not result.problem.actions.continuous:
        goal = (
            f"no other action is better by more than {tolerance:g}, with {1 - _ERROR_RATE:.0%} "
            "confidence over all looks"
        )
    if growth <= 1:
        return f"Tolerance met: {goal}. The last run had {size:,} draws, of {spent:,} in all."
    advice = "See the doubts above"
    if growth < math.inf:
        advice = f"That needs a budget of about {float(f'{spent + 1.25 * growth * size:.2g}'):,.0f}"
    return f"Tolerance NOT met: {spent:,} draws could not show that {goal}. {advice}."
