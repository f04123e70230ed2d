"""Stationary autoregressive errors with the exact likelihood (Geweke 2005, 7.1)."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import InputError
from posteriors.linalg import residuals_of, upper_root
from posteriors.models.regression.errors.base import (
    Errors,
    Memory,
    beside,
    require_count,
    require_positive,
)
from posteriors.models.regression.errors.independent import LOG_ROOT_TAU
from posteriors.models.regression.grid import grid_step
from posteriors.models.regression.prior import RegressionPrior
from posteriors.prediction import Conditional, ConditionalNormal
from posteriors.supports import Real, Support
from posteriors.truncated import draw_truncated, log_interval


@dataclass(frozen=True)
class Autoregressive(Errors):
    """e[t] = ar[1] e[t-1] + ... + ar[p] e[t-p] + u[t], where u[t] has standard deviation `sigma`.

    Rows are successive periods, oldest first. The prior is on the `partial` autocorrelations,
    which keeps the process stationary; with one lag that is `ar` itself.

    Parameters
    ----------
    mean, sd
        Each partial autocorrelation is normal, cut to (-1, 1). `mean` is that of the first, and
        the others' is zero.
    """

    p: int = 1
    _: KW_ONLY
    mean: float = 0.0
    sd: float = 1.0

    def __post_init__(self) -> None:
        require_count("the order p", self.p, 1, 100)
        require_positive(sd=self.sd)
        if not -1 <= self.mean <= 1:
            raise InputError(f"the mean of an autocorrelation lies from -1 to 1, got {self.mean}")

    @property
    def reported(self) -> tuple[str, ...]:
        return ("sigma", "ar", "partial")

    @property
    def _means(self) -> Array:
        return np.append(self.mean, np.zeros(self.p - 1))

    @property
    def _limits(self) -> Array:
        return (np.array([[-1], [1]]) - self._means) / self.sd

    def supports(self) -> dict[str, Support]:
        return {"partial": Real(self.p, lower=-1, upper=1)}

    def labels(self) -> dict[str, list[Any]]:
        return dict.fromkeys(("ar", "partial"), [range(1, self.p + 1)])  # noqa: RUF024

    def describe_prior(self) -> tuple[str, ...]:
        means = f"{self.mean:g}" + (", then 0" if self.mean and self.p > 1 else "")
        return (f"partial autocorrelations: normal in (-1, 1), mean {means}, sd {self.sd:g}",)

    def rough_fit(self, table: Array, coef: Array, sigma: float) -> tuple[Array, float]:
        """The shocks to a persistent series are far smaller than its residuals."""
        if len(table) <= 4 * self.p:
            return coef, sigma
        lags = np.lib.stride_tricks.sliding_window_view(residuals_of(table, coef), self.p + 1)
        return coef, upper_root(lags)[-1, -1] / math.sqrt(len(lags) - self.p)

    def starts(self, residuals: Array, sigma: float, rng: np.random.Generator) -> list[Parameters]:
        first = residuals[1:] @ residuals[:-1] / (residuals @ residuals + sigma**2)
        return [{"partial": np.append(first, np.zeros(self.p - 1))}]

    def simulate_prior(self, scale: Array, rng: np.random.Generator) -> Parameters:
        low, high = np.repeat(self._limits[:, None], len(scale), axis=1)
        return {"partial": self._means + self.sd * draw_truncated(low, high, rng)}

    def log_prior(self, batch: Parameters) -> Array:
        z = (batch["partial"] - self._means) / self.sd
        constant = log_interval(log_ndtr, *self._limits) + math.log(self.sd) + LOG_ROOT_TAU
        return np.where(abs(batch["partial"]) < 1, -z * z / 2 - constant, -np.inf).sum(axis=1)

    def expand(self, batch: Parameters, has_intercept: bool) -> Parameters:
        return {**batch, "ar": _predictors(batch["partial"])[0][-1].T}

    def log_terms(self, batch: Parameters, z: Array, memory: Memory) -> tuple[Array, Memory]:
        series = z if memory is None else np.vstack([memory, z])
        shocks, spreads = _whiten(batch["partial"], series)
        terms = -0.5 * shocks * shocks - LOG_ROOT_TAU
        terms[: len(spreads)] -= np.log(spreads)
        return terms[len(series) - len(z) :], series[-self.p :].copy()

    def sweep(
        self,
        point: Parameters,
        table: Array,
        size: int,
        prior: RegressionPrior,
        rng: np.random.Generator,
    ) -> Parameters:
        point = prior.update(point, _whiten(point["partial"][None], table)[0], size, rng)
        z = residuals_of(table, point["coef"]) / point["sigma"]
        partials = point["partial"].copy()
        for lag in range(self.p):
            offset = grid_step(partial(self._along, partials, lag, z), size, rng)
            partials[lag] = np.tanh(np.arctanh(partials[lag]) + offset)
        return {**point, "partial": partials}

    def _along(self, partials: Array, lag: int, z: Array, offsets: Array) -> Array:
        """The log posterior as one partial autocorrelation moves on Fisher's scale."""
        batch = {"partial": np.tile(partials, (len(offsets), 1))}
        moved = batch["partial"][:, lag] = np.tanh(np.arctanh(partials[lag]) + offsets)
        terms, _ = self.log_terms(batch, np.tile(z[:, None], len(offsets)), None)
        return terms.sum(axis=0) + self.log_prior(batch) + np.log1p(-moved * moved)

    def simulate(
        self, batch: Parameters, steps: int, memory: Memory, rng: np.random.Generator
    ) -> Array:
        shocks = rng.standard_normal((steps, len(batch["sigma"])))
        return (_continue(batch["partial"], memory, shocks) * batch["sigma"]).T

    def _responses(self, batch: Parameters, steps: int, memory: Memory) -> tuple[Array, Array]:
        """The expected errors, and the effect of one shock on each, as (draws, steps)."""
        if memory is None or len(memory) < self.p:
            raise InputError(f"a forecast with {self.p} lag(s) needs at least that many past rows")
        shocks = np.zeros((steps, len(batch["sigma"])))
        expected = _continue(batch["partial"], memory, shocks)
        shocks[0] = 1
        effects = _continue(batch["partial"], np.zeros_like(memory), shocks)
        return (expected * batch["sigma"]).T, (effects * batch["sigma"]).T

    def project(self, batch: Parameters, steps: int, memory: Memory) -> Parameters:
        expected, effects = self._responses(batch, steps, memory)
        return {"error_mean": expected, "error_sd": np.sqrt((effects**2).cumsum(axis=1))}

    def conditional(self, batch: Parameters, location: Array) -> Conditional:
        if "error_mean" in batch:
            return ConditionalNormal(location + batch["error_mean"], batch["error_sd"])
        stationary = batch["sigma"] / np.sqrt((1 - batch["partial"] ** 2).prod(axis=1))
        return ConditionalNormal(location, beside(location, stationary))

    def total(
        self, batch: Parameters, location: Array, memory: Memory, rng: np.random.Generator
    ) -> Conditional:
        expected, effects = self._responses(batch, location.shape[1], memory)
        spread = np.linalg.norm(effects.cumsum(axis=1), axis=1)
        return ConditionalNormal((location + expected).sum(axis=1), spread)


