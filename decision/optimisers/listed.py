"""Listed and whole-number actions, and whether the draws settle the choice."""

import math
from bisect import bisect_left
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
# The ranks at which rivals are tested: each of the first, then ever more thinly.
_RANKS = sorted({*range(1, _MOST_RIVALS), *(int(_MOST_RIVALS * 1.15**k) for k in range(100))})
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
        points = np.array([*product(*map(np.arange, low, high + 1, strict=True))])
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
            for step in (-radius, radius):
                yield from _outward(line, best_x, step, known)
            if min(known.values()) < known[best_x]:
                continue
            finite = (x for x in known if abs(x) < LARGEST_WHOLE)
            return np.c_[sorted(finite, key=lambda x: (known[x], x))]
        known |= zip(new, (yield Ask(new)).risks.tolist(), strict=True)
    raise no_minimum(best_x)


def _outward(line: Line, best: float, step: int, known: dict[float, float]) -> Search[None]:
    """Try numbers ever farther from the best, until one is plainly worse."""
    while abs(step) < LARGEST_WHOLE and (x := line.clip(best + step)) != best:
        risks, series = yield Ask([x, best], [1, -1])
        known[x], gap = float(risks[0]), risks[0] - risks[1]
        if x != best + step or not gap < 1.5 * _Z * line.sampling.nse(series):
            return
        step += round(step / 4) or int(np.sign(step))


def _bisect(left: float, best: float, right: float, known: dict[float, float]) -> Search[None]:
    while max(best - left, right - best) > 1:
        x = (best + right) // 2 if right - best > best - left else math.ceil((left + best) / 2)
        known[x] = yield from risk_at(x)
        if known[x] < known[best]:
            left, best, right = (best, x, right) if x > best else (left, x, best)
        else:
            left, right = (left, x) if x > best else (x, right)


def _judged(problem: Problem, ranked: list[Array]) -> list[Solution]:
    def at(ranks: list[int]) -> Array:
        return np.concatenate([entries[rank] for entries, rank in zip(ranked, ranks, strict=True)])

    best = at([0] * len(ranked))
    gaps: list[dict[int, Estimate]] = [{} for _ in ranked]
    places = [_places(problem, entries) for entries in ranked]
    convex = problem.loss.convex and not isinstance(problem.actions, Choices)
    ranks = [_next_rival(each, {}, convex) for each in places]
    while len(contested := np.flatnonzero(ranks)):
        found = problem.differences(at(ranks), best, sign_only=True, only=contested)
        for position, gap in zip(contested, found, strict=True):
            gaps[position][ranks[position]] = gap
            ranks[position] = _next_rival(places[position], gaps[position], convex)
    return [
        Solution(
            _verdict(problem, position, entries, own, risk),
            risk,
            "comparison on common draws",
            contest=Contest(entries, all(map(_beaten, own.values()))),
        )
        for position, (entries, own, risk) in enumerate(
            zip(ranked, gaps, problem.estimates(best), strict=True)
        )
    ]


def _places(problem: Problem, entries: Array) -> Array:
    """The entries as numbers; NaN for options that are not."""
    actions = problem.actions
    if not isinstance(actions, Choices):
        return entries
    if not actions.numeric:
        return np.full(entries.shape, math.nan)
    return np.array(actions.labels, dtype=float)[entries.astype(int)]


def _next_rival(places: Array, gaps: dict[int, Estimate], convex: bool) -> int:
    """The rank of the next entry to test against the best, or 0 if enough have been.

    Go down the ranking until several in a row are beaten. Then test the best's neighbours, since
    one that ranks low may do so only through a draw or two.
    """
    fewest, run = (2, 2) if convex else (_MOST_RIVALS, 4)
    beaten = 0
    for rank in _RANKS[: bisect_left(_RANKS, len(places))]:
        if rank not in gaps:
            return rank
        beaten = beaten + 1 if _beaten(gaps[rank]) else 0
        if rank >= fewest and beaten >= run:
            break
    offsets = places[:, 0] - places[0, 0]
    for side in (offsets, -offsets) if places.shape[1] == 1 else ():
        if (rank := int(np.where(side > 0, side, np.inf).argmin())) and rank not in gaps:
            return rank
    return 0


def _beaten(gap: Estimate) -> bool:
    return bool(gap.value == math.inf or gap.value > _Z * gap.nse)


def label_of(problem: Problem, entry: Array) -> Any:
    """One decision's action as the user names it."""
    if isinstance(problem.actions, Choices):
        return problem.actions.labels[int(entry[0])]
    return int(entry[0]) if len(entry) == 1 else tuple(entry.astype(int).tolist())


def _verdict(
    problem: Problem, position: int, entries: Array, gaps: dict[int, Estimate], risk: Estimate
) -> Estimate:
    """The best entry, with an NSE that reaches the farthest rival not ruled out."""
    actions, best = problem.actions, entries[0]
    close = sorted(rank for rank, gap in gaps.items() if not _beaten(gap))
    places = _places(problem, entries[[0, *close]])
    reach = np.abs(places[1:] - places[0]).max(axis=0, initial=0)
    action = Estimate(best, reach / _Z, notes=problem.sampling.notes)
    if not isinstance(actions, Choices) and len(best) == 1:
        action = action.noting(*bound_note(best[0], actions.low[position], actions.high[position]))
    if not gaps:
        return action
    rank = min(close, default=1)
    gap, rival = gaps[rank], label_of(problem, entries[rank])
    if not gap.reliable and not _beaten(gap):
        return action.doubting(*gap.doubts)
    if (
        not close
        and places.shape[1] == 1
        and np.isfinite(places[0, 0])
        and _hangs_on_unseen(problem, gaps)
    ):
        return action.doubting(
            "The answer lies beyond the draws: an outcome too rare to be among them would change "
            "it. Take many more."
        )
    return action.noting(_margin(rival, gap, risk.value))


def _margin(rival: Any, gap: Estimate, risk: float) -> str:
    cost = format_with_nse(gap.value, gap.nse)
    if _beaten(gap):
        return f"The draws settle the choice: the runner-up, {rival}, costs {cost} more."
    if gap.value == gap.nse == 0:
        return f"The choice is a tie: {rival} does exactly as well."
    share = f", {100 * gap.value / abs(risk):.2g}% of the risk" if gap.value < abs(risk) / 2 else ""
    return f"The draws do not settle the choice: {rival} costs only {cost} more{share}."


def _hangs_on_unseen(problem: Problem, gaps: dict[int, Estimate]) -> bool:
    """Whether a rival that no draw favours would win if three did, as 95% confidence allows.

    The best rival whose gap varies shows what one draw can be worth: its variance over its mean.
    """
    finite = [gaps[rank] for rank in sorted(gaps) if gaps[rank].value < math.inf]
    sure = [gap.value for gap in finite if gap.nse < 1e-9 * gap.value]
    worth = [gap.nse**2 / gap.value for gap in finite if gap.nse >= 1e-9 * gap.value]
    return bool(sure and worth and not problem.integrated and sure[0] < 3 * worth[0])
