"""Losses that depend on the action only through its payoff a'w: linear ones, and utilities."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from decision.losses.base import BuiltIn, require, require_positive
from decision.outcomes import Outcome
from posteriors import InputError
from posteriors.arrays import Array
from posteriors.prediction import Conditional
from posteriors.prediction.returns import Compounded, compounded


class PayoffLoss(BuiltIn, ABC):
    """A smooth convex function of the payoff, which is the sum of a * w in each draw."""

    elementwise = integrates = False
    convex = has_gradient = programmed = True

    @abstractmethod
    def of(self, payoff: Array) -> Array:
        """The loss."""

    @abstractmethod
    def slope(self, payoff: Array) -> Array:
        """Its first derivative."""

    @abstractmethod
    def bend(self, payoff: Array) -> Array:
        """Its second derivative."""

    @abstractmethod
    def why_infinite(self, a: Array, returns: Compounded) -> str:
        """Why the expected loss does not exist for such returns, or nothing if it does."""

    def table(self, w: Array) -> Array:
        """What one unit of each part pays in each draw."""
        return w.reshape(len(w), -1)

    def __call__(self, a: Any, w: Any) -> Array:
        return self.of(self._payoff(a, w))

    def gradient(self, a: Any, w: Any) -> Array:
        return (self.slope(self._payoff(a, w))[:, None] * self.table(w)).reshape(w.shape)

    def _payoff(self, a: Any, w: Any) -> Array:
        w = np.asarray(w, dtype=float)
        if np.shape(a) != w.shape[1:]:
            raise InputError(
                f"{self} needs one part of the action for each outcome, but the action has shape "
                f"{np.shape(a)} and each outcome {w.shape[1:]}; make them agree"
            )
        return self.table(w) @ np.ravel(a)

    def vet(self, a: Any, outcome: Outcome) -> None:
        returns = compounded(outcome.sampling)
        if returns and np.any(a) and (reason := self.why_infinite(np.ravel(a), returns)):
            raise InputError(f"the expectation of {self} does not exist under this model: {reason}")


_NO_MEAN = (
    "with Student-t log returns the mean of a simple return is infinite. Use LogUtility() or "
    "CVaR, or a model with df=np.inf"
)


class Linear(PayoffLoss):
    """`scale` times the sum of a * w: a cost, or with ``Linear(-1)`` minus a portfolio's return.

    `scale` may also have one value for each part.

    >>> Linear(-1)(np.array([0.5, 0.5]), np.array([[0.1, 0.3], [-0.4, 0.2]]))
    array([-0.2,  0.1])
    """

    parameters = ("scale",)
    integrates = has_expression = True

    def __init__(self, scale: Any = 1) -> None:
        self.scale = require("scale", scale, np.isfinite, "a number, or one for each part")

    @property
    def _factor(self) -> float:
        return 1.0 if np.ndim(self.scale) else float(self.scale)

    def table(self, w: Array) -> Array:
        return super().table(w * np.asarray(self.scale) if np.ndim(self.scale) else w)

    def of(self, payoff: Array) -> Array:
        return self._factor * payoff

    def slope(self, payoff: Array) -> Array:
        return np.full(len(payoff), self._factor)

    def bend(self, payoff: Array) -> Array:
        return np.zeros(len(payoff))

    def expected(self, a: Any, given: Conditional) -> Array:
        return self(a, given.mean())

    def why_infinite(self, a: Array, returns: Compounded) -> str:
        return _NO_MEAN if returns.heavy else ""


class PowerUtility(PayoffLoss):
    """G^(1 - aversion) / (1 - aversion), to maximise, of the growth G = 1 + a'w / wealth.

    Relative risk aversion is constant. With simple returns as `w`, `a` is what is held of each
    asset, in the units of `wealth`, and the rest is cash that earns nothing. For gross returns or
    payoffs pass ``wealth=0``, and G is a'w. An action that could leave nothing is ruled out.

    >>> PowerUtility(2)(np.array([1.0]), np.array([[1.0], [-0.5]]))  # minus the utility
    array([0.5, 2. ])
    """

    parameters: tuple[str, ...] = ("aversion", "wealth")
    maximised = True

    def __init__(self, aversion: float, wealth: float | None = None) -> None:
        self.aversion = float(require_positive("aversion", aversion))
        if wealth is not None:
            wealth = float(require("wealth", wealth, lambda x: x >= 0, "zero or more"))
        self.wealth = wealth

    @property
    def initial(self) -> float:
        """Wealth before the payoff; 1 unless it was given."""
        return 1.0 if self.wealth is None else self.wealth

    def _growth(self, payoff: Array) -> Array:
        return 1 + payoff / self.initial if self.initial else payoff

    def of(self, payoff: Array) -> Array:
        growth, power = self._growth(payoff), 1 - self.aversion
        with np.errstate(all="ignore"):
            losses = growth**power / -power if power else -np.log(growth)
        return losses if growth.min() > 0 else np.where(growth > 0, losses, np.inf)

    def slope(self, payoff: Array) -> Array:
        return self._growth(payoff) ** -self.aversion / -(self.initial or 1)

    def bend(self, payoff: Array) -> Array:
        return -self.aversion * self.slope(payoff) / (self.initial + payoff)

    def why_infinite(self, a: Array, returns: Compounded) -> str:
        cash, rounding = self.initial - a.sum(), 1e-6 * np.abs(a).sum()
        if min(a.min(), cash) < -rounding:
            return (
                "a short or borrowed position can lose more than all wealth, though no draw may "
                "show it. Keep to a Simplex whose total is at most the wealth"
            )
        if returns.heavy and self.aversion < 1:
            return (
                "with Student-t log returns every positive power of wealth has an infinite mean. "
                "Use LogUtility(), or a model with df=np.inf"
            )
        if returns.heavy and self.aversion > 1 and cash <= rounding:
            return (
                "with Student-t log returns, a fully invested portfolio comes so near to nothing "
                "that its expected utility is minus infinity. Use LogUtility(), keep some cash "
                "(a total below the wealth), or use a model with df=np.inf"
            )
        return ""


class LogUtility(PowerUtility):
    """log(1 + a'w / wealth), to maximise: `PowerUtility` at an aversion of 1, or Kelly's rule."""

    parameters = ("wealth",)

    def __init__(self, wealth: float | None = None) -> None:
        super().__init__(1, wealth)


class ExponentialUtility(PayoffLoss):
    """-exp(-aversion * a'w), to maximise. Absolute risk aversion is constant."""

    parameters = ("aversion",)
    maximised = True

    def __init__(self, aversion: float) -> None:
        self.aversion = float(require_positive("aversion", aversion))

    def of(self, payoff: Array) -> Array:
        return np.exp(-self.aversion * payoff)

    def slope(self, payoff: Array) -> Array:
        return -self.aversion * self.of(payoff)

    def bend(self, payoff: Array) -> Array:
        return self.aversion**2 * self.of(payoff)

    def why_infinite(self, a: Array, returns: Compounded) -> str:
        if a.min() >= -1e-6 * np.abs(a).sum():
            return ""
        return (
            "the loss on a short position has so long a tail that its expected exponential is "
            "infinite, though no draw may show it. Allow no negative holdings"
        )
