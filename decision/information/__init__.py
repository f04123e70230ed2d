"""Listed options, and what more information would be worth before choosing among them."""

from decision.information.choice import Choice, choose
from decision.information.costs import CostEffectiveness
from decision.information.study import StudySize, study_size
from decision.information.value import evpi, evppi, evppi_table, evsi

__all__ = [
    "Choice",
    "CostEffectiveness",
    "StudySize",
    "choose",
    "evpi",
    "evppi",
    "evppi_table",
    "evsi",
    "study_size",
]
