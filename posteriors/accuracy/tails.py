"""Whether a few draws decide a mean."""

import math

import numpy as np

from posteriors.arrays import Array

_SHORTEST_TAIL = 20


def pareto_shape(magnitudes: Array) -> float:
    """Estimate the shape k of a generalised Pareto distribution for the largest values.

    Moments of order below 1/k exist: the variance is infinite from k = 0.5 and the mean from
    k = 1. The estimator is that of Zhang and Stephens (2009). A tail with too few distinct values
    to fit gives NaN.
    """
    size = len(magnitudes)
    count = int(min(size / 5, 6 * math.sqrt(size)))
    if count < _SHORTEST_TAIL:
        return math.nan
    top = np.sort(np.partition(magnitudes, size - count - 1)[size - count - 1 :])
    excess = top[top > top[0]] - top[0]
    if np.count_nonzero(np.diff(excess)) < _SHORTEST_TAIL - 1:
        return math.nan
    excess /= excess[-1]
    points = 30 + int(math.sqrt(len(excess)))
    quartile = max(excess[int(len(excess) / 4 - 0.5)], 1e-300)
    rates = 1 + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    rates = rates[rates != 0]
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    profile = len(excess) * (np.log(-rates / shapes) - shapes - 1)
    support = np.exp(profile - profile.max())
    return float(np.log1p(-(rates @ support / support.sum()) * excess).mean())


def tail_shape(values: Array) -> float:
    """The Pareto shape of the tail that holds the most extreme value.

    Values that crowd just where the tail is cut make the fit look heavy, so Hill's estimate, which
    asks how far the tail reaches beside the bulk, sets a ceiling.
    """
    centre = np.median(values[:: max(len(values) // 4096, 1)])
    distances = (
        values - centre if values.max() - centre > centre - values.min() else centre - values
    )
    count = max(int(math.sqrt(len(values))), 2)
    if (shape := pareto_shape(distances)) > 0:
        distances.partition(len(values) - count)
        if (top := distances[-count:])[0] > 0:
            return min(shape, float(np.log(top[1:] / top[0]).mean()) + 0.15)
    return shape


def thinner_side(centred: Array) -> float:
    """How many equal draws would pull as those on the thinner side of the mean do."""
    counts = []
    for sign in (1, -1):
        side = centred[centred > 0] if sign > 0 else centred[centred < 0]
        counts.append(side.sum() ** 2 / (side @ side) if len(side) else 0.0)
    return float(min(counts))
