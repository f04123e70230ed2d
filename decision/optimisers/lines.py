"""Searches along one coordinate, written as generators so that many can share each call of a loss.

A search yields an `Ask` and is sent back an `Answer`. With k separate decisions the loss is a
function of all k actions at once, so `run_together` answers k searches for the price of one.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from decision.problem import Evaluation, Problem
from posteriors import InputError
from posteriors.accuracy import Sampling
from posteriors.arrays import Array

_FEW_POINTS = 16


class Ask(NamedTuple):
    """A request for the risk at `points` and, with `mix`, for that sum of their losses by row."""

    points: Sequence[float] | Array
    mix: Sequence[float] | Array | None = None
    rough: bool = False
    gradient: bool = False


class Answer(NamedTuple):
    """One risk for each point, and the series if one was asked for."""

    risks: Array
    series: Array


type Search[T] = Generator[Ask, Answer, T]
type Evaluate = Callable[[Array, Array | None, bool, bool], Evaluation]


@dataclass(frozen=True, eq=False)
class Line:
    """What a search knows before it starts. `hints` are places where a minimum is likely."""

    low: float
    high: float
    sampling: Sampling
    hints: Array = field(default_factory=lambda: np.zeros(0))
    convex: bool = False
    has_gradient: bool = False

    @classmethod
    def of(cls, problem: Problem, position: int, hints: Array) -> Line:
        """The line of one coordinate of a problem."""
        low, high = problem.actions.low[position], problem.actions.high[position]
        convex = problem.loss.convex and problem.source.fixed is not None
        return cls(float(low), float(high), problem.sampling, hints, convex, problem.has_gradient)

    def clip(self, x: float, margin: float = 0.0) -> float:
        """The nearest point that is at least `margin` inside the ends."""
        return min(max(x, self.low + margin), self.high - margin)


def risk_at(x: float, rough: bool = False) -> Search[float]:
    """Ask for one risk."""
    return float((yield Ask([x], rough=rough)).risks[0])


def run_together[T](searches: Sequence[Search[T]], problem: Problem) -> list[T]:
    """Run one search for each separate decision of a problem."""
    labels = problem.axes.labels() if problem.separate else None
    return _drive(searches, problem.evaluate, problem.actions.inside(), labels)


def run_along[T](
    search: Search[T], problem: Problem, origin: Array, direction: Array, rough: bool = False
) -> T:
    """Run a search over the actions ``origin + t * direction`` of a single decision."""

    def evaluate(ts: Array, mix: Array | None, roughly: bool, gradient: bool) -> Evaluation:
        points = np.clip(origin + ts * direction, problem.actions.low, problem.actions.high)
        risks, series = problem.evaluate(points, mix, rough or roughly, gradient)
        if gradient:
            return Evaluation(risks @ direction[:, None], direction[None] @ series)
        return Evaluation(risks, series)

    return _drive([search], evaluate, np.zeros(1), None)[0]


def _drive[T](
    searches: Sequence[Search[T]], evaluate: Evaluate, resting: Array, labels: list[str] | None
) -> list[T]:
    results: dict[int, T] = {}
    waiting: dict[int, Ask] = {}

    def advance(position: int, answer: Any) -> None:
        try:
            waiting[position] = searches[position].send(answer)
        except StopIteration as finished:
            results[position] = finished.value
        except InputError as error:
            if labels:
                raise InputError(f"for decision {labels[position]}, {error}") from None
            raise

    for position in range(len(searches)):
        advance(position, None)
    while waiting:
        # Serving the cheapest kind of request first brings the searches back into step. A long
        # scan costs as much for one search as for all, so it waits for the others to need one.
        kind = min(map(_kind, waiting.values()))
        asks = {key: waiting.pop(key) for key in list(waiting) if _kind(waiting[key]) == kind}
        points = np.tile(resting, (max(len(ask.points) for ask in asks.values()), 1))
        mix = np.zeros(points.shape) if kind.mixed else None
        for position, ask in asks.items():
            points[:, position] = resting[position] = ask.points[-1]
            points[: len(ask.points), position] = ask.points
            if mix is not None:
                mix[: len(ask.points), position] = ask.mix
        risks, series = evaluate(points, mix, not kind.full, kind.gradient)
        for position, ask in asks.items():
            advance(position, Answer(risks[: len(ask.points), position], series[position]))
        del series
    return [results[position] for position in range(len(searches))]


class _Kind(NamedTuple):
    long: bool
    full: bool
    gradient: bool
    mixed: bool


def _kind(ask: Ask) -> _Kind:
    return _Kind(len(ask.points) > _FEW_POINTS, not ask.rough, ask.gradient, ask.mix is not None)
