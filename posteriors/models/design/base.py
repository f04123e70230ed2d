"""What every design offers, and the one rule for rows with missing values."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.errors import InputError, listing
from posteriors.models.design.curves import SmoothTerm

# The last two let a missing response through; for a missing covariate, "predict" is an error.
type Missing = Literal["error", "drop", "predict", "drop covariates"]
RESPONSE_OPTIONAL = ("predict", "drop covariates")


@dataclass(frozen=True, eq=False)
class Table:
    """The rows that a model uses.

    Attributes
    ----------
    response
        What the left of the formula gives: usually one column, with the rows' labels.
    frame
        Every column of those rows, if they came from a DataFrame.
    kept
        Which rows of the user's data these are.
    """

    response: pd.DataFrame
    x: Array
    frame: pd.DataFrame | None
    kept: Array

    def take(self, chosen: Array) -> Table:
        """The rows that a mask marks."""
        kept = self.kept.copy()
        kept[self.kept] = chosen
        frame = None if self.frame is None else self.frame[chosen]
        return Table(self.response[chosen], self.x[chosen], frame, kept)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader should know about the rows."""
        dropped = len(self.kept) - len(self.x)
        text = f"{dropped:,} of {len(self.kept):,} rows were dropped for missing values."
        return (text,) if dropped else ()


class Design(ABC):
    """The terms of a model, fixed by its training rows."""

    terms: tuple[str, ...]
    description: str
    curves: tuple[SmoothTerm, ...] = ()

    @abstractmethod
    def matrix(self, new: Any) -> tuple[Array, pd.Index]:
        """The covariates of new rows, one column for each term, and the rows' labels."""

    @abstractmethod
    def read(self, data: Any, missing: Missing = "error") -> Table:
        """Other rows, with their response, in the same terms."""


def as_frame(data: Any) -> pd.DataFrame:
    """A DataFrame from a DataFrame, one of its rows, a dict of columns or a list of dicts."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame().T.infer_objects()
    if isinstance(data, Mapping) and not any(np.ndim(column) for column in data.values()):
        return pd.DataFrame([data])
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    if isinstance(data, Mapping) or (isinstance(data, list) and data and isinstance(data[0], dict)):
        try:
            return pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"the data do not make a table: {error}") from None
    raise InputError(
        f"a formula needs named columns, but the data are a {type(data).__name__}; pass a "
        "DataFrame or a dict"
    )


def rows_to_keep(gaps: Mapping[str, Array], size: int, missing: Missing | None) -> Array:
    """Apply the rule for missing values. `gaps` marks the rows without a value, by name.

    With None for `missing`, the rows are ones to predict, and none may be left out.
    """
    if missing not in (*get_args(Missing.__value__), None):
        raise InputError(f"missing must be 'error', 'drop' or 'predict', got {missing!r}")
    bad = np.zeros(size, bool)
    for rows in gaps.values():
        bad |= rows
    if bad.any() and missing not in ("drop", "drop covariates"):
        counts = listing(f"{name} ({n:,})" for name, rows in gaps.items() if (n := rows.sum()))
        remedy = "" if missing is None else ", or pass missing='drop' to leave those rows out"
        raise InputError(
            f"{bad.sum():,} of {size:,} rows have missing values: {counts}; fill them in{remedy}"
        )
    if bad.all():
        raise InputError("there are no complete rows" if size else "the data have no rows")
    return ~bad


def require_finite(values: Array, names: Any) -> None:
    """Refuse infinite or undefined numbers, naming their columns."""
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()):
            return
    counts = np.count_nonzero(~np.isfinite(values), axis=0)
    where = listing(f"{name} ({n:,} rows)" for name, n in zip(names, counts, strict=True) if n)
    raise InputError(
        f"some values are infinite or undefined: {where}; look for the log of zero or of a "
        "negative number, or a division by zero, and mend or remove those rows"
    )


def require_time_order(index: pd.Index) -> None:
    """Refuse rows of a time series that are labelled by date but are not oldest first."""
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and not index.is_monotonic_increasing:
        raise InputError("a time series needs its rows oldest first; use data.sort_index()")
