"""Ready-made models."""

from posteriors import priors
from posteriors.models.conjugate import (
    BetaBinomial,
    ConjugateFit,
    DiscretePrior,
    GammaExponential,
    GammaPoisson,
    NormalGamma,
    NormalMean,
    UniformPareto,
)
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
from posteriors.models.returns import MultivariateReturns, ReturnsFit
from posteriors.models.states import FiniteStates, FiniteStatesFit, MarkovChain, MarkovChainFit
from posteriors.models.systems import SUR, SURFit

__all__ = [
    "SUR",
    "Autoregressive",
    "BetaBinomial",
    "Binary",
    "Bracketed",
    "Censored",
    "ConjugateFit",
    "DiscretePrior",
    "FiniteStates",
    "FiniteStatesFit",
    "Forecast",
    "GammaExponential",
    "GammaPoisson",
    "Hierarchical",
    "HierarchicalFit",
    "MarkovChain",
    "MarkovChainFit",
    "MarkovMixture",
    "MultivariateReturns",
    "NormalGamma",
    "NormalMean",
    "NormalMixture",
    "OrderedProbit",
    "Ordinal",
    "Probit",
    "Regression",
    "RegressionFit",
    "ReturnsFit",
    "SURFit",
    "StudentT",
    "Tobit",
    "UniformPareto",
    "priors",
]
