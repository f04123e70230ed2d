"""What it is worth to learn something before choosing."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from decision.actions import Choices
from decision.information.hindsight import hindsight_gain
from decision.information.options import Options, read_options, require_decision
from decision.information.regression import conditional_means
from decision.result import Decision
from posteriors import Draws, Estimate, InputError
from posteriors.accuracy import Sampling
from posteriors.arrays import Array

_FEWEST_ROWS = 50
_ROWS_FOR_EACH_VARIABLE = 10
_MOST_VARIABLES = 500
_NO_SWITCH = "Nothing that could be learnt here was found to change the choice."


def evpi(
    decision: Decision | None = None, *, losses: Any = None, utilities: Any = None
) -> Estimate:
    """The expected value of perfect information: what hindsight would gain over the Bayes action.

    Parameters
    ----------
    decision
        A result of `bayes_action` or `choose`, with listed or continuous actions.
    losses, utilities
        Or one of these, as for `choose`.

    Examples
    --------
    >>> evpi(utilities=Draws({"A": [0, 0, 0], "B": [-1, -1, 5]}, exact=True))
    0.666667 (NSE 0)
    """
    if decision is not None and losses is None and utilities is None:
        require_decision(decision)
        problem = decision.problem
        if (
            problem.outcome.predictive
            or problem.separate
            or not isinstance(problem.actions, Choices)
        ):
            return hindsight_gain(decision)
    return perfect_information(read_options(decision, losses, utilities)[0])


def evppi(
    decision: Decision | None = None, *, losses: Any = None, utilities: Any = None, parameters: Any
) -> Estimate:
    """The expected value of learning some parameters exactly, all of them together.

    Each option's loss is regressed on them (Strong, Oakley and Brennan 2014), with bends and
    interactions wherever the draws show any. The value is what choosing by that fit gains.

    Parameters
    ----------
    decision, losses, utilities
        One of these, as for `evpi`; the actions must be listed.
    parameters
        Their values in the same draws: numbers or categories, in one column or several.

    Examples
    --------
    >>> x, y = np.array([1, 1, -1, -1]), np.array([1, -1, 1, -1])
    >>> table = Draws({"A": 0 * x, "B": x * y}, exact=True)
    >>> evppi(utilities=table, parameters=x), evppi(utilities=table, parameters={"x": x, "y": y})
    (0 (NSE 0), 0.5 (NSE 0))
    """
    options, (known,) = read_options(decision, losses, utilities, parameters=parameters)
    return partial_information(options, known)[0]


def evsi(
    decision: Decision | None = None, *, losses: Any = None, utilities: Any = None, summary: Any
) -> Estimate:
    """The expected value of a study, by the regression of `evppi` (Strong et al. 2015).

    Parameters
    ----------
    decision, losses, utilities
        One of these, as for `evppi`.
    summary
        For each draw, simulate the study's data from that draw's parameters, and give what the
        study would report, such as a mean or a count for each arm. See also `study_size`.
    """
    options, (known,) = read_options(decision, losses, utilities, summary=summary)
    return partial_information(options, known)[0]


def evppi_table(
    decision: Decision | None = None,
    *,
    losses: Any = None,
    utilities: Any = None,
    parameters: Any,
    groups: Mapping[str, str | Sequence[str]] | None = None,
) -> pd.DataFrame:
    """The `evppi` of each parameter alone, or of named `groups` of them, largest first.

    The columns are ``evppi``, ``nse`` and ``share_of_evpi``, and ``note`` if an NSE is unknown.
    The shares need not add up to one.
    """
    options, (known,) = read_options(decision, losses, utilities, parameters=parameters)
    if groups is None:
        variables = known.contents.variables.items()
        groups = {name: name for base, each in variables for name in each.axes.names(base)}
    found = [partial_information(options, known[names])[0] for names in groups.values()]
    whole = perfect_information(options).value
    table = pd.DataFrame(
        [(e.value, e.nse, e.value / whole if whole else 0.0, " ".join(e.doubts)) for e in found],
        pd.Index(list(groups), name="parameter"),
        ["evppi", "nse", "share_of_evpi", "note"],
    ).sort_values("evppi", ascending=False, kind="stable")
    return table if table["note"].any() else table.drop(columns="note")


def perfect_information(options: Options) -> Estimate:
    """The mean gain from taking the best option in every row."""
    return options.sampling.expectation(0 - options.excess.min(axis=0))


def partial_information(options: Options, known: Draws) -> tuple[Estimate, Array]:
    """The value of choosing after seeing `known`, and the gain in each row.

    The fit only picks the options, and the gain is read from the draws' own losses. An error in the
    fit then costs something only where options nearly tie, so it enters to second order, and the
    gains are the influence series. What is left flatters the rows that were fitted by as much as it
    costs rows left out, so the two are averaged.
    """
    sampling, variables = options.sampling, _as_numbers(known)
    excess = options.excess[np.ptp(options.excess, axis=1) > 0]
    nothing = np.zeros(sampling.size)
    if not len(variables) or not len(excess):
        return sampling.expectation(nothing), nothing
    if sampling.exact:
        gains = _gains(excess, _group_means(variables, excess, sampling.weights))
        return sampling.expectation(gains), gains
    _require_enough_rows(len(variables), sampling.size)
    fitted = conditional_means(
        variables, excess, sampling, partial(_nearly_perfect, options, excess)
    )
    gains = (_gains(excess, fitted.inside) + _gains(excess, fitted.outside)) / 2
    if fitted.terms and sampling.mean(gains) > 0:
        return replace(sampling.estimate(gains, fewest=0), series=((sampling, gains),)), gains
    unseen = _unseen_value(options, excess, fitted.inside, fitted.terms + len(variables))
    nse = math.hypot(unseen, sampling.nse(gains) if fitted.terms else 0)
    estimate = Estimate(0.0, nse, notes=(*sampling.notes, _NO_SWITCH))
    return estimate.doubting(*perfect_information(options).doubts), nothing


def _nearly_perfect(options: Options, excess: Array, expected: Array) -> bool:
    """Whether choosing by a fit comes within a fraction of an NSE of hindsight."""
    sampling, perfect = options.sampling, -options.excess.min(axis=0)
    return sampling.mean(perfect - _gains(excess, expected)) <= sampling.nse(perfect) / 8


def _gains(excess: Array, expected: Array) -> Array:
    """What is gained in each row by leaving the best option for any that looks better."""
    gains, least = np.zeros((2, excess.shape[1]))
    for actual, fitted in zip(excess, expected, strict=True):
        gains = np.where(fitted < least, -actual, gains)
        np.minimum(least, fitted, out=least)
    return gains


def _unseen_value(options: Options, excess: Array, expected: Array, terms: int) -> float:
    """The NSE of finding no value: half that of effects just too weak to be seen."""
    sampling, values = options.sampling, [0.0]
    for actual, fitted in zip(excess, expected, strict=True):
        if error := 3 * sampling.nse(actual - fitted) * math.sqrt(terms + 1):
            z = np.minimum(np.abs(fitted) / error, 8)
            hidden = np.exp(-z * z / 2) / math.sqrt(2 * math.pi) - z * ndtr(-z)
            values.append(error * round(sampling.mean(hidden), 9))
    return max(values) / 2


def _group_means(variables: Array, excess: Array, weights: Array | None) -> Array:
    """The exact mean of each option among the rows that share their variables' values."""
    group = np.unique(variables, axis=1, return_inverse=True)[1].ravel()
    weights = np.ones(len(group)) if weights is None else weights
    totals = np.maximum(np.bincount(group, weights), 1e-300)
    return np.array([(np.bincount(group, weights * row) / totals)[group] for row in excess])


