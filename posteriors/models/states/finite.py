"""The independent finite state model."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from posteriors.arrays import Array, Rows, Seed
from posteriors.complete import CompleteModel, Fit, Parameters, PriorKind
from posteriors.draws.variable import Axes
from posteriors.errors import InputError, listing
from posteriors.models.assembly import labelled_draws, require_room
from posteriors.models.design import Missing, as_frame
from posteriors.models.design.base import rows_to_keep
from posteriors.models.design.columns import column_named
from posteriors.models.plots import plot_intervals
from posteriors.models.states import labels
from posteriors.prediction import Conditional, Predictive
from posteriors.priors import Dirichlet
from posteriors.priors.dirichlet import draw_dirichlet, log_beta, log_dirichlet
from posteriors.supports import Support

_MOST_STATES = 10_000


class FiniteStates(CompleteModel):
    """Each observation is in one of a few states, independently of the rest (Geweke 2005, 6.3).

    The draws hold each state's `probability`, and are independent.

    Parameters
    ----------
    state, data
        The name of a column and its table, or the states themselves with no `data`.
    prior
        A `priors.Dirichlet`. The default is worth two observations, spread evenly over the states.
    states
        All the possible states in order, if some were not seen.
    count
        For a table of frequencies, the column that says how many observations each row stands for.

    Examples
    --------
    >>> FiniteStates(["buy", "pass", "pass"], prior=Dirichlet(1)).posterior.to_dict()
    {'buy': 2.0, 'pass': 3.0}
    """

    def __init__(
        self,
        state: Any,
        data: Any = None,
        prior: Dirichlet | None = None,
        *,
        states: Sequence[Any] | None = None,
        count: str | None = None,
        missing: Missing = "error",
    ) -> None:
        named = isinstance(state, str)
        if named != (data is not None) or (not named and (count or np.ndim(state) != 1)):
            raise InputError("pass a column's name and its table, or one sequence of states")
        column = column_named(as_frame(data), state) if named else pd.Series(state)
        self.response = str(column.name or "state")
        codes, self.states = labels.read_states(column, states, _MOST_STATES)
        copies = np.ones(len(codes)) if count is None else _frequencies(as_frame(data), count)
        gaps = {self.response: codes < 0, count or "": np.isnan(copies)}
        kept = rows_to_keep(gaps, len(codes), missing)
        self.data, self.copies = codes[kept], copies[kept].astype(int)
        dropped = f"{(~kept).sum():,} of {len(kept):,} rows were dropped for missing values."
        self.notes = () if kept.all() else (dropped,)
        self._default = prior is None
        self.prior = pd.Series(labels.concentrations(prior, self.states, 1), self.states)
        if len(barred := self.states[(self.counts > 0) & (self.prior == 0)]):
            raise InputError(f"the prior rules out {listing(barred)}, which the data hold")

    @property
    def counts(self) -> pd.Series:
        """The number of observations in each state."""
        return pd.Series(np.bincount(self.data, self.copies, len(self.states)), self.states, int)

    @property
    def posterior(self) -> pd.Series:
        """The parameters of the Dirichlet posterior."""
        return self.prior + self.counts

    def discrete_rows(self) -> bool:
        return True

    def observed_data(self) -> Array:
        """Each observation's position among the states."""
        return self.data.repeat(self.copies)

    def with_data(self, data: Any) -> Self:
        other = copy.copy(self)
        other.data, other.copies = np.asarray(data, int), np.ones(len(data), int)
        return other

    def subset(self, rows: Array) -> Self:
        return self.with_data(self.observed_data()[rows])

    def supports(self) -> dict[str, Support]:
        return {"probability": labels.Chances(self.prior.to_numpy() > 0, self.states)}

    def prior_kind(self) -> PriorKind:
        return "default" if self._default else "chosen"

    def simulate_prior(self, size: int, rng: np.random.Generator) -> Parameters:
        return {"probability": draw_dirichlet(np.tile(self.prior, (size, 1)), rng)}

    def simulate_data(self, point: Parameters, rng: np.random.Generator) -> Array:
        return rng.choice(len(self.states), self.copies.sum(), p=point["probability"])

    def log_prior(self, batch: Parameters) -> Array:
        return log_dirichlet(batch["probability"], self.prior.to_numpy())

    def log_likelihood(self, batch: Parameters) -> Array:
        counts = self.counts.to_numpy()
        return np.log(batch["probability"][:, counts > 0]) @ counts[counts > 0]

    def pointwise_log_likelihood(self, batch: Parameters) -> Array:
        return np.log(batch["probability"][:, self.observed_data()])

    def exact_log_evidence(self) -> float:
        return log_beta(self.posterior.to_numpy()) - log_beta(self.prior.to_numpy())

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        return draw_dirichlet(np.tile(self.posterior, (size, 1)), rng)

    def transition(self, point: Parameters, rng: np.random.Generator) -> Parameters:
        return {"probability": self._draw(1, rng)[0]}

    def sample(
        self, draws: int = 2500, chains: int = 4, rng: Seed = None, n_jobs: int | None = None
    ) -> FiniteStatesFit:
        """Independent draws from the posterior: `draws` in each of `chains`."""
        require_room(draws, chains, 3 * len(self.states))
        generator = np.random.default_rng(rng)
        batch = {"probability": self._draw(draws * chains, generator)}
        made = labelled_draws(self, batch, chains, {"probability": [self.states]})
        return FiniteStatesFit(self, made.noting(*self.notes), int(generator.integers(2**63)))

    def __repr__(self) -> str:
        size = f"{len(self.states):,} states; {self.copies.sum():,} observations"
        prior = labels.describe_prior(
            "probability", self.prior.to_numpy(), self.states, self._default
        )
        return f"FiniteStates {self.response}; {size}\n{prior}"


@dataclass(frozen=True, eq=False, repr=False)
class FiniteStatesFit(Fit):
    """A finite state model with draws from its posterior."""

    model: FiniteStates
    seed: int

    @property
    def prior(self) -> pd.Series:
        """The parameters of the Dirichlet prior."""
        return self.model.prior

    def predictive(self, values: Any = None) -> Predictive:
        """The distribution of the next observation, as a number.

        `values` gives each state's number, such as its cost, by name or in order. By default it is
        the state itself if that is a number, and otherwise its position, counting from 0.
        """
        numbers = labels.values_of(self.model.states, values)
        probability = self.draws["probability"].values

        def given(rows: Rows, outcome: int | slice) -> Conditional:
            return labels.outcome_given(numbers, probability[rows][:, None][:, outcome])

        return Predictive(given, self.draws.sampling, Axes(), self.seed, self.model.response)

    def plot_probabilities(self, level: float = 0.9) -> Any:
        """Plot an interval for each state's probability; gives the Figure."""
        series = dict(zip(self.model.states, self.draws["probability"].values.T, strict=True))
        title = f"Probability of each {self.model.response}"
        return plot_intervals({title: series}, self.draws.weights, level)


def _frequencies(frame: pd.DataFrame, name: str) -> Array:
    column = column_named(frame, name)
    counts = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    given = counts[column.notna()]
    if not ((given >= 0) & (given < 2**53) & (given == given.round())).all():
        raise InputError(f"{name} must hold counts: whole numbers, none of them negative")
    return counts
