"""Candidate terms for a flexible regression: each variable, its bends, and their products."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TypeAlias

import numpy as np
from scipy.special import ndtr

from decision.problem import spread_rows
from posteriors.accuracy import Sampling
from posteriors.arrays import Array

# A product of features, by their positions in increasing order. The empty product is the constant.
Term: TypeAlias = tuple[int, ...]

_PLACING_ROWS = 2048
_FEWEST_BEYOND_KNOT = 8
_MOST_FOR_TRIPLES = 6


class Basis:
    """Features of standardised variables z: z itself, |z|, and z held above or below a knot.

    Broken lines in the variable's own scale fit straight ones exactly, however skewed the variable,
    and an error in one place does not ring through the rest as a polynomial's would.
    """

    def __init__(self, variables: Array, sampling: Sampling) -> None:
        """`variables` has a row for each, and none is constant."""
        sample = variables[:, spread_rows(sampling, _PLACING_ROWS)]
        ordered = np.sort(sample, axis=1)
        middle = ordered[:, [ordered.shape[1] // 2]]
        self._z = variables - middle
        scale = np.sqrt(np.vecdot(self._z, self._z) / sampling.size)[:, None]
        self._z /= scale
        self.typical = self._z.clip(-1, 1).sum(axis=0)  # mixes as fast as the variables do
        count = len(variables)
        knots = 30 if count == 1 else 14 if count <= 4 else 6 if count <= 24 else 2
        features = [(row, -np.inf, np.inf, False) for row in range(count)]
        self.coarse = list(range(count))  # the features that may join a product
        for row, values in enumerate((ordered - middle) / scale):
            if values[0] < 0 < values[-1]:
                self.coarse.append(len(features))
                features.append((row, -np.inf, np.inf, True))
            places = _knots(values, knots)
            parts = 5 if count <= 4 else 3
            some = {len(places) * part // parts for part in range(1, parts) if len(places)}
            self.coarse += [len(features) + position for position in sorted(some)]
            features += [
                (row, knot, np.inf, False) if knot > 0 else (row, -np.inf, knot, False)
                for knot in places
            ]
        self._variable, self._low, self._high, self._folded = map(
            np.array, zip(*features, strict=True)
        )
        self._centre = np.zeros(len(features))
        everything = np.arange(len(features))
        self._centre = self._features(everything, (sample - middle) / scale).mean(axis=1)
        self.linear: list[Term] = [(each,) for each in range(count)]
        self.bends: list[Term] = [(each,) for each in range(count, len(features))]

    def _features(self, features: Array, z: Array) -> Array:
        out = z[self._variable[features]]
        for row, feature in zip(out, features.tolist(), strict=True):
            if self._folded[feature]:
                np.abs(row, out=row)
            elif self._low[feature] > -np.inf or self._high[feature] < np.inf:
                row.clip(self._low[feature], self._high[feature], out=row)
        out -= self._centre[features, None]
        return out

    def blocks(self, terms: Sequence[Term], places: Sequence[slice]) -> Iterator[Array]:
        """The terms on each run of rows, of shape (terms, rows)."""
        used = sorted({feature for term in terms for feature in term})
        position = {feature: at for at, feature in enumerate(used)}
        features = np.array(used, dtype=int)
        for place in places:
            values = self._features(features, self._z[:, place])
            out = np.empty((len(terms), values.shape[1]))
            for row, term in zip(out, terms, strict=True):
                row[:] = values[position[term[0]]] if term else 1
                for feature in term[1:]:
                    row *= values[position[feature]]
            yield out

    def seeds(self) -> list[Term]:
        """Terms to multiply up even if they explain nothing, as neither x nor y does in x y."""
        count = len(self.linear)
        pairs = combinations(range(count), 2) if 2 < count <= _MOST_FOR_TRIPLES else ()
        return [*((each,) for each in self.coarse), *pairs]

    def may_join(self, parents: Sequence[Term]) -> Array:
        """Whether each coarse feature is of a variable that each parent lacks."""
        has = np.zeros((len(parents), len(self.linear)), dtype=bool)
        for row, parent in zip(has, parents, strict=True):
            row[self._variable[list(parent)]] = True
        return ~has[:, self._variable[self.coarse]]


def _knots(ordered: Array, most: int) -> Array:
    """Every value of a variable that has few; otherwise quantiles, closer together in the tails."""
    places = np.unique(ordered)
    if len(places) > max(most, 12) + 2:
        count = min(most, len(ordered) // 25)
        even = np.arange(1, count + 1) / (count + 1)
        shares = (even + 3 * ndtr(5.4 * (even - 0.5))) / 4
        ranks = np.clip(
            shares * len(ordered), _FEWEST_BEYOND_KNOT, len(ordered) - _FEWEST_BEYOND_KNOT
        )
        places = np.unique(ordered[ranks.astype(int)])
    return places[(places > ordered[0]) & (places < ordered[-1]) & (places != 0)]