def _as_numbers(known: Draws) -> Array:
    """A row for each element that varies; categories get an indicator for each but the first."""
    rows: list[Array] = []
    for name, variable in known.contents.variables.items():
        if variable.values.dtype.kind in "biuf":
            rows.extend(variable.numbers(name).reshape(known.sampling.size, -1).T)
            continue
        for column in variable.table.T:
            codes, levels = pd.factorize(column)
            if missing := np.count_nonzero(codes < 0):
                raise InputError(f"{name} has {missing:,} missing value(s); fill them in")
            if len(levels) > _MOST_VARIABLES or is_row_label(column, known.sampling):
                raise InputError(
                    f"{name} is text with {len(levels):,} different values, too many to be "
                    "categories; convert it to numbers, or leave it out"
                )
            rows.extend(codes == level for level in range(1, len(levels)))
    return np.array([row for row in rows if row.min() < row.max()], dtype=float)


def is_row_label(column: Array, sampling: Sampling) -> bool:
    """Whether a column is text that names the draws, and so cannot be a parameter."""
    text = column.dtype.kind not in "biuf" and not sampling.exact
    return text and len(pd.unique(column)) > len(column) / 2


def _require_enough_rows(variables: int, rows: int) -> None:
    if variables > _MOST_VARIABLES:
        raise InputError(
            f"{variables:,} variables are more than the limit of {_MOST_VARIABLES}; value smaller "
            "groups, or summarise the data further"
        )
    if rows < (needed := max(_FEWEST_ROWS, _ROWS_FOR_EACH_VARIABLE * variables)):
        raise InputError(
            f"a regression on {variables} variable(s) needs at least {needed:,} draws, got "
            f"{rows:,}; take more or, if these are the whole distribution, say so with exact=True"
        )
