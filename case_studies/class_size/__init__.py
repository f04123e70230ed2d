"""How many students should a district have for each teacher? After Geweke (2005), section 5.1."""

from case_studies.class_size.command import command

__all__ = ["command"]
