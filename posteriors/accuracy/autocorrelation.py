"""The variance of the mean of Markov chains.

The estimator is Geyer's (1992) initial monotone sequence on split chains, in the form given by
Vehtari et al. (2021), so it agrees with Stan and ArviZ. Where they cap the effective sample size
of an antithetic chain, this module estimates it.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from posteriors.arrays import Array

# Longer series are averaged in blocks first: that keeps their mean and bounds time and memory.
_LONGEST = 2**17
_BLOCKS = 2**15
# Nearly independent draws need a few lags, and a few inner products beat a Fourier transform.
_DIRECT_LAGS = 64
_SHORTEST_HALF = 4


class Mixing(NamedTuple):
    """What the order of a series says about its mean."""

    variance: float  # of the mean
    r_hat: float  # split R-hat of the series as it stands
    dof: float  # degrees of freedom of `variance`


def split(chains: Array) -> Array:
    """Cut each chain in two, leaving out the middle draw of an odd length."""
    half = chains.shape[1] // 2
    if chains.shape[1] % 2:
        chains = np.delete(chains, half, axis=1)
    return chains.reshape(-1, half)


def block_means(chains: Array, width: int) -> Array:
    """Average each chain over consecutive blocks of `width` draws."""
    if width == 1:
        return chains
    count = chains.shape[1] // width
    blocks = chains[:, : count * width].reshape(len(chains), count, width)
    if chains.dtype == bool:  # single precision counts exactly, and is quicker to convert to
        return np.divide(blocks @ np.ones(width, np.float32), width, dtype=float)
    return blocks @ np.full(width, 1 / width)


def split_r_hat(means: Array, sum_of_squares: float, size: int) -> float:
    """R-hat from the means of the half chains and the total sum of squares about the mean."""
    halves = len(means)
    length = size / halves
    offsets = means - means.sum() / halves
    between = float(offsets @ offsets)
    within = (sum_of_squares - length * between) / (size - halves)
    if within <= 1e-12 * between:
        return math.inf if between else 1.0
    return math.sqrt(1 - 1 / length + between / (halves - 1) / within)


def block_width(n_chains: int, n_draws: int) -> int:
    """How many draws to average before `mixing`: one, or an even number to keep mirrored pairs."""
    if n_chains * n_draws <= _LONGEST:
        return 1
    return 2 * min(n_chains * n_draws // _BLOCKS // 2, n_draws // 512) or 1


def mixing(chains: Array, sum_of_squares: float, size: int | None = None) -> Mixing:
    """Measure a centred series of shape (chains, draws), given its sum of squares.

    `chains` may hold the block means of a series of `size` draws, whose sum of squares is given.
    """
    size = size or chains.size
    if chains.shape[1] < 2 * _SHORTEST_HALF or sum_of_squares == 0:
        return Mixing(sum_of_squares / max(size - 1, 1) / size, 1.0, max(size - 1, 1))
    total = sum_of_squares if size == chains.size else float(np.vdot(chains, chains))
    halves = split(chains)
    means = halves.sum(axis=1) / halves.shape[1]
    r_hat = split_r_hat(means, sum_of_squares, size)
    time, lags = _initial_sequence(halves - means[:, None], means) if total else (1.0, 0)
    if time < 1 / math.log10(halves.size):
        return Mixing(_antithetic_variance(chains, total), r_hat, halves.size / 4)
    variance = total / (chains.size - 1) * time / halves.size
    return Mixing(variance, r_hat, max(halves.size / (2 * lags + 1), len(halves) - 1))


def autocovariances(centred: Array) -> Iterator[float]:
    """Yield the autocovariances at lags 0, 1, ..., averaged over the rows of `centred`."""
    length = centred.shape[1]
    for lag in range(min(_DIRECT_LAGS, length)):
        yield sum(np.vecdot(centred[:, : length - lag], centred[:, lag:]).tolist()) / centred.size
    from scipy import fft

    padded = fft.next_fast_len(2 * length, real=True)
    spectrum = fft.rfft(centred, padded)
    power = (spectrum.real**2 + spectrum.imag**2).sum(axis=0)
    yield from (fft.irfft(power, padded)[_DIRECT_LAGS:length] / centred.size).tolist()


def _initial_sequence(centred: Array, means: Array) -> tuple[float, int]:
    """The integrated autocorrelation time, and the number of lags that went into it."""
    length = centred.shape[1]
    covariances = autocovariances(centred)
    variance = next(covariances)
    within = variance * length / (length - 1)
    offsets = means - means.sum() / len(means)
    # Adding the spread of the chains' means raises every correlation when the chains disagree.
    pooled = variance + float(offsets @ offsets) / (len(means) - 1)
    if pooled == 0:
        return 1.0, 0
    correlations = (1 - (within - covariance) / pooled for covariance in covariances)
    even, odd = 1.0, next(correlations)
    time, smallest, lag = -1.0, math.inf, 1
    while lag < length - 3 and even + odd > 0:
        smallest = min(smallest, even + odd)
        time += 2 * smallest
        even, odd = next(correlations), next(correlations)
        lag += 2
    return time + (even if even + odd >= 0 else max(even, 0)), lag


def _antithetic_variance(chains: Array, sum_of_squares: float) -> float:
    """The variance of the mean when draws cancel, where a sum of correlations is all noise."""
    first, second = chains[:, :-1:2], chains[:, 1::2]
    inside = 2 * np.vecdot(first, second).sum() / sum_of_squares
    across = 2 * np.vecdot(second[:, :-1], first[:, 1:]).sum() / sum_of_squares
    if across - inside > 0.5:  # mirrored pairs, whose averages are an ordinary series
        pairs = (first + second) / 2
        pairs -= pairs.mean()
        return mixing(pairs, float(np.vdot(pairs, pairs))).variance

    # Otherwise the spectral density at zero of the autoregression that AIC prefers.
    from scipy.linalg import solve_toeplitz

    orders = min(int(10 * math.log10(chains.size)), chains.shape[1] // 4)
    covariance = np.fromiter(autocovariances(chains), float, orders + 1)
    fits = [(math.log(covariance[0]), covariance[0])]
    for order in range(1, orders + 1):
        slopes = solve_toeplitz(covariance[:order], covariance[1 : order + 1])
        noise = covariance[0] - slopes @ covariance[1 : order + 1]
        if noise <= 0:
            break
        fits.append((math.log(noise) + 2 * order / chains.size, noise / (1 - slopes.sum()) ** 2))
    return float(min(fits)[1]) / chains.size
