"""What is seen of a regression's outcome."""

from posteriors.models.regression.observed.base import Exact, Observed
from posteriors.models.regression.observed.categories import Binary, Ordinal
from posteriors.models.regression.observed.limits import Bracketed, Censored

__all__ = ["Binary", "Bracketed", "Censored", "Exact", "Observed", "Ordinal"]
