"""The errors of a regression."""

from posteriors.models.regression.errors.autoregressive import Autoregressive
from posteriors.models.regression.errors.base import Errors, IndependentErrors
from posteriors.models.regression.errors.independent import NormalErrors, StudentT
from posteriors.models.regression.errors.mixtures import MarkovMixture, NormalMixture
from posteriors.models.regression.errors.states import StateErrors

__all__ = [
    "Autoregressive",
    "Errors",
    "IndependentErrors",
    "MarkovMixture",
    "NormalErrors",
    "NormalMixture",
    "StateErrors",
    "StudentT",
]
