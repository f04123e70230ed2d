"""Normal mixtures whose states are independent, or follow a Markov chain."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.linalg import invariant_distribution
from posteriors.models.regression.errors.base import (
    IndependentErrors,
    Memory,
    require_positive,
)
from posteriors.models.regression.errors.independent import NormalErrors
from posteriors.models.regression.errors.states import StateErrors
from posteriors.priors.dirichlet import draw_dirichlet
from posteriors.simulators.target import as_batch


@dataclass(frozen=True)
class NormalMixture(StateErrors, IndependentErrors):
    """Independent errors from a mixture of `m` normal distributions (Geweke 2005, 6.4.2).

    The draws hold each state's `state_mean`, `state_sd` and `state_probability`; `StateErrors`
    says how they are identified.

    Parameters
    ----------
    mean_sd
        Each state's mean is normal, with mean 0 and standard deviation ``mean_sd / sqrt(h)``.
    nu
        Each state's precision is h h[j], where nu h[j] ~ chi2(nu).
    concentration
        The Dirichlet parameter of each state's probability.
    order
        Number the states by increasing "mean" or "sd"; by default, whichever tells them apart.
    """

    _: KW_ONLY
    concentration: float = 1.0

    chances = "state_probability"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(concentration=self.concentration)

    @property
    def dirichlet(self) -> Array:
        return np.full(self.m, float(self.concentration))

    def describe_prior(self) -> tuple[str, ...]:
        return (*super().describe_prior(), f"state_probability: Dirichlet({self.concentration:g})")

    def transitions(self, batch: Parameters) -> Array:
        return np.repeat(batch["state_probability"][:, None], self.m, axis=1)

    def occupancy(self, chances: Array) -> Array:
        return chances

    def draw_chances(self, point: Parameters, states: Array, rng: np.random.Generator) -> Array:
        return draw_dirichlet(self.dirichlet + np.bincount(states, minlength=self.m), rng)

    def _log_joint(self, batch: Parameters, low: Array | None, high: Array | None) -> Array:
        """The log probability of each state and interval together, with the states first."""
        mean, sd = (batch[name].T[:, None] / batch["sigma"] for name in ("state_mean", "state_sd"))
        ends = (None if end is None else (end - mean) / sd for end in (low, high))
        logs = NormalErrors().log_probability(batch, *ends)
        logs += np.log(batch["state_probability"].T[:, None])
        return logs

    def log_probability(self, batch: Parameters, low: Array | None, high: Array | None) -> Array:
        logs = self._log_joint(batch, low, high)
        peak = logs.max(axis=0)
        logs -= peak
        return peak + np.log(np.exp(logs, out=logs).sum(axis=0))

    def impute(self, point: Parameters, low: Array, high: Array, rng: np.random.Generator) -> Array:
        logs = self._log_joint(as_batch(point), low[:, None], high[:, None])[..., 0]
        states = (logs + rng.gumbel(size=logs.shape)).argmax(axis=0)
        mean, sd = (point[name][states] / point["sigma"] for name in ("state_mean", "state_sd"))
        return mean + sd * NormalErrors().impute(point, (low - mean) / sd, (high - mean) / sd, rng)


@dataclass(frozen=True)
class MarkovMixture(StateErrors):
    """Normal errors whose state, one of `m`, follows a Markov chain (Geweke 2005, 7.3).

    Rows are successive periods, oldest first, and the first state comes from the chain's invariant
    distribution, `state_probability`. ``transition[i,j]`` is the probability that j follows i.

    Parameters
    ----------
    mean_sd, nu, order
        As in `NormalMixture`.
    stay, move
        Each row of `transition` is Dirichlet, with `stay` on the diagonal and `move` off it.
    """

    _: KW_ONLY
    stay: float = 10.0
    move: float = 1.0

    chances = "transition"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(stay=self.stay, move=self.move)

    @property
    def dirichlet(self) -> Array:
        return np.where(np.eye(self.m), float(self.stay), self.move)

    def describe_prior(self) -> tuple[str, ...]:
        rows = f"each row of transition: Dirichlet, {self.stay:g} to stay and {self.move:g} to move"
        return (*super().describe_prior(), rows)

    def transitions(self, batch: Parameters) -> Array:
        return batch["transition"]

    def occupancy(self, chances: Array) -> Array:
        return invariant_distribution(chances)

    def draw_chances(self, point: Parameters, states: Array, rng: np.random.Generator) -> Array:
        """Dirichlet but for the first state, which a Metropolis step allows for."""
        counts = np.bincount(states[:-1] * self.m + states[1:], minlength=self.m**2)
        proposed = draw_dirichlet(self.dirichlet + counts.reshape(self.m, -1), rng)
        now, then = point["state_probability"], self.occupancy(proposed[None])[0]
        return proposed if rng.random() * now[states[0]] < then[states[0]] else point["transition"]

    def project(self, batch: Parameters, steps: int, memory: Memory) -> Parameters:
        shares = [batch["state_probability"] if memory is None else memory.T]
        for _ in range(steps - 1):
            shares.append(np.einsum("bi,bij->bj", shares[-1], batch["transition"]))
        return {"state_probability": np.stack(shares, axis=1)}
