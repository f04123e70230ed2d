"""Marginal and predictive likelihoods of any complete model."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from posteriors.accuracy import Estimate, Sampling
from posteriors.arrays import Array, Seed
from posteriors.complete import CompleteModel, Fit
from posteriors.draws import Draws
from posteriors.errors import InputError, listing
from posteriors.evidence.integrand import Integrand
from posteriors.evidence.ratios import Ratios, log_mean
from posteriors.simulators import Model
from posteriors.simulators.chains import require_counts
from posteriors.simulators.target import Target
from posteriors.simulators.warmup import ImproperError

METHODS = ("auto", "exact", "importance", "bridge", "chib", "gelfand-dey")
_FEWEST_POINTS, _MOST_POINTS = 2000, 20_000

_DEFAULT_NOTE = (
    "The prior is a default, scaled to these data, and evidence depends on how wide it is. To "
    "compare models, state a prior or use a training sample."
)


def generator_for(draws: Draws, rng: Seed) -> np.random.Generator:
    """The user's stream, or by default one fixed by the draws: one fit then gives one answer."""
    if rng is not None:
        return np.random.default_rng(np.random.default_rng(rng).integers(2**63, size=2))
    ends = [each.values[[0, -1]] for each in draws.contents.variables.values()]
    digest = hashlib.sha256(repr([each.tolist() for each in ends]).encode()).digest()
    return np.random.default_rng(list(digest))


def log_marginal_likelihood(fit: Fit, method: str, draws: int | None, rng: Seed) -> Estimate:
    """See `Fit.log_marginal_likelihood`."""
    kind, generator = fit.model.prior_kind(), generator_for(fit.draws, rng)
    if kind == "improper":
        raise InputError(
            "an improper prior has no marginal likelihood; state a proper one, or use "
            "log_predictive_likelihood(training) to condition on a training sample"
        )
    estimate = _exact(fit.model, method)
    if estimate is None:
        estimate = _simulated(fit, method, draws, generator) - fit.model.log_prior_mass(generator)
    return estimate.noting(_DEFAULT_NOTE) if kind == "default" else estimate


