"""Find the modes of a density, and normal approximations to it, whatever its units.

Newton's method runs on finite differences along directions that are rescaled at every point to a
small fraction of a standard deviation, so no step size is ever assumed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from posteriors.arrays import Array
from posteriors.simulators.target import Target

_MOST_STEPS = 100
_STEP_LENGTHS = (np.array([4, 2, 1, 0.5, 0.2]), 0.2 ** np.arange(2, 12))
_NEGLIGIBLE = 15.0  # in log mass, against the best mode


class Local(NamedTuple):
    """The normal distribution ``point + root @ z`` that has the density's curvature there."""

    point: Array
    height: float
    root: Array
    is_mode: bool

    @property
    def log_mass(self) -> float:
        """The log integral if the density were this normal, apart from a constant."""
        return self.height + np.linalg.slogdet(self.root)[1]

    def covers(self, point: Array) -> bool:
        """Whether `point` is no further out than a typical draw."""
        distance = np.linalg.solve(self.root, point - self.point)
        return bool(distance @ distance < len(point))


@dataclass
class Basin:
    """Where some climbs ended, and the approximation on the way that held the most mass.

    The two differ in a funnel, whose mode lies deep in a neck that holds almost none.
    """

    top: Local
    bulk: Local
    log_mass: float
    passed: list[Local] = field(default_factory=list)  # every point of every climb


def find_basins(target: Target, starts: Array, rng: np.random.Generator) -> list[Basin]:
    """Climb from each start. Gives the distinct basins that matter, the heaviest first."""
    target = replace(target, strict=False)
    half = rng.standard_normal((8, starts.shape[1]))
    probes = np.vstack([half, -half])
    basins: list[Basin] = []
    for start in starts:
        path, home = [], None
        for local in _climb(target, start):
            path.append(local)
            home = next((b for b in basins if b.top.is_mode and b.top.covers(local.point)), None)
            if home:
                break
        if not path[-1].is_mode:
            home = home or next((each for each in basins if not each.top.is_mode), None)
        if home is None:
            basins.append(home := Basin(path[-1], path[-1], -np.inf))
        home.passed += path
        for local in reversed(path):
            if (ceiling := local.log_mass) > home.log_mass + 1:
                heights = target(local.point + probes @ local.root.T) + (probes**2).sum(axis=1) / 2
                log_mass = min(float(np.median(heights)) - local.height, 0) + ceiling
                if log_mass > home.log_mass + 1:
                    home.bulk, home.log_mass = local, log_mass
    basins.sort(key=lambda basin: -basin.log_mass)
    return [each for each in basins if each.log_mass >= basins[0].log_mass - _NEGLIGIBLE]


def _climb(target: Target, point: Array) -> Iterator[Local]:
    height = float(target(point[None])[0])
    root = np.diag(np.maximum(1e-6 * abs(point), 1))
    for _ in range(_MOST_STEPS):
        root, slope, concave = _curvature(target, point, height, root)
        step = root @ slope
        if slope @ slope < 1e-4:
            yield Local(point + step, height + slope @ slope / 2, root, concave)
            return
        for lengths in _STEP_LENGTHS:
            heights = target(point + lengths[:, None] * step)
            if heights.max() > height:
                break
        stalled = heights.max() < height + 1e-6
        yield Local(point, height, root, stalled and concave)
        if stalled:
            return
        point, height = point + lengths[heights.argmax()] * step, float(heights.max())


def _curvature(
    target: Target, point: Array, height: float, root: Array
) -> tuple[Array, Array, bool]:
    """A new root, the gradient in its coordinates, and whether the density is concave here."""
    bend = max(1e-3, 1e-8 * abs(height))  # well clear of rounding
    steps, up, down = _steps(target, point, height, root.T * np.sqrt(bend), bend)
    own = -(up + down)
    i, j = np.triu_indices(len(point), 1)
    hessian = np.diag(own)
    if len(i):
        both = steps[i] + steps[j]
        joint = 2 * height - target(point + np.vstack([both, -both])).reshape(2, -1).sum(axis=0)
        hessian[i, j] = hessian[j, i] = np.where(joint < np.inf, joint - own[i] - own[j], 0) / 2
    values, vectors = np.linalg.eigh(hessian)
    # The symmetric root does not depend on which eigenvectors rounding picks.
    scaled = vectors / np.sqrt(np.maximum(abs(values), 1e-4 * bend)) @ vectors.T
    return steps.T @ scaled, scaled.T @ (up - down) / 2, bool(values[0] > 1e-2 * bend)


def _steps(
    target: Target, point: Array, height: float, steps: Array, bend: float
) -> tuple[Array, Array, Array]:
    """Rescale each row until its second difference is near `bend`; also the rise either way."""
    count = len(steps)
    length, short, long = np.ones(count), np.zeros(count), np.full(count, np.inf)
    rises, kept = np.zeros((2, count)), np.full(count, 1e-3)
    todo = np.arange(count)
    for _ in range(12):
        moves = length[todo, None] * steps[todo]
        found = target(point + np.vstack([moves, -moves])).reshape(2, -1) - height
        ratio = np.maximum(abs(found.sum(axis=0)) / bend, 1e-4)
        usable = todo[ratio < np.inf]
        rises[:, usable], kept[usable] = found[:, ratio < np.inf], length[usable]
        short[todo[ratio < 1]], long[todo[ratio > 1]] = (
            length[todo[ratio < 1]],
            length[todo[ratio > 1]],
        )
        length[todo] /= np.sqrt(np.minimum(ratio, 1e6))
        # Once the length is bracketed, bisect: the density may be far from quadratic.
        bracketed = todo[(short[todo] > 0) & (long[todo] < np.inf)]
        length[bracketed] = np.sqrt(short[bracketed] * long[bracketed])
        if not len(todo := todo[(ratio < 0.1) | (ratio > 10)]):
            break
    return kept[:, None] * steps, rises[0], rises[1]
