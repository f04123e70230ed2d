"""Actions with many parts under constraints, and the objectives that portfolios need."""

from decision.constrained.convex import Convex
from decision.constrained.cvar import CVaR
from decision.constrained.payoff import ExponentialUtility, Linear, LogUtility, PowerUtility
from decision.constrained.simplex import Simplex

__all__ = [
    "CVaR",
    "Convex",
    "ExponentialUtility",
    "Linear",
    "LogUtility",
    "PowerUtility",
    "Simplex",
]
