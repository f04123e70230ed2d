"""Prior distributions. A spread is always named: `sd=`, `cov=` or `precision=`."""

from posteriors.priors.coefficients import (
    CoefficientPrior,
    Flat,
    Normal,
    NormalCoefficients,
    Zellner,
)
from posteriors.priors.precision import ScaledChiSquare

__all__ = [
    "CoefficientPrior",
    "Flat",
    "Normal",
    "NormalCoefficients",
    "ScaledChiSquare",
    "Zellner",
]
