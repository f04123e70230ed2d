"""Scalar actions for a skewed outcome, exp(z / 3), with each loss built in and typed by hand."""

from functools import partial

import numpy as np
from scipy import optimize, stats

from benchmarks.calibration.coverage import under_every_sampler
from decision import Absolute, Interval, Linex, LinLin, Quadratic, Threshold, ZeroOne, bayes_action

OUTCOME = stats.lognorm(1 / 3)
JUMPS = (0.90, 0.98)


def _root(function, low=0.5, high=3.0):
    return lambda: optimize.brentq(function, low, high, xtol=1e-12)


def _cases(name, loss, truth, band=(0.92, 0.97), actions=None):
    def solve(z):
        return bayes_action(loss, z.map(lambda x: np.exp(x[:, 0] / 3)), actions)

    return under_every_sampler(name, solve, truth, band=band)


def _linex_action():
    return -np.log(OUTCOME.expect(lambda w: np.exp(-2 * w))) / 2


_upper_quartile = partial(OUTCOME.ppf, 0.75)
_window = _root(lambda a: OUTCOME.pdf(a + 0.25) - OUTCOME.pdf(a - 0.25))
_barrier = _root(lambda a: 2 * OUTCOME.pdf(a) - 1, low=1.0)
_mixed = _root(lambda a: 2 * (a - OUTCOME.mean()) + 4 * OUTCOME.cdf(a) - 3)
_flood = Threshold(lambda a: a, penalty=2, cost=lambda a: a, side="above")

CASES = [
    *_cases("Quadratic", Quadratic(), OUTCOME.mean),
    *_cases("Quadratic, plain", lambda a, w: (a - w) ** 2, OUTCOME.mean),
    *_cases("Weighted quadratic", Quadratic(weight=lambda w: 1 / w), lambda: np.exp(-1 / 18)),
    *_cases("Absolute", Absolute(), OUTCOME.median),
    *_cases("Absolute, plain", lambda a, w: abs(a - w), OUTCOME.median),
    *_cases("Lin-lin", LinLin(under=3, over=1), _upper_quartile),
    *_cases("Lin-lin, plain", lambda a, w: np.maximum(3 * (w - a), a - w), _upper_quartile),
    *_cases("Lin-lin at 0.99", LinLin(q=0.99), partial(OUTCOME.ppf, 0.99)),
    *_cases("Linex", Linex(2), _linex_action),
    *_cases("Linex, plain", lambda a, w: np.exp(2 * (a - w)) - 2 * (a - w), _linex_action),
    *_cases("Quadratic plus lin-lin", Quadratic() + LinLin(under=3, over=1), _mixed),
    *_cases("Window", ZeroOne(radius=0.25), _window, JUMPS),
    *_cases("Window, plain", lambda a, w: abs(a - w) > 0.25, _window, JUMPS),
    *_cases("Threshold", _flood, _barrier, JUMPS, Interval(0.5, 4)),
    *_cases("Threshold, plain", lambda a, w: a + 2 * (w > a), _barrier, JUMPS, Interval(0.5, 4)),
    *_cases("Mode", ZeroOne(), lambda: np.exp(-1 / 9), JUMPS),
]
