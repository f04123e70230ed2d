"""Metropolis sampling of the spreads, which are few, with everything else integrated out."""

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.draws import Draws
from posteriors.models.hierarchical.panel import Panel
from posteriors.models.hierarchical.prior import HierarchicalPrior
from posteriors.parallel import Progress
from posteriors.simulators.chains import mixing_doubts
from posteriors.simulators.proposals import Proposal
from posteriors.simulators.target import Target, as_batch
from posteriors.simulators.walkers import Walkers
from posteriors.simulators.warmup import warm_up
from posteriors.supports import Transform


def _target(panel: Panel, prior: HierarchicalPrior) -> Target:
    def log_density(batch: Parameters) -> Array:
        return prior.log_spreads(batch) + panel.log_collapsed(*prior.scales(batch))

    return Target(log_density, Transform(prior.spread_supports()), strict=False)


def sample_spreads(
    panel: Panel,
    prior: HierarchicalPrior,
    rough: tuple[float, Array],
    draws: int,
    chains: int,
    rng: np.random.Generator,
) -> tuple[Parameters, list[str]]:
    """The spreads, chain after chain, and any doubts. `rough` holds sigma and the largest sd."""
    target, (sigma, sd) = _target(panel, prior), rough
    guesses = {
        "sigma": np.full(2, sigma),
        "group_sd": np.outer([0.5, 0.05], sd),
        "group_corr": np.zeros((2, len(sd) * (len(sd) - 1) // 2)),
    }
    tuning = warm_up(target, target.transform.unconstrain(guesses), chains, rng)
    crowd, proposal = tuning.walkers, tuning.proposal
    walkers = Walkers(target, crowd.points[:chains].copy(), crowd.heights[:chains].copy())
    jumps = min(round(1.2 / (tuning.rate + 0.01)), 10)
    between, points = 64 if tuning.rate > 0.5 else 8, np.empty((draws, *walkers.points.shape))
    with Progress(draws) as progress, np.errstate(all="ignore"):
        for first in range(0, draws, between):
            count = min(between, draws - first)
            walkers.walk(proposal, tuning.stride, 2, rng)
            path = walkers.jump(proposal, count * jumps, rng)[0]
            points[first : first + count] = path[jumps - 1 :: jumps]
            progress.advance(count)
    batch = target.transform.constrain(points.swapaxes(0, 1).reshape(draws * chains, -1))[0]
    by_chain = {name: v.reshape(chains, draws, *v.shape[1:]) for name, v in batch.items()}
    return batch, list(tuning.doubts) or mixing_doubts(Draws.from_chains(by_chain))


def move_spreads(
    panel: Panel, prior: HierarchicalPrior, point: Parameters, rng: np.random.Generator
) -> Parameters:
    """A batch of one, after the same kind of steps. The proposal comes from the prior."""
    target = _target(panel, prior)
    proposal = Proposal.fit(target.transform.unconstrain(prior.simulate_spreads(100, rng)), 1)
    free = target.transform.unconstrain(as_batch(point))
    with np.errstate(all="ignore"):
        path = Walkers(target, free, target(free)).jump(proposal, 4, rng)[0]
    return target.transform.constrain(path[-1])[0]
