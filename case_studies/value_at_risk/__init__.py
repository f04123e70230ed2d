"""How much could a holding lose? After Geweke (2005), sections 1.1.2 and 7.3.2."""

from case_studies.value_at_risk.command import command

__all__ = ["command"]
