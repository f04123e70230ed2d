"""Bayesian estimates and actions beside classical ones."""

from decision.comparison import (  # noqa: F401 (these register their estimators)
    conjugate,
    hierarchical,
    regression,
    states,
    systems,
)
from decision.comparison.estimate import classical_fit
from decision.comparison.plugging import PlugIn, plug_in
from decision.comparison.table import compare

__all__ = ["PlugIn", "classical_fit", "compare", "plug_in"]
