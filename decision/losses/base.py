"""Plain functions as losses, what any loss may declare, and sums and multiples of losses."""

from __future__ import annotations

import math
from collections.abc import Callable
from copy import copy
from itertools import compress
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from decision.outcomes import Outcome, take
from posteriors import InputError
from posteriors.errors import listing

if TYPE_CHECKING:
    from decision.actions import Actions
    from posteriors import Estimate
    from posteriors.arrays import Array, Rows
    from posteriors.draws.marginal import Marginal
    from posteriors.prediction import Conditional


class Loss:
    """A loss given as a function ``f(a, w)``. A bare function is taken as one.

    `a` has the action's shape. `w` is a read-only array with draws first, or a mapping of such
    arrays if the draws are named. The result has one loss for each row of `w`, and must depend on
    that row alone. It may have kinks and jumps. Losses add, and scale by positive numbers.

    Parameters
    ----------
    f
        The loss.
    gradient
        Its derivative with respect to `a` for each row, of shape (draws, *a.shape).

    Examples
    --------
    >>> waste = Loss(lambda a, w: np.maximum(a - w, 0))
    >>> (2 * waste + 1)(3, np.array([1.0, 5.0]))
    array([5., 1.])
    """

    # What a subclass may declare.
    plain = True  # takes named draws as a mapping, and says nothing about the action's shape
    elementwise = False  # k outcomes make k decisions
    convex = False
    averaged = True  # the risk is the mean of a loss that each outcome has on its own
    maximised = False  # results show minus the loss
    has_gradient = False
    integrates = False  # `expected` works
    has_expression = False  # `expression` works
    programmed = False  # solved as a constrained problem, even with no constraints
    exact_method = ""  # if `minimiser` or `joint_minimiser` works, what it gives
    actions: Actions | None = None  # where to look if the user does not say
    notes: tuple[str, ...] = ()
    rate = 1 / 2  # the action's NSE falls as the number of draws to this power

    def __init__(self, f: Callable[..., Any], gradient: Callable[..., Any] | None = None) -> None:
        if not callable(f) or isinstance(f, type):
            hint = f"call it, as in {f.__name__}(...)" if isinstance(f, type) else "it comes first"
            raise InputError(
                f"the loss must be a function f(a, w) or a loss such as Absolute(), got "
                f"{type(f).__name__}; {hint}"
            )
        self._function, self._gradient = f, gradient
        self.has_gradient = gradient is not None

    def __call__(self, a: Any, w: Any) -> Any:
        """The loss of action `a` for each row of `w`."""
        return self._function(a, w)

    def gradient(self, a: Any, w: Any) -> Any:
        """The derivative of each row's loss with respect to `a`."""
        assert self._gradient
        return self._gradient(a, w)

    def expected(self, a: Any, given: Conditional) -> Array:
        """The expected loss given each draw."""
        raise NotImplementedError

    def expression(self, a: Any, w: Any) -> Any:
        """The loss for each row as a cvxpy expression in `a`."""
        raise NotImplementedError

    def at(self, a: Any, outcome: Outcome) -> Loss:
        """The same loss with whatever depends on all the draws worked out for this action."""
        return self

    def vet(self, a: Any, outcome: Outcome) -> None:
        """Refuse an action whose expected loss is known not to exist, whatever the draws show."""

    def minimiser(self, marginal: Marginal) -> Estimate:
        """The Bayes action of an elementwise loss for one outcome."""
        raise NotImplementedError

    def joint_minimiser(self, outcome: Outcome) -> tuple[Estimate, Array]:
        """The flat Bayes action of any other loss, and the covariance of its error."""
        raise NotImplementedError

    def fitted(self, outcome: Outcome) -> Loss:
        """The same loss with whatever depends on the outcome's labels or kind worked out."""
        return self

    def element(self, position: int | slice) -> Loss:
        """A fitted elementwise loss for one of its decisions, or for a run of them."""
        return self

    def argument(self, outcome: Outcome, rows: Rows) -> Any:
        """Some rows of the outcome, in the form that this loss takes as `w`."""
        return outcome.argument(rows) if self.plain else take(outcome.numbers, rows)

    def __add__(self, other: Loss | Callable[..., Any] | float) -> Loss:
        if isinstance(other, Real):
            return Sum([(1.0, self)], float(-other if self.maximised else other))
        return Sum([(1.0, self), (1.0, as_loss(other))])

    def __mul__(self, factor: float) -> Loss:
        if not isinstance(factor, Real) or not 0 < factor < math.inf:
            raise InputError(
                f"a loss can be scaled only by a positive number, got {factor!r}; to maximise a "
                "function, pass it as Utility(f)"
            )
        return Sum([(float(factor), self)])

    __radd__ = __add__
    __rmul__ = __mul__
    __array_ufunc__ = None  # so that a NumPy number on the left defers to the methods above

    def __truediv__(self, divisor: float) -> Loss:
        return self * (1 / divisor)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({getattr(self._function, '__name__', self._function)})"


class Utility(Loss):
    """A function ``f(a, w)`` to maximise. Results report expected utility in place of risk."""

    maximised = True

    def __call__(self, a: Any, w: Any) -> Any:
        return -1.0 * np.asarray(super().__call__(a, w))

    def gradient(self, a: Any, w: Any) -> Any:
        return -1.0 * np.asarray(super().gradient(a, w))


def as_loss(loss: Any) -> Loss:
    """A loss as it is, or a bare function as a `Loss`."""
    return loss if isinstance(loss, Loss) else Loss(loss)


