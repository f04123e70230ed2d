"""Posterior simulators for any log density."""

__all__: list[str] = []
