"""A fitted regression."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from posteriors.accuracy import Estimate
from posteriors.arrays import Rows
from posteriors.complete import Fit
from posteriors.draws.variable import Axes
from posteriors.errors import InputError
from posteriors.models.regression.prior import RegressionPrior
from posteriors.prediction import Conditional, ConditionalNormal, Predictive

if TYPE_CHECKING:
    from posteriors.models.regression.model import Regression


@dataclass(frozen=True, eq=False, repr=False)
class RegressionFit(Fit):
    """A regression with draws from its posterior."""

    model: Regression
    seed: int

    @property
    def prior(self) -> RegressionPrior:
        """The prior as resolved from the training rows."""
        return self.model.prior

    def log_marginal_likelihood(self) -> Estimate:
        """The log density of the data with the parameters integrated out."""
        if not self.prior.proper:
            raise InputError("an improper prior has no marginal likelihood; state a proper one")
        return Estimate(self.model.exact_posterior.log_marginal_likelihood(), 0.0)

    def predictive(self, new: Any) -> Predictive:
        """The distribution of the outcome for each row of `new`; one row gives a scalar."""
        x, index = self.model.design.matrix(new)
        coef, sigma = (self.contents.variables[name].values for name in ("coef", "sigma"))

        def given(rows: Rows, outcome: int | slice) -> Conditional:
            location = coef[rows] @ x[outcome].T
            return ConditionalNormal(
                location, sigma[rows, None] if location.ndim > 1 else sigma[rows]
            )

        note = (
            "With an unknown variance, the expected exponential of the outcome is infinite, but "
            "only through variances that no draw reaches."
        )
        axes = Axes((index,) if len(x) > 1 else ())
        return Predictive(given, self.draws.sampling, axes, self.seed, self.model.response, note)
