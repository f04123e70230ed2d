"""Simulators for any log density (Geweke 2005, chapter 4).

Each takes a model, or a bare log density with `parameters` declared as for `Model`. With no
`parameters`, the density's argument takes the form of `start` or `source`: a dict, or one array.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posteriors.accuracy.tails import pareto_shape
from posteriors.arrays import Array, Seed
from posteriors.complete import CompleteModel, Parameters
from posteriors.draws import Draws
from posteriors.draws.convert import UNNAMED
from posteriors.draws.variable import Axes
from posteriors.errors import InputError
from posteriors.simulators.chains import (
    Moves,
    metropolis_draws,
    model_draws,
    require_counts,
    starting_points,
)
from posteriors.simulators.model import Model
from posteriors.simulators.modes import find_basins
from posteriors.simulators.sources import Freed, Independent, is_distribution, support_of
from posteriors.simulators.target import Target, describe, take
from posteriors.simulators.warmup import warm_up
from posteriors.supports import Real

type Density = CompleteModel | Callable[[Any], Any]

_MOST_CANDIDATES = 10**8


@dataclass(frozen=True)
class _Problem:
    """A user's arguments as a model. If `bare`, the one parameter has no name of the user's."""

    model: CompleteModel
    start: Any
    bare: bool = False

    @classmethod
    def of(
        cls, target: Density, parameters: Any, vectorized: bool, start: Any, source: Any = None
    ) -> _Problem:
        if isinstance(target, CompleteModel):
            return cls(target, getattr(target, "start", None) if start is None else start)
        if parameters is not None:
            return cls(
                Model(parameters=parameters, log_likelihood=target, vectorized=vectorized), start
            )
        if (like := source if start is None else start) is None:
            raise InputError("a bare log density needs parameters=, or a start= to show its shape")
        if isinstance(like, Mapping):
            return cls.of(target, _shaped_like(like), vectorized, start)
        shaped, point = _shaped_like({UNNAMED: like}), None if start is None else {UNNAMED: start}
        return replace(cls.of(lambda p: target(p[UNNAMED]), shaped, vectorized, point), bare=True)

    def given(self, source: Any) -> Independent:
        return Independent.of(source, self.model.supports())

    def present(self, draws: Draws) -> Draws:
        return draws[UNNAMED] if self.bare else draws


def _shaped_like(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: support_of(each) if is_distribution(each) else Real(np.shape(each))
        for name, each in values.items()
    }


def _require_pairs(draws: int, antithetic: bool) -> None:
    require_counts(draws=draws)
    if antithetic and draws % 2:
        raise InputError(f"antithetic draws come in pairs, so draws must be even; got {draws}")


def direct(
    source: Any, draws: int = 10_000, *, antithetic: bool = False, rng: Seed = None
) -> Draws:
    """Independent draws from a frozen SciPy distribution, or a dict of them (Geweke 2005, 4.1).

    With `antithetic`, each draw is followed by its mirror image (4.4.2). Errors then cancel in the
    mean of a monotone function, and its NSE shows that.

    >>> from scipy import stats
    >>> direct(stats.norm(3, 1), 1000, antithetic=True, rng=1).expectation().nse < 1e-9
    True
    """
    _require_pairs(draws, antithetic)
    named = source if isinstance(source, Mapping) else {UNNAMED: source}
    batch = Independent.of(named, _shaped_like(named)).simulate(
        draws, np.random.default_rng(rng), antithetic
    )
    return Draws(batch) if named is source else Draws(batch)[UNNAMED]


def metropolis(
    target: Density,
    start: Any = None,
    *,
    parameters: Any = None,
    moves: Moves = "both",
    source: Any = None,
    draws: int = 2500,
    chains: int = 4,
    vectorized: bool = False,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> Draws:
    """Metropolis-Hastings chains that tune themselves in warm-up (Geweke 2005, 4.3.2 and 4.6).

    Parameters
    ----------
    moves
        "independence" proposes from a distribution fitted in warm-up; "random walk" takes local
        steps, shaped by the same fit; "both" mixes them.
    source
        Frozen SciPy distributions, by name, for the independence steps to propose from instead.

    Examples
    --------
    >>> metropolis(lambda x: -abs(x), start=1.0, draws=500, rng=1)
    Draws: 4 chain(s) of 500; x
    """
    problem = _Problem.of(target, parameters, vectorized, start, source)
    model, generator = problem.model, np.random.default_rng(rng)
    freed = None if source is None else Freed(problem.given(source), Target.of(model).transform)
    return problem.present(
        metropolis_draws(model, problem.start, draws, chains, generator, n_jobs, moves, freed)
    )


def importance(
    target: Density,
    source: Any = None,
    *,
    parameters: Any = None,
    start: Any = None,
    draws: int = 10_000,
    antithetic: bool = False,
    vectorized: bool = False,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> Draws:
    """Independent draws from a source, weighted to stand for the target (Geweke 2005, 4.2.2).

    A note gives the Pareto shape k of the largest weights. If a few dominate, every figure made
    from the draws is marked as not reliable.

    Parameters
    ----------
    source
        Frozen SciPy distributions, by name, that cover the target. By default one is fitted.
    antithetic
        Draw from the source in mirrored pairs.
    """
    _require_pairs(draws, antithetic)
    problem = _Problem.of(target, parameters, vectorized, start, source)
    density, generator = Target.of(problem.model, n_jobs), np.random.default_rng(rng)
    doubts: tuple[str, ...] = ()
    batch: Parameters
    if source is None:
        starts = starting_points(problem.model, density, problem.start, generator)
        tuning = warm_up(density, starts, 1, generator)
        free, doubts = tuning.proposal.simulate(draws, generator, antithetic), tuning.doubts
        batch = density.transform.constrain(free)[0]
        log_weights = density(free) - tuning.proposal.log_density(free)
    else:
        given = problem.given(source)
        _require_cover(given, density)
        batch = given.simulate(draws, generator, antithetic)
        log_weights = density.at(batch) - given.log_density(batch)
    # A draw of no weight may lie outside the support, where functions of it would be NaN.
    batch = take(batch, np.where(log_weights > -np.inf, np.arange(draws), log_weights.argmax()))
    made = model_draws(problem.model, batch, 1, log_weights=log_weights)
    shape = pareto_shape(np.exp(log_weights - log_weights.max()))
    note = f"The weights leave {made.sampling.weighted_size:,.0f} effective draws"
    note += "." if math.isnan(shape) else f" (Pareto k = {shape:.2f})."
    return problem.present(made.noting(note, doubts=doubts))


def _require_cover(source: Independent, target: Target) -> None:
    for name, each in source.distributions.items():
        offered, needed = support_of(each), target.transform.supports[name]
        if not (isinstance(offered, Real) and isinstance(needed, Real)):
            continue
        if (offered.lower > needed.lower).any() or (offered.upper < needed.upper).any():
            raise InputError(
                f"the source for {name} never reaches some values that {name} may take; use a "
                "wider source, or declare the same bounds for the parameter"
            )


def acceptance(
    target: Density,
    source: Any,
    log_bound: float | None = None,
    *,
    parameters: Any = None,
    draws: int = 10_000,
    vectorized: bool = False,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> Draws:
    """Exact independent draws, by accepting some of a source's (Geweke 2005, 4.2.1).

    Parameters
    ----------
    source
        Frozen SciPy distributions, by name.
    log_bound
        The most that the log density exceeds the source's anywhere. By default it is searched
        for. A candidate that exceeds it is an error.
    """
    require_counts(draws=draws)
    problem = _Problem.of(target, parameters, vectorized, None, source)
    density, generator = Target.of(problem.model, n_jobs), np.random.default_rng(rng)
    given = problem.given(source)
    _require_cover(given, density)
    bound = _find_bound(density, given, generator) if log_bound is None else log_bound
    kept, count, tried, size = [], 0, 0, draws
    while count < draws:
        batch = given.simulate(size, generator)
        excess = density.at(batch) - given.log_density(batch) - bound
        if excess.max() > 1e-9 * max(abs(bound), 1):
            raise InputError(
                f"the bound is exceeded at {describe(take(batch, excess.argmax()))}, where the log "
                f"ratio is {bound + excess.max():.6g}, not at most {bound:.6g}; raise log_bound, "
                "or use a source with heavier tails"
            )
        accepted = excess + generator.standard_exponential(size) > 0
        kept.append(take(batch, accepted))
        count, tried = count + int(accepted.sum()), tried + size
        wanted = (draws - count) * tried / (count + 1)
        if wanted > _MOST_CANDIDATES:
            raise InputError(
                f"only {count:,} of {tried:,} candidates were accepted; use a source nearer the "
                "target or a lower log_bound, or use importance or metropolis"
            )
        size = int(min(1.05 * wanted + 20, 10**6))
    batch = {name: np.concatenate([part[name] for part in kept])[:draws] for name in kept[0]}
    note = f"{count / tried:.1%} of the candidates were accepted."
    return problem.present(model_draws(problem.model, batch, 1).noting(note))


def _find_bound(target: Target, source: Independent, rng: np.random.Generator) -> float:
    """The highest log ratio that climbing from the best of some candidates finds, and a margin."""
    batch = source.simulate(2000, rng)
    ratios = target.at(batch) - source.log_density(batch)
    if ratios.max() == -np.inf:
        raise InputError("the density is zero wherever the source falls; use one nearer the target")
    transform, freed = target.transform, Freed(source, target.transform)
    best, lenient = ratios.max(), replace(target, strict=False)
    points = transform.unconstrain(batch, rng)
    spread = np.nanstd(np.where(np.isfinite(points), points, np.nan), axis=0)
    centre = points[ratios.argmax()]
    for scale in 0.7 ** np.arange(25):
        trials = centre + scale * spread * rng.standard_normal((40, transform.size))
        found = lenient(trials) - freed.log_density(trials)
        if found.max() > best:
            best, centre = found.max(), trials[found.argmax()]
    return float(best) + 0.01


@dataclass(frozen=True, eq=False)
class Laplace:
    """A normal approximation at the mode, with bounded parameters on their free scales.

    Attributes
    ----------
    mode
        By name, the parameters at the mode on those scales.
    covariance
        Of the free coordinates: logs for one bound, log odds for two.
    log_marginal_likelihood
        The approximation to the log of the density's integral.
    draws
        From the approximation. They are marked as not reliable if it is visibly wrong.
    """

    mode: Mapping[str, Any]
    covariance: Array
    log_marginal_likelihood: float
    draws: Draws

    @property
    def contents(self) -> Any:
        """The draws' contents, so that whatever takes draws takes this."""
        return self.draws.contents

    def __repr__(self) -> str:
        return f"Laplace approximation at {describe(self.mode)}\n{self.draws!r}"


