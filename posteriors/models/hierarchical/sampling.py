"""Sampling of the spreads, which are few, with everything else integrated out.

Independence Metropolis steps serve where a proposal can fit: with one varying term, or where the
posterior is near normal. Where the data say little about some correlations, as when groups barely
differ, Hamiltonian paths take over.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.models.assembly import Lanes
from posteriors.models.hamiltonian import Hamiltonian
from posteriors.models.hierarchical.panel import Panel
from posteriors.models.hierarchical.prior import HierarchicalPrior
from posteriors.parallel import Progress
from posteriors.simulators.maps import Component
from posteriors.simulators.proposals import Proposal
from posteriors.simulators.target import Target
from posteriors.simulators.walkers import Walkers
from posteriors.simulators.warmup import warm_up
from posteriors.supports import Support, Transform

_NEAR_NORMAL, _WORTH_JUMPING = 0.75, 0.5  # acceptance rates
_MANY_GROUPS, _TRIALS, _NUDGE = 100, 30, 1e-6


class _Signed(Transform):
    """Each `group_sd` is ``units * sinh(y)``, which may pass through zero and out the other side.

    A negative one stands for its size with that term's correlations reversed. An sd that may well
    be zero is then near normal, where its log would have a cliff and a long tail.
    """

    def __init__(self, supports: dict[str, Support], units: Array) -> None:
        super().__init__(supports)
        self._units, self._pairs = units, np.tril_indices(len(units), -1)

    def constrain(self, free: Array) -> tuple[dict[str, Array], Array]:
        logged, y = free.copy(), free[:, self.columns["group_sd"]]
        with np.errstate(all="ignore"):
            logged[:, self.columns["group_sd"]] = np.log(self._units * np.sinh(np.abs(y)))
            batch, log_jacobian = super().constrain(logged)
            log_jacobian -= np.log(np.tanh(np.abs(y))).sum(axis=1)
        if "group_corr" in batch:
            batch["group_corr"] = batch["group_corr"] * np.sign(y)[:, self._pairs].prod(axis=1)
        return batch, log_jacobian

    def unconstrain(self, batch: Parameters, rng: np.random.Generator | None = None) -> Array:
        free = super().unconstrain(batch)
        free[:, self.columns["group_sd"]] = np.arcsinh(batch["group_sd"] / self._units)
        return free


@dataclass(frozen=True, eq=False)
class Spreads:
    """The posterior of sigma and the effects' covariance, in free coordinates."""

    panel: Panel
    prior: HierarchicalPrior

    @cached_property
    def _transform(self) -> Transform:
        supports = self.prior.spread_supports()
        if len(self.prior.varying) == 1:
            return Transform(supports)
        return _Signed(supports, np.minimum(self.panel.faintest, self.prior.group_sd.scale))

    @property
    def _target(self) -> Target:
        def log_density(batch: Parameters) -> Array:
            return self.prior.log_spreads(batch) + self.panel.log_collapsed(
                *self.prior.scales(batch)
            )

        return Target(log_density, self._transform, strict=False)

    @property
    def _paths(self) -> Hamiltonian:
        return Hamiltonian(self._with_gradient, np.full(self._transform.size, 0.3))

    def _with_gradient(self, points: Array) -> tuple[Array, Array]:
        """The panel gives derivatives by the variances; the cheap map to those is differenced."""
        count, size = points.shape
        nudged = points + _NUDGE * np.eye(size + 1, size, -1)[:, None]
        batch, logs = self._transform.constrain(nudged.reshape(-1, size))
        logs, (sigma, root) = logs + self.prior.log_spreads(batch), self.prior.scales(batch)
        heights, by_variance, by_cov = self.panel.slopes(sigma[:count], root[:count])
        cov = (root @ root.mT).reshape(size + 1, count, -1)
        linear = np.vecdot(cov, by_cov.reshape(count, -1)) + logs.reshape(-1, count)
        linear += by_variance * sigma.reshape(-1, count) ** 2
        return heights + logs[:count], (linear[1:] - linear[0]).T / _NUDGE

    def sample(
        self, sigma: float, sd: Array, draws: int, chains: int, rng: np.random.Generator
    ) -> Parameters:
        """The spreads, chain after chain, from a rough `sigma` and the largest likely `sd`."""
        guesses = {
            "sigma": np.full(2, sigma),
            "group_sd": np.outer([0.5, 0.05], sd),
            "group_corr": np.zeros((2, len(sd) * (len(sd) - 1) // 2)),
        }
        starts = self._transform.unconstrain(guesses)
        if len(sd) == 1:
            tuning = warm_up(self._target, starts, chains, rng)
            points = self._jump(
                tuning.proposal, tuning.rate, tuning.walkers.points[:chains], draws, rng
            )
            return self._transform.constrain(points)[0]
        return self._transform.constrain(self._several(starts[0], draws, chains, rng))[0]

    def _several(self, start: Array, draws: int, chains: int, rng: np.random.Generator) -> Array:
        """Try a proposal from the mode, then one fitted to a warm-up, and else go on by paths."""
        mode, paths = self._paths.at_mode(start)
        lanes = Lanes(draws, chains, int(np.clip(20_000 // self.panel.cells, 12, 64)))
        if self.panel.groups < _MANY_GROUPS:  # the tails are then too long for any proposal
            visited, paths = paths.warm_up(mode, lanes.count, rng)
            return paths.run(visited[-1], lanes, rng)
        proposal = Proposal((Component(mode, paths.root),), np.ones(1))
        rate, starts = self._try(proposal, np.tile(mode, (lanes.count, 1)), rng)
        if rate < _NEAR_NORMAL:
            visited, paths = paths.warm_up(mode, lanes.count, rng)
            proposal = Proposal.fit(np.concatenate(visited), visited[..., 0].size / 2)
            rate, starts = self._try(proposal, visited[-1], rng)
            if rate < _WORTH_JUMPING:
                return paths.run(starts, lanes, rng)
        return self._jump(proposal, rate, starts[:chains], draws, rng)

    def _try(
        self, proposal: Proposal, starts: Array, rng: np.random.Generator
    ) -> tuple[float, Array]:
        """A proposal's acceptance rate, and where it led."""
        with np.errstate(all="ignore"):
            walkers = self._walkers(starts)
            return walkers.jump(proposal, _TRIALS, rng)[2], walkers.points

    def _walkers(self, points: Array) -> Walkers:
        return Walkers(self._target, points.copy(), self._target(points))

    def _jump(
        self, proposal: Proposal, rate: float, starts: Array, draws: int, rng: np.random.Generator
    ) -> Array:
        """Independence steps, with random-walk steps at times in case the proposal is thin."""
        walkers, jumps = self._walkers(starts), min(round(1.3 / (rate + 0.01)), 10)
        few = self.panel.groups < _MANY_GROUPS  # steps are then cheap, and the tails long
        jumps *= 3 if few else 1
        between, points = 64 if rate > 0.5 and not few else 16, np.empty((draws, *starts.shape))
        with Progress(draws) as progress, np.errstate(all="ignore"):
            for first in range(0, draws, between):
                count = min(between, draws - first)
                walkers.walk(proposal, 2.4, 2, rng)
                path = walkers.jump(proposal, count * jumps, rng)[0]
                points[first : first + count] = path[jumps - 1 :: jumps]
                progress.advance(count)
        return points.swapaxes(0, 1).reshape(-1, starts.shape[1])

    def move(self, batch: Parameters, rng: np.random.Generator) -> Parameters:
        """A batch of one, after untuned steps of either kind. The proposal comes from the prior."""
        if len(self.prior.varying) > 1 and rng.random() < 0.5:
            paths = replace(self._paths, step=1.5)
            moved = paths.move(paths.place(self._transform.unconstrain(batch)), rng)[0]
            return self._transform.constrain(moved.points)[0]
        plain = Transform(self.prior.spread_supports())
        target, free = replace(self._target, transform=plain), plain.unconstrain(batch)
        proposal = Proposal.fit(plain.unconstrain(self.prior.simulate_spreads(100, rng)), 1)
        with np.errstate(all="ignore"):
            path = Walkers(target, free, target(free)).jump(proposal, 4, rng)[0]
        return plain.constrain(path[-1])[0]
