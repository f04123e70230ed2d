"""Sampling a transition matrix whose posterior is not Dirichlet.

Candidates from the Dirichlet alone (Geweke 2005, 7.2.2) are almost never accepted once a panel's
first states or its gaps say much, so Hamiltonian paths follow the whole posterior instead.

Each row is a set of gamma variables over their sum, and the coordinates are their logs. With a
shape a below 1 such a log has a cliff on one side and a long tail on the other. That variable is
therefore written as Gamma(a + 1) times U^(1/a), and the logit of U is one more coordinate.
"""

import numpy as np
from scipy.special import expit, log_expit

from posteriors.arrays import Array
from posteriors.models.assembly import Lanes
from posteriors.models.hamiltonian import Hamiltonian
from posteriors.models.states.likelihood import Counts

_REACH = 200  # a log of this size is as good as infinite, and beyond it products overflow


class Sampler:
    """The posterior whose Dirichlet part has these `parameters`."""

    def __init__(self, parameters: Array, counts: Counts, stationary: bool) -> None:
        self._possible, self._counts, self._stationary = parameters > 0, counts, stationary
        self._parameters, shapes = parameters, parameters[parameters > 0]
        self._small = np.flatnonzero(shapes < 1)
        self._powers, self._shapes = 1 / shapes[self._small], shapes + (shapes < 1)
        units = np.append(self._shapes**-0.5, np.full(len(self._small), 1.7))
        self._paths = Hamiltonian(self._density, units)

    def _matrices(self, points: Array) -> Array:
        logs, logits = points[:, : len(self._shapes)].copy(), points[:, len(self._shapes) :]
        logs[:, self._small] += self._powers * log_expit(logits)
        gammas = np.zeros((len(logs), *self._possible.shape))
        gammas[:, self._possible] = np.exp(np.fmin(np.fmax(logs, -_REACH), _REACH))  # even for NaN
        return gammas / gammas.sum(axis=2, keepdims=True)

    def _density(self, points: Array) -> tuple[Array, Array]:
        logs, logits = points[:, : len(self._shapes)], points[:, len(self._shapes) :]
        transition = self._matrices(points)
        heights, slopes = self._counts.beyond_dirichlet(transition, self._stationary)
        slopes = (transition * (slopes - np.vecdot(transition, slopes)[..., None]))[
            :, self._possible
        ]
        gammas, below = np.exp(logs), expit(-logits)
        heights += logs @ self._shapes - gammas.sum(axis=1)
        heights += (2 * log_expit(logits) - logits).sum(axis=1)
        by_logit = (2 + self._powers * slopes[:, self._small]) * below - 1
        return heights, np.hstack([self._shapes - gammas + slopes, by_logit])

    def step(self, transition: Array, rng: np.random.Generator) -> Array:
        """One untuned path from this matrix, after drawing the rest of its coordinates."""
        totals = rng.standard_gamma(self._parameters.sum(axis=1, keepdims=True))
        gammas = (transition * totals)[self._possible]
        small = gammas[self._small]
        gammas[self._small] += rng.standard_exponential(len(small))
        log_uniforms = np.log(small / gammas[self._small]) / self._powers
        point = np.append(np.log(gammas), log_uniforms - np.log(-np.expm1(log_uniforms)))
        return self._matrices(self._paths.move(self._paths.place(point[None]), rng)[0].points)[0]

    def run(self, draws: int, chains: int, rng: np.random.Generator) -> Array:
        """Warm up, and give the matrices chain after chain."""
        mode, paths = self._paths.at_mode(np.append(np.log(self._shapes), 0.0 * self._small))
        lanes = Lanes(draws, chains, int(np.clip(8000 // self._possible.size, 16, 100)))
        visited, paths = paths.warm_up(mode, lanes.count, rng)
        return self._matrices(paths.run(visited[-1], lanes, rng))
