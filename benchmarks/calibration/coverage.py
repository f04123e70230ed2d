"""Repeat a problem on fresh draws, and count how often its interval covers the truth."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.signal import lfilter

from posteriors import Draws

SAMPLERS = ("independent", "AR(0.9)", "weighted")
SIZES = (4000, 40_000)


class Case(NamedTuple):
    """A problem under one kind of draws.

    `solve(rng)` gives anything with ``interval()`` and ``reliable``, and `truth()` the answer with
    unlimited draws. NaN in the truth leaves that part of a vector out. `band` is the target.
    """

    problem: str
    setting: str
    solve: Callable[[np.random.Generator], Any]
    truth: Callable[[], Any]
    band: tuple[float, float] = (0.92, 0.97)


@dataclass(frozen=True)
class Coverage:
    """The share of reliable runs that covered, and the share of runs marked unreliable."""

    covered: float
    marked: float
    repeats: int

    def within(self, band: tuple[float, float], errors: float = 2) -> bool:
        """Whether coverage is in the band, give or take this many of the study's own errors."""
        slack = errors * math.sqrt(0.95 * 0.05 / self.repeats)
        return band[0] - slack <= self.covered <= band[1] + slack


def measure(case: Case, repeats: int, seed: int = 0) -> Coverage:
    """Solve the case again and again. A vector counts by the share of its parts covered."""
    truth = np.ravel(case.truth())
    known = ~np.isnan(truth)
    key = zlib.crc32(f"{case.problem} {case.setting}".encode())
    hits = []
    for rng in np.random.default_rng([seed, key]).spawn(repeats):
        result = case.solve(rng)
        if result.reliable:
            low, high = map(np.ravel, result.interval())
            alike = low.shape == truth.shape  # a set with the wrong number of pieces is a miss
            hits.append(((low <= truth) & (truth <= high))[known].mean() if alike else 0.0)
    return Coverage(float(np.mean(hits)) if hits else math.nan, 1 - len(hits) / repeats, repeats)


def normal_draws(sampler: str, size: int, dimension: int, rng: np.random.Generator) -> Draws:
    """Draws of independent standard normals, of shape (size, dimension), made in one of three ways.

    The chains are four stationary autoregressions. The weighted draws come from N(0.3, 1.3^2).
    """
    if sampler == "AR(0.9)":
        shocks = rng.standard_normal((dimension, 4, size // 4))
        shocks[..., 1:] *= math.sqrt(1 - 0.9**2)
        return Draws.from_chains(np.moveaxis(lfilter([1], [1, -0.9], shocks), 0, -1))
    z = rng.standard_normal((dimension, size)).T
    if sampler == "independent":
        return Draws(z)
    x = 0.3 + 1.3 * z
    return Draws(x, log_weights=(z * z - x * x).sum(axis=1) / 2)


def under_every_sampler(
    problem: str,
    solve: Callable[[Draws], Any],
    truth: Callable[[], Any],
    dimension: int = 1,
    band: tuple[float, float] = (0.92, 0.97),
) -> list[Case]:
    """One case for each sampler and size. `solve` gets the draws of `normal_draws`."""

    def case(sampler: str, size: int) -> Case:
        def run(rng: np.random.Generator) -> Any:
            return solve(normal_draws(sampler, size, dimension, rng))

        return Case(problem, f"{sampler}, {size:,}", run, truth, band)

    return [case(sampler, size) for sampler in SAMPLERS for size in SIZES]
