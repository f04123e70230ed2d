"""The hierarchical linear model."""

import copy
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from posteriors.arrays import Array, Seed
from posteriors.complete import CompleteModel, Parameters, PriorKind
from posteriors.draws import Draws
from posteriors.errors import InputError, listing
from posteriors.linalg import null_space, upper_root
from posteriors.models.assembly import chain_doubts, labelled_draws, refuse_curves, require_room
from posteriors.models.design import FormulaDesign, Missing, as_frame
from posteriors.models.design.base import rows_to_keep
from posteriors.models.design.columns import labels_in
from posteriors.models.hierarchical.fit import HierarchicalFit
from posteriors.models.hierarchical.formula import split_formula
from posteriors.models.hierarchical.panel import Panel, within_sd
from posteriors.models.hierarchical.prior import HierarchicalPrior
from posteriors.models.hierarchical.rows import known_errors, row_log_densities
from posteriors.models.hierarchical.sampling import Spreads
from posteriors.models.regression.errors.base import require_positive
from posteriors.models.regression.observed.base import measured
from posteriors.models.regression.prior import describe_covariates, normal_prior, outcome_scales
from posteriors.priors import CoefficientPrior, HalfT, ScaledChiSquare
from posteriors.priors.spreads import Correlations
from posteriors.simulators.target import as_batch, take
from posteriors.supports import Real, Support

_MOST_VARYING = 10


