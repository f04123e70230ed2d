"""Warm-up: find a regression's posterior, and decide how to share the work among the moves."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.linalg import upper_root
from posteriors.models.regression import gibbs
from posteriors.models.regression.coordinates import standard_transform
from posteriors.models.regression.errors import StateErrors
from posteriors.models.regression.tuning import tune
from posteriors.simulators.chains import MOST_COORDINATES
from posteriors.simulators.maps import Component
from posteriors.simulators.modes import find_basins
from posteriors.simulators.proposals import Proposal
from posteriors.simulators.target import Target, log_posterior, take
from posteriors.supports import Transform

if TYPE_CHECKING:
    from posteriors.models.regression.model import Regression

_PILOT_SWEEPS = 16
_MOST_JUMPS = 40
_USELESS = 400  # independence steps for each effective draw


@dataclass(frozen=True, eq=False)
class Plan:
    """Where chains may start, and any proposal with the `steps` it takes for an effective draw."""

    starts: list[Parameters]
    transform: Transform
    proposal: Proposal | None = None
    steps: float = math.inf

    @property
    def jumps(self) -> int:
        """The independence steps for each draw that is kept."""
        return round(min(self.steps, _MOST_JUMPS)) if self.proposal else 0

    @property
    def between(self) -> int:
        """The draws from one Gibbs sweep to the next."""
        return math.ceil(np.clip(8000 / self.steps, 100, 2500) / self.jumps) if self.proposal else 1


def target_of(model: Regression, transform: Transform) -> Target:
    """The model's posterior in these coordinates."""
    return Target(partial(log_posterior, model), transform, strict=False)


def prepare(model: Regression, draws: int, rng: np.random.Generator) -> tuple[Regression, Plan]:
    """The model with any states put in a fixed order, and a plan for so many draws from it."""
    mixture, transform = isinstance(model.errors, StateErrors), standard_transform(model)
    points = [
        gibbs.sweeps(model, point, _PILOT_SWEEPS if mixture else 1, rng)[-1]
        for point in gibbs.starts(model, rng)
    ]
    proposal = None
    if model.prior.coef.has_density and transform.size <= MOST_COORDINATES:
        proposal = _at_modes(model, transform, points, rng)
    if isinstance(model.errors, StateErrors):
        if proposal is None:
            typical = gibbs.stack(gibbs.sweeps(model, points[0], 200, rng)[100:])
        else:
            typical = _around(proposal.components[0], transform, rng)
        model = model.with_errors(model.errors.ordered_for(typical))
        points = [gibbs.sweep(model, point, rng) for point in points]
        proposal = proposal and _in_order(model, transform, proposal, rng)
    return model, improve(model, Plan(points, transform, proposal), draws, rng)


def resume(
    model: Regression, batch: Parameters, old: Plan, draws: int, rng: np.random.Generator
) -> tuple[Regression, Plan]:
    """As `prepare`, from the draws and plan of a fit to similar rows, if those are any use."""
    if old.proposal is not None:
        ordered = model
        if isinstance(model.errors, StateErrors):
            ordered = model.with_errors(model.errors.ordered_for(batch))
        plan = improve(ordered, old, draws, rng, enough=1.5 * old.steps)
        if plan.steps < 3 * old.steps:
            return ordered, plan
    return prepare(model, draws, rng)


def improve(
    model: Regression,
    plan: Plan,
    draws: int,
    rng: np.random.Generator,
    visited: Array | None = None,
    enough: float = 1.0,
) -> Plan:
    """The plan with its proposal tuned, or dropped if it is useless."""
    tuned = None
    if plan.proposal is not None:
        with np.errstate(all="ignore"):
            tuned = tune(
                target_of(model, plan.transform), plan.proposal, draws, rng, visited, enough
            )
    if tuned is None or tuned.steps > _USELESS:
        return Plan(plan.starts, plan.transform)
    batch = plan.transform.constrain(tuned.points)[0]
    starts = [take(batch, row) for row in range(len(tuned.points))]
    return Plan(starts, plan.transform, tuned.proposal, tuned.steps)


def _at_modes(
    model: Regression, transform: Transform, points: list[Parameters], rng: np.random.Generator
) -> Proposal | None:
    """A normal approximation at each mode that these points lead to, the heaviest first."""
    if isinstance(model.errors, StateErrors):  # the search should not stop where states cross
        model = model.with_errors(replace(model.errors, order=None))
    try:
        with np.errstate(all="ignore"):
            starts = transform.unconstrain(gibbs.stack(points))
            basins = find_basins(target_of(model, transform), starts, rng)
    except np.linalg.LinAlgError:
        return None
    components = tuple(Component(basin.bulk.point, basin.bulk.root) for basin in basins)
    return Proposal(components, np.full(len(basins), 1 / len(basins)))


def _around(component: Component, transform: Transform, rng: np.random.Generator) -> Parameters:
    """Parameters drawn from a normal approximation."""
    shape = rng.standard_normal((50 * transform.size, transform.size))
    for shrink in (1, 0.3, 0.01):
        with np.errstate(all="ignore"):
            batch, log_jacobian = transform.constrain(component.push(shrink * shape))
        inside = abs(log_jacobian) < 200 * transform.size
        if inside.mean() > 0.1:
            break
    return take(batch, inside)


def _in_order(
    model: Regression, transform: Transform, proposal: Proposal, rng: np.random.Generator
) -> Proposal:
    """The proposal as it is once the states of its draws are put in the model's order."""
    components = []
    for each in proposal.components:
        points = transform.unconstrain(model.errors.relabel(_around(each, transform, rng)))
        centre = points.mean(axis=0)
        components.append(Component(centre, upper_root(points - centre).T / len(points) ** 0.5))
    return replace(proposal, components=tuple(components))
