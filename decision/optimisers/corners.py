"""The error of an action that sits on a bound, at a corner of the risk, or beside a flat."""

import math
from dataclasses import replace

import numpy as np

from decision.optimisers.curvature import Shape, bend_z, few_between
from decision.optimisers.lines import Ask, Line, Search
from posteriors import Estimate

_Z = 1.96
_SHARED_Z = 3  # a corner that about ten draws share is the distribution's, not an accident
_TOO_FLAT = "The risk is too flat for the draws to place its minimum. Take many more."
_BARELY = "The draws barely reach the answer: a few of them decide it. Take many more."
_LOPSIDED = 0.6


def bound_note(x: float, low: float, high: float) -> tuple[str, ...]:
    """Say that the answer is on a bound, if it is."""
    if low == high or x not in (low, high):
        return ()
    return (f"The answer is on the {'lower' if x == low else 'upper'} bound of the actions.",)


def stretched(line: Line, action: Estimate, shape: Shape) -> Search[Estimate]:
    """Widen the NSE if the risk is much flatter on one side than its mean curvature says.

    The action could lie anywhere short of where the slope on that side is plainly uphill.
    """
    noise = 3 / math.sqrt(2 * shape.dof)
    if not 0 < action.nse < math.inf or abs(shape.skew) < max(_LOPSIDED, 2 * noise):
        return action
    x, sign = action.value, -math.copysign(1, shape.skew)
    room = abs((line.high if sign > 0 else line.low) - x)
    distance = _Z * action.nse
    for rung in range(32):
        if distance >= room:
            return replace(action, nse=max(room / _Z, action.nse))
        near, far = (x + sign * distance * share for share in (0.95, 1.05))
        if _worse((yield from _difference(line, near, far - near))):
            return replace(action, nse=distance / _Z)
        distance *= 1.15 if rung < 16 else 2
    return action.doubting(_TOO_FLAT)


def cornered(line: Line, x: float, width: float) -> Search[Estimate]:
    """Set the NSE by the farthest action that paired differences cannot tell from `x`."""
    reach, one_sided = 0.0, False
    doubts: list[str] = []
    for end in (line.low, line.high):
        if end != x and width > 0:
            distance, difference = yield from _reach(line, x, end, width)
            reach = max(reach, distance)
            doubts += difference.doubts
            if distance < math.inf:
                beyond = x + math.copysign(max(distance, width), end - x)
                one_sided |= yield from few_between(line, x, beyond)
    accident = yield from by_chance(line, x, width)
    if math.isinf(reach):
        doubts.append(_TOO_FLAT)
    elif accident and one_sided:
        doubts.append(_BARELY)
    elif accident:  # the deepest of many chance dips, which flatters it in every comparison
        reach = min(1.5 * reach, max(x - line.low, line.high - x))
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


def by_chance(line: Line, x: float, width: float) -> Search[bool]:
    """Whether a corner is made by a draw or two, and so is not the true risk's."""
    room = min(x - line.low, line.high - x, width / 1000)
    return room > 0 and 0 < (yield from bend_z(line, x, room)) < _SHARED_Z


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
    estimate = line.sampling.contrast(series)
    return estimate if estimate.reliable else replace(estimate, nse=line.sampling.nse(series))


def _worse(gap: Estimate) -> bool:
    return bool(gap.value > _Z * gap.nse)
