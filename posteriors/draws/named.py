"""The mapping of arrays that a user's function receives for named draws."""

from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import numpy as np

from posteriors.arrays import Array, Rows
from posteriors.draws.variable import Variable, find
from posteriors.errors import InputError, listing


class NamedArrays(Mapping[str, Array], np.lib.mixins.NDArrayOperatorsMixin):
    """Read-only arrays by variable or element name, draws first.

    A variable is checked for NaN and infinite values when it is first used, so that those a
    function never asks for may hold them.
    """

    def __init__(self, variables: Mapping[str, Variable], rows: Rows = slice(None)) -> None:
        self._variables = variables
        self._rows = rows
        self.used: dict[str, Array] = {}

    def take(self, rows: Rows) -> NamedArrays:
        """The same names over some of the original rows."""
        part = NamedArrays(self._variables, rows)
        part.used = self.used
        return part

    def __getitem__(self, key: str) -> Array:
        if key not in self.used:
            if not isinstance(key, str):
                self._refuse()
            name, variable = find(self._variables, key)
            self.used[key] = variable.checked(name)
        values = self.used[key][self._rows]
        values.flags.writeable = False
        return values

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables)

    def __len__(self) -> int:
        return len(self._variables)

    def __array_ufunc__(self, *args: Any, **kwargs: Any) -> NoReturn:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise InputError(
            f"these draws are named ({listing(self._variables)}), so the function gets a mapping; "
            f"pick a variable, as in w[{next(iter(self._variables))!r}]"
        )
