"""What a transition matrix implies for the long run (Geweke 2005, 7.2)."""

import math

import numpy as np

from posteriors.arrays import Array
from posteriors.linalg import invariant_distribution


def reachable(possible: Array) -> Array:
    """Whether each state can lead to each, in any number of the `possible` moves."""
    return np.linalg.matrix_power(possible | np.eye(len(possible), dtype=bool), len(possible))


def dynamics(transition: Array, possible: Array) -> tuple[dict[str, Array], tuple[str, ...]]:
    """The invariant distribution, half-life and mobility of a batch, and a note on any void."""
    m, final = len(possible), reachable(possible).all(axis=0)
    mobility = {"mobility": (m - transition.trace(axis1=1, axis2=2)) / (m - 1)}
    if not final.any():
        return mobility, (
            "Where a unit ends depends on where it starts, so there is no single invariant "
            "distribution or half-life; use probabilities(start, steps).",
        )
    invariant = np.zeros(transition.shape[:2])
    invariant[:, final] = invariant_distribution(transition[:, final][:, :, final])
    # Taking out the eigenvalue 1 leaves the others as they are.
    rest = transition[:, :-1, :-1] - transition[:, -1:, :-1]
    second = np.abs(rest[:, 0] if m == 2 else np.linalg.eigvals(rest)).max(axis=1)
    with np.errstate(divide="ignore"):
        half_life = math.log(2) / np.abs(np.log(np.minimum(second, 1)))
    return {"invariant": invariant, "half_life": half_life, **mobility}, ()
