"""Regression from three parts: the coefficients' prior, the errors, and what is observed."""

from posteriors.models.regression.errors import (
    Autoregressive,
    MarkovMixture,
    NormalMixture,
    StudentT,
)
from posteriors.models.regression.fit import RegressionFit
from posteriors.models.regression.forecast import Forecast
from posteriors.models.regression.model import Regression
from posteriors.models.regression.observed import Binary, Bracketed, Censored, Ordinal
from posteriors.models.regression.shorthands import OrderedProbit, Probit, Tobit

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
]
