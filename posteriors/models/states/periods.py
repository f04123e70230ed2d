"""Periods as people record them, turned into whole steps."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.errors import InputError, listing
from posteriors.models.design.columns import is_numeric

# Whole numbers that spell a day, a month or a quarter, and how to write each as a date.
_CODES = {
    r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)": r"\1-\2-\3",
    r"((?:19|20)\d\d)(0[1-9]|1[0-2])": r"\1-\2",
    r"((?:19|20)\d\d)([1-4])": r"\1Q\2",
}


def count_periods(periods: pd.Series, name: str) -> tuple[Array, str]:
    """Periods as steps from the first, and the length of a step if that needs saying."""
    if periods.dtype == "category" and periods.cat.ordered:
        return periods.cat.codes.to_numpy(int), ""
    codes, levels = pd.factorize(periods)
    numbers, unit = _numbers(pd.Index(levels.tolist()), name)
    numbers = numbers - numbers.min()
    step = int(np.gcd.reduce(numbers)) or 1
    return (numbers // step)[codes], f"{step} {unit or f'in {name}'}" if unit or step > 1 else ""


def periods_of_headings(headings: pd.Index) -> pd.Series:
    """Those of a table in wide form: its numbers or dates, and otherwise 0, 1, 2, ..."""
    texts = pd.Series([str(each) for each in headings], dtype=object)
    if not (numbers := pd.to_numeric(texts, errors="coerce")).hasnans:
        return numbers
    with suppress(InputError):  # they need not be dates, nor distinct days
        dates = pd.Series(headings.tolist())
        if texts.str.match(r"\d{4}").all() and pd.Index(count_periods(dates, "")[0]).is_unique:
            return dates
    # A pivot sorts headings as text, which puts wave10 before wave2.
    stems, numbers = texts.str.extract(r"^(\D+)(\d+)$").T.to_numpy()
    if texts.is_monotonic_increasing and len(set(stems)) == 1 and pd.notna(numbers).all():
        return pd.Series(numbers.astype(int))
    return pd.Series(range(len(headings)))


def _numbers(levels: pd.Index, name: str) -> tuple[Array, str]:
    """A whole number for each distinct period, and its unit if it has one."""
    if isinstance(levels, pd.PeriodIndex):
        return levels.asi8, f"of pandas' {levels.dtype.name}"
    if not is_numeric(levels):
        return _from_dates(levels, name)
    if (levels % 1 != 0).any():
        raise InputError(
            f"{name} must count periods in whole numbers, or hold dates; round it to the period "
            "that one transition should span"
        )
    texts = levels.astype(int).astype(str)
    for pattern, date in _CODES.items():
        if texts.str.fullmatch(pattern).all():
            return _from_dates(texts.str.replace(pattern, date, regex=True), name)
    return levels.to_numpy(int), ""


def _from_dates(levels: pd.Index, name: str) -> tuple[Array, str]:
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on text read one by one
        dates = pd.to_datetime(levels, errors="coerce").tz_localize(None)
    if dates.hasnans or not levels.astype(str).str.match(r"\d{4}").all():
        raise InputError(
            f"the order of {name} ({listing(map(repr, levels), 3)}) is not clear; use whole "
            "numbers, dates that start with the year, or an ordered pandas Categorical"
        )
    months, days = dates.to_period("M"), dates.day
    # A month's first or last working day moves by a few days.
    if months.is_unique and (days.nunique() == 1 or days.min() > 24 or days.max() < 8):
        return months.asi8, "month(s)"
    return dates.to_period("D").asi8, "day(s)"
