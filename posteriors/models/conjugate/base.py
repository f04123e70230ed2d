"""What the conjugate families share."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from posteriors.arrays import Array, Seed
from posteriors.complete import CompleteModel, Fit, Parameters, PriorKind
from posteriors.draws.variable import Axes
from posteriors.errors import InputError
from posteriors.models.assembly import labelled_draws, require_room
from posteriors.prediction import Predictive
from posteriors.priors.families import Family, Jeffreys
from posteriors.simulators.concentrate import concentrated
from posteriors.simulators.target import as_batch, take
from posteriors.supports import Real, Support


def numbers(name: str, given: Any, holds: Callable[[Array], Any], wanted: str) -> Array:
    """One number or a sequence of them as a vector, each of which must be finite and hold."""
    try:
        values = np.atleast_1d(np.array(given, dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be {wanted} ({error})") from None
    if values.ndim > 1:
        raise InputError(f"{name} must be one sequence, got shape {values.shape}; pick a column")
    if missing := np.count_nonzero(np.isnan(values)):
        raise InputError(f"{name} has {missing:,} missing value(s); fill them in or drop them")
    if (bad := ~(np.isfinite(values) & holds(values))).any():
        raise InputError(
            f"{name} must be {wanted}, but {bad.sum():,} of {len(values):,} are not, such as "
            f"{values[bad][0]:g}"
        )
    return values


def paired(values: Any, observations: Any, name: str) -> Any:
    """A Series in the order of a Series of observations. Anything else is in order already."""
    if isinstance(values, pd.Series) and isinstance(observations, pd.Series):
        return Axes((observations.index,)).align(values, name)
    return values


def beside(data: Array, name: str, values: Array) -> Array:
    """One of `values` for each observation."""
    if len(values) not in (1, len(data)):
        raise InputError(
            f"{name} has {len(values):,} values for {len(data):,} observation(s); give one for "
            "all, or one for each"
        )
    return np.broadcast_to(values, data.shape).copy()


class Conjugate(CompleteModel):
    """Independent observations in `data`, each with a known size, such as its number of trials."""

    data: Array
    sizes: Array
    prior: Any
    default: bool  # whether the prior was scaled to the data

    @property
    @abstractmethod
    def posterior(self) -> Any:
        """The exact posterior, in the form of the prior. It can serve as that of later data."""

    @abstractmethod
    def simulate_many(self, batch: Parameters, rng: np.random.Generator) -> Array:
        """One data set for each draw, as (draws, observations)."""

    @abstractmethod
    def outcome(self, batch: Parameters, *args: Any, **options: Any) -> Any:
        """A new observation given each draw, as a frozen SciPy distribution."""

    @abstractmethod
    def _read(self, *args: Any, **options: Any) -> tuple[Array, Array]:
        """The data and sizes, checked, from the constructor's arguments."""

    def _changed(self, data: Array, sizes: Array) -> Self:
        other = copy.copy(self)
        other.data, other.sizes = data, sizes
        return other

    def update(self, *args: Any, **options: Any) -> Self:
        """The model after these further observations, given as they are to the constructor."""
        data, sizes = self._read(*args, **options)
        return self._changed(np.append(self.data, data), np.append(self.sizes, sizes))

    def with_data(self, data: Any) -> Self:
        return self._changed(np.asarray(data, dtype=float), self.sizes)

    def subset(self, rows: Array) -> Self:
        return self._changed(self.data[rows], self.sizes[rows])

    def discrete_rows(self) -> bool:
        return False

    def observed_data(self) -> Array:
        return self.data

    def prior_kind(self) -> PriorKind:
        return "improper" if not self.prior.proper else "default" if self.default else "chosen"

    def simulate_data(self, point: Parameters, rng: np.random.Generator) -> Array:
        return self.simulate_many(as_batch(point), rng)[0]

    def simulate_prior(self, size: int, rng: np.random.Generator) -> Parameters:
        if not self.prior.proper:
            raise InputError("an improper prior cannot be simulated; state a proper one")
        return self._draw(self.prior, size, rng)

    @abstractmethod
    def _draw(self, distribution: Any, size: int, rng: np.random.Generator) -> Parameters:
        """A batch from the prior or the posterior."""

    def _proper(self, posterior: Any) -> Any:
        if not posterior.proper:
            raise InputError(
                f"these data do not turn the improper prior {self.prior!r} into a posterior; "
                "state a proper prior, or wait for more data"
            )
        return posterior

    def transition(self, point: Parameters, rng: np.random.Generator) -> Parameters:
        return take(self._draw(self.posterior, 1, rng), 0)

    def sample(
        self, draws: int = 2500, chains: int = 4, rng: Seed = None, n_jobs: int | None = None
    ) -> ConjugateFit:
        """Independent draws from the exact posterior: `draws` in each of `chains`."""
        require_room(draws, chains, len(self.supports()))
        generator = np.random.default_rng(rng)
        batch = self._draw(self.posterior, draws * chains, generator)
        made = labelled_draws(self, batch, chains, {})
        return ConjugateFit(self, made, int(generator.integers(2**63)))

    def __repr__(self) -> str:
        tag = " (default)" if self.default else ""
        try:
            posterior = repr(self.posterior)
        except InputError:
            posterior = "improper"
        return (
            f"{type(self).__name__}; {len(self.data):,} observation(s)\n"
            f"Prior{tag}: {self.prior!r}\nPosterior: {posterior}"
        )


