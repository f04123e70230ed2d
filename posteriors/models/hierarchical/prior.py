"""A hierarchical model's whole prior."""

from dataclasses import dataclass

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import listing
from posteriors.priors import HalfT, NormalCoefficients, ScaledChiSquare
from posteriors.priors.spreads import Correlations
from posteriors.supports import Real, Support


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
    """

    coef: NormalCoefficients
    precision: ScaledChiSquare | None
    varying: tuple[str, ...]
    group_sd: HalfT
    correlations: Correlations | None
    defaults: tuple[str, ...]

    @property
    def proper(self) -> bool:
        """Whether the density integrates to one."""
        return self.coef.proper and (self.precision is None or self.precision.proper)

    def spread_supports(self) -> dict[str, Support]:
        """Where the spreads lie."""
        supports = {
            "sigma": self.precision and Real(lower=0),
            "group_sd": Real(list(self.varying), lower=0),
            "group_corr": self.correlations,
        }
        return {name: support for name, support in supports.items() if support}

    def simulate_spreads(self, size: int, rng: np.random.Generator) -> dict[str, Array]:
        """Draws of the spreads."""
        batch = {} if self.precision is None else {"sigma": self.precision.draw(rng, size=size)}
        batch["group_sd"] = self.group_sd.simulate(size, rng)
        if self.correlations:
            batch["group_corr"] = self.correlations.simulate(size, rng)
        return batch

    def log_spreads(self, batch: Parameters) -> Array:
        """The log density of the spreads."""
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
        return "\n".join(lines)
