"""Columns as people keep them: numbers, yes and no, and categories."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.errors import InputError, listing, match_name

YES_NO = (("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"))


def is_numeric(column: pd.Series) -> bool:
    """Whether the column holds numbers or truth values."""
    return pd.api.types.is_numeric_dtype(column.dtype)


def tidy(column: pd.Series, name: str, coded: bool = False) -> pd.Series:
    """Give a column a NumPy number type, or make it categorical.

    Outer spaces do not count, blank text is missing, and yes and no may be in any letter case.
    `coded` says that numbers among text are meant as categories.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories()
    if column.dtype == object:
        column = column.infer_objects()
        if pd.api.types.infer_dtype(column) == "boolean":
            column = column.astype(float)
    if is_numeric(column):
        if isinstance(column.dtype, np.dtype):
            return column
        return column.astype(float if column.hasnans else column.dtype.numpy_dtype)
    if column.dtype.kind in "mM":
        return column
    codes, texts = pd.factorize(column)
    levels = pd.Series([str(text).strip() or None for text in texts], dtype=object)
    present = levels.dropna()
    numbers = pd.to_numeric(levels, errors="coerce")
    if not coded and numbers.count() == len(present):
        return pd.Series(np.append(numbers.to_numpy(float), np.nan)[codes], column.index)
    if not coded and numbers.count() > max(len(present) / 2, 2):
        raise InputError(
            f"{name} holds numbers mixed with text such as "
            f"{listing(map(repr, present[numbers.isna()]), 3)}; make those numbers or empty cells "
            f"or, if all are categories, write C({name})"
        )
    folded = present.str.casefold()
    if any(set(folded) <= set(pair) for pair in YES_NO):
        levels = folded.reindex(levels.index)
    categories = pd.Categorical(levels)
    return pd.Series(categories.take(codes, allow_fill=True), column.index)


def as_truths(column: pd.Series, wanted: bool) -> pd.Series:
    """Turn 1 and 0 into True and False if `wanted`, and otherwise the reverse.

    formulaic takes True and 1 for different categories, and codes the stranger as the baseline.
    """
    if wanted:
        return column.astype(bool) if ((column == 0) | (column == 1)).all() else column
    return column.astype(int) if column.dtype == bool else column


def require_distinct_levels(column: pd.Series, name: str) -> None:
    """Refuse categories that differ only in letter case, which is usually a slip."""
    levels = pd.Series(column.cat.categories.astype(str))
    if (twins := levels.str.casefold().duplicated(keep=False)).any():
        raise InputError(
            f"{name} has categories that differ only in letter case: "
            f"{listing(map(repr, levels[twins]))}; spell them alike or, if they do differ, make "
            "the column a pandas Categorical"
        )


def column_named(frame: pd.DataFrame, name: Any) -> pd.Series:
    """A column or a level of the index, whatever the letter case of its name."""
    if name in frame.index.names and name not in frame.columns:
        return frame.index.get_level_values(name).to_series(frame.index)
    labels = {str(label): label for label in frame.columns}
    column = frame[labels[match_name(str(name), labels, "column")]]
    if column.ndim > 1:
        raise InputError(f"the column {name!r} appears more than once; rename the copies")
    return column


def as_labels(column: pd.Series, name: str) -> pd.Series:
    """A column that names groups or states, as categories. Whole numbers lose any decimal point."""
    tidied = tidy(column, name, coded=True)
    if tidied.dtype == "category" and column.dtype != "category":
        require_distinct_levels(tidied, name)
    tidied = tidied.astype("category")
    levels = tidied.cat.categories
    if levels.dtype.kind == "f" and (levels % 1 == 0).all():
        return tidied.cat.rename_categories(levels.astype(int))
    return tidied


def labels_in(frame: pd.DataFrame, name: str) -> pd.Series:
    """The column with this name, as categories."""
    return as_labels(column_named(frame, name), name)


def level_positions(values: Iterable[Any], levels: pd.Index) -> Array:
    """Where each value comes among the levels, ignoring case and outer spaces; -1 if nowhere."""
    loose = {str(level).strip().casefold(): position for position, level in enumerate(levels)}
    positions = [
        levels.get_loc(value) if value in levels else loose.get(str(value).strip().casefold(), -1)
        for value in values
    ]
    return np.array(positions, int)


def with_levels(column: pd.Series, name: str, levels: pd.Index) -> pd.Series:
    """Express a column of new rows in the training rows' categories, refusing any other."""
    codes, values = pd.factorize(column)
    positions = level_positions(values, levels)
    if unseen := [v for v, at in zip(values, positions, strict=True) if at < 0 and str(v).strip()]:
        raise InputError(
            f"{name} has the category {listing(map(repr, unseen))}, which the model was not "
            f"fitted to; it knows {listing(map(repr, levels))}"
        )
    codes = np.array([*positions, -1])[codes]
    return pd.Series(pd.Categorical.from_codes(codes, levels), column.index)