class OneParameter(Conjugate):
    """A family with one unknown, whose likelihood depends on the data through a `statistic`."""

    parameter: ClassVar[str]
    support: ClassVar[Real] = Real(lower=0)
    family: ClassVar[type[Family]]
    jeffreys: ClassVar[Family]

    def _adopt(self, prior: Any) -> None:
        self.default = prior is None
        if prior is None:
            prior = self._default_prior()
        elif isinstance(prior, Jeffreys):
            prior = self.jeffreys
        if not isinstance(prior, self.family) or np.ndim(prior.proper):
            raise InputError(
                f"the prior of {type(self).__name__} must be one priors.{self.family.__name__} or "
                f"priors.Jeffreys(), got {prior!r}"
            )
        self.prior = prior

    @abstractmethod
    def _default_prior(self) -> Family:
        """A weak, proper prior in the data's units."""

    def statistic(self, data: Array) -> Array:
        """The sufficient statistic of each data set, whose observations are on the last axis."""
        return data.sum(axis=-1)

    @abstractmethod
    def updated(self, statistic: Array) -> Family:
        """The posterior for data of these sizes with each value of the statistic."""

    @abstractmethod
    def _log_kernel(self, value: Array, statistic: Array, size: Array) -> Array:
        """The part of the log likelihood that depends on the parameter."""

    def _log_constants(self) -> Array:
        """The rest of it, for each observation."""
        return np.zeros(len(self.data))

    @property
    def posterior(self) -> Any:
        return self._proper(self.updated(self.statistic(self.data)))

    def supports(self) -> dict[str, Support]:
        return {self.parameter: self.support}

    def _draw(self, distribution: Family, size: int, rng: np.random.Generator) -> Parameters:
        return {self.parameter: distribution.draw(size, rng)}

    def log_prior(self, batch: Parameters) -> Array:
        return self.prior.log_density(batch[self.parameter])

    def log_likelihood(self, batch: Parameters) -> Array:
        kernel = self._log_kernel(
            batch[self.parameter], self.statistic(self.data), self.sizes.sum()
        )
        return kernel + self._log_constants().sum()

    def pointwise_log_likelihood(self, batch: Parameters) -> Array:
        kernels = self._log_kernel(batch[self.parameter][:, None], self.data, self.sizes)
        return kernels + self._log_constants()

    def exact_log_evidence(self) -> float:
        """Bayes' rule solved for its denominator, which holds at any value of the parameter."""
        posterior = self.posterior
        mean = posterior.expectation()  # clear of the edge, where a median might underflow
        value = np.array([mean if mean < np.inf else posterior.quantile(0.5)])
        batch = {self.parameter: value}
        joint = self.log_prior(batch) + self.log_likelihood(batch)
        return float((joint - posterior.log_density(value))[0])


@dataclass(frozen=True, eq=False, repr=False)
class ConjugateFit(Fit):
    """A conjugate family with draws from its posterior."""

    model: Conjugate
    seed: int

    @property
    def prior(self) -> Any:
        """The prior as resolved."""
        return self.model.prior

    @property
    def posterior(self) -> Any:
        """The exact posterior."""
        return self.model.posterior

    def predictive(self, *args: Any, **options: Any) -> Predictive:
        """The distribution of a new observation, of the given `trials`, `exposure` or `sigma`.

        A sequence of those gives an outcome for each, labelled if it is a Series.
        """
        made = concentrated(
            self.draws, lambda batch: self.model.outcome(batch, *args, **options), rng=self.seed
        )
        sizes: Any = next(iter((*args, *options.values())), 1)
        labelled = isinstance(sizes, pd.Series) and len(sizes) > 1
        return replace(made, axes=Axes((sizes.index,))) if labelled else made
