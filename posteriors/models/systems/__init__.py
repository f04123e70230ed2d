"""Seemingly unrelated regressions."""

from posteriors.models.systems.fit import SURFit
from posteriors.models.systems.model import SUR

__all__ = ["SUR", "SURFit"]
