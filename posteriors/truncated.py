"""Probabilities of intervals, and draws inside them, that stay exact far into the tails.

The distribution must be symmetric about zero, so that each interval can be mirrored into the left
tail, where the log of the distribution function keeps its digits.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from posteriors.arrays import Array

type Curve = Callable[[Array], Array]


def log_interval(log_cdf: Curve, low: Array | None, high: Array | None) -> Array:
    """log P(low < e <= high). None, for one of the two, is an open end."""
    if low is None or high is None:
        return log_cdf(high if low is None else -low)  # type: ignore[arg-type]
    far, near = log_cdf(np.minimum(low, -high)), log_cdf(np.minimum(high, -low))
    with np.errstate(divide="ignore", invalid="ignore"):
        return near + np.log(-np.expm1(far - near))


def draw_truncated(
    low: Array,
    high: Array,
    rng: np.random.Generator,
    log_cdf: Curve = log_ndtr,
    inverse: Curve = ndtri_exp,
) -> Array:
    """One draw in each interval, by inversion; standard normal unless other curves are given.

    >>> draw_truncated(np.array([40.0]), np.array([np.inf]), np.random.default_rng(0)).round(1)
    array([40.])
    """
    left, right = np.minimum(low, -high), np.minimum(high, -low)
    near = log_cdf(right)
    share = np.expm1(log_cdf(left) - near)
    drawn = np.clip(inverse(near + np.log1p(share * rng.random(near.shape))), left, right)
    return np.where(high > -low, -drawn, drawn)
