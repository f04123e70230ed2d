"""A risk as a sum of terms, each the mean or the CVaR of a loss, with its derivatives by draw."""

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from decision.constrained.cvar import CVaR, edge_of_tail
from decision.constrained.differences import Stencil, thinned
from decision.constrained.payoff import Linear, PayoffLoss
from decision.losses.base import Loss, Sum
from decision.problem import Problem
from posteriors import Estimate
from posteriors.arrays import Array, Rows


@dataclass(frozen=True, eq=False)
class Term:
    """`weight` times the mean of the problem's loss or, given a `level`, times its CVaR."""

    problem: Problem
    weight: float
    level: float | None

    @classmethod
    def split(cls, problem: Problem) -> list[Term]:
        """The terms of a problem's risk, but for any constant."""
        terms = []
        for weight, loss in _parts(problem.loss, 1.0):
            level = None
            if isinstance(loss, CVaR):
                level, loss = loss.level, loss.loss
            loss = copy(loss)
            loss.integrates = problem.integrated
            terms.append(cls(replace(problem, loss=loss), weight, level))
        return terms

    @cached_property
    def payoff(self) -> PayoffLoss | None:
        """The loss, if its derivatives are known through `table`."""
        loss = self.problem.loss
        return loss if isinstance(loss, PayoffLoss) and self.problem.source.fixed else None

    @property
    def linear(self) -> bool:
        """Whether the loss in each draw is linear in the action."""
        return isinstance(self.payoff, Linear)

    @property
    def has_expression(self) -> bool:
        """Whether cvxpy can minimise it as it is."""
        problem = self.problem
        sampled = problem.source.fixed is not None and not problem.integrated
        return self.linear or (problem.loss.has_expression and sampled)

    @cached_property
    def table(self) -> Array:
        """What one unit of each part pays in each draw."""
        assert self.payoff
        outcome = self.problem.outcome
        if self.problem.integrated and outcome.predictive:
            return self.per_unit(self.payoff.table(outcome.predictive.conditional().mean()))
        return self.per_unit(self.payoff.table(outcome.numbers))

    def per_unit(self, slopes: Array) -> Array:
        """Slopes along the parts of the action, as slopes along its coordinates."""
        units = getattr(self.problem.actions, "units", 1)
        return slopes if np.all(units == 1) else slopes * units

    @cached_property
    def chances(self) -> Array:
        """The probability of each row."""
        sampling = self.problem.sampling
        weights = sampling.weights
        return np.full(sampling.size, 1 / sampling.size) if weights is None else weights

    def at(self, x: Array) -> Reading:
        """The term at one action."""
        return Reading(self, x)


def _parts(loss: Loss, weight: float) -> Iterator[tuple[float, Loss]]:
    if isinstance(loss, Sum):
        for factor, part in loss.terms:
            yield from _parts(part, weight * factor)
    else:
        yield weight, loss


