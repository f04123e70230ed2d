"""One variable's draws, the labels on its axes, and the names of its elements."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array, Rows
from posteriors.errors import InputError, listing, match_name

_ELEMENT = re.compile(r"([^\[\]]+)\[(.+)\]", re.DOTALL)
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True, eq=False)
class Axes:
    """The labels along each axis of a scalar, vector or array."""

    indexes: tuple[pd.Index, ...] = ()

    @classmethod
    def counting(cls, shape: tuple[int, ...]) -> Axes:
        """Axes with no labels but their positions."""
        return cls(tuple(pd.RangeIndex(length) for length in shape))

    @classmethod
    def like(cls, value: Any) -> Axes:
        """The axes of a number, array, dict, Series or DataFrame."""
        if isinstance(value, Mapping):
            return cls((pd.Index(list(value)),))
        if isinstance(value, pd.Series | pd.DataFrame):
            return cls(tuple(value.axes))
        return cls.counting(np.shape(value))

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return tuple(len(index) for index in self.indexes)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def labelled(self) -> bool:
        """Whether any axis has labels other than 0, 1, 2, ..."""
        return any(not index.equals(pd.RangeIndex(len(index))) for index in self.indexes)

    def labels(self) -> list[str]:
        """Each element's labels joined by commas, last axis fastest."""
        return [",".join(map(str, labels)) for labels in product(*self.indexes)]

    def names(self, name: str) -> list[str]:
        """The elements' names, such as ``eta[2,1]``."""
        return [f"{name}[{label}]" for label in self.labels()] if self.indexes else [name]

    def arrange(self, flat: Any) -> Any:
        """Lay out one value for each element: a scalar, an array, or a labelled Series or frame."""
        if not self.indexes:
            return flat[0].item() if isinstance(flat[0], np.generic) else flat[0]
        array = np.asarray(flat).reshape(self.shape)
        if not self.labelled:
            return array
        if array.ndim == 2:
            return pd.DataFrame(array, index=self.indexes[0], columns=self.indexes[1])
        index = self.indexes[0] if array.ndim == 1 else pd.MultiIndex.from_product(self.indexes)
        return pd.Series(array.ravel(), index=index)

    def align(self, value: Any, what: str) -> Any:
        """Put a Series, dict or DataFrame in the order of these labels. Others pass unchanged."""
        if isinstance(value, Mapping):
            value = pd.Series(value)
        if not isinstance(value, pd.Series | pd.DataFrame):
            return value
        ordered = value.to_numpy()
        if not self.labelled:
            return ordered
        # A table on a vector is a matrix with the vector's labels on both of its axes.
        indexes = (self.indexes * 2)[-value.ndim :]
        for axis, (given, wanted) in enumerate(zip(value.axes, indexes, strict=True)):
            if given.equals(wanted):
                continue
            have, want = given.map(str), wanted.map(str)
            if not have.is_unique or not want.isin(have).all():
                raise InputError(
                    f"{what} is labelled {listing(have)}, but needs one value for each of "
                    f"{listing(want)}; use those labels, or a plain array in that order"
                )
            ordered = ordered.take(have.get_indexer(want), axis=axis)
        return ordered

    def spread(self, value: Any, what: str) -> Array:
        """One number for each element, from a single one, an array, or values by label."""
        aligned = self.align(value, what)
        try:
            return np.broadcast_to(np.asarray(aligned, dtype=float), self.shape)
        except TypeError, ValueError:
            count = f" or an array of shape {self.shape}" if self.indexes else ""
            got = f"shape {np.shape(aligned)}" if np.ndim(aligned) else repr(value)
            raise InputError(f"{what} must be one number{count}, got {got}") from None


