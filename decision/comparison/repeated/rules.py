"""Rules that turn many data sets into estimates and intervals, in closed form if they can."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from decision.actions import Actions
from decision.api import bayes_action
from decision.comparison.conjugate import estimates
from decision.comparison.estimate import classical_estimate
from decision.comparison.regression import without_draws
from decision.comparison.repeated.linear import Posteriors, Projection
from decision.losses import LinLin, Loss, Quadratic
from posteriors import CompleteModel, InputError, NormalGamma, Regression
from posteriors.arrays import Array
from posteriors.draws.variable import Axes
from posteriors.linalg import null_space
from posteriors.models.conjugate.base import OneParameter

CLASSICAL = "classical"
_CELLS = 2**10  # responses times terms at a time, so that their grids stay small
_STARTS = 100  # draws that show maximum likelihood where to start


@dataclass(frozen=True, eq=False)
class Question:
    """What every rule is asked: to estimate `name`, with these `axes`, under this loss."""

    name: str
    axes: Axes
    loss: Loss
    actions: Actions | None
    level: float
    draws: int

    @property
    def elements(self) -> list[str]:
        """The names of the quantity's elements."""
        return self.axes.names(self.name)

    @property
    def tails(self) -> tuple[float, float]:
        """The probabilities at the ends of an equal-tailed interval."""
        return (1 - self.level) / 2, (1 + self.level) / 2

    @property
    def closed_form(self) -> bool:
        """Whether the Bayes action is a mean or a quantile."""
        simple = isinstance(self.loss, Quadratic | LinLin) and self.loss.elementwise
        return simple and self.actions is None

    def laid_out(self, figures: Sequence[Any]) -> Array:
        """An estimate, with or without an interval's ends, as (3, elements)."""
        out = np.full((3, self.axes.size), np.nan)
        for row, figure in zip(out, figures, strict=False):
            plain = isinstance(figure, float | np.ndarray) and np.size(figure) == len(row)
            row[:] = np.ravel(figure if plain else self.axes.spread(figure, "the estimate"))
        return out

    def answer(self, posterior: Any) -> Array:
        """The Bayes action and credible interval, for a loss with a `closed_form`."""
        if isinstance(loss := self.loss, LinLin):
            action = posterior.quantile(np.ravel(loss.under / (loss.under + loss.over)))
        else:
            action = posterior.expectation()
        return np.array([action, *map(posterior.quantile, self.tails)])


class Rule(NamedTuple):
    """``apply(data sets, seeds)`` gives (estimate, low, high) by (data set, element).

    With them come the reasons, by position, for any that failed. A task takes up to `most` sets.
    """

    apply: Callable[[Sequence[Any], Callable[[int], Any]], tuple[Array, dict[int, str]]]
    most: int


def make_rule(name: str, given: Any, model: CompleteModel, question: Question) -> Rule:
    """The quickest way to apply what the user stated to data from `model`."""
    if isinstance(given, str) and given == CLASSICAL:
        closed, each = _closed_classical(model, question), partial(_classical, model, question)
    elif isinstance(given, CompleteModel):
        if (own := np.shape(given.observed_data())) != (shape := np.shape(model.observed_data())):
            raise InputError(
                f"the rule {name} is a model for data of shape {own}, but they will have shape "
                f"{shape}; make it from the same rows"
            )
        closed, each = _closed_bayes(given, question), partial(_bayes, given, question)
    elif callable(given):
        return Rule(partial(_one_by_one, partial(_users, given, question), question), 500)
    else:
        raise InputError(
            f"the rule {name} must be a model, {CLASSICAL!r} or a function of the data, got "
            f"{given!r}; for a Bayes rule, give the model with that prior"
        )
    if closed is None:
        return Rule(partial(_one_by_one, each, question), 1)
    return Rule(lambda data, seeds: (closed(np.asarray(data, dtype=float)), {}), 5000)


def _terms(model: Any, question: Question) -> Array | None:
    """The quantity's positions among a linear model's coefficients, if it is such."""
    if not (isinstance(model, Regression) and model.is_linear):
        return None
    positions = {f"coef[{term}]": at for at, term in enumerate(model.terms)}
    if not positions.keys() >= set(question.elements):
        return None
    return np.array([positions[each] for each in question.elements])


