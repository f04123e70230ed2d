"""Estimate a density's integral from its ratios to a known density (Geweke 2005, 8.2)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri, expit

from posteriors.accuracy import Estimate, Sampling
from posteriors.accuracy.sampling import Unmixed
from posteriors.arrays import Array
from posteriors.errors import InputError
from posteriors.evidence.integrand import Integrand
from posteriors.simulators.maps import Component
from posteriors.simulators.proposals import Proposal

# Importance sampling is chosen if its weights keep this share of the draws, and no posterior draw
# has this many times their mean.
_GOOD_SHARE, _HARMLESS_WEIGHT = 0.5, 20
_FEWEST_ROWS = 100
_PILOT = 300
_ROUGHEST = 0.25  # a mean with this relative error rests on some 16 draws
_DEEPEST = 3.0
_MOST_CLUSTERS = 10


def log_mean(logs: Array, sampling: Sampling | None = None, bounded: bool = True) -> Estimate:
    """The log of the mean of exp(`logs`), over independent rows if there is no `sampling`.

    Terms that are `bounded` by construction have a variance, however their tail looks.
    """
    peak, sampling = logs.max(), sampling or Sampling(1, len(logs))
    if not np.isfinite(peak):
        return Estimate(float(peak), 0.0).doubting(_POOR_FIT)
    terms = np.exp(logs - peak)
    mean = sampling.estimate(terms)
    nse = sampling.nse(terms) / mean.value
    logged = Estimate(float(peak) + math.log(mean.value), nse, dof=mean.dof)
    doubts = [doubt for doubt in mean.doubts if isinstance(doubt, Unmixed) or not bounded]
    poor = doubts or sampling.weight_doubts or nse > _ROUGHEST
    return logged.doubting(_POOR_FIT) if poor else logged


def _effective_share(log_weights: Array) -> float:
    if log_weights.max() == -np.inf:
        return 0.0
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.mean() ** 2 / (weights**2).mean())


_POOR_FIT = (
    "A few draws decide the evidence, or the chains disagree about it. Take more draws, leave "
    "method out, or integrate some parameters out of the model."
)


@dataclass(frozen=True, eq=False)
class _Core:
    """A component's normal part, cut off beyond its highest-density region of this `level`."""

    component: Component
    level: float

    @property
    def _limit(self) -> float:
        return float(chdtri(len(self.component.centre), 1 - self.level))

    def simulate(self, size: int, rng: np.random.Generator) -> Array:
        shape = rng.standard_normal((size, dimension := len(self.component.centre)))
        squares = chdtri(dimension, 1 - self.level * rng.random(size))
        return self.component.push(shape * np.sqrt(squares / np.vecdot(shape, shape))[:, None])

    def log_density(self, points: Array) -> Array:
        shape, log_jacobian = self.component.pull(points)
        squares = np.vecdot(shape, shape)
        constant = shape.shape[1] / 2 * math.log(2 * math.pi) + math.log(self.level)
        return np.where(squares < self._limit, -squares / 2 - constant - log_jacobian, -np.inf)


