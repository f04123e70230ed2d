"""Posterior draws with their chains, weights, names and labels."""

from posteriors.draws.container import Draws
from posteriors.draws.variable import Variable

__all__ = ["Draws", "Variable"]
