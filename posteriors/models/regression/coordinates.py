"""Free coordinates without units, so that a seed gives the same draws however data are scaled."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from posteriors.arrays import Array
from posteriors.linalg import full_root
from posteriors.supports import Real, Support, Transform

if TYPE_CHECKING:
    from posteriors.models.regression.model import Regression


class _Standardised(Support):
    """Another support, whose coordinates are ``centre + root @ free``."""

    def __init__(self, support: Support, centre: Array | float, root: Array) -> None:
        super().__init__(support.shape)
        self._support, self._centre = support, centre
        self._colour, self._whiten = root.T, np.linalg.inv(root).T
        self._log_volume = float(np.linalg.slogdet(root)[1])

    @property
    def size(self) -> int:
        return self._support.size

    def constrain(self, free: Array) -> tuple[Array, Array | float]:
        values, log_jacobian = self._support.constrain(self._centre + free @ self._colour)
        return values, log_jacobian + self._log_volume

    def unconstrain(self, values: Array) -> Array:
        return (self._support.unconstrain(values) - self._centre) @ self._whiten


def standard_transform(model: Regression) -> Transform:
    """The model's parameters, measured from a rough fit in units of its errors."""
    supports, sigma = model.supports(), model.scales.sigma or 1.0
    spread = sigma * np.linalg.inv(full_root(model.covariates.root))
    supports["coef"] = _Standardised(supports["coef"], model.rough_coef, spread)
    for name in supports.keys() & {model.errors.scale, *model.errors.lengths}:
        own, identity = supports[name], np.eye(supports[name].size)
        logged = isinstance(own, Real) and np.isfinite(own.lower).all()
        supports[name] = (
            _Standardised(own, math.log(sigma), identity)
            if logged
            else _Standardised(own, 0.0, sigma * identity)
        )
    return Transform(supports)
