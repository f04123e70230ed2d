"""Outcomes of which only the sign or the rank is seen (Geweke 2005, 6.2)."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import InputError, listing
from posteriors.models.design import Table
from posteriors.models.design.columns import YES_NO, is_numeric, tidy, with_levels
from posteriors.models.regression.errors.base import beside, require_positive
from posteriors.models.regression.observed.base import Observed, only_column
from posteriors.prediction import Conditional
from posteriors.prediction.discrete import ConditionalDiscrete
from posteriors.supports import Ordered, Support

_MOST_LEVELS = 50


class Categories(Observed):
    """The category is the number of cutpoints below the latent outcome; the first of them is 0."""

    has_units = False
    levels: Sequence[Any]

    @abstractmethod
    def _for(self, column: pd.Series) -> Self:
        """This block with its `levels` settled from a response."""

    def read(self, table: Table) -> tuple[Self, Array]:
        column = only_column(table)
        column = tidy(column, column.name)
        block = self if len(self.levels) else self._for(column)
        levels = pd.Index(block.levels)
        if is_numeric(column) and is_numeric(levels):
            column, levels = column.astype(float), levels.astype(float)
        return block, with_levels(column, column.name, levels).cat.codes.to_numpy(np.intp)

    @property
    def values(self) -> Array:
        """The number that stands for each category in predictions."""
        return np.arange(len(self.levels), dtype=float)

    def bounds(self, data: Array) -> tuple[Array, Array]:
        count = len(self.levels)
        edges = np.zeros((count + 1, count - 1))
        edges[0, 0], edges[-1, 0], edges[2:-1, 1:] = -np.inf, np.inf, np.eye(count - 2)
        return edges[data], edges[data + 1]

    def _normal_scores(self, data: Array) -> tuple[Array, Array]:
        """Where a standard normal has each category's middle, and each cutpoint."""
        counts = np.bincount(data, minlength=len(self.levels)) + 0.5
        shares = counts.cumsum() / counts.sum()
        return ndtri(shares - counts / (2 * counts.sum())), ndtri(shares[:-1])

    def rough_outcome(self, data: Array) -> Array:
        middles, cuts = self._normal_scores(data)
        return middles[data] - cuts[0]

    def observe(self, latent: Array, point: Parameters) -> Array:
        return np.append(0, point.get("cutpoint", [])).searchsorted(latent)

    def conditional(self, latent: Conditional, batch: Parameters, outcome: Any) -> Conditional:
        below = [first := latent.cdf(0.0)]
        if "cutpoint" in batch:
            below += [latent.cdf(beside(first, cut)) for cut in batch["cutpoint"].T]
        return ConditionalDiscrete(self.values, np.diff(below, axis=0, prepend=0, append=1).clip(0))


@dataclass(frozen=True, eq=False)
class Binary(Categories):
    """Only whether the latent outcome is positive is seen: a probit. Predictions are 1 or 0.

    The response may be 0 and 1, True and False, yes and no, or any two values. `success` is the
    value that counts as 1; by default yes, True, or else the later in order.
    """

    success: Any = None
    levels: Sequence[Any] = field(default=(), repr=False, kw_only=True)

    def _for(self, column: pd.Series) -> Self:
        seen = column.drop_duplicates().sort_values().tolist()
        if len(seen) > 2:
            raise InputError(
                f"a probit's response has two values, but {column.name} has {len(seen):,}: "
                f"{listing(map(repr, seen), 5)}; recode it, as in I({column.name} > 0), or use "
                "OrderedProbit"
            )
        words = {_word(value): value for value in seen}
        for pair in (("0", "1"), *YES_NO):
            if words.keys() <= set(pair):
                absent = (0, 1) if is_numeric(column) else pair
                seen = [words.get(word, other) for word, other in zip(pair, absent, strict=True)]
        if len(seen) < 2:
            raise InputError(f"{column.name} is {seen[0]!r} in every row; code it as 0 or 1")
        if self.success is None or _word(self.success) == _word(seen[1]):
            return replace(self, levels=tuple(seen))
        if _word(self.success) != _word(seen[0]):
            raise InputError(f"success must be {seen[0]!r} or {seen[1]!r}, got {self.success!r}")
        return replace(self, levels=tuple(seen[::-1]))

    def notes(self, response: str, data: Array) -> tuple[str, ...]:
        plain = _word(self.levels[1]) in ("1", *(yes for _, yes in YES_NO))
        return () if plain else (f"The outcome 1 means that {response} is {self.levels[1]!r}.",)

    def __repr__(self) -> str:
        return f"Binary(success={self.levels[1] if self.levels else self.success!r})"


