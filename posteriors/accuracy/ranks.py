"""Rank-normalised effective sample sizes and R-hat (Vehtari et al. 2021), with weights."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from posteriors.accuracy.autocorrelation import split, split_r_hat
from posteriors.accuracy.sampling import Sampling
from posteriors.arrays import Array


class RankDiagnostics(NamedTuple):
    """The diagnostics of one scalar variable."""

    ess_bulk: float
    ess_tail: float
    r_hat: float


def rank_diagnostics(values: Array, tails: tuple[float, float], rows: Sampling) -> RankDiagnostics:
    """Diagnose finite `values`, whose 5% and 95% quantiles are `tails`."""
    if rows.exact or rows.n_draws < 8:
        return RankDiagnostics(np.nan, np.nan, np.nan)
    if rows.n_draws % 2:  # the middle draw belongs to neither half of its chain
        kept = split(np.arange(rows.size).reshape(rows.n_chains, -1)).ravel()
        logs = None if rows.log_weights is None else rows.log_weights[kept]
        values, rows = values[kept], replace(rows, n_draws=rows.n_draws - 1, log_weights=logs)
    order = np.argsort(values)
    ordered = values[order]
    if ordered[0] == ordered[-1]:
        return RankDiagnostics(rows.size, rows.size, np.nan)
    bulk, bulk_r_hat = _effective_size(_normal_scores(ordered, order, rows), rows)
    tail = min(_effective_size(values <= edge, rows)[0] for edge in tails)

    # Distances from the median fall and then rise: two runs, which a stable sort merges.
    distances = np.abs(ordered - (ordered[rows.size // 2 - 1] + ordered[rows.size // 2]) / 2)
    merge = np.argsort(distances, kind="stable")
    folded = rows.terms(_normal_scores(distances[merge], order[merge], rows))
    means = folded.reshape(2 * rows.n_chains, -1).mean(axis=1)
    return RankDiagnostics(
        bulk, tail, max(bulk_r_hat, split_r_hat(means, float(folded @ folded), rows.size))
    )


def _effective_size(series: Array, rows: Sampling) -> tuple[float, float]:
    measure = rows.measure(series)
    variance, r_hat, _ = measure.mixing
    return measure.variance / variance if variance else rows.size, r_hat


@lru_cache(maxsize=1)
def _untied_scores(size: int) -> Array:
    return ndtri((np.arange(size) + 5 / 8) / (size + 1 / 4))


def _normal_scores(ordered: Array, order: Array, rows: Sampling) -> Array:
    """Replace values, given sorted and with the rows they came from, by normal quantiles."""
    scores = np.empty(rows.size)
    changes = ordered[1:] != ordered[:-1]
    if rows.weights is None and changes.all():
        scores[order] = _untied_scores(rows.size)
        return scores
    edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [rows.size]])
    mass = edges
    if rows.weights is not None:
        mass = np.concatenate([[0], np.cumsum(rows.weights[order])])[edges] * rows.size
    middles = (mass[:-1] + mass[1:]) / 2
    scores[order] = np.repeat(ndtri((middles + 1 / 8) / (rows.size + 1 / 4)), np.diff(edges))
    return scores
