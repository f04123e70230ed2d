"""Averaging over models by their posterior probabilities (Geweke 2005, 1.5 and 2.6)."""

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from posteriors.accuracy import Estimate, Sampling
from posteriors.arrays import Rows, Seed
from posteriors.complete import CompleteModel
from posteriors.draws import Draws, Variable
from posteriors.draws.convert import Contents
from posteriors.errors import InputError, listing
from posteriors.evidence import ModelProbabilities, model_probabilities
from posteriors.prediction import Conditional, Predictive
from posteriors.revision.strata import Interleaved, PooledSampling, Strata, pooled_sampling

_NEGLIGIBLE = 1e-6  # doubts about the draws of a model less probable than this do not count


class Pool:
    """Several posteriors, each with its probability. Whatever takes draws takes this.

    Every NSE made from it includes the error in those probabilities.

    Attributes
    ----------
    members
        The fits, draws or predictive distributions, by name.
    models
        Their evidence and probabilities.
    """

    def __init__(self, members: Mapping[str, Any], models: ModelProbabilities) -> None:
        self.members, self.models = members, models
        self._source, self._samplings = os.urandom(16), dict[Hashable, PooledSampling]()

    @property
    def probabilities(self) -> pd.Series:
        """The probability of each member."""
        return self.models.probabilities

    @cached_property
    def draws(self) -> Draws:
        """Draws of the variables and elements that every member has."""
        return self._draws([Draws(each) for each in self.members.values()])

    @property
    def contents(self) -> Contents:
        """The pooled draws' contents."""
        return self.draws.contents

    def map(self, function: Callable[[Any], Any]) -> Any:
        """Pool what a function makes of each member: a `Predictive` if all are, or else `Draws`."""
        results = [function(each) for each in self.members.values()]
        if all(isinstance(each, Predictive) for each in results):
            return self._predictive(results)
        return self._draws([Draws(each) for each in results])

    def predictive(self, *args: Any, **options: Any) -> Any:
        """The average of the fits' predictive distributions, or of the members if they are such."""

        def predict(member: Any) -> Any:
            if isinstance(member, Predictive) and not (args or options):
                return member
            if not hasattr(member, "predictive"):
                raise InputError("only fits predict; for draws, use .map(f) with your own function")
            return member.predictive(*args, **options)

        return self.map(predict)

    def _sampling(self, parts: Sequence[Sampling]) -> PooledSampling:
        """One sampling for all figures from the same draws, so that their rows pair."""
        key = tuple(part.source for part in parts)
        if key not in self._samplings:
            doubts = list(self.models.doubts)
            for (name, probability), part in zip(self.probabilities.items(), parts, strict=True):
                if probability > _NEGLIGIBLE:
                    doubts += [f"{name}: {doubt}" for doubt in part.doubts + part.weight_doubts]
            errors = [
                each.nse if each.reliable else 0 for each in self.models.log_evidence.values()
            ]
            # Draws made anew for each action have new sources, and must not pile up here.
            self._samplings = dict([*self._samplings.items()][-3:])
            strata = Strata(parts, np.array(errors, dtype=float))
            self._samplings[key] = pooled_sampling(
                strata, self.probabilities.to_numpy(), doubts, (self._source, key)
            )
        return self._samplings[key]

    def _draws(self, members: Sequence[Draws]) -> Draws:
        sampling = self._sampling([each.sampling for each in members])
        named = all(each.contents.named for each in members)
        tables = [each.contents.variables for each in members]
        if not named:
            tables = [{members[0].names[0]: each.variable} for each in members]
        variables = {}
        for name in tables[0]:
            if all(name in each for each in tables):
                variables[name] = _shared([each[name] for each in tables], sampling.strata)
        if not (kept := {name: each for name, each in variables.items() if each is not None}):
            raise InputError(
                f"{listing(self.members)} have no variable of the same name and shape; pool a "
                "quantity that they share, with .map(f) or .predictive(new)"
            )
        return Draws(Contents(kept, sampling, named))

    def _predictive(self, members: Sequence[Predictive]) -> Predictive:
        first, sampling = members[0], self._sampling([each.sampling for each in members])
        if any(each.axes.labels() != first.axes.labels() for each in members):
            raise InputError(f"{listing(self.members)} predict different outcomes; ask each alike")

        def given(rows: Rows, outcome: int | slice) -> Conditional:
            located = zip(members, sampling.strata.locate(rows), strict=True)
            return Interleaved([(at, m.given(own, outcome)) for m, (at, own) in located if len(at)])

        note = next((each.mgf_note for each in members if each.mgf_note), "")
        return Predictive(given, sampling, first.axes, first.seed, first.name, note)

    def __repr__(self) -> str:
        return f"Pool of {len(self.members)} posteriors\n{self.models!r}"


