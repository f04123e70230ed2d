"""The classical estimate of seemingly unrelated regressions."""

import numpy as np
import pandas as pd

from decision.comparison.estimate import Classical, classical_estimate
from posteriors.arrays import Array
from posteriors.linalg import column_lengths, null_space, upper_root
from posteriors.models import SUR, SURFit

_METHOD = "Zellner's feasible generalised least squares"


@classical_estimate.register
def _(model: SUR, fit: SURFit) -> Classical:
    """Least squares gives the errors' covariance, with divisor n, and that gives the weights."""
    from statsmodels.regression.linear_model import OLS

    variables, restricted = fit.contents.variables, model.prior.restricted
    names = [each for name in ("coef", "cov") for each in variables[name].axes.names(name)]
    m, root = len(model.names), upper_root(np.hstack([model.x, model.data]))
    # A few rows with the same cross-products stand in for each equation's periods.
    x = root[:, :-m] * (model.equations.owner == np.arange(m)[:, None, None])
    y, x = root[:, -m:].T - x @ restricted.offset, x @ restricted.basis
    whiten = np.eye(m)
    for _ in range(2):
        rows = np.tensordot(whiten, x, 1).reshape(-1, restricted.size)
        if len(null_space(upper_root(rows))):
            return Classical.missing(_METHOD, names, "does not exist: columns are collinear")
        lengths = column_lengths(rows)
        result = OLS((whiten @ y).ravel(), rows / lengths, hasconst=False).fit()
        errors = y - x @ (result.params / lengths)
        if len(null_space(errors.T)):
            return Classical.missing(_METHOD, names, "does not exist: too few periods")
        cov = errors @ errors.T / len(model.x)
        whiten = np.linalg.inv(upper_root(errors.T).T) * np.sqrt(len(model.x))
    basis = restricted.basis / lengths
    values = pd.Series([*restricted.offset + basis @ result.params, *cov.ravel()], names)
    spread = basis @ result.normalized_cov_params @ basis.T
    return Classical(_METHOD, values, _with_covariances(spread, cov, len(model.x)))


def _with_covariances(spread: Array, cov: Array, size: int) -> Array:
    """The coefficients' covariance matrix, extended by that of a normal sample's covariances."""
    from scipy.linalg import block_diag

    pairs = np.einsum("ik,jl->ijkl", cov, cov) + np.einsum("il,jk->ijkl", cov, cov)
    return block_diag(spread, pairs.reshape(cov.size, -1) / size)
