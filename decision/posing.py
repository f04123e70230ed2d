"""From what the user passed to a `Problem`: the action's shape, and the checks on the loss."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from decision.actions import Actions, Choices, Interval
from decision.losses import Loss, as_loss
from decision.outcomes import Outcome, OutcomeSource
from decision.problem import Problem, spread_rows
from posteriors import InputError
from posteriors.arrays import Array, Seed
from posteriors.draws.variable import Axes
from posteriors.errors import listing

# A prime, so that an action of some other length cannot broadcast against the rows by chance.
_TRIAL_ROWS = 61
_SCALAR = Axes()
# What a loss raises when its arguments are not of the shape or kind that it expects.
_MISFITS = (ValueError, TypeError, IndexError, AttributeError)


def pose(
    loss: Any,
    outcome: Any,
    actions: Actions | None = None,
    separate: bool = False,
    start: Any = None,
    rng: Seed = None,
) -> Problem:
    """Work out the shape of the action and check the loss and outcome at one action."""
    loss, source = as_loss(loss), OutcomeSource(outcome, rng)
    if not isinstance(actions, Actions | None):
        raise InputError(
            f"actions must be an Interval, Integers, Choices or Simplex, got {actions!r}; write "
            "Interval(lo, hi) for a range and Choices([...]) for a list"
        )
    space = Interval() if actions is None else actions
    stated = space.axes
    if start is not None and not isinstance(space, Choices) and Axes.like(start).indexes:
        stated = stated or Axes.like(start)
    axes = stated or _SCALAR
    trial = space.action(_inside(space.over(axes), axes, start), axes)
    with np.errstate(all="ignore"):
        reference = source.at(trial)
        loss = loss.fitted(reference)
        if actions is None and loss.actions is not None and source.fixed:
            space = loss.actions
        draft = Problem(loss, source, reference, space, axes)
        failures: list[tuple[bool, Exception]] = []
        for axes, apart in _readings(draft, trial, stated, separate, free=actions is None):
            try:
                return _tried(replace(draft, axes=axes, separate=apart), space, stated, start)
            except _MISFITS as error:
                failures.append((bool(axes.indexes), error))
    raise _clearest(failures, stated)


def _inside(actions: Actions, axes: Axes, start: Any) -> Array:
    return actions.inside() if start is None else actions.coordinates(start, axes)


def _readings(
    problem: Problem, trial: Any, stated: Axes | None, separate: bool, free: bool
) -> Iterator[tuple[Axes, bool]]:
    """The shapes that the action could have, likeliest first, and whether each is separate."""
    loss, outcome = problem.loss, problem.outcome
    listed = isinstance(problem.actions, Choices)
    if not loss.plain:
        if outcome.axes.indexes and (loss.elementwise or not listed):
            if separate and not loss.elementwise:
                raise InputError(f"{loss} is one decision about a vector, so drop separate=True")
            axes = _labelled(stated or outcome.axes, [outcome.axes])
            if axes.labelled and outcome.axes.labelled and axes is not outcome.axes:
                raise InputError(
                    f"the action is labelled {listing(axes.labels())} and the outcome "
                    f"{listing(outcome.axes.labels())}; give both the same labels"
                )
            yield axes, loss.elementwise
        else:
            yield stated or _SCALAR, False
        return
    result = _shape_of_result(loss, outcome, trial)
    vectors = [each.axes for each in outcome.used() if each.axes.indexes]
    if stated:
        yield _labelled(stated, vectors), separate
    elif separate:
        for axes in [Axes.counting(result)] if result else vectors:
            yield _labelled(axes, vectors), True
        if not result and not vectors:
            yield _SCALAR, False
    else:
        shapes = [] if listed or not problem.source.fixed else [(v, False) for v in vectors[:1]]
        yield from [*shapes, (_SCALAR, False)] if free else [(_SCALAR, False), *shapes]


def _shape_of_result(loss: Loss, outcome: Outcome, action: Any) -> tuple[int, ...]:
    """The shape of one row's loss, if this action suits it. The call also shows what it uses."""
    rows = spread_rows(outcome.sampling, _TRIAL_ROWS)
    try:
        return np.shape(loss(action, loss.argument(outcome, rows)))[1:]
    except _MISFITS:
        return ()


