"""Ready-made models."""

from posteriors import priors
from posteriors.models.hierarchical import Hierarchical, HierarchicalFit
from posteriors.models.regression import (
    Autoregressive,
    Binary,
    Bracketed,
    Censored,
    Forecast,
    MarkovMixture,
    NormalMixture,
    OrderedProbit,
    Ordinal,
    Probit,
    Regression,
    RegressionFit,
    StudentT,
    Tobit,
)
from posteriors.models.states import FiniteStates, FiniteStatesFit, MarkovChain, MarkovChainFit
from posteriors.models.systems import SUR, SURFit

__all__ = [
    "SUR",
    "Autoregressive",
    "Binary",
    "Bracketed",
    "Censored",
    "FiniteStates",
    "FiniteStatesFit",
    "Forecast",
    "Hierarchical",
    "HierarchicalFit",
    "MarkovChain",
    "MarkovChainFit",
    "MarkovMixture",
    "NormalMixture",
    "OrderedProbit",
    "Ordinal",
    "Probit",
    "Regression",
    "RegressionFit",
    "SURFit",
    "StudentT",
    "Tobit",
    "priors",
]
