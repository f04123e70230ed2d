"""The error of an action that sits on a bound or at a corner of the risk."""

import math
from dataclasses import replace

import numpy as np

from decision.optimisers.curvature import bend_z
from decision.optimisers.lines import Ask, Line, Search
from posteriors import Estimate

_Z = 1.96
_SHARED_Z = 3  # a corner that about ten draws share is the distribution's, not an accident


def bound_note(x: float, low: float, high: float) -> tuple[str, ...]:
    """Say that the answer is on a bound, if it is."""
    if low == high or x not in (low, high):
        return ()
    return (f"The answer is on the {'lower' if x == low else 'upper'} bound of the actions.",)


def cornered(line: Line, x: float, width: float) -> Search[Estimate]:
    """Set the NSE by the farthest action that paired differences cannot tell from `x`."""
    reach = 0.0
    doubts: list[str] = []
    for end in (line.low, line.high):
        if end != x and width > 0:
            distance, difference = yield from _reach(line, x, end, width)
            reach = max(reach, distance)
            doubts += difference.doubts
    room = min(x - line.low, line.high - x, width / 1000)
    if math.isinf(reach):
        doubts.append("The risk is too flat for the draws to place its minimum. Take many more.")
    elif reach and room > 0 and 0 < (yield from bend_z(line, x, room)) < _SHARED_Z:
        doubts.append("The draws barely reach the answer: a few of them decide it. Take many more.")
    estimate = Estimate(x, reach / _Z, notes=line.sampling.notes)
    on_bound = bound_note(x, line.low, line.high)
    if doubts:
        return estimate.noting(*on_bound).doubting(doubts[0])
    place = on_bound[0] if on_bound else "The answer is at a corner of the risk."
    verdict = (
        f"The draws do not tell it from actions up to {reach:.2g} away, which do about as well."
        if reach
        else "The draws settle that it is there."
    )
    return estimate.noting(f"{place} {verdict}")


def _reach(line: Line, x: float, end: float, width: float) -> Search[tuple[float, Estimate]]:
    """The distance towards `end` beyond which the risk is plainly higher, and one difference."""
    room, sign = abs(end - x), math.copysign(1, end - x)
    inner = 0.0
    for rung in range(-4, 16):
        distance = min(width * 4.0**rung, room)
        gap = yield from _difference(line, x, sign * distance)
        inner = inner if _worse(gap) else distance
        # Until some draw has jumped, a difference has no noise and proves nothing further out.
        if distance == room or (rung >= 0 and _worse(gap) and (gap.nse > 0 or rung > 8)):
            break
    if not _worse(gap):
        return room, gap
    outer = min(4 * inner, room)
    for _ in range(3 if inner else 0):
        middle = math.sqrt(inner * outer)
        higher = _worse((yield from _difference(line, x, sign * middle)))
        inner, outer = (inner, middle) if higher else (middle, outer)
    return outer, gap


def _difference(line: Line, x: float, move: float) -> Search[Estimate]:
    risks, series = yield Ask([line.clip(x + move), x], [1, -1])
    if not np.isfinite(risks).all():
        return Estimate(math.inf, 1.0)
    estimate = line.sampling.estimate(series)
    if estimate.reliable:
        return estimate
    nse = line.sampling.nse(series)
    # A difference that is nearly certain, as when it is mostly a cost, needs no exact NSE.
    return replace(estimate, nse=nse, doubts=estimate.doubts * (estimate.value < 30 * nse))


def _worse(gap: Estimate) -> bool:
    return bool(gap.value > _Z * gap.nse)
