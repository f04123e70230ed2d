"""What an optimiser hands back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from posteriors import Estimate
from posteriors.accuracy.estimate import format_with_nse
from posteriors.arrays import Array


class Contest(NamedTuple):
    """How a listed or whole-number action fared against the others."""

    entries: Array  # the coordinates of the actions compared, best first
    settled: bool


@dataclass(frozen=True, eq=False)
class Solution:
    """The answer to one decision.

    Attributes
    ----------
    action
        Its coordinates: a number, or a flat array for a vector.
    cov
        The covariance of a vector action's error.
    rate
        The action's NSE falls as the number of draws to this power.
    gap
        A 95% bound on how far the action's true risk is above the true optimum, if there is one.
    """

    action: Estimate
    risk: Estimate
    method: str
    cov: Array | None = None
    contest: Contest | None = None
    rate: float = 1 / 2
    gap: float | None = None


def with_rivals(action: Estimate, rivals: Sequence[tuple[str, Estimate]]) -> Estimate:
    """Report other local minima, given as their places and their extra risks, lowest first."""
    for place, gap in rivals:
        if gap.reliable and gap.value < 2.5 * gap.nse:
            return action.doubting(
                f"The risk has a rival minimum at {place}, and the draws do not settle which is "
                f"lower (it costs {gap} more). Take more draws, or choose one by narrowing the "
                "actions."
            )
    for place, gap in rivals[:1]:
        cost = format_with_nse(gap.value, gap.nse)
        return action.noting(f"The risk has a rival minimum at {place}, which costs {cost} more.")
    return action
