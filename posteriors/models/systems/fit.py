"""A fitted system of regressions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from posteriors.arrays import Array, Rows
from posteriors.complete import Fit
from posteriors.draws import Draws, Variable
from posteriors.draws.convert import Contents
from posteriors.draws.variable import Axes
from posteriors.models.plots import plot_intervals, plot_matrix
from posteriors.models.regression.fit import MGF_NOTE
from posteriors.models.systems.prior import SystemPrior
from posteriors.prediction import Conditional, ConditionalNormal, Predictive
from posteriors.prediction.joint import ConditionalPaths

if TYPE_CHECKING:
    from posteriors.models.systems.model import SUR


@dataclass(frozen=True, eq=False, repr=False)
class SURFit(Fit):
    """A system with draws from its posterior."""

    model: SUR
    seed: int

    @property
    def prior(self) -> SystemPrior:
        """The prior as resolved from the training rows."""
        return self.model.prior

    def correlations(self) -> Draws:
        """Draws of the errors' correlation matrix."""
        cov = self.draws["cov"].values
        sd = np.sqrt(cov.diagonal(axis1=1, axis2=2))
        variable = Variable.of(cov / (sd[:, None] * sd[..., None]), [self.model.names] * 2)
        return Draws(Contents({"correlation": variable}, self.draws.sampling, named=False))

    def predictive(self, new: Any) -> Predictive:
        """The joint distribution of the outcomes for the rows of `new`.

        Each row gives an outcome for every equation. If the model was fitted in long form, each
        row gives one, and those of the same period are correlated.
        """
        wanted = self.model.equations.outcomes(new)
        coef, cov = self.draws["coef"].values, self.draws["cov"].values
        sd = np.sqrt(cov.diagonal(axis1=1, axis2=2))

        def given(rows: Rows, outcome: int | slice) -> Conditional:
            location, equation = coef[rows] @ wanted.x[outcome].T, wanted.equation[outcome]
            marginals = ConditionalNormal(location, sd[rows][:, equation])

            def paths(rng: np.random.Generator) -> Array:
                noise = rng.standard_normal((len(location), sd.shape[1], wanted.period.max() + 1))
                errors = np.linalg.cholesky(cov[rows]) @ noise
                return location + errors[:, equation, wanted.period[outcome]]

            return marginals if location.ndim == 1 else ConditionalPaths(marginals, paths)

        axes = Axes((wanted.index,) if len(wanted.x) > 1 else ())
        return Predictive(given, self.draws.sampling, axes, self.seed, "outcome", MGF_NOTE)

    def plot_coefficients(self, level: float = 0.9) -> Any:
        """Plot each term's interval in every equation that has it; gives the Figure."""
        panels: dict[str, dict[str, Array]] = {}
        columns = self.draws["coef"].variable.columns()
        for name, design in zip(self.model.names, self.model.equations.designs, strict=True):
            for term in design.terms:
                panels.setdefault(term, {})[name] = next(columns)
        return plot_intervals(panels, self.draws.weights, level)

    def plot_correlations(self) -> Any:
        """Plot the posterior mean of the errors' correlations; gives the Figure."""
        mean = np.average(self.correlations().values, axis=0, weights=self.draws.weights)
        return plot_matrix(mean, self.model.names, "Correlation of the errors", lowest=-1)
