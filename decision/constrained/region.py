"""The actions that are left once the user's constraints are read."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from decision.actions import Actions, Interval
from decision.constrained.cvar import Limit
from decision.constrained.objective import Term
from decision.constrained.polyhedron import Polyhedron
from decision.constrained.simplex import Simplex
from decision.problem import Problem
from posteriors import InputError
from posteriors.arrays import Array
from posteriors.draws.variable import Axes

_LONGEST_NAME = 70


class Region(Actions):
    """An `Interval` or `Simplex`, cut down by linear and other convex constraints and by limits.

    Attributes
    ----------
    uncut, flat
        The interval or simplex alone; and with all that is linear.
    even, units
        The same region in units that even out the parts, if they need it; and there, those units.
    curved
        The positions of the other convex constraints, which only cvxpy can meet.
    limits
        Each limit on CVaR, with the term that measures it.
    names
        A description of each of the user's constraints.
    """

    continuous = True

    def __init__(self, problem: Problem, constraints: Any) -> None:
        assert isinstance(problem.actions, Interval)
        self.base, self._axes, self._constraints = problem.actions, problem.axes, constraints
        self.low, self.high = self.base.low.copy(), self.base.high.copy()
        self.units: Array = getattr(self.base, "units", np.ones(len(self.low)))
        self.even: Region | None = None
        self.curved: list[int] = []
        self.names: list[str] = []
        self.limits: dict[int, tuple[Limit, Term]] = {}
        sides = [] if constraints is None else [*self._read(problem)]
        self.uncut = Polyhedron.box(self.base.low, self.base.high)
        high = self.high
        if isinstance(self.base, Simplex):  # leave out upper bounds that the total implies
            high = np.where(high >= self.base.total - self.low.sum() + self.low, np.inf, high)
        self.flat = Polyhedron.box(self.low, high)
        if isinstance(self.base, Simplex):
            sides.append((np.ones((1, len(self.low))), np.array([self.base.total]), True))
            self.uncut = self.uncut.cut(*sides[-1])
        for side in sides:
            self.flat = self.flat.cut(*side)
        self.coupled = bool(sides or self.curved or self.limits)
        sizes = np.abs(np.append(self.flat.room, self.flat.level))
        self.size = float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0

    def for_problem(self, problem: Problem) -> Region:
        """The same constraints, with any limits measured on this problem's outcome."""
        if all(term.problem.outcome is problem.outcome for _, term in self.limits.values()):
            return self
        return self.restated(replace(problem, actions=self.base))

    def restated(self, problem: Problem) -> Region:
        """The same constraints, under the same names, on this problem's box or simplex."""
        other = Region(problem, self._constraints)
        other.names = self.names
        return other

    def in_own_units(self, a: Any) -> Any:
        """A flat cvxpy expression of coordinates, as the user's functions take it."""
        import cvxpy as cp

        a = a if np.all(self.units == 1) else cp.multiply(self.units, a)
        return a if a.shape == self._axes.shape else cp.reshape(a, self._axes.shape, order="C")

    def listed(self, a: Any) -> list[Any]:
        """The user's constraints on a flat cvxpy expression."""
        given = self._constraints
        if callable(given):
            try:
                given = given(self.in_own_units(a))
            except InputError:
                raise
            except Exception as error:  # cvxpy raises many kinds, the plain Exception among them
                raise InputError(
                    f"constraints failed on a cvxpy variable of shape {self._axes.shape} "
                    f"({type(error).__name__}: {' '.join(str(error).split())}). Index it by "
                    "position, use cvxpy's functions, and compare with <=, >= or ==, one at a time"
                ) from error
        return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]

    def _read(self, problem: Problem) -> Iterator[tuple[Array, Array, bool]]:
        """Check each constraint, and give the linear ones that are more than bounds."""
        import cvxpy as cp

        a = cp.Variable(len(self.low), name="a")
        a.value = np.zeros(a.size)
        for position, rule in enumerate(self.listed(a)):
            text = " ".join(str(rule).split())
            text = text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 3] + "..."
            self.names.append(name := f"constraint {position + 1} ({text})")
            if isinstance(rule, Limit):
                self.limits[position] = rule, _limit_term(problem, rule, name)
                continue
            _require_convex(rule, name, a)
            kinds = cp.constraints.Inequality, cp.constraints.Equality
            if isinstance(rule, kinds) and rule.expr.is_affine() and len(rule.variables()) == 1:
                rows, room = _coefficients(rule.expr, a, name)
                if isinstance(rule, cp.constraints.Equality):
                    yield rows, room, True
                elif len((rest := self._without_bounds(rows, room))[0]):
                    yield *rest, False
            else:
                self.curved.append(position)

    def _without_bounds(self, rows: Array, room: Array) -> tuple[Array, Array]:
        """Take the rows that bear on one part as its bounds, and give the others."""
        single = np.count_nonzero(rows, axis=1) == 1
        for row, most in zip(rows[single], room[single], strict=True):
            (part,) = np.flatnonzero(row)
            if row[part] > 0:
                self.high[part] = min(self.high[part], most / row[part] + 0)
            else:
                self.low[part] = max(self.low[part], most / row[part] + 0)
        kept = ~single & (room < np.inf)
        return rows[kept], room[kept]

    def within(self, low: Array, high: Array) -> Self:
        """The part of the region that lies in a box."""
        other, box = copy(self), Polyhedron.box(low, high)
        other.flat = self.flat.cut(box.rows, box.room)
        return other

    def lengths(self, x: Array) -> Array:
        """A natural distance along each coordinate near `x`."""
        size, width = np.abs(x).max(), self.high - self.low
        size = size if size > 1e-9 * self.size else self.size
        return np.where(width > 0, np.minimum(width, size), size)

    def count_free(self, x: Array) -> int:
        """How many parts lie strictly between their bounds."""
        return int(np.count_nonzero((self.low < x) & (x < self.high)))

    def tidied(self, x: Array, tolerance: float = 1e-9) -> Array:
        """Put what is within rounding of a bound on it, and make the equations hold again."""
        near = tolerance * self.lengths(x)
        x = np.where(x - self.low < near, self.low, np.where(self.high - x < near, self.high, x))
        free = (self.low < x) & (x < self.high)
        if len(self.flat.level) and free.any():
            misses = self.flat.level - self.flat.equal @ x
            x[free] += np.linalg.lstsq(self.flat.equal[:, free], misses)[0]
        return np.clip(x, self.low, self.high)

    def broken(self, x: Array, tolerance: float = 1e-6) -> str:
        """The name of a constraint that `x` does not meet, or nothing."""
        if self.even:
            return self.even.broken(x / self.even.units, tolerance)
        size = self.lengths(x).max()
        if not (self.curved or self.limits) and self.flat.violation(x) <= tolerance * size:
            return ""
        from decision.constrained.program import Program

        for position, (limit, term) in self.limits.items():
            reading = term.at(x)
            if not reading.risk <= limit.bound + tolerance * reading.magnitude:
                return self.names[position]
        return Program(self, size).unmet(x, tolerance)

    def over(self, axes: Axes) -> Self:
        return self

    def action(self, x: Array, axes: Axes) -> Any:
        return self.base.action(x, axes)

    def coordinates(self, action: Any, axes: Axes) -> Array:
        x = self.base.coordinates(action, axes)
        if name := self.broken(x):
            raise InputError(
                f"this action does not meet {name}; expected_loss gives its cost all the same"
            )
        return x

    def farthest(self, x: Array, position: int, side: int) -> Array:
        from decision.constrained.descent import stepper

        if self.even:
            return self.even.farthest(x / self.even.units, position, side) * self.even.units
        lengths, pull = self.lengths(x), -side * np.eye(1, len(x), position)[0]
        # The pull is strong enough to reach any side within a thousand times the action's size.
        return stepper(self, x)(x, 1e3 * lengths.max() * pull, np.eye(len(x)))

    def __repr__(self) -> str:
        return repr(self.base) + (f" under {len(self.names)} constraint(s)" if self.names else "")


