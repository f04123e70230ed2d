"""Hamiltonian Monte Carlo on many runs at once, for a model that has its own gradient."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posteriors.arrays import Array
from posteriors.models.assembly import Lanes
from posteriors.parallel import Progress

_STAGES = (10, 15, 15)  # paths to settle, to measure the spreads, and to tune the step to those
_PATH, _MOST_STEPS, _WANTED_RATE = 1.8, 40, 0.8
_MOST_FOR_DENSE = 600


class State(NamedTuple):
    """Where each run is, and the log density and its gradient there."""

    points: Array
    heights: Array
    slopes: Array


@dataclass(frozen=True, eq=False)
class Hamiltonian:
    """Paths on a `density`, which gives the log density of rows of coordinates and its gradient.

    `root` is a square root of the rough covariance, or the diagonal of one, and `step` is in the
    units that it sets.
    """

    density: Callable[[Array], tuple[Array, Array]]
    root: Array
    step: float = 0.5

    def _times(self, rows: Array, matrix: Array) -> Array:
        return rows * matrix if matrix.ndim == 1 else rows @ matrix

    def place(self, points: Array) -> State:
        """Rows of coordinates, with the log density and its gradient at each."""
        with np.errstate(all="ignore"):
            return State(points, *self.density(points))

    def move(self, old: State, rng: np.random.Generator) -> tuple[State, float]:
        """One path from each row, and the mean chance of accepting it."""
        steps = self.step * rng.uniform(0.5, 1.2, (len(old.points), 1))
        speed, new = rng.standard_normal(old.points.shape), old
        before, kick = old.heights - np.vecdot(speed, speed) / 2, self._times(old.slopes, self.root)
        with np.errstate(all="ignore"):
            for _ in range(min(math.ceil(_PATH / self.step), _MOST_STEPS)):
                speed += steps / 2 * kick
                new = self.place(new.points + steps * self._times(speed, self.root.T))
                kick = self._times(new.slopes, self.root)
                speed += steps / 2 * kick
            gain = new.heights - np.vecdot(speed, speed) / 2 - before
        gain[~np.isfinite(gain)] = -np.inf
        refused = gain + rng.standard_exponential(len(gain)) < 0
        for later, earlier in zip(new, old, strict=True):
            later[refused] = earlier[refused]
        return new, float(np.exp(gain.clip(None, 0)).mean())

    def at_mode(self, start: Array) -> tuple[Array, Hamiltonian]:
        """The mode, and these paths suited to the curvature there. `root` must be a diagonal."""
        from scipy.optimize import minimize

        units = self.root

        def depth(z: Array) -> tuple[float, Array]:
            heights, slopes = self.density((start + units * z)[None])
            fine = np.isfinite(heights[0] + slopes.sum())
            return (-heights[0], -slopes[0] * units) if fine else (1e300, 0 * z)

        with np.errstate(all="ignore"):
            options = {"ftol": 1e-13, "gtol": 1e-3}
            found = minimize(depth, 0 * start, jac=True, method="L-BFGS-B", options=options)
            mode = start + units * found.x
            if len(mode) > _MOST_FOR_DENSE:
                return mode, self
            slopes = self.density(np.vstack([mode, mode + 1e-3 * np.diag(units)]))[1]
        curvature = (slopes[0] - slopes[1:]) * units * 1e3
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        return mode, replace(self, root=units[:, None] * vectors / np.sqrt(values.clip(0.05)))

    def warm_up(
        self, start: Array, count: int, rng: np.random.Generator
    ) -> tuple[Array, Hamiltonian]:
        """The later points of `count` runs, as (turn, run, coordinate), and the tuned paths.

        `start` is one point for all the runs, or a row for each.
        """
        paths, state = self, self.place(np.broadcast_to(start, (count, len(self.root))).copy())
        visited = np.empty((sum(_STAGES), *state.points.shape))
        with Progress(len(visited), "Warming up") as progress:
            for turn in range(len(visited)):
                if turn == _STAGES[0] and paths.step > 0.7:
                    early = visited[turn // 2 : turn]
                    if (abs(paths._stretch(np.concatenate(early)) - 1) < 0.15).all():
                        return early, paths  # the posterior is as good as normal
                if turn == _STAGES[0] + _STAGES[1]:
                    paths = paths._rescaled(np.concatenate(visited[_STAGES[0] : turn]))
                state, rate = paths.move(state, rng)
                paths = replace(paths, step=min(paths.step * math.exp(rate - _WANTED_RATE), 0.9))
                visited[turn] = state.points
                progress.advance()
        return visited[_STAGES[0] :], paths

    def _stretch(self, points: Array) -> Array:
        """Each coordinate's spread in some draws, over the one that `root` assumes."""
        assumed = self.root if self.root.ndim == 1 else np.linalg.norm(self.root, axis=1)
        return (points.std(axis=0) / assumed).clip(0.2, 10)

    def _rescaled(self, points: Array) -> Hamiltonian:
        stretch = self._stretch(points)
        return replace(
            self,
            root=(self.root.T * stretch).T,
            step=self.step / math.sqrt(stretch.min() * stretch.max()),
        )

    def fitted_to(self, points: Array) -> Hamiltonian:
        """Paths suited to the covariance of these draws, as far as their number can show it."""
        root = np.diag(self.root) if self.root.ndim == 1 else self.root
        white = np.linalg.solve(root, (points - points.mean(axis=0)).T)
        doubt = 3 * len(root)  # the old covariance counts as so many draws
        cov = (white @ white.T + doubt * np.eye(len(root))) / (len(points) + doubt)
        return replace(self, root=root @ np.linalg.cholesky(cov))

    def run(self, starts: Array, lanes: Lanes, rng: np.random.Generator) -> Array:
        """The points of a run from each start, chain after chain."""
        state, out = self.place(starts), np.empty((starts.shape[1], lanes.count, lanes.length))
        with Progress(lanes.length) as progress:
            for turn in range(lanes.length):
                state = self.move(state, rng)[0]
                out[..., turn] = state.points.T
                progress.advance()
        return lanes.join(out).T
