"""Bayes factors and posterior model probabilities (Geweke 2005, 2.6)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from posteriors.accuracy import Estimate
from posteriors.arrays import Array, Seed
from posteriors.complete import CompleteModel, Fit
from posteriors.errors import InputError, listing
from posteriors.evidence.marginal import count_observations


@dataclass(frozen=True, eq=False)
class ModelProbabilities:
    """How probable each model is, given the data and that one of them is true.

    Attributes
    ----------
    log_evidence
        By name: the log marginal likelihood, or the log predictive likelihood after training.
    prior
        The probabilities before the data, or after the training sample alone.
    """

    log_evidence: Mapping[str, Estimate]
    prior: pd.Series

    @cached_property
    def probabilities(self) -> pd.Series:
        """The posterior probabilities, by name."""
        with np.errstate(divide="ignore"):
            logs = np.log(self.prior) + [each.value for each in self.log_evidence.values()]
        return pd.Series(softmax(logs.to_numpy()), self.prior.index, name="probability")

    @property
    def doubts(self) -> tuple[str, ...]:
        """Why some model's evidence has no NSE."""
        return tuple(
            f"{name}: {doubt}" for name, each in self.log_evidence.items() for doubt in each.doubts
        )

    def expectation(self, values: Any) -> Estimate:
        """The mean of one number for each model, with the NSE that the evidence gives it."""
        values = _by_model(values, self.prior.index, "values")
        mean = float(self.probabilities @ values)
        if self.doubts:
            return Estimate(mean, 0.0).doubting(*self.doubts)
        # The slope of the mean in one model's log evidence is its probability times its excess.
        slopes = self.probabilities.to_numpy() * (values - mean)
        errors = slopes * [each.nse for each in self.log_evidence.values()]
        return Estimate(mean, float(np.linalg.norm(errors)))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each model; its log Bayes factor is against the one with most evidence."""
        logs = np.array([each.value for each in self.log_evidence.values()])
        return pd.DataFrame(
            {
                "log_evidence": logs,
                "nse": [each.nse for each in self.log_evidence.values()],
                "log_bayes_factor": logs - logs.max(),
                "prior": self.prior,
                "probability": self.probabilities,
                "probability_nse": [self.expectation(row).nse for row in np.eye(len(logs))],
            }
        )

    def __repr__(self) -> str:
        wide = dict.fromkeys(("log_evidence", "log_bayes_factor"), "{:.3f}".format)
        text = self.table.to_string(formatters=wide, float_format="{:.3g}".format)
        return "\n".join([text, *(f"Not reliable: {doubt}" for doubt in self.doubts)])


def model_probabilities(
    fits: Mapping[str, Any] | Sequence[Any],
    prior: Any = None,
    *,
    training: Any = None,
    rng: Seed = None,
) -> ModelProbabilities:
    """The posterior probabilities of several models of the same data.

    Parameters
    ----------
    fits
        Fits by name, or a list of them. A model is sampled first.
    prior
        The models' probabilities beforehand, on any scale; equal by default.
    training
        Observations to learn each model's prior from, leaving the rest to compare them: a number
        or share of the first ones, their positions, or a mask. Default and improper priors need it.
    """
    if not isinstance(fits, Mapping):
        listed = fits if isinstance(fits, Sequence) else [fits]
        fits = {f"model {position}": each for position, each in enumerate(listed, 1)}
    if len(fits) < 2:
        raise InputError(f"a comparison needs at least two models, got {len(fits)}")
    names = pd.Index(list(fits), name="model")
    odds = np.ones(len(fits)) if prior is None else _by_model(prior, names, "prior")
    if odds.min() < 0 or odds.max() == 0:
        raise InputError(f"prior must be probabilities or odds, none negative; got {prior}")
    models = {name: _model_of(name, each) for name, each in fits.items()}
    _require_same_data(models)
    _require_same_measure(models)
    if training is None:
        _require_chosen_priors(models)
    streams = [None] * len(fits) if rng is None else np.random.default_rng(rng).spawn(len(fits))
    log_evidence, counts = {}, {}
    for (name, each), stream in zip(fits.items(), streams, strict=True):
        fit = each if isinstance(each, Fit) else each.sample(rng=stream)
        if training is None:
            log_evidence[name] = fit.log_marginal_likelihood(rng=stream)
            continue
        counts[name] = count_observations(fit)
        if len(set(counts.values())) > 1:
            raise InputError(
                "the likelihoods have different numbers of terms "
                f"({listing(f'{n:,} in {key}' for key, n in counts.items())}), so training would "
                "pick different data in each; return one term for each observation"
            )
        log_evidence[name] = fit.log_predictive_likelihood(training, rng=stream)
    return ModelProbabilities(log_evidence, pd.Series(odds / odds.sum(), names))


def log_bayes_factor(
    first: Any, second: Any, *, training: Any = None, rng: Seed = None
) -> Estimate:
    """The log of the Bayes factor in favour of the first fit; see `model_probabilities`."""
    pair = {"the first model": first, "the second model": second}
    one, other = model_probabilities(pair, training=training, rng=rng).log_evidence.values()
    return one - other


def _by_model(values: Any, names: pd.Index, what: str) -> Array:
    if isinstance(values, Mapping | pd.Series):
        values = [values[name] for name in names] if set(values.keys()) == set(names) else []
    numbers = np.asarray(values, dtype=float)
    if numbers.shape != names.shape or not np.isfinite(numbers).all():
        raise InputError(f"{what} must give one finite number for each of {listing(names)}")
    return numbers


def _model_of(name: str, given: Any) -> CompleteModel:
    model = given.model if isinstance(given, Fit) else given
    if not isinstance(model, CompleteModel):
        raise InputError(
            f"{name} is a {type(given).__name__}, but evidence needs a fit or a model; for draws "
            "made elsewhere pass Fit(Model(...), draws)"
        )
    return model


def _require_chosen_priors(models: Mapping[str, CompleteModel]) -> None:
    for name, model in models.items():
        if (kind := model.prior_kind()) != "chosen":
            raise InputError(
                f"{name} has {'a default' if kind == 'default' else 'an improper'} prior, whose "
                "arbitrary width would decide the comparison. State every part of a proper prior, "
                "or pass training= (such as 0.1, the first tenth of the rows) to learn one"
            )


def _require_same_data(models: Mapping[str, CompleteModel]) -> None:
    (first, one), *others = ((name, _flat(each.observed_data())) for name, each in models.items())
    for name, other in others:
        if one.shape != other.shape:
            difference = f"{len(one):,} values against {len(other):,}"
        elif unlike := np.count_nonzero((one != other) & ~(pd.isna(one) & pd.isna(other))):
            difference = f"{unlike:,} of {len(one):,} values differ"
        else:
            continue
        raise InputError(
            f"{first} and {name} are models of different data ({difference}), so their evidence "
            "cannot be compared. Give them the same response, on the same scale and the same rows"
        )


def _require_same_measure(models: Mapping[str, CompleteModel]) -> None:
    known = [(name, x) for name, each in models.items() if (x := each.discrete_rows()) is not None]
    for (first, one), (name, other) in pairwise(known):
        if np.any(np.not_equal(one, other)):
            raise InputError(
                f"of {first} and {name}, one gives some observations a probability, as censored "
                "values, counts or categories, where the other gives them a density. Their Bayes "
                "factor would depend on the units. Treat the response alike in both, or compare "
                "them by posterior_check"
            )


def _flat(data: Any) -> Array:
    """Every observed value, from an array, a table, or a dict or tuple of them."""
    if isinstance(data, Mapping):
        data = tuple(data[key] for key in sorted(data))
    if isinstance(data, tuple | list) and len(data) and np.ndim(data[0]):
        return np.concatenate([_flat(part) for part in data])
    return np.ravel(data)