@dataclass(frozen=True, eq=False)
class Variable:
    """Read-only values of shape (rows, ...), with labels for the axes after the first."""

    values: Array
    axes: Axes

    @classmethod
    def of(cls, values: Any, labels: Sequence[Any] | None = None) -> Variable:
        """Wrap an array without copying it. `labels` has one sequence for each trailing axis."""
        view = np.asarray(values).view()
        view.flags.writeable = False
        if labels is None:
            return cls(view, Axes.counting(view.shape[1:]))
        axes = Axes(tuple(pd.Index(axis) for axis in labels))
        if axes.shape != view.shape[1:]:
            raise InputError(f"labels of shape {axes.shape} do not fit draws of {view.shape[1:]}")
        return cls(view, axes)

    @property
    def table(self) -> Array:
        """The values with one column for each element."""
        return self.values.reshape(len(self.values), -1)

    def take(self, rows: Rows) -> Variable:
        """Some of the rows."""
        return Variable.of(self.values[rows], self.axes.indexes)

    def columns(self) -> Iterator[Array]:
        """Each element's draws as a contiguous array, transposing a few at a time."""
        table = self.table
        if table.strides[0] == table.itemsize:
            yield from table.T
            return
        width = max(1, min(32, table.shape[1] // 2))
        for start in range(0, table.shape[1], width):
            strip = table[:, start : start + width]
            block = np.empty(strip.shape[::-1], table.dtype)
            for row in range(0, len(table), 512):  # tiles that stay in the cache
                block[:, row : row + 512] = strip[row : row + 512].T
            yield from block

    def checked(self, name: str) -> Array:
        """The values for a user's function: finite if real, and too wide to wrap round if whole."""
        if self.values.dtype.kind == "f":
            return self.numbers(name)
        if self.values.dtype.kind in "iu":
            return Variable.of(self.values.astype(np.int64, copy=False)).values
        if missing := np.count_nonzero(pd.isna(self.values)):
            raise InputError(
                f"{name} has {missing:,} missing value(s) among {self.values.size:,}; fill in or "
                "remove those draws"
            )
        return self.values

    def numbers(self, name: str) -> Array:
        """The values as floats, refusing text, NaN and infinities."""
        if self.values.dtype.kind not in "biuf":
            raise InputError(
                f"{name} holds {self.values.dtype} values such as {self.values.flat[0]!r}, but "
                "real numbers are needed here; convert it, or use ZeroOne() for categories"
            )
        values = self.values.astype(float, copy=False)
        with np.errstate(over="ignore", invalid="ignore"):
            suspect = not np.isfinite(values.sum())
        if suspect and (bad := np.count_nonzero(~np.isfinite(values))):
            raise InputError(
                f"{name} has {bad:,} NaN or infinite value(s) among {values.size:,}; find out why "
                "the simulator made them, then mend or remove those draws"
            )
        values = values.view()
        values.flags.writeable = False
        return values


def find(variables: Mapping[str, Variable], key: str) -> tuple[str, Variable]:
    """Look up a variable, or an element such as ``theta[2]``, and give its full name too."""
    if key in variables:
        return key, variables[key]
    element = _ELEMENT.fullmatch(key.strip())
    bases = {name.strip().casefold() for name in variables}
    if not element or element[1].strip().casefold() not in bases:
        name = match_name(key, variables)
        return name, variables[name]
    base = match_name(element[1], variables)
    names = variables[base].axes.names(base)
    wanted = f"{base}[{element[2]}]"
    if wanted not in names:
        wanted = f"{base}[{','.join(part.strip() for part in _split_labels(element[2]))}]"
    name = match_name(wanted, names, "element")
    return name, Variable.of(variables[base].table[:, names.index(name)])


def group_columns(names: Sequence[str]) -> dict[str, tuple[Array, Axes]]:
    """Group columns named like ``eta[2,1]`` into variables.

    Each variable comes with the positions of its columns, laid out in its shape. Labels that are
    whole numbers become integers. Elements that do not fill a grid form a vector whose labels
    keep their commas, so that every column keeps its name.
    """
    if repeated := sorted(name for name, count in Counter(names).items() if count > 1):
        raise InputError(f"the columns {listing(repeated)} appear more than once; rename them")
    taken = set(names)
    members: dict[str, dict[str, int]] = {}
    for position, name in enumerate(names):
        element = _ELEMENT.fullmatch(name)
        base, label = element.groups() if element and element[1] not in taken else (name, "")
        members.setdefault(base, {})[label] = position
    return {base: _lay_out(elements) for base, elements in members.items()}


def _lay_out(elements: dict[str, int]) -> tuple[Array, Axes]:
    if "" in elements:
        return np.array(elements[""]), Axes()
    parts = [_split_labels(label) for label in elements]
    levels = [list(dict.fromkeys(axis)) for axis in zip(*parts, strict=False)]
    if len(set(map(len, parts))) > 1 or math.prod(map(len, levels)) != len(parts):
        levels = [list(elements)]
    indexes = []
    for level in levels:
        whole = all(_INTEGER.fullmatch(label) for label in level)
        indexes.append(pd.Index(sorted(map(int, level)) if whole else level))
    axes = Axes(tuple(indexes))
    return np.array([elements[label] for label in axes.labels()]).reshape(axes.shape), axes


def _split_labels(text: str) -> list[str]:
    """Split at commas, but not at those inside a term such as ``poly(x, 2)``."""
    parts: list[str] = []
    depth = 0
    for piece in text.split(","):
        if depth > 0:
            parts[-1] += "," + piece
        else:
            parts.append(piece)
        depth += piece.count("(") + piece.count("[") - piece.count(")") - piece.count("]")
    return parts
