"""Vector actions in a box: the sandwich covariance, with the care that kinks and jumps need."""

import math
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from decision.optimisers.corners import cornered
from decision.optimisers.curvature import Kind, Shape, examine, fit_cubic, plainly_worse
from decision.optimisers.descent import sharpened
from decision.optimisers.lines import Line, run_along
from decision.optimisers.multistart import Valley, local_minima
from decision.optimisers.scalar import SMOOTHED_NOTE, SMOOTHED_RATE, search_method
from decision.optimisers.solution import Solution, with_rivals
from decision.problem import Problem
from posteriors import Estimate
from posteriors.accuracy.estimate import combined_dof
from posteriors.arrays import Array
from posteriors.errors import listing

# Along a valley whose step is this many times the axes', the curvature seen is rounding error.
_FLAT_STEP = 1e6
_NOT_UNIQUE = (
    "The risk does not curve upward in every direction, so other actions may do as well or "
    "better. Remove any redundant part of the action, or take more draws."
)
_CREASE = (
    "The answer lies on a crease of the risk that runs across the axes, along which the search "
    "cannot be sure to have gone. If that is a penalty, state it with constraints= instead."
)
_UNCONVERGED = (
    "The search did not converge. Give a nearer start= or, if the loss has a barrier or a "
    "penalty, state that with constraints= instead."
)


@dataclass(frozen=True, eq=False)
class _Model:
    """A quadratic model of the risk in the directions that are the columns of `basis`.

    Each column is as long as the step that suits its direction.
    """

    basis: Array
    shapes: list[Shape]
    hessian: Array

    @property
    def kinds(self) -> set[Kind]:
        return {shape.kind for shape in self.shapes}

    def slopes(self) -> Array:
        return np.array([shape.slopes * shape.step for shape in self.shapes])

    def spectrum(self) -> tuple[Array, Array]:
        """The eigenvalues of the Hessian scaled to a unit diagonal, and their directions."""
        scale = np.sqrt(np.diag(self.hessian))
        values, vectors = np.linalg.eigh(self.hessian / np.outer(scale, scale))
        return values, self.basis @ (vectors * (scale.mean() / scale)[:, None])


def solve_vector(problem: Problem) -> Solution:
    """Search the box, then measure the error of the free coordinates and of the others."""
    best, *rivals = local_minima(problem)
    low, high = problem.actions.low, problem.actions.high
    x, model, doubts = _refined(problem, best)
    if doubts:
        x = _restarted(problem, x, best.widths, 1e-6)
    size = len(x)
    parts = [Estimate(value, 0.0, notes=problem.sampling.notes) for value in x]
    free = np.flatnonzero(model.basis.any(axis=1)) if model else np.zeros(0, int)
    for position in [] if problem.sampling.exact else np.setdiff1d(np.arange(size), free):
        axis = np.eye(1, size, position)[0]
        line = Line(low[position], high[position], problem.sampling)
        width = best.widths[position]
        search = sharpened(line, x[position], width / 100, 1e-10 * width)
        x[position] = run_along(search, problem, x * (1 - axis), axis).x
        parts[position] = replace(
            run_along(cornered(line, x[position], width), problem, x * (1 - axis), axis), notes=()
        )
    action = Estimate.stack(parts, np.array)
    cov = np.diag(action.nse**2)
    if model and not doubts and not problem.sampling.exact:
        action = _with_sandwich(problem, model, free, action, cov)

    labels = np.array(problem.axes.names("a"))
    bound = (x == low) | (x == high)
    corner = ~bound & ~np.isin(np.arange(size), free) & (not problem.sampling.exact)
    for where, chosen in (
        ("On a bound of the actions", bound),
        ("At a corner of the risk", corner),
    ):
        if chosen.any():
            action = action.noting(f"{where}: {listing(labels[chosen])}.")
    smoothed = bool(model and Kind.JUMPING in model.kinds)
    action = action.noting(*[SMOOTHED_NOTE] * smoothed).doubting(*doubts)
    gaps = [
        (np.array2string(each.x, precision=4), problem.differences(each.x, best.x)[0])
        for each in rivals
        if each.risk < math.inf
    ]
    return Solution(
        with_rivals(action, gaps),
        problem.estimates(x)[0],
        search_method(problem, smoothed),
        cov,
        rate=SMOOTHED_RATE if smoothed else problem.loss.rate,
    )


