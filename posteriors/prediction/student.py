"""Outcomes with Student-t tails given the parameters."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from scipy.special import betaln, stdtr

from posteriors.arrays import Array
from posteriors.errors import InputError
from posteriors.prediction.censored import Censorable
from posteriors.prediction.conditional import ConditionalNormal


def log_t_density(z: Array, df: Array) -> Array:
    """The log density of Student's t distribution with unit scale."""
    logs = z * z
    logs *= 1 / df
    np.log1p(logs, out=logs)
    logs *= -(df + 1) / 2
    logs -= betaln(df / 2, 0.5) + np.log(df) / 2
    return logs


def _require_moment(df: Array, order: int) -> None:
    if (df <= order).any():
        raise InputError(
            f"the {('mean', 'variance')[order - 1]} of a Student-t outcome does not exist with "
            f"{df.min():.3g} degrees of freedom; use quantiles or a bounded loss, or keep the "
            f"degrees of freedom above {order}"
        )


def _refuse_mgf() -> NoReturn:
    raise InputError(
        "the expected exponential of an outcome with Student-t errors is infinite, so linex loss "
        "and exponential utility have no best action; use a loss that grows more slowly, such as "
        "LinLin, or normal mixture errors"
    )


@dataclass(frozen=True, eq=False)
class ConditionalStudentT(Censorable):
    """Student-t outcomes; `scale` and `df` broadcast against `location`."""

    location: Array
    scale: Array
    df: Array

    def mean(self) -> Array:
        _require_moment(self.df, 1)
        return self.location

    def variance(self) -> Array:
        _require_moment(self.df, 2)
        return np.broadcast_to(self.scale**2 * self.df / (self.df - 2), self.location.shape)

    def cdf(self, x: Array | float) -> Array:
        return stdtr(self.df, (x - self.location) / self.scale)

    def pdf(self, x: Array | float) -> Array:
        return np.exp(log_t_density((x - self.location) / self.scale, self.df)) / self.scale

    def shortfall(self, x: Array | float) -> Array:
        gap = x - self.mean()
        return gap * self.cdf(x) + (self.df * self.scale**2 + gap**2) / (self.df - 1) * self.pdf(x)

    def squared_shortfall(self, x: Array | float) -> Array:
        below = self.variance() * self.cdf(x)
        gap, df = x - self.location, self.df
        return below + gap * ((df - 3) * self.shortfall(x) + gap * self.cdf(x)) / (df - 2)

    def log_mgf(self, t: Array | float) -> Array:
        _refuse_mgf()

    def log_clipped_mgf(self, t: Array | float, lower: Array, upper: Array) -> Array:
        if np.isinf(np.where(np.asarray(t) > 0, upper, lower)).any():
            _refuse_mgf()
        raise InputError(
            "the expected exponential of a censored Student-t outcome has no closed form; write "
            "the loss as a plain function, or pass predictive.simulate()"
        )

    def simulate(self, rng: np.random.Generator) -> Array:
        return self.location + self.scale * rng.standard_t(self.df, self.location.shape)


@dataclass(frozen=True, eq=False)
class ConditionalStudentSum(ConditionalNormal):
    """A sum of Student-t outcomes, normal given their simulated scales but without all moments."""

    df: Array

    def mean(self) -> Array:
        _require_moment(self.df, 1)
        return super().mean()

    def variance(self) -> Array:
        _require_moment(self.df, 2)
        return super().variance()

    def shortfall(self, x: Array | float) -> Array:
        _require_moment(self.df, 1)
        return super().shortfall(x)

    def log_mgf(self, t: Array | float) -> Array:
        _refuse_mgf()
