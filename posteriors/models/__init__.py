"""Ready-made models."""

from posteriors import priors
from posteriors.models.regression import Regression, RegressionFit

__all__ = ["Regression", "RegressionFit", "priors"]
