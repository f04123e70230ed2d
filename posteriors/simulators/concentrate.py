"""Concentrated expectations: integrate an outcome exactly, given each draw."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from posteriors.arrays import Array, Rows, Seed
from posteriors.draws import Draws
from posteriors.draws.named import NamedArrays
from posteriors.draws.variable import Axes
from posteriors.errors import InputError
from posteriors.prediction import Conditional, ConditionalNormal, Predictive

_MOST_ATOMS = 100_000
_TAIL = 1e-12
# For these families w p(w) / E w is again in the family, less one for counts, with these arguments
# changed. Partial means are then distribution functions.
_SIZE_BIASED: dict[str, Callable[[dict[str, Array]], dict[str, Array]]] = {
    "poisson": lambda given: {},
    "nbinom": lambda given: {"n": given["n"] + 1},
    "binom": lambda given: {"n": np.maximum(given["n"] - 1, 0)},
    "gamma": lambda given: {"a": given["a"] + 1},
    "lognorm": lambda given: {"scale": given.get("scale", 1) * np.exp(given["s"] ** 2)},
}


def concentrated(draws: Any, given: Callable[[Any], Any], *, rng: Seed = 0) -> Predictive:
    """The distribution of an outcome that is known given each draw (Geweke 2005, 4.4.1).

    Its means, probabilities, quantiles and built-in losses then owe no error to simulating the
    outcome. That may also be a parameter, with its conditional distribution in a Gibbs sampler.

    Parameters
    ----------
    given
        Takes all the draws, as `Draws.map` does, and returns a frozen univariate SciPy
        distribution with arguments of shape (draws,) or (draws, outcomes).
    rng
        Fixes the outcomes that are simulated for losses given as plain functions.

    Examples
    --------
    >>> from scipy import stats
    >>> means = Draws([-1.0, 1.0], exact=True)
    >>> concentrated(means, lambda m: stats.norm(m, 1)).cdf(0)
    0.5 (NSE 0)
    """
    draws = Draws(draws)
    size, contents = draws.sampling.size, draws.contents
    frozen = given(NamedArrays(contents.variables) if contents.named else draws.values)
    if not hasattr(frozen, "dist"):
        raise InputError(
            "the function must return a frozen univariate SciPy distribution, as in "
            f"scipy.stats.norm(p['mean'], p['sd']), not {type(frozen).__name__}"
        )
    arrays = np.broadcast_arrays(*frozen.args, *frozen.kwds.values())
    if not arrays or arrays[0].shape[:1] != (size,) or arrays[0].ndim > 2:
        raise InputError(
            f"the distribution's arguments must have shape ({size},) or ({size}, outcomes), a row "
            f"for each draw; got {arrays[0].shape if arrays else ()}"
        )
    if bad := np.count_nonzero(np.isnan(frozen.support()[0])):
        raise InputError(f"the arguments of {frozen.dist.name} are not valid in {bad:,} draw(s)")
    family, tables = frozen.dist, [each.reshape(size, -1) for each in arrays]
    positional = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
    names = [*positional[: len(frozen.args)], *frozen.kwds]

    def conditional(rows: Rows, outcome: int | slice) -> Conditional:
        parts = [table[rows][:, outcome] for table in tables]
        part = family(**dict(zip(names, parts, strict=True)))
        if family.name == "norm":
            return ConditionalNormal(part.mean(), part.std())
        return _Frozen(part, parts[0].shape)

    count = tables[0].shape[1]
    seed = int(np.random.default_rng(rng).integers(2**63))
    return Predictive(conditional, draws.sampling, Axes.counting((count,) * (count > 1)), seed)


@dataclass(frozen=True, eq=False)
class _Frozen(Conditional):
    """Any univariate SciPy distribution, with its arguments by name."""

    frozen: Any
    shape: tuple[int, ...]

    @property
    def discrete(self) -> bool:
        return hasattr(self.frozen, "pmf")

    @cached_property
    def atoms(self) -> Array | None:
        if not self.discrete:
            return None
        low, high = self.frozen.ppf(_TAIL).min(), self.frozen.isf(_TAIL).max()
        if not high - low < _MOST_ATOMS:
            raise InputError("the outcome takes too many values to sum; use its .simulate()")
        return np.arange(low, high + 1)

    def mean(self) -> Array:
        return self._moment("mean", self.frozen.mean())

    def variance(self) -> Array:
        return self._moment("variance", self.frozen.var())

    def _moment(self, name: str, values: Array) -> Array:
        if bad := np.count_nonzero(~np.isfinite(values)):
            raise InputError(
                f"the outcome has no {name} given {bad:,} of the draws; use a loss that grows "
                "more slowly, or a distribution with lighter tails"
            )
        return values

    def cdf(self, x: Array | float) -> Array:
        return self.frozen.cdf(x)

    def pdf(self, x: Array | float) -> Array:
        return np.zeros(self.shape) if self.discrete else self.frozen.pdf(x)

    def shortfall(self, x: Array | float) -> Array:
        mean, family, given = self.mean(), self.frozen.dist, self.frozen.kwds
        if biased := _SIZE_BIASED.get(family.name):
            origin, partial = (
                given.get("loc", 0),
                family.cdf(x - self.discrete, **given | biased(given)),
            )
            return np.maximum((x - origin) * self.cdf(x) - (mean - origin) * partial, 0)
        total = np.zeros(self.shape)
        if (atoms := self.atoms) is not None:
            for atom in atoms[atoms < np.max(x)]:
                total += np.maximum(x - atom, 0) * self.frozen.pmf(atom)
            return total
        # The integral of x minus the quantile up to x, by the tanh-sinh rule, which allows for a
        # quantile function that is infinite at either end.
        reach = self.frozen.cdf(x)
        for node in np.linspace(-4, 3, 29):
            share = 1 / (1 + np.exp(-np.pi * np.sinh(node)))
            gap = x - self.frozen.ppf(np.clip(reach * share, 1e-200, 1 - 1e-16))
            total += np.pi / 4 * np.cosh(node) * share * (1 - share) * np.maximum(gap, 0)
        return total * reach

    def log_mgf(self, t: Array | float) -> Array:
        raise InputError(
            "an exponential loss is integrated exactly only for normal outcomes; pass the "
            "predictive distribution's .simulate() instead"
        )

    def simulate(self, rng: np.random.Generator) -> Array:
        return self.frozen.ppf(rng.random(self.shape))
