"""What would change a decision: other models, other priors and other costs."""

from decision.sensitivity.alternatives import Alternatives, decide_under
from decision.sensitivity.robust import Robustness, overturning_ratio, robustness
from decision.sensitivity.sweeps import Sweep, break_even, sweep

__all__ = [
    "Alternatives",
    "Robustness",
    "Sweep",
    "break_even",
    "decide_under",
    "overturning_ratio",
    "robustness",
    "sweep",
]
