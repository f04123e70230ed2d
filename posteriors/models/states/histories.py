"""The states that units pass through, from a table in long or wide form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.errors import InputError, listing
from posteriors.models.design import as_frame
from posteriors.models.design.columns import column_named, labels_in, tidy
from posteriors.models.states.labels import read_states
from posteriors.models.states.periods import count_periods, periods_of_headings

_MOST_STATES, _LONGEST_GAP = 200, 1000


@dataclass(frozen=True, eq=False)
class Histories:
    """Observations in order of unit and then of period.

    Attributes
    ----------
    codes
        Each one's position among the states.
    lags
        The periods since its unit was last seen; 0 if it never was.
    """

    name: str
    states: pd.Index
    codes: Array
    lags: Array
    notes: tuple[str, ...]


def read_histories(
    state: Any, data: Any, unit: str | None, period: str | None, states: Sequence[Any] | None
) -> Histories:
    """See `MarkovChain` for the forms that the data may take."""
    if isinstance(state, str) and data is not None:
        column, units, periods = _long(as_frame(data), state, unit, period)
    elif period is None and not isinstance(state, str):
        table = state if data is None else _chosen(as_frame(data), [*state, *[unit] * bool(unit)])
        column, units, periods = _wide(table, unit)
    else:
        raise InputError(
            "pass the name of the column of states and a table with a row for each unit and "
            "period, or only a table with a row for each unit and a column for each period"
        )
    codes, known = read_states(column, states, _MOST_STATES)
    if not len(codes):
        raise InputError("the data have no rows")
    times, step = count_periods(periods, period or "period")
    order = np.lexsort((times, units.codes))
    order = order[codes[order] >= 0]
    lags = np.diff(times[order], prepend=0)
    first = np.diff(units.codes[order], prepend=-1) != 0
    if (repeats := order[(lags == 0) & ~first]).size:
        found = listing((f"{units[at]} in {periods.iloc[at]}" for at in repeats[:100]), 4)
        remedy = "keep one row for each" if unit else "name the column of units, as unit="
        remedy += ", or number periods that are shorter than a day" * step.endswith("day(s)")
        raise InputError(f"{len(repeats):,} rows repeat a period ({found}); {remedy}")
    lags[first] = 0
    notes = _check_lags(lags, step)
    return Histories(str(column.name or "state"), known, codes[order], lags, notes)


def _chosen(frame: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    return pd.concat([column_named(frame, name) for name in names], axis=1)


def _long(
    frame: pd.DataFrame, state: str, unit: str | None, period: str | None
) -> tuple[pd.Series, pd.Categorical, pd.Series]:
    frame = frame.dropna(how="all") if period else frame
    units = labels_in(frame, unit) if unit else pd.Series("the unit", frame.index, "category")
    if period:
        periods = tidy(column_named(frame, period), period, coded=False)
    else:
        periods = units.groupby(units.cat.codes.to_numpy()).cumcount()
    if absent := int((units.isna() | periods.isna()).sum()):
        where = " or no ".join(name for name in (unit, period) if name)
        raise InputError(f"{absent:,} rows have no {where}; fill them in or remove them")
    return column_named(frame, state), units.array, periods


def _wide(table: Any, unit: str | None) -> tuple[pd.Series, pd.Categorical, pd.Series]:
    """A row for each unit and a column for each period. One sequence is one unit."""
    if isinstance(table, pd.Series) or (
        np.ndim(table[:1] if isinstance(table, list) else table) == 1
    ):
        column = pd.Series(table)
        return column, pd.Categorical(np.zeros(len(column), int)), pd.Series(range(len(column)))
    frame = pd.DataFrame(table)
    frame = frame.drop(columns=column_named(frame, unit).name) if unit else frame
    kinds = frame.nunique()
    if len(frame) > 2 * kinds.median() + 2 and (kinds == len(frame)).any():
        raise InputError(
            f"the column {kinds.idxmax()!r} differs in every row, so it seems to name the units; "
            "pass it as unit=, and leave only the periods' columns besides"
        )
    column = pd.concat([values for _, values in frame.items()]).rename("state")
    units = pd.Categorical(np.tile(np.arange(len(frame)), frame.shape[1]))
    return column, units, periods_of_headings(frame.columns).repeat(len(frame))


def _check_lags(lags: Array, step: str) -> tuple[str, ...]:
    if not (lags == 1).any():
        raise InputError(
            "no unit is seen in two successive periods, so one period's moves cannot be told; "
            "number the periods 1, 2, 3, ..., and for a table in wide form give a row to each unit"
        )
    if lags.max() > _LONGEST_GAP:
        raise InputError(
            f"a unit goes unseen for {lags.max():,} periods, and the limit is {_LONGEST_GAP:,}; "
            "count time in longer periods"
        )
    gaps = (
        f"{(lags > 1).sum():,} of {(lags > 0).sum():,} moves span a gap, of up to {lags.max()} "
        "periods. Each counts as that many transitions, unseen for reasons unrelated to the states."
    )
    return (f"One period is {step}.",) * bool(step) + (gaps,) * bool(lags.max() > 1)
