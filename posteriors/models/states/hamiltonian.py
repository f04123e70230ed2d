"""Hamiltonian Monte Carlo for a transition matrix whose posterior is not Dirichlet.

Each row is a set of gamma variables over their sum, and the coordinates are their logs. Candidates
from the Dirichlet alone (Geweke 2005, 7.2.2) are almost never accepted once a panel's first states
or its gaps say much, whereas these paths follow the whole posterior.
"""

import math

import numpy as np

from posteriors.arrays import Array
from posteriors.models.assembly import Lanes
from posteriors.models.states.likelihood import Counts
from posteriors.parallel import Progress

_WARM_UP, _PATH, _MOST_STEPS, _WANTED_RATE = 60, 1.8, 40, 0.85
_MOST_FOR_DENSE = 1000
_REACH = 200  # no posterior goes near logs of this size, and beyond them products overflow


class Sampler:
    """The posterior whose Dirichlet part has these `parameters`."""

    def __init__(self, parameters: Array, counts: Counts, stationary: bool) -> None:
        self._possible, self._counts, self._stationary = parameters > 0, counts, stationary
        self._parameters, self._shapes = parameters, parameters[parameters > 0]

    def _matrices(self, logs: Array) -> Array:
        gammas = np.zeros((len(logs), *self._possible.shape))
        gammas[:, self._possible] = np.exp(logs)
        return gammas / gammas.sum(axis=2, keepdims=True)

    def _density(self, logs: Array) -> tuple[Array, Array]:
        """The log density of each row of coordinates, and its gradient."""
        inside = np.clip(np.nan_to_num(logs), -_REACH, _REACH)
        transition, gammas = self._matrices(inside), np.exp(inside)
        heights, slopes = self._counts.beyond_dirichlet(transition, self._stationary)
        slopes = transition * (slopes - np.vecdot(transition, slopes)[..., None])
        heights += logs @ self._shapes - gammas.sum(axis=1)
        return heights, self._shapes - gammas + slopes[:, self._possible]

    def _move(
        self, logs: Array, root: Array, step: float, rng: np.random.Generator
    ) -> tuple[Array, float]:
        """One path from each row, and the mean chance of accepting it.

        `root` is a square root of the posterior's rough covariance, or the diagonal of one.
        """
        times = np.multiply if root.ndim == 1 else np.matmul
        steps = step * rng.uniform(0.5, 1.2, (len(logs), 1))
        speed, moved = rng.standard_normal(logs.shape), logs
        heights, slopes = self._density(logs)
        before = heights - np.vecdot(speed, speed) / 2
        for _ in range(min(math.ceil(_PATH / step), _MOST_STEPS)):
            speed += steps / 2 * times(slopes, root)
            moved = moved + steps * times(speed, root.T)
            heights, slopes = self._density(moved)
            speed += steps / 2 * times(slopes, root)
        gain = np.nan_to_num(heights - np.vecdot(speed, speed) / 2 - before, nan=-np.inf)
        accepted = gain + rng.standard_exponential(len(logs)) > 0
        return np.where(accepted[:, None], moved, logs), float(np.exp(np.minimum(gain, 0)).mean())

    def step(self, transition: Array, rng: np.random.Generator) -> Array:
        """One untuned path from this matrix."""
        totals = rng.standard_gamma(self._parameters.sum(axis=1, keepdims=True))
        logs = np.log((transition * totals)[self._possible])[None]
        with np.errstate(all="ignore"):
            return self._matrices(self._move(logs, self._shapes**-0.5, 0.6, rng)[0])[0]

    def _approximate(self) -> tuple[Array, Array]:
        """The mode, and a root of the covariance that the curvature there gives."""
        from scipy.optimize import minimize

        start, units = np.log(self._shapes), (1 + self._shapes) ** -0.5

        def depth(z: Array) -> tuple[float, Array]:
            heights, slopes = self._density((start + units * z)[None])
            return -heights[0], -slopes[0] * units

        options = {"ftol": 1e-14, "gtol": 1e-3}
        mode = (
            start
            + units * minimize(depth, 0 * start, jac=True, method="L-BFGS-B", options=options).x
        )
        if len(mode) > _MOST_FOR_DENSE:
            return mode, self._shapes**-0.5
        units = self._shapes**-0.5
        slopes = self._density(np.vstack([mode, mode + 1e-5 * np.diag(units)]))[1]
        curvature = (slopes[0] - slopes[1:]) * units * 1e5
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        return mode, units[:, None] * vectors / np.sqrt(np.maximum(values, 0.05))

    def run(self, draws: int, chains: int, rng: np.random.Generator) -> Array:
        """Warm up, and give the matrices chain after chain."""
        lanes = Lanes(draws, chains, int(np.clip(8000 // self._possible.size, 16, 100)))
        out = np.empty((len(self._shapes), lanes.count, lanes.length))
        with np.errstate(all="ignore"), Progress(_WARM_UP + lanes.length) as progress:
            (mode, root), step = self._approximate(), 0.3
            logs = np.tile(mode, (lanes.count, 1))
            for turn in range(-_WARM_UP, lanes.length):
                logs, rate = self._move(logs, root, step, rng)
                if turn < 0:
                    step = min(step * math.exp(rate - _WANTED_RATE), 0.9)
                else:
                    out[..., turn] = logs.T
                progress.advance()
        return self._matrices(lanes.join(out).T)
