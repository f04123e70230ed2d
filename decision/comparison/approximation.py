"""The normal distribution that a posterior approaches in large samples (Geweke 2005, 3.4)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from decision.comparison.estimate import classical_estimate, full_name, require_fit
from posteriors import Draws, Fit, InputError
from posteriors.arrays import Seed
from posteriors.errors import listing
from posteriors.simulators.chains import require_counts


def normal_approximation(fit: Fit, draws: int = 10_000, rng: Seed = None) -> Draws:
    """Draws from the normal with the classical estimate as its mean, and its covariance.

    Under regularity conditions every posterior tends to this, whatever the prior. The draws have
    the fit's names, so any decision can be made from both. They respect no bounds.

    >>> from posteriors import BetaBinomial
    >>> normal = normal_approximation(BetaBinomial(80, 100).sample(rng=1), rng=1)
    >>> normal.summary().loc["probability", ["mean", "sd"]].astype(float).round(2).tolist()
    [0.8, 0.04]
    """
    require_fit(fit, "normal_approximation")
    require_counts(draws=draws)
    estimate = classical_estimate(fit.model, fit)
    se = np.sqrt(estimate.cov.diagonal())
    if absent := estimate.values.index[np.isnan(se)].tolist():
        raise InputError(
            f"there is no normal approximation for {listing(absent)} (the classical estimate: "
            f"{estimate.remarks[absent[0]]}); use the posterior itself"
        )
    units = np.where(se > 0, se, 1)
    scores = np.random.default_rng(rng).multivariate_normal(
        np.zeros(len(se)), estimate.cov / np.outer(units, units), draws, check_valid="ignore"
    )
    return Draws(
        pd.DataFrame(estimate.values.to_numpy() + se * scores, columns=estimate.values.index)
    )


def plot_convergence(
    fit: Fit, name: str | None = None, sizes: Sequence[int] | None = None, rng: Seed = None
) -> Any:
    """Plot one parameter's posterior beside its normal approximation as the sample grows.

    Each panel refits the first so many observations under the same prior, and gives the largest
    gap between the two distribution functions. Gives the Figure.
    """
    from decision.comparison.plots import plot_approach

    require_fit(fit, "plot_convergence")
    name = full_name(name or fit.draws.names[0], fit.draws)
    if (axes := fit.draws[name].variable.axes).indexes:
        raise InputError(f"name one parameter to plot, such as {axes.names(name)[-1]!r}")
    count = len(fit.model.observed_data())
    if sizes is None:
        terms = next(iter(fit.contents.variables.values())).axes.size
        least = min(max(2 * terms + 2, math.isqrt(count) // 3), count)
        sizes = np.unique(np.geomspace(least, count, 4).round().astype(int)).tolist()
    if not len(sizes) or not all(isinstance(n, int | np.integer) and 0 < n <= count for n in sizes):
        raise InputError(
            f"sizes must be whole numbers of observations up to {count:,}, got {sizes}"
        )
    panels, generator = {}, np.random.default_rng(rng)
    for size in sizes:
        early = fit if size == count else fit.model.subset(np.arange(size)).sample(rng=generator)
        row = classical_estimate(early.model, early).table(0.95).reindex([name]).iloc[0]
        panels[size] = early.draws[name], row["classical"], row["classical_se"]
    return plot_approach(name, panels)