class Hierarchical(CompleteModel):
    """y = x'coef + z'effect[group] + error, with normal effects and errors (Geweke 2005, 3.1).

    The formula says what varies by group: ``y ~ x + (1 | school)`` the intercept,
    ``y ~ x + (1 + x | school)`` the slope too, and ``||`` makes the two independent. Groups may
    have any numbers of rows. The draws hold `coef`, `sigma`, the effects' standard deviations
    `group_sd` and correlations `group_corr`, and each group's `effect`.

    Parameters
    ----------
    coef_prior, precision_prior, missing, context
        As for `Regression`; the prior on the coefficients is `Normal`, `Zellner` or `Flat`.
    sd_prior
        A `priors.HalfT` for `group_sd`. By default its scale is the outcome's whole spread, and
        it and `lkj` are for intercepts at the mean of the covariates whose slopes vary with them.
    lkj
        The correlation matrix has a prior density proportional to det^(lkj - 1).
    se
        A column, or an array, with each row's known standard error. There is then no `sigma`.

    Examples
    --------
    >>> trials = {"site": ["a", "b", "c"], "gain": [28, 8, -3], "se": [15, 10, 16]}
    >>> Hierarchical("gain ~ (1 | site)", trials, se="se").sample(rng=1).draws.names
    ['coef', 'group_sd', 'effect']
    """

    def __init__(
        self,
        formula: str,
        data: Any,
        coef_prior: CoefficientPrior | None = None,
        precision_prior: ScaledChiSquare | None = None,
        sd_prior: HalfT | None = None,
        *,
        lkj: float = 1.0,
        se: Any = None,
        missing: Missing = "error",
        context: Mapping[str, Any] | None = None,
    ) -> None:
        require_positive(lkj=lkj)
        if missing not in ("error", "drop"):
            raise InputError(f"missing must be 'error' or 'drop', got {missing!r}")
        self.formula, frame = split_formula(formula), as_frame(data)
        self.description, self.se_column = (
            " ".join(formula.split()),
            se if isinstance(se, str) else None,
        )
        self.design = FormulaDesign(self.formula.common, frame, missing, context)
        self.varying_design = FormulaDesign(self.formula.varying, frame, missing, context)
        refuse_curves(self.design, self.varying_design)
        self.terms, self.varying = self.design.terms, self.varying_design.terms
        self._read(frame, se, missing)
        self.prior = self._resolve(coef_prior, precision_prior, sd_prior, lkj)

    def _read(self, frame: pd.DataFrame, se: Any, missing: Missing) -> None:
        """Keep the rows that are complete in both designs, and in their group and error."""
        labels = labels_in(frame, self.formula.group)
        errors = np.ones(len(frame)) if se is None else known_errors(frame, se)
        tables = self.design.table, self.varying_design.table
        gaps = {
            self.formula.group: labels.isna().to_numpy(),
            self.se_column or "se": np.isnan(errors),
            "the formula's columns": ~(tables[0].kept & tables[1].kept),
        }
        kept = rows_to_keep(gaps, len(frame), missing)
        common, varying = (table.take(kept[table.kept]) for table in tables)
        self.x, self.z, self.data = common.x, varying.x, measured(common)
        self.response, self.notes = common.response.columns[0], common.notes
        self.se, self.known = errors[kept], se is not None
        self.group, self.groups = pd.factorize(labels[kept], sort=True)
        self.groups = pd.Index(list(self.groups), name=self.formula.group)

    def _resolve(
        self, coef: Any, precision: ScaledChiSquare | None, sd: HalfT | None, lkj: float
    ) -> HierarchicalPrior:
        self._require_identified(precision, sd)
        root = upper_root(np.column_stack([self.x, self.data]))
        covariates = describe_covariates(self.terms, self.x, root[:-1, :-1])
        scales = outcome_scales(self.data, covariates, root[-1, -1] ** 2)
        if self.known:
            scales = replace(scales, reach=math.hypot(scales.reach, 10 * np.median(self.se)))
        stated = {"coef": coef, "precision": precision or self.known, "group_sd": sd}
        coef = normal_prior(coef, covariates, scales)
        if not coef.proper and len(directions := null_space(np.vstack([root[:, :-1], coef.root]))):
            raise InputError(
                f"a flat prior gives no posterior, because {covariates.dependent(directions)} are "
                "collinear; drop columns or use a proper prior, such as the default"
            )
        paired = self.formula.correlated and len(self.varying) > 1
        centre = None
        if sd is None and paired and self.varying[0] == "Intercept":
            centre = np.append(0, self.z[:, 1:].mean(axis=0))
        z = self.z if centre is None else self.z - centre
        # Effects of these sizes, in any combination, would account for all of the outcome's spread.
        sizes = np.linalg.norm(np.linalg.inv(upper_root(z)), axis=1) * math.sqrt(len(z))
        self._rough_sd = sizes * scales.reach / 10
        self._rough_sigma = 1.0 if self.known else self._within_sd() or scales.sigma or 1.0
        if precision is None and not self.known:
            precision = ScaledChiSquare(s2=self._rough_sigma**2, nu=1)
        return HierarchicalPrior(
            coef,
            precision,
            self.varying,
            (sd or HalfT(scale=self._rough_sd)).resolve(self.varying),
            Correlations(self.varying, lkj) if paired else None,
            tuple(name for name, part in stated.items() if not part),
            centre,
        )

    def _require_identified(self, precision: Any, sd: Any) -> None:
        group = self.formula.group
        if not isinstance(sd, HalfT | None):
            raise InputError(f"sd_prior must be a priors.HalfT, got {sd!r}")
        if precision is not None and self.known:
            raise InputError("with se= the errors' sizes are known; leave out precision_prior")
        if not (precision is None or (isinstance(precision, ScaledChiSquare) and precision.proper)):
            raise InputError(f"precision_prior must be a proper ScaledChiSquare, got {precision!r}")
        if len(self.varying) > _MOST_VARYING or len(null_space(upper_root(self.z))):
            raise InputError(
                f"at most {_MOST_VARYING} terms may vary by {group}, and not collinear ones; got "
                f"{', '.join(self.varying[:12])}"
            )
        if len(self.groups) < 2:
            raise InputError(f"{group} has only one value; use Regression")
        if len(self.groups) == len(self.x) and not self.known and precision is None:
            raise InputError(
                f"every {group} has one row, so the groups' spread cannot be told from the "
                "errors'; give each row's standard error as se="
            )

    def _within_sd(self) -> float:
        return within_sd(
            np.column_stack([self.z, self.x, self.data]), self.group, len(self.varying)
        )

    @cached_property
    def panel(self) -> Panel:
        """The rows, reduced to what the likelihood needs."""
        table = np.column_stack([self.z, self.x, self.data]) / self.se[:, None]
        return Panel(
            table, self.group, len(self.groups), self.prior.coef, self._rough_sigma, self._rough_sd
        )

    def centred(self) -> Self:
        """The same model with its spreads as the prior states them, which are easier to search."""
        if self.prior.centre is None:
            return self
        return self._changed(z=self.z - self.prior.centre, prior=self.prior.centred)

    def _spreads(self) -> Spreads:
        centred = self.centred()
        return Spreads(centred.panel, centred.prior)

    def _changed(self, **attributes: Any) -> Self:
        other = copy.copy(self)
        vars(other).pop("panel", None)
        vars(other).update(attributes)
        return other

    def with_data(self, data: Any) -> Self:
        return self._changed(data=np.asarray(data, float))

    def subset(self, rows: Array) -> Self:
        names = "x", "z", "data", "se", "group"
        return self._changed(**{name: getattr(self, name)[rows] for name in names})

    def discrete_rows(self) -> bool:
        return False

    def observed_data(self) -> Array:
        return self.data

    def supports(self) -> dict[str, Support]:
        return {"coef": Real(list(self.terms)), **self.prior.spread_supports()}

    def prior_kind(self) -> PriorKind:
        if not self.prior.proper:
            return "improper"
        return "default" if self.prior.defaults else "chosen"

    def _effects(self, values: Array) -> Array:
        """Effects of shape (draws, groups, q) as reported, without the last axis if q is 1."""
        return values[..., 0] if len(self.varying) == 1 else values

    def _prior_effects(self, batch: Parameters, rng: np.random.Generator) -> Array:
        root = self.prior.scales(batch)[1]
        noise = rng.standard_normal((len(root), len(self.groups), len(self.varying)))
        return self._effects(noise @ root.mT)

    def simulate_prior(self, size: int, rng: np.random.Generator) -> Parameters:
        if not self.prior.proper:
            raise InputError("an improper prior cannot be simulated; state a proper one")
        batch = {"coef": self.prior.coef.simulate(np.ones(size), rng)}
        batch |= self.prior.simulate_spreads(size, rng)
        return batch | {"effect": self._prior_effects(batch, rng)}

    def simulate_data(self, point: Parameters, rng: np.random.Generator) -> Array:
        """Outcomes for the point's effects or, if it has none, for new ones."""
        effect = point["effect"] if "effect" in point else self._prior_effects(as_batch(point), rng)
        own = np.vecdot(self.z, effect.reshape(len(self.groups), -1)[self.group])
        errors = point.get("sigma", 1.0) * self.se * rng.standard_normal(len(self.x))
        return self.x @ point["coef"] + own + errors

    def log_prior(self, batch: Parameters) -> Array:
        logs = self.prior.log_spreads(batch)
        return logs + self.prior.coef.log_density(batch["coef"], np.ones(len(logs)))

    def log_likelihood(self, batch: Parameters) -> Array:
        logs = self.panel.log_likelihood(batch["coef"], *self.prior.scales(batch))
        return logs - np.log(self.se).sum()

    def pointwise_log_likelihood(self, batch: Parameters) -> Array:
        errors = (self.data - batch["coef"] @ self.x.T) / self.se
        z, scales = self.z / self.se[:, None], self.prior.scales(batch)
        return row_log_densities(errors, z, self.group, *scales) - np.log(self.se)

    def _completed(self, spreads: Parameters, rng: np.random.Generator) -> Parameters:
        """Draws of the spreads, each with exact draws of the coefficients and effects given it."""
        scales = self.prior.scales(spreads)
        coef = self.panel.draw_coef(*scales, rng)
        effect = self._effects(self.panel.draw_effects(coef, *scales, rng))
        return {"coef": coef, **spreads, "effect": effect}

    def transition(self, point: Parameters, rng: np.random.Generator) -> Parameters:
        moved = self._spreads().move(self.prior.recentre(as_batch(point), 1), rng)
        return take(self._completed(self.prior.recentre(moved, -1), rng), 0)

    def sample(
        self, draws: int = 1000, chains: int = 4, rng: Seed = None, n_jobs: int | None = None
    ) -> HierarchicalFit:
        """Simulate the posterior: `draws` in each of `chains`, which advance together.

        The spreads move with the coefficients and effects integrated out, so the chains mix
        equally well whether the groups differ greatly or hardly at all.
        """
        require_room(draws, chains, len(self.terms) + len(self.groups) * len(self.varying))
        generator = np.random.default_rng(rng)
        rough = self._rough_sigma, self._rough_sd
        spreads = self.prior.recentre(self._spreads().sample(*rough, draws, chains, generator), -1)
        labels = {name: each.labels for name, each in self.supports().items() if each.labels}
        labels["effect"] = [self.groups, *[self.varying] * (len(self.varying) > 1)]
        made = labelled_draws(self, self._completed(spreads, generator), chains, labels)
        noted = made.noting(*self.notes, doubts=self._doubts(made[list(spreads)]))
        return HierarchicalFit(self, noted, int(generator.integers(2**63)))

    def _doubts(self, spreads: Draws) -> list[str]:
        doubts, sd = chain_doubts(spreads), self.z.std(axis=0)
        # Under a centred prior, the only harm is that correlations round to 1.
        centred = self.prior.centre is not None
        limit = sd * (1e6 if centred else 3)
        far = np.array(self.varying)[(sd > 0) & (np.abs(self.z.mean(axis=0)) > limit)]
        advice = (
            f"Far from zero, {listing(far)} ties its slopes to the intercepts; centre it, as in "
            f"(1 + center(x) | {self.formula.group})."
        )
        return doubts + [advice] * bool(len(far) and (doubts or centred))

    def __repr__(self) -> str:
        head = (
            f"Hierarchical {self.description}; {len(self.x):,} rows in {len(self.groups):,} groups"
        )
        return f"{head}{'; known standard errors' * self.known}\n{self.prior!r}"
