"""Tests of simulators and of models."""

__all__: list[str] = []
