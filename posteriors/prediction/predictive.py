"""A predictive distribution: a mixture, over posterior draws, of known distributions."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from posteriors.accuracy import Estimate, Sampling
from posteriors.arrays import Array, Rows, Seed
from posteriors.draws import Draws, Variable
from posteriors.draws.convert import Contents
from posteriors.draws.marginal import Marginal
from posteriors.draws.variable import Axes
from posteriors.errors import require_probability
from posteriors.prediction.conditional import Conditional

_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Predictive:
    """Outcomes whose distribution is known given each draw (Geweke 2005, 4.4.1).

    Means, probabilities, quantiles and built-in losses integrate that distribution exactly, which
    leaves a much smaller NSE than simulating the outcomes would.

    Attributes
    ----------
    given
        ``given(rows, outcome)`` is the `Conditional` for those draws. `outcome` is a position,
        for one outcome of shape (draws,), or ``slice(None)``, for all as (draws, outcomes). It is
        built on request, so no draws-by-outcomes array is kept.
    axes
        The outcomes' labels; no axes for a scalar outcome.
    seed
        Fixes the random numbers that turn this distribution into simulated outcomes.
    mgf_note
        Said whenever E exp(t w) is used, if that is finite given each draw but not overall.
    """

    given: Callable[[Rows, int | slice], Conditional]
    sampling: Sampling
    axes: Axes
    seed: int
    name: str = "outcome"
    mgf_note: str = ""

    def conditional(self, rows: Rows = _ALL) -> Conditional:
        """The distribution of the outcomes, in their own shape, given some of the draws."""
        return self.given(rows, _ALL if self.axes.indexes else 0)

    def marginal(self, position: int = 0) -> Mixed:
        """The distribution of one outcome."""
        return Mixed(self.given(_ALL, position), self.sampling, self.mgf_note)

    def simulate(self, rng: Seed = None) -> Draws:
        """One simulated outcome for each draw; the same ones each time unless `rng` is given."""
        entropy = [self.seed]
        if rng is not None:
            entropy.append(int(np.random.default_rng(rng).integers(2**63)))
        # The key keeps these numbers apart from those that a fit with the same seed used.
        generator = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(2**31,)))
        variable = Variable.of(self.conditional().simulate(generator), self.axes.indexes)
        return Draws(Contents({self.name: variable}, self.sampling, named=False))

    @property
    def contents(self) -> Contents:
        """Simulated outcomes, so that whatever takes draws takes a predictive distribution."""
        return self.simulate().contents

    def expectation(self) -> Estimate:
        """The mean of each outcome."""
        return self._each(Mixed.mean)

    def quantile(self, q: float) -> Estimate:
        """The `q` quantile of each outcome."""
        require_probability("q", q)
        return self._each(lambda marginal: marginal.quantile(q))

    def cdf(self, x: Any) -> Estimate:
        """The probability that each outcome is at or below `x`: one number, or one for each."""
        parts = [
            self.sampling.estimate(self.given(_ALL, position).cdf(limit))
            for position, limit in enumerate(self.axes.spread(x, "x").flat)
        ]
        return Estimate.stack(parts, self.axes.arrange)

    def summary(self, quantiles: tuple[float, ...] = (0.05, 0.5, 0.95)) -> pd.DataFrame:
        """The mean, standard deviation and quantiles of each outcome, and the mean's NSE."""
        records = []
        for position in range(self.axes.size):
            marginal = self.marginal(position)
            mean = marginal.mean()
            spread = marginal.given.variance() + (marginal.means() - mean.value) ** 2
            record = {"mean": mean.value, "sd": self.sampling.mean(spread) ** 0.5}
            record |= {f"{100 * q:g}%": marginal.quantile(q).value for q in quantiles}
            records.append(record | {"nse": mean.nse})
        return pd.DataFrame(records, index=self.axes.names(self.name))

    def _each(self, figure: Callable[[Mixed], Estimate]) -> Estimate:
        parts = [figure(self.marginal(position)) for position in range(self.axes.size)]
        return Estimate.stack(parts, self.axes.arrange)

    def __repr__(self) -> str:
        return (
            f"Predictive distribution of {self.name}: {self.axes.size:,} outcome(s) given "
            f"{self.sampling.size:,} draws"
        )


@dataclass(frozen=True, eq=False)
class Mixed(Marginal):
    """One outcome whose distribution is known given each row."""

    given: Conditional
    sampling: Sampling
    mgf_note: str = ""

    def means(self) -> Array:
        return self.given.mean()

    def log_mgfs(self, t: float) -> Array:
        return np.array(self.given.log_mgf(t))

    def log_mgf(self, t: float) -> Estimate:
        estimate = super().log_mgf(t)
        return estimate.noting(self.mgf_note) if self.mgf_note else estimate

    def quantile(self, q: float) -> Estimate:
        """The root of the mean distribution function; its influence is that over the density."""
        if (atom := self._quantile_at_atom(q)) is not None:
            return atom
        value = self._root(q)
        density = self.sampling.mean(self.given.pdf(value))
        if density == 0:
            return Estimate(value, 0.0).doubting(
                "The quantile falls in a gap of the distribution, where any value does as well."
            )
        return self.sampling.estimate(self.given.cdf(value) / density, value)

    def _probability(self, x: Any) -> float:
        return self.sampling.mean(self.given.cdf(x))

    def _root(self, q: float) -> float:
        from scipy.optimize import brentq

        # Simulated outcomes give a bracket in the right units, whatever moments exist.
        sample = self.given.simulate(np.random.default_rng(0))
        low, high = np.quantile(sample[:: max(len(sample) // 2000, 1)], [q * 0.9, 0.1 + q * 0.9])
        width = (high - low) or np.ptp(sample) or abs(low) or 1.0
        tolerance = 1e-10 * width
        while self._probability(low) > q:
            low, width = low - width, 2 * width
        while self._probability(high) < q:
            high, width = high + width, 2 * width
        return float(brentq(lambda x: self._probability(x) - q, low, high, xtol=tolerance))

    def _quantile_at_atom(self, q: float) -> Estimate | None:
        if (atom := self._first_atom(q)) is None:
            return None
        edges = self.given.cdf(np.nextafter(atom, -np.inf)), self.given.cdf(atom)
        under, over = (self.sampling.mean(edge) for edge in edges)
        if under >= q:
            return None
        edge = self.sampling.estimate(edges[int(over - q < q - under)], atom)
        if not edge.reliable:
            return edge
        verdict, gap = "the draws settle which value it is", 0.0
        if min(over - q, q - under) < 2 * edge.nse:
            nudged = q + 4 * edge.nse * (1 if over - q < q - under else -1)
            rival = self._root(min(max(nudged, q / 2), (1 + q) / 2))
            verdict = f"the draws do not settle it between {atom:g} and {rival:.6g}"
            gap = abs(rival - atom)
        return replace(edge, nse=gap / 1.96).noting(
            f"The answer falls on a step of the distribution, and {verdict}."
        )

    def _first_atom(self, q: float) -> float | None:
        """The least atom with probability `q` at or below it."""
        atoms = [] if (known := self.given.atoms) is None else np.unique(known).tolist()
        at = bisect_left(atoms, q - 1e-12, key=self._probability)
        return atoms[at] if at < len(atoms) else None
