"""The likelihood of rows that are known exactly or by interval, for many draws at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.linalg import upper_root
from posteriors.models.regression.errors import Errors, IndependentErrors, NormalErrors
from posteriors.models.regression.errors.base import Memory
from posteriors.models.regression.errors.independent import LOG_ROOT_TAU
from posteriors.simulators.target import take

# Work goes in tiles of rows by draws that stay in the cache, whatever the size of the job.
_TILE_DRAWS, _TILE_CELLS = 128, 2**15
NUDGE = 1e-5  # the step of a difference, in units of the errors' scale


@dataclass(frozen=True, eq=False)
class _Group:
    """Rows whose errors have the same kind of bounds: None if open, and `low is high` if exact.

    A bound is a matrix [X, end], which gives the error when multiplied by (-coef, 1, cutpoints).
    """

    rows: Array
    low: Array | None
    high: Array | None

    @property
    def matrix(self) -> Array:
        return self.low if self.high is None else self.high  # type: ignore[return-value]


class Likelihood:
    """Covariates `x` with the bounds that `Observed.bounds` gives, under these errors."""

    def __init__(self, x: Array, low: Array, high: Array, errors: Errors) -> None:
        self.x, self.errors = x, errors
        has_low, has_high = np.isfinite(low[:, 0]), np.isfinite(high[:, 0])
        self.open_shares = 1 - has_low.mean(), 1 - has_high.mean()
        self.exact = (low == high).all(axis=1)
        self.known = _rows_of(x, low[:, :1], self.exact)
        self._low, self._high = low, high
        self._intervals = []
        for lower, upper in ((True, False), (False, True), (True, True)):
            if (chosen := (has_low == lower) & (has_high == upper) & ~self.exact).any():
                ends = (
                    _rows_of(x, end, chosen) if used else None
                    for end, used in ((low, lower), (high, upper))
                )
                self._intervals.append(_Group(np.flatnonzero(chosen), *ends))

    @cached_property
    def root(self) -> Array:
        """The triangular root of [X y] over the rows that are known exactly."""
        return upper_root(self.known)

    @cached_property
    def _condensed(self) -> Array:
        """The exact rows or, under normal errors, a few rows with the same cross-products."""
        tall = len(self.known) > self.known.shape[1]
        return self.root if tall and isinstance(self.errors, NormalErrors) else self.known

    def total(self, batch: Parameters) -> Array:
        """The log likelihood of each draw of an expanded batch."""
        total = self._from_scale(batch)
        for group in self._groups:
            for _, draws, terms in self._tiles(batch, group, summed=True):
                total[draws] += np.ones(len(terms)) @ terms
        return total

    def with_slopes(self, batch: Parameters) -> tuple[Array, Array]:
        """`total` and its gradient in the coefficients, for independent errors."""
        total, slopes = self._from_scale(batch), np.zeros(batch["coef"].shape)
        for group in self._groups:
            pairs = zip(self._tiles(batch, group), self._tiles(batch, group, NUDGE), strict=True)
            for (rows, draws, terms), (_, _, nudged) in pairs:
                total[draws] += np.ones(len(terms)) @ terms
                slopes[draws] += (terms - nudged).T @ group.matrix[rows][:, : self.x.shape[1]]
        return total, slopes / (NUDGE * batch["sigma"][:, None])

    @property
    def _groups(self) -> list[_Group]:
        return [_Group(np.empty(0), self._condensed, self._condensed), *self._intervals]

    def _from_scale(self, batch: Parameters) -> Array:
        """The part of the log likelihood that the terms of `_groups` leave out."""
        left_out = len(self.known) - len(self._condensed)
        return -len(self.known) * np.log(batch["sigma"]) - left_out * LOG_ROOT_TAU

    def pointwise(self, batch: Parameters) -> Array:
        """The terms of `total`, as (draws, rows)."""
        out = -np.log(batch["sigma"])[:, None] * self.exact
        for group in (_Group(np.flatnonzero(self.exact), self.known, self.known), *self._intervals):
            for rows, draws, terms in self._tiles(batch, group):
                out[draws, group.rows[rows]] += terms.T
        return out

    def _tiles(
        self, batch: Parameters, group: _Group, nudge: float = 0.0, summed: bool = False
    ) -> Iterator[tuple[slice, slice, Array]]:
        """The rows' terms, a tile at a time, with `nudge` added to each error over sigma.

        If only their sum is wanted, a tile's terms may come `summed` into one row.
        """
        if not len(group.matrix):
            return
        size = len(batch["sigma"])
        density = self.errors.log_total if summed else self.errors.log_terms
        width = max(_TILE_DRAWS, _TILE_CELLS // len(group.matrix))
        for draws in _slices(size, width):
            part, memory = take(batch, draws), None
            weights = multipliers(part)
            for rows in _slices(len(group.matrix), _TILE_CELLS // min(width, size)):
                if group.low is group.high:
                    z = _errors(group.matrix[rows], weights, nudge)
                    terms, memory = density(part, z, memory)
                else:
                    assert isinstance(self.errors, IndependentErrors)
                    ends = (
                        None if m is None else _errors(m[rows], weights, nudge)
                        for m in (group.low, group.high)
                    )
                    terms = self.errors.log_probability(part, *ends)
                yield rows, draws, np.atleast_2d(terms)

    def imputed(self, point: Parameters, rng: np.random.Generator) -> Array:
        """The latent outcome of every row: as seen, or else drawn within its interval."""
        y, rows = self._low[:, 0].copy(), ~self.exact
        if self._intervals:
            y[rows] = self.completed(point, rng)[len(self._condensed) :, -1]
        return y

    def completed(self, point: Parameters, rng: np.random.Generator) -> Array:
        """Rows [X y] for `Errors.sweep`, with latent outcomes drawn where they are not known."""
        if not self._intervals:
            return self._condensed
        assert isinstance(self.errors, IndependentErrors)
        template, *ends = self._incomplete
        table, sigma = template.copy(), point["sigma"]
        unknown = table[len(self._condensed) :]
        fitted, ones = unknown[:, :-1] @ point["coef"], np.append(1.0, point.get("cutpoint", []))
        low, high = ((end.dot(ones) - fitted) / sigma for end in ends)
        unknown[:, -1] = fitted + sigma * self.errors.impute(point, low, high, rng)
        return table

    @cached_property
    def _incomplete(self) -> tuple[Array, Array, Array]:
        """A table whose last rows await their latent outcomes, and the two ends for those."""
        rows = ~self.exact
        template = np.vstack([self._condensed, _rows_of(self.x, self._low[:, :1], rows)])
        return template, self._low[rows], self._high[rows]


def multipliers(batch: Parameters) -> Array:
    """The columns (-coef, 1, cutpoints) / sigma, which turn rows [X y] into errors over sigma."""
    parts = [-batch["coef"].T, np.ones((1, len(batch["sigma"])))]
    if "cutpoint" in batch:
        parts.append(batch["cutpoint"].T)
    return np.concatenate(parts) / batch["sigma"]


def remember(errors: Errors, batch: Parameters, table: Array, memory: Memory = None) -> Memory:
    """What serially dependent errors remember after these further rows [X y]."""
    if isinstance(errors, IndependentErrors) or not len(table):
        return memory
    pieces = []
    for draws in _slices(len(batch["sigma"]), max(_TILE_DRAWS, _TILE_CELLS // len(table))):
        part, own = take(batch, draws), None if memory is None else memory[:, draws]
        weights = multipliers(part)
        for rows in _slices(len(table), _TILE_CELLS // _TILE_DRAWS):
            own = errors.log_terms(part, table[rows] @ weights, own)[1]
        pieces.append(own)
    return np.hstack(pieces)  # type: ignore[arg-type]


def _errors(matrix: Array, weights: Array, nudge: float) -> Array:
    return matrix @ weights + nudge if nudge else matrix @ weights


def _rows_of(x: Array, ends: Array, chosen: Array) -> Array:
    return np.hstack([x, ends] if chosen.all() else [x[chosen], ends[chosen]])


def _slices(size: int, width: int) -> Iterator[slice]:
    return (slice(at, at + width) for at in range(0, size, width))
