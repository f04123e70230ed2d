"""Rules for numbering a mixture's states, which the likelihood cannot tell apart."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters


@dataclass(frozen=True, eq=False)
class Pivot:
    """Number each state by the one that it most resembles in some typical draws.

    Samplers use this. Sorting would cut a mode in pieces wherever two states cross.
    """

    centres: Array
    spreads: Array

    @classmethod
    def of(cls, typical: Parameters) -> Self:
        """From an expanded batch whose states keep their labels."""
        low, middle, high = np.quantile(_features(typical), [0.16, 0.5, 0.84], axis=2)
        return cls(middle, high - low)

    def positions(self, batch: Parameters) -> Array:
        """For each draw and label, the state that takes that label."""
        from scipy.optimize import linear_sum_assignment

        z = _features(batch)[:, None] - self.centres[..., None, None]
        z /= self.spreads[..., None, None]
        costs = np.nan_to_num(np.log((1 + z * z).prod(axis=0)), posinf=1e3).transpose(2, 0, 1)
        chosen = costs.argmin(axis=2)
        for draw in np.flatnonzero((chosen != np.arange(chosen.shape[1])).any(axis=1)):
            chosen[draw] = linear_sum_assignment(costs[draw])[1]
        return chosen


type Order = Literal["mean", "sd"] | Pivot


def positions(batch: Parameters, order: Order) -> Array:
    """For each draw and label, the state that takes that label in this order."""
    if isinstance(order, Pivot):
        return order.positions(batch)
    return batch[f"state_{order}"].argsort(axis=1, kind="stable")


def separation(batch: Parameters, order: Order) -> float:
    """How many standard deviations lie between the two states that are nearest in this respect."""
    values = np.log(batch["state_sd"]) if order == "sd" else batch["state_mean"]
    gaps = np.diff(np.sort(values, axis=1), axis=1)
    return float((gaps.mean(axis=0) / (gaps.std(axis=0) + 1e-300)).min())


def _features(batch: Parameters) -> Array:
    """As (feature, state, draw)."""
    logs = (np.log(batch[name].T) for name in ("state_sd", "state_probability"))
    return np.array([batch["state_mean"].T, *logs])
