"""Warm-up: find a regression's posterior, and decide how to share the work among the moves."""

from __future__ import annotations

import math
from collections.abc import Sequence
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
from posteriors.models.regression.errors.labels import Order, Pivot
from posteriors.models.regression.tuning import tune
from posteriors.simulators.maps import Component
from posteriors.simulators.modes import find_basins
from posteriors.simulators.proposals import Proposal
from posteriors.simulators.target import Target, log_posterior, take
from posteriors.supports import Transform

if TYPE_CHECKING:
    from posteriors.models.regression.model import Regression

_PILOT_SWEEPS = 16
_MOST_JUMPS, _MANY_ROWS = 40, 5000
_MOST_COORDINATES = 300  # the search for a mode takes their square in evaluations


@dataclass(frozen=True, eq=False)
class Plan:
    """How to sample a model.

    Attributes
    ----------
    model
        The model, with any states numbered as suits the sampler.
    steps
        The independence steps that the proposal, if there is one, takes for an effective draw.
    """

    model: Regression
    transform: Transform
    starts: list[Parameters]
    proposal: Proposal | None = None
    steps: float = math.inf

    @property
    def target(self) -> Target:
        """The posterior in the proposal's coordinates."""
        return Target(partial(log_posterior, self.model), self.transform, strict=False)

    @property
    def jumps(self) -> int:
        """The independence steps for each draw that is kept."""
        share = 0.5 if len(self.model.x) > _MANY_ROWS else 1.0  # where steps are dear, thin less
        return max(round(min(share * self.steps, _MOST_JUMPS)), 1) if self.proposal else 0

    @property
    def between(self) -> int:
        """The draws from one Gibbs sweep to the next."""
        return math.ceil(np.clip(8000 / self.steps, 100, 2500) / self.jumps) if self.proposal else 1


def prepare(
    model: Regression, draws: int, rng: np.random.Generator, starts: Sequence[Parameters] = ()
) -> Plan:
    """A plan for so many draws, found from these `starts` or else from a rough fit."""
    mixture, model = isinstance(model.errors, StateErrors), _in_order(model, None)
    count = _PILOT_SWEEPS if mixture else 1
    points = [
        gibbs.sweeps(model, point, count, rng)[-1] for point in starts or gibbs.starts(model, rng)
    ]
    plan = Plan(model, standard_transform(model), points)
    block = model.prior.coef
    if not (block.has_density and block.near_normal) or plan.transform.size > _MOST_COORDINATES:
        return plan
    try:
        with np.errstate(all="ignore"):
            basins = find_basins(plan.target, plan.transform.unconstrain(gibbs.stack(points)), rng)
            normals = [Component(basin.bulk.point, basin.bulk.root) for basin in basins]
            if mixture:
                plan, normals = _relabelled(plan, normals, rng)
    except np.linalg.LinAlgError:  # no normal approximation, so Gibbs sweeps must do
        return plan
    proposal = Proposal(tuple(normals), np.full(len(normals), 1 / len(normals)))
    return improve(replace(plan, proposal=proposal), draws, rng)


def resume(model: Regression, old: Plan, draws: int, rng: np.random.Generator) -> Plan:
    """As `prepare`, from the plan of a fit to similar rows if that is any use here."""
    if old.proposal is not None and model.prior.coef.has_density:
        moved = replace(old, model=_in_order(model, getattr(old.model.errors, "order", None)))
        plan = improve(moved, draws, rng, enough=1.5 * old.steps)
        if plan.steps < 3 * old.steps:
            return plan
    return prepare(model, draws, rng)


def improve(
    plan: Plan,
    draws: int,
    rng: np.random.Generator,
    visited: Array | None = None,
    enough: float = 1.0,
) -> Plan:
    """The plan with its proposal tuned, or dropped if it is useless."""
    assert plan.proposal is not None
    with np.errstate(all="ignore"):
        tuned = tune(plan.target, plan.proposal, draws, rng, visited, enough)
    if tuned is None:
        return replace(plan, proposal=None, steps=math.inf)
    batch = plan.transform.constrain(tuned.points)[0]
    starts: list[Parameters] = [take(batch, row) for row in range(len(tuned.points))]
    return replace(plan, starts=starts, proposal=tuned.proposal, steps=tuned.steps)


def _in_order(model: Regression, order: Order | None) -> Regression:
    if not isinstance(model.errors, StateErrors):
        return model
    return model.with_errors(replace(model.errors, order=order))


def _relabelled(
    plan: Plan, normals: list[Component], rng: np.random.Generator
) -> tuple[Plan, list[Component]]:
    """Number the states as the heaviest mode does, and renumber the other modes to match."""
    batches = [plan.model.expand(_around(each, plan.transform, rng)) for each in normals]
    model = _in_order(plan.model, Pivot.of(batches[0]))
    matched: list[Component] = []
    for batch in batches:
        points = plan.transform.unconstrain(model.errors.relabel(batch))
        centre = points.mean(axis=0)
        if not any(np.sum(each.pull(centre[None])[0] ** 2) < 1 for each in matched):
            matched.append(Component(centre, upper_root(points - centre).T / len(points) ** 0.5))
    return replace(plan, model=model), matched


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
