"""A fit for ArviZ, with the log likelihood of each observation."""

from typing import Any

import numpy as np

from posteriors.complete import Fit
from posteriors.formats.files import optional, require_memory
from posteriors.simulators.target import take

_MOST_TERMS = 2**20


def to_arviz(fit: Fit) -> Any:
    """See `Fit.to_arviz`."""
    xarray, size = optional("xarray", "netcdf"), fit.draws.sampling.size
    batch = {name: each.values for name, each in fit.draws.contents.variables.items()}
    count = fit.model.pointwise_log_likelihood(take(batch, slice(1))).shape[1]
    require_memory(
        8.0 * size * count,
        "a log likelihood for each observation and draw",
        "take fewer draws, or use fit.draws.to_arviz() for the parameters alone",
    )
    terms, width = np.empty((size, count)), _MOST_TERMS // count + 1
    for first in range(0, size, width):
        rows = slice(first, first + width)
        terms[rows] = fit.model.pointwise_log_likelihood(take(batch, rows))
    out = fit.draws.to_arviz()
    out["log_likelihood"] = xarray.Dataset(
        {"y": (("chain", "draw", "observation"), terms.reshape(fit.draws.n_chains, -1, count))},
        {"chain": out["posterior"]["chain"], "draw": out["posterior"]["draw"]},
    )
    return out
