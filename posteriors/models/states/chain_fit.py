"""A fitted Markov chain."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array, Rows
from posteriors.complete import Fit
from posteriors.draws import Draws, Variable
from posteriors.draws.convert import Contents
from posteriors.draws.variable import Axes
from posteriors.errors import InputError
from posteriors.formats.files import require_memory
from posteriors.models.plots import plot_matrix
from posteriors.models.regression.errors.base import require_count
from posteriors.models.states import labels
from posteriors.prediction import Conditional, Predictive
from posteriors.prediction.joint import ConditionalPaths

if TYPE_CHECKING:
    from posteriors.models.states.markov import MarkovChain


@dataclass(frozen=True, eq=False, repr=False)
class Paths(Predictive):
    """A unit's next states, as numbers: each step exact given the draw, and simulated jointly."""

    def total(self) -> Draws:
        """The sum over the steps, along one simulated path for each draw."""
        return self.simulate().map(lambda paths: paths.reshape(len(paths), -1).sum(axis=1))


@dataclass(frozen=True, eq=False, repr=False)
class MarkovChainFit(Fit):
    """A Markov chain with draws from its posterior.

    Wherever a method takes `start`, it is the present state, or a dict with the share or number of
    units in each state.
    """

    model: MarkovChain
    seed: int

    @property
    def prior(self) -> pd.DataFrame:
        """The Dirichlet parameters of each row of the transition matrix."""
        return self.model.prior

    @property
    def _transition(self) -> Array:
        return self.contents.variables["transition"].values

    def _shares(self, start: Any) -> Array:
        weights = dict(start) if isinstance(start, Mapping | pd.Series) else {start: 1.0}
        positions = labels.positions_of(list(weights), self.model.states)
        shares = np.bincount(positions, list(weights.values()), len(self.model.states))
        if not (min(weights.values(), default=0) >= 0 and 0 < shares.sum() < np.inf):
            raise InputError(f"start needs finite shares, none negative and not all 0, got {start}")
        return shares / shares.sum()

    def _by_state(self, name: str, values: Array) -> Draws:
        variable = Variable.of(values, [self.model.states])
        return Draws(Contents({name: variable}, self.draws.sampling, named=False))

    def probabilities(self, start: Any, steps: int = 1) -> Draws:
        """Draws of the probability of each state `steps` periods after `start`."""
        require_count("steps", steps, 0)
        power = np.linalg.matrix_power(self._transition, steps)
        return self._by_state("probability", self._shares(start) @ power)

    def stay(self) -> Draws:
        """Draws of the expected number of periods in a spell in each state; infinite if final."""
        leaving = (self._transition * (1 - np.eye(len(self.model.states)))).sum(axis=2)
        with np.errstate(divide="ignore"):
            return self._by_state("stay", 1 / leaving)

    def predictive(self, start: Any, steps: int = 1, *, values: Any = None) -> Predictive:
        """The distribution of a unit's state `steps` periods after `start`, as a number.

        `values` gives each state's number, such as its cost, by name or in order. By default it is
        the state itself if that is a number, and otherwise its position, counting from 0.
        """
        numbers = labels.values_of(self.model.states, values)
        ahead = self.probabilities(start, steps).values[:, None]

        def given(rows: Rows, outcome: int | slice) -> Conditional:
            return labels.outcome_given(numbers, ahead[rows][:, outcome])

        return Predictive(given, self.draws.sampling, Axes(), self.seed, self.model.response)

    def _ahead(self, start: Any, steps: int) -> Array:
        """The probabilities after each step, as (draws, steps, states)."""
        require_count("steps", steps, 1)
        size, m, _ = self._transition.shape
        require_memory(24.0 * size * steps * m, f"{steps:,} steps", "take fewer steps or draws")
        ahead, shares = np.empty((size, steps, m)), self._shares(start)[None]
        for step in range(steps):
            shares = shares @ self._transition
            ahead[:, step] = shares[:, 0]
        return ahead

    def forecast(self, steps: int, start: Any, *, values: Any = None) -> Paths:
        """The joint distribution of a unit's next `steps` states; `.total()` is their sum."""
        numbers, ahead = labels.values_of(self.model.states, values), self._ahead(start, steps)

        def paths(rows: Rows, outcome: slice, rng: np.random.Generator) -> Array:
            transition = self._transition[rows]
            states = [labels.draw_states(ahead[rows, 0], rng)]
            for _ in range(1, steps):
                chances = transition[np.arange(len(transition)), states[-1]]
                states.append(labels.draw_states(chances, rng))
            return numbers[np.transpose(states)][:, outcome]

        def given(rows: Rows, outcome: int | slice) -> Conditional:
            marginals = labels.outcome_given(numbers, ahead[:, outcome][rows])
            if isinstance(outcome, slice):
                return ConditionalPaths(marginals, partial(paths, rows, outcome))
            return marginals

        axes = Axes((pd.RangeIndex(1, steps + 1, name="step"),) if steps > 1 else ())
        return Paths(given, self.draws.sampling, axes, self.seed, self.model.response)

    def plot_transitions(self) -> Any:
        """Plot the posterior mean of the transition matrix; gives the Figure."""
        mean = np.average(self._transition, axis=0, weights=self.draws.weights)
        figure = plot_matrix(mean, self.model.states, "Probability of each move in one period")
        figure.axes[0].set(ylabel="From", xlabel="To")
        return figure
