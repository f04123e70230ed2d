"""The uncertain outcome of a decision, in whichever form the user holds it."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from posteriors import Draws, InputError, Predictive
from posteriors.arrays import Array, Rows, Seed
from posteriors.draws.marginal import Marginal, Sampled
from posteriors.draws.named import NamedArrays
from posteriors.draws.variable import Axes, Variable, find
from posteriors.errors import listing

# How many outcomes a SciPy distribution gives: fewer if it is made anew for every action.
DISTRIBUTION_DRAWS = 100_000
_DEPENDENT_DRAWS = 20_000


class Outcome:
    """Draws, or a predictive distribution that is simulated only if a loss cannot integrate it."""

    def __init__(self, source: Draws | Predictive) -> None:
        self._source = source
        self.sampling = source.sampling
        self.predictive = source if isinstance(source, Predictive) else None

    @cached_property
    def draws(self) -> Draws:
        """One outcome for each row."""
        return self._source.simulate() if isinstance(self._source, Predictive) else self._source

    @property
    def named(self) -> bool:
        """Whether a plain function gets a mapping of arrays by name."""
        return self.predictive is None and self.draws.contents.named

    @cached_property
    def variable(self) -> Variable:
        """All elements side by side."""
        return self.draws.variable

    @property
    def axes(self) -> Axes:
        """The shape and labels of one outcome."""
        return self.predictive.axes if self.predictive else self.variable.axes

    @cached_property
    def numbers(self) -> Array:
        """The outcomes as finite floats, draws first."""
        return _by_column(self.variable.numbers(listing(self.draws.names)))

    @cached_property
    def values(self) -> Array:
        """The outcomes in their own type, draws first."""
        return _by_column(self.variable.checked(listing(self.draws.names)))

    @cached_property
    def mapping(self) -> NamedArrays:
        """The outcomes by name."""
        return NamedArrays(self.draws.contents.variables)

    def argument(self, rows: Rows) -> Any:
        """Some rows, as a plain function gets them."""
        return self.mapping.take(rows) if self.named else take(self.values, rows)

    def marginals(self) -> Iterator[Marginal]:
        """The distribution of each element."""
        if self.predictive:
            yield from map(self.predictive.marginal, range(self.axes.size))
        else:
            for column in Variable.of(self.numbers).columns():
                yield Sampled(column, self.sampling)

    def used(self) -> list[Variable]:
        """The variables that a plain function has asked for so far; all, if they have no names."""
        if not self.named:
            return [self.variable]
        return [find(self.draws.contents.variables, key)[1] for key in self.mapping.used]


def take(values: Array, rows: Rows) -> Array:
    """Some rows, read-only and laid out as the whole is."""
    if isinstance(rows, slice):
        return values[rows]
    taken = values.T.take(rows, axis=-1).T if values.flags.f_contiguous else values[rows]
    taken.flags.writeable = False
    return taken


def _by_column(values: Array) -> Array:
    """Store a few columns apart, since NumPy is slow along a short last axis."""
    if values.ndim == 2 and values.shape[1] <= 16 and values.size <= 2**23:
        return Variable.of(np.asfortranarray(values)).values
    return values


class OutcomeSource:
    """The outcome at each action, on the same random numbers every time."""

    def __init__(self, given: Any, rng: Seed) -> None:
        if isinstance(given, str):
            raise InputError(
                f"the outcome is the text {given!r}; for a file, pass read_draws(path)"
            )
        # Hashing the user's stream keeps these numbers apart from a fit's with the same seed.
        self._seed = np.random.default_rng(rng).integers(2**63, size=2).tolist()
        self._function: Callable[..., Any] | None = None
        self.fixed: Outcome | None = None
        if callable(given) and not hasattr(given, "rvs"):
            self._function, self._takes_rng = given, _takes_rng(given)
        else:
            self.fixed = self._convert(given, DISTRIBUTION_DRAWS)

    def at(self, action: Any) -> Outcome:
        """The outcome that follows this action."""
        if self.fixed:
            return self.fixed
        assert self._function
        extra = [np.random.default_rng(self._seed)] if self._takes_rng else []
        return self._convert(self._function(action, *extra), _DEPENDENT_DRAWS)

    def _convert(self, given: Any, size: int) -> Outcome:
        if isinstance(given, Predictive):
            return Outcome(given)
        rng, moving = np.random.default_rng([*self._seed, 1]), self._function is not None
        if _is_distribution(given):
            given = _simulate(given, size, rng, moving)
        elif isinstance(given, Mapping) and all(map(_is_distribution, given.values())):
            given = {name: _simulate(each, size, rng, moving) for name, each in given.items()}
        return Outcome(Draws(given))


def _takes_rng(function: Callable[..., Any]) -> bool:
    # A user's annotations may name types that are imported only for a type checker.
    signature = inspect.signature(function, annotation_format=Format.STRING)
    second = list(signature.parameters.values())[1:2]
    return any(
        each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
        and (each.default is each.empty or each.name == "rng")
        for each in second
    )


def _is_distribution(given: Any) -> bool:
    return any(hasattr(type(given), method) for method in ("rvs", "icdf"))


def _simulate(distribution: Any, size: int, rng: np.random.Generator, moving: bool) -> Array:
    """Draw from a SciPy distribution; by inversion if the draws must move with its parameters."""
    inverse = getattr(distribution, "ppf", None) or getattr(distribution, "icdf", None)
    if inverse is None:
        return distribution.rvs(size=size, random_state=rng)
    try:
        median = inverse(0.5)
    except TypeError:
        median = np.nan
    if np.isnan(median).any():
        raise InputError(
            "the distribution's parameters are missing or out of range; give valid ones, as in "
            "stats.gamma(2, scale=3), for every action allowed"
        )
    shape = (size, *np.shape(median))
    if moving and hasattr(distribution, "pmf") and len(shape) == 1:
        uniforms = rng.random(size)
        least, most = inverse([uniforms.min(), uniforms.max()])
        if most - least < size and hasattr(distribution, "dist"):  # a table beats SciPy's search
            counts = np.arange(least, most + 1)
            return counts[distribution.cdf(counts[:-1]).searchsorted(uniforms)]
        return inverse(uniforms)
    if moving or not hasattr(distribution, "rvs"):
        return inverse(rng.random(shape))
    return distribution.rvs(size=shape, random_state=rng)  # an inverse may need a search a draw
