"""How a regression is sampled.

The normal linear model is drawn exactly. Every other alternates two moves: a Gibbs sweep, which
is right whatever the posterior's shape, and a run of independence Metropolis steps with the latent
variables integrated out, whose candidates are evaluated in one batch. The better the warm-up's
proposal fits, the more of the work those steps do.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.draws import Draws
from posteriors.errors import InputError
from posteriors.formats.files import require_memory
from posteriors.models.regression import gibbs
from posteriors.models.regression.coordinates import standard_transform
from posteriors.models.regression.errors import StateErrors
from posteriors.models.regression.fit import RegressionFit
from posteriors.parallel import Progress, run_seeded
from posteriors.simulators.chains import require_counts
from posteriors.simulators.proposals import Proposal
from posteriors.simulators.target import Target, as_batch, log_posterior, take
from posteriors.simulators.walkers import Walkers
from posteriors.simulators.warmup import warm_up
from posteriors.supports import Transform

if TYPE_CHECKING:
    from posteriors.models.regression.model import Regression

_MOST_COORDINATES = 100  # beyond this no proposal fits well enough to repay its tuning
_PILOT_SWEEPS, _WARM_UP_SWEEPS = 24, 300
_WORTH_THREADS = 2e8  # rows times evaluations


@dataclass(frozen=True, eq=False)
class Plan:
    """Where chains may start, and a proposal with its acceptance `rate` if one is any use."""

    starts: list[Parameters]
    transform: Transform
    proposal: Proposal | None = None
    rate: float = 0.0

    @property
    def jumps(self) -> int:
        """The independence steps for each draw that is kept."""
        return min(max(round(0.6 / self.rate**1.25), 1), 30) if self.proposal else 0

    @property
    def between(self) -> int:
        """The draws from one Gibbs sweep to the next."""
        return math.ceil(min(4000 * self.rate**1.5, 1250) / self.jumps) if self.proposal else 1


def sample(
    model: Regression,
    draws: int,
    chains: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    start: RegressionFit | None,
) -> RegressionFit:
    """See `Regression.sample`."""
    require_counts(draws=draws, chains=chains)
    size = Transform(model.supports()).size
    require_memory(8.0 * draws * chains * size, f"{draws * chains:,} draws", "ask for fewer")
    plan = None
    if model.exact_posterior is not None:
        batch = _exact(model, draws * chains, rng)
    else:
        model, plan = _resume(model, start, chains, rng) if start else _prepare(model, chains, rng)
        work = len(model.x) * draws * chains * (plan.jumps or 20)
        n_jobs = n_jobs or (None if work > _WORTH_THREADS and len(model.x) > 1000 else 1)
        with Progress(draws * chains) as progress:
            job = partial(_chain, model, plan, draws, progress)
            runs = run_seeded(job, chains, rng, n_jobs, progress)
        batch = model.report({name: np.concatenate([r[name] for r in runs]) for name in runs[0]})
    return RegressionFit(model, _draws(model, batch, chains), int(rng.integers(2**63)), plan)


def transition(model: Regression, point: Parameters, rng: np.random.Generator) -> Parameters:
    """The moves of `sample`. The proposal comes from the prior, which takes no tuning."""
    if model.exact_posterior is not None:
        return take(_exact(model, 1, rng), 0)
    if model.prior.proper and model.prior.coef.has_density:
        target = _target(model, Transform(model.supports()))
        points = target.transform.unconstrain(model.simulate_prior(200, rng))
        point = take(_jump(target, Proposal.fit(points, 1), point, 2, rng), -1)
    return take(model.report(as_batch(gibbs.sweep(model, point, rng))), 0)


def _exact(model: Regression, size: int, rng: np.random.Generator) -> Parameters:
    assert model.exact_posterior is not None
    out = np.empty((len(model.terms) + 1, size))
    model.exact_posterior.fill(out, rng)
    return {"coef": out[:-1].T, "sigma": out[-1]}


def _draws(model: Regression, batch: Parameters, chains: int) -> Draws:
    derived = model.prior.coef.derived(model.prior.own_coef(batch))
    labels = {name: each.labels for name, each in model.supports().items() if each.labels}
    draws = Draws.from_chains(
        {name: v.reshape(chains, -1, *v.shape[1:]) for name, v in {**batch, **derived}.items()},
        labels=labels | model.errors.labels() | dict.fromkeys(derived, labels["coef"]),
        log_prior=partial(model.log_prior, batch),
        log_likelihood=partial(model.log_likelihood, batch),
    )
    return draws.noting(*model.notes, *model.errors.notes(batch))


def _target(model: Regression, transform: Transform) -> Target:
    return Target(partial(log_posterior, model), transform, strict=False)


def _stack(points: list[Parameters]) -> dict[str, Array]:
    return {name: np.array([point[name] for point in points]) for name in points[0]}


def _sweeps(model: Regression, point: Parameters, count: int, rng: np.random.Generator) -> list:
    return [point := gibbs.sweep(model, point, rng) for _ in range(count)]


def _prepare(model: Regression, chains: int, rng: np.random.Generator) -> tuple[Regression, Plan]:
    """The model with any states put in a fixed order, and a plan for sampling it."""
    points = gibbs.starts(model, rng)
    if isinstance(model.errors, StateErrors):
        pilots = [_sweeps(model, point, _PILOT_SWEEPS, rng) for point in points]
        late = _stack([point for pilot in pilots for point in pilot[_PILOT_SWEEPS // 2 :]])
        model = model.with_errors(model.errors.ordered_for(late))
        points = [pilot[-1] for pilot in pilots]
    return model, _tune(model, [gibbs.sweep(model, point, rng) for point in points], chains, rng)


def _resume(
    model: Regression, start: RegressionFit, chains: int, rng: np.random.Generator
) -> tuple[Regression, Plan]:
    """Keep an earlier fit's proposal if it does nearly as well here; else tune from its draws."""
    if repr(start.model.supports()) != repr(model.supports()):
        raise InputError(
            "start must be a fit of the same model, with the same terms, to other rows"
        )
    if isinstance(model.errors, StateErrors):
        model = model.with_errors(model.errors.ordered_for(start.batch))
    rows = rng.integers(start.draws.sampling.size, size=max(chains, 32))
    batch, old = model.report(take(start.batch, rows)), start.plan
    if old and old.proposal:
        target = _target(model, old.transform)
        points = target.transform.unconstrain(batch)
        walkers = Walkers(target, points, target(points))
        walkers.jump(old.proposal, 8, rng)
        if walkers.jump(old.proposal, 24, rng)[2] > 0.75 * old.rate:
            return model, replace(old, starts=_points(target, walkers.points))
    moved = [gibbs.sweep(model, take(batch, row), rng) for row in range(2)]
    return model, _tune(model, moved, chains, rng)


