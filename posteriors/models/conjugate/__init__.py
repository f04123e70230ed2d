"""Models whose posterior and evidence are known exactly (Geweke 2005, 2.3 and 3.2)."""

from posteriors.models.conjugate.base import ConjugateFit
from posteriors.models.conjugate.discrete import DiscretePrior
from posteriors.models.conjugate.families import (
    BetaBinomial,
    GammaExponential,
    GammaPoisson,
    UniformPareto,
)
from posteriors.models.conjugate.normal import NormalGamma, NormalMean

__all__ = [
    "BetaBinomial",
    "ConjugateFit",
    "DiscretePrior",
    "GammaExponential",
    "GammaPoisson",
    "NormalGamma",
    "NormalMean",
    "UniformPareto",
]
