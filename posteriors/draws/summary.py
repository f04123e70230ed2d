"""The table that describes every element of some draws."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from posteriors.accuracy import Sampling, geweke
from posteriors.accuracy.ranks import rank_diagnostics
from posteriors.arrays import Array
from posteriors.draws.convert import Contents
from posteriors.draws.marginal import Sampled
from posteriors.errors import require_probability
from posteriors.parallel import Progress


def summarise(
    contents: Contents, quantiles: Sequence[float], taper: float | None, partial_means: int | None
) -> pd.DataFrame:
    """One row for each element; see `Draws.summary`."""
    for q in quantiles:
        require_probability("each quantile", q)
    sampling = contents.sampling
    records = []
    variables = contents.variables
    names = [name for base, each in variables.items() for name in each.axes.names(base)]
    with Progress(len(names), "Summarising") as progress:
        for column in chain.from_iterable(each.columns() for each in variables.values()):
            progress.advance()
            if column.dtype.kind not in "biuf":
                records.append({"note": "Not real numbers."})
            elif bad := len(column) - np.count_nonzero(np.isfinite(column)):
                records.append({"note": f"{bad:,} NaN or infinite value(s)."})
            else:
                values = column.astype(float, copy=False)
                record = _describe(values, sampling, quantiles)
                if taper is not None:
                    record["nse_tapered"] = geweke.tapered_nse(values, sampling, taper)
                if partial_means is not None:
                    record |= geweke.partial_means(values, sampling, partial_means)._asdict()
                records.append(record)
    table = pd.DataFrame(records, index=names)
    if "note" in table:
        table["note"] = table.pop("note").fillna("")
    return table


def _describe(values: Array, sampling: Sampling, quantiles: Sequence[float]) -> dict:
    marginal = Sampled(values, sampling)
    mean = marginal.mean()
    deviations = values - mean.value
    variance = sampling.mean(deviations * deviations)
    if not sampling.exact:
        size = sampling.weighted_size
        variance = variance * size / (size - 1) if size > 1 else math.nan
    record = {"mean": mean.value, "sd": math.sqrt(variance)}
    record |= {f"{100 * q:g}%": marginal.at(q) for q in quantiles}
    record |= {"nse": mean.nse if mean.reliable else sampling.nse(values), "rne": mean.rne}
    # Stan and ArviZ interpolate the edges of the tails, which can leave one draw fewer inside.
    edges = [marginal.at(q) for q in (0.05, 0.95)]
    if sampling.weights is None:
        edges = [marginal.ordered[0][int(q * (sampling.size - 1))] for q in (0.05, 0.95)]
    record |= rank_diagnostics(values, (edges[0], edges[1]), sampling)._asdict()
    if not mean.reliable:
        record["note"] = "NSE not reliable. " + mean.doubts[0].partition(". ")[0] + "."
    return record
