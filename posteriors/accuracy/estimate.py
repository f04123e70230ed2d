"""A simulated number with its numerical standard error."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from posteriors.errors import require_probability

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from posteriors.accuracy.sampling import Sampling
    from posteriors.arrays import Array


def format_to_accuracy(value: float, nse: float) -> str:
    """Write a value down to the second significant digit of its standard error.

    >>> format_to_accuracy(17.100312, 0.0164)
    '17.100'
    """
    if not (0 < nse < math.inf and math.isfinite(value)):
        return f"{value:.6g}"
    last = math.floor(math.log10(nse)) - 1
    digits = min(max(math.floor(math.log10(abs(value) or nse)) - last + 1, 1), 12)
    if -12 <= last <= 0 or (last > 0 and abs(value) < 1e12):
        return f"{value:.{max(-last, 0)}f}"
    return f"{value:.{digits}g}"


def format_with_nse(value: float, nse: float) -> str:
    """Write a value followed by its standard error."""
    error = f"{float(f'{nse:.2g}'):g}" if math.isfinite(nse) else "unknown"
    return f"{format_to_accuracy(value, nse)} (NSE {error})"


def combined_dof(first: Any, second: Any) -> Any:
    """The degrees of freedom of an NSE that is the product of two estimated factors."""
    with np.errstate(divide="ignore"):
        return np.divide(1, 1 / first + 1 / second)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A simulated number, or an array of them, with its numerical standard error (NSE).

    Estimates add, subtract and scale. Errors from independent runs add in quadrature; expected
    values over the same `Draws` are paired draw by draw.

    Attributes
    ----------
    value, nse
        The NSE is infinite when the draws cannot support one.
    rne
        Relative numerical efficiency: effective draws per draw.
    dof
        Degrees of freedom of the NSE, which is itself estimated.
    doubts
        Why the draws cannot support an NSE, and what to do. Empty when `reliable`.
    notes
        What else a reader should know.

    Examples
    --------
    >>> Estimate(10.0, 0.3) - Estimate(4.0, 0.4)
    6.00 (NSE 0.5)
    """

    value: Any
    nse: Any
    rne: Any = math.nan
    dof: Any = math.inf
    doubts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # The series whose means make up `value`, one for each source of draws.
    series: tuple[tuple[Sampling, Array], ...] = field(default=(), repr=False)

    __array_ufunc__ = None  # so that a NumPy number on the left defers to the methods below

    @classmethod
    def stack(cls, parts: Sequence[Estimate], arrange: Callable[[Any], Any]) -> Estimate:
        """Gather scalar estimates into one whose arrays `arrange` shapes and labels."""
        numbers = ("value", "nse", "rne", "dof")
        return cls(
            **{name: arrange([getattr(part, name) for part in parts]) for name in numbers},
            doubts=tuple(dict.fromkeys(text for part in parts for text in part.doubts)),
            notes=tuple(dict.fromkeys(text for part in parts for text in part.notes)),
        )

    @property
    def reliable(self) -> bool:
        """Whether the draws support the NSE."""
        return not self.doubts

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """Where the value would lie with unlimited draws, at this confidence level."""
        from scipy.special import stdtrit

        require_probability("level", level)
        margin = stdtrit(self.dof, 0.5 + level / 2) * self.nse
        return self.value - margin, self.value + margin

    def noting(self, *notes: str) -> Estimate:
        """The same estimate with more notes."""
        return replace(self, notes=self.notes + notes)

    def doubting(self, *doubts: str) -> Estimate:
        """The same value with its NSE withdrawn for these reasons, if any are given."""
        return replace(self, nse=math.inf, doubts=self.doubts + doubts) if doubts else self

    def __add__(self, other: Estimate | float) -> Estimate:
        if not isinstance(other, Estimate):
            return replace(self, value=self.value + other)
        variance = self.nse**2 + other.nse**2
        merged = {sampling.source: (sampling, series) for sampling, series in self.series}
        for sampling, series in other.series:
            if sampling.source in merged:
                mine = merged[sampling.source][1]
                variance += sampling.nse(mine + series) ** 2
                variance -= sampling.nse(mine) ** 2 + sampling.nse(series) ** 2
                series = mine + series
            merged[sampling.source] = (sampling, series)
        return Estimate(
            self.value + other.value,
            np.sqrt(np.maximum(variance, 0)),
            dof=np.minimum(self.dof, other.dof),
            doubts=tuple(dict.fromkeys(self.doubts + other.doubts)),
            notes=tuple(dict.fromkeys(self.notes + other.notes)),
            series=tuple(merged.values()),
        )

    def __mul__(self, factor: float) -> Estimate:
        if isinstance(factor, Estimate):
            return NotImplemented
        series = tuple((sampling, factor * values) for sampling, values in self.series)
        return replace(self, value=self.value * factor, nse=self.nse * abs(factor), series=series)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Estimate:
        return self * -1

    def __sub__(self, other: Estimate | float) -> Estimate:
        return self + -other

    def __rsub__(self, other: float) -> Estimate:
        return -self + other

    def __truediv__(self, divisor: float) -> Estimate:
        return self * (1 / divisor)

    def __float__(self) -> float:
        return float(self.value)

    def __repr__(self) -> str:
        if np.ndim(self.value):
            text = f"value:\n{self.value}\nNSE:\n{self.nse}"
        else:
            text = format_with_nse(self.value, self.nse)
        return "\n".join([text, *(f"Not reliable: {doubt}" for doubt in self.doubts)])