def _with_sandwich(
    problem: Problem, model: _Model, free: Array, action: Estimate, cov: Array
) -> Estimate:
    """Fill in the free coordinates' errors, in `cov` too."""
    influence = model.basis[free] @ np.linalg.solve(model.hessian, model.slopes())
    fewest = max(shape.fewest for shape in model.shapes)
    found, cov[np.ix_(free, free)] = problem.sampling.vector(
        [*influence], action.value[free], fewest
    )
    action.nse[free], action.rne[free] = found.nse, found.rne
    action.dof[free] = combined_dof(found.dof, min(shape.dof for shape in model.shapes))
    return replace(action, doubts=action.doubts + found.doubts, notes=found.notes)


def _refined(problem: Problem, best: Valley) -> tuple[Array, _Model | None, list[str]]:
    """Alternate between modelling the risk and moving to its minimum."""
    x = best.x
    if problem.sampling.exact:
        return _restarted(problem, x, best.widths, 1e-9), None, []
    for _ in range(6):
        model, doubts = _model_at(problem, x, best.widths)
        if model is None:
            moved = _simplex_search(problem, x, np.diag(best.widths / 4), 1e-6)
            if np.all(np.abs(moved - x) <= 1e-4 * best.widths):
                return x, None, doubts
            x = moved
            continue
        if doubts:
            return x, model, doubts
        if Kind.JUMPING in model.kinds:
            return *_smoothed_minimum(problem, x, model), []
        moved = _newton_step(problem, x, model)[0]
        if problem.risk(moved) > problem.risk(x):
            moved = x
        if Kind.KINKED in model.kinds:
            moved = _simplex_search(problem, moved, model.basis / 8, 1e-2)
        distance = np.abs(np.linalg.lstsq(model.basis, moved - x)[0]).max()
        x = moved
        if distance < 0.5 and _newton_step(problem, x, model)[1] < 1:
            return x, model, []
    return x, model, doubts or [_UNCONVERGED]


def _newton_step(problem: Problem, x: Array, model: _Model) -> tuple[Array, float]:
    """Where the model puts the minimum, at most one step away, and how many steps off it is."""
    mean = np.array([problem.sampling.mean(shape.slopes) * shape.step for shape in model.shapes])
    move = -np.linalg.solve(model.hessian, mean)
    length = float(np.abs(move).max())
    x = x + model.basis @ move / max(length, 1)
    return np.clip(x, problem.actions.low, problem.actions.high), length


def _smoothed_minimum(problem: Problem, raw: Array, model: _Model) -> tuple[Array, _Model | None]:
    x = raw
    for remaining in (3, 2, 1, 0):
        x, length = _newton_step(problem, x, model)
        if not remaining or length < 1 / 30:
            break
        shapes = []
        for direction in model.basis.T:
            line = _line(problem, x, direction)
            window = min(1.0, (line.high - line.low) / 2)
            shape = (
                run_along(fit_cubic(line, 0.0, window), problem, x, direction) if window else None
            )
            shapes.append(shape)
        if not all(shapes):
            break
        model = _assembled(problem, x, model.basis, [shape for shape in shapes if shape])
        if model.spectrum()[0][0] <= 0:
            return raw, None
    check = plainly_worse(_line(problem, raw, x - raw), 1.0, 0.0, model.hessian.trace())
    if run_along(check, problem, raw, x - raw):
        return raw, None
    return x, model


def _model_at(problem: Problem, x: Array, widths: Array) -> tuple[_Model | None, list[str]]:
    """Model the free axes, turning to the principal ones if the risk has a slanting valley."""
    inside = (problem.actions.low < x) & (x < problem.actions.high)
    axes = np.diag(widths / 4)[:, inside]
    shapes = _examined(problem, x, axes)
    free = np.array([shape is not None for shape in shapes], dtype=bool)
    doubts = [_CREASE] if _creased(problem, x, axes[:, ~free] / 100) else []
    if not free.any():
        return None, doubts
    model = _assembled(problem, x, axes[:, free], [shape for shape in shapes if shape])
    for _ in range(3):
        values, directions = model.spectrum()
        if values[0] > (1e-4 if model.kinds == {Kind.SMOOTH} else 0.5):
            return model, doubts
        shapes = _examined(problem, x, directions)
        if not all(shape and shape.step < _FLAT_STEP for shape in shapes):
            return model, [_NOT_UNIQUE]
        model = _assembled(problem, x, directions, [shape for shape in shapes if shape])
    return model, doubts if model.spectrum()[0][0] > 0.1 else [_NOT_UNIQUE]


