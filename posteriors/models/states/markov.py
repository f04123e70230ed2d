"""The first-order Markov finite state model."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from posteriors.arrays import Array, Seed
from posteriors.complete import CompleteModel, Parameters, PriorKind
from posteriors.errors import InputError, listing
from posteriors.linalg import invariant_distribution
from posteriors.models.assembly import chain_doubts, labelled_draws, require_room
from posteriors.models.states import labels
from posteriors.models.states.chain_fit import MarkovChainFit
from posteriors.models.states.dynamics import dynamics, reachable
from posteriors.models.states.histories import read_histories
from posteriors.models.states.likelihood import Counts, log_counted
from posteriors.models.states.sampling import Sampler
from posteriors.priors import Dirichlet
from posteriors.priors.dirichlet import draw_dirichlet, log_beta, log_dirichlet
from posteriors.simulators.target import as_batch, take
from posteriors.supports import Support


class MarkovChain(CompleteModel):
    """Units move between states with probabilities that depend on the last (Geweke 2005, 7.2).

    The draws hold `transition[from,to]`, the `initial` distribution of a unit's first state, the
    `invariant` distribution, the `half_life` of a departure from it, and `mobility`, which is
    (m - trace) / (m - 1) for m states. A missing state or period is a gap, across which a move
    counts as that many transitions.

    Parameters
    ----------
    state, data
        In long form, the name of the column of states and its table. In wide form, only a table or
        array with a row for each unit and a column for each period; or the names of those columns
        and their table. One sequence is one unit's history.
    prior, initial_prior
        A `priors.Dirichlet` for the rows of the transition matrix, and one for the first states.
        The defaults are worth two observations each, spread evenly over the states.
    unit, period
        The columns that name each row's unit and period: whole numbers, or dates. With no `period`
        each unit's rows are taken as successive.
    stationary
        Each unit's first state comes from the invariant distribution, and so informs it.
    states, absorbing
        All the possible states in order, if some were not seen; and any that cannot be left.

    Examples
    --------
    >>> MarkovChain(list("aabab"), prior=Dirichlet(1)).posterior
         a    b
    a  2.0  3.0
    b  2.0  1.0
    """

    def __init__(
        self,
        state: Any,
        data: Any = None,
        prior: Dirichlet | None = None,
        initial_prior: Dirichlet | None = None,
        *,
        unit: str | None = None,
        period: str | None = None,
        stationary: bool = False,
        states: Sequence[Any] | None = None,
        absorbing: Any = (),
    ) -> None:
        read = read_histories(state, data, unit, period, states)
        self.response, self.states, self.notes = read.name, read.states, read.notes
        self.data, self.lags, self.stationary = read.codes, read.lags, stationary
        if stationary and initial_prior is not None:
            raise InputError("a stationary chain starts in its long run; leave out initial_prior")
        self._default = prior is None, initial_prior is None and not stationary
        self._moves_prior = labels.concentrations(prior, self.states, 2)
        self._first_prior = labels.concentrations(initial_prior, self.states, 1)
        for at in labels.positions_of(absorbing, self.states):
            self._moves_prior[at] = np.arange(len(self.states)) == at
        self._require_possible()
        moves = np.sum(list(self.counts.moves.values()), axis=0)
        left = moves.sum(axis=1) > moves.diagonal()
        if len(stuck := self.states[~left & (np.count_nonzero(self._moves_prior, axis=1) > 1)]):
            self.notes += (
                f"No unit is seen to leave {listing(stuck)}, so moves from there come from the "
                "prior alone. If leaving is impossible, say so with absorbing=.",
            )

    def _require_possible(self) -> None:
        possible = self._moves_prior > 0
        if self.stationary and not reachable(possible).all():
            raise InputError(
                "a stationary chain must be able to reach every state from every other; leave out "
                "stationary=True, or rule out fewer moves"
            )
        barred = [
            f"{each} at the start"
            for each in self.states[self.counts.first * (self._first_prior == 0) > 0]
        ]
        for lag, counts in self.counts.moves.items():
            cells = np.argwhere((counts > 0) & ~np.linalg.matrix_power(possible, lag))
            barred += [f"{self.states[i]} to {self.states[j]}" for i, j in cells]
        if barred:
            raise InputError(
                f"the data hold {listing(dict.fromkeys(barred))}, which the prior or absorbing= "
                "rules out; allow it, or mend the data"
            )

    @cached_property
    def counts(self) -> Counts:
        """The first states, and the moves over each number of periods."""
        return Counts.of(self.data, self.lags, len(self.states))

    @property
    def prior(self) -> pd.DataFrame:
        """The Dirichlet parameters of each row of the transition matrix."""
        return pd.DataFrame(self._moves_prior, self.states, self.states)

    @property
    def conjugate(self) -> bool:
        """Whether the posterior is Dirichlet, as it is without gaps or stationarity."""
        return not self.stationary and len(self.counts.moves) == 1

    @property
    def posterior(self) -> pd.DataFrame:
        """The parameters of each row's Dirichlet posterior."""
        if not self.conjugate:
            raise InputError("with gaps or stationarity the posterior is not Dirichlet; sample it")
        return self.prior + self.counts.moves[1]

    def _changed(self, data: Array, lags: Array) -> Self:
        other = copy.copy(self)
        vars(other).pop("counts", None)
        other.data, other.lags = data, lags
        return other

    def with_data(self, data: Any) -> Self:
        return self._changed(np.asarray(data, int), self.lags)

    def subset(self, rows: Array) -> Self:
        rows = np.arange(len(self.data))[rows]
        if ((np.diff(rows, prepend=-1) > 1) & (self.lags[rows] > 0)).any():
            raise InputError("a unit's history can be cut short, but not begun late or broken")
        return self._changed(self.data[rows], self.lags[rows])

    def discrete_rows(self) -> bool:
        return True

    def observed_data(self) -> Array:
        """Each observation's position among the states, in order of unit and then of period."""
        return self.data

    def supports(self) -> dict[str, Support]:
        return {name: labels.Chances(a > 0, self.states) for name, a in self._priors.items()}

    @property
    def _priors(self) -> dict[str, Array]:
        first = {} if self.stationary else {"initial": self._first_prior}
        return {"transition": self._moves_prior, **first}

    @property
    def _updated(self) -> dict[str, Array]:
        """The Dirichlet parameters after the first states and the moves over one period."""
        seen = {"transition": self.counts.moves[1], "initial": self.counts.first}
        return {name: prior + seen[name] for name, prior in self._priors.items()}

    def prior_kind(self) -> PriorKind:
        return "default" if any(self._default) else "chosen"

    def simulate_prior(self, size: int, rng: np.random.Generator) -> Parameters:
        return _draw(self._priors, size, rng)

    def _starts(self, batch: Parameters) -> Array:
        return invariant_distribution(batch["transition"]) if self.stationary else batch["initial"]

    def simulate_data(self, point: Parameters, rng: np.random.Generator) -> Array:
        m, (lags, kinds) = len(self.states), np.unique(self.lags, return_inverse=True)
        tables = np.array([np.linalg.matrix_power(point["transition"], lag) for lag in lags])
        tables[0] = self._starts(as_batch(point))
        # Where each state would lead at each observation. Composing these maps by doubling takes
        # a few passes, however long a history is; a first observation's map ignores its argument.
        uniforms = rng.random(len(kinds))
        leads = np.empty((len(kinds), m), int)
        for origin in range(m):
            edges = tables[:, origin].cumsum(axis=1)
            leads[:, origin] = (edges[kinds] < (uniforms * edges[kinds, -1])[:, None]).sum(axis=1)
        span = 1
        while np.ptp(leads, axis=1).any():
            leads[span:] = np.take_along_axis(leads[span:], leads[:-span], axis=1)
            span *= 2
        return leads[:, 0]

    def log_prior(self, batch: Parameters) -> Array:
        return np.sum([log_dirichlet(batch[name], a) for name, a in self._priors.items()], axis=0)

    def log_likelihood(self, batch: Parameters) -> Array:
        first = log_counted(self._starts(batch), self.counts.first)
        return first + self.counts.log_moves(batch["transition"])

    def pointwise_log_likelihood(self, batch: Parameters) -> Array:
        out, before = self._starts(batch)[:, self.data], np.roll(self.data, 1)
        for lag in self.counts.moves:
            rows, power = self.lags == lag, np.linalg.matrix_power(batch["transition"], lag)
            out[:, rows] = power[:, before[rows], self.data[rows]]
        return np.log(out)

    def exact_log_evidence(self) -> float | None:
        if not self.conjugate:
            return None
        return sum(map(log_beta, self._updated.values())) - sum(
            map(log_beta, self._priors.values())
        )

    def _sampler(self) -> Sampler:
        return Sampler(self._updated["transition"], self.counts, self.stationary)

    def transition(self, point: Parameters, rng: np.random.Generator) -> Parameters:
        drawn = take(_draw(self._updated, 1, rng), 0)
        if not self.conjugate:
            drawn["transition"] = self._sampler().step(point["transition"], rng)
        return drawn

    def sample(
        self, draws: int = 2500, chains: int = 4, rng: Seed = None, n_jobs: int | None = None
    ) -> MarkovChainFit:
        """Simulate the posterior: `draws` in each of `chains`, independent if it is Dirichlet."""
        require_room(draws, chains, 3 * len(self.states) ** 2)
        generator = np.random.default_rng(rng)
        exact, batch = self._updated, {}
        if not self.conjugate:
            del exact["transition"]
            batch["transition"] = self._sampler().run(draws, chains, generator)
        batch |= _draw(exact, draws * chains, generator)
        axes = {name: [self.states] for name in ("initial", "invariant")}
        axes["transition"] = [self.states] * 2
        derived, notes = dynamics(batch["transition"], self._moves_prior > 0)
        made = labelled_draws(self, batch | derived, chains, axes)
        doubts = (
            []
            if self.conjugate
            else chain_doubts(made[[name for name in derived if name != "invariant"]])
        )
        noted = made.noting(*self.notes, *notes, doubts=doubts)
        return MarkovChainFit(self, noted, int(generator.integers(2**63)))

    def __repr__(self) -> str:
        sizes = f"{len(self.states)} states; {self.counts.first.sum():,} unit(s)"
        head = f"MarkovChain {self.response}; {'stationary; ' * self.stationary}{sizes}"
        priors = (
            labels.describe_prior(name, parameters, self.states, default)
            for (name, parameters), default in zip(
                self._priors.items(), self._default, strict=False
            )
        )
        return "\n".join([f"{head}; {np.count_nonzero(self.lags):,} moves", *priors])


def _draw(parameters: dict[str, Array], size: int, rng: np.random.Generator) -> dict[str, Array]:
    return {
        name: draw_dirichlet(np.broadcast_to(each, (size, *each.shape)), rng)
        for name, each in parameters.items()
    }
