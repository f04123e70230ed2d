"""Outcomes that are held between limits."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from posteriors.arrays import Array
from posteriors.prediction.conditional import Conditional


class Censorable(Conditional):
    """A continuous distribution with the partial moments that censoring needs."""

    @abstractmethod
    def squared_shortfall(self, x: Array | float) -> Array:
        """E max(x - w, 0)^2."""

    @abstractmethod
    def log_clipped_mgf(self, t: Array | float, lower: Array, upper: Array) -> Array:
        """log E exp(t clip(w, lower, upper))."""


@dataclass(frozen=True, eq=False)
class ConditionalCensored(Conditional):
    """``clip(latent, lower, upper)``, with limits for each outcome that may be infinite."""

    latent: Censorable
    lower: Array
    upper: Array

    @property
    def atoms(self) -> Array | None:
        limits = np.append(self.lower, self.upper)
        return np.unique(limits[np.isfinite(limits)]) if np.isfinite(limits).any() else None

    def _beyond(self, limit: Array, side: int, squared: bool = False) -> Array:
        """How far the latent outcome is expected to pass a limit: below for -1, above for 1.

        If `squared`, how much clipping it there takes from its mean square about its mean.
        """
        finite, centre = np.isfinite(limit), self.latent.mean()
        if not finite.any():
            return np.zeros_like(centre)
        x = np.where(finite, limit, 0.0)
        room = side * (x - centre)
        first = self.latent.shortfall(x) - (side > 0) * room
        if not squared:
            return finite * first
        second = self.latent.squared_shortfall(x)
        second = self.latent.variance() + room**2 - second if side > 0 else second
        return finite * (second + 2 * room * first)

    def mean(self) -> Array:
        mean = self.latent.mean() + self._beyond(self.lower, -1) - self._beyond(self.upper, 1)
        return np.clip(mean, self.lower, self.upper)

    def variance(self) -> Array:
        lost = self._beyond(self.lower, -1, True) + self._beyond(self.upper, 1, True)
        moved = self.mean() - self.latent.mean()
        return np.maximum(self.latent.variance() - lost - moved**2, 0)

    def cdf(self, x: Array | float) -> Array:
        return np.where(x >= self.upper, 1.0, (x >= self.lower) * self.latent.cdf(x))

    def pdf(self, x: Array | float) -> Array:
        return ((x > self.lower) & (x < self.upper)) * self.latent.pdf(x)

    def shortfall(self, x: Array | float) -> Array:
        inside = self.latent.shortfall(np.clip(x, self.lower, self.upper))
        return inside - self._beyond(self.lower, -1) + np.maximum(x - self.upper, 0)

    def log_mgf(self, t: Array | float) -> Array:
        return self.latent.log_clipped_mgf(t, self.lower, self.upper)

    def simulate(self, rng: np.random.Generator) -> Array:
        return np.clip(self.latent.simulate(rng), self.lower, self.upper)
