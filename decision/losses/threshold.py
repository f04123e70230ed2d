"""A penalty for missing a target, traded against the cost of the action (Geweke 2005, 5.1.2)."""

from typing import Any

import numpy as np

from decision.losses.base import BuiltIn, require, require_positive
from posteriors import InputError
from posteriors.arrays import Array
from posteriors.prediction import Conditional


class Threshold(BuiltIn):
    """``cost(a)``, plus `penalty` when the outcome is at or below `target`.

    Parameters
    ----------
    target
        A number, or a function of the action.
    penalty
        What missing the target costs.
    cost
        A function of the action; none by default.
    side
        ``"above"`` puts the penalty on outcomes beyond the target instead.

    Examples
    --------
    >>> flood = Threshold(lambda a: a, penalty=100, cost=lambda a: 2 * a, side="above")
    >>> flood(3, np.array([3.0, 4.0]))
    array([  6., 106.])
    """

    parameters = ("target", "penalty", "cost", "side")

    def __init__(
        self, target: Any, penalty: Any = 1, cost: Any = None, side: str = "below"
    ) -> None:
        if side not in ("below", "above"):
            raise InputError(f"side must be 'below' or 'above', got {side!r}")
        self.target = _number_or_function("target", target)
        self.cost = None if cost is None else _number_or_function("cost", cost)
        self.penalty, self.side = require_positive("penalty", penalty), side

    def __call__(self, a: Any, w: Any) -> Array:
        return self._total(a, w <= _at(self.target, a))

    def expected(self, a: Any, given: Conditional) -> Array:
        return self._total(a, given.cdf(_at(self.target, a)))

    def _total(self, a: Any, below: Array) -> Array:
        missed = below if self.side == "below" else 1.0 - below
        # A comparison with NaN is false, which would hide an undefined target.
        cost = _at(self.cost, a) + np.where(np.isnan(_at(self.target, a)), np.nan, 0.0)
        return cost + self.penalty * missed


def _number_or_function(name: str, value: Any) -> Any:
    wanted = "a number or a function of the action"
    return value if callable(value) else require(name, value, np.isfinite, wanted)


def _at(value: Any, a: Any) -> Array:
    return np.asarray(value(a) if callable(value) else 0.0 if value is None else value, dtype=float)
