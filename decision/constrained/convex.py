"""Losses written in cvxpy, and the total of a built-in loss over several outcomes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from decision.losses import LinLin, Loss
from decision.outcomes import Outcome
from posteriors import InputError
from posteriors.arrays import Array, Rows
from posteriors.prediction import Conditional


class Convex(Loss):
    """A convex loss ``f(a, w)``, written with cvxpy's functions and minimised exactly.

    `a` is a cvxpy expression in the action's shape, and `w` is as for any `Loss`. The result is an
    expression with one entry for each row of `w`.

    >>> import cvxpy as cp
    >>> Convex(lambda a, w: cp.pos(w - a))(3.0, np.array([1.0, 5.0]))
    array([0., 2.])
    """

    convex = programmed = has_expression = True

    def __init__(self, f: Callable[..., Any]) -> None:
        super().__init__(f)

    def __call__(self, a: Any, w: Any) -> Any:
        import cvxpy as cp

        return self.expression(cp.Constant(a), w).value

    def expression(self, a: Any, w: Any) -> Any:
        import cvxpy as cp

        try:
            result = self._function(a, w)
        except RuntimeError as error:  # what cvxpy raises when NumPy is called on an expression
            raise InputError(
                f"{self} must use cvxpy's functions on the action, such as cp.abs and cp.maximum, "
                "and not NumPy's; or else pass the function without Convex"
            ) from error
        if not isinstance(result, cp.Expression) or set(result.variables()) - set(a.variables()):
            raise InputError(
                f"{self} must return a cvxpy expression in the action alone, with one entry for "
                f"each draw; got {type(result).__name__}"
            )
        return result


class Total(Loss):
    """An elementwise loss summed over its outcomes, so that their actions form one decision."""

    plain = False

    def __init__(self, loss: Loss, count: int) -> None:
        self.loss, self._count = loss, count
        for name in ("convex", "has_gradient", "integrates", "notes"):
            setattr(self, name, getattr(loss, name))
        self.has_expression = isinstance(loss, LinLin)

    def __call__(self, a: Any, w: Any) -> Array:
        return _row_sums(self.loss(a, w))

    def gradient(self, a: Any, w: Any) -> Array:
        return self.loss.gradient(a, w)

    def expected(self, a: Any, given: Conditional) -> Array:
        return _row_sums(self.loss.expected(a, given))

    def expression(self, a: Any, w: Any) -> Any:
        import cvxpy as cp

        assert isinstance(self.loss, LinLin)
        table = w.reshape(len(w), -1)
        error = np.ones((len(w), 1)) @ cp.reshape(a, (1, a.size), order="C") - table
        under, over = (
            np.broadcast_to(c, a.shape).ravel() for c in (self.loss.under, self.loss.over)
        )
        return cp.pos(error) @ (under + over) - error @ under

    def argument(self, outcome: Outcome, rows: Rows) -> Any:
        return self.loss.argument(outcome, rows)

    def __repr__(self) -> str:
        return "the total of " * (self._count > 1) + repr(self.loss)


def _row_sums(values: Array) -> Array:
    return values.reshape(len(values), -1).sum(axis=1)