def _by_statistic(model: OneParameter, answer: Callable[[Array], Array], data: Array) -> Array:
    distinct, places = np.unique(model.statistic(data), return_inverse=True)
    with np.errstate(all="ignore"):
        return answer(distinct)[:, places, None]


def _closed_classical(model: Any, question: Question) -> Callable[[Array], Array] | None:
    if isinstance(model, OneParameter):

        def answer(statistic: Array) -> Array:
            value, _, interval = estimates(model, statistic)
            return np.array([value, *interval(question.level)])

        return partial(_by_statistic, model, answer)
    if isinstance(model, NormalGamma) and question.name == "mean" and len(model.data) > 1:
        ones = Projection(model.sizes[:, None])
        return partial(ones.least_squares, terms=np.zeros(1, int), level=question.level)
    terms = _terms(model, question)
    if terms is None or len(null_space(model.covariates.root)):
        return None
    return partial(Projection(model.x).least_squares, terms=terms, level=question.level)


def _closed_bayes(model: Any, question: Question) -> Callable[[Array], Array] | None:
    if not question.closed_form:
        return None

    def answer(statistic: Any) -> Array:
        posterior = model.updated(statistic)
        with np.errstate(all="ignore"):
            return np.where(posterior.proper, question.answer(posterior), np.nan)

    if isinstance(model, OneParameter) and model.parameter == question.name:
        return partial(_by_statistic, model, answer)
    if isinstance(model, NormalGamma) and question.name == "mean":
        return lambda data: answer(model.statistic(data))[..., None]
    terms = _terms(model, question)
    if terms is None or model.exact_posterior is None:
        return None
    design = Projection(model.x)

    def in_blocks(data: Array) -> Array:
        blocks = np.array_split(data, min(1 + len(data) * len(model.terms) // _CELLS, len(data)))
        return np.hstack([question.answer(Posteriors(model, design, b, terms)) for b in blocks])

    return in_blocks


def _one_by_one(
    answer: Callable[[Any, Any], Any],
    question: Question,
    data: Sequence[Any],
    seeds: Callable[[int], Any],
) -> tuple[Array, dict[int, str]]:
    answers, failures = np.full((3, len(data), question.axes.size), np.nan), {}
    for at, each in enumerate(data):
        try:
            answers[:, at] = answer(each, partial(seeds, at))
        except Exception as error:
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            failures[at] = f"{kind}{error}"
    return answers, failures


def _bayes(model: CompleteModel, question: Question, data: Any, seed: Callable[[], Any]) -> Array:
    rng = np.random.default_rng(seed())
    fit = model.with_data(data).sample(question.draws, 1, rng, 1)
    draws = fit.draws[question.name]
    action = bayes_action(question.loss, draws, question.actions, rng=rng).action
    figures = (action, *(draws.quantile(q).value for q in question.tails))
    return question.laid_out(figures)


def _classical(
    model: CompleteModel, question: Question, data: Any, seed: Callable[[], Any]
) -> Array:
    model = model.with_data(data)
    estimate = without_draws(model) if isinstance(model, Regression) else None
    if estimate is None:
        fit = model.sample(_STARTS, 1, seed(), 1)
        estimate = classical_estimate(fit.model, fit)
    table = estimate.table(question.level).reindex(question.elements)
    if len(absent := table.index[table["classical"].isna()]):
        why = estimate.remarks.get(absent[0], "is not offered")
        raise InputError(f"the classical estimate of {absent[0]} {why}")
    return table[["classical", "classical_low", "classical_high"]].to_numpy().T


def _users(function: Callable[[Any], Any], question: Question, data: Any, seed: Any) -> Array:
    # A copy, since every rule is to see the same data.
    result = function(data.copy() if hasattr(data, "copy") else data)
    if isinstance(result, tuple) and len(result) != 3:
        raise InputError("a rule returns its estimate, or a tuple (estimate, low, high)")
    return question.laid_out(result if isinstance(result, tuple) else [result])
