"""Results as the plain values that strict JSON can hold."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from posteriors import Estimate


def plain(item: Any) -> Any:
    """Turn a result into dicts, lists, numbers and text, with None for NaN and infinities.

    A Series becomes a dict by label, a DataFrame a dict of rows by label (a list of rows if it has
    no labels), an `Estimate` its value and NSE, and a result whatever its ``to_dict`` gives.
    """
    if isinstance(item, pd.DataFrame):
        rows = item.to_dict("records")
        counted = isinstance(item.index, pd.RangeIndex) and item.index.name is None
        return plain(rows if counted else dict(zip(item.index, rows, strict=True)))
    if hasattr(item, "to_dict"):
        return plain(item.to_dict())
    if isinstance(item, Estimate):
        return plain({"value": item.value, "nse": item.nse})
    if isinstance(item, Mapping):
        return {_key(key): plain(value) for key, value in item.items()}
    if isinstance(item, np.ndarray | np.number | np.bool_ | pd.Index):
        return plain(item.tolist())
    if isinstance(item, list | tuple):
        return [plain(each) for each in item]
    if item is None or item is pd.NA or item is pd.NaT:
        return None
    if isinstance(item, float):
        return item if math.isfinite(item) else None
    return item if isinstance(item, int | str) else str(item).removesuffix(" 00:00:00")


def _key(key: Any) -> str:
    return ",".join(map(_key, key)) if isinstance(key, tuple) else str(plain(key))
