"""What every model offers, so that checks and comparisons are written once for all of them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from posteriors import fit_plots
from posteriors.arrays import Array, Seed
from posteriors.draws import Draws

# Parameter values by name. A batch has a leading axis of draws; a point does not.
Parameters: TypeAlias = Mapping[str, Array]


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
    ) -> "Fit":
        """Simulate the posterior: `draws` in each of `chains`, the same on any `n_jobs`."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A model with draws from its posterior."""

    model: CompleteModel
    draws: Draws

    def summary(self, *args: Any, **options: Any) -> pd.DataFrame:
        """Describe the parameters; the arguments are those of `Draws.summary`."""
        return self.draws.summary(*args, **options)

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
