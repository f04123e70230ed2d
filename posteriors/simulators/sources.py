"""Distributions that users give to be drawn from: frozen SciPy distributions, by name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import InputError, listing
from posteriors.priors.dirichlet import log_dirichlet
from posteriors.simulators.target import Target
from posteriors.supports import PositiveDefinite, Probabilities, Real, Support, Transform, Whole


def is_distribution(candidate: Any) -> bool:
    """Whether this has the methods of a frozen SciPy distribution."""
    return hasattr(candidate, "rvs") and any(hasattr(candidate, f) for f in ("logpdf", "logpmf"))


def support_of(distribution: Any) -> Support:
    """The set that a frozen SciPy distribution lies in."""
    if hasattr(distribution, "support"):
        lower, upper = distribution.support()
        if np.isnan(lower).any():
            raise InputError(f"the arguments of {distribution.dist.name} are not valid; check them")
        kind = Real if hasattr(distribution, "logpdf") else Whole
        return kind(np.shape(distribution.rvs(random_state=0)), lower=lower, upper=upper)
    shape = np.shape(distribution.rvs(random_state=0))
    if hasattr(distribution, "alpha"):
        return Probabilities(len(distribution.alpha))
    return PositiveDefinite(shape[0]) if len(shape) == 2 else Real(shape)


@dataclass(frozen=True, eq=False)
class Independent:
    """Independent distributions for named parameters. A scalar one applies to every element."""

    distributions: Mapping[str, Any]
    supports: Mapping[str, Support]

    @classmethod
    def of(cls, source: Any, supports: Mapping[str, Support]) -> Independent:
        """Take a distribution for each parameter by name, or a bare one if there is only one."""
        named = source if isinstance(source, Mapping) else {next(iter(supports)): source}
        if set(named) != set(supports) or not all(map(is_distribution, named.values())):
            raise InputError(
                f"source must give a frozen SciPy distribution for each of {listing(supports)}, "
                f"as in {{{next(iter(supports))!r}: scipy.stats.t(5, 0, 2)}}"
            )
        return cls(named, supports)

    def simulate(self, size: int, rng: np.random.Generator, antithetic: bool = False) -> Parameters:
        """A batch of independent draws or, if `antithetic`, of consecutive mirrored pairs."""
        batch = {}
        for name, each in self.distributions.items():
            shape = (support := self.supports[name]).shape
            if antithetic:
                values = _mirrored(name, each, (size // 2, *shape), rng)
            else:
                values = each.rvs(
                    (size, *shape) if hasattr(each, "ppf") else size, random_state=rng
                )
            if np.size(values) != size * np.prod(shape):
                raise InputError(f"the distribution for {name} must give draws of shape {shape}")
            batch[name] = np.reshape(values, (size, *shape))
            if isinstance(support, Real) and batch[name].dtype.kind == "f":
                batch[name] = support.off_bounds(batch[name])
        return batch

    def log_density(self, batch: Parameters) -> Array:
        """The normalised log density of each draw."""
        total: Any = 0.0
        for name, each in self.distributions.items():
            values = batch[name]
            if hasattr(each, "alpha"):  # SciPy's Dirichlet raises if a share has rounded to zero
                total = total + log_dirichlet(values, each.alpha)
                continue
            last = values.ndim == 3 and not hasattr(each, "ppf")  # Wishart takes its draws last
            density = each.logpdf if hasattr(each, "logpdf") else each.logpmf
            terms = density(np.moveaxis(values, 0, -1) if last else values)
            total = total + np.reshape(terms, (len(values), -1)).sum(axis=1)
        return total


def _mirrored(name: str, each: Any, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    if hasattr(each, "ppf"):
        spots = rng.random(shape)
        return np.stack([each.ppf(spots), each.isf(spots)], axis=1)
    centre = getattr(each, "loc", getattr(each, "mean", None))
    if not isinstance(centre, np.ndarray):
        raise InputError(
            f"the distribution for {name} has no mirror image; antithetic draws need univariate "
            "distributions, or a multivariate normal or t"
        )
    values = np.reshape(each.rvs(shape[0], random_state=rng), shape)
    return np.stack([values, 2 * centre - values], axis=1)


@dataclass(frozen=True, eq=False)
class Freed:
    """A user's source, as a distribution of free coordinates. Draws outside come out as NaN."""

    source: Independent
    transform: Transform

    @property
    def _density(self) -> Target:
        return Target(self.source.log_density, self.transform, strict=False)

    def simulate(self, size: int, rng: np.random.Generator) -> Array:
        """Rows of free coordinates."""
        return self._density.coordinates(self.source.simulate(size, rng), rng)

    def log_density(self, points: Array) -> Array:
        """The log density of each row, Jacobian included."""
        return self._density(points)
