"""Users' own models, and simulators for any log density."""

from posteriors.simulators.api import Laplace, acceptance, direct, importance, laplace, metropolis
from posteriors.simulators.blocks import MetropolisStep, gibbs
from posteriors.simulators.concentrate import concentrated
from posteriors.simulators.model import Model
from posteriors.supports import Ordered, PositiveDefinite, Probabilities, Real, Whole

__all__ = [
    "Laplace",
    "MetropolisStep",
    "Model",
    "Ordered",
    "PositiveDefinite",
    "Probabilities",
    "Real",
    "Whole",
    "acceptance",
    "concentrated",
    "direct",
    "gibbs",
    "importance",
    "laplace",
    "metropolis",
]
