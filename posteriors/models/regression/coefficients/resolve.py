"""From the priors that a user states, and any smooth terms, to a regression's whole prior."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from posteriors.errors import InputError
from posteriors.models.regression.coefficients.constrained import constrain
from posteriors.models.regression.coefficients.selection import select
from posteriors.models.regression.coefficients.smoothness import smoothness_prior
from posteriors.models.regression.prior import RegressionPrior, normal_prior, resolve_prior
from posteriors.priors import (
    Coefficients,
    Constrained,
    Flat,
    NormalCoefficients,
    ScaledChiSquare,
    Selection,
)

if TYPE_CHECKING:
    from posteriors.models.regression.model import Regression


def resolve_whole_prior(
    model: Regression, coef: Any, precision: ScaledChiSquare | None, others: tuple[str, ...]
) -> RegressionPrior:
    """As `resolve_prior`, for any prior on the coefficients."""
    covariates, scales, curves = model.covariates, model.scales, model.design.curves
    resolved = isinstance(coef, Coefficients) and coef.terms == model.terms
    if resolved or not (curves or isinstance(coef, Constrained | Selection)):
        return resolve_prior(coef, precision, covariates, scales, others)
    base = coef.base if isinstance(coef, Constrained | Selection) else coef
    block = (
        smoothness_prior(base, curves, covariates, scales)
        if curves
        else normal_prior(base, covariates, scales)
    )
    if isinstance(coef, Constrained | Selection):
        if not isinstance(block, NormalCoefficients):
            raise InputError(
                f"with {type(coef).__name__}, give each curve one sd, as in smooth(x, sd=1); a fit "
                "without that prior reports a fitting value as smooth_sd"
            )
        block = (
            constrain(coef, block, model)
            if isinstance(coef, Constrained)
            else select(coef, block, model)
        )
    if isinstance(base, Flat) and precision is None and scales.sigma is not None:
        precision = ScaledChiSquare(s2=0, nu=0)
    prior = resolve_prior(block, precision, covariates, scales, others)
    scaled = base is None or not all(term.curve.sds for term in curves)
    return replace(prior, defaults=("coef",) * scaled + prior.defaults)
