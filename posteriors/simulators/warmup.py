"""Find a posterior, and fit a proposal to it."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from posteriors.arrays import Array
from posteriors.errors import InputError
from posteriors.parallel import Progress
from posteriors.simulators.fitting import refit_bend
from posteriors.simulators.maps import Component
from posteriors.simulators.modes import Basin, find_basins
from posteriors.simulators.proposals import Proposal
from posteriors.simulators.target import Target
from posteriors.simulators.walkers import Walkers
from posteriors.supports import Whole

_MOST_ROUNDS = 25
_GOOD_RATE = 0.82
_USEFUL_RATE = 0.1
_MOST_SCOUTS = 40
# The share of the posterior that may lie where it is this many times as dense as the proposal.
_MOST_MISSED, _UNREACHED = 0.02, 1000
_DEPTH = 3.0
_RUNAWAY, _RUNAWAY_LOG = 1e30, 1e6  # a coordinate, and one that is the log of the gap to a bound


class ImproperError(InputError):
    """A density seems to have no finite integral."""


@dataclass(frozen=True)
class Tuning:
    """What warm-up learnt, and walkers that have reached the posterior."""

    walkers: Walkers
    proposal: Proposal
    stride: float
    rate: float
    notes: tuple[str, ...]
    doubts: tuple[str, ...]


def warm_up(target: Target, starts: Array, chains: int, rng: np.random.Generator) -> Tuning:
    """Approximate each mode, then move a crowd of walkers and refit until the fit stops gaining."""
    with np.errstate(all="ignore"), Progress(_MOST_ROUNDS + 1, "Warming up") as progress:
        try:
            basins = find_basins(target, starts, rng)
            tuning = _refine(
                replace(target, strict=False), _at_basins(basins), chains, rng, progress
            )
            doubts = tuning.doubts or _missed_mass(tuning, basins, rng)
        except np.linalg.LinAlgError as error:
            raise _improper() from error
    # Every step of a whole-number parameter can look like a mode.
    stepped = any(isinstance(each, Whole) for each in target.transform.supports.values())
    modes = 1 if stepped else sum(basin.top.is_mode for basin in basins)
    note = f"The posterior has at least {modes} modes. Any that no start led to is left out."
    tuning.walkers.target = target
    return replace(tuning, doubts=doubts, notes=(note,) if modes > 1 else ())


def _missed_mass(tuning: Tuning, basins: list[Basin], rng: np.random.Generator) -> tuple[str, ...]:
    """A doubt if the climbs passed through mass that the proposal all but never reaches.

    Chains look well mixed while they miss a narrow neck. Climbs run straight down it, so sampling
    round their paths measures what lies there.
    """
    if tuning.rate < _USEFUL_RATE or all(basin.bulk.covers(basin.top.point) for basin in basins):
        return ()
    floor = basins[0].log_mass - 6
    passed = [local for basin in basins for local in basin.passed if local.log_mass > floor]
    passed = passed[:: -(-len(passed) // _MOST_SCOUTS)]
    components = tuple(Component(local.point, local.root) for local in passed)
    scout = Proposal(components, np.full(len(passed), 1 / len(passed)))
    points = scout.simulate(50 * len(passed), rng)
    offered = np.nan_to_num(tuning.walkers.offered[-1], nan=-np.inf)
    heights = tuning.walkers.target(points) - logsumexp(offered) + math.log(len(offered))
    unreached = ~(heights - tuning.proposal.log_density(points) < math.log(_UNREACHED))
    share = np.exp(heights - scout.log_density(points))[unreached & (heights > -np.inf)].sum()
    if not share / len(points) > _MOST_MISSED:
        return ()
    return (
        "Part of the posterior lies in a neck that the chains cannot reach. Reparametrise; write a "
        "hierarchical model in its non-centred form.",
    )


def _at_basins(basins: list[Basin]) -> Proposal:
    masses = np.array([basin.log_mass for basin in basins])
    shares = np.exp(np.nan_to_num(masses - masses.max()))
    components = tuple(Component(basin.bulk.point, basin.bulk.root) for basin in basins)
    return Proposal(components, 0.8 * shares / shares.sum() + 0.2 / len(shares))


def _scatter(target: Target, proposal: Proposal, count: int, rng: np.random.Generator) -> Walkers:
    """The more plausible of some proposed points; the centres stand in if too few are possible."""
    centres = np.array([each.centre for each in proposal.components])
    points = np.vstack([proposal.simulate(3 * count, rng), centres])
    heights = target(points)
    keys = heights - proposal.log_density(points) + rng.gumbel(size=len(points))
    possible = np.count_nonzero(heights > -np.inf)
    if not possible:
        raise _improper()
    rows = rng.permutation(np.resize(np.argsort(-keys)[:possible], count))
    return Walkers(target, points[rows], heights[rows])


def _refine(
    target: Target, proposal: Proposal, chains: int, rng: np.random.Generator, progress: Progress
) -> Tuning:
    size = target.transform.size
    walkers = _scatter(target, proposal, max(100, 12 * size, chains), rng)
    best, stride, sweeps, quiet, level = proposal, 2.4, 4, 0, -math.inf
    for _ in range(_MOST_ROUNDS):
        progress.advance()
        visited, jump_rates = [], []
        for _ in range(sweeps):
            jump_rates.append(walkers.jump(proposal, 2, rng)[2])
            rate = float(np.mean(jump_rates))
            steps = 1 if rate > 0.3 else 3
            stride *= math.exp(2 * (walkers.walk(proposal, stride, steps, rng) - 0.3))
            visited.append(walkers.points.copy())
        points = np.vstack(visited)
        if _runs_away(target, points):
            raise _improper()
        if rate > _GOOD_RATE and not any(each.bend for each in proposal.components):
            return Tuning(walkers, proposal, stride, rate, (), ())
        # These points were not used to fit either proposal, so they judge the two fairly.
        gain = (proposal.log_density(points) - best.log_density(points)).mean()
        best = proposal if gain > -0.03 else best  # a tie goes to the fit with more data
        drift, level = abs(walkers.heights.mean() - level), walkers.heights.mean()
        steady = drift < 3 * walkers.heights.std() / math.sqrt(len(walkers.heights)) + 1e-9
        quiet = quiet + 1 if steady and gain < 0.05 else 0
        if quiet == 3:
            break
        proposal = proposal.refit(points, len(points) * min(0.15 + 1.5 * rate, 1), rng)
        sweeps = min(sweeps + 2, 20)
    doubt = (
        "Warm-up never settled: the posterior may be improper, or too irregular for this sampler. "
        "Give every parameter a proper prior, or reparametrise the model."
    )
    if len(best.components) == 1 and best.components[0].bend:
        deep = _deepen(walkers, best, stride, rng)
        # The far fit is kept unless it has cost too much in the bulk.
        best = deep if (deep.log_density(points) - best.log_density(points)).mean() > -0.3 else best
    rate = walkers.jump(best, 4, rng)[2]
    return Tuning(walkers, best, stride, rate, (), (doubt,) * (quiet == 0))


def _deepen(
    crowd: Walkers, proposal: Proposal, stride: float, rng: np.random.Generator
) -> Proposal:
    """Fit a bend far along the neck, where the posterior sends too few walkers to fit it.

    These walkers are paid to go there by a factor on the leaders alone (umbrella sampling), which
    leaves the distribution of the rest given the leaders as it was.
    """
    (first,) = proposal.components
    assert first.bend
    count = first.bend.leaders

    def reward(points: Array) -> Array:
        lead = first.pull(points)[0][:, :count]
        return np.minimum(np.vecdot(lead, lead), _DEPTH**2) / 2

    def tilted(points: Array) -> Array:
        return crowd.target(points) + np.nan_to_num(reward(points))

    walkers = Walkers(tilted, crowd.points.copy(), crowd.heights + reward(crowd.points))
    for _ in range(5):
        visited = []
        for _ in range(10):
            walkers.jump(proposal, 1, rng)
            walkers.walk(proposal, stride, 2, rng)
            visited.append(walkers.points.copy())
        points = np.vstack(visited)
        proposal = replace(proposal, components=(refit_bend(first, points, len(points) / 4),))
    return proposal


def _runs_away(target: Target, points: Array) -> bool:
    """Whether walkers have gone absurdly far, or are held back only by floating point."""
    values = target.transform.constrain(points)[0].values()
    sizes = abs(np.hstack([each.reshape(len(points), -1) for each in values]))
    at_limit, beyond = sizes > 1e100, abs(points[target.transform.beyond(points)])
    if not len(beyond):
        at_limit |= (sizes > 0) & (sizes < 1e-200)
    elif beyond.max() > _RUNAWAY_LOG:
        return True
    return not abs(points).max() < _RUNAWAY or bool(at_limit.any(axis=1).mean() > 0.05)


def _improper() -> InputError:
    return ImproperError(
        "the density does not fall away in every direction, so the posterior seems to be "
        "improper; give every parameter a proper prior, and check that the density uses each. If "
        "it is proper but piles up at a bound, declare that parameter as a log or log odds"
    )
