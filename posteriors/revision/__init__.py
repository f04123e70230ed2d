"""New posteriors from old: other priors, classes of priors, and averages over models."""

from posteriors.revision.bounds import Bounds, moment_bounds
from posteriors.revision.pooling import Pool, pool
from posteriors.revision.reweighting import Reweighted, WeightsError, reweight

__all__ = ["Bounds", "Pool", "Reweighted", "WeightsError", "moment_bounds", "pool", "reweight"]
