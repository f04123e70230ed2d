"""Start Markov chains, run them, and say when their draws cannot be trusted."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from posteriors.accuracy.ranks import rank_diagnostics
from posteriors.accuracy.tails import pareto_shape
from posteriors.arrays import Array
from posteriors.complete import CompleteModel, Parameters
from posteriors.draws import Draws
from posteriors.errors import InputError, listing
from posteriors.parallel import Progress
from posteriors.simulators.target import Target, as_batch, describe, size_of
from posteriors.simulators.walkers import Source, Walkers
from posteriors.simulators.warmup import Tuning, warm_up
from posteriors.supports import Ordered

type Moves = Literal["both", "random walk", "independence"]

MOST_COORDINATES = 200
_HARMLESS_WEIGHT = 30
_EFFORTS = (1, 4)  # chains that fail their checks are run again with more steps to a draw
_MOST_R_HAT = 1.05
_FEWEST_EFFECTIVE = 100
_MOST_TIED = 1e-3


def require_counts(**counts: Any) -> None:
    """Refuse any of these that is not a positive whole number."""
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"{name} must be a whole number of at least 1, got {count!r}")


def starting_points(
    model: CompleteModel, target: Target, start: Any, rng: np.random.Generator
) -> Array:
    """Scattered points of positive density, after `start` (a point, or a list of them) if given."""
    size = target.transform.size
    if size > MOST_COORDINATES:
        raise InputError(
            f"the model has {size:,} free parameters, and this sampler takes {MOST_COORDINATES}; "
            "integrate some out, give conditionals=, or sample with Stan or PyMC and use read_draws"
        )
    count = 12 if size <= 6 else 6 if size <= 20 else 2
    given = [] if start is None else start if isinstance(start, list) else [start]
    chosen = [_given_start(target, point) for point in given]
    lenient = replace(target, strict=False)
    for reach in 2 * 4.0 ** np.arange(8):
        half = rng.uniform(-reach, reach, (count, size))
        points = np.hstack([half, -half]).reshape(-1, size)
        try:
            prior = target.transform.unconstrain(model.simulate_prior(count, rng), rng)
        except InputError:  # this prior cannot be simulated
            pass
        else:
            points[2::4], points[3::4] = np.split(prior, 2)
        chosen += list(points[lenient(points) > -np.inf])
        if chosen:
            return np.array(chosen[: max(count, len(given))])
    target(np.zeros((1, size)))  # if the density is NaN, say that
    raise InputError("the density was zero at every point tried; give a start= where it is not")


def _given_start(target: Target, point: Any) -> Array:
    supports = target.transform.supports
    if not isinstance(point, Mapping) or set(point) != set(supports):
        raise InputError(f"start must be a dict with a value for each of {listing(supports)}")
    for name, support in supports.items():
        if np.shape(point[name]) != support.shape:
            raise InputError(
                f"the start for {name} has shape {np.shape(point[name])}, not {support.shape}"
            )
    free = target.transform.unconstrain(as_batch(point))
    if target(free)[0] == -np.inf:
        raise InputError(
            f"the start {describe(point)} is outside the support, or on its edge; start where the "
            "density is positive, or leave start out"
        )
    return free[0]


def metropolis_draws(
    model: CompleteModel,
    start: Any,
    draws: int,
    chains: int,
    rng: np.random.Generator,
    n_jobs: int | None = None,
    moves: Moves = "both",
    source: Source | None = None,
) -> Draws:
    """Warm up, run the chains and judge them."""
    require_counts(draws=draws, chains=chains)
    if moves not in (known := get_args(Moves.__value__)):
        raise InputError(f"moves must be one of {listing(map(repr, known))}, got {moves!r}")
    target = Target.of(model, n_jobs)
    tuning = warm_up(target, starting_points(model, target, start, rng), chains, rng)
    for effort in _EFFORTS:
        points, heights, doubts = _run_chains(tuning, draws, chains, rng, moves, source, effort)
        batch = target.transform.constrain(points.reshape(draws * chains, -1))[0]
        made = model_draws(model, batch, chains)
        doubts = list(tuning.doubts) or mixing_doubts(made, heights) or doubts
        if not doubts or tuning.doubts:
            break
    return made.noting(*tuning.notes, doubts=doubts)


def _run_chains(
    tuning: Tuning,
    draws: int,
    chains: int,
    rng: np.random.Generator,
    moves: Moves,
    source: Source | None,
    effort: int,
) -> tuple[Array, Array, list[str]]:
    """Points as (chain, draw, coordinate), their log densities, and any doubt.

    The worse the proposal fits, the more steps go into each draw and the more are local.
    """
    crowd, size = tuning.walkers, tuning.walkers.points.shape[1]
    rate = tuning.rate if source is None else crowd.jump(source, 4, rng)[2]
    walkers = Walkers(crowd.target, crowd.points[:chains].copy(), crowd.heights[:chains].copy())
    jumps = 0 if moves == "random walk" else effort * min(round(1.2 / (rate + 0.01)), 10)
    between = 64 if rate > 0.8 else 8 if rate > 0.3 else 4
    between = 1 if not jumps or rate < 0.1 else max(between // effort, 1)
    walks = 0 if moves == "independence" else 2 if jumps and rate >= 0.1 else effort * min(size, 8)
    points, heights = np.empty((draws, chains, size)), np.empty((draws, chains))
    with Progress(draws) as progress, np.errstate(over="ignore", invalid="ignore"):
        for first in range(0, draws, between):
            rows = slice(first, last := min(first + between, draws))
            if walks:
                walkers.walk(tuning.proposal, tuning.stride, walks, rng)
                points[rows], heights[rows] = walkers.points, walkers.heights
            if jumps:
                *path, _ = walkers.jump(source or tuning.proposal, (last - first) * jumps, rng)
                points[rows], heights[rows] = (each[jumps - 1 :: jumps] for each in path)
            progress.advance(last - first)
    relied_on = jumps and (rate >= 0.1 or not walks)
    doubts = _uncovered(np.concatenate(walkers.offered)) if relied_on else []
    return points.swapaxes(0, 1), heights.T, doubts


def _uncovered(log_weights: Array) -> list[str]:
    """A doubt if the proposal, which these chains rely on, is far too thin somewhere.

    Chains then reach that part too seldom, and look well mixed until they do.
    """
    weights = np.exp(log_weights[log_weights > -np.inf] - np.nanmax(log_weights))
    if weights.mean() > 1 / _HARMLESS_WEIGHT or not (shape := pareto_shape(weights)) > 0.7:
        return []
    return [
        f"The proposal is too thin in some tail or neck (Pareto k = {shape:.2f}), which the chains "
        "may have missed. Reparametrise; write a hierarchical model in its non-centred form."
    ]


def model_draws(model: CompleteModel, batch: Parameters, chains: int, **options: Any) -> Draws:
    """A model's draws, chain after chain, with its labels and (on demand) its densities."""
    draws = size_of(batch) // chains
    supports = model.supports()
    made = Draws.from_chains(
        {name: values.reshape(chains, draws, *values.shape[1:]) for name, values in batch.items()},
        labels={name: each.labels for name, each in supports.items() if each.labels},
        log_prior=partial(model.log_prior, batch),
        log_likelihood=partial(model.log_likelihood, batch),
        **options,
    )
    for name, each in supports.items():
        if isinstance(each, Ordered) and made.sampling.mean(each.tied(batch[name])) > _MOST_TIED:
            raise InputError(
                f"the posterior piles up where elements of {name} are equal to within rounding, so "
                "part of it cannot be reached; declare the gaps as parameters, with Real(lower=0)"
            )
    return made


def mixing_doubts(draws: Draws, heights: Array | None = None) -> list[str]:
    """Why no figure from these chains should be trusted, if any element has mixed badly.

    Ranks are used, so a neck that chains rarely enter shows though it hardly moves a mean.
    """
    series = {} if heights is None else {"the log density": heights.ravel()}
    for name, variable in draws.contents.variables.items():
        if variable.values.dtype.kind == "f":
            series |= zip(variable.axes.names(name), variable.columns(), strict=True)
    fewest = min(_FEWEST_EFFECTIVE, draws.sampling.size / 20)
    # Short chains have a large R-hat by chance alone.
    limit = max(_MOST_R_HAT, math.sqrt(1 + 20 / draws.n_draws))
    for name, values in reversed(series.items()):
        low, high = np.quantile(values, [0.05, 0.95])
        bulk, tail, r_hat = rank_diagnostics(values, (low, high), draws.sampling)
        if r_hat > limit or min(bulk, tail) < fewest:
            return [
                f"The chains have not explored the posterior: {name} has R-hat {r_hat:.2f} and "
                f"about {min(bulk, tail):,.0f} effective draws. Take many more draws, or "
                "reparametrise; write a hierarchical model in its non-centred form."
            ]
    return []
