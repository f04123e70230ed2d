"""The Gibbs sampler, with Metropolis steps for blocks that have no known conditional."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from posteriors.arrays import Array, Seed
from posteriors.draws import Draws
from posteriors.errors import InputError, listing
from posteriors.linalg import upper_root
from posteriors.parallel import Progress, run_seeded
from posteriors.simulators.chains import mixing_doubts, require_counts
from posteriors.simulators.functions import LogDensity, Point
from posteriors.simulators.target import Target, as_batch, describe, take
from posteriors.supports import Real, Support, Transform

type Names = str | tuple[str, ...]
type Blocks = Mapping[Names, Any]


def names_in(key: Names) -> tuple[str, ...]:
    """The parameters of a block."""
    return (key,) if isinstance(key, str) else key


class MetropolisStep:
    """A block for `gibbs` that needs only a log density (Geweke 2005, 4.6.2).

    It takes a random-walk step for each element and one for all together, tuned in warm-up.

    Parameters
    ----------
    log_density
        A function of all the parameters. Terms without this block's may be left out.
    *supports
        Where each of the block's parameters lies; any real value by default.
    """

    def __init__(self, log_density: Callable[[Any], Any], *supports: Support) -> None:
        self.log_density = LogDensity(log_density, vectorized=False)
        self.supports = supports


class _Tuned:
    """A Metropolis step as one chain has tuned it."""

    def __init__(self, step: MetropolisStep, names: tuple[str, ...], point: Point) -> None:
        supports = step.supports or [Real(np.shape(point[name])) for name in names]
        if len(supports) != len(names):
            raise InputError(f"give the MetropolisStep one support for each of {listing(names)}")
        self.log_density = step.log_density
        self.transform = Transform(dict(zip(names, supports, strict=True)))
        size = self.transform.size
        self.strides, self.turns, self.last = np.ones(size), np.ones(size), np.zeros(size, bool)
        self.visited: list[Array] = []
        self.root: Array | None = None

    def move(self, point: Point, rng: np.random.Generator, tune: bool) -> Mapping[str, Any]:
        others = as_batch(point)
        target = Target(lambda batch: self.log_density({**others, **batch}), self.transform)
        free = target.coordinates(others, rng)
        if (height := target(free)[0]) == -np.inf:
            raise InputError(f"the density is zero at {describe(point)}; start inside the support")
        size = self.transform.size
        steps = list(np.diag(self.strides * rng.standard_normal(size)))
        if self.root is not None:
            steps.append(rng.standard_normal(len(self.root)) @ self.root)
        moved = []
        for step in steps:
            proposed = target(free + step)[0]
            moved.append(proposed + rng.standard_exponential() > height)
            if moved[-1]:
                free, height = free + step, proposed
        if tune:
            self._tune(free[0], np.array(moved[:size]))
        return take(self.transform.constrain(free)[0], 0)

    def _tune(self, free: Array, moved: Array) -> None:
        # The gain falls only as acceptance alternates, so a stride in the wrong units moves fast.
        self.turns += moved != self.last
        self.strides *= np.exp(2 * (moved - 0.44) / self.turns**0.6)
        self.last = moved
        self.visited.append(free)
        if len(free) > 1 and len(self.visited) % 50 == 0:
            recent = np.array(self.visited[len(self.visited) // 2 :])
            root = upper_root(recent - recent.mean(axis=0))
            self.root = root * 2.38 / np.sqrt(recent.size)


class Sweep:
    """One chain's pass through the blocks, in order."""

    def __init__(self, blocks: Blocks, point: Point) -> None:
        self.steps: dict[Names, Any] = {}
        for key, step in blocks.items():
            if isinstance(step, MetropolisStep):
                if missing := set(names_in(key)) - set(point):
                    raise InputError(f"start needs a value for {listing(missing)}")
                step = _Tuned(step, names_in(key), point)
            self.steps[key] = step

    def __call__(self, point: Point, rng: np.random.Generator, tune: bool = False) -> None:
        """Update `point` in place."""
        for key, step in self.steps.items():
            if isinstance(step, _Tuned):
                point.update(step.move(point, rng, tune))
                continue
            result = step(point, rng)
            for name, value in (
                [(key, result)] if isinstance(key, str) else zip(key, result, strict=True)
            ):
                if value is None or np.count_nonzero(value - value):
                    raise InputError(
                        f"the block for {name} gave {value} at {describe(point)}; it must return "
                        "a finite draw from that parameter's conditional distribution"
                    )
                point[name] = value


def gibbs(
    blocks: Blocks | Sequence[Blocks],
    start: Mapping[str, Any] | Callable[[np.random.Generator], Mapping[str, Any]],
    *,
    probabilities: Sequence[float] | None = None,
    keep: Sequence[str] | None = None,
    draws: int = 2500,
    chains: int = 4,
    warmup: int = 500,
    rng: Seed = None,
    n_jobs: int | None = 1,
) -> Draws:
    """Draw each block of parameters in turn, given the others (Geweke 2005, 4.3.1).

    Parameters
    ----------
    blocks
        By parameter name, a function ``f(p, rng)`` that draws it given the current values `p`, or
        a `MetropolisStep`. A tuple of names takes a function that returns a tuple. A list of such
        dicts is a transition mixture (4.6.1): each iteration uses one, chosen at random.
    start
        Values by name, or a function of a generator that gives each chain its own. A parameter
        that is drawn before it is used needs none.
    probabilities
        Of each member of a transition mixture; equal by default.
    keep
        The parameters to record, if not all. Leave latent variables out to save memory.

    Examples
    --------
    >>> blocks = {
    ...     "x": lambda p, rng: rng.normal(0.6 * p["y"], 0.8),
    ...     "y": MetropolisStep(lambda p: -((p["y"] - 0.6 * p["x"]) ** 2) / (2 * 0.64)),
    ... }
    >>> gibbs(blocks, {"y": 0.0}, draws=600, warmup=50, rng=1)
    Draws: 4 chain(s) of 600; y, x
    """
    require_counts(draws=draws, chains=chains, warmup=warmup + 1)
    mixture = [blocks] if isinstance(blocks, Mapping) else list(blocks)
    if not mixture or not all(isinstance(each, Mapping) for each in mixture):
        raise InputError("blocks must be a dict from each parameter's name to a function f(p, rng)")
    chances = np.full(len(mixture), 1 / len(mixture)) if probabilities is None else probabilities
    if len(chances) != len(mixture) or min(chances) <= 0 or abs(sum(chances) - 1) > 1e-8:
        raise InputError(
            f"probabilities must be {len(mixture)} positive numbers that sum to 1, got {chances}"
        )
    drawn = {name for each in mixture for key in each for name in names_in(key)}

    def chain(generator: np.random.Generator) -> dict[str, Array]:
        point = Point(copy.deepcopy(start(generator) if callable(start) else start))
        if idle := set(point) - drawn:
            raise InputError(f"no block draws {listing(idle)}; add one, or take it out of start")
        sweeps = [Sweep(each, point) for each in mixture]
        records = []
        for step, which in enumerate(generator.choice(len(sweeps), warmup + draws, p=chances)):
            sweeps[which](point, generator, step < warmup)
            if step >= warmup:
                records.append({name: np.array(point[name]) for name in keep or point})
            progress.advance()
        return {name: np.array([record[name] for record in records]) for name in records[0]}

    with Progress(chains * (warmup + draws)) as progress:
        runs = run_seeded(chain, chains, rng, n_jobs, progress)
    made = Draws.from_chains({name: np.array([run[name] for run in runs]) for name in runs[0]})
    return made.noting(doubts=mixing_doubts(made))