def _word(value: Any) -> str:
    number = isinstance(value, int | float | np.number | np.bool_)
    return f"{float(value):.15g}" if number else str(value).strip().casefold()


@dataclass(frozen=True, eq=False)
class Ordinal(Categories):
    """Only a ranked category is seen: an ordered probit.

    The first cutpoint is 0, since the intercept stands in for it; the draws hold the others as
    `cutpoint`. Predictions are the categories if those are increasing numbers, and otherwise
    0, 1, 2, ...

    Parameters
    ----------
    levels
        The categories from lowest to highest. Numbers and ordered Categoricals need none.
    mean_gap
        The gaps between cutpoints are independent and exponential, with this mean.
    """

    levels: Sequence[Any] = ()
    _: KW_ONLY
    mean_gap: float = 2.0

    def __post_init__(self) -> None:
        require_positive(mean_gap=self.mean_gap)
        count = len(self.levels)
        if count and not 2 <= len(set(self.levels)) == count <= _MOST_LEVELS:
            raise InputError(
                f"an ordered probit takes from 2 to {_MOST_LEVELS} distinct categories, got "
                f"{listing(map(repr, self.levels), 5)}; group them, or use Regression"
            )

    def _for(self, column: pd.Series) -> Self:
        seen = column.drop_duplicates().sort_values().tolist()
        if not (is_numeric(column) or (column.dtype == "category" and column.cat.ordered)):
            raise InputError(
                f"the order of the categories of {column.name} is not known; list them from lowest "
                f"to highest, as in levels=[{listing(map(repr, seen))}]"
            )
        return replace(self, levels=tuple(seen))

    @property
    def values(self) -> Array:
        levels = pd.Index(self.levels)
        rising = is_numeric(levels) and levels.is_monotonic_increasing
        return levels.to_numpy(float) if rising else super().values

    def decode(self, data: Array) -> Array:
        values = self.values
        return (values if (values % 1).any() else values.astype(int))[data]

    def encode(self, seen: Array) -> Array:
        return self.values.searchsorted(seen)

    def supports(self) -> dict[str, Support]:
        names = [_word(each) if isinstance(each, float) else each for each in self.levels]
        labels = [f"{names[j]}|{names[j + 1]}" for j in range(1, len(names) - 1)]
        return {"cutpoint": Ordered(labels, lower=0)} if labels else {}

    def start(self, data: Array) -> Parameters:
        cuts = self._normal_scores(data)[1]
        return {"cutpoint": cuts[1:] - cuts[0]} if len(cuts) > 1 else {}

    def simulate_prior(self, size: int, rng: np.random.Generator) -> Parameters:
        gaps = rng.exponential(self.mean_gap, (size, len(self.levels) - 2))
        return {"cutpoint": gaps.cumsum(axis=1)} if gaps.shape[1] else {}

    def log_prior(self, batch: Parameters) -> Array | float:
        if "cutpoint" not in batch:
            return 0.0
        gaps = np.diff(batch["cutpoint"], axis=1, prepend=0) / self.mean_gap
        return np.where(gaps > 0, -gaps - math.log(self.mean_gap), -np.inf).sum(axis=1)

    def describe_prior(self) -> tuple[str, ...]:
        return (f"each gap between cutpoints: exponential with mean {self.mean_gap:g}",)

    def __repr__(self) -> str:
        return f"Ordinal([{listing(map(repr, self.levels))}])"
