"""Hamiltonian paths for a regression with so many terms that no proposal fits its posterior."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from posteriors.accuracy import Sampling
from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.models.assembly import Lanes
from posteriors.models.hamiltonian import Hamiltonian
from posteriors.models.regression import gibbs
from posteriors.models.regression.coordinates import coef_spread, standard_transform
from posteriors.models.regression.errors import NormalErrors, StudentT
from posteriors.models.regression.likelihood import NUDGE
from posteriors.models.regression.tuning import ATTEMPTS, POOR_RNE, efficiency, steps_per_draw
from posteriors.priors import NormalCoefficients
from posteriors.simulators.target import Target, as_batch, take

if TYPE_CHECKING:
    from posteriors.models.regression.model import Regression

MANY_TERMS = 30
# A tuned proposal beats paths while the untuned one takes fewer steps than this for a draw.
_BREAK_EVEN = 50
_TRIALS, _LANES = 500, 32


def suits(model: Regression) -> bool:
    """Whether the model has many terms, and a smooth posterior with one mode."""
    return (
        len(model.terms) >= MANY_TERMS
        and isinstance(model.errors, NormalErrors | StudentT)
        and isinstance(model.prior.coef, NormalCoefficients)
    )


class Paths:
    """The posterior of a model that `suits`, with its gradient."""

    def __init__(self, model: Regression) -> None:
        self._model, self._transform = model, standard_transform(model)
        self._target = Target(Target.of(model).log_density, self._transform, strict=False)
        self._spread = coef_spread(model)
        self._untuned = Hamiltonian(self._density, np.ones(self._transform.size))

    def _density(self, free: Array) -> tuple[Array, Array]:
        """The few coordinates after the coefficients get their slopes by differences."""
        model, terms = self._model, len(self._spread)
        batch, log_jacobian = self._transform.constrain(free)
        full, prior = model.expand(batch), model.prior.coef
        assert isinstance(prior, NormalCoefficients)
        heights, by_coef = model.likelihood.with_slopes(full)
        heights += model.log_prior(batch) + log_jacobian
        slopes = np.empty(free.shape)
        slopes[:, :terms] = (by_coef + prior.slopes(full["coef"], full["sigma"])) @ self._spread
        for position in range(terms, free.shape[1]):
            moved = free.copy()
            moved[:, position] += NUDGE
            slopes[:, position] = (self._target(moved) - heights) / NUDGE
        return heights, slopes

    def step(self, point: Parameters, rng: np.random.Generator) -> Parameters:
        """One untuned path from this point."""
        state = self._untuned.place(self._transform.unconstrain(as_batch(point)))
        return take(self._transform.constrain(self._untuned.move(state, rng)[0].points)[0], 0)

    def run(self, draws: int, chains: int, rng: np.random.Generator) -> Parameters | None:
        """The draws chain after chain, or None if independence steps would be quicker."""
        start = self._transform.unconstrain(as_batch(gibbs.starts(self._model, rng)[0]))[0]
        mode, paths = self._untuned.at_mode(start)
        if paths.root.ndim == 2 and self._independence_steps(mode, paths.root, rng) < _BREAK_EVEN:
            return None
        lanes, starts = Lanes(draws, chains, _LANES), mode
        for _ in range(ATTEMPTS):
            visited, paths = paths.warm_up(starts, lanes.count, rng)
            free = paths.run(visited[-1], lanes, rng)
            if draws < 100 or efficiency(free, Sampling(chains, draws)) > POOR_RNE:
                break
            starts, paths = rng.choice(free, lanes.count), paths.fitted_to(free)
        return self._transform.constrain(free)[0]

    def _independence_steps(self, mode: Array, root: Array, rng: np.random.Generator) -> float:
        """How many the normal approximation would take for each effective draw."""
        normals = rng.standard_normal((_TRIALS, len(mode)))
        logs = self._target(mode + normals @ root.T) + np.vecdot(normals, normals) / 2
        return steps_per_draw(np.exp(logs - logs.max()))
