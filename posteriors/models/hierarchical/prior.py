"""A hierarchical model's whole prior."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import listing
from posteriors.priors import HalfT, NormalCoefficients, ScaledChiSquare
from posteriors.priors.spreads import Correlations
from posteriors.supports import Real, Support

_SHORT_OF_ONE = 1 - 1e-14  # keeps a correlation matrix positive definite after rounding


@dataclass(frozen=True, eq=False)
class HierarchicalPrior:
    """The prior as resolved. The spreads are `sigma`, `group_sd` and `group_corr`.

    Attributes
    ----------
    precision
        None where the errors' sizes are known.
    correlations
        None where a group's effects are independent, or there is only one.
    defaults
        The parts that were scaled to the training rows.
    centre
        If given, the prior on the spreads is for an intercept taken at these values of the varying
        terms, whose first is the intercept's own 0. The spreads themselves are for one taken at 0.
    """

    coef: NormalCoefficients
    precision: ScaledChiSquare | None
    varying: tuple[str, ...]
    group_sd: HalfT
    correlations: Correlations | None
    defaults: tuple[str, ...]
    centre: Array | None = None

    @property
    def proper(self) -> bool:
        """Whether the density integrates to one."""
        return self.coef.proper and (self.precision is None or self.precision.proper)

    @property
    def centred(self) -> Self:
        """The same prior, for covariates from which `centre` has been subtracted."""
        return replace(self, centre=None)

    def recentre(self, batch: Parameters, sign: int) -> Parameters:
        """The spreads with the intercept moved to `centre` (1), or back from there (-1)."""
        if self.centre is None:
            return batch
        root = self.scales(batch)[1]
        root[:, 0] += sign * self.centre @ root
        sd = np.linalg.norm(root, axis=2)
        root /= sd[..., None]
        below = (root @ root.mT)[:, *np.tril_indices(len(self.varying), -1)]
        return {**batch, "group_sd": sd, "group_corr": below * _SHORT_OF_ONE}

    def spread_supports(self) -> dict[str, Support]:
        """Where the spreads lie."""
        supports = {
            "sigma": self.precision and Real(lower=0),
            "group_sd": Real(list(self.varying), lower=0),
            "group_corr": self.correlations,
        }
        return {name: support for name, support in supports.items() if support}

    def simulate_spreads(self, size: int, rng: np.random.Generator) -> Parameters:
        """Draws of the spreads."""
        batch = {} if self.precision is None else {"sigma": self.precision.draw(rng, size=size)}
        batch["group_sd"] = self.group_sd.simulate(size, rng)
        if self.correlations:
            batch["group_corr"] = self.correlations.simulate(size, rng)
        return self.recentre(batch, -1)

    def log_spreads(self, batch: Parameters) -> Array:
        """The log density of the spreads."""
        if self.centre is not None:
            with np.errstate(all="ignore"):
                own = self.recentre(batch, 1)
                # The covariance has a Jacobian of 1, and its own by the sds is their product^q.
                ratios = batch["group_sd"][:, 0] / own["group_sd"][:, 0]
                logs = self.centred.log_spreads(own) + len(self.varying) * np.log(ratios)
            return np.where(np.isnan(logs), -np.inf, logs)
        logs = self.group_sd.log_density(batch["group_sd"])
        if self.precision is not None:
            logs += self.precision.log_density(batch["sigma"])
        if self.correlations:
            logs += self.correlations.log_density(batch["group_corr"])
        return logs

    def scales(self, batch: Parameters) -> tuple[Array, Array]:
        """For each draw, sigma and a square root of the covariance of a group's effects."""
        sd = batch["group_sd"]
        root = np.eye(sd.shape[1])
        if self.correlations:
            root = self.correlations.root(batch["group_corr"])
        return batch.get("sigma", np.ones(len(sd))), sd[..., None] * root

    def __repr__(self) -> str:
        tag = dict.fromkeys(self.defaults, " (default, scaled to the data)")
        lines = [f"Prior on coef{tag.get('coef', '')}: {self.coef!r}"]
        if self.precision is not None:
            lines.append(f"Prior on h = 1/sigma^2{tag.get('precision', '')}: {self.precision!r}")
        pairs = zip(self.varying, self.group_sd.scale, strict=True)
        lines.append(
            f"Prior on group_sd{tag.get('group_sd', '')}: half-t({self.group_sd.nu:g}) with scale "
            + listing(f"{scale:.4g} for {term}" for term, scale in pairs)
        )
        if self.correlations:
            lines.append(f"Prior on group_corr: LKJ({self.correlations.concentration:g})")
        if self.centre is not None:
            means = zip(self.varying[1:], self.centre[1:], strict=True)
            where = listing(f"{term} = {mean:.6g}" for term, mean in means)
            lines.append(f"Those two are for the groups' intercepts at {where}")
        return "\n".join(lines)
