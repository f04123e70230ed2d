"""What a regression needs to know of how its outcome is observed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import InputError, listing
from posteriors.models.design import Table
from posteriors.models.design.base import require_finite
from posteriors.prediction import Conditional
from posteriors.supports import Support


class Observed(ABC):
    """Each row tells of an interval that holds its latent outcome, x'coef + error.

    Attributes
    ----------
    has_units
        False if only categories are seen, so that the errors' scale must be fixed.
    """

    has_units: ClassVar[bool] = True

    @abstractmethod
    def read(self, table: Table) -> tuple[Self, Array]:
        """This block as it applies to these rows, and their data as numbers."""

    def for_new(self, new: Any) -> Self:
        """This block as it applies to rows that are to be predicted."""
        return self

    def take(self, rows: Array) -> Self:
        """This block as it applies to some of its rows."""
        return self

    @abstractmethod
    def bounds(self, data: Array) -> tuple[Array, Array]:
        """The ends of each row's interval, equal if the outcome is known and infinite if open.

        Each end has a row of multipliers for 1 and for any free cutpoints.
        """

    def decode(self, data: Array) -> Array:
        """The data as a user knows them."""
        return data

    def encode(self, seen: Array) -> Array:
        """The inverse of `decode`."""
        return seen

    def rough_outcome(self, data: Array) -> Array:
        """A stand-in for the latent outcome, for starting values and default priors."""
        return data

    def observe(self, latent: Array, point: Parameters) -> Array:
        """The data that these latent outcomes would give."""
        return latent

    def conditional(self, latent: Conditional, batch: Parameters, outcome: Any) -> Conditional:
        """The distribution of what is seen, for the new rows at `outcome`."""
        return latent

    def supports(self) -> dict[str, Support]:
        """The block's own parameters."""
        return {}

    def start(self, data: Array) -> Parameters:
        """Values of its parameters to start from."""
        return {}

    def simulate_prior(self, size: int, rng: np.random.Generator) -> Parameters:
        """Draws of its parameters from their prior."""
        return {}

    def log_prior(self, batch: Parameters) -> Array | float:
        """The log density of its parameters."""
        return 0.0

    def describe_prior(self) -> tuple[str, ...]:
        """A statement for each part of the prior."""
        return ()

    def notes(self, response: str, data: Array) -> tuple[str, ...]:
        """What a reader of the draws should know."""
        return ()


@dataclass(frozen=True)
class Exact(Observed):
    """The outcome itself is seen: the default."""

    def read(self, table: Table) -> tuple[Self, Array]:
        return self, measured(table)

    def bounds(self, data: Array) -> tuple[Array, Array]:
        return data[:, None], data[:, None]


def only_column(table: Table) -> pd.Series:
    """The response, which must be one column."""
    if table.response.shape[1] != 1:
        raise InputError(
            f"the response must be one column, got {listing(table.response)}; if these are the "
            "ends of brackets use observed=Bracketed(), and for their sum write I(a + b)"
        )
    return table.response.iloc[:, 0]


def measured(table: Table) -> Array:
    """The response as finite numbers."""
    column = only_column(table)
    if column.dtype.kind not in "biuf":
        raise InputError(
            f"the response {column.name} holds {listing(map(repr, column.unique()), 3)}, not "
            "numbers; for two categories use Probit, and for ranked ones OrderedProbit"
        )
    data = column.to_numpy(float)
    require_finite(data[:, None], [column.name])
    return data
