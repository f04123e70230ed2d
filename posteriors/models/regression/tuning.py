"""Fit a proposal by importance sampling, adding components where the weights are largest.

A regression's likelihood is so cheap in batches that thousands of weighted candidates cost less
than a few dozen steps of a chain. The scheme follows Hoogerheide, Opschoor and van Dijk (2012).
"""

import math
from typing import NamedTuple

import numpy as np

from posteriors.accuracy import Sampling
from posteriors.arrays import Array
from posteriors.simulators.maps import Component
from posteriors.simulators.proposals import Proposal
from posteriors.simulators.target import Target

_MOST_ROUNDS, _MOST_COMPONENTS, _FITTED_ROWS = 20, 12, 5000
ATTEMPTS, POOR_RNE = 3, 0.1  # a run less efficient than this becomes warm-up for the next
_USELESS = 400  # independence steps for each effective draw


class Tuned(NamedTuple):
    """A proposal, the independence steps it takes for one effective draw, and posterior points."""

    proposal: Proposal
    steps: float
    points: Array


def tune(
    target: Target,
    proposal: Proposal,
    draws: int,
    rng: np.random.Generator,
    visited: Array | None,
    enough: float,
) -> Tuned | None:
    """Improve a proposal for as long as that pays, for a run of so many `draws`.

    `visited` are points from an earlier run, and `enough` steps for an effective draw need no
    improving. Gives None if the proposal stays useless.
    """
    size = target.transform.size
    pool: list[tuple[Array, Array]] = []
    known = []
    if visited is not None:
        points, counts = np.unique(visited, axis=0, return_counts=True)
        known.append((points, counts * (_FITTED_ROWS / len(visited))))
    recent, spent = [1.0 if visited is None else 30.0], 0
    for done in range(_MOST_ROUNDS):
        if used := known + pool[-6:]:
            points, weights = (np.concatenate(part) for part in zip(*used, strict=True))
            proposal = _refit(proposal, points, weights, recent[-1] > 2 and done != 1, rng)
        points = proposal.simulate(int((500 + 50 * size) * np.clip(recent[-1] / 3, 1, 4)), rng)
        logs = target(points) - proposal.log_density(points)
        if not (possible := np.isfinite(logs)).any():
            return None
        weights = np.exp(np.where(possible, logs - logs[possible].max(), -np.inf))
        recent.append(steps_per_draw(weights))
        pool.append((points[possible], _trimmed(weights[possible], size)))
        steps, spent = max(recent[-2:] if done > 1 or known else recent[-1:]), spent + len(points)
        if steps < enough or done + 2 > 4 * math.log2(steps) or spent > (draws + 1000) * steps:
            break
    if min(recent[1:][-3:]) > _USELESS:
        return None
    return Tuned(proposal, steps, rng.choice(points, 64, p=weights / weights.sum()))


def steps_per_draw(weights: Array) -> float:
    """A chain leaves x with probability a(x) = E min(1, w / w(x)); this is E (2 / a - 1)."""
    ordered = np.sort(weights[weights > 0])
    leaving = ordered.cumsum() / ordered + np.arange(len(ordered))[::-1]
    return float(np.average(2 * len(weights) / leaving - 1, weights=ordered))


def efficiency(free: Array, layout: Sampling) -> float:
    """The effective draws for each draw, in the slowest coordinate."""
    return min(x.var() / (layout.size * layout.nse(x) ** 2 or np.inf) for x in free.T.copy())


def _trimmed(weights: Array, size: int) -> Array:
    """Weights with the few largest held down, scaled to sum to their effective number."""
    held = np.minimum(weights, np.sort(weights)[-min(size + 5, len(weights))] + 1e-100)
    held /= held.max()
    return held * (held.sum() / (held @ held))


def _refit(
    proposal: Proposal, points: Array, weights: Array, grow: bool, rng: np.random.Generator
) -> Proposal:
    """Steps of weighted EM, with one more component if asked and if the points can support it."""
    total, size = weights.sum(), points.shape[1]
    if len(points) > (rows := max(_FITTED_ROWS, 100 * size)):
        chances = np.minimum(weights * (rows / total), 1)
        kept = rng.random(len(points)) < chances
        points, weights = points[kept], weights[kept] / chances[kept]
    weights = weights * (min(total, weights.sum() ** 2 / (weights @ weights)) / weights.sum())
    old, shares = list(proposal.components), proposal.shares
    if grow and len(old) < weights.sum() / (8 * size):
        old, shares = _grown(old, shares, points, weights, rng)
    new = old
    for _ in range(3 if len(old) > 1 else 1):
        terms = _log_terms(new, shares, points)
        owned = np.exp(terms - terms.max(axis=0))
        owned *= weights / owned.sum(axis=0)
        new = [_moved(each, points, own) for each, own in zip(old, owned, strict=True)]
        shares = owned.sum(axis=1) / weights.sum() + 1e-12
    kept = np.flatnonzero(shares > 0.0005)
    shares = shares[kept] ** 0.5  # a rare region holds a chain longest, so it is offered more
    return Proposal(tuple(new[each] for each in kept), shares / shares.sum())


def _grown(
    old: list[Component], shares: Array, points: Array, weights: Array, rng: np.random.Generator
) -> tuple[list[Component], Array]:
    """Add a component at a point that the others explain badly, dropping the least needed."""
    terms = _log_terms(old, shares, points)
    heights = np.logaddexp.reduce(terms)
    seed = np.argmax(np.log(weights + 1e-300) - 0.7 * heights + rng.gumbel(size=len(points)))
    nearest = old[terms[:, seed].argmax()]
    if len(old) == _MOST_COMPONENTS:
        need = (np.minimum(1 / (1 - np.exp(terms - heights) + 1e-12), 1e3) - 1) @ weights
        kept = np.flatnonzero(need > need.min())
        old, shares = [old[each] for each in kept], shares[kept]
    new = Component(0.8 * points[seed] + 0.2 * nearest.centre, nearest.root)
    return [*old, new], np.append(shares, 0.05)


def _log_terms(components: list[Component], shares: Array, points: Array) -> Array:
    return np.log(shares)[:, None] + [each.log_density(points) for each in components]


def _moved(old: Component, points: Array, weights: Array) -> Component:
    """The weighted mean and covariance, the latter shrunk towards the old by its sampling error."""
    if (total := weights.sum()) < 2:
        return old
    white, size = old.pull(points)[0], points.shape[1]
    mean = weights @ white / total
    white -= mean
    cov = (white.T * (weights / total)) @ white
    total = min(total, total**2 / (weights @ weights))
    level = (np.trace(cov) * total + size) / (size * (total + 1))
    change = cov - level * np.eye(size)
    noise = level**2 * size * (size + 1) / total
    trust = np.clip(1 - noise / ((change**2).sum() + 1e-300), 0, total / (total + size))
    root = np.linalg.cholesky(level * np.eye(size) + trust * change)
    return Component(old.centre + old.root @ mean, old.root @ root)
