"""The distribution of an outcome given the parameters: what built-in losses integrate."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from posteriors.arrays import Array


class Conditional(ABC):
    """Distributions of outcomes w, one for each cell of an array with draws first.

    The shape is (draws,) for one outcome and (draws, outcomes) for several. Every method returns
    that shape, and `x` or `t` broadcasts against its last axis. A moment that does not exist
    raises `InputError`.
    """

    @property
    def atoms(self) -> Array | None:
        """The values that have a probability of their own, or None if there are none."""
        return None

    @property
    def discrete(self) -> bool:
        """Whether the atoms are all there is."""
        return False

    @abstractmethod
    def mean(self) -> Array:
        """E w."""

    @abstractmethod
    def variance(self) -> Array:
        """E (w - E w)^2."""

    @abstractmethod
    def cdf(self, x: Array | float) -> Array:
        """P(w <= x)."""

    @abstractmethod
    def pdf(self, x: Array | float) -> Array:
        """The density of the continuous part at x."""

    @abstractmethod
    def shortfall(self, x: Array | float) -> Array:
        """E max(x - w, 0)."""

    @abstractmethod
    def log_mgf(self, t: Array | float) -> Array:
        """log E exp(t w)."""

    @abstractmethod
    def simulate(self, rng: np.random.Generator) -> Array:
        """One outcome for each cell.

        The random numbers used must not depend on the location, so that outcomes move smoothly
        with an action that shifts it.
        """


@dataclass(frozen=True, eq=False)
class ConditionalNormal(Conditional):
    """Normal outcomes; `scale` broadcasts against `location`."""

    location: Array
    scale: Array

    def mean(self) -> Array:
        return self.location

    def variance(self) -> Array:
        return np.broadcast_to(self.scale**2, self.location.shape)

    def cdf(self, x: Array | float) -> Array:
        return ndtr((x - self.location) / self.scale)

    def pdf(self, x: Array | float) -> Array:
        z = (x - self.location) / self.scale
        return np.exp(-0.5 * z * z) / (math.sqrt(2 * math.pi) * self.scale)

    def shortfall(self, x: Array | float) -> Array:
        return (x - self.location) * self.cdf(x) + self.scale**2 * self.pdf(x)

    def log_mgf(self, t: Array | float) -> Array:
        return t * self.location + 0.5 * (t * self.scale) ** 2

    def simulate(self, rng: np.random.Generator) -> Array:
        return self.location + self.scale * rng.standard_normal(self.location.shape)
