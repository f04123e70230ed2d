"""What every model offers, so that checks and comparisons are written once for all of them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from posteriors import fit_plots
from posteriors.accuracy import Estimate
from posteriors.arrays import Array, Seed
from posteriors.draws import Draws
from posteriors.errors import InputError
from posteriors.supports import Support

# Parameter values by name. A batch has a leading axis of draws; a point does not.
type Parameters = Mapping[str, Array]
type PriorKind = Literal["chosen", "default", "improper"]


class CompleteModel(ABC):
    """A prior, a distribution for the data, and observed data (Geweke 2005, 1.3)."""

    @abstractmethod
    def simulate_prior(self, size: int, rng: np.random.Generator) -> Parameters:
        """A batch of independent draws from the prior."""

    @abstractmethod
    def simulate_data(self, point: Parameters, rng: np.random.Generator) -> Any:
        """One data set given the parameters, in the form that `with_data` takes."""

    @abstractmethod
    def with_data(self, data: Any) -> Self:
        """The same model, with the same prior, for other observed data."""

    @abstractmethod
    def log_prior(self, batch: Parameters) -> Array:
        """The log prior density of each draw, with respect to the parameters as reported."""

    @abstractmethod
    def log_likelihood(self, batch: Parameters) -> Array:
        """The log density of the data given each draw, with latent variables integrated out."""

    @abstractmethod
    def transition(self, point: Parameters, rng: np.random.Generator) -> Parameters:
        """Move by the steps that `sample` uses, leaving the posterior distribution unchanged.

        The joint distribution test alternates this with `simulate_data`, so any tuning may depend
        on the data but not on `point`.
        """

    @abstractmethod
    def sample(
        self, draws: int = ..., chains: int = ..., rng: Seed = None, n_jobs: int | None = None
    ) -> Fit:
        """Simulate the posterior: `draws` in each of `chains`, the same on any `n_jobs`."""

    # What evidence and predictive checks need besides. A model that lacks one refuses only those.

    def supports(self) -> Mapping[str, Support]:
        """The parameters that the two densities read, each with the set that it lies in.

        Leave out whatever the draws hold besides: latent variables, and functions of these
        parameters. A proper `log_prior` must integrate to one over these sets, every constant
        included, and be -inf wherever a further constraint fails. So a mixture whose prior is
        confined to one order of its m components adds log m! there; one whose prior allows every
        order does not, however its draws are then sorted.
        """
        raise self._lacks("say where its parameters lie")

    def has_point_masses(self) -> bool:
        """Whether a parameter may be exactly zero; `log_prior` then counts that probability."""
        return False

    def observed_data(self) -> Any:
        """The observed response, in the form that `simulate_data` gives."""
        raise self._lacks("give its observed data")

    def discrete_rows(self) -> Array | bool | None:
        """Which observations the likelihood gives a probability, not a density; None if unknown."""
        return None

    def prior_kind(self) -> PriorKind:
        """Whether any part of the prior is "improper", or else any is a "default", or "chosen"."""
        return "chosen"

    def log_prior_mass(self, rng: np.random.Generator) -> Estimate:
        """The log of the integral of exp(`log_prior`), for a truncated prior that leaves it out."""
        return Estimate(0.0, 0.0)

    def exact_log_evidence(self) -> float | None:
        """The log marginal likelihood, where a formula or quadrature gives it.

        Under an improper prior it takes `log_prior` as it stands, so that the arbitrary constant
        cancels against that of a training sample.
        """
        return None

    def pointwise_log_likelihood(self, batch: Parameters) -> Array:
        """The terms of `log_likelihood`, as (draws, observations); each given those before it."""
        raise self._lacks("split its likelihood by observation")

    def subset(self, rows: Array) -> Self:
        """The same model, with the same resolved prior, for the observations at these positions.

        The positions increase. A time series model may refuse any but the first so many.
        """
        raise self._lacks("take a subset of its observations")

    def _lacks(self, ability: str) -> InputError:
        return InputError(f"this needs a model that can {ability}; {type(self).__name__} cannot")


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A model with draws from its posterior."""

    model: CompleteModel
    draws: Draws

    def summary(self, *args: Any, **options: Any) -> pd.DataFrame:
        """Describe the parameters; the arguments are those of `Draws.summary`."""
        return self.draws.summary(*args, **options)

    def log_marginal_likelihood(
        self, method: str = "auto", *, draws: int | None = None, rng: Seed = None
    ) -> Estimate:
        """The log density of the data with the parameters integrated out (Geweke 2005, 8.2).

        Parameters
        ----------
        method
            "exact", "importance", "bridge", "chib" or "gelfand-dey". By default the first of the
            first three that suits the model; a note says which.
        draws
            How many new points to evaluate: by default the fit's number, from 2,000 to 20,000.
        rng
            Seeds those points. By default one fit always gives one answer.
        """
        from posteriors.evidence.marginal import log_marginal_likelihood

        return log_marginal_likelihood(self, method, draws, rng)

    def log_predictive_likelihood(
        self, training: Any, method: str = "auto", *, draws: int | None = None, rng: Seed = None
    ) -> Estimate:
        """The log density of the other observations, given a training sample (2.6.2).

        `training` is a number or share of the first observations, their positions, or a mask. The
        prior may be improper. The other arguments are those of `log_marginal_likelihood`.
        """
        from posteriors.evidence.marginal import log_predictive_likelihood

        return log_predictive_likelihood(self, training, method, draws, rng)

    def to_arviz(self) -> Any:
        """The draws for ArviZ, with each observation's log likelihood, so that its LOO works."""
        from posteriors.evidence.pointwise import to_arviz

        return to_arviz(self)

    def plot_trace(self, names: str | Sequence[str] | None = None) -> Any:
        """Plot the chains of these variables or elements (all by default); gives the Figure."""
        return fit_plots.plot_trace(self.draws, names)

    def plot_density(self, names: str | Sequence[str] | None = None) -> Any:
        """Plot each chain's density of these variables or elements; gives the Figure."""
        return fit_plots.plot_density(self.draws, names)

    @property
    def contents(self) -> Any:
        """The draws' contents, so that whatever takes draws takes a fit."""
        return self.draws.contents

    def __repr__(self) -> str:
        return f"{self.model!r}\n{self.draws!r}\n{self.summary().to_string(float_format='%.4g')}"
