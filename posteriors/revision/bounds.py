"""Bounds on posterior moments over a density ratio class of priors (Geweke 2005, 3.3 and 8.5)."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from posteriors.accuracy import Estimate, Sampling
from posteriors.arrays import Array
from posteriors.draws import Draws, Variable
from posteriors.errors import InputError, listing
from posteriors.prediction import Predictive


class Bounds(NamedTuple):
    """The least and the greatest that a figure can be over a class of priors."""

    lower: Estimate
    upper: Estimate


def moment_bounds(quantity: Any, r: float) -> Bounds:
    """The range of a posterior mean over all priors whose kernel lies between p and r p.

    Such priors may change the odds of any two sets of parameters by a factor of up to `r`. For a
    normal posterior, r = 10 lets the mean move by 0.90 standard deviations.

    Parameters
    ----------
    quantity
        Draws of any function of the parameters, such as ``draws["b"] > 0`` for a probability; or a
        predictive distribution, for its mean. Each element is bounded on its own.
    r
        The ratio of the upper to the lower bound on the kernel.

    Examples
    --------
    >>> moment_bounds(Draws([0, 1], exact=True), r=3)
    Bounds(lower=0.25 (NSE 0), upper=0.75 (NSE 0))
    """
    require_ratio(r)
    if isinstance(quantity, Predictive):
        sampling, axes = quantity.sampling, quantity.axes
        columns: Any = (quantity.marginal(position).means() for position in range(axes.size))
    else:
        draws = Draws(quantity)
        sampling, axes = draws.sampling, draws.variable.axes
        columns = Variable.of(draws.variable.numbers(listing(draws.names))).columns()
    lower, upper = [], []
    for column in columns:
        lower.append(-sampling.estimate(highest_mean(-column, sampling, r)))
        upper.append(sampling.estimate(highest_mean(column, sampling, r)))
    return Bounds(Estimate.stack(lower, axes.arrange), Estimate.stack(upper, axes.arrange))


def highest_mean(values: Array, sampling: Sampling, r: float) -> Array:
    """A series whose mean is the upper bound on that of `values`, and errs as the bound does.

    The worst prior multiplies the weight of every value above the bound by r (Theorem 8.5.1).
    Taking that weighted mean as the next guess is Newton's method on a convex broken line, so it
    climbs to the exact answer in a few passes, with no sorting.
    """
    bound = sampling.mean(values)
    if not math.isfinite(bound):
        return values
    while True:
        excess = values - bound
        mass = 1 + (r - 1) * sampling.mean(excess > 0)
        series = tilted(excess, r)
        series /= mass
        step = sampling.mean(series)
        series += bound
        if not step > 1e-13 * (abs(bound) + abs(excess[0])):
            return series
        bound += step


def tilted(values: Array, r: float) -> Array:
    """The values with the positive ones multiplied by r; their mean has the upper bound's sign."""
    return values + (r - 1) * np.maximum(values, 0)


def require_ratio(r: float) -> None:
    """Refuse what cannot be the ratio of an upper to a lower bound."""
    if not (isinstance(r, Real) and 1 <= r < math.inf):
        raise InputError(
            f"r is the ratio of the upper to the lower bound on the prior, so it must be a number "
            f"of at least 1, got {r!r}; for priors from p/k to k p pass k**2"
        )
