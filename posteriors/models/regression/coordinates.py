"""Coordinates in which a regression's posterior is near normal, and has no units."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.linalg import full_root
from posteriors.models.regression.errors import StateErrors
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


class _CubeRoots(Support):
    """Rows of probabilities, by the cube roots of all but one: the diagonal, or else the last.

    The cube root of a small probability is nearly normal, where its log has a long tail.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape)
        self._free = np.eye(shape[-1])[-1 if len(shape) == 1 else slice(None)] == 0

    @property
    def size(self) -> int:
        return int(self._free.sum())

    def constrain(self, free: Array) -> tuple[Array, Array | float]:
        values = np.zeros((len(free), *self.shape))
        values[:, self._free] = free * free * free
        rest = 1 - values.sum(axis=-1).reshape(len(free), -1)
        values[:, ~self._free] = rest
        inside = (free > 0).all(axis=1) & (rest > 0).all(axis=1)
        values[~inside] = 1 / self.shape[-1]
        return values, np.where(inside, np.log(3 * free * free + 1e-300).sum(axis=1), -np.inf)

    def unconstrain(self, values: Array) -> Array:
        return np.cbrt(values[:, self._free])


class _FromFirstState(Transform):
    """Measure a mixture's intercept from its first state, not from the errors' mean.

    That mean bends with the states' probabilities. The change is a shear, with no Jacobian.
    """

    def __init__(self, supports: dict[str, Support], errors: StateErrors, constant: Any) -> None:
        super().__init__(supports)
        self._errors, self._constant = errors, 0.0 if constant is None else constant

    def _shifted(self, batch: Parameters, sign: int) -> dict[str, Array]:
        shares, means = self._errors.occupancy(batch[self._errors.chances]), batch["state_mean"]
        shift = sign * (np.vecdot(shares, means) - means[:, 0])
        coef = batch["coef"] + shift[:, None] * self._constant
        return {**batch, "coef": coef, "common_mean": batch["common_mean"] + shift}

    def constrain(self, free: Array) -> tuple[dict[str, Array], Array]:
        batch, log_jacobian = super().constrain(free)
        return self._shifted(batch, 1), log_jacobian

    def unconstrain(self, batch: Parameters, rng: np.random.Generator | None = None) -> Array:
        return super().unconstrain(self._shifted(batch, -1))


def coef_spread(model: Regression) -> Array:
    """The matrix that takes a change in the coefficients' coordinates to one in themselves."""
    return (model.scales.sigma or 1.0) * np.linalg.inv(full_root(model.covariates.root))


def standard_transform(model: Regression) -> Transform:
    """The model's parameters, measured from a rough fit in units of its errors."""
    supports, sigma = model.supports(), model.scales.sigma or 1.0
    supports["coef"] = _Standardised(supports["coef"], model.rough.coef, coef_spread(model))
    for name in supports.keys() & {model.errors.scale, *model.errors.lengths}:
        own, identity = supports[name], np.eye(supports[name].size)
        logged = isinstance(own, Real) and np.isfinite(own.lower).all()
        supports[name] = (
            _Standardised(own, math.log(sigma), identity)
            if logged
            else _Standardised(own, 0.0, sigma * identity)
        )
    if not isinstance(errors := model.errors, StateErrors):
        return Transform(supports)
    supports[errors.chances] = _CubeRoots(supports[errors.chances].shape)
    return _FromFirstState(supports, errors, model.prior.constant)
