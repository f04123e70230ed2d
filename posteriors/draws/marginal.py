"""The distribution of one scalar outcome, and the figures that summarise it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from posteriors.accuracy import Estimate, Sampling
from posteriors.accuracy.estimate import combined_dof
from posteriors.arrays import Array

# A quantile's NSE needs this many effective draws on each side of it.
FEWEST_BEYOND = 10
_JUST_UNDER = 1 - 1e-12  # so that rounding in q or in the weights does not skip a step


def _rank(q: float, size: int) -> int:
    return min(max(math.ceil(q * _JUST_UNDER * size) - 1, 0), size - 1)


class Marginal(ABC):
    """One scalar outcome over the rows of a sampling."""

    sampling: Sampling

    @abstractmethod
    def means(self) -> Array:
        """The outcome's mean given each row."""

    @abstractmethod
    def log_mgfs(self, t: float) -> Array:
        """log E exp(t outcome) given each row, in a new array."""

    @abstractmethod
    def quantile(self, q: float) -> Estimate:
        """The smallest value with at least probability `q` at or below it."""

    def mean(self) -> Estimate:
        """The mean of the outcome."""
        return self.sampling.estimate(self.means())

    def log_mgf(self, t: float) -> Estimate:
        """log E exp(t outcome), without overflow."""
        terms = self.log_mgfs(t)
        if self.sampling.weights is not None:
            terms[self.sampling.weights == 0] = -np.inf
        largest = terms.max()
        terms -= largest
        np.exp(terms, out=terms)
        mean = self.sampling.mean(terms)
        terms /= mean
        return self.sampling.estimate(terms, float(largest + math.log(mean)))


@dataclass(frozen=True, eq=False)
class Sampled(Marginal):
    """An outcome known through one finite value in each row."""

    values: Array
    sampling: Sampling

    def means(self) -> Array:
        return self.values

    def log_mgfs(self, t: float) -> Array:
        return t * self.values

    @cached_property
    def ordered(self) -> tuple[Array, Array | None]:
        """The sorted values and, if they are weighted, the probability at or below each."""
        weights = self.sampling.weights
        if weights is None:
            return np.sort(self.values), None
        order = np.argsort(self.values)
        if not weights.all():
            order = order[weights[order] > 0]
        cumulative = weights[order]
        return self.values[order], np.cumsum(cumulative, out=cumulative)

    def at(self, q: float) -> float:
        """The inverse of the distribution function, which is what minimises lin-lin loss."""
        ordered, cumulative = self.ordered
        if cumulative is None:
            return float(ordered[_rank(q, len(ordered))])
        return float(ordered[min(int(cumulative.searchsorted(q * _JUST_UNDER)), len(ordered) - 1)])

    def _near(self, q: float) -> Callable[[float], float]:
        """`at` for probabilities near `q`, for which only a few of the values need sorting."""
        size = len(self.values)
        if self.sampling.weights is not None or "ordered" in vars(self):
            return self.at
        margin = 12 * math.sqrt(q * (1 - q) / size)
        first, last = _rank(q - margin, size), _rank(q + margin, size)
        upper = np.partition(self.values, first)[first:]
        upper.partition(last - first)
        window = np.sort(upper[: last - first + 1])

        def at(p: float) -> float:
            rank = _rank(p, size)
            return float(window[rank - first]) if first <= rank <= last else self.at(p)

        return at

    def quantile(self, q: float) -> Estimate:
        """The quantile, whose influence is its indicator divided by the density there.

        The density comes from the spacing of the quantiles two standard errors of probability to
        either side (Woodruff 1952).
        """
        at = self._near(q)
        value = at(q)
        below = self.values <= value
        largest = self.sampling.mean(below) > _JUST_UNDER
        if self.sampling.exact or (largest and self.at(0) == value):
            return self.sampling.estimate(below, value)
        tied = np.count_nonzero(self.values == value) > 1
        if tied and (atom := self._quantile_at_atom(q, value, below, at)):
            return atom
        if largest:
            below = self.values < value
        share = self.sampling.estimate(below, value, FEWEST_BEYOND)
        if not share.reliable:
            return share
        low, high = max(q - 2 * share.nse, 0), min(q + 2 * share.nse, 1)
        # The spacing is a sum of this many gaps, and is as uncertain as that makes it.
        gaps = max(self._count_between(at(low), at(high), high - low), 2)
        sides = value - at(low), at(high) - value
        # Beside a step or a gap one side is far longer than chance allows, and sets the error.
        lopsided = abs(sides[0] - sides[1]) > max(0.2, 2.5 / math.sqrt(gaps)) * sum(sides)
        spacing = 2 * max(sides) if lopsided else sum(sides)
        sparsity = spacing / (high - low) if high > low else 0.0
        return replace(share, nse=share.nse * sparsity, dof=combined_dof(share.dof, gaps / 2))

    def _count_between(self, low: float, high: float, probability: float) -> float:
        """How many equal draws those in a stretch are worth; a source may favour that stretch."""
        if self.sampling.weights is None:
            return probability * self.sampling.size
        weights = self.sampling.weights[(low <= self.values) & (self.values <= high)]
        return float(weights.sum() ** 2 / (weights @ weights))

    def _quantile_at_atom(
        self, q: float, value: float, below: Array, at: Callable[[float], float]
    ) -> Estimate | None:
        """The quantile if `value` has a probability of its own; None if it is only repeated."""
        strictly = self.values < value
        errors = self.sampling.nse(strictly), self.sampling.nse(below)
        mass = self.sampling.mean(below) - self.sampling.mean(strictly)
        if mass < 2 * max(errors):
            return None
        # What must be enough is the draws beyond q, and not those beyond the step.
        estimate = self.sampling.estimate(strictly if errors[0] > errors[1] else below, value, 0)
        if min(q, 1 - q) * self.sampling.weighted_size < FEWEST_BEYOND / 2:
            return estimate.doubting(
                "The draws do not reach this quantile: too few could lie beyond it. Take many more."
            )
        if not estimate.reliable:
            return estimate
        error = math.sqrt(q * (1 - q) / self.sampling.weighted_size)
        ends = at(q - 2 * max(errors[0], error)), at(q + 2 * max(errors[1], error))
        rival = max(ends, key=lambda end: abs(end - value))
        verdict = (
            "the draws settle which value it is"
            if rival == value
            else f"the draws do not settle it between {value:g} and {rival:g}, which do about "
            "equally well"
        )
        return replace(estimate, nse=abs(rival - value) / 1.96, dof=math.inf).noting(
            f"The answer falls on a step of the distribution, and {verdict}."
        )
