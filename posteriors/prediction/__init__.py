"""Predictive distributions that keep their exact form given each posterior draw."""

from posteriors.prediction.conditional import Conditional, ConditionalNormal
from posteriors.prediction.predictive import Predictive

__all__ = ["Conditional", "ConditionalNormal", "Predictive"]
