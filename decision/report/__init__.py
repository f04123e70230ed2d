"""A decision or a study, written up for someone who will not read code."""

from decision.report.page import Report, Section

__all__ = ["Report", "Section"]