def _tune(
    model: Regression, points: list[Parameters], chains: int, rng: np.random.Generator
) -> Plan:
    target = _target(model, standard_transform(model))
    if model.prior.coef.has_density and target.transform.size <= _MOST_COORDINATES:
        with suppress(InputError):  # the posterior is proper, so only the approximation failed
            tuning = warm_up(target, target.transform.unconstrain(_stack(points)), chains, rng)
            if tuning.rate > 0.01 and not tuning.doubts:
                starts = _points(target, tuning.walkers.points)
                return Plan(starts, target.transform, tuning.proposal, tuning.rate)
    return Plan(points, target.transform)


def _points(target: Target, free: Array) -> list[Parameters]:
    batch = target.transform.constrain(free)[0]
    return [take(batch, row) for row in range(len(free))]


def _jump(
    target: Target, proposal: Proposal, point: Parameters, count: int, rng: np.random.Generator
) -> Parameters:
    """The points after each of `count` independence steps."""
    free = target.transform.unconstrain(as_batch(point))
    with np.errstate(all="ignore"):
        path = Walkers(target, free, target(free)).jump(proposal, count, rng)[0]
    return target.transform.constrain(path[:, 0])[0]


def _chain(
    model: Regression, plan: Plan, draws: int, progress: Progress, rng: np.random.Generator
) -> Parameters:
    target, point = _target(model, plan.transform), plan.starts[rng.integers(len(plan.starts))]
    if plan.proposal is None:
        point = _sweeps(model, point, _WARM_UP_SWEEPS, rng)[-1]
    out = {name: np.empty((draws, *s.shape)) for name, s in target.transform.supports.items()}
    for first in range(0, draws, plan.between):
        count = min(plan.between, draws - first)
        made = point = gibbs.sweep(model, point, rng)
        if plan.proposal:
            path = _jump(target, plan.proposal, point, count * plan.jumps, rng)
            made, point = take(path, slice(plan.jumps - 1, None, plan.jumps)), take(path, -1)
        for name, values in out.items():
            values[first : first + count] = made[name]
        progress.advance(count)
    return out
