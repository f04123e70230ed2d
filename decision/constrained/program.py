"""Problems for cvxpy, in units that make the action and the objective about 1."""

import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import numpy as np

from decision.constrained.objective import Point, Term
from decision.constrained.polyhedron import Polyhedron
from decision.constrained.refusals import Infeasible, Unbounded, solver_failed
from decision.constrained.region import Region
from decision.constrained.scenarios import Band, Pieces
from posteriors import InputError
from posteriors.arrays import Array
from posteriors.errors import listing

_ROUGH_ROWS = 1500
_TIGHT = {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}


class Program:
    """The region as cvxpy constraints on ``a = size * u``, and what can be minimised under them."""

    def __init__(self, region: Region, size: float) -> None:
        import cvxpy as cp

        from decision.constrained.balancing import balanced

        self.region, self.size = region, size
        self.u = cp.Variable(len(region.low), name="a")
        self.a = size * self.u
        self.u.value = 1.5 - np.arange(self.u.size) * 0.618 % 1  # a point to read sizes at
        self.rules = [balanced(rule) for rule in region.listed(self.a)]
        self.multipliers = np.zeros(len(region.limits))
        self._bands: dict[Term, Band] = {}
        self._thresholds: dict[Term, Any] = {}

    def _within(self, flat: Polyhedron, u: Any) -> list[Any]:
        sides = [flat.rows @ u <= flat.room / self.size] if len(flat.room) else []
        return sides + ([flat.equal @ u == flat.level / self.size] if len(flat.level) else [])

    def _certain(self) -> list[Any]:
        """Every constraint that does not depend on the draws."""
        curved = [self.rules[position] for position in self.region.curved]
        return self._within(self.region.flat, self.u) + curved

    def nearest(self, x: Array) -> Array:
        """The action of the region that is nearest to `x`, or an error that names a conflict."""
        import cvxpy as cp

        try:
            return self._minimise(lambda: cp.norm(self.u - x / self.size), x, 1.0, [])
        except Infeasible:
            raise self._conflict(x) from None

    def step(self, x: Array, gradient: Array, hessian: Array) -> Array:
        """Where a quadratic model round `x` is least."""
        unit = self._unit(gradient, hessian)
        bowl = self._bowl(x, hessian, unit)
        try:
            return self._minimise(lambda: gradient / unit @ self.a + bowl, x, unit, [])
        except Infeasible, Unbounded:
            raise solver_failed("the constraints leave almost no room") from None

    def least_risk(self, point: Point) -> Array:
        """The exact minimiser of terms that all have a cvxpy form."""
        spreads = [weight * np.std(reading.values) for weight, reading in point.parts]
        unit = sum(spreads) or point.magnitude or 1.0

        def risk() -> Any:
            return sum(term.weight / unit * self._term(term, unit) for term in point.terms)

        try:
            return self._minimise(risk, point.x, unit, point.terms)
        except Infeasible:
            raise solver_failed("the loss is not defined at any action that is allowed") from None

    def minima(
        self, x: Array, hessian: Array, gradients: Array, rows: Array, rooms: Array
    ) -> Array:
        """As `Polyhedron.minima`, with ``rows @ step <= room`` standing in for the limits."""
        import cvxpy as cp

        unit = self._unit(gradients, hessian)
        slope, room = cp.Parameter(len(x)), cp.Parameter(len(rows) + 1)
        lengths = self.size * np.linalg.norm(rows, axis=1) + 1e-300
        sides = [rows / lengths[:, None] @ (self.a - x) <= room[:-1]] if len(rows) else []
        goal = slope @ (self.u - x / self.size) + self._bowl(x, hessian, unit)
        problem = cp.Problem(cp.Minimize(goal), self._certain() + sides)
        steps = np.full(gradients.shape, np.nan)
        for index, (gradient, each) in enumerate(zip(gradients, rooms, strict=True)):
            slope.value, room.value = gradient * self.size / unit, np.append(each / lengths, 0)
            try:
                _run(problem)
            except Infeasible, Unbounded:
                continue
            steps[index] = self.a.value - x
        return np.where(np.abs(steps) < 1e-6 * self.size, 0, steps)

    def unmet(self, x: Array, tolerance: float) -> str:
        """The name of a constraint, other than a limit, that `x` lies outside; or nothing."""
        positions = [p for p in range(len(self.rules)) if p not in self.region.limits]
        near = [self.u <= x / self.size + tolerance, self.u >= x / self.size - tolerance]
        if self.region.flat.violation(x) <= tolerance * self.size:
            curved = [self.rules[position] for position in self.region.curved]
            if not curved or _feasible(near + curved):
                return ""
        for position in positions:
            if not _feasible([*near, self.rules[position]]):
                return self.region.names[position]
        return "the constraints"

    def _unit(self, gradients: Array, hessian: Array) -> float:
        pull, bend = np.abs(gradients).max() * self.size, hessian.diagonal().max() * self.size**2
        return float(max(pull, 1e-4 * bend))

    def _bowl(self, x: Array, hessian: Array, unit: float) -> Any:
        import cvxpy as cp

        values, vectors = np.linalg.eigh(hessian * self.size**2 / unit)
        root = (vectors * np.sqrt(np.maximum(values, 1e-9) / 2)).T
        return cp.sum_squares(root @ (self.u - x / self.size))

    def _term(self, term: Term, unit: float) -> Any:
        """A term as an expression, with a CVaR of a linear loss held to its band."""
        import cvxpy as cp

        problem = term.problem
        if term.linear and term.level is None:
            return term.at(np.zeros(self.u.size)).gradient @ self.a
        threshold = self._thresholds[term] = unit * cp.Variable()
        if term.linear:
            band = self._bands.get(term)
            pieces = band.pieces() if band else Pieces.rough(term, _rough_count(term))
            excess = unit * cp.pos((pieces.rows @ self.a - threshold) / unit)
            return pieces.rest * threshold + pieces.slope @ self.a + pieces.caps @ excess
        rows = np.flatnonzero(term.chances)
        action = self.region.in_own_units(self.a)
        losses = problem.loss.expression(action, problem.loss.argument(problem.outcome, rows))
        _require_convex(losses, problem.loss)
        if term.level is None:
            return term.chances[rows] @ losses
        return threshold + term.chances[rows] / (1 - term.level) @ cp.pos(losses - threshold)

    def _minimise(self, goal: Callable[[], Any], x: Array, unit: float, terms: list[Term]) -> Array:
        """Solve on a sample of the draws if need be, then on bands until none needs mending."""
        limits = list(self.region.limits)
        every = terms + [term for _, term in self.region.limits.values()]
        banded = [term for term in every if term.linear and term.level is not None]
        if new := [term for term in banded if term not in self._bands]:
            if any(len(term.chances) > _ROUGH_ROWS for term in new):
                with suppress(Infeasible, Unbounded):  # which a sample does not prove
                    x = self._solve(goal(), x, unit, limits)
            self._bands |= {term: Band(term, x, _band_count(term)) for term in new}
        while True:
            try:
                found = self._solve(goal(), x, unit, limits)
            except Unbounded:
                if not sum(self._bands[term].widen() for term in banded):
                    raise
            else:
                edges = {term: float(self._thresholds[term].value) for term in banded}
                if not sum(self._bands[term].mend(found, edges[term]) for term in banded):
                    return found

    def _limits(self, positions: Collection[int], x: Array) -> list[tuple[Any, float]]:
        """These limits as constraints, each with the unit that it was divided by."""
        limits = []
        for position in positions:
            limit, term = self.region.limits[position]
            unit = abs(limit.bound) or term.at(x).magnitude or 1.0
            limits.append((self._term(term, unit) / unit <= limit.bound / unit, unit))
        return limits

    def _solve(self, goal: Any, x: Array, unit: float, positions: list[int]) -> Array:
        import cvxpy as cp

        limits = self._limits(positions, x)
        _run(cp.Problem(cp.Minimize(goal), self._certain() + [rule for rule, _ in limits]))
        self.multipliers = np.array([float(rule.dual_value) * unit / own for rule, own in limits])
        return self.region.tidied(self.a.value, 1e-7)

    def _conflict(self, x: Array) -> InputError:
        """Drop each constraint that the others are infeasible without, and name those left."""
        region = self.region
        rules = dict(enumerate(self.rules))
        rules |= {
            p: rule
            for p, (rule, _) in zip(region.limits, self._limits(region.limits, x), strict=True)
        }
        own = self._within(region.uncut, self.u)
        for position in list(rules):
            if not _feasible(own + [rule for p, rule in rules.items() if p != position]):
                del rules[position]
        names = listing(region.names[position] for position in rules)
        where = "" if not _feasible(list(rules.values())) else f" in {region.base}"
        together = " together" * (len(rules) > 1)
        return InputError(
            f"the problem is infeasible: no action{where} meets {names}{together}; loosen or "
            f"remove {'one of them' if together else 'it'}"
        )


