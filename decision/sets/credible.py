"""Sets that hold the outcome with a stated probability."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from decision.sets import density
from decision.sets.result import KINDS, CredibleSet
from posteriors import Draws, Estimate, InputError, Predictive
from posteriors.accuracy import Sampling
from posteriors.arrays import Array
from posteriors.draws.marginal import FEWEST_BEYOND, Sampled
from posteriors.errors import listing, require_probability

_ATOM = 0.02  # a value that the draws keep returning to, this often, has its own probability
_MOST_VALUES = 10**7


def credible_set(draws: Any, level: float = 0.95, kind: str = "hpd") -> CredibleSet:
    """A set that holds one quantity with posterior probability `level`, with NSEs on its ends.

    Parameters
    ----------
    draws
        Draws in any form, a predictive distribution, a frozen SciPy distribution, or a conjugate
        model's posterior.
    kind
        "hpd" is the shortest such set, of highest density; it may have several pieces. "equal"
        leaves the same probability on each side. "lower" and "upper" give a bound on that side.

    Examples
    --------
    >>> credible_set([0] * 50 + [1] * 4 + [2] * 4 + [9] * 42, 0.9).intervals
    [(0.0, 0.0), (9.0, 9.0)]
    """
    require_probability("level", level)
    if kind not in KINDS:
        raise InputError(f"kind must be one of {listing(map(repr, KINDS))}, got {kind!r}")
    if hasattr(draws, "to_scipy"):
        draws = draws.to_scipy()
    if isinstance(draws, pd.Series) and (draws.index.name, draws.name) == ("state", "probability"):
        draws = Draws(draws.index.to_numpy(), draws.to_numpy(), exact=True)  # a DiscretePrior's
    if hasattr(draws, "ppf"):
        return _of_distribution(draws, level, kind)
    source = draws if isinstance(draws, Predictive) else Draws(draws)
    draws = Draws(source)
    if draws.variable.axes.size > 1:
        raise InputError(
            f"these draws hold {listing(draws.variable.axes.labels())}; pick one, as in "
            "draws[name], or use credible_sets for a table of them all"
        )
    marginal = Sampled(draws.variable.numbers(draws.names[0]).ravel(), draws.sampling)
    if kind == "hpd":
        found = _highest(marginal, level)
    else:
        quantile = (source.marginal() if isinstance(source, Predictive) else marginal).quantile
        found = _between([quantile(q) if 0 < q < 1 else _open(q) for q in _tails(level, kind)])
    result = CredibleSet(level, kind, *found, source=draws)
    if kind == "hpd" and not draws.sampling.exact and not result.listed:
        return result
    return replace(result, probability=draws.sampling.mean(result.contains(marginal.values)))


def credible_sets(draws: Any, level: float = 0.95, kind: str = "hpd") -> pd.DataFrame:
    """`credible_set` for every element of the draws, with a row for each piece."""
    draws = Draws(draws)
    names = [each for name, v in draws.contents.variables.items() for each in v.axes.names(name)]
    tables = {name: credible_set(draws[name], level, kind).to_frame() for name in names}
    return pd.concat(tables).droplevel(1)


def _tails(level: float, kind: str) -> tuple[float, float]:
    return {"lower": (1 - level, 1), "upper": (0, level)}.get(
        kind, ((1 - level) / 2, (1 + level) / 2)
    )


def _open(q: float) -> Estimate:
    return Estimate(math.inf if q else -math.inf, 0.0)


def _between(ends: list[Estimate]) -> tuple[Estimate, bool]:
    return Estimate.stack(ends, lambda pair: np.array([pair], dtype=float)), False


def _of_distribution(distribution: Any, level: float, kind: str) -> CredibleSet:
    if np.ndim(middle := distribution.ppf(0.5)) or np.isnan(middle):
        raise InputError("give one distribution, whose arguments are single valid numbers")
    if hasattr(distribution, "pmf"):
        return credible_set(_listed(distribution), level, kind)
    if kind == "hpd":
        ends = density.of_distribution(distribution, level)
    else:
        ends = distribution.ppf([_tails(level, kind)])
    return CredibleSet(level, kind, Estimate(ends, np.zeros_like(ends)), source=distribution)


def _listed(distribution: Any) -> Draws:
    """A discrete SciPy distribution as exact draws."""
    family = getattr(distribution, "dist", distribution)
    if hasattr(family, "xk"):  # its values were listed, and need not be whole
        return Draws(family.xk + (distribution.support()[0] - family.xk[0]), family.pk, exact=True)
    low, high = distribution.ppf([1e-15, 1 - 1e-15])
    if not high - low < _MOST_VALUES:
        raise InputError("this distribution takes too many values to list; pass draws from it")
    values = np.arange(low, high + 1)
    return Draws(values, distribution.pmf(values), exact=True)


def _highest(marginal: Sampled, level: float) -> tuple[Estimate, bool]:
    """The ends of each piece, and whether some values have probabilities of their own.

    Such values take no length, so they come first, and any continuous part supplies the rest.
    """
    values, sampling = marginal.values, marginal.sampling
    shares = np.full(len(values), 1 / len(values)) if sampling.weights is None else sampling.weights
    atoms = _atoms(values[shares > 0], sampling)
    smooth = shares * ~np.isin(values, atoms) if len(atoms) else shares
    wanted = level - (1 - smooth.sum())
    if wanted < 1e-9:
        return _likeliest(values, shares, atoms, sampling, level), True

    found = density.of_draws(values, smooth, sampling, wanted / smooth.sum())
    ends, errors = found.ends, found.errors
    if whole := bool(np.all(values == np.rint(values))):
        ends = np.rint(ends)
    apart = [atom for atom in atoms if not ((ends[:, 0] <= atom) & (atom <= ends[:, 1])).any()]
    ends = np.vstack([ends, *[[atom, atom] for atom in apart]])
    errors = np.vstack([errors, np.zeros((len(apart), 2))])
    order = ends[:, 0].argsort()
    estimate = Estimate(ends[order], errors[order], dof=density.BATCHES - 1)
    if not found.steady:
        estimate = estimate.noting("The draws do not settle how many pieces there are.")
    return _vetted(estimate, values, sampling, FEWEST_BEYOND), whole or bool(len(atoms))


def _atoms(values: Array, sampling: Sampling) -> Array:
    """The values that have probabilities of their own.

    A Metropolis chain or a resample also repeats values, but only in a row, so runs count once.
    Whole numbers that are too many for each to be counted well are left to be smoothed.
    """
    if sampling.exact:
        return np.unique(values)
    whole = np.all(values == np.rint(values))
    runs = values if whole else values[np.r_[True, values[1:] != values[:-1]]]
    distinct, counts = np.unique(runs, return_counts=True)
    common = counts > max(_ATOM * len(runs), 2)
    few = len(distinct) < 3 or (whole and len(distinct) ** 2 <= 4 * len(values) + 100)
    lattice = counts[counts > 1].sum() > 0.95 * len(runs) and common.sum() > 1
    return distinct if few or lattice or (~common).sum() < 3 else distinct[common]


def _step(atoms: Array) -> float:
    """The spacing of whole numbers, or of the grid that draws were rounded to; otherwise 0."""
    gaps = np.diff(atoms)
    if len(gaps) >= 10 and np.isclose(gaps, gaps.min(), rtol=1e-6, atol=0).mean() > 0.5:
        return float(gaps.min())
    return float(np.all(atoms == np.rint(atoms)))


def _likeliest(
    values: Array, shares: Array, atoms: Array, sampling: Sampling, level: float
) -> Estimate:
    """The fewest atoms that hold `level`. Neighbours on an even grid make one piece."""
    places = atoms.searchsorted(values).clip(max=len(atoms) - 1)
    masses = np.bincount(places, shares * (atoms[places] == values), len(atoms))
    order = np.argsort(-masses, kind="stable")
    count = min(int(masses[order].cumsum().searchsorted(level * (1 - 1e-12))) + 1, len(atoms))
    chosen, least = np.isin(np.arange(len(atoms)), order[:count]), masses[order[count - 1]]
    step = _step(atoms)
    joined = np.isclose(np.diff(atoms), step, rtol=1e-6, atol=0)

    held = sampling.estimate(np.isin(values, atoms[chosen]), fewest=0)
    noise = sampling.nse(values == atoms[order[count - 1]])
    spare = held.value - level
    close = np.abs(masses - least) < 2 * math.sqrt(2) * noise
    doubtful = close & (close & ~chosen).any()
    doubtful[order[count - 1]] |= least - spare < 2 * held.nse
    doubtful[order[count : count + 1]] |= spare < 2 * held.nse
    # A hole among neighbours that chance could explain is filled.
    for run in np.split(
        np.arange(len(atoms)), np.flatnonzero(~(joined & (chosen | close)[1:])) + 1
    ):
        if len(inside := run[chosen[run]]):
            chosen[inside[0] : inside[-1]] = True

    linked = joined & chosen[1:] & chosen[:-1]
    firsts, lasts = chosen & ~np.r_[False, linked], chosen & ~np.r_[linked, False]
    shaky = doubtful | np.r_[False, doubtful[:-1] & joined] | np.r_[doubtful[1:] & joined, False]
    errors = np.column_stack([shaky[firsts], shaky[lasts]]) * (step / 2)
    ends = np.column_stack([atoms[firsts], atoms[lasts]])
    # A long run of doubtful values about an end spans some four of its NSEs.
    nearest = np.searchsorted((ends.flat[1:] + ends.flat[:-1]) / 2, atoms[doubtful])
    runs = np.bincount(nearest, minlength=ends.size).reshape(ends.shape)
    estimate = Estimate(ends, errors * np.maximum(runs / 2, 1))
    if doubtful.any():
        unsure = listing((f"{atom:g}" for atom in atoms[doubtful]), 6)
        estimate = estimate.noting(f"The draws do not settle which of these belong: {unsure}.")
    return _vetted(estimate, values, sampling, 0)


def _vetted(estimate: Estimate, values: Array, sampling: Sampling, fewest: float) -> Estimate:
    """Add whatever the draws' order, weights or number cast on these ends."""
    doubts, notes = [*sampling.doubts, *sampling.weight_doubts], list(sampling.notes)
    ends = estimate.value
    inside = np.any([(low <= values) & (values <= high) for low, high in ends], axis=0)
    checks = [(values <= np.median(values), 0.0), (inside, fewest)]
    for check in (sampling.estimate(series, fewest=least) for series, least in checks):
        doubts, notes = doubts or list(check.doubts), notes or list(check.notes)
    if fewest and inside.all() and not doubts:
        doubts.append("No draw lies outside the set, so they do not show its ends. Take many more.")
    errors = np.full(ends.shape, np.inf) if doubts else estimate.nse
    return replace(estimate, nse=errors, doubts=tuple(doubts)).noting(*notes)
