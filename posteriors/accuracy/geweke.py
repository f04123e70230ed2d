"""Geweke's tapered standard error and his tests of convergence (Geweke 2005, 4.7)."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from posteriors.accuracy.autocorrelation import autocovariances, mixing
from posteriors.accuracy.sampling import Sampling
from posteriors.arrays import Array
from posteriors.errors import InputError, require_probability


class PartialMeans(NamedTuple):
    """Whether the mean is the same along the chains."""

    z: float  # the first tenth against the last half
    chi2: float  # the separated partial means statistic
    p_value: float  # of chi2


def tapered_nse(series: Array, rows: Sampling, taper: float) -> float:
    """The NSE of the mean from a triangular window over a fraction `taper` of the lags (4.46)."""
    require_probability("taper", taper)
    lags = max(round(taper * rows.n_draws), 1)
    terms = rows.terms(series).reshape(rows.n_chains, -1)
    covariance = np.fromiter(autocovariances(terms), float, lags)
    return math.sqrt((2 * covariance @ (1 - np.arange(lags) / lags) - covariance[0]) / rows.size)


def partial_means(series: Array, rows: Sampling, parts: int) -> PartialMeans:
    """Cut each chain into 2 `parts` pieces and compare the means of every second one (4.48)."""
    if parts < 2 or rows.n_draws < 20 * parts:
        raise InputError(
            f"the partial means test needs at least 2 parts and 20 draws a chain for each; got "
            f"{parts} part(s) and {rows.n_draws} draws"
        )
    chains = rows.terms(series).reshape(rows.n_chains, -1)
    early, late = _mean(chains[:, : rows.n_draws // 10]), _mean(chains[:, rows.n_draws // 2 :])
    pieces = np.array_split(chains, 2 * parts, axis=1)[1::2]
    means, variances = np.array([_mean(piece) for piece in pieces]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        z = np.float64(early[0] - late[0]) / math.sqrt(early[1] + late[1])
        # The quadratic form in successive differences is the spread about the pooled mean.
        pooled = (means / variances).sum() / (1 / variances).sum()
        chi2 = ((means - pooled) ** 2 / variances).sum()
    return PartialMeans(float(z), float(chi2), float(chdtrc(parts - 1, chi2)))


def _mean(chains: Array) -> tuple[float, float]:
    centred = chains - chains.mean()
    return float(chains.mean()), mixing(centred, float(np.vdot(centred, centred))).variance
