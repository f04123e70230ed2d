"""Call a user's function of the parameters on a batch, and check what comes back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import InputError, UnknownNameError, listing
from posteriors.simulators.target import describe, size_of, take

# The terms of a likelihood are summed a few draws at a time, to hold about this many at once.
_MOST_TERMS = 2**19


class Point(dict[str, Any]):
    """Parameter values by name, as a user's function gets them."""

    def __missing__(self, name: str) -> Any:
        raise UnknownNameError(f"there is no parameter {name!r}; choose from {listing(self)}")


def read_only(batch: Parameters) -> Point:
    """Views that a user's function cannot change."""
    views = Point({name: values.view() for name, values in batch.items()})
    for view in views.values():
        view.flags.writeable = False
    return views


@dataclass(eq=False)
class LogDensity:
    """A function that gives a log density, or terms that sum to one.

    A `vectorized` function takes a whole batch, and any other a point at a time. Both get
    `arguments` after the parameters.
    """

    function: Callable[..., Any]
    vectorized: bool
    arguments: tuple[Any, ...] = ()
    width: int = 0  # the number of terms, once known

    def __call__(self, batch: Parameters, kept: Array | None = None) -> Array:
        """The log density of each draw: the sum of all its terms, or of those `kept`."""
        size = size_of(batch)
        if not self.width:
            self._inspect(batch)
        rows = max(_MOST_TERMS // self.width, 1)
        if size <= rows:
            terms = self.terms(batch)
            return (terms if kept is None or terms.shape[1] == 1 else terms[:, kept]).sum(axis=1)
        return np.concatenate(
            [self(take(batch, slice(at, at + rows)), kept) for at in range(0, size, rows)]
        )

    def terms(self, batch: Parameters) -> Array:
        """A row of terms for each draw."""
        size, views = size_of(batch), read_only(batch)
        if not self.vectorized:
            return self._one_by_one(views).reshape(size, -1)
        terms = np.asarray(self.function(views, *self.arguments), dtype=float)
        if terms.ndim == 0 and size > 1:  # a constant, or a sum over draws that _inspect catches
            terms = np.full(size, terms)
        if terms.ndim and len(terms) != size:
            raise InputError(
                f"with vectorized=True a density must give a row for each draw, but for {size} "
                f"draws it gave shape {terms.shape}; keep the draws on the first axis"
            )
        return terms.reshape(size, -1)

    def _one_by_one(self, views: Point) -> Array:
        function, arguments, names = self.function, self.arguments, list(views)
        results = []
        for values in zip(*views.values(), strict=True):
            point = Point(zip(names, values, strict=True))
            try:
                result = function(point, *arguments)
            except (ArithmeticError, ValueError) as error:
                if not _out_of_domain(error):
                    error.add_note(f"The density was called at {describe(point)}.")
                    raise
                result = np.nan
            if result is None:
                raise InputError(f"the density returned None at {describe(point)}; return a number")
            results.append(result)
        try:
            return np.array(results, dtype=float)
        except ValueError:  # some calls gave all their terms, and others just -inf
            return np.array(np.broadcast_arrays(*results), dtype=float)

    def _inspect(self, batch: Parameters) -> None:
        """Count the terms, and check on a few draws that each row depends on its own draw alone."""
        alone = self.terms(take(batch, slice(1)))
        if self.vectorized:
            rows = np.arange(3) % size_of(batch)
            together = self.terms(take(batch, rows))[:1]
            if alone.shape != together.shape or not np.allclose(alone, together, equal_nan=True):
                raise InputError(
                    "with vectorized=True each row of the result must depend on its own draw "
                    "alone, but one changed with the others; sum over axis=-1, not over everything"
                )
        self.width = alone.shape[1]


def _out_of_domain(error: Exception) -> bool:
    """Whether `math` or a factorisation raised where NumPy would have given NaN."""
    phrases = ("math domain error", "expected a positive input", "expected a nonnegative input")
    return isinstance(error, ArithmeticError | np.linalg.LinAlgError) or str(error).startswith(
        phrases
    )
