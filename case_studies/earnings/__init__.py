"""What would a floor under earnings cost? After Geweke (2005), Examples 6.4.1, 8.3.1 and 8.3.3."""

from case_studies.earnings.command import command

__all__ = ["command"]
