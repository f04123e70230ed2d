"""Posterior draws, their accuracy, and the models and simulators that make them."""

from posteriors.accuracy import Estimate
from posteriors.checks import *  # noqa: F403
from posteriors.complete import CompleteModel, Fit
from posteriors.draws import Draws
from posteriors.errors import InputError
from posteriors.evidence import *  # noqa: F403
from posteriors.formats import *  # noqa: F403
from posteriors.models import *  # noqa: F403
from posteriors.parallel import cluster
from posteriors.prediction import Predictive
from posteriors.revision import *  # noqa: F403
from posteriors.simulators import *  # noqa: F403

__all__ = [
    "CompleteModel",
    "Draws",
    "Estimate",
    "Fit",
    "InputError",
    "Predictive",
    "cluster",
]
