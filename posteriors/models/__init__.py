"""Ready-made models."""

from posteriors import priors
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

__all__ = [
    "Autoregressive",
    "Binary",
    "Bracketed",
    "Censored",
    "Forecast",
    "MarkovMixture",
    "NormalMixture",
    "OrderedProbit",
    "Ordinal",
    "Probit",
    "Regression",
    "RegressionFit",
    "StudentT",
    "Tobit",
    "priors",
]
