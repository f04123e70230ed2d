"""Bayes' rule over a list of states."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from posteriors.arrays import Array, Seed
from posteriors.complete import CompleteModel, Fit, Parameters
from posteriors.draws import Draws
from posteriors.errors import InputError, listing
from posteriors.models.conjugate.base import numbers


class _Listed:
    """The probabilities of some outcomes, with the methods of a SciPy distribution."""

    def __init__(self, name: str, chances: Any) -> None:
        self.chances = _probabilities(name, chances)

    def logpmf(self, data: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.chances.reindex(data, fill_value=0).to_numpy())

    def rvs(self, size: int, random_state: np.random.Generator) -> Array:
        return random_state.choice(self.chances.index.to_numpy(), size, p=self.chances)


def _probabilities(name: str, given: Any) -> pd.Series:
    if not isinstance(given, Mapping | pd.Series):
        raise InputError(f"{name} must be a dict of probabilities, got {given!r}")
    series = pd.Series(given)
    values = numbers(name, series, lambda x: x >= 0, "probabilities")
    if abs(values.sum() - 1) > 1e-6 or not series.index.is_unique:
        raise InputError(
            f"{name} must give each value once, with probabilities that sum to 1, not "
            f"{values.sum():g}; list every possibility"
        )
    return pd.Series(values / values.sum(), series.index)


class DiscretePrior(CompleteModel):
    """Independent observations whose distribution depends on which of a few states holds.

    The draws are the whole posterior of `state`, so figures made from them have no error.

    Parameters
    ----------
    data
        One observation, or a sequence.
    prior
        The probability of each state, as a dict or Series.
    likelihood
        For each state, a dict of the outcomes' probabilities or a frozen SciPy distribution: in a
        dict by state, as the rows of a DataFrame, or from a function of the state.

    Examples
    --------
    >>> from scipy.stats import bernoulli
    >>> DiscretePrior([1], {0.5: 0.4, 0.1: 0.4, 0.2: 0.2}, bernoulli).posterior.round(4).to_dict()
    {0.5: 0.7143, 0.1: 0.1429, 0.2: 0.1429}
    """

    def __init__(self, data: Any, prior: Any, likelihood: Any) -> None:
        self.prior = _probabilities("the prior", prior).rename_axis("state")
        if isinstance(likelihood, pd.DataFrame):
            likelihood = likelihood.to_dict("index")
        self._given = [_distribution(likelihood, state) for state in self.prior.index]
        self.data = _observations(data)

    def with_data(self, data: Any) -> Self:
        other = copy.copy(self)
        vars(other).pop("_terms", None)
        other.data = _observations(data)
        return other

    def update(self, data: Any) -> Self:
        """The model after these further observations."""
        return self.with_data([*self.data, *_observations(data)])

    def subset(self, rows: Array) -> Self:
        return self.with_data(self.data[rows])

    def observed_data(self) -> Array:
        return self.data

    @cached_property
    def _terms(self) -> Array:
        """The log likelihoods, as (states, observations)."""
        try:
            terms = np.array(
                [(getattr(d, "logpmf", None) or d.logpdf)(self.data) for d in self._given]
            )
        except TypeError:
            raise InputError(
                f"the observations ({listing(self.data, 3)}) must be numbers for a SciPy "
                "distribution; for others give dicts of probabilities"
            ) from None
        if len(bad := self.prior.index[~(terms < np.inf).all(axis=1)]):
            raise InputError(f"the likelihood is undefined in state {listing(bad)}; check it")
        return terms

    def _log_joint(self) -> Array:
        with np.errstate(divide="ignore"):
            joint = np.log(self.prior.to_numpy()) + self._terms.sum(axis=1)
        if joint.max() == -np.inf:
            never = self.data[(self._terms == -np.inf).all(axis=0)]
            which = (
                f"{listing(map(repr, pd.unique(never).tolist()))} is" if len(never) else "they are"
            )
            raise InputError(
                f"the data rule out every state: {which} impossible in each; check the spelling, "
                "or the probabilities"
            )
        return joint

    @property
    def posterior(self) -> pd.Series:
        """The probability of each state given the data. It can serve as the prior of later data."""
        return pd.Series(softmax(self._log_joint()), self.prior.index, name="probability")

    def exact_log_evidence(self) -> float:
        return float(logsumexp(self._log_joint()))

    def _positions(self, states: Any) -> Array:
        positions = self.prior.index.get_indexer(np.atleast_1d(states))
        if (positions < 0).any():
            raise InputError(f"the state must be one of {listing(self.prior.index)}, got {states}")
        return positions

    def simulate_prior(self, size: int, rng: np.random.Generator) -> Parameters:
        return {"state": rng.choice(self.prior.index.to_numpy(), size, p=self.prior)}

    def simulate_data(self, point: Parameters, rng: np.random.Generator) -> Array:
        given = self._given[self._positions(point["state"])[0]]
        return given.rvs(size=len(self.data), random_state=rng)

    def log_prior(self, batch: Parameters) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.prior.to_numpy())[self._positions(batch["state"])]

    def log_likelihood(self, batch: Parameters) -> Array:
        return self._terms.sum(axis=1)[self._positions(batch["state"])]

    def pointwise_log_likelihood(self, batch: Parameters) -> Array:
        return self._terms[self._positions(batch["state"])]

    def transition(self, point: Parameters, rng: np.random.Generator) -> Parameters:
        return {"state": rng.choice(self.prior.index.to_numpy(), p=self.posterior)}

    def sample(
        self, draws: int = 1, chains: int = 1, rng: Seed = None, n_jobs: int | None = None
    ) -> Fit:
        """The exact posterior, with one row for each state; the arguments change nothing."""
        states = {"state": np.array(self.prior.index.tolist())}
        densities = {
            "log_prior": self.log_prior(states),
            "log_likelihood": self.log_likelihood(states),
        }
        return Fit(self, Draws(states, log_weights=self._log_joint(), exact=True, **densities))

    def __repr__(self) -> str:
        table = pd.DataFrame({"prior": self.prior, "posterior": self.posterior})
        return f"DiscretePrior; {len(self.data):,} observation(s)\n{table}"


def _observations(data: Any) -> Array:
    values = np.atleast_1d(np.asarray(data))
    if values.ndim > 1:
        raise InputError(f"the data must be one sequence, got shape {values.shape}; pick a column")
    if missing := np.count_nonzero(pd.isna(data)):
        raise InputError(f"the data have {missing:,} missing value(s); fill them in or drop them")
    return values


def _distribution(likelihood: Any, state: Any) -> Any:
    if not (callable(likelihood) or (isinstance(likelihood, Mapping) and state in likelihood)):
        raise InputError(f"the likelihood has no entry for the state {state!r}; add one")
    given = likelihood(state) if callable(likelihood) else likelihood[state]
    return given if hasattr(given, "rvs") else _Listed(f"the likelihood of {state!r}", given)