def _limit_term(problem: Problem, limit: Limit, name: str) -> Term:
    cvar = limit.cvar.fitted(problem.outcome)
    (term,) = Term.split(replace(problem, loss=cvar))
    if not term.has_expression:
        raise InputError(
            f"{name} cannot be shown to be convex; limit the CVaR of a Linear or Convex loss, on "
            "draws that do not depend on the action"
        )
    term.at(problem.actions.inside())  # so that a wrong shape is reported here
    return term


def _require_convex(rule: Any, name: str, a: Any) -> None:
    import cvxpy as cp

    if not isinstance(rule, cp.constraints.constraint.Constraint) or not rule.variables():
        raise InputError(
            f"{name} is not a constraint on the action; pass a function such as "
            "constraints=lambda a: [a[0] <= 0.3, cp.norm1(a) <= 2]"
        )
    if any(each.attributes["integer"] or each.attributes["boolean"] for each in rule.variables()):
        raise InputError(f"{name} has whole-number variables, so it is not convex; remove it")
    if not rule.is_dcp():
        raise InputError(
            f"{name} is not convex by cvxpy's rules; write it as convex <= concave, or as an "
            "equation between linear expressions"
        )


def _coefficients(expression: Any, a: Any, name: str) -> tuple[Array, Array]:
    """The rows and room for which an affine expression is ``rows @ a - room``."""
    room = -np.ravel(expression.value, order="F").astype(float)
    slopes = expression.grad.get(a)
    if slopes is None or np.isnan(room).any():
        raise InputError(f"{name} must be about the action, and hold no NaN or unset parameter")
    slopes = slopes.toarray() if hasattr(slopes, "toarray") else slopes
    return np.reshape(slopes, (a.size, -1)).T, room