def pool(
    members: Mapping[str, Any] | Sequence[Any],
    probabilities: Any = None,
    *,
    prior: Any = None,
    training: Any = None,
    rng: Seed = None,
) -> Pool:
    """Average posteriors by the probabilities of their models.

    Parameters
    ----------
    members
        Fits or models by name; or, with `probabilities`, draws or predictive distributions.
    probabilities
        By default they come from `model_probabilities`, with `prior`, `training` and `rng`. Or
        give its result; or numbers by name, on any scale; or each model's log marginal likelihood
        as an `Estimate`, by name.

    Examples
    --------
    >>> views = {"low": Draws([1, 3], exact=True), "high": Draws([10], exact=True)}
    >>> pool(views, {"low": 0.75, "high": 0.25}).draws.expectation()
    4 (NSE 0)
    """
    if not isinstance(members, Mapping):
        listed = members if isinstance(members, Sequence) else [members]
        members = {f"model {position}": each for position, each in enumerate(listed, 1)}
    if len(members) < 2:
        raise InputError(f"a pool needs at least two members, got {len(members)}")
    generator = None if rng is None else np.random.default_rng(rng)
    members = {
        name: each.sample(rng=generator) if isinstance(each, CompleteModel) else each
        for name, each in members.items()
    }
    if probabilities is None:
        models = model_probabilities(members, prior, training=training, rng=generator)
    elif training is not None:
        raise InputError("training= is for finding the probabilities, so do not give those too")
    else:
        models = _stated(probabilities, prior, pd.Index(list(members), name="model"))
    return Pool({name: members[name] for name in models.probabilities.index}, models)


def _stated(given: Any, prior: Any, names: pd.Index) -> ModelProbabilities:
    evidence = isinstance(given, Mapping) and all(isinstance(e, Estimate) for e in given.values())
    if prior is not None and not evidence:
        raise InputError("prior= is for finding the probabilities, so do not give those too")
    if isinstance(given, ModelProbabilities):
        _by_name(given.probabilities, names)
        return given
    if evidence:
        _by_name({name: np.isfinite(each.value) or np.nan for name, each in given.items()}, names)
        odds = _by_name(np.ones(len(names)) if prior is None else prior, names)
        return ModelProbabilities({name: given[name] for name in names}, odds)
    return ModelProbabilities(dict.fromkeys(names, Estimate(0.0, 0.0)), _by_name(given, names))


def _by_name(values: Any, names: pd.Index) -> pd.Series:
    """Probabilities in the order of the names, from odds by name or position."""
    odds = pd.Series(values, dtype=float)
    if len(odds) == len(names) and not isinstance(values, Mapping | pd.Series):
        odds.index = names
    if set(odds.index) != set(names) or not (odds.between(0, 1e300).all() and odds.any()):
        raise InputError(
            f"the probabilities must be one finite number, zero or more, for each of "
            f"{listing(names)}; got {odds.to_dict()}"
        )
    return odds.reindex(names) / odds.sum()


def _shared(variables: Sequence[Variable], strata: Strata) -> Variable | None:
    """The pooled elements whose labels all the variables have, if there are any."""
    axes = [each.axes for each in variables]
    ranks, shapes = {len(each.shape) for each in axes}, {each.shape for each in axes}
    if len(ranks) > 1 or (len(shapes) > 1 and not all(each.labelled for each in axes)):
        return None
    values, labels = [each.values for each in variables], []
    for axis, indexes in enumerate(zip(*(each.indexes for each in axes), strict=True), 1):
        if all(index.equals(indexes[0]) for index in indexes):
            labels.append(indexes[0])
            continue
        # Numbered elements, such as a mixture's states, do not mean the same in a longer vector.
        common = [x for x in indexes[0] if isinstance(x, str) and all(x in i for i in indexes)]
        if not common:
            return None
        labels.append(pd.Index(common))
        values = [v.take(i.get_indexer(common), axis) for v, i in zip(values, indexes, strict=True)]
    return Variable.of(strata.gather(values), labels)
