"""How a regression is sampled.

The normal linear model is drawn exactly. Every other alternates two moves: a Gibbs sweep, which
is right whatever the posterior's shape, and a run of independence Metropolis steps with the latent
variables integrated out, whose candidates are evaluated in one batch. The better the warm-up's
proposal fits, the more of the work those steps do. Where the terms are too many for any proposal to
fit, Hamiltonian paths take over.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from posteriors.accuracy import Sampling
from posteriors.complete import Parameters
from posteriors.draws import Draws
from posteriors.errors import InputError
from posteriors.formats.files import require_memory
from posteriors.models.regression import gibbs, paths
from posteriors.models.regression.coefficients.chains import run_chains
from posteriors.models.regression.coordinates import standard_transform
from posteriors.models.regression.errors import StateErrors
from posteriors.models.regression.fit import RegressionFit
from posteriors.models.regression.plan import Plan, improve, prepare, resume
from posteriors.models.regression.tuning import ATTEMPTS, POOR_RNE, efficiency
from posteriors.parallel import Progress, run_seeded
from posteriors.priors.blocks import LinearChain
from posteriors.simulators.chains import mixing_doubts, require_counts
from posteriors.simulators.proposals import Proposal
from posteriors.simulators.target import Target, as_batch, take
from posteriors.simulators.walkers import Walkers
from posteriors.supports import Transform

if TYPE_CHECKING:
    from posteriors.models.regression.model import Regression

_WARM_UP_SWEEPS = 300
_WORTH_THREADS = 2e8  # rows times evaluations
_UNMIXED = (
    "The chains have not explored the posterior. Take many more draws, or use a tighter prior or "
    "fewer states or terms."
)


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
    plan, mixed = None, True
    if model.exact_posterior is not None:
        batch = _exact(model, draws * chains, rng)
    elif chain := _linear_chain(model):
        batch = run_chains(chain, draws, chains, rng, n_jobs)
    elif paths.suits(model) and (followed := paths.Paths(model).run(draws, chains, rng)):
        batch, mixed = model.report(followed), draws < 100
    else:
        if start is None or start.plan is None:
            plan = prepare(model, draws * chains, rng)
        elif _layout(start.model) != _layout(model):
            raise InputError("start must be a fit of the same model and terms to other rows")
        else:
            plan = resume(model, start.plan, draws * chains, rng)
        batch, plan, mixed = _run_until_mixed(plan, draws, chains, rng, n_jobs)
        if isinstance(model.errors, StateErrors):
            model = model.with_errors(model.errors.ordered_for(batch))
        batch = model.report(batch)
    made = _draws(model, batch, chains, rng)
    if not mixed and mixing_doubts(made):
        made = made.noting(doubts=[_UNMIXED])
    return RegressionFit(model, made, int(rng.integers(2**63)), plan)


def transition(model: Regression, point: Parameters, rng: np.random.Generator) -> Parameters:
    """The moves of `sample`. The proposal comes from the prior, which takes no tuning."""
    if model.exact_posterior is not None:
        return take(_exact(model, 1, rng), 0)
    if chain := _linear_chain(model):
        return take(chain.run(point, 1, rng), 0)
    if paths.suits(model):
        point = paths.Paths(model).step(point, rng)
    if model.prior.proper and model.prior.coef.has_density:
        target = Plan(model, standard_transform(model), []).target
        points = target.transform.unconstrain(model.simulate_prior(200, rng))
        point = take(_jump(target, Proposal.fit(points, 1), point, 2, rng), -1)
    return take(model.report(as_batch(gibbs.sweep(model, point, rng))), 0)


def _layout(model: Regression) -> dict[str, tuple[int, ...]]:
    return {name: support.shape for name, support in model.supports().items()}


def _run_until_mixed(
    plan: Plan, draws: int, chains: int, rng: np.random.Generator, n_jobs: int | None
) -> tuple[Parameters, Plan, bool]:
    """The draws, the plan behind them and whether they mixed. A poor run becomes more warm-up."""
    for attempt in range(1, ATTEMPTS + 1):
        batch = _run(plan, draws, chains, rng, n_jobs)
        if plan.steps < 1.5 or draws < 100 or not plan.model.prior.coef.has_density:
            return batch, plan, True
        free = plan.transform.unconstrain(batch)
        if efficiency(free, Sampling(chains, draws)) > POOR_RNE:
            return batch, plan, True
        if attempt == ATTEMPTS:
            break
        if plan.proposal is None:
            ends = [take(batch, row) for row in range(draws - 1, draws * chains, draws)]
            better = prepare(plan.model, draws * chains, rng, ends[:4])
        else:
            better = improve(plan, draws * chains, rng, free)
            better = replace(better, steps=max(better.steps, 1.5 * plan.steps))
        if better.proposal is None:
            break
        plan = better
    return batch, plan, False


def _run(
    plan: Plan, draws: int, chains: int, rng: np.random.Generator, n_jobs: int | None
) -> Parameters:
    rows = len(plan.model.x)
    large = rows > 1000 and rows * draws * chains * (plan.jumps or 20) > _WORTH_THREADS
    with Progress(draws * chains) as progress:
        job = partial(_chain, plan, draws, progress)
        runs = run_seeded(job, chains, rng, n_jobs or (None if large else 1), progress)
    return {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}


def _linear_chain(model: Regression) -> LinearChain | None:
    if not model.is_linear or model.prior.precision is None:
        return None
    return model.prior.coef.linear_chain(model.likelihood.root, len(model.x), model.prior.precision)


def _exact(model: Regression, size: int, rng: np.random.Generator) -> Parameters:
    assert model.exact_posterior is not None
    out = np.empty((len(model.terms) + 1, size))
    model.exact_posterior.fill(out, rng)
    return {"coef": out[:-1].T, "sigma": out[-1]}


def _draws(model: Regression, batch: Parameters, chains: int, rng: np.random.Generator) -> Draws:
    derived = model.prior.coef.derived(model.prior.own_coef(batch))
    labels = {name: each.labels for name, each in model.supports().items() if each.labels}
    labels |= dict.fromkeys(derived, labels["coef"])
    for name, variable in model.prior.coef.hyperparameters(batch["coef"], rng).items():
        derived[name], labels[name] = variable.values, list(variable.axes.indexes)
    draws = Draws.from_chains(
        {name: v.reshape(chains, -1, *v.shape[1:]) for name, v in {**batch, **derived}.items()},
        labels=labels | model.errors.labels(),
        log_prior=partial(model.log_prior, batch),
        log_likelihood=partial(model.log_likelihood, batch),
    )
    return draws.noting(*model.notes, *model.errors.notes(batch), *model.prior.notes(batch))


def _jump(
    target: Target, proposal: Proposal, point: Parameters, count: int, rng: np.random.Generator
) -> Parameters:
    """The points after each of `count` independence steps."""
    free = target.transform.unconstrain(as_batch(point))
    with np.errstate(all="ignore"):
        path = Walkers(target, free, target(free)).jump(proposal, count, rng)[0]
    return target.transform.constrain(path[:, 0])[0]


def _chain(plan: Plan, draws: int, progress: Progress, rng: np.random.Generator) -> Parameters:
    model, target, point = plan.model, plan.target, plan.starts[rng.integers(len(plan.starts))]
    if plan.proposal is None:
        point = gibbs.sweeps(model, point, _WARM_UP_SWEEPS, rng)[-1]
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
