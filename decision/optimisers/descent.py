"""From the valleys of a scan to the lowest point along a line."""

import math
import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decision.optimisers.lines import Ask, Line, Search, risk_at
from decision.optimisers.scan import scan, scan_points, valleys
from posteriors import InputError
from posteriors.arrays import Array

_GOLDEN = (3 - math.sqrt(5)) / 2
_EPSILON = sys.float_info.epsilon
_OUTWARD_STEPS = 24

FLAT = "The risk is the same for every action tried, so the draws do not choose among them."


class Point(NamedTuple):
    """An action and its risk."""

    x: float
    risk: float


class Bracket(NamedTuple):
    """A point that is no higher than those on either side. At a bound it is one of them."""

    left: Point
    best: Point
    right: Point

    @property
    def width(self) -> float:
        """The distance between the ends, which is infinite if the risk falls for ever."""
        return self.right.x - self.left.x


class Minimum(NamedTuple):
    """A local minimum, and the width of the bracket in which it was found."""

    x: float
    risk: float
    width: float


def minima(line: Line, precision: float) -> Search[list[Minimum]]:
    """The local minima, lowest first, each to `precision` of its bracket; none if all is flat."""
    points = scan_points(line)
    if len(points) == 1:
        return [Minimum(float(points[0]), (yield from risk_at(points[0])), 0.0)]
    risks = yield from scan(points)
    if risks.min() == risks.max():
        refuse_infinite(risks[0])
        return []
    found = []
    for position in (yield from valleys(points, risks)):
        around = yield from bracket(line, points, position)
        endless = Minimum(*around.best, around.width)
        found.append(
            endless if around.width == math.inf else (yield from _descend(line, around, precision))
        )
    found.sort(key=lambda minimum: minimum.risk)
    refuse_infinite(found[0].risk)
    if found[0].width == math.inf:
        raise no_minimum(found[0].x)
    return [minimum for minimum in found if minimum.width < math.inf]


def with_neighbours(line: Line, found: list[Minimum], precision: float) -> Search[list[Minimum]]:
    """Add the minima that lie too near the best for the first scan to part them.

    A cost for each pallet or lorry makes the risk a saw, with a minimum on every tooth.
    """
    for _ in range(4):
        best = found[0]
        low, high = line.clip(best.x - 4 * best.width), line.clip(best.x + 4 * best.width)
        near = replace(line, low=low, high=high, hints=np.linspace(low, high, 200))
        for each in (yield from minima(near, precision)):
            new = all(abs(each.x - old.x) > 1e-3 * best.width for old in found)
            if new and low < each.x < high:
                found = [*found, each._replace(width=best.width)]
        found.sort(key=lambda minimum: minimum.risk)
        if found[0] is best:
            break
    return found


def _descend(line: Line, around: Bracket, precision: float) -> Search[Minimum]:
    """Minimise in a bracket, and again in a narrower one while its walls dwarf the least risk."""
    for _ in range(12):
        best = yield from brent(around, precision * around.width)
        rise = min(around.left.risk, around.right.risk) - best.risk
        half = around.width * max(1 / 64, 4 * precision)
        if not rise > 100 * abs(best.risk) > 0 or half < 1e6 * _EPSILON * abs(best.x):
            break
        around = yield from _around(line, best, half)
    return Minimum(*best, around.width)


def _around(line: Line, best: Point, distance: float) -> Search[Bracket]:
    left, right = line.clip(best.x - distance), line.clip(best.x + distance)
    risks = (yield Ask([left, right])).risks.tolist()
    return Bracket(Point(left, risks[0]), best, Point(right, risks[1]))


def refuse_infinite(risk: float) -> None:
    """Complain if even the least risk is infinite."""
    if risk == math.inf:
        raise InputError(
            "the risk is infinite or undefined at every action tried; check the loss for overflow, "
            "or show where it is finite with actions= or start="
        )


def no_minimum(x: float) -> InputError:
    """The error for a risk that never turns upward."""
    return InputError(
        f"the risk has no minimum: it never rises as the action goes to {'+' if x > 0 else '-'}"
        "infinity; check the sign of the loss, or bound the action with actions=Interval(lo, hi)"
    )


