"""What an action costs in each outcome. Losses declare what they know; optimisers choose."""

from decision.losses.base import Loss, Utility, as_loss
from decision.losses.estimation import Absolute, Linex, LinLin, Quadratic
from decision.losses.threshold import Threshold
from decision.losses.zero_one import ZeroOne

__all__ = [
    "Absolute",
    "LinLin",
    "Linex",
    "Loss",
    "Quadratic",
    "Threshold",
    "Utility",
    "ZeroOne",
    "as_loss",
]
