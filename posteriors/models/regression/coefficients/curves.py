"""What a smooth curve does away from its knots, which no coefficient holds (Geweke 2005, 5.43)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.models.regression.coefficients.constrained import Confined

if TYPE_CHECKING:
    from posteriors.models.regression.model import Regression


def _curves(model: Regression) -> tuple:
    # A constraint holds for the expected curve, so straying from that could break it.
    return () if isinstance(model.prior.coef, Confined) else model.design.curves


def widen_rows(model: Regression, x: Array) -> Array:
    """Rows of covariates, with more columns for each curve's freedom between its knots."""
    extra = [term.curve.between(x[:, term.line]) for term in _curves(model)]
    return np.hstack([x, *extra]) if extra else x


def widen_draws(model: Regression, batch: Parameters, seed: int) -> Parameters:
    """A batch whose `coef` goes on to cover those columns. The data say nothing about them."""
    rng, extra = np.random.default_rng([seed, 1]), []
    for at, term in enumerate(_curves(model)):
        sd = batch["smooth_sd"][:, [at]] if "smooth_sd" in batch else term.curve.sds[0]
        extra.append(sd * rng.standard_normal((len(batch["coef"]), 2 * len(term.curve.knots) + 1)))
    return {**batch, "coef": np.hstack([batch["coef"], *extra])} if extra else batch
