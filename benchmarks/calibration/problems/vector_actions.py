"""Actions with two parts, for a normal outcome whose parts have a correlation of 0.6."""

import numpy as np
from scipy import optimize, stats

from benchmarks.calibration.coverage import under_every_sampler
from decision import Interval, Quadratic, ZeroOne, bayes_action

ROOT = np.array([[1, 0.6], [0, 0.8]])
JUMPS = (0.90, 0.98)


def _cases(name, loss, truth, band=(0.92, 0.97), actions=None):
    def solve(z):
        return bayes_action(loss, z.map(lambda x: x @ ROOT), actions)

    return under_every_sampler(name, solve, truth, 2, band)


def _equal_parts(slope):
    """Every problem treats its two parts alike, so one equation gives both."""
    return lambda: np.full(2, optimize.brentq(slope, -1, 2, xtol=1e-12))


def _smooth(a, w):
    error = a - w
    return (np.exp(error / 2) - error / 2).sum(axis=1) + error.sum(axis=1) ** 2 / 8


def _kinked(a, w):
    error = a - w
    return np.maximum(error, -3 * error).sum(axis=1) + abs(error.sum(axis=1))


def _jumping(a, w):
    return a @ a / 8 + (w > a).any(axis=1)


_cdf, _pdf = stats.norm.cdf, stats.norm.pdf
_smooth_action = _equal_parts(lambda a: (np.exp(a / 2 + 1 / 8) - 1) / 2 + a / 2)
_kinked_action = _equal_parts(lambda a: 4 * _cdf(a) - 3 + 2 * _cdf(2 * a / 3.2**0.5) - 1)
_jumping_action = _equal_parts(lambda a: a / 4 - _pdf(a) * _cdf(a / 2))


def _centre():
    return np.zeros(2)


CASES = [
    *_cases("Quadratic with a matrix", Quadratic([[2, 1], [1, 3]]), _centre),
    *_cases("Smooth, plain", _smooth, _smooth_action),
    *_cases("Kinked, plain", _kinked, _kinked_action),
    *_cases("Jumping, plain", _jumping, _jumping_action, JUMPS, Interval([-2, -2], [4, 4])),
    *_cases("Window", ZeroOne(radius=1), _centre, JUMPS),
    *_cases("Mode", ZeroOne(), _centre, JUMPS),
]
