"""Coefficient blocks beyond the normal: constrained, selected and smooth."""

from posteriors.models.regression.coefficients.resolve import resolve_whole_prior

__all__ = ["resolve_whole_prior"]
