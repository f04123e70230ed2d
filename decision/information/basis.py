"""Candidate terms for a flexible regression: each variable, its bends, and their products."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.special import ndtr

from decision.problem import spread_rows
from posteriors.accuracy import Sampling
from posteriors.arrays import Array

# A product of features, by their positions in increasing order. The empty product is the constant.
type Term = tuple[int, ...]
# A variable, the function that bends it, and that function's knot if it has one.
type _Feature = tuple[int, np.ufunc | None, tuple[float, ...]]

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
        ordered = np.sort(variables[:, spread_rows(sampling, _PLACING_ROWS)], axis=1)
        middle = ordered[:, [ordered.shape[1] // 2]]
        self._z = variables - middle
        scale = np.sqrt(np.vecdot(self._z, self._z) / sampling.size)[:, None]
        self._z /= scale
        self.typical = self._z.clip(-1, 1).sum(axis=0)  # mixes as fast as the variables do
        count, ordered = len(variables), (ordered - middle) / scale
        knots = 30 if count == 1 else 14 if count <= 4 else 6 if count <= 24 else 2
        features: list[_Feature] = [(row, None, ()) for row in range(count)]
        self.coarse = list(range(count))  # the features that may join a product
        for row, values in enumerate(ordered):
            if values[0] < 0 < values[-1]:
                self.coarse.append(len(features))
                features.append((row, np.abs, ()))
            places = _knots(values, knots)
            parts = 5 if count <= 4 else 3
            some = {len(places) * part // parts for part in range(1, parts) if len(places)}
            self.coarse += [len(features) + position for position in sorted(some)]
            features += [
                (row, np.maximum if knot > 0 else np.minimum, (knot,)) for knot in places.tolist()
            ]
        self._features, self._variable = features, np.array([each[0] for each in features])
        self._centres, room = [0.0] * len(features), np.empty(ordered.shape[1])
        for feature in self.coarse:  # centred factors keep products apart from single features
            self._centres[feature] = self._feature(feature, ordered, room).sum() / len(room)
        self.linear: list[Term] = [(each,) for each in range(count)]
        self.bends: list[Term] = [(each,) for each in range(count, len(features))]

    def _feature(self, feature: int, z: Array, out: Array) -> Array:
        variable, bend, knot = self._features[feature]
        if bend is None:
            return np.subtract(z[variable], self._centres[feature], out=out)
        bend(z[variable], *knot, out=out)
        out -= self._centres[feature]
        return out

    def blocks(self, terms: Sequence[Term], places: Sequence[slice]) -> Iterator[Array]:
        """The terms on each run of rows, of shape (terms, rows). Each block overwrites the last."""
        rows = {term: at for at, term in enumerate(terms)}
        for term in terms:
            for feature in term:
                rows.setdefault((feature,), len(rows))
        singles = [(term[0], at) for term, at in rows.items() if len(term) == 1]
        products = [([rows[(f,)] for f in term], at) for term, at in rows.items() if len(term) > 1]
        room = np.empty(len(rows) * max(place.stop - place.start for place in places))
        for place in places:
            z = self._z[:, place]
            out = room[: len(rows) * z.shape[1]].reshape(len(rows), -1)
            if () in rows:
                out[rows[()]] = 1
            for feature, at in singles:
                self._feature(feature, z, out[at])
            for (first, second, *others), at in products:
                np.multiply(out[first], out[second], out=out[at])
                for other in others:
                    out[at] *= out[other]
            yield out[: len(terms)]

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
