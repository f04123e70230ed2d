"""The two questions: what is best, and what would a given action cost."""

from functools import partial
from typing import Any

from decision.actions import Actions, only
from decision.constrained.solve import constrain
from decision.optimisers import solve
from decision.posing import check_contracts, pose
from decision.result import Decision
from decision.sequential import BUDGET, draw_until_settled
from posteriors import CompleteModel, Estimate
from posteriors.arrays import Seed


def bayes_action(
    loss: Any,
    outcome: Any,
    actions: Actions | None = None,
    *,
    constraints: Any = None,
    separate: bool = False,
    start: Any = None,
    quantity: Any = None,
    tolerance: float | None = None,
    budget: int = BUDGET,
    rng: Seed = None,
) -> Decision:
    """Find the action with the least expected loss, and say how exact that answer is.

    Parameters
    ----------
    loss
        A built-in loss, a `Utility`, or a function ``f(a, w)`` with one loss for each draw.
    outcome
        Draws in any form that `Draws` takes, a predictive distribution, a frozen SciPy
        distribution, or a function ``f(a)`` or ``f(a, rng)`` of the action that gives one of those.
        A model is sampled here.
    actions
        Where the action may lie; anywhere by default.
    constraints
        A function of a cvxpy variable in the action's shape, giving a list of convex constraints.
        The list may hold limits such as ``CVaR(Linear(-1), 0.95) <= 0.02``.
    separate
        The loss function returns one column for each element of the action, and each is a
        decision of its own. The scalar built-in losses on several outcomes do that unasked.
    start
        A likely action. It also gives a vector action its shape and labels.
    quantity
        What in a model is the outcome: a parameter's name, a list of names, or a function of the
        fit, such as ``lambda fit: fit.predictive(new)``. By default, all the parameters.
    tolerance
        Sample the model until the action's NSE is at most this. For listed or whole-number actions
        it is in units of loss: until, with 95% confidence, no other is better by more than this.
    budget
        The most draws to make in all for `tolerance`. A note says if they were too few.
    rng
        Seeds any outcomes that have to be simulated here.

    Examples
    --------
    >>> from decision import LinLin
    >>> from posteriors import Draws
    >>> order = bayes_action(LinLin(under=3, over=1), Draws(range(1, 11), exact=True))
    >>> order.action, order.risk
    (8.0, 3.7)
    """
    if isinstance(outcome, CompleteModel) or tolerance is not None or quantity is not None:
        decide = partial(
            bayes_action,
            loss,
            actions=actions,
            constraints=constraints,
            separate=separate,
            start=start,
        )
        return draw_until_settled(decide, outcome, quantity, tolerance, budget, rng)
    problem = constrain(pose(loss, outcome, actions, separate, start, rng), constraints, separate)
    result = Decision(problem, solve(problem))
    problem.vet(result.x)
    if problem.loss.plain:  # at the first action tried, the loss may have hidden a fault
        check_contracts(problem, result.x)
    return result


def expected_loss(
    loss: Any, outcome: Any, action: Any, *, separate: bool = False, rng: Seed = None
) -> Estimate:
    """What a given action costs on average, or its expected utility for a `Utility`.

    The arguments are those of `bayes_action`. Results from the same `Draws` subtract draw by draw.

    >>> from posteriors import Draws
    >>> expected_loss(lambda a, w: abs(a - w), Draws([1, 2, 6], exact=True), 2)
    1.66667 (NSE 0)
    """
    problem = pose(loss, outcome, only(action), separate, action, rng)
    assert problem.start is not None
    problem.vet(problem.start)
    sampling, series = problem.series(problem.start)
    sign = -1 if problem.loss.maximised else 1
    if problem.separate:
        return Estimate.stack(
            [sampling.estimate(sign * row) for row in series], problem.axes.arrange
        )
    return sampling.expectation(sign * series[0])