def laplace(
    target: Density,
    start: Any = None,
    *,
    parameters: Any = None,
    draws: int = 10_000,
    vectorized: bool = False,
    rng: Seed = None,
) -> Laplace:
    """Approximate a density by the normal that has its mode and curvature (Geweke 2005, 3.4).

    >>> round(laplace(lambda x: -((x - 3) ** 2) / 8, start=0.0, rng=1).mode["x"], 6)
    3.0
    """
    require_counts(draws=draws)
    problem = _Problem.of(target, parameters, vectorized, start)
    density, generator = Target.of(problem.model), np.random.default_rng(rng)
    starts = starting_points(problem.model, density, problem.start, generator)
    with np.errstate(all="ignore"):
        tops = [each.top for each in find_basins(density, starts, generator) if each.top.is_mode]
    if not tops:
        raise InputError(
            "the density has no smooth peak inside its support, so there is no Laplace "
            "approximation; check that the posterior is proper, and use metropolis"
        )
    top, transform = tops[0], density.transform
    normal = generator.standard_normal((max(draws, 1000), transform.size))
    free = top.point + normal @ top.root.T
    log_weights = density(free[:1000]) + (normal[:1000] ** 2).sum(axis=1) / 2
    weights = np.exp(log_weights - log_weights.max())
    poor = len(tops) > 1 or weights.mean() ** 2 < 0.7 * (weights**2).mean()
    doubt = "The posterior is far from its normal approximation. Use importance or metropolis."
    note = "These draws are from a normal approximation; NSEs do not include its error."
    made = model_draws(problem.model, transform.constrain(free[:draws])[0], 1)
    mode = take(transform.constrain(top.point[None])[0], 0)
    volume = transform.size / 2 * math.log(2 * math.pi) + np.linalg.slogdet(top.root)[1]
    return Laplace(
        {name: Axes.counting(np.shape(x)).arrange(np.ravel(x)) for name, x in mode.items()},
        top.root @ top.root.T,
        float(top.height + volume),
        problem.present(made.noting(note, doubts=[doubt] * int(poor))),
    )
