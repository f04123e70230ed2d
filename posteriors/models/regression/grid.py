"""A move along a line that needs no tuning and only one batch of densities."""

import math
from collections.abc import Callable

import numpy as np

from posteriors.arrays import Array

_POINTS = 12


def grid_step(
    log_density: Callable[[Array], Array], rows: float, rng: np.random.Generator
) -> float:
    """How far to move a coordinate without units, about which `rows` observations are informative.

    An even grid is laid at random over the current value, and a point is chosen in proportion to
    ``log_density(offsets)``. Every point of that grid was as likely to have laid it, so the
    distribution is unchanged. The spacing is random, and on the order of 1 / sqrt(rows).
    """
    spacing = min(0.7 * 10 ** rng.random() / math.sqrt(rows), 1.0)
    offsets = (np.arange(_POINTS) - rng.integers(_POINTS)) * spacing
    with np.errstate(all="ignore"):
        scores = log_density(offsets) + rng.gumbel(size=_POINTS)
    finite = np.isfinite(scores)
    return float(offsets[finite][scores[finite].argmax()]) if finite.any() else 0.0
