"""The error of an action that sits on a bound or at a corner of the risk."""

import math
from dataclasses import replace

import numpy as np

from decision.optimisers.lines import Ask, Line, Search
from posteriors import Estimate

_Z = 1.96


def bound_note(x: float, low: float, high: float) -> tuple[str, ...]:
    """Say that the answer is on a bound, if it is."""
    if low == high or x not in (low, high):
        return ()
    return (f"The answer is on the {'lower' if x == low else 'upper'} bound of the actions.",)


def cornered(line: Line, x: float, width: float) -> Search[Estimate]:
    """Set the NSE by the farthest action that paired differences cannot tell from `x`."""
    reaches = [0.0]
    doubts: list[str] = []
    for end in (line.low, line.high):
        if end != x and width > 0:
            reach, difference = yield from _reach(line, x, end, width)
            reaches.append(reach)
            doubts += difference.doubts
    reach = max(reaches)
    estimate = Estimate(x, reach / _Z, notes=line.sampling.notes)
    if math.isinf(reach):
        doubts.append("The risk is too flat for the draws to place its minimum. Take many more.")
    if doubts:
        return estimate.noting(*bound_note(x, line.low, line.high)).doubting(doubts[0])
    place = "The answer is at a corner of the risk."
    verdict = (
        f"The draws do not tell it from actions up to {reach:.2g} away, which do about as well."
        if reach
        else "The draws settle that it is there."
    )
    (place,) = bound_note(x, line.low, line.high) or (place,)
    return estimate.noting(f"{place} {verdict}")


def _reach(line: Line, x: float, end: float, width: float) -> Search[tuple[float, Estimate]]:
    """The distance towards `end` beyond which the risk is plainly higher, and one difference."""
    room, sign = abs(end - x), math.copysign(1, end - x)

    def difference(distance: float) -> Search[Estimate]:
        risks, series = yield Ask([line.clip(x + sign * distance), x], [1, -1])
        if not np.isfinite(risks).all():
            return Estimate(math.inf, 0.0)
        estimate = line.sampling.estimate(series)
        return replace(estimate, nse=line.sampling.nse(series)) if estimate.doubts else estimate

    def worse(estimate: Estimate) -> bool:
        return bool(estimate.value > _Z * estimate.nse)

    outer = min(2 * width, room)
    while not worse(far := (yield from difference(outer))):
        if outer == room or outer > 1e6 * width:
            return room, far
        outer = min(4 * outer, room)
    for _ in range(5):
        if not worse((yield from difference(outer / 4))):
            inner = outer / 4
            for _ in range(3):
                middle = math.sqrt(inner * outer)
                higher = worse((yield from difference(middle)))
                inner, outer = (inner, middle) if higher else (middle, outer)
            return outer, far
        outer /= 4
    return 0.0, far