def _line(problem: Problem, x: Array, direction: Array) -> Line:
    """The stretch of ``x + t * direction`` that lies in the box."""
    moving = direction != 0
    ends = np.array([problem.actions.low - x, problem.actions.high - x])[:, moving]
    ends = np.sort(ends / direction[moving], axis=0)
    low, high = ends[0].max(initial=-np.inf), ends[1].min(initial=np.inf)
    return Line(float(low), float(high), problem.sampling, has_gradient=problem.has_gradient)


def _examined(problem: Problem, x: Array, directions: Array) -> list[Shape | None]:
    risk = problem.risk(x)
    return [
        run_along(examine(_line(problem, x, each), 0.0, risk, 1.0, 1e-4), problem, x, each)
        for each in directions.T
    ]


def _assembled(problem: Problem, x: Array, directions: Array, shapes: list[Shape]) -> _Model:
    basis = directions * [shape.step for shape in shapes]
    hessian = np.diag([shape.curvature * shape.step**2 for shape in shapes])
    for i, j in combinations(range(len(shapes)), 2):
        plus, minus = (basis[:, i] + basis[:, j]) / 2, (basis[:, i] - basis[:, j]) / 2
        hessian[i, j] = hessian[j, i] = _twist(problem, x, plus, minus)
    return _Model(basis, shapes, hessian)


def _twist(problem: Problem, x: Array, first: Array, second: Array) -> float:
    """The second difference along `first` less that along `second`, inside the box."""
    low, high = problem.actions.low, problem.actions.high
    reach = np.maximum(np.abs(first), np.abs(second))
    shrink = min(1.0, float(((high - low)[reach > 0] / (2 * reach[reach > 0])).min()))
    centre = np.clip(x, low + shrink * reach, high - shrink * reach)
    points = np.clip(centre + shrink * np.array([first, -first, second, -second]), low, high)
    risks = problem.evaluate(points).risks[:, 0]
    return float((risks[:2] - risks[2:]).sum()) / shrink**2 if np.isfinite(risks).all() else 0.0


def _creased(problem: Problem, x: Array, corners: Array) -> bool:
    """Whether corners seen along several axes are one crease. If not, their bends add up."""
    risk = problem.risk(x)
    low, high = problem.actions.low, problem.actions.high
    for first, second in combinations(corners.T, 2):
        sides = problem.evaluate(np.clip([x + first, x - first], low, high)).risks
        others = problem.evaluate(np.clip([x + second, x - second], low, high)).risks
        bend = min(sides.sum(), others.sum()) - 2 * risk
        if not abs(_twist(problem, x, first + second, first - second)) <= 0.2 * bend < math.inf:
            return True
    return False


def _restarted(problem: Problem, x: Array, widths: Array, tolerance: float) -> Array:
    """Search by simplex a few times over, since one that has collapsed on a crease stops short."""
    for _ in range(3):
        x = _simplex_search(problem, x, np.diag(widths / 4), tolerance)
    return x


def _simplex_search(problem: Problem, x: Array, basis: Array, tolerance: float) -> Array:
    """Nelder and Mead's search, which kinks do not stop."""
    from scipy.optimize import minimize

    def place(u: Array) -> Array:
        return np.clip(x + basis @ u, problem.actions.low, problem.actions.high)

    size = basis.shape[1]
    options = {
        "initial_simplex": np.eye(size + 1, size, -1),
        "xatol": tolerance,
        "fatol": math.inf,
        "adaptive": size > 2,
        "maxfev": min(300 * size, 3000),
    }
    with np.errstate(invalid="ignore"):
        found = minimize(
            lambda u: problem.risk(place(u)), np.zeros(size), method="Nelder-Mead", options=options
        )
    return place(found.x)
