"""The highest-density set of a continuous distribution.

Draws are first cut at every valley that is too deep to be noise. In each part, the quantile is a
smooth function x(z) of the normal score, and the density is phi(z) / x'(z). So it is log x' that is
smoothed: it is constant for a normal, linear for a lognormal, and about quadratic at a bound or in
a heavy tail. No bandwidth in the outcome's units is needed, and none blurs a bound or a gap. One in
scores is chosen from the draws, so that a shoulder or a spike is not smoothed away.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.linalg import hadamard
from scipy.special import ndtr, ndtri

from posteriors.accuracy import Sampling
from posteriors.arrays import Array

BATCHES = 16
_HALVES = (hadamard(BATCHES)[1:] > 0).astype(float)
_MOST_KNOTS = 8192
_SCORES = np.linspace(-4.5, 4.5, 361)
_BELOW = np.r_[0, ndtr(_SCORES[1:-1]), 1]
_RAMP = 1e-7  # a slope towards the middle, which settles ties where the density is flat
_FEW = 5  # effective draws


def above_a_height(below: Array, log_density: Array, level: float) -> Array:
    """The ranges of probability, as (pieces, 2), where the density is highest.

    `log_density` is taken as linear between the points with these probabilities `below` them.
    """
    left, right, masses = log_density[:-1], log_density[1:], np.diff(below)
    top, drop = np.maximum(left, right), np.abs(right - left).clip(1e-300)

    def held(height: float) -> float:
        return masses @ (np.minimum(np.maximum(top - height, 0), drop) / drop)

    # What is held is linear in the height between those of the points.
    heights = np.sort(log_density)
    at = bisect_left(heights, True, 1, len(heights) - 1, key=lambda height: held(height) < level)
    low = np.interp(level, [held(heights[at]), held(heights[at - 1])], heights[[at, at - 1]])
    inside = log_density >= low
    cells = np.flatnonzero(inside[:-1] != inside[1:])
    crossings = below[cells] + masses[cells] * np.abs(left[cells] - low) / drop[cells]
    return np.r_[below[:1][inside[:1]], crossings, below[-1:][inside[-1:]]].reshape(-1, 2)


def of_distribution(distribution: Any, level: float) -> Array:
    """The ends of each piece, for a frozen SciPy distribution."""
    scores = np.linspace(-7, 7, 14_001)
    below = ndtr(scores)
    logs = distribution.logpdf(distribution.ppf(below)).clip(-700, 700) - _RAMP * np.abs(scores)
    below[[0, -1]] = 0, 1
    return distribution.ppf(above_a_height(below, logs, level))


@dataclass(frozen=True)
class Found:
    """The `ends` of each piece and their `errors`; `steady` if the number of pieces is settled."""

    ends: Array
    errors: Array
    steady: bool


def of_draws(values: Array, shares: Array, sampling: Sampling, level: float) -> Found:
    """The set that holds `level` of these `shares`.

    NSEs are from how far the ends move when half of the runs of rows are left out. Smaller changes,
    as in a jackknife, would miss an end's jumps to a bound or along a flat stretch.
    """
    knots, table = _tabulated(values, shares)
    below = _cumulative(table.sum(axis=0))
    effective = _effective(values, shares, np.interp(np.arange(1, 16) / 16, below, knots), sampling)
    ends = _pieces(knots, below, effective, level)
    others = [
        _pieces(knots[half > 0], _cumulative(half[half > 0]), effective / 2, level)
        for half in _HALVES @ table
        if np.count_nonzero(half) > 1
    ]
    if len(others) < 2:
        return Found(ends, np.full(ends.shape, np.inf), steady=True)
    nearest = np.array(
        [np.take_along_axis(each, abs(each - ends[:, None]).argmin(axis=1), 0) for each in others]
    )
    errors = np.sqrt(((nearest - ends) ** 2).mean(axis=0))
    # Among the last few draws, an end is known no better than their spread.
    few = np.interp([0, _FEW / effective, 1 - _FEW / effective, 1], below, knots)
    errors = np.maximum(errors, np.select([ends < few[1], ends > few[2]], np.diff(few)[::2]))
    return Found(ends, errors, all(len(each) == len(ends) for each in others))


def _tabulated(values: Array, shares: Array) -> tuple[Array, Array]:
    """Increasing knots, and each batch's weight at each: a draw is shared by its two neighbours."""
    knots = np.unique(values[shares > 0])
    if len(knots) > _MOST_KNOTS:
        spots = np.r_[np.linspace(0, 1, _MOST_KNOTS), _BELOW]
        knots = np.unique(knots[np.rint(spots * (len(knots) - 1)).astype(int)])
    table = np.zeros((BATCHES, len(knots)))
    batches = zip(np.array_split(values, BATCHES), np.array_split(shares, BATCHES), strict=True)
    for row, (part, weights) in zip(table, batches, strict=True):
        order = part.argsort()  # interpolation is many times quicker in order
        place = np.interp(part[order], knots, np.arange(len(knots)))
        cell, weights = place.astype(int), weights[order]
        passed = weights * (place - cell)
        row += np.bincount(cell, weights - passed, len(knots))
        row[1:] += np.bincount(cell, passed, len(knots))[:-1]
    return knots, table