class Reading:
    """One term at one action, without its weight. Each figure is worked out when first used."""

    def __init__(self, term: Term, x: Array) -> None:
        self.term, self.x = term, x
        with np.errstate(all="ignore"):
            if term.payoff:
                self._payoffs = term.table @ x
                self.values = self._where_possible(term.payoff.of(self._payoffs))
            else:
                self.values = term.problem.losses(x).of(slice(None))[:, 0]

    def _where_possible(self, values: Array) -> Array:
        weights = self.term.problem.sampling.weights
        return values if weights is None else np.where(weights > 0, values, 0)

    @cached_property
    def threshold(self) -> float:
        """The value at risk."""
        assert self.term.level
        return edge_of_tail(self.values, self.term.problem.sampling, self.term.level)

    @cached_property
    def emphasis(self) -> Array | float:
        """How many times its probability each row counts: 1 in a mean, and 0 outside a tail."""
        level, chances = self.term.level, self.term.chances
        if level is None:
            return 1.0
        # At a minimum several draws share the threshold, and rounding must not choose among them.
        excess, rounding = self.values - self.threshold, 1e-11 * self.magnitude
        rounding = rounding if rounding < math.inf else 0
        emphasis = (excess > rounding) / (1 - level)
        edge = (np.abs(excess) <= rounding) | (self.values == self.threshold)
        emphasis[edge] = (1 - chances @ emphasis) / chances[edge].sum()
        return emphasis

    @cached_property
    def shares(self) -> Array:
        """Each row's share in the term."""
        return self.term.chances * self.emphasis if self.term.level else self.term.chances

    @cached_property
    def risk(self) -> float:
        """The mean or CVaR, which is infinite where the loss is not defined."""
        with np.errstate(all="ignore"):
            risk = float(self.shares @ self.values)
        return math.inf if math.isnan(risk) else risk

    @cached_property
    def magnitude(self) -> float:
        """The usual size of the loss."""
        return float(self.term.chances @ np.abs(self.values))

    @cached_property
    def series(self) -> Array:
        """The influence series of `risk`."""
        if self.term.level is None:
            return self.values
        return self.threshold + np.maximum(self.values - self.threshold, 0) / (1 - self.term.level)

    @cached_property
    def estimate(self) -> Estimate:
        """`risk` with its NSE."""
        return self.term.problem.sampling.estimate(self.series)

    @cached_property
    def slopes(self) -> tuple[Array, Array]:
        """Each row's gradient, as a factor and a row of a table that need not be copied."""
        term = self.term
        with np.errstate(all="ignore"):
            if term.payoff:
                return self._where_possible(term.payoff.slope(self._payoffs)), term.table
            if term.problem.has_gradient:
                table = term.per_unit(term.problem.gradients(self.x).of(slice(None)))
            else:
                table = Stencil(term.problem, self.x).gradients()
        return np.ones(len(table)), table

    @cached_property
    def gradient(self) -> Array:
        """The gradient of `risk`."""
        factors, table = self.slopes
        rows: Rows = np.flatnonzero(self.shares) if self.term.level else slice(None)
        return (self.shares[rows] * factors[rows]) @ table[rows]

    @cached_property
    def _window(self) -> tuple[Array, float]:
        """The rows round the value at risk, and half the range of their losses."""
        distance = np.abs(self.values - self.threshold)
        distance[self.term.chances == 0] = np.inf
        wanted = max(2.5 * np.count_nonzero(self.shares) ** 0.8, 5 * len(self.x))
        count = int(min(wanted, int(np.count_nonzero(self.term.chances)) // 2))
        width = float(np.partition(distance, count)[count])
        return np.flatnonzero(distance <= width), width

    @property
    def tied(self) -> bool:
        """Whether so many draws share the value at risk that the CVaR has a corner here."""
        return self.term.level is not None and self._window[1] <= 1e-9 * self.magnitude

    @cached_property
    def _edge(self) -> tuple[Array, Array]:
        """The mean gradient at the value at risk, and the curvature from draws crossing it."""
        size = len(self.x)
        if self.term.level is None or self.tied:
            return np.zeros(size), np.zeros((size, size))
        (rows, width), (factors, table) = self._window, self.slopes
        chances, gradients = self.term.chances[rows], factors[rows, None] * table[rows]
        centre = chances @ gradients / chances.sum()
        gradients -= centre
        return centre, (gradients.T * chances) @ gradients / (2 * width * (1 - self.term.level))

    def hessian(self, parts: Array, most_rows: int) -> Array:
        """The curvature of the true risk among these parts, from at most so many draws."""
        term, block = self.term, np.ix_(parts, parts)
        hessian = self._edge[1].copy()
        if term.payoff is None:
            hessian[block] += Stencil(term.problem, self.x).hessian(parts, self.shares)
        elif not term.linear:
            rows, shares = thinned(self.shares, most_rows)
            roots = term.table.take(rows, axis=0)
            roots = roots if len(parts) == len(self.x) else roots[:, parts]
            roots *= np.sqrt(shares * term.payoff.bend(self._payoffs[rows]))[:, None]
            hessian[block] += roots.T @ roots
        return hessian

    def noise(self, cuts: Array) -> Array:
        """What each batch of rows adds to the error of `gradient`."""
        (factors, table), centre = self.slopes, self._edge[0]
        pulls = self.shares * factors
        sums = np.array([pulls[a:b] @ table[a:b] for a, b in pairwise(cuts)])
        shares, chances = (np.add.reduceat(p, cuts[:-1]) for p in (self.shares, self.term.chances))
        return sums - np.outer(shares, centre) - np.outer(chances, self.gradient - centre)

    def influence(self, mix: Array) -> Array:
        """The influence series of ``mix @ gradient``, one in each row."""
        factors, table = self.slopes
        series = mix @ table.T
        series *= factors
        if self.term.level is not None:
            series -= (mix @ self._edge[0])[:, None]
            series *= self.emphasis
        return series


class Point:
    """The whole risk at one action."""

    def __init__(self, terms: list[Term], x: Array) -> None:
        self.terms, self.x = terms, x
        self.parts = [(term.weight, term.at(x)) for term in terms]
        self.risk = sum(weight * reading.risk for weight, reading in self.parts)

    def moved(self, x: Array) -> Point:
        """The same risk at another action."""
        return Point(self.terms, x)

    @property
    def gradient(self) -> Array:
        """The gradient of the risk."""
        return np.sum([weight * reading.gradient for weight, reading in self.parts], axis=0)

    @property
    def magnitude(self) -> float:
        """The usual size of the loss."""
        return sum(weight * reading.magnitude for weight, reading in self.parts)