def _rough_count(term: Term) -> int:
    return max(_ROUGH_ROWS, len(term.chances) // 32)


def _band_count(term: Term) -> int:
    assert term.level
    return int(200 + 5 * term.table.shape[1] + (1 - term.level) * len(term.chances) / 4)


def _require_convex(expression: Any, loss: Any) -> None:
    if expression.is_convex():
        return
    while faulty := [each for each in expression.args if not each.is_dcp()]:
        expression = faulty[0]
    kind = "concave" if expression.is_concave() else "neither convex nor concave"
    inner = " and ".join(each.curvature.lower() for each in expression.args)
    raise InputError(
        f"{loss} is not convex by cvxpy's rules: its {type(expression).__name__} of {inner} "
        f"arguments is {kind}. Rewrite that part, or pass a plain function for a local search"
    )


def _feasible(rules: list[Any]) -> bool:
    import cvxpy as cp

    try:
        _run(cp.Problem(cp.Minimize(0), rules))
    except Infeasible:
        return False
    return True


def _run(problem: Any) -> None:
    """Solve with Clarabel. An answer that it calls inaccurate is checked like any other."""
    import cvxpy as cp

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for options in (_TIGHT, {"max_step_fraction": 0.8}):
            try:
                problem.solve(solver=cp.CLARABEL, **options)
            except cp.SolverError:
                continue
            if problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
                return
            if problem.status in (cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE):
                raise Infeasible
            if problem.status in (cp.UNBOUNDED, cp.UNBOUNDED_INACCURATE):
                raise Unbounded
    raise solver_failed("Clarabel did not converge")
