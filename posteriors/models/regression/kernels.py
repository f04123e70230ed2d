"""The compiled loops. Importing this module imports numba, so do it where they are used.

Draws run along the last axis of every array, which lets the processor work on several at once.
The loops avoid array expressions, which would take far longer to compile.
"""

import math
from functools import cache

import numpy as np
from scipy.special import log_ndtr

from posteriors.arrays import Array
from posteriors.compiling import compiled

_LOWEST, _HIGHEST, _CELLS_PER_UNIT = -40.0, 9.0, 256
_LOG_ROOT_TAU = math.log(2 * math.pi) / 2


def log_normal_cdf(z: Array) -> Array:
    """`scipy.special.log_ndtr` to within 1e-11, and many times faster."""
    out = np.empty(z.shape)
    _look_up(z.ravel(), _cubics(), out.reshape(-1))
    return out


@cache
def _cubics() -> Array:
    """For each cell of a grid, the cubic with log Phi's value and slope at both of its ends."""
    z = _LOWEST + np.arange((_HIGHEST - _LOWEST) * _CELLS_PER_UNIT + 2) / _CELLS_PER_UNIT
    value = log_ndtr(z)
    slope = np.exp(-z * z / 2 - _LOG_ROOT_TAU - value) / _CELLS_PER_UNIT
    rise, start, end = np.diff(value), slope[:-1], slope[1:]
    cubics = value[:-1], start, 3 * rise - 2 * start - end, start + end - 2 * rise
    return np.column_stack(cubics).ravel()


@compiled
def _look_up(z: Array, cubics: Array, out: Array) -> None:
    for i in range(len(z)):
        x = _HIGHEST if z[i] > _HIGHEST else z[i]
        if x > _LOWEST:
            position = (x - _LOWEST) * _CELLS_PER_UNIT
            cell = np.uint32(position)
            u, at = position - cell, 4 * cell
            out[i] = cubics[at] + u * (cubics[at + 1] + u * (cubics[at + 2] + u * cubics[at + 3]))
        else:
            v = 1 / (x * x)
            series = v * (-1 + v * (2.5 + v * (-37 / 3 + v * 88.25)))
            out[i] = series - x * x / 2 - math.log(-x) - _LOG_ROOT_TAU


@compiled
def filter_states(
    errors: Array,
    normals: Array,
    transition: Array,
    ahead: Array,
    work: Array,
    peaks: Array,
    totals: Array,
    filtered: Array,
) -> None:
    """Hamilton's filter. Each error's log density given the past is ``peaks + log(totals)``.

    `normals[:, state]` holds a mean, a reciprocal sd and the log density at the mean. `ahead` has
    the states' probabilities for the next row and is updated; it stays as it is if `transition` is
    empty. The probabilities given each row go in `filtered`, unless that is empty.
    """
    states, draws = ahead.shape
    for t in range(len(errors)):
        for b in range(draws):
            peaks[t, b], totals[t, b] = -np.inf, 0.0
        for j in range(states):
            for b in range(draws):
                z = (errors[t, b] - normals[0, j, b]) * normals[1, j, b]
                height = normals[2, j, b] - 0.5 * z * z
                work[j, b] = height
                # A comparison here would compile to a masked store, which is slow on AMD.
                peaks[t, b] = np.maximum(height, peaks[t, b])
        for j in range(states):
            for b in range(draws):
                # exp(x) as the 64th power of a series: math.exp has no vector form.
                x = (work[j, b] - peaks[t, b]) * (1 / 64)
                x = -2.0 if x < -2.0 else x
                e = 1 / 720 + x * (1 / 5040 + x * (1 / 40320))
                e = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * e)))))
                for _ in range(6):
                    e *= e
                work[j, b] = e * ahead[j, b]
                totals[t, b] += work[j, b]
        if len(transition) or len(filtered):
            for j in range(states):
                for b in range(draws):
                    work[j, b] /= totals[t, b]
        if len(filtered):
            for j in range(states):
                for b in range(draws):
                    filtered[t, j, b] = work[j, b]
        for j in range(len(transition)):
            for b in range(draws):
                ahead[j, b] = work[0, b] * transition[0, j, b]
            for i in range(1, states):
                for b in range(draws):
                    ahead[j, b] += work[i, b] * transition[i, j, b]


@compiled
def draw_states(filtered: Array, transition: Array, uniforms: Array, path: Array) -> None:
    """Fill `path` backwards with states given all rows, for one draw of the parameters."""
    size, states = filtered.shape
    for t in range(size - 1, -1, -1):
        total = 0.0
        for j in range(states):
            total += filtered[t, j] * (transition[j, path[t + 1]] if t + 1 < size else 1.0)
            filtered[t, j] = total
        chosen = 0
        for j in range(states - 1):
            chosen += filtered[t, j] < uniforms[t] * total
        path[t] = chosen


@compiled
def smooth_states(filtered: Array, transition: Array, ratios: Array) -> None:
    """Turn filtered probabilities into smoothed ones, in place."""
    size, states, draws = filtered.shape
    for t in range(size - 2, -1, -1):
        for b in range(draws):
            for j in range(states):
                ahead = 1e-300
                for i in range(states):
                    ahead += filtered[t, i, b] * transition[i, j, b]
                ratios[j] = filtered[t + 1, j, b] / ahead
            for i in range(states):
                factor = 0.0
                for j in range(states):
                    factor += transition[i, j, b] * ratios[j]
                filtered[t, i, b] *= factor


@compiled
def continue_states(cumulative: Array, uniforms: Array, paths: Array) -> None:
    """Fill each row of `paths` onward from its first state; here draws are on the first axis."""
    for b in range(len(paths)):
        for t in range(1, paths.shape[1]):
            chosen = 0
            for j in range(cumulative.shape[2] - 1):
                chosen += cumulative[b, paths[b, t - 1], j] < uniforms[b, t]
            paths[b, t] = chosen
