"""Rows gathered from several posteriors, and the error in averages over them."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from posteriors.accuracy.sampling import Measure, Sampling
from posteriors.arrays import Array, Rows
from posteriors.prediction import Conditional

_LOST = (
    "These draws were pooled from several models, and saving them lost the error in the models' "
    "probabilities. For an NSE, save each model's draws and pool them after reading."
)


@dataclass(frozen=True, eq=False)
class Strata:
    """The parts of a pool, dealt evenly through its rows so that any run of rows is a fair mix.

    Attributes
    ----------
    errors
        The NSE of each part's log evidence.
    """

    parts: Sequence[Sampling]
    errors: Array

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum([0, *(part.size for part in self.parts)])

    @cached_property
    def _progress(self) -> Array:
        """How far through its own part each row is, with the parts laid end to end.

        A fixed jitter breaks the cycle of parts, in which thinning could keep landing on one.
        """
        rng = np.random.default_rng(0)
        steps = [np.arange(p.size) + rng.uniform(0.01, 0.99, p.size) for p in self.parts]
        return np.concatenate([each / len(each) for each in steps])

    @cached_property
    def order(self) -> Array:
        """Where each row of the pool is among the parts laid end to end."""
        return np.argsort(self._progress, kind="stable")

    @cached_property
    def part_of(self) -> Array:
        """The part that each row came from."""
        return self._starts.searchsorted(self.order, "right") - 1

    @cached_property
    def shares(self) -> Array:
        """Each row's weight within its part."""
        return self.gather(
            [np.full(p.size, 1 / p.size) if p.weights is None else p.weights for p in self.parts]
        )

    @cached_property
    def common(self) -> Sampling:
        """Chains on which the parts' errors are added, draw by draw.

        Adding them there, and not in quadrature, allows for fits that were given the same seed.
        """
        simulated = [part for part in self.parts if not part.exact] or self.parts
        chains = math.gcd(*(part.n_chains for part in simulated))
        return Sampling(chains, min(part.size for part in simulated) // chains)

    @cached_property
    def _slots(self) -> Array:
        """Each row's place on the common chains; past their end for a row with no error."""
        exact = np.array([part.exact for part in self.parts])[self.part_of]
        slots = (self._progress[self.order] * self.common.size).astype(int)
        return np.where(exact, self.common.size, slots)

    def gather(self, arrays: Sequence[Array]) -> Array:
        """One array for the pool, from one for each part."""
        return np.concatenate(arrays)[self.order]

    def locate(self, rows: Rows) -> list[tuple[Array, Array]]:
        """For each part: its places among these rows, and their positions in the part."""
        parts, order = self.part_of[rows], self.order[rows]
        places = [np.flatnonzero(parts == part) for part in range(len(self.parts))]
        return [(at, order[at] - first) for at, first in zip(places, self._starts, strict=False)]

    def split(self, terms: Array) -> tuple[Array, Array]:
        """The error in a mean as a series within the parts, and as one term for each's evidence.

        The sum of a part's terms is the slope of the mean in its log evidence. That sum is no
        sampling error, since the number of rows from each part is fixed.
        """
        sums = np.bincount(self.part_of, terms) / len(terms)
        within = terms / len(terms) - sums[self.part_of] * self.shares
        size = self.common.size
        return np.bincount(self._slots, within, size)[:size] * size, sums * self.errors


@dataclass(frozen=True, eq=False, kw_only=True)
class PooledSampling(Sampling):
    """Rows from several posteriors. Errors include those in the parts' probabilities."""

    strata: Strata

    def measure(self, series: Array) -> Measure:
        whole = super().measure(series)
        if not 0 < whole.squares < math.inf:
            return whole
        within, evidence = self.strata.split(self.terms(series))
        if within @ within < 1e-20 * whole.squares:  # only rounding varies within the parts
            within = np.zeros(len(within))
        mixed = self.strata.common.measure(within).mixing
        variance = mixed.variance + float(evidence @ evidence)
        dof = mixed.dof * (variance / mixed.variance) ** 2 if mixed.variance else math.inf
        return whole._replace(mixing=mixed._replace(variance=variance, dof=dof))

    def correlation(self, columns: list[Array]) -> Array:
        within, evidence = zip(*(self.strata.split(self.terms(c)) for c in columns), strict=True)
        common, slopes = self.strata.common, np.array(evidence)
        errors = [common.nse(each) for each in within]
        cov = common.correlation(list(within)) * np.outer(errors, errors) + slopes @ slopes.T
        scales = np.sqrt(np.where(cov.diagonal() > 0, cov.diagonal(), 1))
        correlation = cov / np.outer(scales, scales)
        np.fill_diagonal(correlation, 1)
        return correlation

    def passed_to(self, other: Sampling, rows: Array) -> Sampling:
        return _Descended.of(other, [(self.strata.part_of[rows], self.strata.errors)])

    @property
    def doubts_once_saved(self) -> tuple[str, ...]:
        return self.passed_to(self, np.arange(self.size)).doubts_once_saved


@dataclass(frozen=True, eq=False, kw_only=True)
class _Descended(Sampling):
    """Rows taken from pools. For each pool: every row's part, and the errors in their evidence."""

    pools: Sequence[tuple[Array, Array]]

    @classmethod
    def of(cls, sampling: Sampling, pools: list[tuple[Array, Array]]) -> Sampling:
        plain = {each.name: getattr(sampling, each.name) for each in fields(Sampling)}
        return cls(**plain, pools=[*pools, *getattr(sampling, "pools", ())])

    def passed_to(self, other: Sampling, rows: Array) -> Sampling:
        return self.of(other, [(parts[rows], errors) for parts, errors in self.pools])

    @property
    def doubts_once_saved(self) -> tuple[str, ...]:
        """A doubt if the error that a file loses could add a tenth to an NSE."""
        lost = 0.0  # the most variance that it adds to a mean, over the variance of the draws
        for parts, errors in self.pools:
            shares = np.bincount(parts, self.weights, len(errors))
            shares = shares / shares.sum()
            lost += float(np.sum(shares * (1 - shares) * errors**2))
        return self.doubts + (_LOST,) * (lost * self.weighted_size > 0.2)

    def measure(self, series: Array) -> Measure:
        whole = super().measure(series)
        if not 0 < whole.squares < math.inf:
            return whole
        terms, variance = self.terms(series) / self.size, whole.mixing.variance
        for parts, errors in self.pools:
            variance += float(np.sum((np.bincount(parts, terms, len(errors)) * errors) ** 2))
        return whole._replace(mixing=whole.mixing._replace(variance=variance))


def pooled_sampling(
    strata: Strata,
    probabilities: Array,
    doubts: Sequence[str],
    source: Hashable,
) -> PooledSampling:
    """Rows weighted so that each part has its probability."""
    parts = strata.parts
    chains = math.gcd(*(part.n_chains for part in parts))
    with np.errstate(divide="ignore"):
        logs = np.log(probabilities[strata.part_of] * strata.shares)
    return PooledSampling(
        chains,
        len(logs) // chains,
        logs,
        exact=all(part.exact for part in parts) and not strata.errors.any() and not doubts,
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        doubts=tuple(doubts),
        source=source,
        strata=strata,
    )


@dataclass(frozen=True, eq=False)
class Interleaved(Conditional):
    """Distributions of several kinds, each for some of the rows."""

    parts: Sequence[tuple[Array, Conditional]]

    def _each(self, figure: Callable[[Conditional], Array]) -> Array:
        values = [figure(part) for _, part in self.parts]
        out = np.empty((sum(map(len, values)), *values[0].shape[1:]))
        for (places, _), each in zip(self.parts, values, strict=True):
            out[places] = each
        return out

    @property
    def atoms(self) -> Array | None:
        atoms = [np.ravel(part.atoms) for _, part in self.parts if part.atoms is not None]
        return np.unique(np.concatenate(atoms)) if atoms else None

    @property
    def discrete(self) -> bool:
        return all(part.discrete for _, part in self.parts)

    def mean(self) -> Array:
        return self._each(lambda part: part.mean())

    def variance(self) -> Array:
        return self._each(lambda part: part.variance())

    def cdf(self, x: Array | float) -> Array:
        return self._each(lambda part: part.cdf(x))

    def pdf(self, x: Array | float) -> Array:
        return self._each(lambda part: part.pdf(x))

    def shortfall(self, x: Array | float) -> Array:
        return self._each(lambda part: part.shortfall(x))

    def log_mgf(self, t: Array | float) -> Array:
        return self._each(lambda part: part.log_mgf(t))

    def simulate(self, rng: np.random.Generator) -> Array:
        return self._each(lambda part: part.simulate(rng))
