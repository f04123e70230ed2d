"""The container for posterior draws."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from posteriors.accuracy import Estimate, Sampling
from posteriors.arrays import Array, Seed
from posteriors.draws.arithmetic import apply_ufunc, as_variable
from posteriors.draws.combine import on_common_rows
from posteriors.draws.convert import DENSITIES, Contents, beside, contents_of, contents_of_chains
from posteriors.draws.live import to_arviz
from posteriors.draws.marginal import Sampled
from posteriors.draws.named import NamedArrays
from posteriors.draws.summary import summarise
from posteriors.draws.variable import Variable, find
from posteriors.errors import InputError, UnknownNameError, listing, require_probability


class Draws(np.lib.mixins.NDArrayOperatorsMixin):
    """Draws from a distribution, with their chains, weights, names and labels.

    Indexing by name, arithmetic and NumPy's ufuncs give `Draws` on the same rows.

    Parameters
    ----------
    x
        An array or Series with draws first and in the order made, a DataFrame, a dict of arrays,
        other `Draws`, or a result from ArviZ, xarray, PyMC or cmdstanpy. Arrays are not copied.
        Columns named like ``theta[2]`` become one variable, and ``.chain``, ``.iteration`` and
        ``.log_weight`` are bookkeeping.
    weights, log_weights
        Importance weights on any scale, one for each draw. They replace any that `x` has.
    exact
        The rows are the whole distribution, with `weights` as their probabilities.
    log_prior, log_likelihood
        The log densities at each draw, or functions of no arguments that compute them.

    Examples
    --------
    >>> draws = Draws({"price": [1.0, 2.0, 4.0], "sold": [9, 6, 1]}, [0.1, 0.2, 0.7], exact=True)
    >>> (draws["price"] * draws["sold"]).expectation()
    6.1 (NSE 0)
    """

    def __init__(
        self,
        x: Any,
        weights: Any = None,
        log_weights: Any = None,
        exact: bool = False,
        *,
        log_prior: Any = None,
        log_likelihood: Any = None,
    ) -> None:
        contents = contents_of(x)
        weights, log_weights, log_prior, log_likelihood = (
            beside(x, contents.sampling, each)
            for each in (weights, log_weights, log_prior, log_likelihood)
        )
        sampling = contents.sampling.weighted(weights, log_weights)
        if exact and not sampling.exact:
            sampling = replace(sampling, exact=True, source=(sampling.source, "exact"))
        densities = dict(contents.densities)
        for name, given in zip(DENSITIES, (log_prior, log_likelihood), strict=True):
            if given is not None:
                densities[name] = given if callable(given) else sampling.per_row(name, given)
        self._contents = replace(contents, sampling=sampling, densities=densities)

    @classmethod
    def from_chains(
        cls,
        x: Any,
        weights: Any = None,
        log_weights: Any = None,
        *,
        labels: Mapping[str, Sequence[Any]] | None = None,
        **densities: Any,
    ) -> Draws:
        """Take an array, or a dict of arrays, whose leading axes are (chain, draw).

        `labels` gives, by variable, one sequence of labels for each further axis.

        >>> Draws.from_chains({"b": np.zeros((4, 100, 2))}, labels={"b": [["age", "wage"]]})
        Draws: 4 chain(s) of 100; b (2)
        """
        return cls(contents_of_chains(x, labels or {}), weights, log_weights, **densities)

    @classmethod
    def independent(cls, *unnamed: Any, **named: Any) -> Any:
        """Combine the draws of independent runs, so that their rows may be paired.

        Keywords, or one dict, give one `Draws` with those names. Several positional arguments
        give a tuple of `Draws` on common rows. Any pairing left by a shared seed is broken.
        """
        if len(unnamed) == 1 and isinstance(unnamed[0], Mapping):
            return cls.independent(**unnamed[0], **named)
        if bool(unnamed) == bool(named):
            raise InputError("pass the draws all by position or all by name")
        members = on_common_rows([contents_of(x) for x in unnamed or named.values()])
        paired = tuple(cls(member) for member in members)
        return cls(dict(zip(named, paired, strict=True))) if named else paired

    @property
    def contents(self) -> Contents:
        """The variables and sampling underneath, for code that extends the library."""
        return self._contents

    @property
    def sampling(self) -> Sampling:
        """The chains and weights, which know how exact any average over these rows is."""
        return self._contents.sampling

    @property
    def n_chains(self) -> int:
        """The number of chains."""
        return self.sampling.n_chains

    @property
    def n_draws(self) -> int:
        """The number of draws in each chain."""
        return self.sampling.n_draws

    @property
    def weights(self) -> Array | None:
        """The weights scaled to sum to one, or None if all draws count alike."""
        return self.sampling.weights

    @property
    def notes(self) -> tuple[str, ...]:
        """Remarks on how the draws were made. Every decision made from them repeats these."""
        return self.sampling.doubts + self.sampling.notes

    @property
    def names(self) -> list[str]:
        """The names of the variables."""
        return list(self._contents.variables)

    @property
    def variable(self) -> Variable:
        """The only variable, or else all elements side by side, labelled by name."""
        return as_variable(self._contents)

    @property
    def values(self) -> Array:
        """Read-only values, chains stacked and weights ignored; several variables as columns."""
        return self.variable.values

    @property
    def log_prior(self) -> Array | None:
        """The log prior density at each draw, if known."""
        return self._density("log_prior")

    @property
    def log_likelihood(self) -> Array | None:
        """The log likelihood at each draw, if known."""
        return self._density("log_likelihood")

    def _density(self, name: str) -> Array | None:
        density = self._contents.densities.get(name)
        return self.sampling.per_row(name, density()) if callable(density) else density

    def noting(self, *notes: str, doubts: Sequence[str] = ()) -> Draws:
        """The same draws with more notes. Any doubt marks figures made from them as unreliable."""
        old = self.sampling
        sampling = replace(old, notes=old.notes + notes, doubts=(*old.doubts, *doubts))
        return Draws(replace(self._contents, sampling=sampling))

    def __getitem__(self, key: str | Sequence[str]) -> Draws:
        keys = [key] if isinstance(key, str) else key
        if not isinstance(keys, list | tuple) or not all(isinstance(each, str) for each in keys):
            raise InputError(
                f"draws are indexed by name, such as {self.names[0]!r}, not by {key!r}; use "
                ".values for the array or .map(f) to work on it"
            )
        variables = dict(find(self._contents.variables, each) for each in keys)
        return Draws(replace(self._contents, variables=variables, named=keys is key))

    def __contains__(self, key: str) -> bool:
        try:
            find(self._contents.variables, key)
        except UnknownNameError:
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __bool__(self) -> bool:
        raise InputError("draws are neither true nor false; for a probability use .expectation()")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if self.weights is not None:
            raise InputError(
                "these draws are weighted, and a plain array would lose the weights; use .values "
                "to ignore them knowingly, or .resample() for equally weighted draws"
            )
        return np.array(self.values, dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__":  # a reduction such as np.sum, which no longer gives draws
            arrays = (np.asarray(x) if isinstance(x, Draws) else x for x in inputs)
            return getattr(ufunc, method)(*arrays, **options)
        if options.pop("out", (self,))[0] is not self or options or ufunc.nout != 1:
            return NotImplemented
        return Draws(
            apply_ufunc(ufunc, [x.contents if isinstance(x, Draws) else x for x in inputs])
        )

    def map(self, function: Callable[[Any], Any]) -> Draws:
        """Apply a function to all rows at once, keeping chains and weights.

        It gets an array with draws first, or a mapping of them if the draws are named, and
        returns either.
        """
        named = self._contents.named
        result = function(NamedArrays(self._contents.variables) if named else self.values)
        mapping = isinstance(result, Mapping)
        for item in result.values() if mapping else [result]:
            if np.shape(item)[:1] != (self.sampling.size,):
                raise InputError(
                    f"the function returned shape {np.shape(item)}, but must return one row for "
                    f"each of the {self.sampling.size} draws"
                )
        variables = contents_of(result if mapping else {"x": result}).variables
        return Draws(replace(self._contents, variables=variables, named=mapping))

    def resample(self, size: int | None = None, rng: Seed = None) -> Draws:
        """Equally weighted draws, by systematic resampling.

        Copies of a draw stay next to each other, so standard errors see that they are copies.
        Rows of an exact distribution are drawn independently.
        """
        old = self.sampling
        size = old.size if size is None else size
        if size < 1:
            raise InputError(f"size must be at least 1, got {size}")
        generator = np.random.default_rng(rng)
        spots = (
            generator.random(size) if old.exact else (np.arange(size) + generator.random()) / size
        )
        if old.weights is None:
            rows = (spots * old.size).astype(int)
        else:
            cumulative = np.cumsum(old.weights)
            rows = cumulative.searchsorted(spots * cumulative[-1], "right")
        chains = old.n_chains if size % old.n_chains == 0 and not old.exact else 1
        doubts = old.doubts + old.weight_doubts
        sampling = Sampling(chains, size // chains, notes=old.notes, doubts=doubts)
        sampling = old.passed_to(sampling, rows)
        variables = {name: each.take(rows) for name, each in self._contents.variables.items()}
        densities = {name: getattr(self, name)[rows] for name in self._contents.densities}
        return Draws(Contents(variables, sampling, self._contents.named, densities))

    def expectation(self) -> Estimate:
        """The weighted mean of each element, with its NSE."""
        if not self.variable.axes.indexes:
            return self.sampling.expectation(self.variable.numbers(self.names[0]))
        return self._each(Sampled.mean)

    def quantile(self, q: float) -> Estimate:
        """The smallest draw with at least probability `q` at or below it, with its NSE."""
        require_probability("q", q)
        return self._each(lambda marginal: marginal.quantile(q))

    def _each(self, figure: Callable[[Sampled], Estimate]) -> Estimate:
        variable = self.variable
        columns = Variable.of(variable.numbers(listing(self.names))).columns()
        parts = [figure(Sampled(column, self.sampling)) for column in columns]
        return Estimate.stack(parts, variable.axes.arrange)

    def summary(
        self,
        quantiles: Sequence[float] = (0.05, 0.5, 0.95),
        *,
        taper: float | None = None,
        partial_means: int | None = None,
    ) -> pd.DataFrame:
        """Describe every element, allowing for chains and weights.

        The columns are ``mean``, ``sd``, the quantiles, the mean's ``nse`` and ``rne``, and the
        rank-normalised ``ess_bulk``, ``ess_tail`` and ``r_hat``. A ``note`` column appears if
        some element is not finite or its NSE should not be trusted.

        Parameters
        ----------
        taper
            Adds ``nse_tapered``, Geweke's estimate with a window over this fraction of the lags.
        partial_means
            Adds ``chi2`` and ``p_value`` of the separated partial means test with this many
            parts, and ``z`` for the first tenth against the last half.
        """
        return summarise(self._contents, quantiles, taper, partial_means)

    def to_frame(self) -> pd.DataFrame:
        """One row for each draw and one column for each element; bookkeeping starts with a dot."""
        sampling = self.sampling
        books = {
            ".chain": np.repeat(np.arange(1, sampling.n_chains + 1), sampling.n_draws),
            ".iteration": np.tile(np.arange(1, sampling.n_draws + 1), sampling.n_chains),
            ".draw": np.arange(1, sampling.size + 1),
            ".log_weight": sampling.log_weights,
            ".log_prior": self.log_prior,
            ".log_likelihood": self.log_likelihood,
        }
        tables = [
            pd.DataFrame(variable.table, columns=variable.axes.names(name))
            for name, variable in self._contents.variables.items()
        ]
        tables.append(pd.DataFrame({name: v for name, v in books.items() if v is not None}))
        return pd.concat(tables, axis=1)

    def to_arviz(self) -> Any:
        """The draws as the DataTree that ArviZ works on.

        Weights go in ``sample_stats``, where `Draws` finds them again but ArviZ does not look.
        """
        return to_arviz(self._contents)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write ``.csv`` or ``.parquet`` in the layout of R's ``draws_df``, or ArviZ's ``.nc``.

        `read_draws` gives back the values to the last bit, with their chains, labels, weights,
        log densities and notes. A failed write leaves any earlier file as it was.
        """
        from posteriors.formats.draws_files import save_draws  # formats builds on this module

        save_draws(self, path)

    def __repr__(self) -> str:
        kind = "exact, " * self.sampling.exact + "weighted, " * (self.weights is not None)
        variables = listing(
            f"{name} ({' x '.join(map(str, each.axes.shape))})" if each.axes.shape else name
            for name, each in self._contents.variables.items()
        )
        head = f"Draws: {kind}{self.n_chains} chain(s) of {self.n_draws:,}; {variables}"
        return "\n".join([head, *self.notes])
