"""Losses, and the actions that minimise their simulated risk."""

from decision.actions import Choices, Integers, Interval
from decision.api import bayes_action, expected_loss
from decision.comparison import *  # noqa: F403
from decision.constrained import *  # noqa: F403
from decision.information import *  # noqa: F403
from decision.losses import Absolute, Linex, LinLin, Loss, Quadratic, Threshold, Utility, ZeroOne
from decision.model_choice import ModelChoice, choose_model
from decision.report import Report, Section
from decision.result import Decision
from decision.sensitivity import *  # noqa: F403
from decision.sets import *  # noqa: F403
from decision.tail import *  # noqa: F403

__all__ = [
    "Absolute",
    "Choices",
    "Decision",
    "Integers",
    "Interval",
    "LinLin",
    "Linex",
    "Loss",
    "ModelChoice",
    "Quadratic",
    "Report",
    "Section",
    "Threshold",
    "Utility",
    "ZeroOne",
    "bayes_action",
    "choose_model",
    "expected_loss",
]
