"""A design given as arrays."""

from typing import Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.errors import InputError, listing, match_name
from posteriors.models.design.base import (
    RESPONSE_OPTIONAL,
    Design,
    Missing,
    Table,
    as_frame,
    require_finite,
    rows_to_keep,
)


class MatrixDesign(Design):
    """Covariates as they are, with no intercept added. Unnamed columns are x0, x1, ..."""

    def __init__(self, y: Any, x: Any, missing: Missing = "error") -> None:
        x = x.to_frame() if isinstance(x, pd.Series) and x.name is not None else x
        self._named = isinstance(x, pd.DataFrame)
        count = np.shape(x)[1] if np.ndim(x) == 2 else 1
        self.terms = tuple(map(str, x.columns) if self._named else (f"x{j}" for j in range(count)))
        if len(set(self.terms)) < count or not count:
            raise InputError(f"X needs columns with distinct names, got [{listing(self.terms)}]")
        self.table = self.read((y, x), missing)
        self.description = f"{' + '.join(self.table.response)} on {listing(self.terms)}"

    def matrix(self, new: Any) -> tuple[Array, pd.Index]:
        if isinstance(new, dict) or (isinstance(new, pd.Series) and len(self.terms) > 1):
            new = as_frame(new)
        x = self._numbers(new)
        require_finite(x, self.terms)
        return x, new.index if isinstance(new, pd.DataFrame | pd.Series) else pd.RangeIndex(len(x))

    def read(self, data: Any, missing: Missing = "error") -> Table:
        if not isinstance(data, tuple) or len(data) != 2:
            raise InputError("this model was made from arrays, so pass other data as (y, X)")
        y, given = data
        x = self._numbers(given)
        if np.ndim(y) not in (1, 2) or len(y) != len(x):
            raise InputError(f"y has shape {np.shape(y)}, but X has {len(x):,} rows")
        labelled = [each.index for each in data if isinstance(each, pd.Series | pd.DataFrame)]
        if len(labelled) == 2 and not labelled[0].equals(labelled[1]):
            raise InputError("y and X have different row labels; align them, or pass plain arrays")
        response = pd.DataFrame(y, index=labelled[0] if labelled else None)
        unnamed = "y{}" if response.shape[1] > 1 else "y"
        response.columns = [
            n if isinstance(n, str) else unnamed.format(n) for n in response.columns
        ]
        gaps = {} if missing in RESPONSE_OPTIONAL else {"y": response.isna().to_numpy().any(axis=1)}
        suspect = not np.isfinite(np.vdot(x.ravel("K"), x.ravel("K")))
        if suspect:
            gaps |= dict(zip(self.terms, np.isnan(x).T, strict=True))
        kept = rows_to_keep(gaps, len(x), missing)
        if not kept.all():
            response, x = response[kept], x[kept]
        if suspect:
            require_finite(x, self.terms)
        return Table(response, x, None, kept)

    def _numbers(self, x: Any) -> Array:
        if self._named and isinstance(x, pd.DataFrame):
            columns = {str(name): name for name in x.columns}
            x = x[[columns[match_name(term, columns, "column")] for term in self.terms]]
        try:
            array = np.array(x, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"X must hold numbers ({error}); for text use a formula") from None
        if array.ndim < 2:
            array = array.reshape(-1, 1) if len(self.terms) == 1 else array.reshape(1, -1)
        if array.shape[1:] != (len(self.terms),) or not len(array):
            raise InputError(
                f"the covariates have shape {np.shape(x)}, but need rows with one column for each "
                f"of {listing(self.terms)}"
            )
        return array
