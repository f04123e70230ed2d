"""The prior on the precision of a regression's errors."""

import math
from dataclasses import dataclass

import numpy as np

from posteriors.arrays import Array
from posteriors.errors import InputError


@dataclass(frozen=True, kw_only=True)
class ScaledChiSquare:
    """s2 h ~ chi2(nu), where h = 1 / sigma^2 (Geweke 2005, 2.1.2).

    It is worth `nu` observations whose squared errors sum to `s2`. With both zero it is the
    improper p(h) = 1/h.

    >>> ScaledChiSquare(s2=75, nu=1)
    75 h ~ chi2(1)
    """

    s2: float
    nu: float

    def __post_init__(self) -> None:
        if not (0 < self.s2 < math.inf and 0 < self.nu < math.inf) and (self.s2 or self.nu):
            raise InputError(
                f"s2 and nu must be positive, or both zero for p(h) = 1/h; got s2={self.s2} and "
                f"nu={self.nu}"
            )

    @property
    def proper(self) -> bool:
        """Whether the density integrates to one."""
        return self.nu > 0

    @property
    def log_constant(self) -> float:
        """The log of the factor that multiplies h^(nu/2 - 1) exp(-s2 h / 2) in the density."""
        half = self.nu / 2
        return half * math.log(self.s2 / 2) - math.lgamma(half) if self.proper else 0.0

    def log_density(self, sigma: Array) -> Array:
        """The log density of sigma = h^(-1/2)."""
        constant = self.log_constant + math.log(2)
        return constant - (self.nu + 1) * np.log(sigma) - self.s2 / (2 * sigma * sigma)

    def draw(
        self,
        rng: np.random.Generator,
        count: float = 0,
        squares: float = 0,
        size: int | tuple[int, ...] | None = None,
    ) -> Array:
        """Draw sigma, given `count` normal errors with this sum of `squares`."""
        return np.sqrt((self.s2 + squares) / rng.chisquare(self.nu + count, size))

    def __repr__(self) -> str:
        return f"{self.s2:.4g} h ~ chi2({self.nu:g})" if self.proper else "p(h) = 1/h"