def log_predictive_likelihood(
    fit: Fit, training: Any, method: str, draws: int | None, rng: Seed
) -> Estimate:
    """See `Fit.log_predictive_likelihood`. The prior's constant cancels, so it is never needed."""
    generator = generator_for(fit.draws, rng)
    rows = _training_rows(training, count_observations(fit))
    try:
        early = fit.model.subset(rows)
        whole, part = _exact(fit.model, method), _exact(early, method)
        if whole is None or part is None:
            size = max(fit.draws.n_draws, _FEWEST_POINTS // fit.draws.n_chains)
            early_fit = early.sample(draws=size, chains=fit.draws.n_chains, rng=generator)
            whole, part = None, _simulated(early_fit, method, draws, generator)
    except InputError as error:
        raise InputError(f"with a training sample of {len(rows):,}: {error}") from error
    return (_simulated(fit, method, draws, generator) if whole is None else whole) - part


def integrate_prior(model: CompleteModel) -> Estimate | None:
    """The log integral of exp(`log_prior`), by simulation; None if it seems to be infinite."""
    rng = np.random.default_rng(0)
    alone = Model(parameters=model.supports(), log_likelihood=model.log_prior, vectorized=True)
    alone.start = getattr(model, "start", None)
    try:
        draws = Draws(dict(model.simulate_prior(_MOST_POINTS, rng)))
    except InputError:
        try:
            draws = alone.sample(_MOST_POINTS // 4, rng=rng).draws
        except ImproperError:
            return None
    target = Target.of(alone)
    points = target.coordinates({name: draws[name].values for name in draws}, rng)
    doubt = (
        "The prior could not be integrated. If it is proper and log_prior has all its constants, "
        "say so with Model(normalized=True)."
    )
    if draws.sampling.doubts or not np.isfinite(points).all():
        return Estimate(0.0, 0.0).doubting(doubt)
    mass = Ratios(Integrand.plain(target), points, draws.sampling, _MOST_POINTS, rng).bridge()
    if not mass.reliable:
        return Estimate(mass.value, 0.0).doubting(doubt)
    note = f"log_prior was normalised here: the log of its integral is {mass}."
    return mass.noting(note) if abs(mass.value) > 4 * mass.nse else mass


def count_observations(fit: Fit) -> int:
    """The number of terms in the log likelihood."""
    first = {name: each.values[:1] for name, each in fit.draws.contents.variables.items()}
    return fit.model.pointwise_log_likelihood(first).shape[1]


def _training_rows(training: Any, count: int) -> Array:
    """Positions from a count or a share of the first observations, a mask, or positions."""
    given, rows = np.asarray(training), np.empty(0, int)
    if given.ndim == 0 and given.dtype.kind in "iuf" and 0 < given < count:
        rows = np.arange(round(training * count if given < 1 else training))
    elif given.dtype.kind == "b" and given.shape == (count,):
        rows = np.flatnonzero(given)
    elif given.ndim == 1 and given.dtype.kind in "iu":
        rows = np.unique(given)
    if not 0 < len(rows) < count or rows[0] < 0 or rows[-1] >= count:
        raise InputError(
            f"training must pick some but not all of the {count:,} observations: a number or share "
            f"of the first ones, their positions, or a mask; got {training!r}"
        )
    return rows


def _exact(model: CompleteModel, method: str) -> Estimate | None:
    if method not in METHODS:
        raise InputError(f"method must be one of {listing(map(repr, METHODS))}, got {method!r}")
    value = model.exact_log_evidence() if method in ("auto", "exact") else None
    if value is None and method == "exact":
        raise InputError("this model has no exact marginal likelihood; leave method out")
    return None if value is None else Estimate(float(value), 0.0, notes=("Method: exact.",))


def _simulated(fit: Fit, method: str, size: int | None, rng: np.random.Generator) -> Estimate:
    """The log integral of the prior, as it stands, times the likelihood."""
    sampling, variables = fit.draws.sampling, fit.draws.contents.variables
    size = min(max(sampling.size, _FEWEST_POINTS), _MOST_POINTS) if size is None else size
    require_counts(draws=size)
    if missing := set(fit.model.supports()) - set(variables):
        raise InputError(
            f"evidence needs draws of every parameter, and {listing(missing)} has none"
        )
    batch = {name: variables[name].values for name in fit.model.supports()}
    integrand = Integrand.of(fit.model, batch)
    points = integrand.coordinates(batch, rng)
    if outside := np.count_nonzero(~np.isfinite(points).all(axis=1)):
        raise InputError(
            f"{outside:,} of the draws lie on or beyond their parameters' bounds, so the density "
            "cannot be integrated; use a prior that keeps them inside"
        )
    log_share = Estimate(0.0, 0.0)
    if fit.model.has_point_masses() or np.count_nonzero(points == 0) > 0.01 * len(points):
        integrand, points, log_share = _commonest_zeros(integrand, points, sampling)
        sampling = Sampling(1, len(points))
    ratios = Ratios(integrand, points, sampling, size, rng)
    if method == "auto":
        method = "importance" if ratios.suits_importance() else "bridge"
    estimate: Estimate = getattr(ratios, method.replace("-", "_"))() - log_share
    return estimate.noting(f"Method: {method}.").doubting(*fit.draws.sampling.doubts)


def _commonest_zeros(
    integrand: Integrand, points: Array, sampling: Sampling
) -> tuple[Integrand, Array, Estimate]:
    """For a prior that sets some parameters to exactly zero, keep one pattern of zeros.

    The integral within it, over its posterior probability, is the whole integral.
    """
    if sampling.weights is not None:
        raise InputError("evidence under a selection prior needs unweighted draws; resample them")
    patterns, which, counts = np.unique(
        points != 0, axis=0, return_inverse=True, return_counts=True
    )
    commonest = (counts * patterns.any(axis=1)).argmax()
    rows, columns = which.ravel() == commonest, patterns[commonest]
    log_share = log_mean(np.where(rows, 0, -np.inf), sampling)
    kept = points[rows][:, columns]
    # A chain that stays put repeats whole rows; a point mass repeats one element alone.
    stays = int(np.unique(kept.sum(axis=1), return_counts=True)[1].max(initial=0))
    repeats = [np.unique(column, return_counts=True)[1].max() for column in kept.T]
    if not repeats or max(repeats) > min(10 * stays, len(kept) / 10) + 20:
        raise InputError(
            "evidence can be simulated only if the prior's point masses are at zero and some "
            "parameter is continuous; compare the values by how often each is drawn"
        )
    return replace(integrand, columns=columns), kept, log_share
