"""Convex losses in the error a - w, whose Bayes actions are known exactly (Geweke 2005, 2.4)."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from decision.losses.base import BuiltIn, Loss, require, require_positive
from decision.outcomes import Outcome
from posteriors import Estimate, InputError
from posteriors.arrays import Array
from posteriors.draws.marginal import Marginal
from posteriors.prediction import Conditional


class _Convex(BuiltIn):
    convex = True
    has_gradient = True


class Quadratic(_Convex):
    """(a - w)^2, or (a - w)' Q (a - w) for a vector. The Bayes action is the mean.

    Parameters
    ----------
    Q
        A positive definite matrix, or its diagonal. Without it, k outcomes are k decisions.
    weight
        A function g(w) >= 0 with one value for each draw, which multiplies the loss. The action
        is then E[g w] / E[g].

    Examples
    --------
    >>> Quadratic([[2, 0], [0, 1]])(np.zeros(2), np.array([[1.0, 3.0]]))
    array([11.])
    """

    parameters = ("Q", "weight")
    exact_method = "the mean"

    def __init__(self, Q: Any = None, weight: Callable[[Array], Any] | None = None) -> None:
        if Q is not None:
            Q = require("Q", Q, np.isfinite, "a matrix of numbers")
        if weight is not None:
            if not callable(weight):
                raise InputError(
                    "weight must be a function of the outcomes; for fixed weights on the elements "
                    "pass them as Q, and for weights on the draws use Draws(x, weights=)"
                )
            self.exact_method = "the weighted mean"
        self.Q, self.weight = Q, weight
        self.elementwise = self.integrates = Q is None and weight is None

    def __call__(self, a: Any, w: Any) -> Array:
        error = a - w
        if self.elementwise:
            return error * error
        return (error * self._pull(error, w)).reshape(len(error), -1).sum(axis=1)

    def gradient(self, a: Any, w: Any) -> Array:
        return 2 * self._pull(a - w, w)

    def _pull(self, error: Array, w: Array) -> Array:
        """g(w) Q (a - w)."""
        if self.Q is not None:
            Q = np.asarray(self.Q)
            error = error @ ((Q + Q.T) / 2) if Q.ndim == 2 else error * Q
        return error if self.weight is None else (error.T * self._weights(w)).T

    def _weights(self, w: Array) -> Array:
        assert self.weight
        weights = np.asarray(self.weight(w), dtype=float)
        if weights.shape != (len(w),) or not np.all((weights >= 0) & (weights < np.inf)):
            raise InputError(
                "the weight function must give one finite value of zero or more for each of the "
                f"{len(w)} draws, got shape {weights.shape} with least value {weights.min():g}"
            )
        return weights

    def expected(self, a: Any, given: Conditional) -> Array:
        return (a - given.mean()) ** 2 + given.variance()

    def minimiser(self, marginal: Marginal) -> Estimate:
        return marginal.mean()

    def joint_minimiser(self, outcome: Outcome) -> tuple[Estimate, Array]:
        sampling = outcome.sampling
        if self.weight is None:
            columns = [marginal.means() for marginal in outcome.marginals()]
            return sampling.vector(columns, map(sampling.mean, columns))
        weights = self._weights(outcome.numbers)
        if (total := sampling.mean(weights)) == 0:
            raise InputError("the weight function is zero for every draw, so any action would do")
        table = outcome.numbers.reshape(sampling.size, -1).T
        means = [sampling.mean(weights * column) / total for column in table]
        columns = [weights * (w - mean) / total for w, mean in zip(table, means, strict=True)]
        return sampling.vector(columns, means)

    def fitted(self, outcome: Outcome) -> Loss:
        if self.Q is None:
            return self
        other, size = copy(self), outcome.axes.size
        Q = np.asarray(outcome.axes.align(self.Q, "Q"), dtype=float)
        if Q.shape not in ((), (size,), (size, size)) or len(outcome.axes.shape) > 1:
            raise InputError(
                f"Q has shape {Q.shape} and each outcome {outcome.axes.shape}; for a vector of "
                f"{size} outcome(s) give a {size} x {size} matrix or its diagonal"
            )
        if (np.linalg.eigvalsh(Q + Q.T) if Q.ndim == 2 else Q).min() <= 0:
            raise InputError("Q must be positive definite, or the risk has no single minimum")
        other.Q = Q if outcome.axes.indexes else Q.item()
        return other


class LinLin(_Convex):
    """`under` for each unit by which the action falls short, and `over` for each unit of excess.

    The Bayes action is the quantile at q = under / (under + over). ``LinLin(q=0.9)`` stands for
    ``LinLin(under=0.9, over=0.1)``.

    >>> LinLin(under=3, over=1)(5, np.array([4.0, 7.0]))
    array([1., 6.])
    """

    parameters: tuple[str, ...] = ("under", "over")
    exact_method = "a quantile"

    def __init__(self, *, under: Any = None, over: Any = None, q: Any = None) -> None:
        if (under is None, over is None) != (q is not None,) * 2:
            raise InputError("LinLin takes both under= and over=, or else q= alone")
        if q is not None:
            under = require("q", q, lambda q: (q > 0) & (q < 1), "between 0 and 1, such as 0.95")
            over = {k: 1 - v for k, v in q.items()} if isinstance(q, dict) else 1 - under
        self.under, self.over = require_positive("under", under), require_positive("over", over)

    def __call__(self, a: Any, w: Any) -> Array:
        error = a - w
        return np.maximum(self.over * error, -self.under * error)

    def gradient(self, a: Any, w: Any) -> Array:
        return np.where(a >= w, self.over, -self.under)

    def expected(self, a: Any, given: Conditional) -> Array:
        return self.under * (given.mean() - a) + (self.under + self.over) * given.shortfall(a)

    def minimiser(self, marginal: Marginal) -> Estimate:
        return marginal.quantile(self.under / (self.under + self.over))


class Absolute(LinLin):
    """|a - w|. The Bayes action is the median."""

    parameters = ()
    exact_method = "the median"

    def __init__(self) -> None:
        super().__init__(under=1, over=1)


class Linex(_Convex):
    """exp(r (a - w)) - r (a - w) - 1: with r > 0, too high an action is the costly error.

    The Bayes action is -log E[exp(-r w)] / r.

    >>> Linex(1)(0, np.array([0.0, 1.0])).round(3)
    array([0.   , 0.368])
    """

    parameters = ("r",)
    exact_method = "the exponential mean"

    def __init__(self, r: Any) -> None:
        self.r = require("r", r, lambda r: r != 0, "a number other than 0 (the limit is Quadratic)")

    def __call__(self, a: Any, w: Any) -> Array:
        error = self.r * (a - w)
        return np.expm1(error) - error

    def gradient(self, a: Any, w: Any) -> Array:
        return self.r * np.expm1(self.r * (a - w))

    def expected(self, a: Any, given: Conditional) -> Array:
        return np.expm1(self.r * a + given.log_mgf(-self.r)) - self.r * (a - given.mean())

    def minimiser(self, marginal: Marginal) -> Estimate:
        return marginal.log_mgf(-self.r) / -self.r
