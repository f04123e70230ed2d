"""One sweep through a regression's blocks, and where sweeps start."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.linalg import residuals_of
from posteriors.models.regression.grid import grid_step
from posteriors.priors import CrossProducts, NormalCoefficients
from posteriors.simulators.target import as_batch, log_posterior, take

if TYPE_CHECKING:
    from posteriors.models.regression.model import Regression


def starts(model: Regression, rng: np.random.Generator) -> list[Parameters]:
    """Points near a rough fit: one, or several where the errors may have several modes."""
    table, block, sigma = model.rough.table, model.prior.coef, model.scales.sigma or 1.0
    coef = model.rough.coef
    if isinstance(block, NormalCoefficients) and not model.observed.has_units:
        # Least squares on stand-ins can be wild where a tight prior or few rows should hold it.
        coef = block.draw(CrossProducts.of(table / sigma), coef, sigma, rng)
    shared = {"coef": block.start(coef), model.errors.scale: np.array(sigma)}
    shared |= model.observed.start(model.data)
    return [
        shared | dict(own) for own in model.errors.starts(residuals_of(table, coef), sigma, rng)
    ]


def sweep(model: Regression, point: Parameters, rng: np.random.Generator) -> Parameters:
    """Update every parameter. Latent variables are drawn afresh, so none is carried between."""
    point = take(model.expand(as_batch(point)), 0)
    table = model.likelihood.completed(point, rng)
    point = model.errors.sweep(point, table, len(model.x), model.prior, rng)
    if not model.observed.has_units:
        # Given the latent outcomes, cutpoints and the overall size of the coefficients are pinned
        # far more tightly than the data pin them, so these moves integrate those outcomes out.
        for position in range(len(point.get("cutpoint", ()))):
            point = _move(model, partial(_widen_gap, point, position), rng)
        point = _move(model, partial(_stretch, model, point), rng)
    return take(model.errors.relabel(model.expand(as_batch(point))), 0)


def sweeps(
    model: Regression, point: Parameters, count: int, rng: np.random.Generator
) -> list[Parameters]:
    """The points after each of `count` sweeps."""
    return [point := sweep(model, point, rng) for _ in range(count)]


def stack(points: list[Parameters]) -> dict[str, Array]:
    """Points as a batch."""
    return {name: np.array([point[name] for point in points]) for name in points[0]}


def _move(
    model: Regression, path: partial[tuple[Parameters, Array]], rng: np.random.Generator
) -> Parameters:
    """A grid step along `path`, which gives the batch at some offsets and the log Jacobians."""

    def log_density(offsets: Array) -> Array:
        batch, log_jacobian = path(offsets)
        return log_posterior(model, batch) + log_jacobian

    return take(path(np.array([grid_step(log_density, len(model.x), rng)]))[0], 0)


def _copies(point: Parameters, count: int) -> dict[str, Array]:
    return {name: values.repeat(count, axis=0) for name, values in as_batch(point).items()}


def _widen_gap(point: Parameters, position: int, offsets: Array) -> tuple[Parameters, Array]:
    batch, gap = _copies(point, len(offsets)), np.diff(point["cutpoint"], prepend=0)[position]
    batch["cutpoint"][:, position:] += gap * np.expm1(offsets)[:, None]
    return batch, offsets


def _stretch(model: Regression, point: Parameters, offsets: Array) -> tuple[Parameters, Array]:
    """Multiply all that is measured on the latent scale."""
    batch = _copies(point, len(offsets))
    for name in batch.keys() & {"coef", "cutpoint", *model.errors.lengths}:
        batch[name] = (batch[name].T * np.exp(offsets)).T
    count = np.count_nonzero(model.prior.own_coef(point)) + len(point.get("cutpoint", ()))
    supports = model.errors.supports() if model.errors.lengths else {}
    return batch, offsets * (count + sum(supports[name].size for name in model.errors.lengths))
