"""The mean of some targets given some variables, by adaptive regression splines.

This is in the manner of Friedman's (1991) MARS. A term is kept only if it stands out from noise,
as measured with the draws' chains and weights.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from decision.information.basis import Basis, Term
from decision.information.stepwise import Stepwise
from posteriors.accuracy import Sampling
from posteriors.arrays import Array

_FOLDS = 5
_BLOCK_ROWS = 4096
_MOST_ROUNDS = 5
_MOST_TERMS = 100
_MOST_NEW = 40
_PROMISING = 6.0  # the squared t statistic, taken alone, that earns a product a proper test
_PROGRESS = 15.0  # the same for a whole round, below which another is not tried
_FAR = 40.0  # a value this many times the usual size shows a long tail


class Fitted(NamedTuple):
    """Fitted values of shape (targets, rows): from all rows, and without each row's own fold."""

    inside: Array
    outside: Array
    terms: int


def conditional_means(
    variables: Array, targets: Array, sampling: Sampling, enough: Callable[[Array], bool]
) -> Fitted:
    """Regress each target on the variables. Both have rows last, and none is constant.

    The search for terms ends early if `enough` holds of the fitted values.
    """
    basis = Basis(variables, sampling)
    sizes = np.abs(targets[:, :: max(sampling.size // 1001, 1) | 1])
    usual = np.array([[np.median(row[row > 0]) if row.any() else np.inf] for row in sizes])
    if np.all(np.maximum(targets.max(axis=1), -targets.min(axis=1)) < _FAR * usual[:, 0]):
        return _Regression(basis, targets, sampling).fit(enough)
    # Least squares spends itself on a long tail, though only values near zero sway a choice.
    # Weights that depend on the variables alone move the effort and leave the mean what it was.
    pilot = _Regression(basis, np.arcsinh(targets / usual), sampling).fit(enough, rounds=2).inside
    logs = -np.log1p((np.sinh(np.abs(pilot).max(axis=0).clip(max=30)) / 3) ** 2)
    logs += 0 if sampling.log_weights is None else sampling.log_weights
    return _Regression(basis, targets, replace(sampling, log_weights=logs)).fit(enough)


class _Regression:
    def __init__(self, basis: Basis, targets: Array, sampling: Sampling) -> None:
        self._basis, self._sampling = basis, sampling
        self._means = np.array([sampling.mean(row) for row in targets])[:, None]
        self._targets = targets - self._means
        # Folds are runs of rows, so that a chain's neighbours are left out together.
        self._each = -(-sampling.size // (_FOLDS * _BLOCK_ROWS))
        edges = np.linspace(0, sampling.size, _FOLDS * self._each + 1).astype(int).tolist()
        self._places = [slice(*ends) for ends in pairwise(edges)]

    def fit(self, enough: Callable[[Array], bool], rounds: int = _MOST_ROUNDS) -> Fitted:
        """Select among single variables, then among products while any look promising."""
        basis, residuals = self._basis, self._targets
        before = np.full(len(residuals), np.inf)
        others, tried, seen = basis.bends, len(basis.bends), set[Term]()
        most = int(min(_MOST_TERMS, self._sampling.weighted_size / 20))
        for remaining in reversed(range(rounds)):
            terms, noise = [(), *basis.linear, *others], self._noise(residuals)
            products = self._products(terms)
            kept = Stepwise(products.sum(axis=0), len(basis.linear), noise).select(tried, most)
            chosen = [terms[position] for position in kept]
            wanted = np.r_[kept, len(terms) : len(terms) + len(noise)]
            fitted = self._predict(chosen, products[:, wanted][:, :, wanted])
            if not remaining or len(basis.linear) == 1 or enough(fitted.inside):
                break
            residuals = self._targets + self._means - fitted.inside
            spreads = np.array([self._sampling.mean(row * row) for row in residuals])
            if np.all(before - spreads < _PROGRESS * noise * spreads):
                break
            before, scaled = spreads, residuals / np.sqrt(spreads * noise + 1e-300)[:, None]
            new, count = self._promising(chosen[1:], scaled, seen)
            if not new:
                break
            seen.update(new)
            # Bends get another hearing, now that products may take up what looked like noise.
            held = [term for term in chosen if len(term) > 1]
            bends = (
                basis.bends if len(basis.bends) < 64 else [t for t in chosen if t in basis.bends]
            )
            others, tried = [*bends, *held, *new], len(basis.bends) + count
        return fitted

    def _noise(self, residuals: Array) -> Array:
        """For residuals times a typical term: the variance of their mean over that of one row."""
        sampling, pulls = self._sampling, residuals * self._basis.typical
        spreads = np.array([sampling.mean(row * row) - sampling.mean(row) ** 2 for row in pulls])
        errors = np.array([sampling.nse(row) ** 2 for row in pulls])
        ratios = np.divide(errors, spreads, out=np.zeros(len(errors)), where=spreads > 0)
        return np.maximum(ratios, 1 / sampling.weighted_size)

    def _products(self, terms: list[Term]) -> Array:
        """Each fold's weighted cross-products of the terms and the targets."""
        count, weights = len(terms), self._sampling.weights
        products = np.zeros((_FOLDS, *[count + len(self._targets)] * 2))
        for index, block in enumerate(self._basis.blocks(terms, self._places)):
            place, fold = self._places[index], products[index // self._each]
            targets = self._targets[:, place]
            if weights is not None:
                block *= (roots := np.sqrt(weights[place]))
                targets = targets * roots
            fold[:count, :count] += block @ block.T
            fold[:count, count:] += block @ targets.T
            fold[count:, count:] += targets @ targets.T
        products[:, count:, :count] = products[:, :count, count:].mT
        return products

    def _predict(self, terms: list[Term], products: Array) -> Fitted:
        count, total = len(terms), products.sum(axis=0)
        systems = np.concatenate([total[None], total - products])
        # A term seen in one fold alone has nothing to go on without it.
        ridge = 1e-13 * np.diag(total.diagonal()[:count])
        slopes = np.linalg.solve(systems[:, :count, :count] + ridge, systems[:, :count, count:]).mT
        inside, outside = np.empty((2, *self._targets.shape))
        for index, block in enumerate(self._basis.blocks(terms, self._places)):
            place = self._places[index]
            inside[:, place] = slopes[0] @ block + self._means
            outside[:, place] = slopes[1 + index // self._each] @ block + self._means
        return Fitted(inside, outside, count - 1)

    def _promising(
        self, chosen: list[Term], residuals: Array, seen: set[Term]
    ) -> tuple[list[Term], int]:
        """New products that go with residuals in units of their NSE, and how many were tried."""
        basis, sampling = self._basis, self._sampling
        # The coarse features lead the seeds, so one block holds both sides of every product.
        parents, coarse = list(dict.fromkeys([*basis.seeds(), *chosen])), len(basis.coarse)
        weights = sampling.weights
        weighted = residuals / sampling.size if weights is None else residuals * weights
        pulls, squares = np.zeros((len(residuals), len(parents), coarse)), np.zeros(len(parents))
        for place, block in zip(self._places, basis.blocks(parents, self._places), strict=True):
            for pull, row in zip(pulls, weighted[:, place], strict=True):
                pull += block @ (block[:coarse] * row).T
            if weights is None:
                squares += np.vecdot(block, block) / sampling.size
            else:
                squares += np.vecdot(block * weights[place], block)
        allowed = basis.may_join(parents)
        scores = allowed * (pulls**2).max(axis=0) / (np.outer(squares, squares[:coarse]) + 1e-300)
        new: dict[Term, None] = {}
        most = min(10 * len(basis.linear), _MOST_NEW)
        for flat in np.argsort(-scores, axis=None):
            parent, feature = divmod(int(flat), coarse)
            if scores[parent, feature] < _PROMISING or len(new) == most:
                break
            if (term := tuple(sorted((*parents[parent], basis.coarse[feature])))) not in seen:
                new[term] = None
        return list(new), int(allowed.sum())
