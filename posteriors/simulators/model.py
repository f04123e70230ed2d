"""A user's own model."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from posteriors.accuracy import Estimate
from posteriors.arrays import Array, Seed
from posteriors.complete import CompleteModel, Fit, Parameters, PriorKind
from posteriors.draws import Draws
from posteriors.errors import InputError, listing
from posteriors.prediction import Predictive
from posteriors.simulators.blocks import Blocks, MetropolisStep, Sweep, gibbs, names_in
from posteriors.simulators.chains import metropolis_draws, model_draws, starting_points
from posteriors.simulators.concentrate import concentrated
from posteriors.simulators.functions import LogDensity, Point
from posteriors.simulators.proposals import Proposal
from posteriors.simulators.sources import Independent, is_distribution, support_of
from posteriors.simulators.target import Target, as_batch, log_posterior, size_of, take
from posteriors.simulators.walkers import Walkers
from posteriors.supports import Real, Support


class Model(CompleteModel):
    """A model written as Python functions of `p`, a dict of parameter values by name.

    Parameters
    ----------
    parameters
        By name: a frozen SciPy distribution, which is then that parameter's prior; or only where
        it lies, as `Real`, `Whole`, `Ordered`, `Probabilities`, `PositiveDefinite` or a pair
        (lower, upper). A list of names means unbounded scalars.
    log_likelihood
        ``f(p, data)``, or ``f(p)`` if `data` is not given. It may return the terms of the sum, one
        for each observation. Evidence needs its constants.
    log_prior
        ``f(p)``, added to any priors in `parameters`. With neither, the prior is flat.
    data
        The observations.
    simulate
        ``f(p, rng)`` gives data like `data`; for predictive checks and the joint distribution test.
    simulate_prior
        ``f(rng)`` gives one point. It is not needed when `parameters` holds the whole prior.
    predict
        ``f(p, new)`` gives, for all draws at once, the outcome's frozen SciPy distribution.
    conditionals
        By name, ``f(p, data, rng)`` draws a parameter given the rest. `sample` then runs a Gibbs
        sampler, with a Metropolis step for the parameters left over.
    start
        A point, or a list of points, to search from: one near each mode, if you know them.
    normalized
        `log_prior` integrates to one. Otherwise evidence first integrates it, to find its constant.
    vectorized
        Both densities take arrays with a first axis of draws, and give a row for each.

    Examples
    --------
    >>> from scipy import stats
    >>> model = Model(
    ...     parameters={"rate": stats.gamma(2)},
    ...     log_likelihood=lambda p, counts: counts * np.log(p["rate"]) - p["rate"],
    ...     data=np.array([3, 5, 2]),
    ... )
    >>> round(model.sample(rng=1).draws["rate"].expectation().value, 1)
    3.0
    """

    def __init__(
        self,
        *,
        parameters: Mapping[str, Any] | Iterable[str],
        log_likelihood: Callable[..., Any],
        log_prior: Callable[[Any], Any] | None = None,
        data: Any = None,
        simulate: Callable[[Any, np.random.Generator], Any] | None = None,
        simulate_prior: Callable[[np.random.Generator], Mapping[str, Any]] | None = None,
        predict: Callable[[Any, Any], Any] | None = None,
        conditionals: Blocks | None = None,
        start: Any = None,
        normalized: bool = False,
        vectorized: bool = False,
    ) -> None:
        given = parameters if isinstance(parameters, Mapping) else {n: Real() for n in parameters}
        if not given or isinstance(parameters, str):
            raise InputError("parameters must be a dict by name, or a list of names")
        self._supports = {name: _support(name, each) for name, each in given.items()}
        priors = {name: each for name, each in given.items() if is_distribution(each)}
        self._priors = Independent(priors, self._supports)
        self._log_prior = log_prior and LogDensity(log_prior, vectorized)
        self._log_likelihood = LogDensity(log_likelihood, vectorized, _arguments(data))
        self._simulate, self._simulate_prior = simulate, simulate_prior
        self._conditionals = conditionals or {}
        drawn = [name for key in self._conditionals for name in names_in(key)]
        if unknown := set(drawn) - set(given):
            raise InputError(f"conditionals draws {listing(unknown)}; declare it in parameters")
        self._undrawn = tuple(name for name in given if name not in drawn)
        self._shared: dict[str, Any] = {}  # what the prior alone settles, kept for other data
        self._normalized = normalized or not log_prior
        self._rows: Array | None = None
        self.data, self.predict, self.start = data, predict, start

    def supports(self) -> Mapping[str, Support]:
        return self._supports

    def prior_kind(self) -> PriorKind:
        flat = not self._log_prior and len(self._priors.distributions) < len(self._supports)
        return "improper" if flat or self._prior_mass() is None else "chosen"

    def log_prior_mass(self, rng: np.random.Generator) -> Estimate:
        return self._prior_mass() or Estimate(math.inf, 0.0)

    def _prior_mass(self) -> Estimate | None:
        """The log integral of the prior, or None if it has none."""
        if self._normalized:
            return Estimate(0.0, 0.0)
        if "mass" not in self._shared:
            from posteriors.evidence.marginal import integrate_prior

            self._shared["mass"] = integrate_prior(self)
        return self._shared["mass"]

    def subset(self, rows: Array) -> Self:
        other = copy.copy(self)
        other._rows = rows if self._rows is None else self._rows[rows]
        other._conditionals = {}  # they would condition on all the data
        return other

    def observed_data(self) -> Any:
        if self.data is None:
            raise InputError(
                "this needs the model to know its observations; pass them as Model(data=...), and "
                "write the likelihood as log_likelihood(p, data)"
            )
        return self.data

    def with_data(self, data: Any) -> Self:
        self.observed_data()
        other, old = copy.copy(self), self._log_likelihood
        other.data, other._log_likelihood = data, LogDensity(old.function, old.vectorized, (data,))
        return other

    def log_prior(self, batch: Parameters) -> Array:
        own = self._log_prior(batch) if self._log_prior else np.zeros(size_of(batch))
        return own + self._priors.log_density(batch)

    def log_likelihood(self, batch: Parameters) -> Array:
        return self._log_likelihood(batch, self._rows)

    def pointwise_log_likelihood(self, batch: Parameters) -> Array:
        terms = self._log_likelihood.terms(batch)
        if terms.shape[1] == 1 and np.size(self.data) != 1:
            raise InputError(
                "this needs a term for each observation; have log_likelihood return them unsummed"
            )
        return terms if self._rows is None else terms[:, self._rows]

    def simulate_prior(self, size: int, rng: np.random.Generator) -> Parameters:
        if self._simulate_prior:
            points = [self._simulate_prior(rng) for _ in range(size)]
            if missing := set(self._supports) - set(points[0]):
                raise InputError(f"simulate_prior gave no value for {listing(missing)}")
            return {name: np.array([point[name] for point in points]) for name in self._supports}
        if self._log_prior or self.prior_kind() == "improper":
            raise InputError(
                "this needs draws from the prior; give Model(simulate_prior=), or give each "
                "parameter's prior as a SciPy distribution in parameters="
            )
        return self._priors.simulate(size, rng)

    def simulate_data(self, point: Parameters, rng: np.random.Generator) -> Any:
        if not self._simulate:
            raise InputError(
                "this needs simulated data; give Model(simulate=), a function f(p, rng)"
            )
        return self._simulate(Point(point), rng)

    def transition(self, point: Parameters, rng: np.random.Generator) -> Parameters:
        if self._conditionals:
            moved = Point(point)
            Sweep(self._blocks(), moved)(moved, rng)
            return moved
        # A warm-up for every data set would be slow, so these moves are tuned to the prior.
        target = Target.of(self)
        if "proposal" not in self._shared:
            prior = self.simulate_prior(500, fixed := np.random.default_rng(0))
            free = target.transform.unconstrain(prior, fixed)
            self._shared["proposal"] = Proposal.fit(free[np.isfinite(free).all(axis=1)], 500)
        free = target.coordinates(as_batch(point), rng)
        walkers = Walkers(target, free, target(free))
        walkers.jump(self._shared["proposal"], 8, rng)
        walkers.walk(self._shared["proposal"], 1.0, 2, rng)
        return take(target.transform.constrain(walkers.points)[0], 0)

    def sample(
        self, draws: int = 2500, chains: int = 4, rng: Seed = None, n_jobs: int | None = None
    ) -> ModelFit:
        """Simulate the posterior by `metropolis`, or by `gibbs` if there are conditionals.

        `n_jobs` shares the work among processes, which pays only for a slow density.
        """
        generator = np.random.default_rng(rng)
        if self._conditionals:
            made = self._gibbs(draws, chains, generator, n_jobs)
        else:
            made = metropolis_draws(self, self.start, draws, chains, generator, n_jobs)
        return ModelFit(self, made, int(generator.integers(2**63)))

    def _gibbs(
        self, draws: int, chains: int, rng: np.random.Generator, n_jobs: int | None
    ) -> Draws:
        target = Target.of(self)
        starts = target.transform.constrain(starting_points(self, target, self.start, rng))[0]
        made = gibbs(
            self._blocks(),
            lambda each: take(starts, each.integers(size_of(starts))),
            draws=draws,
            chains=chains,
            rng=rng,
            n_jobs=n_jobs or 1,
        )
        batch = {name: made[name].values for name in self._supports}
        return model_draws(self, batch, chains).noting(doubts=made.sampling.doubts)

    def _blocks(self) -> Blocks:
        def bound(draw: Callable[..., Any], point: Point, rng: np.random.Generator) -> Any:
            return draw(point, *_arguments(self.data), rng)

        blocks: dict[Any, Any] = {k: partial(bound, f) for k, f in self._conditionals.items()}
        if self._undrawn:
            blocks[self._undrawn] = MetropolisStep(
                lambda point: log_posterior(self, as_batch(point))[0],
                *(self._supports[name] for name in self._undrawn),
            )
        return blocks

    def __repr__(self) -> str:
        return f"Model of {listing(self._supports)}"


def _arguments(data: Any) -> tuple[Any, ...]:
    return () if data is None else (data,)


def _support(name: str, given: Any) -> Support:
    if isinstance(given, Support):
        return given
    if is_distribution(given):
        return support_of(given)
    if isinstance(given, tuple | list) and len(given) == 2:
        return Real(np.broadcast(*given).shape, lower=given[0], upper=given[1])
    raise InputError(
        f"parameter {name} is declared as {given!r}; give its prior as a frozen SciPy "
        "distribution, or where it lies, as in Real(), Real(3, lower=0) or (0, 1)"
    )


@dataclass(frozen=True, eq=False, repr=False)
class ModelFit(Fit):
    """A user's model with draws from its posterior."""

    model: Model
    seed: int

    def predictive(self, new: Any = None) -> Predictive | Draws:
        """The outcome's distribution by the model's `predict`; failing that, by `simulate`."""
        if (predict := self.model.predict) is not None:
            return concentrated(self.draws, lambda p: predict(p, new), rng=self.seed)
        if new is not None:
            raise InputError("to predict for new cases, give Model(predict=), a function f(p, new)")
        rng = np.random.default_rng(self.seed)

        def simulate(batch: Parameters) -> Array:
            arrays = dict(batch)
            points = (take(arrays, row) for row in range(size_of(arrays)))
            return np.array([self.model.simulate_data(point, rng) for point in points])

        return self.draws.map(simulate)
