"""States as labels, as the prior sees them, and as the numbers that a loss needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.draws.variable import Axes
from posteriors.errors import InputError, listing
from posteriors.models.design.columns import as_labels, level_positions
from posteriors.prediction.discrete import ConditionalDiscrete
from posteriors.priors import Dirichlet
from posteriors.supports import Support


def read_states(
    column: pd.Series, states: Sequence[Any] | None, most: int
) -> tuple[Array, pd.Index]:
    """Each entry's position among the states, or -1 if it is missing, and the states."""
    labels = as_labels(column, "the state")
    codes, found = labels.cat.codes.to_numpy(int), labels.cat.categories
    if states is None:
        states = column.cat.categories if column.dtype == "category" else found
    known = pd.Index(list(states))
    if not known.is_unique or len(known) < 2:
        raise InputError(
            f"there must be two or more distinct states, got [{listing(known)}]; list all that are "
            "possible in states="
        )
    if len(known) > most:
        raise InputError(
            f"there are {len(known):,} states ({listing(known, 3)}), and the limit is {most:,}; "
            "check that no column of identifiers or measurements is being read as states"
        )
    return np.append(positions_of(found, known), -1)[codes], known


def positions_of(wanted: Any, states: pd.Index) -> Array:
    """Where some states come in the list of all, refusing any that is not there."""
    listed = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    positions = level_positions(listed, states)
    if unseen := [each for each, at in zip(listed, positions, strict=True) if at < 0]:
        raise InputError(
            f"{listing(map(repr, unseen))} is not among the states {listing(map(repr, states))}; "
            "list all that are possible, seen or not, in states="
        )
    return positions


def concentrations(prior: Dirichlet | None, states: pd.Index, axes: int) -> Array:
    """A prior's parameters. The default is worth two observations, for any number of states."""
    if not isinstance(prior, Dirichlet | None):
        raise InputError(f"the prior must be a priors.Dirichlet, got {prior!r}")
    return (prior or Dirichlet(2 / len(states))).resolve(states, axes)


def describe_prior(name: str, parameters: Array, states: pd.Index, default: bool) -> str:
    """A line, or a table, that states a Dirichlet prior."""
    head, positive = (
        f"Prior on {name}{' (default)' * default}: Dirichlet",
        parameters[parameters > 0],
    )
    if np.ptp(positive) == 0:
        return f"{head}({positive[0]:.4g})" + " where it may be above 0" * (not parameters.all())
    table = pd.DataFrame(np.atleast_2d(parameters), states if parameters.ndim > 1 else [""], states)
    return f"{head}\n{table.to_string(float_format='%.4g')}"


def values_of(states: pd.Index, values: Any) -> Array:
    """The number for each state: as given, or the state itself, or else its position."""
    if values is not None:
        numbers = Axes((states,)).spread(values, "values")
        if not np.isfinite(numbers).all():
            raise InputError(f"values must be a finite number for each state, got {values}")
        return numbers
    return np.asarray(states if states.dtype.kind in "biuf" else range(len(states)), float)


def outcome_given(numbers: Array, probabilities: Array) -> ConditionalDiscrete:
    """The distribution of the states' `numbers`, from probabilities along the last axis."""
    order = numbers.argsort()
    return ConditionalDiscrete(numbers[order], np.moveaxis(probabilities, -1, 0)[order])


def draw_states(probabilities: Array, rng: np.random.Generator) -> Array:
    """One position for each set of probabilities along the last axis."""
    cumulative = probabilities.cumsum(axis=-1)
    return (cumulative < rng.random((*cumulative.shape[:-1], 1)) * cumulative[..., -1:]).sum(
        axis=-1
    )


@dataclass(repr=False)
class Chances(Support):
    """Probabilities along the last axis that are zero wherever they are not `possible`.

    Densities are with respect to all but the last possible one of each row, as the Dirichlet's is.
    """

    possible: Array
    states: pd.Index

    def __post_init__(self) -> None:
        self.shape, self.labels = self.possible.shape, [list(self.states)] * self.possible.ndim
        self._last = self.possible & (self.possible[..., ::-1].cumsum(axis=-1)[..., ::-1] == 1)
        self._free = self.possible & ~self._last

    @property
    def size(self) -> int:
        return int(self._free.sum())

    def constrain(self, free: Array) -> tuple[Array, Array | float]:
        odds = np.full((len(free), *self.shape), -np.inf)
        odds[:, self._last], odds[:, self._free] = 0, free
        logs = odds - np.logaddexp.reduce(odds, axis=-1, keepdims=True)
        return np.exp(logs), logs[:, self.possible].sum(axis=1)

    def unconstrain(self, values: Array) -> Array:
        last = (values * self._last).sum(axis=-1, keepdims=True)
        return np.log((values / last)[:, self._free])
