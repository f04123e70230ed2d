"""How draws were made, and from that the accuracy of anything averaged over them."""

import math
import os
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from posteriors.accuracy.autocorrelation import Mixing, block_means, block_width, mixing
from posteriors.accuracy.estimate import Estimate
from posteriors.accuracy.tails import pareto_shape, tail_shape, thinner_side
from posteriors.arrays import Array
from posteriors.errors import InputError

_UNMIXED_R_HAT = 1.1
FEWEST_EFFECTIVE = 20
_HEAVY_TAIL = 0.65
# Tails are examined only if one effective draw makes up this share of the variance.
_NOTABLE_SHARE = 0.02
_PIECE = 2**15
_ROUNDING = 1e-14

_OR_WEIGHTS = " The weights may be the cause: if so, draw from a source nearer the target."
NOTHING_VARIES = "Nothing varies from draw to draw, so there is no simulation error to measure."


class Measure(NamedTuple):
    """A series' moments. `squares` and `extreme` are those of its `Sampling.terms`."""

    mean: float
    variance: float
    squares: float
    extreme: float
    mixing: Mixing


class Unmixed(str):
    """A doubt that chains disagree, which bears on every figure from them and not just one."""


@dataclass(frozen=True, eq=False)
class Sampling:
    """The chains and weights behind a set of rows. Rows run through one chain, then the next.

    Attributes
    ----------
    log_weights
        Unnormalised, one for each row; None when all rows count alike.
    exact
        The rows are the whole distribution, so averages have no error.
    notes, doubts
        Remarks that every figure made from these rows inherits; a doubt withdraws its NSE.
    source
        Rows may be paired only between sets with the same source.
    moved_from
        Where each row stood in the user's table, if sorting that into chains moved any.
    """

    n_chains: int
    n_draws: int
    log_weights: Array | None = None
    exact: bool = False
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    source: Hashable = field(default_factory=lambda: os.urandom(16))
    moved_from: Array | None = None

    @property
    def size(self) -> int:
        """The number of rows."""
        return self.n_chains * self.n_draws

    def weighted(self, weights: object = None, log_weights: object = None) -> Sampling:
        """The same chains with these weights in place of any that they had."""
        if weights is None and log_weights is None:
            return self
        if weights is not None and log_weights is not None:
            raise InputError("pass weights or log_weights, not both")
        name = "weights" if log_weights is None else "log_weights"
        given = self.per_row(name, weights if log_weights is None else log_weights)
        if log_weights is None:
            if negative := np.count_nonzero(given < 0):
                raise InputError(f"{negative} weights are negative; for logs pass log_weights=")
            with np.errstate(divide="ignore"):
                given = np.log(given)
        if bad := np.count_nonzero(~(given < np.inf)):
            raise InputError(f"{bad} {name} are NaN or infinite; mend or remove those draws")
        if given.max() == -np.inf:
            raise InputError(f"{name} give every draw a weight of zero; some must be positive")
        return replace(self, log_weights=given, source=os.urandom(16))

    def passed_to(self, other: Sampling, rows: Array) -> Sampling:
        """`other`, made of these of our rows, with any error of ours that rows do not show."""
        return other

    @property
    def doubts_once_saved(self) -> tuple[str, ...]:
        """The doubts that a file must carry, since it keeps only chains and weights."""
        return self.doubts

    def refuse_unsorted(self, name: str, values: object) -> None:
        """Refuse a pandas column that may still be in the order from which these rows moved."""
        if self.moved_from is not None and hasattr(values, "iloc"):
            raise InputError(
                f"the draws' rows were sorted into chains, so those of {name} may not match; make "
                "it a column of the same table, and take it from the Draws"
            )

    def per_row(self, name: str, values: object) -> Array:
        """Check that `values` holds one number for each row, and flatten its chains."""
        self.refuse_unsorted(name, values)
        array = np.asarray(values, dtype=float)
        if array.shape not in ((self.size,), (self.n_chains, self.n_draws)):
            raise InputError(
                f"{name} has shape {array.shape}, but there are {self.size} draws in "
                f"{self.n_chains} chain(s); give one value for each draw"
            )
        return array.reshape(-1)

    @cached_property
    def weights(self) -> Array | None:
        """The weights scaled to sum to one, or None."""
        if self.log_weights is None:
            return None
        weights = np.exp(self.log_weights - self.log_weights.max())
        weights /= weights.sum()
        weights.flags.writeable = False
        return weights

    @cached_property
    def weighted_size(self) -> float:
        """Kish's effective number of draws, which allows for weights but not for order."""
        return self.size if self.weights is None else float(1 / (self.weights @ self.weights))

    def mean(self, series: Array) -> float:
        """The weighted mean of one value for each row."""
        if self.weights is None:
            total = np.count_nonzero(series) if series.dtype == bool else series.sum(dtype=float)
            return float(total) / len(series)
        return float(self.weights @ series)

    def nse(self, series: Array) -> float:
        """The standard error of `mean(series)`, with no check that the draws can support it."""
        return 0.0 if self.exact else math.sqrt(self.measure(series).mixing.variance)

    def estimate(
        self, series: Array, value: float | None = None, fewest: float = 4, tails: bool = True
    ) -> Estimate:
        """Estimate a figure that is, to first order, the mean of an influence series.

        The NSE allows for autocorrelation, disagreement between chains and weights together
        (Geweke 2005, 4.2.2 and 4.7). Where the draws cannot support one, it is infinite and
        `doubts` says why.

        Parameters
        ----------
        series
            One value for each row.
        value
            The figure itself, if it is not the mean of `series`.
        fewest
            The effective draws that must pull the figure each way.
        tails
            False if the caller judges them, as when a few rows stand out from the rest by design.
        """
        mean, spread, squares, extreme, mixed = self.measure(series)
        value = mean if value is None else value
        if self.exact:
            return Estimate(value, 0.0, notes=self.notes)
        doubts, notes = [*self.doubts, *self.weight_doubts], list(self.notes)
        if not math.isfinite(squares):
            return Estimate(value, math.inf).doubting(*doubts, _heavy_tail(math.inf))
        if self.size == 1:
            doubts.append("There is only one draw. If it is certain, say so with exact=True.")
        if squares == 0:
            return Estimate(value, 0.0, notes=self.notes).doubting(*doubts)

        effective = spread / mixed.variance if mixed.variance else math.inf
        time = max(mixed.variance * self.size**2 / squares, 1)
        notable = extreme**2 * time > _NOTABLE_SHARE * squares
        doubt, margin = self._shortage(series, time, fewest) if tails and notable else ("", 1.0)
        if mixed.r_hat > _UNMIXED_R_HAT and self.n_draws >= FEWEST_EFFECTIVE:
            doubts.append(_unmixed(self.n_chains, mixed.r_hat))
        elif doubt:
            doubts = doubts or [doubt + _OR_WEIGHTS * (self.weights is not None)]
        elif effective < FEWEST_EFFECTIVE:
            doubts = doubts or [f"There are only about {effective:.0f} effective draws. Take more."]
        elif effective < 100 or mixed.r_hat > 1.01:
            notes.append(
                f"Only about {effective:,.0f} effective draws (R-hat {mixed.r_hat:.2f}), so the "
                "NSE is itself rough."
            )
        nse = math.sqrt(mixed.variance * margin)
        rne = effective / margin / self.size
        return Estimate(value, nse, rne, mixed.dof, notes=tuple(notes)).doubting(*doubts)

    def _shortage(self, series: Array, time: float, fewest: float) -> tuple[str, float]:
        """Why too few draws carry a mean in which one stands out, and a margin on its variance.

        Runs with barely enough tend to be those whose few clusters looked small by chance, so
        their autocorrelation is taken two standard errors higher.
        """
        terms = extremes = self.terms(series)
        if self.weights is not None and 2 * np.count_nonzero(series == series.min()) > self.size:
            # Centring an excess that is mostly zero would mix the bare weights in with its tail.
            extremes = self.weights * np.subtract(series, series.min(), dtype=float)
        if (shape := tail_shape(extremes)) > _HEAVY_TAIL:
            return _heavy_tail(shape), 1.0
        if (count := thinner_side(terms) / time) < fewest:
            return (
                f"The draws barely reach the answer: only about {count:.2g} effective draws lie "
                "beyond it. Take many more draws or, if these rows are the whole distribution, say "
                "so with Draws(..., exact=True)."
            ), 1.0
        if count >= 2 * fewest:
            return "", 1.0
        return "", 1 + (1 - 1 / time) * 2 * math.sqrt(2 / count)

    def contrast(self, series: Array) -> Estimate:
        """Estimate a mean of which only the sign matters.

        One that is far above zero, as when it is mostly a sure cost, needs no exact NSE.
        """
        estimate = self.estimate(series)
        if estimate.reliable or not estimate.value > 30 * (nse := self.nse(series)):
            return estimate
        return replace(estimate, nse=nse, doubts=())

    def expectation(self, series: Array) -> Estimate:
        """Estimate a mean, keeping the series so that sums and differences are paired."""
        return replace(self.estimate(series), series=((self, series),))

    def vector(
        self, columns: list[Array], values: Iterable[float], fewest: float = 4
    ) -> tuple[Estimate, Array]:
        """Estimate several figures from their influence series, and their errors' covariance."""
        pairs = zip(columns, values, strict=True)
        estimate = Estimate.stack([self.estimate(*pair, fewest) for pair in pairs], np.array)
        if not estimate.reliable:
            return estimate, np.diag(estimate.nse)
        return estimate, self.correlation(columns) * np.outer(estimate.nse, estimate.nse)

    def correlation(self, columns: list[Array]) -> Array:
        """The correlations between the errors of several means, from batches of draws."""
        width = max(int(math.sqrt(self.n_draws) / 2), 1)
        batches = np.array(
            [
                block_means(self.terms(column).reshape(self.n_chains, -1), width).ravel()
                for column in columns
            ]
        )
        lengths = np.linalg.norm(batches, axis=1, keepdims=True)
        batches /= np.where(lengths > 0, lengths, 1)
        correlation = batches @ batches.T
        np.fill_diagonal(correlation, 1)
        return correlation

    def terms(self, series: Array) -> Array:
        """A centred series whose plain mean errs as the weighted mean of `series` does."""
        terms = np.subtract(series, self.mean(series), dtype=float)
        if self.weights is not None:
            terms *= self.weights
            terms *= self.size
        return terms

    def measure(self, series: Array) -> Measure:
        """The mean, variance and mixing of a series, in pieces that stay in the cache."""
        width = block_width(self.n_chains, self.n_draws)
        if series.dtype == bool and self.weights is None:
            return self._measure_event(series, width)
        blocks = np.empty((self.n_chains, self.n_draws // width))
        squares = variance = extreme = 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            mean = self.mean(series)
            for rows, place in self._pieces(width):
                terms = np.subtract(series[rows], mean, dtype=float)
                if self.weights is not None:
                    variance += float(np.einsum("i,i,i", self.weights[rows], terms, terms))
                    terms *= self.weights[rows]
                    terms *= self.size
                squares += float(terms @ terms)
                extreme = max(extreme, float(terms.max()), -float(terms.min()))
                if width == 1:
                    blocks = terms.reshape(self.n_chains, -1)
                else:
                    blocks[place] = block_means(terms[None], width)[0]
        if self.weights is None:
            variance = squares / max(self.size - 1, 1)
        if not math.isfinite(squares):
            return Measure(mean, variance, squares, extreme, Mixing(math.inf, math.nan, 1))
        if math.sqrt(variance) < _ROUNDING * abs(mean):  # a constant, whose mean was rounded
            mean, variance, squares = float(series[self._heaviest]), 0.0, 0.0
        return Measure(mean, variance, squares, extreme, mixing(blocks, squares, self.size))

    def _measure_event(self, happens: Array, width: int) -> Measure:
        """The moments of a yes/no series follow from its count."""
        share = self.mean(happens)
        squares = self.size * share * (1 - share)
        blocks = block_means(happens.reshape(self.n_chains, -1), width) - share
        extreme = max(share, 1 - share) if squares else 0.0
        variance = squares / max(self.size - 1, 1)
        return Measure(share, variance, squares, extreme, mixing(blocks, squares, self.size))

    def _pieces(self, width: int) -> Iterator[tuple[slice, tuple[int, slice]]]:
        """Runs of rows, each with the place of its blocks' means."""
        if width == 1:
            yield slice(None), (0, slice(None))
            return
        length = max(_PIECE // width, 1) * width
        for chain, first in product(range(self.n_chains), range(0, self.n_draws, length)):
            start, last = chain * self.n_draws, min(first + length, self.n_draws)
            yield slice(start + first, start + last), (chain, slice(first // width, last // width))

    @cached_property
    def _heaviest(self) -> int:
        return 0 if self.weights is None else int(self.weights.argmax())

    @cached_property
    def weight_doubts(self) -> tuple[str, ...]:
        """Why the weights alone rule out a standard error, if they do."""
        if self.weights is None or self.exact:
            return ()
        share = self.weights[self._heaviest] ** 2 * self.weighted_size
        few = self.weighted_size < min(FEWEST_EFFECTIVE, self.size / 2)
        if few or (share > _NOTABLE_SHARE and pareto_shape(self.weights) > 0.7):
            return (
                f"A few weights dominate (they leave about {self.weighted_size:,.0f} effective "
                f"draws of {self.size:,}). Draw from a source with heavier tails or nearer the "
                "target.",
            )
        return ()


def _unmixed(n_chains: int, r_hat: float) -> Unmixed:
    which = "chains have" if n_chains > 1 else "two halves of the chain have"
    return Unmixed(
        f"The {which} not mixed (R-hat {r_hat:.2f}). Sample for longer, discard more warm-up, or "
        "reparametrise the model."
    )


def _heavy_tail(shape: float) -> str:
    return (
        f"The tails are so heavy (Pareto k = {shape:.2g}) that the expected value may be infinite "
        "or have no standard error. Use a loss that grows more slowly, or a model with lighter "
        "tails."
    )
