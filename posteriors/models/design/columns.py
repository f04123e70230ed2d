"""Columns as people keep them: numbers, yes and no, and categories."""

import numpy as np
import pandas as pd

from posteriors.errors import InputError, listing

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


def require_distinct_levels(column: pd.Series, name: str) -> None:
    """Refuse categories that differ only in letter case, which is usually a slip."""
    levels = pd.Series(column.cat.categories.astype(str))
    if (twins := levels.str.casefold().duplicated(keep=False)).any():
        raise InputError(
            f"{name} has categories that differ only in letter case: "
            f"{listing(map(repr, levels[twins]))}; spell them alike or, if they do differ, make "
            "the column a pandas Categorical"
        )


def with_levels(column: pd.Series, name: str, levels: pd.Index) -> pd.Series:
    """Express a column of new rows in the training rows' categories, refusing any other."""
    codes, values = pd.factorize(column)
    loose = {str(level).strip().casefold(): position for position, level in enumerate(levels)}
    positions = [
        levels.get_loc(value) if value in levels else loose.get(str(value).strip().casefold(), -1)
        for value in values
    ]
    if unseen := [v for v, at in zip(values, positions, strict=True) if at < 0 and str(v).strip()]:
        raise InputError(
            f"{name} has the category {listing(map(repr, unseen))}, which the model was not "
            f"fitted to; it knows {listing(map(repr, levels))}"
        )
    codes = np.array([*positions, -1])[codes]
    return pd.Series(pd.Categorical.from_codes(codes, levels), column.index)
