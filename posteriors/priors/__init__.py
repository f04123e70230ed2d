"""Prior distributions. A spread is always named: `sd=`, `cov=` or `precision=`."""

from posteriors.priors.blocks import (
    CoefficientPrior,
    Coefficients,
    Covariates,
    CrossProducts,
    NormalCoefficients,
)
from posteriors.priors.coefficients import Flat, Normal, Zellner
from posteriors.priors.dirichlet import Dirichlet
from posteriors.priors.families import Beta, Gamma, Jeffreys, Pareto
from posteriors.priors.layered import Constrained, Selection
from posteriors.priors.precision import ScaledChiSquare
from posteriors.priors.spreads import HalfT, Wishart

__all__ = [
    "Beta",
    "CoefficientPrior",
    "Coefficients",
    "Constrained",
    "Covariates",
    "CrossProducts",
    "Dirichlet",
    "Flat",
    "Gamma",
    "HalfT",
    "Jeffreys",
    "Normal",
    "NormalCoefficients",
    "Pareto",
    "ScaledChiSquare",
    "Selection",
    "Wishart",
    "Zellner",
]