class BuiltIn(Loss):
    """A loss with named parameters, each one number or one for every decision."""

    plain = False
    elementwise = True
    integrates = True
    parameters: tuple[str, ...] = ()

    def __init__(self) -> None:
        pass

    def fitted(self, outcome: Outcome) -> Loss:
        return self._changing(lambda name, value: outcome.axes.spread(value, name))

    def element(self, position: int | slice) -> Loss:
        return self._changing(lambda _, value: value.flat[position])

    def _changing(self, change: Callable[[str, Any], Any]) -> Self:
        other = copy(self)
        for name in self.parameters:
            value = getattr(self, name)
            if not (value is None or callable(value) or isinstance(value, Real | str)):
                setattr(other, name, change(name, value))
        return other

    def __repr__(self) -> str:
        shown = (
            f"{name}={_brief(value)}"
            for name in self.parameters
            if (value := getattr(self, name)) is not None
        )
        return f"{type(self).__name__}({', '.join(shown)})"


def _brief(value: Any) -> str:
    if isinstance(value, Real):
        return f"{value:g}"
    return repr(value) if isinstance(value, str) else getattr(value, "__name__", "[...]")


def require(name: str, value: Any, holds: Callable[[Array], Any], wanted: str) -> Any:
    """Check a parameter that may be a number, an array, or numbers by label."""
    try:
        numbers = np.asarray(list(value.values()) if isinstance(value, dict) else value, float)
    except TypeError, ValueError:
        numbers = np.array(np.nan)
    bad = ~(np.isfinite(numbers) & holds(numbers))
    if bad.any() or isinstance(value, str):
        shown = f"{numbers[bad][0]:g} among its values" if numbers.ndim else repr(value)
        if isinstance(value, dict | pd.Series) and numbers.ndim == 1:
            shown += f"; see {listing(compress(value.keys(), bad))}"
        raise InputError(f"{name} must be {wanted}, got {shown}")
    return numbers[()] if isinstance(value, list | tuple) or not numbers.ndim else value


def require_positive(name: str, value: Any) -> Any:
    """Check that a parameter is above zero."""
    return require(name, value, lambda numbers: numbers > 0, "a positive number")


class Sum(Loss):
    """A weighted sum of losses and a constant. It declares only what holds for every part."""

    def __init__(self, terms: list[tuple[float, Loss]], constant: float = 0.0) -> None:
        self.terms, self.constant = terms, constant
        parts = [loss for _, loss in terms]
        self.plain = any(loss.plain for loss in parts)
        self.averaged = all(loss.averaged for loss in parts)
        self.programmed = any(loss.programmed for loss in parts)
        for name in ("elementwise", "convex", "maximised", "has_gradient", "integrates"):
            setattr(self, name, all(getattr(loss, name) for loss in parts))
        if len(parts) == 1:
            for name in ("exact_method", "actions", "notes", "rate"):
                setattr(self, name, getattr(parts[0], name))
        elif any(loss.notes for loss in parts):
            raise InputError(
                "ZeroOne() on a continuous outcome is a limit with no scale of its own, so it "
                "cannot be added to another loss; give it a radius"
            )

    def __call__(self, a: Any, w: Any) -> Any:
        return self._total(lambda loss: loss(a, w)) + self.constant

    def gradient(self, a: Any, w: Any) -> Any:
        return self._total(lambda loss: loss.gradient(a, w))

    def expected(self, a: Any, given: Conditional) -> Array:
        return self._total(lambda loss: loss.expected(a, given)) + self.constant

    def _total(self, value: Callable[[Loss], Any]) -> Any:
        parts = [weight * np.asarray(value(loss)) for weight, loss in self.terms]
        if len({part.shape for part in parts if part.ndim}) > 1:
            raise InputError(
                f"the parts of {self} give shapes {', '.join(str(part.shape) for part in parts)}; "
                "a scalar loss on k outcomes is k decisions, so add it only to others like it"
            )
        return sum(parts)

    def minimiser(self, marginal: Marginal) -> Estimate:
        return self.terms[0][1].minimiser(marginal)

    def joint_minimiser(self, outcome: Outcome) -> tuple[Estimate, Array]:
        return self.terms[0][1].joint_minimiser(outcome)

    def fitted(self, outcome: Outcome) -> Loss:
        return Sum([(weight, loss.fitted(outcome)) for weight, loss in self.terms], self.constant)

    def at(self, a: Any, outcome: Outcome) -> Loss:
        if not self.programmed:
            return self
        return Sum([(weight, loss.at(a, outcome)) for weight, loss in self.terms], self.constant)

    def vet(self, a: Any, outcome: Outcome) -> None:
        for _, loss in self.terms:
            loss.vet(a, outcome)

    def element(self, position: int | slice) -> Loss:
        return Sum([(weight, loss.element(position)) for weight, loss in self.terms], self.constant)

    def argument(self, outcome: Outcome, rows: Rows) -> Any:
        if len(self.terms) == 1:
            return self.terms[0][1].argument(outcome, rows)
        return super().argument(outcome, rows)

    def __repr__(self) -> str:
        parts = [
            repr(loss) if weight == 1 else f"{weight:g} * {_bracketed(loss)}"
            for weight, loss in self.terms
        ]
        constant = -self.constant if self.maximised else self.constant
        return " + ".join(parts + [f"{constant:g}"] * bool(constant))


def _bracketed(loss: Loss) -> str:
    return f"({loss})" if isinstance(loss, Sum) else repr(loss)
