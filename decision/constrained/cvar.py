"""Conditional value at risk, as an objective and as a limit."""

import math
from copy import copy
from dataclasses import dataclass
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from decision.constrained.convex import Total
from decision.constrained.payoff import Linear
from decision.losses import Loss, as_loss
from decision.outcomes import Outcome
from decision.problem import shape_error
from decision.tail.convention import require_level
from posteriors import InputError
from posteriors.accuracy import Sampling
from posteriors.arrays import Array, Rows
from posteriors.draws.marginal import Sampled
from posteriors.prediction.returns import compounded


class CVaR(Loss):
    """The mean of `loss` in its worst ``1 - level`` of outcomes: its expected shortfall.

    It adds to other losses, as in ``Linear(-1) + 0.5 * CVaR(Linear(-1), 0.95)``, and among the
    constraints ``CVaR(Linear(-1), 0.95) <= 0.02`` is a limit.

    >>> from decision import expected_loss
    >>> from posteriors import Draws
    >>> expected_loss(CVaR(Linear(), 0.75), Draws(range(1, 11), exact=True), 1.0)
    9.2 (NSE 0)
    """

    programmed = True
    averaged = False

    def __init__(self, loss: Any, level: float = 0.95) -> None:
        require_level(level)
        self.loss, self.level = as_loss(loss), float(level)
        self.plain, self.convex = self.loss.plain, self.loss.convex
        self._threshold: float | None = None

    def at(self, a: Any, outcome: Outcome) -> Loss:
        """With the value at risk fixed, CVaR is the mean of its own influence series."""
        other, sampling = copy(self), outcome.sampling
        other.loss = self.loss.at(a, outcome)
        values = np.asarray(other.loss(a, self.argument(outcome, slice(None))))
        if values.shape != (sampling.size,):
            raise shape_error("loss inside CVaR", values, (sampling.size,))
        other._threshold = edge_of_tail(values.astype(float, copy=False), sampling, self.level)
        return other

    def __call__(self, a: Any, w: Any) -> Array:
        values, threshold = np.asarray(self.loss(a, w), dtype=float), self._threshold
        if threshold is None:
            threshold = edge_of_tail(values.ravel(), Sampling(1, values.size), self.level)
        if math.isinf(threshold):
            return np.full(values.shape, threshold)
        return threshold + np.maximum(values - threshold, 0) / (1 - self.level)

    def fitted(self, outcome: Outcome) -> Loss:
        loss = self.loss.fitted(outcome)
        return CVaR(Total(loss, outcome.axes.size) if loss.elementwise else loss, self.level)

    def argument(self, outcome: Outcome, rows: Rows) -> Any:
        return self.loss.argument(outcome, rows)

    def vet(self, a: Any, outcome: Outcome) -> None:
        if not isinstance(self.loss, Linear):
            return self.loss.vet(a, outcome)
        returns, exposure = compounded(outcome.sampling), np.ravel(a * self.loss.scale)
        if returns and returns.heavy and exposure.max() > 1e-6 * np.abs(exposure).sum():
            raise InputError(
                f"{self} is infinite under this model: with Student-t log returns, the loss on a "
                "short position has no mean. Allow no negative holdings, or use df=np.inf"
            )
        return None

    def __le__(self, bound: float) -> Limit:
        if not isinstance(bound, Real) or not math.isfinite(bound):
            raise InputError(f"a limit on {self} must be a number, got {bound!r}")
        return Limit(self, float(bound))

    def __ge__(self, bound: float) -> NoReturn:
        raise InputError(f"a lower limit on {self} is not convex; only <= is allowed")

    def __repr__(self) -> str:
        return f"CVaR({self.loss}, {self.level:g})"


@dataclass(frozen=True)
class Limit:
    """The constraint that a CVaR is at most `bound`."""

    cvar: CVaR
    bound: float

    def __repr__(self) -> str:
        return f"{self.cvar} <= {self.bound:g}"


def edge_of_tail(values: Array, sampling: Sampling, level: float) -> float:
    """The value at risk, without a full sort where the draws count alike."""
    if sampling.weights is not None:
        return Sampled(values, sampling).at(level)
    rank = max(math.ceil(level * (1 - 1e-12) * len(values)) - 1, 0)
    return float(np.partition(values, rank)[rank])
