"""Bayesian estimates beside classical ones."""

from decision.comparison.classical import compare

__all__ = ["compare"]
