"""The slope and curvature of the risk at its minimum, for a loss that may have kinks and jumps.

The action errs by minus the mean slope over the curvature (Geweke 2005, theorem 4.1.2). A tiny
step would show a kinked loss no curvature, so the step is as long as the action is uncertain:
two standard errors. Comparing that with a step 16 times shorter tells what kind of loss it is.
"""

import math
import sys
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

import numpy as np

from decision.optimisers.lines import Ask, Line, Search
from posteriors import InputError
from posteriors.arrays import Array
from posteriors.draws.marginal import FEWEST_BEYOND

_SHORTER = 16
_ROUNDING = 1e3 * sys.float_info.epsilon
# A jumping risk is fitted by a cubic over a window that shows its curvature to this many NSEs.
_WINDOW_Z = 10.0
# A bound or a lopsided risk may cut the window short, but not to fewer NSEs than this.
_LEAST_Z = 3.0
# The cubic is trusted while the curvature changes by no more than this share of itself each way.
_MOST_SKEW = 1.2
_OFFSETS = np.linspace(-1, 1, 9)
_CUBIC = np.linalg.pinv(np.vander(_OFFSETS, 4, increasing=True))


class Kind(Enum):
    """How the loss changes with the action."""

    SMOOTH = "smooth"
    KINKED = "kinked"
    JUMPING = "jumping"


@dataclass(frozen=True, eq=False)
class Shape:
    """The risk near an action: each row's slope, and the mean curvature over `step` each way."""

    kind: Kind
    step: float
    slopes: Array
    curvature: float
    dof: float = math.inf  # of the curvature
    skew: float = 0.0  # the curvature's relative change over one step to the right

    @property
    def fewest(self) -> int:
        """How many effective draws must pull the action each way."""
        return 4 if self.kind is Kind.SMOOTH else FEWEST_BEYOND


class _Probe(NamedTuple):
    step: float
    bend: float  # the second difference of the risk
    rounding: float  # how much of a difference could be rounding error
    spread: float  # the standard deviation of the rows' slopes
    nse: float  # of their mean
    skew: float = 0.0


def examine(line: Line, x: float, risk: float, step: float, least: float) -> Search[Shape | None]:
    """Describe the risk at its minimum, starting from `step` and never going below `least`.

    Gives None at a corner that many draws share, where the theory does not apply.
    """
    wide = yield from _settle(line, x, risk, step, least)
    if not math.isfinite(wide.bend):
        return None
    fine, slopes = yield from _probe(line, x, risk, wide.step / _SHORTER)
    varies = max(wide.spread * wide.step, fine.spread * fine.step) > wide.rounding
    # Jumps are steeper the shorter the step, unless it is so short as to miss them all.
    if wide.bend <= wide.rounding or (varies and not 0.5 < fine.spread / (wide.spread or 1) < 1.7):
        del slopes
        return (yield from _smoothed(line, x, max(step, wide.step)))
    if fine.bend > wide.bend / (2 * _SHORTER):
        return None
    if line.has_gradient:
        slopes = yield from _own_slopes(line, x, slopes, fine)
    curvature = wide.bend / wide.step**2
    if not varies or abs(fine.bend * _SHORTER**2 / wide.bend - 1) < 0.01:
        return Shape(Kind.SMOOTH, wide.step, slopes, curvature, skew=wide.skew)
    z = yield from bend_z(line, x, wide.step)
    return Shape(Kind.KINKED, wide.step, slopes, curvature, max(z * z / 2, 1), wide.skew)


def _settle(line: Line, x: float, risk: float, step: float, least: float) -> Search[_Probe]:
    """Find the step that is two of the standard errors which it implies."""
    longest = (line.high - line.low) / 2
    step = min(step, longest)
    too_short, too_long = 0.0, math.inf
    for _ in range(8):
        probe = (yield from _probe(line, x, risk, step))[0]
        if not math.isfinite(probe.bend + probe.nse):
            wanted = step / 8
        elif probe.bend <= probe.rounding:
            wanted = step * 8
        else:
            visible = step * math.sqrt(1e3 * probe.rounding / probe.bend)
            wanted = max(2 * probe.nse * step**2 / probe.bend, visible, step / 1e3)
        wanted = min(max(wanted, least), longest, step * 8)
        if 0.7 < wanted / step < 1.4:
            break
        too_short, too_long = (step, too_long) if wanted > step else (too_short, step)
        step = wanted if too_short < wanted < too_long else math.sqrt(too_short * too_long)
    return probe


def _stencil(line: Line, x: float, step: float, offsets: Array) -> Array:
    """Points at `offsets` steps from `x`, all moved inwards together if a bound is in the way."""
    return np.clip(line.clip(x, step) + step * offsets, line.low, line.high)


def _probe(line: Line, x: float, risk: float, step: float) -> Search[tuple[_Probe, Array]]:
    left, centre, right = _stencil(line, x, step, np.array([-1.0, 0.0, 1.0]))
    if centre != x:
        risk = float((yield Ask([centre])).risks[0])
    risks, slopes = yield Ask([left, right], [-1, 1])
    if not np.isfinite(risks).all() or right == left:
        return _Probe(step, math.inf, 0, math.inf, math.inf), slopes
    slopes /= right - left
    bend = float((risks[0] - risk) + (risks[1] - risk))
    rounding = _ROUNDING * float(np.abs(risks).max())
    measure = line.sampling.measure(slopes)
    spread, nse = math.sqrt(measure.variance), math.sqrt(measure.mixing.variance)
    # At a minimum, one side rises more than the other only if the curvature changes.
    skew = 3 * float(risks[1] - risks[0]) / bend if centre == x and bend > rounding else 0.0
    return _Probe(step, bend, rounding, spread, nse, skew), slopes


