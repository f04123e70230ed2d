"""Units in which the parts of an action are alike in size.

The solvers round, step and test every part against one length. That is right in any common unit,
but would take a rate beside a sum of money for zero.
"""

from dataclasses import replace

import numpy as np

from decision.actions import Interval
from decision.constrained.objective import Term
from decision.constrained.region import Region
from decision.constrained.simplex import Simplex
from decision.problem import Problem
from posteriors import InputError
from posteriors.arrays import Array
from posteriors.draws.variable import Axes

_UNEVEN = 300  # parts that differ by a smaller factor are left as they are
_ROWS = 1024


class _Scaled(Interval):
    """A box whose coordinates count each part in its own unit."""

    def __init__(self, box: Interval, units: Array) -> None:
        super().__init__(box.low / units, box.high / units)
        self._box, self.units = box, units

    def action(self, x: Array, axes: Axes) -> Array:
        return self._box.action(x * self.units, axes)

    def __repr__(self) -> str:
        return repr(self._box)


def in_even_units(problem: Problem, region: Region) -> Region | None:
    """The region in units that even out the action's parts, if they need it.

    The loss and the constraints each suggest units, and either can mislead, as a bound that is far
    too wide does. So the units change only if that suits both.
    """
    if isinstance(region.base, Simplex):  # parts that add up share a unit
        return None
    reach, known = _reach(region), all(term.payoff for term in Term.split(problem))
    if not known and _spread(reach) <= _UNEVEN:
        return None
    units = _filled(1 / (slopes := _slopes(problem)) if known else reach)
    scaled = replace(problem, actions=_Scaled(region.base, units))
    try:
        slopes = slopes if known else _slopes(scaled) / units  # with steps that suit each part
    except InputError:  # the loss is not finite that far out
        return None
    before, after = max(_spread(slopes), _spread(reach)), _spread(slopes * reach)
    return region.restated(scaled) if before > max(_UNEVEN, 30 * after) else None


def _reach(region: Region) -> Array:
    """How far each part can go by itself before it meets a bound or side; NaN if none tells."""
    rows = np.abs(np.vstack([region.flat.rows, region.flat.equal]))
    rooms = np.abs(np.append(region.flat.room, region.flat.level))
    joint = (np.count_nonzero(rows, axis=1) > 1) & (rooms > 0)
    with np.errstate(divide="ignore"):
        reach = (rooms[joint, None] / rows[joint]).min(axis=0, initial=np.inf)
    reach = np.minimum(reach, region.high - region.low)
    return np.where((reach > 0) & (reach < np.inf), reach, np.nan)


def _slopes(problem: Problem) -> Array:
    """The usual size of each part's effect on the loss in one draw; NaN if it has none."""
    sizes = np.zeros(problem.axes.size)
    for term in Term.split(problem):
        table = term.table if term.payoff else term.at(problem.actions.inside()).slopes[1]
        sizes += term.weight * np.abs(table[:: len(table) // _ROWS + 1]).mean(axis=0)
    return np.where(sizes > 0, sizes, np.nan)


def _spread(sizes: Array) -> float:
    known = sizes[np.isfinite(sizes)]
    return float(known.max() / known.min()) if len(known) else 1.0


def _filled(sizes: Array) -> Array:
    """The nearest powers of two, which scale without rounding; a middling one where unknown."""
    powers, known = np.log2(sizes), np.isfinite(sizes)
    return 2 ** np.rint(np.where(known, powers, np.median(powers[known]) if known.any() else 0))
