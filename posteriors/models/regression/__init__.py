"""Regression from three parts: the coefficients' prior, the errors, and what is observed."""

from posteriors.models.regression.fit import RegressionFit
from posteriors.models.regression.model import Regression

__all__ = ["Regression", "RegressionFit"]
