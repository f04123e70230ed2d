"""Tables of simulated numbers as text, with no more digits than their errors support."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import pandas as pd

from posteriors.accuracy.estimate import format_to_accuracy


def readable(
    table: pd.DataFrame, digits: int = 4, formats: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Write numbers to `digits` significant figures, or as far as their NSE goes.

    The NSE of a column ``x`` is in ``x_nse``, or in a column ``nse`` straight after it. `formats`
    gives some columns a format of their own, as in ``{"r_hat": ".3f"}``.

    >>> readable(pd.DataFrame({"action": [17.10034], "nse": [0.016], "cost": [12345.6]}))
       action    nse    cost
    0  17.100  0.016  12,346
    >>> readable(pd.DataFrame({"var": [42945.2, 138192.0], "nse": [59, math.inf]}))
           var      nse
    0   42,945       59
    1  138,192  unknown
    """
    names, shown = list(table.columns), {}
    for position, name in enumerate(names):
        column, form = table.iloc[:, position], (formats or {}).get(name)
        error = "nse" if names[position + 1 : position + 2] == ["nse"] else f"{name}_nse"
        if form is None and (name == "nse" or str(name).endswith("_nse")):
            shown[position] = [_error(cell) for cell in column]
        elif form is None and error in names:
            pairs = zip(column, table[error], strict=True)
            shown[position] = [_measured(cell, nse, digits) for cell, nse in pairs]
        else:
            shown[position] = [_cell(cell, digits, form) for cell in column]
    return pd.DataFrame(shown, index=table.index).set_axis(table.columns, axis=1)


def _error(nse: Any) -> str:
    if not isinstance(nse, float) or math.isnan(nse):
        return _cell(nse, 2)
    return "unknown" if nse == math.inf else f"{float(f'{nse:.2g}'):,g}"


def _measured(cell: Any, nse: Any, digits: int) -> str:
    known = isinstance(cell, float) and isinstance(nse, float) and math.isfinite(cell + nse)
    if not known:
        return _cell(cell, digits)
    text = format_to_accuracy(cell, nse)
    return text if abs(cell) < 1000 or "e" in text else f"{Decimal(text):,}"


def _cell(cell: Any, digits: int, form: str | None = None) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if not isinstance(cell, float):
        return str(cell).removesuffix(" 00:00:00")
    large = 10 ** (digits - 1) <= abs(cell) < 1e15
    return format(cell, form or (",.0f" if large else f"#.{digits}g" if cell else ".0f"))