def _labelled(axes: Axes, others: list[Axes]) -> Axes:
    """Take the labels of an outcome of the same shape, whose order then rules."""
    for other in others:
        same = not axes.labelled or sorted(other.labels()) == sorted(axes.labels())
        if other.labelled and other.shape == axes.shape and same:
            return other
    return axes


def _tried(problem: Problem, space: Actions, stated: Axes | None, start: Any) -> Problem:
    actions = space.over(problem.axes)
    x = _inside(actions, problem.axes, start)
    problem = replace(problem, actions=actions, start=None if start is None else x)
    check_contracts(problem, x)
    if problem.loss.plain and problem.axes.indexes and not (stated or problem.separate):
        note = (
            f"The action was taken to have the outcome's shape, {problem.axes.shape}. For a single "
            "number, pass actions=Interval(lo, hi)."
        )
        return replace(problem, notes=(note,))
    return problem


def _clearest(failures: list[tuple[bool, Exception]], stated: Axes | None) -> Exception:
    """Our own complaint if there is one, and otherwise the loss's error with some advice."""
    errors = [error for _, error in sorted(failures, key=lambda failure: failure[0])]
    for error in errors:
        if isinstance(error, InputError):
            return error
    shape = f"an action of shape {stated.shape}" if stated else "a single number as the action"
    explained = InputError(
        f"the loss failed on {shape} and some rows of the draws ({type(errors[0]).__name__}: "
        f"{errors[0]}). It is called as f(a, w), with many draws at once in a read-only array w, "
        "or in w['name'] if they are named: use np.where and np.maximum for if and max, "
        "series.to_numpy() for a pandas Series, and pass all that varies by draw through the "
        "outcome. A vector action is a plain array, whose shape comes from start= or from bounds "
        "such as Interval([0, 0], [1, 1])"
    )
    explained.__cause__ = errors[0]
    return explained


def check_contracts(problem: Problem, x: Array) -> None:
    """Check that each row's loss depends on that row alone, and each decision on its own action."""
    with np.errstate(all="ignore"):
        losses = problem.losses(x)
        rows = spread_rows(losses.sampling, _TRIAL_ROWS)
        values = losses.of(rows)
        if not problem.loss.plain and problem.source.fixed and not problem.separate:
            return
        some = slice(None, len(rows) // 3, -1)
        if len(rows) > 1 and not _agree(losses.of(rows[some]), values[some]):
            raise InputError(
                "the loss in one row depends on the other rows, or on random numbers of its own. "
                "Avoid w.mean(), sorting and the like inside it: work those out beforehand"
            )
        if not problem.source.fixed and not _agree(problem.losses(x).of(rows), values):
            raise InputError(
                "the outcome function gave different draws for the same action. Write it as "
                "f(a, rng) and take every random number from that generator"
            )
        if problem.separate:
            _check_separate(problem, x, rows, values)


def _check_separate(problem: Problem, x: Array, rows: Array, values: Array) -> None:
    step = np.maximum(np.abs(x) / 8, 1)
    if not problem.actions.continuous:
        step = np.rint(step)
    moved = np.where(x < problem.actions.high, x + step, x - step)
    moved = np.clip(moved, problem.actions.low, problem.actions.high)
    for kept in (slice(0, None, 2), slice(1, None, 2)):
        mixed = moved.copy()
        mixed[kept] = x[kept]
        if not _agree(problem.losses(mixed).of(rows)[:, kept], values[:, kept]):
            raise InputError(
                "the decisions are not separate: one's loss changes with another's action. Write "
                "the total loss as a function with one value for each draw, without separate=True"
            )


def _agree(first: Array, second: Array) -> bool:
    scale = np.abs(second[np.isfinite(second)]).max(initial=0)
    return bool(np.isclose(first, second, rtol=0, atol=1e-9 * scale, equal_nan=True).all())
