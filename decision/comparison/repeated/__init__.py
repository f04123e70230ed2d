"""How estimation rules fare in repeated samples (Michaud 2002, 7)."""

from decision.comparison.repeated.result import RiskFunction
from decision.comparison.repeated.simulation import risk_function

__all__ = ["RiskFunction", "risk_function"]
