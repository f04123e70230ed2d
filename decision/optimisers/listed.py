"""Listed and whole-number actions, and whether the draws settle the choice."""

import math
from itertools import product
from typing import Any

import numpy as np

from decision.actions import LARGEST_WHOLE, Choices
from decision.optimisers.corners import bound_note
from decision.optimisers.descent import bracket, no_minimum, refuse_infinite
from decision.optimisers.lines import Ask, Line, Search, risk_at, run_together
from decision.optimisers.scan import lines_of, scan, scan_points, valleys
from decision.optimisers.solution import Contest, Solution
from decision.problem import Problem
from posteriors import Estimate, InputError
from posteriors.accuracy.estimate import format_with_nse
from posteriors.arrays import Array

MOST_COMBINATIONS = 100_000
_ALWAYS_ENUMERATED = 64
_MOST_SCANNED = 5000  # whole numbers, over all decisions
_MOST_RIVALS = 12
_Z = 1.96


def solve_listed(problem: Problem) -> list[Solution]:
    """Rank the actions of each decision, and test the best against its nearest rivals."""
    low, high = problem.actions.low, problem.actions.high
    if isinstance(problem.actions, Choices):
        points = np.arange(high[0] + 1)[:, None] + np.zeros(problem.count)
        ranked = _ranked(problem.evaluate(points).risks, points[:, :1])
    elif problem.separate or problem.axes.size == 1:
        most = max(_MOST_SCANNED // problem.count, _ALWAYS_ENUMERATED)
        ranked = run_together([_whole(line, most) for line in lines_of(problem)], problem)
    else:
        if (count := float(np.prod(high - low + 1))) > MOST_COMBINATIONS:
            raise InputError(
                f"{problem.actions} holds {count:,.0f} combinations, and the limit is "
                f"{MOST_COMBINATIONS:,}; narrow it round the answer for an Interval, or pass "
                "separate=True if the decisions do not interact"
            )
        points = np.array([*product(*map(np.arange, low, high + 1))])
        ranked = _ranked(problem.evaluate(points).risks, points)
    return _judged(problem, ranked)


def _ranked(risks: Array, points: Array) -> list[Array]:
    refuse_infinite(risks.min(axis=0).max())
    return [points[np.argsort(column, kind="stable")] for column in risks.T]


def _whole(line: Line, most_scanned: int) -> Search[Array]:
    """The best whole numbers on a line, best first, as a column."""
    count = line.high - line.low + 1
    if count <= _ALWAYS_ENUMERATED and not line.convex:
        points = np.arange(line.low, line.high + 1)
        return _ranked((yield Ask(points)).risks[:, None], points[:, None])[0]
    dense = count <= most_scanned and not line.convex
    points = np.arange(line.low, line.high + 1) if dense else np.unique(np.rint(scan_points(line)))
    rough = yield from scan(points)
    refuse_infinite(rough.min())
    known: dict[float, float] = {}
    if dense:
        likeliest = points[np.argsort(rough)[:_MOST_RIVALS]]
        known |= zip(likeliest.tolist(), (yield Ask(likeliest)).risks.tolist(), strict=True)
    for position in (yield from valleys(points, rough)):
        left, best, right = yield from bracket(line, points, position)
        known[best.x] = best.risk
        if abs(best.x) < LARGEST_WHOLE:
            ends = max(left.x, -LARGEST_WHOLE), min(right.x, LARGEST_WHOLE)
            yield from _bisect(ends[0], best.x, ends[1], known)
    radius = 1 if line.convex else 4
    while abs(best_x := min(known, key=lambda x: (known[x], x))) < LARGEST_WHOLE:
        near = np.arange(line.clip(best_x - radius), line.clip(best_x + radius) + 1).tolist()
        if not (new := [x for x in near if x not in known]):
            finite = (x for x in known if abs(x) < LARGEST_WHOLE)
            return np.c_[sorted(finite, key=lambda x: (known[x], x))]
        known |= zip(new, (yield Ask(new)).risks.tolist(), strict=True)
    raise no_minimum(best_x)


def _bisect(left: float, best: float, right: float, known: dict[float, float]) -> Search[None]:
    while max(best - left, right - best) > 1:
        x = (best + right) // 2 if right - best > best - left else math.ceil((left + best) / 2)
        known[x] = yield from risk_at(x)
        if known[x] < known[best]:
            left, best, right = (best, x, right) if x > best else (left, x, best)
        else:
            left, right = (left, x) if x > best else (x, right)


def _judged(problem: Problem, ranked: list[Array]) -> list[Solution]:
    def at_rank(rank: int) -> Array:
        return np.concatenate([entries[min(rank, len(entries) - 1)] for entries in ranked])

    best = at_rank(0)
    gaps: list[list[Estimate]] = [[] for _ in ranked]
    convex = problem.loss.convex and not isinstance(problem.actions, Choices)
    for rank in range(1, min(max(map(len, ranked)), _MOST_RIVALS + 1)):
        for own, entries, gap in zip(
            gaps, ranked, problem.differences(at_rank(rank), best), strict=True
        ):
            own += [gap] * (rank < len(entries))
        if convex and rank >= 2 and all(_beaten(own[-1]) for own in gaps if own):
            break
    method = "comparison on common draws"
    return [
        Solution(
            _verdict(problem, position, entries, own, risk),
            risk,
            method,
            contest=Contest(entries, all(map(_beaten, own))),
        )
        for position, (entries, own, risk) in enumerate(
            zip(ranked, gaps, problem.estimates(best), strict=True)
        )
    ]


def _beaten(gap: Estimate) -> bool:
    return bool(gap.value == math.inf or gap.value > _Z * gap.nse)


def label_of(problem: Problem, entry: Array) -> Any:
    """One decision's action as the user names it."""
    if isinstance(problem.actions, Choices):
        return problem.actions.labels[int(entry[0])]
    return int(entry[0]) if len(entry) == 1 else tuple(entry.astype(int).tolist())


def _verdict(
    problem: Problem, position: int, entries: Array, gaps: list[Estimate], risk: Estimate
) -> Estimate:
    """The best entry, with an NSE that reaches the farthest rival not ruled out."""
    actions, best = problem.actions, entries[0]
    close = entries[[0, *(rank for rank, gap in enumerate(gaps, 1) if not _beaten(gap))]]
    if not isinstance(actions, Choices):
        reach = np.abs(close - best).max(axis=0)
    elif actions.numeric:
        numbers = np.array([label_of(problem, entry) for entry in close], dtype=float)
        reach = np.abs(numbers - numbers[0]).max(keepdims=True)
    else:
        reach = np.array([math.nan if len(close) > 1 else 0.0])
    action = Estimate(best, reach / _Z, notes=problem.sampling.notes)
    if not isinstance(actions, Choices) and len(best) == 1:
        action = action.noting(*bound_note(best[0], actions.low[position], actions.high[position]))
    if not gaps:
        return action
    rank = next((rank for rank, gap in enumerate(gaps) if not _beaten(gap)), 0)
    gap, rival = gaps[rank], label_of(problem, entries[rank + 1])
    cost = format_with_nse(gap.value, gap.nse)
    if _beaten(gap):
        note = f"The draws settle the choice: the runner-up, {rival}, costs {cost} more."
    elif gap.value == gap.nse == 0:
        note = f"The choice is a tie: {rival} does exactly as well."
    else:
        share = f", {gap.value / abs(risk.value):.2%} of the risk" if risk.value else ""
        note = f"The draws do not settle the choice: {rival} costs only {cost} more{share}."
    return action.noting(note).doubting(*(() if _beaten(gap) else gap.doubts))
