"""A fitted hierarchical model."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array, Rows
from posteriors.complete import Fit, Parameters
from posteriors.draws import Draws, Variable
from posteriors.draws.convert import Contents
from posteriors.draws.variable import Axes
from posteriors.errors import InputError, listing
from posteriors.models.design import as_frame
from posteriors.models.design.columns import labels_in, level_positions
from posteriors.models.hierarchical.prior import HierarchicalPrior
from posteriors.models.hierarchical.rows import expressed_by, known_errors
from posteriors.models.plots import plot_intervals
from posteriors.models.regression.fit import MGF_NOTE
from posteriors.prediction import Conditional, ConditionalNormal, Predictive
from posteriors.prediction.joint import ConditionalPaths

if TYPE_CHECKING:
    from posteriors.models.hierarchical.model import Hierarchical

_MOST_EFFECTS_SHOWN = 30


@dataclass(frozen=True, eq=False, repr=False)
class HierarchicalFit(Fit):
    """A hierarchical model with draws from its posterior."""

    model: Hierarchical
    seed: int

    @property
    def prior(self) -> HierarchicalPrior:
        """The prior as resolved from the training rows."""
        return self.model.prior

    @cached_property
    def _batch(self) -> Parameters:
        """The draws as arrays, with the effects as (draws, groups, varying terms)."""
        batch = {name: each.values for name, each in self.contents.variables.items()}
        return batch | {"effect": np.atleast_3d(batch["effect"])}

    def summary(self, *args: Any, effects: bool | None = None, **options: Any) -> pd.DataFrame:
        """Describe the parameters, and the groups' `effects` if asked or if they are few."""
        if effects is None:
            effects = self._batch["effect"][0].size <= _MOST_EFFECTS_SHOWN
        names = [name for name in self.draws.names if effects or name != "effect"]
        return self.draws[names].summary(*args, **options)

    def group_coef(self) -> Draws:
        """Each group's own coefficients on the varying terms: the common part plus its effect.

        A common term counts if the varying ones can express it, as 1 and center(x) can x.
        """
        shares = expressed_by(self.model.x, self.model.z)
        own = self._batch["effect"] + (self._batch["coef"] @ shares)[:, None]
        effect = self.contents.variables["effect"]
        variable = Variable(own.reshape(effect.values.shape), effect.axes)
        return Draws(Contents({"group_coef": variable}, self.draws.sampling, named=False))

    def predictive(self, new: Any, *, new_groups: bool = False, se: Any = None) -> Predictive:
        """The joint distribution of the outcomes for the rows of `new`; one row gives a scalar.

        Parameters
        ----------
        new_groups
            Allow groups that the model has not seen. Their effects come from the population, and
            rows of the same new group share theirs.
        se
            For a model with known standard errors, those of the new rows, if `new` lacks them.
        """
        frame, model = as_frame(new), self.model
        if se is not None and not model.known:
            raise InputError("this model estimates its errors' size; leave out se=")
        if model.known and se is None and model.se_column not in frame:
            raise InputError(
                "a new outcome needs its standard error, as se=; for the true value, without "
                "measurement error, use group_mean(new)"
            )
        given = model.se_column if se is None else se
        errors = known_errors(frame, given) if model.known else np.ones(len(frame))
        if np.isnan(errors).any():
            raise InputError("some new rows have no standard error; fill them in")
        return self._predictive(frame, new_groups, errors)

    def group_mean(self, new: Any, *, new_groups: bool = False) -> Draws:
        """Draws of x'coef + z'effect for each row of `new`: its outcome without the error."""
        frame = as_frame(new)
        return self._predictive(frame, new_groups, np.zeros(len(frame))).simulate()

    def _predictive(self, frame: pd.DataFrame, new_groups: bool, errors: Array) -> Predictive:
        model, batch = self.model, self._batch
        x, z = model.design.matrix(frame)[0], model.varying_design.matrix(frame)[0]
        seen, unseen = self._groups(frame, new_groups)
        old, fresh = z * (seen >= 0)[:, None], z * (seen < 0)[:, None]
        sigma, root = model.prior.scales(batch)

        def given(rows: Rows, outcome: int | slice) -> Conditional:
            location = batch["coef"][rows] @ x[outcome].T
            location += np.vecdot(batch["effect"][:, seen[outcome]][rows], old[outcome])
            noise = np.multiply.outer(sigma[rows], errors[outcome])
            between = np.linalg.norm(root[rows].mT @ fresh[outcome].T, axis=1)
            marginals = ConditionalNormal(location, np.hypot(noise, between))

            def paths(rng: np.random.Generator) -> Array:
                shape = len(location), unseen.max() + 1, z.shape[1]
                effects = (rng.standard_normal(shape) @ root[rows].mT)[:, unseen[outcome]]
                own = noise * rng.standard_normal(location.shape)
                return location + np.vecdot(effects, fresh[outcome]) + own

            return marginals if location.ndim == 1 else ConditionalPaths(marginals, paths)

        axes = Axes((frame.index,) if len(x) > 1 else ())
        return Predictive(given, self.draws.sampling, axes, self.seed, model.response, MGF_NOTE)

    def _groups(self, frame: pd.DataFrame, new_groups: bool) -> tuple[Array, Array]:
        """Each row's position among the fitted groups, or -1, and its position among new ones."""
        name = self.model.formula.group
        labels = labels_in(frame, name)
        if labels.hasnans:
            raise InputError(f"some new rows have no {name}; give each a name, old or new")
        codes, levels = labels.cat.codes.to_numpy(), labels.cat.categories
        known = level_positions(levels, self.model.groups)
        if (known < 0).any() and not new_groups:
            raise InputError(
                f"the model has not seen the {name} {listing(map(repr, levels[known < 0]))}; check "
                "the spelling, or pass new_groups=True to predict from the population of groups"
            )
        return known[codes], np.maximum(np.cumsum(known < 0) - 1, 0)[codes]

    def plot_groups(self, level: float = 0.9) -> Any:
        """Plot each group's own coefficients, in order of size; gives the Figure."""
        own, panels = np.atleast_3d(self.group_coef().values), {}
        for term, values in zip(self.model.varying, own.T, strict=True):
            order = np.argsort(-values.mean(axis=1))
            title = f"{term} by {self.model.formula.group}"
            panels[title] = {self.model.groups[at]: values[at] for at in order}
        return plot_intervals(panels, self.draws.weights, level)