def _cumulative(masses: Array) -> Array:
    """The probability below each knot, with half of its own, from 0 to 1."""
    below = masses.cumsum() - masses / 2
    return (below - below[0]) / (below[-1] - below[0])


def _effective(values: Array, shares: Array, edges: Array, sampling: Sampling) -> float:
    """How many independent draws would show the density's local shape as well as these do."""
    used = shares > 0
    signs = (edges.searchsorted(values) % 2 * 2.0 - 1) * used
    variance = (sampling.nse(signs) / shares.sum()) ** 2
    return max(min(1 / variance if variance else math.inf, int(used.sum())), 1)


def _valleys(knots: Array, below: Array, first: int, last: int, effective: float) -> list[int]:
    """The knots at which to cut, found from the widths of bins of equal probability."""
    count = effective * (below[last] - below[first])
    best, middle = 1.0, None
    for bins in (4, 8, 16, 32, 64, 128, 256):
        if count / bins < 2 * _FEW or last - first < 2 * bins:
            break
        spots = np.linspace(below[first], below[last], bins + 1)
        logs = np.log(np.diff(np.interp(spots, below, knots)).clip(1e-300))
        peaks = np.maximum(np.minimum.accumulate(logs), np.minimum.accumulate(logs[::-1])[::-1])
        # The widest and narrowest of so many bins differ by about this much through chance.
        depths = (logs - peaks) / ((2 * math.sqrt(2 * math.log(bins)) + 1) * (bins / count) ** 0.5)
        if depths.max() > best:
            best, middle = (
                depths.max(),
                _bottom(knots, below, *spots[depths.argmax() + np.arange(2)]),
            )
    if middle is None:
        return []
    cut = int(np.clip(knots.searchsorted(middle), first + 1, last - 1))
    return [
        *_valleys(knots, below, first, cut, effective),
        cut,
        *_valleys(knots, below, cut, last, effective),
    ]


def _bottom(knots: Array, below: Array, start: float, stop: float) -> float:
    """The middle of the longest stretch, near this bin, that holds a quarter of its probability."""
    edges = np.interp(start + (stop - start) * np.linspace(-0.5, 1.5, 65), below, knots)
    at = (edges[8:] - edges[:-8]).argmax()
    return (edges[at] + edges[at + 8]) / 2