def bracket(line: Line, points: Array, position: int) -> Search[Bracket]:
    """Walk downhill over the scan's points on all the draws, and beyond them if need be."""
    best = Point(float(points[position]), (yield from risk_at(points[position])))
    sides = {}
    for sign in (-1, 1):
        if sign in sides:
            break
        for x in _onward(line, points, position, sign):
            ahead = Point(x, (yield from risk_at(x)))
            if ahead.risk > best.risk + 4 * _EPSILON * abs(best.risk):
                sides[sign] = ahead
                break
            if ahead.risk < best.risk:
                sides[-sign], best = best, ahead
        else:
            end = line.high if sign > 0 else line.low
            sides[sign] = Point(end, best.risk)
            if math.isinf(end):
                return Bracket(Point(-math.inf, 0), Point(end, best.risk), Point(math.inf, 0))
    return Bracket(sides[-1], best, sides[1])


def _onward(line: Line, points: Array, position: int, sign: int) -> list[float]:
    ahead = points[position + 1 :] if sign > 0 else points[:position][::-1]
    if math.isfinite(line.high if sign > 0 else line.low):
        return ahead.tolist()
    last, span = points[-1 if sign > 0 else 0], (points[-1] - points[0]) or 1.0
    return [*ahead.tolist(), *(last + sign * span * 4.0 ** np.arange(_OUTWARD_STEPS)).tolist()]


def brent(around: Bracket, tolerance: float) -> Search[Point]:
    """Brent's (1973) method: parabolas where they make progress, golden sections otherwise.

    SciPy's version calls a function, so it could not share evaluations with other searches.
    """
    left, best, right = around
    second, third = sorted((left, right), key=lambda point: point.risk)
    step = earlier = around.width
    while True:
        least = tolerance + 2 * _EPSILON * abs(best.x)
        narrow = max(best.x - left.x, right.x - best.x) <= 2 * least
        if narrow or max(left.risk, right.risk) - best.risk <= 2 * _EPSILON * abs(best.risk):
            return best
        far = right.x - best.x if right.x - best.x > best.x - left.x else left.x - best.x
        vertex = _vertex(best, second, third)
        if best.x in (left.x, right.x) and step == around.width:
            earlier, step = far, far * 1e-3  # on a bound, see first whether the risk rises
        elif abs(vertex) < abs(earlier) / 2 and left.x < best.x + vertex < right.x:
            earlier, step = step, vertex
            if min(best.x + step - left.x, right.x - best.x - step) < 2 * least:
                step = math.copysign(least, far)
        else:
            earlier, step = far, _GOLDEN * far
        x = best.x + (step if abs(step) >= least else math.copysign(least, far))
        new = Point(x, (yield from risk_at(x)))
        if new.risk < best.risk:
            left, right = (best, right) if x > best.x else (left, best)
            best, second, third = new, best, second
        else:
            left, right = (left, new) if x > best.x else (new, right)
            if new.risk <= second.risk or second.x == best.x:
                second, third = new, second
            elif new.risk <= third.risk or third.x in (best.x, second.x):
                third = new


def _vertex(best: Point, second: Point, third: Point) -> float:
    """How far the vertex of the parabola through three points lies from the first; or NaN."""
    near = (best.x - second.x) * (best.risk - third.risk)
    far = (best.x - third.x) * (best.risk - second.risk)
    if near == far:
        return math.nan
    return ((best.x - third.x) * far - (best.x - second.x) * near) / (2 * (near - far))


def sharpened(line: Line, x: float, distance: float, tolerance: float) -> Search[Point]:
    """The lowest point within `distance` of `x`."""
    start = Point(x, (yield from risk_at(x)))
    return (yield from brent((yield from _around(line, start, distance)), tolerance))


def polish(line: Line, found: Minimum, tolerance: float) -> Search[float]:
    """Sharpen a minimum known to `tolerance`, and refuse it if it proves to be a bottomless pit."""
    start = Point(found.x, found.risk)
    best = yield from sharpened(line, found.x, 4 * tolerance, tolerance / 1e4)
    outer = yield from _around(line, start, found.width / 100)
    depth = min((end.risk for end in outer if end.x != found.x), default=math.inf) - found.risk
    if depth > 0 and found.risk - best.risk > depth / 10 + 1e-9 * abs(found.risk):
        raise InputError(
            f"the risk has no minimum: it falls without limit near the action {best.x:.3g}; keep "
            "away from there with actions=Interval(lo, hi)"
        )
    return best.x
