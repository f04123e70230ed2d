"""Sets with flat sides, and the minima of quadratic functions on them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from posteriors.arrays import Array
from posteriors.linalg import null_space

# A constraint is taken to bind in every rerun if its multiplier is this many standard errors.
_FIRM = 6


@dataclass(frozen=True, eq=False)
class Polyhedron:
    """The x with ``rows @ x <= room`` and ``equal @ x == level``. Every row has length one."""

    rows: Array
    room: Array
    equal: Array
    level: Array

    @classmethod
    def box(cls, low: Array, high: Array) -> Self:
        """The points between these bounds."""
        axes, fixed = np.eye(len(low)), low == high
        room = np.append(-low, high)
        kept = np.isfinite(room) & ~np.tile(fixed, 2)
        return cls(np.vstack([-axes, axes])[kept], room[kept], axes[fixed], low[fixed])

    def cut(self, rows: Array, room: Array, equal: bool = False) -> Self:
        """The same with more inequalities, or more equations."""
        lengths = np.linalg.norm(rows, axis=1)
        lengths[lengths == 0] = 1
        rows, room = rows / lengths[:, None], room / lengths
        if equal:
            return replace(
                self, equal=np.vstack([self.equal, rows]), level=np.append(self.level, room)
            )
        return replace(self, rows=np.vstack([self.rows, rows]), room=np.append(self.room, room))

    def around(self, x: Array) -> Self:
        """The steps that can be taken from a point of the set."""
        room = np.maximum(self.room - self.rows @ x, 0)
        return replace(self, room=room, level=np.zeros(len(self.level)))

    def violation(self, x: Array) -> float:
        """How far `x` lies outside."""
        gaps = np.append(self.rows @ x - self.room, np.abs(self.equal @ x - self.level))
        return float(gaps.max(initial=0))

    def directions(self) -> Array:
        """Orthonormal columns that span the moves which keep the equations."""
        return null_space(self.equal, np.ones(self.equal.shape[1])).T

    def firmed(self, gradient: Array, noise: Array, tolerance: float) -> Self:
        """Make equations of the sides that the gradient presses on far beyond its error.

        The set must be one of steps. The gradient's covariance is ``noise.T @ noise``.
        """
        from scipy.optimize import nnls

        touching, free = np.flatnonzero(self.room <= tolerance), self.directions()
        size = np.abs(gradient).max()
        if not (len(touching) and free.size and size):
            return self
        normals = (self.rows[touching] @ free).T
        forces = size * nnls(normals, -gradient @ free / size)[0]
        pressed = forces > 1e-6 * size
        errors = np.linalg.norm(noise @ free @ np.linalg.pinv(normals[:, pressed]).T, axis=0)
        firm = np.isin(
            np.arange(len(self.room)), touching[pressed][forces[pressed] > _FIRM * errors]
        )
        loose = replace(self, rows=self.rows[~firm], room=self.room[~firm])
        return loose.cut(self.rows[firm], np.zeros(firm.sum()), equal=True)

    def minima(self, hessian: Array, gradients: Array, rooms: Array | None = None) -> Array:
        """For each row g of `gradients`, the step d in the set with the least g'd + d'Hd / 2.

        The equations must pass through zero. `rooms` may give each problem its own `room`; one
        that leaves no step gets NaN. In coordinates that make H the identity this is the nearest
        point of a polyhedron, found by non-negative least squares (Lawson and Hanson 1974, 23).
        """
        from scipy.optimize import nnls

        scale = np.sqrt(hessian.diagonal())
        normals = self.equal / scale
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
        free = null_space(normals, np.ones(len(scale))).T / scale[:, None]
        values, vectors = np.linalg.eigh(free.T @ hessian @ free)
        root = free @ vectors / np.sqrt(np.maximum(values, 1e-12))
        points, rows = -gradients @ root, self.rows @ root
        lengths = np.linalg.norm(rows, axis=1)
        kept = np.linalg.norm(self.rows @ free, axis=1) > 1e-10 * (np.abs(self.rows) @ (1 / scale))
        rooms = np.broadcast_to(self.room if rooms is None else rooms, (len(points), len(kept)))
        rows = rows[kept] / lengths[kept, None]
        excess = points @ rows.T - rooms[:, kept] / lengths[kept]
        worst = excess.max(axis=1, initial=0)
        system = np.vstack([-rows.T, np.zeros(len(rows))])
        target = np.eye(1, len(system), len(system) - 1)[0]
        for index in np.flatnonzero(worst > 0):
            system[-1] = excess[index] / worst[index]
            forces, distance = nnls(system, target, maxiter=20 * len(rows) + 50)
            if distance < 1e-9:
                points[index] = np.nan
            else:
                reached = system @ forces
                points[index] += reached[:-1] * (worst[index] / (1 - reached[-1]))
        return points @ root.T


def with_ridge(hessian: Array, gradient: Array, lengths: Array) -> Array:
    """Add curvature too slight to matter, unless the risk has none in some direction."""
    own, pulls = hessian.diagonal(), np.abs(gradient) * lengths
    pulls = np.where(own > 0, pulls, pulls.max() or (np.abs(own) * lengths**2).max() or 1)
    ridge = 1e-7 * pulls / lengths**2 + 1e-11 * np.abs(own) - np.minimum(own, 0)
    return hessian + np.diag(ridge)
