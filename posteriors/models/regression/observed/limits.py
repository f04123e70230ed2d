"""Outcomes that are censored at known limits, or known only by bracket (Geweke 2005, 6.1)."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import InputError, listing, match_name
from posteriors.models.design import Table, as_frame
from posteriors.models.regression.observed.base import Observed, measured
from posteriors.prediction import Conditional, ConditionalNormal
from posteriors.prediction.censored import Censorable, ConditionalCensored
from posteriors.prediction.mixture import ConditionalMixture


@dataclass(frozen=True, eq=False, kw_only=True)
class Censored(Observed):
    """An outcome that would pass a limit is recorded as the limit.

    Each limit is a number, the name of a column, or an array with a value for each row of the
    data. An empty cell means no limit in that row.
    """

    lower: Any = None
    upper: Any = None
    limits: Array = field(default_factory=lambda: np.empty((2, 0)), repr=False)

    def __post_init__(self) -> None:
        if self.lower is None and self.upper is None:
            raise InputError("say where the outcome is censored, as in lower=0 or upper='cap'")

    def _for(self, frame: Any, table: Table | None, size: int) -> Self:
        limits = np.empty((2, size))
        for row, given, open_end in zip(
            limits, (self.lower, self.upper), (-np.inf, np.inf), strict=True
        ):
            row[:] = _limit(given, frame, table)
            row[np.isnan(row)] = open_end
        if crossed := np.count_nonzero(limits[0] >= limits[1]):
            raise InputError(f"lower must be below upper, but is not in {crossed:,} row(s)")
        return replace(self, limits=limits)

    def read(self, table: Table) -> tuple[Self, Array]:
        first = None if self.limits.size else table
        block, data = self._for(table.frame, first, len(table.x)), measured(table)
        # A limit and the outcome may have reached the same value by different arithmetic, or the
        # outcome may have been stored in single precision, as Stata does.
        with np.errstate(over="ignore"):
            single = (data == data.astype(np.float32)).all()
            stored = block.limits.astype(np.float32 if single else float)
        for limit, rounded in zip(block.limits, stored, strict=True):
            data = np.where(np.isclose(data, rounded, rtol=1e-14, atol=0), limit, data)
        if beyond := np.count_nonzero((data < block.limits[0]) | (data > block.limits[1])):
            raise InputError(
                f"{table.response.columns[0]} lies beyond its limits in {beyond:,} row(s); give "
                "the limits on the response's scale or, if those rows are censored, set them to "
                "the limit"
            )
        return block, data

    def for_new(self, new: Any) -> Self:
        if isinstance(new, Table):
            return self._for(new.frame, new, len(new.x))
        if any(isinstance(limit, str) for limit in (self.lower, self.upper)):
            return self._for(frame := as_frame(new), None, len(frame))
        return self._for(None, None, 1)

    def take(self, rows: Array) -> Self:
        return replace(self, limits=self.limits[:, rows])

    def bounds(self, data: Array) -> tuple[Array, Array]:
        low = np.where(data <= self.limits[0], -np.inf, data)
        return low[:, None], np.where(data >= self.limits[1], np.inf, data)[:, None]

    def observe(self, latent: Array, point: Parameters) -> Array:
        return np.clip(latent, *self.limits)

    def conditional(self, latent: Conditional, batch: Parameters, outcome: Any) -> Conditional:
        if isinstance(latent, ConditionalNormal):
            part = ConditionalNormal(latent.location[None], latent.scale[None])
            latent = ConditionalMixture(np.ones_like(part.scale), part)
        assert isinstance(latent, Censorable)
        return ConditionalCensored(latent, *self.limits[:, outcome if self.limits.size > 2 else 0])

    def notes(self, response: str, data: Array) -> tuple[str, ...]:
        text = f"No value of {response} equals a limit, so no row is taken as censored."
        return () if (data == self.limits).any() else (text,)

    def __repr__(self) -> str:
        given = {"lower": self.lower, "upper": self.upper}
        shown = (
            f"{k}={'...' if np.ndim(v) else repr(v)}" for k, v in given.items() if v is not None
        )
        return f"Censored({', '.join(shown)})"


def _limit(given: Any, frame: Any, table: Table | None) -> Array:
    """One limit for some rows; `table` holds them if they are of the data that it came with."""
    if isinstance(given, str):
        if frame is None:
            raise InputError(f"the limit {given!r} names a column, but the data are arrays")
        values = frame[match_name(given, map(str, frame.columns), "column")]
    elif np.ndim(given) == 0:
        values = np.nan if given is None else given
    elif table is None:
        raise InputError(
            "the limits were given row by row, so those of new rows are unknown; give them as the "
            "name of a column or, to predict the uncensored outcome, pass latent=True"
        )
    elif np.shape(given) != table.kept.shape:
        raise InputError(
            f"a limit has shape {np.shape(given)}, but the data have {len(table.kept):,} rows"
        )
    elif isinstance(given, pd.Series) and not given.index[table.kept].equals(table.response.index):
        raise InputError(
            "a limit and the data have different row labels; align them, or pass a plain array"
        )
    else:
        values = np.asarray(given)[table.kept]
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"limits must be numbers or empty cells ({error})") from None


@dataclass(frozen=True, eq=False)
class Bracketed(Observed):
    """The outcome lies between two columns, as in ``"low + high ~ x"``.

    An empty or infinite end is open, and equal ends are an exact value. Predictions are of the
    outcome itself. Simulated data use the brackets that all the ends seen make together.
    """

    edges: Array = field(default_factory=lambda: np.empty(0), repr=False)
    exact: Array = field(default_factory=lambda: np.empty(0, bool), repr=False)

    def read(self, table: Table) -> tuple[Self, Array]:
        ends = table.response
        if ends.shape[1] != 2 or any(kind.kind not in "iuf" for kind in ends.dtypes):
            raise InputError(
                f"brackets need two columns of numbers, as in 'low + high ~ x', got {listing(ends)}"
            )
        data = ends.to_numpy(float)
        data = np.where(np.isnan(data), [-np.inf, np.inf], data)
        low, high = data.T
        if bad := np.count_nonzero((low > high) | np.isinf(data).all(axis=1)):
            raise InputError(
                f"{bad:,} row(s) have {ends.columns[0]} above {ends.columns[1]}, or no finite end; "
                "put the lower end first, and leave both empty where nothing is known"
            )
        edges = np.unique(np.append(data[low < high], [-np.inf, np.inf]))
        return replace(self, edges=edges, exact=low == high), data

    def take(self, rows: Array) -> Self:
        return replace(self, exact=self.exact[rows])

    def bounds(self, data: Array) -> tuple[Array, Array]:
        return data[:, :1], data[:, 1:]

    def rough_outcome(self, data: Array) -> Array:
        return np.where(np.isfinite(data), data, data[:, ::-1]).mean(axis=1)

    def observe(self, latent: Array, point: Parameters) -> Array:
        above = self.edges.searchsorted(latent)
        brackets = np.column_stack([self.edges[above - 1], self.edges[above]])
        return np.where(self.exact[:, None], latent[:, None], brackets)
