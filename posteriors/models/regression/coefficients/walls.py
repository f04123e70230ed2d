"""Linear inequalities on coefficients: how they are stated, and the geometry of what they allow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.errors import InputError, listing, match_name
from posteriors.linalg import column_lengths
from posteriors.models.design import FormulaDesign
from posteriors.models.design.columns import is_numeric
from posteriors.priors import Constrained
from posteriors.priors.layered import as_names
from posteriors.priors.relations import Relation, read_relations

if TYPE_CHECKING:
    from posteriors.models.regression.model import Regression

_SHAPES = {"increasing": (1, 1), "decreasing": (1, -1), "convex": (2, 1), "concave": (2, -1)}
_STEPS, _MOST_CURVES, _MOST_WALLS = 60, 20, 5000
_PRESSED, _THIN = 4.0, 0.3  # in posterior standard deviations


@dataclass(frozen=True, eq=False)
class Walls:
    """``normals @ coef >= floors``, with the statement that each row comes from."""

    normals: Array
    floors: Array
    texts: tuple[str, ...]

    def allow(self, coef: Array) -> Array:
        """Whether each row of `coef` satisfies them all."""
        return np.asarray((coef @ self.normals.T >= self.floors).all(axis=-1))

    def seen_from(self, centre: Array, basis: Array) -> tuple[Array, Array]:
        """Unit normals and floors for z, where ``coef = centre + basis @ z``."""
        normals = self.normals @ basis
        lengths = np.linalg.norm(normals, axis=1)
        return normals / lengths[:, None], (self.floors - self.normals @ centre) / lengths

    def inside(self, centre: Array, basis: Array) -> Array:
        """A point strictly inside, near `centre` as `basis` measures; an error if there is none."""
        normals, floors = self.seen_from(centre, basis)
        for margin in 10.0 ** np.arange(-1, -12, -2) / max(floors.max(), 1):
            z, pressures = nearest_point(normals, floors + margin)
            if z is not None and (self.normals @ (centre + basis @ z) > self.floors).all():
                return centre + basis @ z
        culprits = dict.fromkeys(np.array(self.texts)[pressures > 1e-9 * pressures.max()].tolist())
        raise InputError(
            f"these constraints contradict each other, or leave only an exact equality: "
            f"{listing(map(repr, culprits))}; remove or widen one"
        )


def nearest_point(normals: Array, floors: Array) -> tuple[Array | None, Array]:
    """The shortest z with ``normals @ z >= floors``, and the Lagrange multipliers.

    If there is no such z, the multipliers mark the rows at fault. This is Lawson and Hanson's
    reduction to non-negative least squares.
    """
    from scipy.optimize import nnls

    if (unit := floors.max()) <= 0:
        return np.zeros(normals.shape[1]), np.zeros(len(floors))
    stacked = np.vstack([normals.T, floors / unit])
    weights, gap = nnls(stacked, np.eye(len(stacked))[-1], maxiter=50 * len(floors))
    if gap < 1e-9:
        return None, weights
    pressures = weights * unit / gap**2
    return pressures @ normals, pressures


def stiff_walls(normals: Array, floors: Array) -> Array:
    """Independent walls across which a confined standard normal has very little room.

    They are those that it presses hard against, any others that meet at the same corner, and the
    sides of thin slabs.
    """
    sides = (normals @ normals.T < -0.999) & (floors + floors[:, None] > -_THIN)
    ranks = np.where(sides.any(axis=1), 1.0, 0.0)
    z, pressures = nearest_point(normals, floors)
    if z is not None and pressures.max() > _PRESSED:
        corner = (normals @ z - floors < 1e-6 * np.linalg.norm(z)) & (pressures == 0)
        ranks += corner + 1e3 * (pressures > _PRESSED)
    chosen, rest = [], normals * ranks[:, None]
    while (squares := np.einsum("ij,ij->i", rest, rest)).max() > 1e-6:
        chosen.append(at := int(squares.argmax()))
        rest = rest - np.outer(rest @ rest[at], rest[at] / squares[at])
    return np.array(chosen, np.intp)


def read_walls(stated: Constrained, model: Regression) -> Walls:
    """Every constraint that the prior states, each only once."""
    relations = read_relations(stated.constraints, model.terms) + _from_matrix(stated, model.terms)
    for shape, (order, sign) in _SHAPES.items():
        for name in as_names(getattr(stated, shape)):
            rows = sign * _differences(model, name, order)
            relations += [Relation(f"{shape} in {name}", row, 0.0) for row in rows]
    if not 0 < len(relations) <= _MOST_WALLS:
        raise InputError(
            f"Constrained takes from 1 to {_MOST_WALLS:,} constraints, got {len(relations):,}; "
            "state one such as 'price <= 0', or a shape such as increasing='age'"
        )
    if equations := [each.text for each in relations if each.equal]:
        raise InputError(
            f"{equations[0]!r} is an equation; build it into the formula instead, as in I(a + b) "
            "for equal coefficients"
        )
    table = np.array([[*each.weights, each.value] for each in relations])
    scaled = table / np.append(column_lengths(model.covariates.root), 1)
    scaled /= np.linalg.norm(scaled[:, :-1], axis=1, keepdims=True)
    keys = np.column_stack([scaled[:, :-1].round(9) + 0.0, scaled[:, -1]])
    kept = np.sort(np.unique(keys, axis=0, return_index=True)[1])
    return Walls(table[kept, :-1], table[kept, -1], tuple(relations[at].text for at in kept))


def _from_matrix(stated: Constrained, terms: tuple[str, ...]) -> list[Relation]:
    matrix, bounds = stated.matrix, {1: stated.lower, -1: stated.upper}
    if (matrix is None) != all(bound is None for bound in bounds.values()):
        raise InputError("matrix= goes with lower=, upper= or both")
    if matrix is None:
        return []
    if isinstance(matrix, pd.DataFrame):
        matrix = matrix.rename(columns=lambda name: match_name(str(name), terms, "term"))
        matrix = matrix.reindex(columns=list(terms), fill_value=0)
    rows = np.atleast_2d(np.asarray(matrix, float))
    given = {side: np.asarray(bound, float) for side, bound in bounds.items() if bound is not None}
    fits = all(b.shape in ((), (len(rows),)) and (s * b < np.inf).all() for s, b in given.items())
    if rows.shape[1:] != (len(terms),) or not (
        fits and np.isfinite(rows).all() and rows.any(axis=1).all()
    ):
        raise InputError(
            f"matrix needs finite rows, not all zero, with a column for each of {listing(terms)}, "
            "and lower and upper one number or one for each row"
        )
    return [
        Relation(f"row {at} of matrix", side * rows[at], side * value)
        for side, bound in given.items()
        for at, value in enumerate(np.broadcast_to(bound, len(rows)))
        if np.isfinite(value)
    ]


def _differences(model: Regression, name: str, order: int) -> Array:
    """The differences of the design's rows along a covariate, for each curve that it traces."""
    design = model.design
    if not isinstance(design, FormulaDesign):
        raise InputError("a shape needs a formula, to know how terms move together; use matrix=")
    inputs = design.inputs(model.frame)
    name = match_name(name, [n for n, c in inputs.items() if is_numeric(c)], "numeric covariate")
    grid = np.linspace(inputs[name].min(), inputs[name].max(), _STEPS + 1)

    def at(rows: pd.DataFrame, values: Array | float) -> Array:
        return design.matrix(rows.assign(**{name: values}))[0]

    # Rows trace the same curve unless the covariate interacts with another.
    others = inputs.drop(columns=name).assign(**{name: 0.0}).drop_duplicates()
    rises = np.hstack([at(others, grid[step]) - at(others, grid[0]) for step in (23, _STEPS)])
    others = others.iloc[np.unique(rises, axis=0, return_index=True)[1]]
    if len(others) > _MOST_CURVES:
        raise InputError(
            f"{name} interacts with other covariates to give {len(others):,} curves, and the limit "
            f"is {_MOST_CURVES}; state the constraints that you need with matrix="
        )
    x = at(others.iloc[np.arange(len(others)).repeat(len(grid))], np.tile(grid, len(others)))
    rows = np.diff(x.reshape(len(others), len(grid), -1), order, axis=1).reshape(-1, x.shape[1])
    rows[np.abs(rows) <= 1e-13 * np.abs(x).max(axis=0)] = 0
    if not rows.any():
        raise InputError(f"the formula is a straight line in {name}; add a curve, such as bs()")
    return rows[rows.any(axis=1)]