def _own_slopes(line: Line, x: float, differences: Array, probe: _Probe) -> Search[Array]:
    """The loss's own gradient, once it is seen to agree with its differences."""
    slopes = (yield Ask([line.clip(x, probe.step)], [1], gradient=True)).series
    differences -= slopes
    error = line.sampling.mean(np.abs(differences, out=differences))
    if not error <= 0.1 * probe.spread + (probe.bend + probe.rounding) / probe.step:
        raise InputError(
            "the gradient given does not agree with the differences of the loss; check its sign "
            "and scale, or leave it out"
        )
    return slopes


def bend_z(line: Line, x: float, step: float) -> Search[float]:
    """The second difference of the risk, in units of its own NSE."""
    risks, series = yield Ask(_stencil(line, x, step, np.array([-1.0, 0.0, 1.0])), [1, -2, 1])
    if not np.isfinite(risks).all():
        return 0.0
    bend, nse = risks[0] - 2 * risks[1] + risks[2], line.sampling.nse(series)
    if bend <= _ROUNDING * np.abs(risks).max():
        return 0.0
    return float(bend / nse) if nse else math.inf


def _smoothed(line: Line, x: float, window: float) -> Search[Shape | None]:
    """Find the shortest window that shows the curvature through the noise of the jumps."""
    longest = (line.high - line.low) / 2
    too_short, too_long = 0.0, math.inf
    for _ in range(14):
        window = min(window, longest)
        z = yield from bend_z(line, x, window)
        if z < _WINDOW_Z and window == longest:
            return (yield from _fitted(line, x, window, z))
        if _WINDOW_Z <= z < 1.25 * _WINDOW_Z or too_long < 1.2 * too_short:
            return (yield from _fitted(line, x, window, max(z, _WINDOW_Z)))
        too_short, too_long = (window, too_long) if z < _WINDOW_Z else (too_short, window)
        # The bend grows as the window squared, and its NSE as the square root.
        window *= min(max(1.1 * _WINDOW_Z / max(z, 1), 0.05), 5) ** (2 / 3)
        if not too_short < window < too_long:
            window = math.sqrt(too_short * too_long)
    return None


def _fitted(line: Line, x: float, window: float, z: float) -> Search[Shape | None]:
    """Fit the cubic, over a shorter window if the risk is lopsided, as it is in a tail."""
    for side in (-window, window):
        inner, outer = x + side / 2, x + side
        if line.clip(outer) == outer and (yield from _none_between(line, inner, outer)):
            return None  # the draws end inside the window, and a cubic would round that corner off
    shape = yield from fit_cubic(line, x, window)
    if shape and abs(shape.skew) > _MOST_SKEW:
        if (yield from few_between(line, x, x - math.copysign(window, shape.skew))):
            return None
        window *= _MOST_SKEW / abs(shape.skew)
        z = yield from bend_z(line, x, window)
        shape = yield from fit_cubic(line, x, window)
    return replace(shape, dof=min(z, _WINDOW_Z) ** 2 / 2) if shape and z >= _LEAST_Z else None


def _none_between(line: Line, x: float, other: float) -> Search[bool]:
    """Whether the loss changes alike in every draw from `x` to `other`."""
    for rough in (True, False):
        risks, series = yield Ask([other, x], [1, -1], rough)
        if np.isfinite(risks).all() and np.ptp(series) > _ROUNDING * np.abs(risks).max():
            return False
    return True


def few_between(line: Line, x: float, other: float) -> Search[bool]:
    """Whether next to no draws have a say in how the risk changes from `x` to `other`."""
    other = line.clip(other)
    if (yield from _none_between(line, x, other)):
        return True
    series = (yield Ask([other, x], [1, -1])).series
    return not line.sampling.estimate(series, fewest=FEWEST_BEYOND).reliable


def fit_cubic(line: Line, x: float, window: float) -> Search[Shape | None]:
    """The slope and curvature at `x` of a least-squares cubic through each row's losses."""
    t = (x - line.clip(x, window)) / window
    mix = np.array([0, 1, 2 * t, 3 * t * t]) @ _CUBIC / window
    risks, slopes = yield Ask(_stencil(line, x, window, _OFFSETS), mix)
    if not np.isfinite(risks).all():
        return None
    _, _, square, cube = (_CUBIC @ risks).tolist()
    curvature = (2 * square + 6 * t * cube) / window**2
    if min(curvature, square) <= 0:
        return None
    return Shape(Kind.JUMPING, window, slopes, curvature, _WINDOW_Z**2 / 2, 3 * cube / square)


def plainly_worse(line: Line, x: float, raw: float, bend: float) -> Search[bool]:
    """Whether smoothing lost more than noise, as when many draws jump at the same action.

    `bend` is the second difference over the window, whose NSE is a floor under that noise.
    """
    risks, series = yield Ask([x, raw], [1, -1])
    return not risks[0] - risks[1] <= 5 * max(line.sampling.nse(series), bend / _WINDOW_Z / 2)
