"""The classical estimates of the conjugate families, with their exact confidence intervals."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaincinv, ndtri

from decision.comparison.estimate import ON_EDGE, Classical, classical_estimate
from decision.comparison.regression import least_squares
from posteriors import Fit, InputError
from posteriors.arrays import Array
from posteriors.models import (
    BetaBinomial,
    DiscretePrior,
    GammaExponential,
    GammaPoisson,
    NormalGamma,
    NormalMean,
    Regression,
    UniformPareto,
)
from posteriors.models.conjugate.base import OneParameter


class Estimates(NamedTuple):
    """For each value of a sufficient statistic; `interval` gives both ends at a level."""

    value: Array
    se: Array
    interval: Callable[[float], Any]


def _tails(level: float) -> Array:
    return np.array([[(1 - level) / 2], [(1 + level) / 2]])


@singledispatch
def estimates(model: Any, statistic: Array) -> Estimates:
    """Maximum likelihood for data like the model's, at each value of its statistic."""
    raise NotImplementedError


@estimates.register
def _(model: BetaBinomial, statistic: Array) -> Estimates:
    from statsmodels.stats.proportion import proportion_confint

    share = statistic / (trials := model.sizes.sum())
    return Estimates(
        share,
        np.sqrt(share * (1 - share) / trials),
        lambda level: proportion_confint(statistic, trials, 1 - level, "beta"),
    )


@estimates.register
def _(model: GammaPoisson, statistic: Array) -> Estimates:
    exposure = model.sizes.sum()

    def garwood(level: float) -> Array:
        # statsmodels' own takes one count at a time, if any may be zero.
        return np.nan_to_num(gammaincinv([statistic, statistic + 1], _tails(level))) / exposure

    return Estimates(statistic / exposure, np.sqrt(statistic) / exposure, garwood)


@estimates.register
def _(model: GammaExponential, statistic: Array) -> Estimates:
    rate = (count := len(model.sizes)) / statistic
    return Estimates(
        rate, rate / math.sqrt(count), lambda level: gammaincinv(count, _tails(level)) / statistic
    )


@estimates.register
def _(model: UniformPareto, statistic: Array) -> Estimates:
    count = len(model.sizes)
    se = statistic * math.sqrt(count / (count + 2)) / (count + 1)
    return Estimates(statistic, se, lambda level: statistic / _tails(level)[::-1] ** (1 / count))


@estimates.register
def _(model: NormalMean, statistic: Array) -> Estimates:
    se = np.full(len(statistic), model.sizes.sum() ** -0.5)
    return Estimates(statistic, se, lambda level: statistic + se * ndtri(_tails(level)))


@classical_estimate.register
def _(model: OneParameter, fit: Fit) -> Classical:
    method, name = "maximum likelihood, with exact intervals", model.parameter
    if not model.sizes.any():
        return Classical.missing(method, [name], "does not exist: there are no observations")
    with np.errstate(divide="ignore"):
        value, se, interval = estimates(model, model.statistic(model.data[None]))
    if not np.isfinite(value[0]):
        return Classical.missing(method, [name], "does not exist: every observation is zero")
    return Classical(
        method,
        pd.Series(value, [name]),
        np.diag(np.where(se > 0, se**2, np.nan)),
        exact={name: lambda level: np.ravel(interval(level))},
        remarks={} if se[0] else {name: ON_EDGE},
    )


@classical_estimate.register
def _(model: NormalGamma, fit: Fit) -> Classical:
    if not len(model.data):
        why = "does not exist: there are no observations"
        return Classical.missing("least squares", ["mean", "sigma"], why)
    estimate = least_squares(Regression("y ~ 1", {"y": model.data}))
    remarks = {"mean" if "[" in name else name: why for name, why in estimate.remarks.items()}
    return replace(estimate, values=estimate.values.set_axis(["mean", "sigma"]), remarks=remarks)


@classical_estimate.register
def _(model: DiscretePrior, fit: Fit) -> Classical:
    states = model.prior.index.to_numpy()
    if states.dtype.kind not in "iuf":
        raise InputError("these states are not numbers, so have no mean; see model.posterior")
    best = states[model.log_likelihood({"state": states}).argmax()]
    remarks = {"state": "the likeliest of the listed states, so no standard error"}
    values = pd.Series([float(best)], ["state"])
    return Classical("maximum likelihood", values, np.full((1, 1), np.nan), remarks=remarks)
