"""The errors for problems that have no answer, and for solvers that found none."""

import numpy as np

from decision.problem import Problem
from posteriors import InputError
from posteriors.arrays import Array
from posteriors.errors import listing


class Unbounded(Exception):
    """A program, which may have held only some of the draws, has no minimum."""


class Infeasible(Exception):
    """No action meets a program's constraints."""


class SolverFailed(InputError):
    """There may be an answer, but it was not found."""


def part_names(problem: Problem) -> Array:
    """What to call each part of the action."""
    return np.array(problem.axes.labels() if problem.axes.labelled else problem.axes.names("a"))


def unbounded(problem: Problem, direction: Array) -> InputError:
    """The risk falls for ever in this direction."""
    chosen = np.abs(direction) >= 0.01 * np.abs(direction).max()
    moves = [
        f"{name} {'rises' if move > 0 else 'falls'}"
        for name, move in zip(part_names(problem)[chosen], direction[chosen], strict=True)
    ]
    return InputError(
        f"the problem is unbounded: the result keeps improving as {listing(moves)}; bound those "
        "parts with actions= or constraints=, or check the sign of the loss"
    )


def solver_failed(reason: str) -> SolverFailed:
    """Say why, and what usually helps."""
    return SolverFailed(
        f"no answer was found, because {reason}. Restate the action and the outcome in units "
        "near 1, bound every part of the action, or write a loss that has kinks as Convex"
    )
