"""Where Bayes beats the classical estimate in repeated samples, and where it loses."""

from case_studies.classical_vs_bayes.command import command

__all__ = ["command"]