def _predictors(partials: Array) -> tuple[list[Array], Array]:
    """Durbin and Levinson's best predictors from 0, 1, ..., p lags, each as (lags, draws).

    With them come the standard deviations of the first p prediction errors, over sigma.
    """
    predictors = [np.empty((0, len(partials)))]
    for each in partials.T:
        predictors.append(np.vstack([predictors[-1] - each * predictors[-1][::-1], each]))
    return predictors, (1 - partials.T[::-1] ** 2).cumprod(axis=0)[::-1] ** -0.5


def _whiten(partials: Array, series: Array) -> tuple[Array, Array]:
    """The independent shocks behind each column, and what the first few were divided by."""
    predictors, spreads = _predictors(partials)
    order, shocks = len(spreads), series.copy()
    for t in range(min(order, len(series))):
        shocks[t] = (series[t] - (predictors[t] * series[:t][::-1]).sum(axis=0)) / spreads[t]
    if len(series) > order:
        for lag, coefficient in enumerate(predictors[-1], 1):
            shocks[order:] -= coefficient * series[order - lag : -lag]
    return shocks, spreads[: len(series)]


def _continue(partials: Array, past: Memory, shocks: Array) -> Array:
    """The series that follows `past` under these shocks: the inverse of `_whiten`."""
    predictors, spreads = _predictors(partials)
    series = shocks.copy() if past is None else np.vstack([past, shocks])
    for t in range(len(series) - len(shocks), len(series)):
        lags = min(t, len(spreads))
        if t < len(spreads):
            series[t] *= spreads[t]
        series[t] += (predictors[lags] * series[t - lags : t][::-1]).sum(axis=0)
    return series[-len(shocks) :]
