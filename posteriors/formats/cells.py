"""Cells as people type them: numbers, gaps, dates, and text that must stay text."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from posteriors.errors import InputError

# Names the file and line of a cell, given its row in the table.
type Place = Callable[[int], str]

MISSING = ("", "NA", "NaN", "nan", "-nan", "N/A", "n/a", "#N/A", "NULL", "null")
_MISSING_NUMBERS = (".", "na", "nan", "n/a", "null", "none")  # "." is Stata's, SAS's and FRED's


def _number_pattern(decimal: str, thousands: str) -> str:
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}' \xa0\u202f][0-9]{{3}})+)"
    digits = f"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return f"[-+\u2212]?(?:{digits}(?:[eE][-+]?[0-9]+)?|[iI]nf(?:inity)?)"


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_ANY_NUMBER = f"(?:{_NUMBER['.']}|{_NUMBER[',']})"
_DRESSED_NUMBER = f"[-($€£¥ ]*{_ANY_NUMBER}[-)%€ ]*"
_DAY_AND_MONTH = r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{2})"
_TIME = r"(?:[ T][0-9]{1,2}:[0-9]{2}.*)?"
_DATE = (
    rf"(?:{_DAY_AND_MONTH}|[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}|[0-9]{{4}}-[0-9]{{2}}"
    rf"|[0-9]{{1,2}}[- ][A-Za-z]{{3,9}}[- ][0-9]{{2,4}}|[A-Za-z]{{3,9}} [0-9]{{1,2}},? [0-9]{{4}})"
    + _TIME
)
_FORMULA = re.compile(r"'*[-=+@\t\r]")


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    return re.fullmatch(_ANY_NUMBER, cell.strip()) is not None


def guard(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    """Undo `guard`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def holds_numbers(cells: pd.Series) -> bool:
    """Whether at least half of the filled cells are numbers, bare or with a sign such as %."""
    counts = cells.value_counts()
    return 2 * counts[counts.index.str.fullmatch(_DRESSED_NUMBER)].sum() >= counts.sum()


def decimal_mark(columns: list[pd.Series], usual: str | None, place: Place) -> str:
    """The decimal mark that the cells show. `usual` settles cells such as 1.234 if none do."""
    shown: dict[str, str] = {}
    unsettled: dict[str, str] = {}
    for cells in columns:
        point, comma = (cells.str.fullmatch(_NUMBER[mark], na=False) for mark in ".,")
        for mark, fits in ((".", point & ~comma), (",", comma & ~point)):
            marked = point & comma & cells.str.contains(mark, regex=False, na=False)
            for found, rows in ((shown, fits), (unsettled, marked)):
                if rows.any():
                    found.setdefault(mark, _describe(cells, rows, place))
    if len(shown) == 1:
        return next(iter(shown))
    if shown:
        raise InputError(
            f"{shown['.']} has a decimal point, but {shown[',']} has a decimal comma; use one "
            "mark throughout"
        )
    if doubtful := [where for mark, where in unsettled.items() if mark != usual]:
        raise InputError(
            f"{doubtful[0]} could have a decimal mark or a thousands separator; say which mark is "
            "the decimal one with decimal='.' or decimal=','"
        )
    return "."


def to_numbers(cells: pd.Series, decimal: str, place: Place) -> pd.Series:
    """Convert a column of text to numbers, or name the first cell that is not one."""
    cells = cells.mask(cells.str.lower().isin(_MISSING_NUMBERS))
    wrong = ~cells.str.fullmatch(_NUMBER[decimal], na=True)
    if wrong.any():
        more = f" (nor are {wrong.sum() - 1:,} more)" if wrong.sum() > 1 else ""
        raise InputError(
            f"{_describe(cells, wrong, place)} is not a plain number{more}; mend the cell, delete "
            f"the row if it is not data, or read the column as text with text={cells.name!r}"
        )
    plain = dict.fromkeys(map(ord, ".,' \xa0\u202f")) | {ord(decimal): ".", 0x2212: "-"}
    texts = [cell.translate(plain) for cell in cells.fillna("nan").tolist()]
    whole = all(len(text) < 19 and text.lstrip("+-").isdigit() for text in texts)
    return pd.Series(np.array(texts, dtype=np.int64 if whole else float), name=cells.name)


def holds_dates(cells: pd.Series) -> bool:
    """Whether most of the filled cells are text shaped like a date."""
    filled = cells.dropna().head(100).astype(str)
    return bool(2 * filled.str.fullmatch(_DATE).sum() > len(filled))


def to_dates(cells: pd.Series, dayfirst: bool | None, place: Place) -> pd.Series:
    """Convert a column to dates in one order throughout, refusing to guess that order."""
    if cells.dtype.kind == "M":
        return cells
    if cells.dtype.kind in "iuf":  # only 20240131 says what it means
        cells = cells.map("{:.15g}".format, na_action="ignore").astype(object)
        return _read_dates(cells, ["%Y%m%d"], cells.str.len() == 8, place)
    cells = cells.map(str, na_action="ignore").astype(object)
    # A price belongs to its day on the local clock, so offsets are dropped, not applied.
    cells = cells.str.replace(r"(:[0-9.]+) ?(?:Z|UTC|[-+][0-9:]{2,5})$", r"\1", regex=True)
    shaped = cells.str.fullmatch(_DATE, na=False)
    if not (either := cells.str.fullmatch(_DAY_AND_MONTH + _TIME, na=False)).any():
        return _read_dates(cells, ["ISO8601", "mixed"], shaped, place)
    # Each cell is rewritten year first, so that no parser can swap day and month row by row.
    parts = cells.str.extract(r"^([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]+)(.*)")
    first, second, year = (parts[i].astype(float) for i in range(3))
    year = year.mask(year < 69, year + 2000).mask(year.between(69, 99), year + 1900)
    if dayfirst is None:
        dayfirst = bool((first > 12).any())
        if (
            not dayfirst
            and not (second > 12).any()
            and (differ := either & (first != second)).any()
        ):
            raise InputError(
                f"{_describe(cells, differ, place)} could have the day or the month first, and no "
                "row settles it; say which with dayfirst=True or dayfirst=False"
            )
    day, month = (parts[0], parts[1]) if dayfirst else (parts[1], parts[0])
    ordered = year.map("{:04.0f}-".format).astype(object) + month + "-" + day + parts[3]
    shaped &= ~((second if dayfirst else first) > 12)
    return _read_dates(cells, ["ISO8601", "mixed"], shaped, place, ordered.where(either, cells))


def _read_dates(
    cells: pd.Series,
    formats: list[str],
    shaped: pd.Series,
    place: Place,
    rewritten: pd.Series | None = None,
) -> pd.Series:
    texts = (cells if rewritten is None else rewritten).where(shaped)
    for form in formats:
        dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.tz_localize(None)
        if not (wrong := dates.isna() & cells.notna()).any():
            return dates.rename(cells.name)
    raise InputError(
        f"{_describe(cells, wrong, place)} is not a date, or not in the order of the others; "
        "write dates as 2024-01-31 (in a spreadsheet, format the column as dates)"
    )


def _describe(cells: pd.Series, rows: pd.Series, place: Place) -> str:
    row = int(rows.to_numpy().argmax())
    return f"{cells.iloc[row][:40]!r} in column {cells.name!r} ({place(row)})"
