"""Prior distributions. A spread is always named: `sd=`, `cov=` or `precision=`."""

from posteriors.priors.blocks import (
    CoefficientPrior,
    Coefficients,
    Covariates,
    CrossProducts,
    NormalCoefficients,
)
from posteriors.priors.coefficients import Flat, Normal, Zellner
from posteriors.priors.precision import ScaledChiSquare

__all__ = [
    "CoefficientPrior",
    "Coefficients",
    "Covariates",
    "CrossProducts",
    "Flat",
    "Normal",
    "NormalCoefficients",
    "ScaledChiSquare",
    "Zellner",
]