class _Smoother:
    """Local quadratics of several bandwidths, for the logs of the widths of bins of scores."""

    def __init__(self, count: float) -> None:
        self.reach = float(np.clip(-ndtri(min(_FEW / count, 0.5)), 1, 3.5))
        edges, step = np.linspace(-self.reach, self.reach, 2 + int(8 * self.reach), retstep=True)
        self.below, middles = ndtr(edges), edges[1:] - step / 2
        self._counts = count * np.diff(self.below)
        self._offsets = 0.5 / (self._counts + 1) - math.log(step)  # a spacing's log is biased down
        bandwidths = np.geomspace(1.6 * count ** (-1 / 9), 0.6 * step, 4)[:, None, None]
        # A quadratic about each score, carried on beyond the last bins.
        scores = np.r_[_SCORES, middles][:, None]
        gaps = (middles - scores.clip(-self.reach, self.reach)) / bandwidths
        basis = (middles - scores)[..., None] ** np.arange(3)
        weighted = (basis * (self._counts * np.exp(-(gaps**2) / 2))[..., None]).mT
        rows = np.linalg.solve(weighted @ basis, weighted)[:, :, 0]
        self._at_scores, self._at_bins = np.split(rows, [len(_SCORES)], axis=1)

    def __call__(self, widths: Array) -> Array:
        """log x' at `_SCORES`, by the bandwidth that is best by Mallows' criterion."""
        logs = np.log(widths.clip(1e-300)) + self._offsets
        misfits = (self._at_bins @ logs - logs) ** 2 @ self._counts
        best = (misfits + 2 * self._at_bins.trace(axis1=1, axis2=2)).argmin()
        return self._at_scores[best] @ logs


_smoother = lru_cache(_Smoother)


def _log_density(knots: Array, below: Array, count: float, floors: Array) -> Array:
    """At `_SCORES` within one part, whose probabilities are `below`, and with a single peak.

    On either side of the peak it falls no lower than that side's floor.
    """
    start, mass = below[0], max(below[-1] - below[0], 1e-300)
    # Counts are rounded, so that few smoothers are ever made.
    smoother = _smoother(2 ** (round(3 * math.log2(max(count, 1))) / 3))
    slopes = smoother(np.diff(np.interp(start + mass * smoother.below, below, knots)))
    density = math.log(mass / math.sqrt(2 * math.pi)) - _SCORES**2 / 2 - slopes
    peak = np.where(abs(_SCORES) <= smoother.reach, density, -np.inf).argmax()
    for side, floor in zip((density[peak::-1], density[peak:]), floors, strict=True):
        side[:] = np.minimum.accumulate(side).clip(min(floor, side[0]))
    return density - _RAMP * abs(_SCORES - _SCORES[peak])


def _pieces(knots: Array, below: Array, effective: float, level: float) -> Array:
    cuts = [0, *_valleys(knots, below, 0, len(knots) - 1, effective), len(knots) - 1]
    # A shallow valley is best measured across its cut, which neither part sees beyond.
    half = (1 - level) / 16
    spans = np.interp(below[cuts] + half, below, knots) - np.interp(
        below[cuts] - half, below, knots
    )
    floors = np.r_[-np.inf, np.log(2 * half / spans[1:-1]), -np.inf]
    places, logs = [], []
    for at, (first, last) in enumerate(pairwise(cuts)):
        part, mass = slice(first, last + 1), below[last] - below[first]
        places.append(below[first] + mass * _BELOW)
        logs.append(_log_density(knots[part], below[part], effective * mass, floors[at : at + 2]))
    ranges = above_a_height(np.concatenate(places), np.concatenate(logs), level)
    ends = np.interp(ranges, below, knots)
    # A gap that is too short to hold a few draws at the set's own density is noise.
    least = _FEW / effective * np.ptp(ends, axis=1).sum()
    apart = ends[1:, 0] - ends[:-1, 1] > least
    ends = np.column_stack([ends[np.r_[True, apart], 0], ends[np.r_[apart, True], 1]])
    return ends[(np.ptp(ends, axis=1) > 0) | (len(ends) == 1)]
