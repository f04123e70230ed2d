"""Hierarchical means and random coefficients."""

from posteriors.models.hierarchical.fit import HierarchicalFit
from posteriors.models.hierarchical.model import Hierarchical

__all__ = ["Hierarchical", "HierarchicalFit"]