@dataclass(frozen=True, eq=False)
class Ratios:
    """The ways to the log integral of `integrand`, given its draws as `points`.

    The known density is fitted to the first third of each chain and judged on the rest, since
    using the same rows for both would bias the answer. Each side evaluates about `size` points.
    """

    integrand: Integrand
    points: Array
    sampling: Sampling
    size: int
    rng: np.random.Generator

    @cached_property
    def _rows(self) -> Array:
        return np.arange(self.sampling.size).reshape(self.sampling.n_chains, -1)

    @cached_property
    def _proposal(self) -> Proposal:
        rows, dimension = self._rows[:, : self.sampling.n_draws // 3].ravel(), self.points.shape[1]
        effective = float(len(rows))
        if (weights := self.sampling.weights) is not None and effective:
            shares = weights[rows] / weights[rows].sum()
            rows, effective = self.rng.choice(rows, len(rows), p=shares), 1 / (shares @ shares)
        distinct = len(np.unique(self.points[rows].sum(axis=1)))
        if distinct < max(_FEWEST_ROWS // 3, 2 * dimension):
            raise InputError(
                f"{self.sampling.size:,} draws, {distinct:,} of them distinct in the first third, "
                f"are too few to integrate over {dimension} parameter(s); take many more"
            )
        try:
            proposal = Proposal.fit(self.points[rows], effective := min(effective, distinct) / 2)
        except np.linalg.LinAlgError as error:
            raise InputError(
                "some parameter never varies in these draws, or is fixed by the others; leave it "
                "out of the model's parameters"
            ) from error
        clusters = min(int(effective / (15 * dimension)), _MOST_CLUSTERS)
        if clusters > 1:
            pilot = self.integrand.log_ratio(proposal.simulate(_PILOT, self.rng), proposal)
            if _effective_share(pilot) < 0.7:
                return proposal.with_clusters(self.points[rows], clusters, self.rng)
        return proposal

    @cached_property
    def _held_out(self) -> tuple[Array, Sampling]:
        later = self._rows[:, self.sampling.n_draws // 3 :]
        later = later[:, :: max(later.size // self.size, 1)]
        rows, logs = later.ravel(), self.sampling.log_weights
        return self.points[rows], Sampling(
            len(later), later.shape[1], None if logs is None else logs[rows]
        )

    @cached_property
    def _proposed(self) -> Array:
        """Log ratios at fresh draws from the proposal."""
        points = self._proposal.simulate(self.size, self.rng)
        return self.integrand.log_ratio(points, self._proposal)

    @cached_property
    def _visited(self) -> Array:
        """Log ratios at the held-out draws."""
        return self._at_draws(self._held_out[0], self._proposal)

    def _at_draws(self, points: Array, source: Proposal | _Core) -> Array:
        ratios = self.integrand.log_ratio(points, source)
        if impossible := np.count_nonzero(ratios == -np.inf):
            raise InputError(
                f"the density is zero or NaN at {impossible:,} of the draws, so they do not "
                "come from it; check the density and the simulator against each other"
            )
        return ratios

    @cached_property
    def _spot_checks(self) -> Array:
        """Log ratios at a few of the held-out draws."""
        points = self._held_out[0]
        return self._at_draws(points[:: max(len(points) // 500, 1)], self._proposal)

    def suits_importance(self) -> bool:
        """Whether the proposal is close to the target, and thin nowhere that the draws went."""
        if (
            _effective_share(self._proposed) < _GOOD_SHARE
            or not (mean := self.importance()).reliable
        ):
            return False
        return bool(self._spot_checks.max() - mean.value < math.log(_HARMLESS_WEIGHT))

    def importance(self) -> Estimate:
        """The mean ratio under the proposal (8.2.2), unless draws lie where it hardly goes."""
        estimate = log_mean(self._proposed, bounded=False)
        missed = np.mean(self._spot_checks - estimate.value > math.log(self.size / 20))
        return estimate.doubting(_POOR_FIT) if missed > estimate.nse / 2 else estimate

    def bridge(self) -> Estimate:
        """The optimal bridge between the proposal's draws and the target's (Meng and Wong 1996)."""
        from scipy.optimize import brentq

        sampling, middle = self._held_out[1], float(np.median(self._visited))
        rne = sampling.estimate(expit(self._visited - middle)).rne
        odds = math.log(sampling.size * min(np.nan_to_num(rne, nan=1), 1) / self.size)

        def log_bridge(log_ratios: Array) -> Array:
            return log_ratios - np.logaddexp(0, log_ratios + odds)

        def gap(guess: float) -> float:
            top = np.exp(log_bridge(self._proposed - guess)).mean()
            return top - sampling.mean(
                np.exp(log_bridge(self._visited - guess) + guess - self._visited)
            )

        reach = 50 + np.ptp(self._visited)
        if gap(middle - reach) > 0 > gap(middle + reach):
            middle = brentq(gap, middle - reach, middle + reach, xtol=1e-6)
        return self._across(log_bridge, middle)

    def chib(self) -> Estimate:
        """Chib's identity (8.2.3), with the ordinate by Chib and Jeliazkov (2001).

        The posterior density at one point is the flow into it, under independence Metropolis
        steps, over the rate of flow out.
        """
        return self._across(lambda logs: np.minimum(logs, 0), float(np.median(self._visited)))

    def _across(self, log_bridge: Callable[[Array], Array], guess: float) -> Estimate:
        """For any function b of the ratio r, the integral is E_proposal[b] / E_target[b / r]."""
        visited = self._visited - guess
        top = log_mean(log_bridge(self._proposed - guess))
        return top - log_mean(log_bridge(visited) - visited, self._held_out[1]) + guess

    def gelfand_dey(self, level: float = 0.9) -> Estimate:
        """The reciprocal of the mean reciprocal ratio under the target (8.2.4)."""
        core = _Core(self._proposal.components[0], level)
        points, sampling = self._held_out
        visited = self._at_draws(points, core)
        # The known density is also cut off where the target is far thinner, as beyond the edge of
        # a truncated prior. That bounds the terms; its own draws measure how much is left.
        floor = np.median(visited[visited < np.inf]) - _DEEPEST
        left = self.integrand.log_ratio(core.simulate(self.size, self.rng), core) > floor
        share = float(np.mean(left))
        error = math.sqrt((1 - share) / (share * self.size)) if share else math.inf
        kept = Estimate(math.log(share or 1), error).doubting(*[_POOR_FIT] * (error > _ROUGHEST))
        return kept - log_mean(np.where(visited > floor, -visited, -np.inf), sampling)
