"""The classical estimates of the probabilities of states, and of moves between them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from decision.comparison.estimate import Classical, classical_estimate
from posteriors import Fit, InputError
from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.models import FiniteStates, FiniteStatesFit, MarkovChain, MarkovChainFit
from posteriors.models.states.dynamics import dynamics

_MOST_PROBABILITIES = 3000


@classical_estimate.register
def _(model: FiniteStates, fit: FiniteStatesFit) -> Classical:
    return _frequencies(fit, {"probability": model.counts.to_numpy()})


@classical_estimate.register
def _(model: MarkovChain, fit: MarkovChainFit) -> Classical:
    from decision.comparison.likelihood import maximum_likelihood

    possible = model.prior.to_numpy() > 0
    if not model.conjugate:

        def report(batch: Parameters) -> Parameters:
            return {**batch, **dynamics(batch["transition"], possible)[0]}

        return maximum_likelihood(fit, model, report)
    tables = {"transition": model.counts.moves[1], "initial": model.counts.first}
    return _with_dynamics(fit, _frequencies(fit, tables))


def _frequencies(fit: Fit, tables: Mapping[str, Array]) -> Classical:
    """Shares of each row of counts, with Clopper and Pearson's intervals."""
    from scipy.linalg import block_diag
    from statsmodels.stats.proportion import proportion_confint

    variables, supports = fit.contents.variables, fit.model.supports()
    names = [each for name in tables for each in variables[name].axes.names(name)]
    if len(names) > _MOST_PROBABILITIES:
        raise InputError(
            f"compare takes up to {_MOST_PROBABILITIES:,} probabilities, got {len(names):,}; merge "
            "some states"
        )
    counts = np.vstack(list(tables.values()))
    possible = np.vstack([supports[name].possible for name in tables])  # type: ignore[attr-defined]
    fixed = ~possible | (possible.sum(axis=1, keepdims=True) == 1)
    totals = np.broadcast_to(counts.sum(axis=1, keepdims=True), counts.shape)
    with np.errstate(invalid="ignore"):
        shares = np.where(fixed, possible, counts / totals)
        blocks = [
            (np.diag(p) - np.outer(p, p)) / max(n, 1)
            for p, n in zip(shares, totals[:, 0], strict=True)
        ]

    def interval(count: int, total: int, level: float) -> tuple[float, float]:
        return proportion_confint(count, total, 1 - level, "beta")

    cells = zip(names, counts.flat, totals.flat, fixed.flat, strict=True)
    exact = {name: partial(interval, k, n) for name, k, n, known in cells if n and not known}
    values = pd.Series(shares.ravel(), names)
    remarks = dict.fromkeys(values.index[values.isna()], "no move from this state was seen")
    return Classical(
        "relative frequencies", values, block_diag(*blocks), exact=exact, remarks=remarks
    )


def _with_dynamics(fit: MarkovChainFit, estimate: Classical) -> Classical:
    """Add what the estimated transition matrix implies, with errors by the delta method."""
    m, variables = len(fit.model.states), fit.contents.variables
    derived = [name for name in variables if name not in fit.model.supports()]
    names = [each for name in derived for each in variables[name].axes.names(name)]
    matrix = estimate.values.to_numpy()[: m * m]
    slopes = np.full((len(estimate.values), len(names)), np.nan)
    values = np.full(len(names), np.nan)
    if np.isfinite(matrix).all():
        steps = 1e-7 * np.diag(matrix > 0)
        nudged = np.vstack([matrix, matrix + steps]).reshape(-1, m, m)
        made = dynamics(nudged / nudged.sum(axis=2, keepdims=True), nudged[0] > 0)[0]
        if list(made) == derived:
            table = np.column_stack(list(made.values()))
            values = np.where(np.isfinite(table[0]), table[0], np.nan)
            slopes = np.vstack([(table[1:] - values) * 1e7, np.zeros((m, len(names)))])
    across = estimate.cov @ slopes
    cov = np.block([[estimate.cov, across], [across.T, slopes.T @ across]])
    cov[np.diag_indices_from(cov)] = cov.diagonal().clip(0)
    absent = dict.fromkeys(np.array(names)[np.isnan(values)].tolist(), "the frequencies imply none")
    both = pd.concat([estimate.values, pd.Series(values, names)])
    return replace(estimate, values=both, cov=cov, remarks={**estimate.remarks, **absent})
