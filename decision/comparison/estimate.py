"""What every classical estimator hands back, and the fit that takes it for the truth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from posteriors import Draws, Fit, InputError
from posteriors.accuracy import Sampling
from posteriors.arrays import Array
from posteriors.draws import Variable
from posteriors.draws.convert import Contents
from posteriors.draws.variable import find
from posteriors.errors import listing

ON_EDGE = "on the edge of its range, so no standard error"


@dataclass(frozen=True, eq=False)
class Classical:
    """Classical estimates of a model's parameters.

    Attributes
    ----------
    values
        By the names that the draws use, such as ``coef[age]``; NaN where there is no estimate.
    cov
        Their covariance in repeated samples; NaN in the row and column of any that has none.
    dof
        Intervals use Student's t with these degrees of freedom, unless `exact` gives them.
    exact
        For some names, a function from the confidence level to the interval's two ends.
    remarks
        By name, why a figure is missing.
    notes
        What bears on all the figures.
    limits
        By name, a value that stands in for an infinite estimate in predictions.
    predicted
        By name, the values of latent variables that predictions need.
    """

    method: str
    values: pd.Series
    cov: Array
    dof: Any = np.inf
    exact: Mapping[str, Callable[[float], Any]] = field(default_factory=dict)
    remarks: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    limits: Mapping[str, float] = field(default_factory=dict)
    predicted: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def missing(cls, method: str, names: list[str], why: str) -> Classical:
        """No estimate of anything, for this reason."""
        cov = np.full((len(names), len(names)), np.nan)
        return cls(method, pd.Series(np.nan, names), cov, remarks=dict.fromkeys(names, why))

    def table(self, level: float) -> pd.DataFrame:
        """Each estimate with its standard error and confidence interval."""
        se = np.sqrt(self.cov.diagonal())
        margin = stdtrit(self.dof, (1 + level) / 2) * se
        ends = {"classical_low": self.values - margin, "classical_high": self.values + margin}
        table = pd.DataFrame({"classical": self.values, "classical_se": se, **ends})
        for name, interval in self.exact.items():
            table.loc[name, list(ends)] = interval(level)
        return table


@singledispatch
def classical_estimate(model: Any, fit: Fit) -> Classical:
    """The classical counterpart of a fit. A kind of model may register its own estimator.

    Any other gets maximum likelihood, for which the draws only say where to start.
    """
    from decision.comparison.likelihood import maximum_likelihood

    return maximum_likelihood(fit)


def full_name(name: str, draws: Draws) -> str:
    """The variable or element that a name or a bare term stands for."""
    bare = name not in draws and "coef" in draws
    return find(draws.contents.variables, f"coef[{name}]" if bare else name)[0]


def require_fit(fit: Any, purpose: str) -> None:
    """Refuse draws that come without their model."""
    if not isinstance(fit, Fit):
        raise InputError(f"{purpose} needs a fit from model.sample(), got {type(fit).__name__}")


def classical_fit[AnyFit: Fit](fit: AnyFit) -> AnyFit:
    """The same fit with every draw at the classical estimate, as if that were the truth.

    Its predictions and forecasts keep the outcome's own noise, but no doubt about the parameters.

    >>> from posteriors import Regression
    >>> fit = Regression("y ~ x", {"y": [1.0, 3.0, 2.0, 4.0], "x": [1, 2, 3, 4]}).sample(rng=1)
    >>> classical_fit(fit).predictive({"x": 5}).expectation()
    4.5 (NSE 0)
    """
    require_fit(fit, "classical_fit")
    estimate = classical_estimate(fit.model, fit)
    values = estimate.values.fillna(dict(estimate.limits))
    if absent := values.index[values.isna()].tolist():
        raise InputError(
            f"there is no classical estimate of {listing(absent)} to plug in "
            f"({estimate.remarks[absent[0]]}); use the posterior, or simplify the model"
        )
    values = pd.Series({**values, **estimate.predicted})
    # The rows are repeated so that whatever has to be simulated still gets many outcomes.
    sampling, variables = Sampling(fit.draws.n_chains, fit.draws.n_draws), {}
    for name, variable in fit.contents.variables.items():
        point = values.reindex(variable.axes.names(name)).to_numpy()
        # What the likelihood does not depend on may take any value.
        point = np.where(np.isnan(point), variable.table[0], point).reshape(variable.axes.shape)
        repeated = np.broadcast_to(point, variable.values.shape)
        variables[name] = Variable(repeated, variable.axes)
    return replace(fit, draws=Draws(Contents(variables, sampling, fit.contents.named)))
