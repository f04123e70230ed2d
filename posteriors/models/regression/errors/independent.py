"""Normal and Student-t errors (Geweke 2005, 2.1 and 6.4.1)."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import InputError
from posteriors.linalg import residuals_of, robust_fit
from posteriors.models.regression.errors.base import (
    IndependentErrors,
    Memory,
    beside,
    require_positive,
    summed_logs,
)
from posteriors.models.regression.grid import grid_step
from posteriors.models.regression.prior import RegressionPrior
from posteriors.prediction import Conditional, ConditionalNormal
from posteriors.prediction.student import ConditionalStudentSum, ConditionalStudentT, log_t_density
from posteriors.supports import Real, Support
from posteriors.truncated import draw_truncated, log_interval

LOG_ROOT_TAU = math.log(2 * math.pi) / 2


@dataclass(frozen=True)
class NormalErrors(IndependentErrors):
    """Independent normal errors with standard deviation `sigma`: the default."""

    def log_terms(self, batch: Parameters, z: Array, memory: Memory) -> tuple[Array, Memory]:
        return -0.5 * z * z - LOG_ROOT_TAU, None

    def log_probability(self, batch: Parameters, low: Array | None, high: Array | None) -> Array:
        from posteriors.models.regression.kernels import log_normal_cdf

        return log_interval(log_normal_cdf, low, high)

    def impute(self, point: Parameters, low: Array, high: Array, rng: np.random.Generator) -> Array:
        from posteriors.models.regression.kernels import log_normal_cdf

        return draw_truncated(low, high, rng, log_normal_cdf)

    def sweep(
        self,
        point: Parameters,
        table: Array,
        size: int,
        prior: RegressionPrior,
        rng: np.random.Generator,
    ) -> Parameters:
        return prior.update(point, table, size, rng)

    def simulate(
        self, batch: Parameters, steps: int, memory: Memory, rng: np.random.Generator
    ) -> Array:
        return batch["sigma"][:, None] * rng.standard_normal((len(batch["sigma"]), steps))

    def conditional(self, batch: Parameters, location: Array) -> Conditional:
        return ConditionalNormal(location, beside(location, batch["sigma"]))

    def total(
        self, batch: Parameters, location: Array, memory: Memory, rng: np.random.Generator
    ) -> Conditional:
        return ConditionalNormal(location.sum(axis=1), batch["sigma"] * location.shape[1] ** 0.5)


@dataclass(frozen=True)
class StudentT(IndependentErrors):
    """Independent Student-t errors with scale `sigma` and `df` degrees of freedom.

    Parameters
    ----------
    df
        Fixes the degrees of freedom; by default they are unknown.
    mean_df, min_df
        Their prior is exponential above `min_df`, with mean `mean_df`. The default floor gives
        every draw a variance, which quadratic loss needs; ``min_df=0`` is Geweke's (6.27).
    """

    df: float | None = None
    _: KW_ONLY
    mean_df: float = 20.0
    min_df: float = 2.0

    def __post_init__(self) -> None:
        require_positive(df=1 if self.df is None else self.df, mean_df=self.mean_df)
        if not 0 <= self.min_df < self.mean_df:
            raise InputError(
                f"min_df must lie from 0 up to mean_df={self.mean_df}, got {self.min_df}"
            )

    @property
    def _mean_excess(self) -> float:
        return self.mean_df - self.min_df

    def supports(self) -> dict[str, Support]:
        return {} if self.df else {"df": Real(lower=self.min_df)}

    def describe_prior(self) -> tuple[str, ...]:
        text = f"df: exponential above {self.min_df:g}, with mean {self.mean_df:g}"
        return () if self.df else (text,)

    def rough_fit(self, table: Array, coef: Array, sigma: float) -> tuple[Array, float]:
        return robust_fit(table)

    def starts(self, residuals: Array, sigma: float, rng: np.random.Generator) -> list[Parameters]:
        return [{"df": np.array(self.min_df + min(self._mean_excess, 4.0))}]

    def simulate_prior(self, scale: Array, rng: np.random.Generator) -> Parameters:
        return {"df": self.min_df + rng.exponential(self._mean_excess, len(scale))}

    def log_prior(self, batch: Parameters) -> Array | float:
        if self.df:
            return 0.0
        excess = (batch["df"] - self.min_df) / self._mean_excess
        return np.where(excess > 0, -excess - math.log(self._mean_excess), -np.inf)

    def expand(self, batch: Parameters, has_intercept: bool) -> Parameters:
        return {**batch, "df": np.full(len(batch["sigma"]), float(self.df))} if self.df else batch

    def notes(self, batch: Parameters) -> tuple[str, ...]:
        if self.df or np.median(batch["df"]) > 1.05 * self.min_df:
            return ()
        return (
            f"The degrees of freedom press against their floor of {self.min_df:g}, so the tails "
            "may be heavier than this fit allows; try StudentT(min_df=0).",
        )

    def log_terms(self, batch: Parameters, z: Array, memory: Memory) -> tuple[Array, Memory]:
        return log_t_density(z, batch["df"]), None

    def log_total(self, batch: Parameters, z: Array, memory: Memory) -> tuple[Array, Memory]:
        if (df := batch["df"]).max() > 1e6:  # adding 1 would round the squares away
            return super().log_total(batch, z, memory)
        factors = z * z
        factors *= 1 / df
        factors += 1
        peak = log_t_density(np.zeros(len(df)), df)
        return len(z) * peak - (df + 1) / 2 * summed_logs(factors), None

    def log_probability(self, batch: Parameters, low: Array | None, high: Array | None) -> Array:
        return log_interval(lambda z: _log_t_cdf(z, batch["df"]), low, high)

    def impute(self, point: Parameters, low: Array, high: Array, rng: np.random.Generator) -> Array:
        df = point["df"]
        return draw_truncated(
            low, high, rng, lambda z: _log_t_cdf(z, df), lambda logs: stdtrit(df, np.exp(logs))
        )

    def sweep(
        self,
        point: Parameters,
        table: Array,
        size: int,
        prior: RegressionPrior,
        rng: np.random.Generator,
    ) -> Parameters:
        errors = residuals_of(table, point["coef"])
        if not self.df:
            point = {**point, "df": self._move_df(point["df"], errors / point["sigma"], rng)}
        weights = self.latent(point, errors, rng)["weight"]
        return prior.update(point, table * np.sqrt(weights)[:, None], size, rng)

    def _move_df(self, df: Array, z: Array, rng: np.random.Generator) -> Array:
        """With the rows' weights integrated out: given them, df would hardly move."""

        def log_density(offsets: Array) -> Array:
            trials = self.min_df + (df - self.min_df) * np.exp(offsets)
            likelihood = log_t_density(np.tile(z, (len(offsets), 1)), trials[:, None]).sum(axis=1)
            return likelihood + self.log_prior({"df": trials}) + offsets

        return self.min_df + (df - self.min_df) * math.exp(grid_step(log_density, len(z) / 9, rng))

    def latent(self, point: Parameters, errors: Array, rng: np.random.Generator) -> Parameters:
        df = point["df"]
        return {
            "weight": rng.chisquare(df + 1, len(errors)) / (df + (errors / point["sigma"]) ** 2)
        }

    def simulate(
        self, batch: Parameters, steps: int, memory: Memory, rng: np.random.Generator
    ) -> Array:
        return self.conditional(batch, np.zeros((len(batch["df"]), steps))).simulate(rng)

    def conditional(self, batch: Parameters, location: Array) -> Conditional:
        sigma, df = beside(location, batch["sigma"]), beside(location, batch["df"])
        return ConditionalStudentT(location, sigma, df)

    def total(
        self, batch: Parameters, location: Array, memory: Memory, rng: np.random.Generator
    ) -> Conditional:
        if location.shape[1] == 1:
            return self.conditional(batch, location[:, 0])
        df = batch["df"]
        variance = df * (1 / rng.chisquare(df[:, None], location.shape)).sum(axis=1)
        return ConditionalStudentSum(location.sum(axis=1), batch["sigma"] * np.sqrt(variance), df)


def _log_t_cdf(z: Array, df: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(stdtr(df, z))
