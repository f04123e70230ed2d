"""The ends of highest-density sets, and the cost of plugging in."""

import numpy as np
from scipy import special, stats

from benchmarks.calibration.coverage import under_every_sampler
from decision import LinLin, bayes_action, credible_set, plug_in
from posteriors import Estimate

SMOOTHED = (0.90, 0.98)


def _set(name, change, exact):
    def solve(z):
        ends = credible_set(change(z), 0.9).ends
        return Estimate(ends.value.ravel(), ends.nse.ravel(), dof=ends.dof, doubts=ends.doubts)

    return under_every_sampler(
        name, solve, lambda: np.ravel(credible_set(exact, 0.9).intervals), band=SMOOTHED
    )


def _arcsine(z):
    return np.sin(np.pi / 2 * special.ndtr(z)) ** 2


def _cost(z):
    return plug_in(bayes_action(LinLin(q=0.7), z)).cost


def _exact_cost():
    return stats.norm.pdf(0) - stats.norm.pdf(stats.norm.ppf(0.7))


CASES = [
    *_set("Highest density, normal", lambda z: z, stats.norm()),
    *_set("Highest density, lognormal", lambda z: np.exp(z / 2), stats.lognorm(0.5)),
    _set("Highest density, very skewed", lambda z: np.exp(2 * z), stats.lognorm(2))[0],
    _set("Highest density, U-shaped", _arcsine, stats.arcsine())[0],
    *under_every_sampler("Cost of plugging in", _cost, _exact_cost),
]
