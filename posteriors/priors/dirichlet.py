"""The prior on the probabilities of states."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from posteriors.arrays import Array
from posteriors.draws.variable import Axes
from posteriors.errors import InputError


@dataclass(frozen=True, eq=False)
class Dirichlet:
    """Probabilities with a density proportional to the product of p^(concentration - 1).

    `concentration` is worth that many observations of each state (Geweke 2005, 6.3). It is one
    number for all, a sequence, or a dict by state; for a Markov chain also a matrix or DataFrame
    with a row for each origin. A zero rules that state or move out.
    """

    concentration: Any

    def resolve(self, states: pd.Index, axes: int) -> Array:
        """The parameters for these states, as a vector or, with two `axes`, a matrix."""
        values = Axes((states,) * axes).spread(self.concentration, "the prior's concentration")
        if not (((values >= 0) & (values < np.inf)).all() and values.any(axis=-1).all()):
            raise InputError(
                "a Dirichlet prior needs finite concentrations, none negative and not all zero in "
                f"any row, got {self.concentration}"
            )
        return values.copy()


def draw_dirichlet(parameters: Array, rng: np.random.Generator) -> Array:
    """Probabilities along the last axis, which are zero only where the parameter is."""
    gammas = np.maximum(rng.standard_gamma(parameters), 1e-200 * (parameters > 0))
    return gammas / gammas.sum(axis=-1, keepdims=True)


def log_beta(parameters: Array) -> float:
    """The log of the integral of the kernel of one or more rows of probabilities."""
    return float(gammaln(parameters[parameters > 0]).sum() - gammaln(parameters.sum(axis=-1)).sum())


def log_dirichlet(probabilities: Array, parameters: Array) -> Array:
    """The log density of each draw of one or more rows of probabilities."""
    possible = parameters > 0
    return np.log(probabilities[:, possible]) @ (parameters[possible] - 1) - log_beta(parameters)
