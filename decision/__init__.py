"""Losses, and the actions that minimise their simulated risk."""

from decision.comparison import *  # noqa: F403
