"""How exact a simulated figure is. `Sampling.estimate` is the one standard error routine."""

from posteriors.accuracy.estimate import Estimate
from posteriors.accuracy.sampling import Sampling

__all__ = ["Estimate", "Sampling"]
