"""Refuse improper priors that the data do not turn into a proper posterior."""

import numpy as np

from posteriors.arrays import Array
from posteriors.errors import InputError
from posteriors.linalg import column_lengths, least_squares, null_space, robust_fit, upper_root
from posteriors.models.regression.errors import Errors, NormalErrors, StateErrors, StudentT
from posteriors.models.regression.likelihood import Likelihood
from posteriors.models.regression.prior import RegressionPrior
from posteriors.priors import Covariates

_USE_PROPER = "use a proper prior, such as the default"


def require_posterior(
    prior: RegressionPrior, covariates: Covariates, likelihood: Likelihood, sides: Array
) -> None:
    """`sides` is 1 where the outcome is only bounded below, -1 where only above, and else 0."""
    if not prior.coef.proper:
        _require_coef(prior.coef.pinned, covariates, likelihood, sides)
    if prior.precision is not None and not prior.precision.proper:
        _require_precision(likelihood, likelihood.errors)


def _require_coef(
    pinned: Array, covariates: Covariates, likelihood: Likelihood, sides: Array
) -> None:
    lengths = column_lengths(covariates.root)
    stated = pinned / column_lengths((pinned / lengths).T)[:, None]
    if len(directions := null_space(np.vstack([covariates.root, stated]), lengths)):
        few = covariates.size < len(lengths)
        cause = f"only {covariates.size} rows for" if few else "collinear columns among"
        raise InputError(
            f"a flat prior gives no posterior, because there are {cause} "
            f"{covariates.dependent(directions)}; drop columns or {_USE_PROPER}"
        )
    if not sides.any():
        return
    free = null_space(np.vstack([upper_root(likelihood.x[sides == 0]), stated]), lengths)
    if not len(free):
        return
    rows = (likelihood.x[sides != 0] * sides[sides != 0, None] / lengths) @ free.T
    if (direction := _separating(rows)) is not None:
        direction = direction @ free
        raise InputError(
            "a flat prior gives no posterior, because of separation: the likelihood never falls "
            f"along {covariates.dependent(direction[None] / abs(direction).max())}; {_USE_PROPER}"
        )
    if not isinstance(likelihood.errors, NormalErrors):
        raise InputError(
            "with heavy-tailed errors and so few outcomes seen exactly, a flat prior may give no "
            f"posterior; {_USE_PROPER}"
        )


def _separating(rows: Array) -> Array | None:
    """A direction that no row opposes and some row favours, if there is one."""
    from scipy.optimize import linprog

    few = rows[:: len(rows) // (100 * rows.shape[1]) + 1]
    if len(few) < len(rows) and not len(null_space(upper_root(few))) and _separating(few) is None:
        return None
    basis, triangle = np.linalg.qr(rows)
    basis *= np.sqrt(len(rows))
    best = linprog(-basis.sum(axis=0), -basis, np.zeros(len(rows)), bounds=(-1, 1))
    return np.linalg.solve(triangle, best.x) if best.fun < -0.5 else None


def _require_precision(likelihood: Likelihood, errors: Errors) -> None:
    root, known = likelihood.root, likelihood.known
    misfit = root[:, -1] - root[:, :-1] @ least_squares(root[:, :-1], root[:, -1])
    if isinstance(errors, StateErrors):
        cause = "one state can shrink onto a single row"
    elif not len(known):
        cause = "no outcome is seen exactly"
    elif np.linalg.norm(misfit) <= 1e-14 * np.linalg.norm(root[:, -1]):
        cause = "the terms fit the outcome exactly"
    elif isinstance(errors, StudentT) and _mostly_exact(known):
        cause = "the terms fit most rows exactly"
    else:
        return
    raise InputError(
        f"p(h) = 1/h cannot be relied on to give a posterior, because {cause}; give a proper "
        "precision_prior, or use the default priors"
    )


def _mostly_exact(table: Array) -> bool:
    return bool(robust_fit(table)[1] < 1e-6 * table[:, -1].std())
