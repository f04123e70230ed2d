"""Bayesian estimates and actions beside classical ones."""

from decision.comparison import (  # noqa: F401 (these register their estimators)
    conjugate,
    hierarchical,
    regression,
    states,
    systems,
)
from decision.comparison.approximation import normal_approximation, plot_convergence
from decision.comparison.estimate import classical_fit
from decision.comparison.plots import plot_comparison
from decision.comparison.plugging import PlugIn, plug_in
from decision.comparison.repeated import RiskFunction, risk_function
from decision.comparison.table import compare

__all__ = [
    "PlugIn",
    "RiskFunction",
    "classical_fit",
    "compare",
    "normal_approximation",
    "plot_comparison",
    "plot_convergence",
    "plug_in",
    "risk_function",
]
