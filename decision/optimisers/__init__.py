"""Minimisers of simulated risk. `solve` picks the best one that the problem allows."""

from decision.constrained.region import Region
from decision.optimisers.exact import solve_exactly
from decision.optimisers.groups import in_groups
from decision.optimisers.listed import solve_listed
from decision.optimisers.scalar import solve_scalars
from decision.optimisers.solution import Solution
from decision.optimisers.vector import solve_vector
from decision.problem import Problem

__all__ = ["Solution", "solve"]


def solve(problem: Problem) -> list[Solution]:
    """One solution for each of the problem's decisions."""
    from decision.constrained.solve import solve_constrained  # which imports this package

    if isinstance(problem.actions, Region):
        return [solve_constrained(problem)]
    if not problem.actions.continuous:
        return [each for group in in_groups(problem) for each in solve_listed(group)]
    if solutions := solve_exactly(problem):
        return solutions
    if problem.separate or problem.axes.size == 1:
        return solve_scalars(problem)
    return [solve_vector(problem)]
