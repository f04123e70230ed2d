"""The classical estimates of regressions."""

import math
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import chdtri

from decision.comparison.estimate import Classical, classical_estimate
from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.linalg import column_lengths, null_space
from posteriors.models import Binary, Regression, RegressionFit, StudentT
from posteriors.models.regression.errors import NormalErrors, StateErrors

COLLINEAR = "does not exist: the column is collinear with others"
_NO_SPARE_ROWS = "no rows are left over to measure the errors"
_LOCAL = (
    "A mixture's likelihood has no upper bound, so the classical estimate is the highest peak "
    "found near the posterior."
)


@classical_estimate.register
def _(model: Regression, fit: RegressionFit) -> Classical:
    return without_draws(model) or _by_likelihood(model, fit)


def without_draws(model: Regression) -> Classical | None:
    """The estimate, if it needs no posterior draws to start from."""
    if model.is_linear:
        return least_squares(model)
    probit = isinstance(model.observed, Binary) and isinstance(model.errors, NormalErrors)
    return _probit(model) if probit else None


def _names(model: Regression) -> list[str]:
    return [f"coef[{term}]" for term in model.terms]


def least_squares(model: Regression) -> Classical:
    """Ordinary least squares, with the t and chi-square intervals of normal errors."""
    from statsmodels.regression.linear_model import OLS

    lengths, names = column_lengths(model.covariates.root), [*_names(model), "sigma"]
    with warnings.catch_warnings(action="ignore"):  # a perfect fit is described below
        result = OLS(model.data, model.x / lengths, hasconst=False).fit()
        dof = result.df_resid
        sigma = math.sqrt(result.ssr / dof) if dof else math.nan
    cov = np.zeros((len(names), len(names)))
    cov[:-1, :-1] = sigma**2 * result.normalized_cov_params / np.outer(lengths, lengths)
    cov[-1, -1] = sigma**2 / (2 * dof) if dof else math.nan
    values = pd.Series([*result.params / lengths, sigma], names)
    tied = np.append(np.abs(null_space(model.covariates.root)).sum(axis=0) > 1e-8, False)
    cov[tied] = cov[:, tied] = np.nan
    return Classical(
        "least squares",
        values.mask(tied),
        cov,
        dof,
        exact={"sigma": partial(sigma_interval, sigma, dof)} if dof else {},
        remarks=dict.fromkeys([] if dof else names, _NO_SPARE_ROWS)
        | dict.fromkeys(values.index[tied], COLLINEAR),
    )


def sigma_interval(sigma: Array | float, dof: float, level: float) -> tuple[Array, Array]:
    """The chi-square interval for a normal standard deviation."""
    low, high = np.sqrt(dof / chdtri(dof, [(1 - level) / 2, (1 + level) / 2]))
    return sigma * low, sigma * high


def _probit(model: Regression) -> Classical | None:
    """By Newton's method on orthogonal columns; None if that finds no clear peak."""
    from statsmodels.discrete.discrete_model import Probit

    if len(null_space(model.covariates.root)):
        return None
    basis = np.linalg.inv(model.covariates.root) * math.sqrt(len(model.x))
    with warnings.catch_warnings(action="ignore"):
        try:
            result = Probit(model.data, model.x @ basis, check_rank=False).fit(disp=False)
            if not result.mle_retvals["converged"] or not (result.bse < 1e3).all():
                return None
        except np.linalg.LinAlgError, ValueError:
            return None
    values = pd.Series(basis @ result.params, _names(model))
    return Classical("maximum likelihood", values, basis @ result.cov_params() @ basis.T)


def _by_likelihood(model: Regression, fit: RegressionFit) -> Classical:
    from decision.comparison.likelihood import maximum_likelihood

    if isinstance(model.errors, StudentT):  # the floor belongs to the prior
        model = model.with_errors(replace(model.errors, min_df=0))
    mixture = isinstance(model.errors, StateErrors)

    def report(batch: Parameters) -> Parameters:
        shown = model.report(batch)
        return {name: shown[name] for name in shown if not name.startswith("common_")}

    estimate = maximum_likelihood(fit, model, report, starts=3 if mixture else 1, limits=("df",))
    return replace(estimate, notes=(_LOCAL,) * mixture)
