"""A quick look at a regression's rows, which sets its default priors and starting values."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from posteriors.arrays import Array
from posteriors.linalg import least_squares, upper_root
from posteriors.models.design import Design
from posteriors.models.regression.coefficients.smoothness import smooth_scales
from posteriors.models.regression.likelihood import Likelihood
from posteriors.models.regression.observed import Observed
from posteriors.models.regression.prior import Scales, describe_covariates, outcome_scales
from posteriors.prediction import ConditionalNormal
from posteriors.prediction.censored import ConditionalCensored
from posteriors.prediction.mixture import ConditionalMixture
from posteriors.priors import Covariates

# A probit's default prior lets any combination of columns move the latent outcome by this much.
_PROBIT_REACH = 2.5


@dataclass(frozen=True, eq=False)
class RoughFit:
    """`table` has rows [X y], with a stand-in where the outcome is not known."""

    table: Array
    covariates: Covariates
    coef: Array
    scales: Scales


def fit_roughly(
    design: Design, likelihood: Likelihood, observed: Observed, data: Array
) -> RoughFit:
    """By least squares, as the errors amend it."""
    x, y, known = likelihood.x, observed.rough_outcome(data), likelihood.known
    table = known if len(known) == len(x) else np.column_stack([x, y])
    root = likelihood.root if table is known else upper_root(table)
    covariates = describe_covariates(design.terms, x, root[:-1, :-1])
    coef = least_squares(root[:-1, :-1], root[:-1, -1])
    if not observed.has_units:
        return RoughFit(table, covariates, coef, Scales(0.0, _PROBIT_REACH, None))

    scales = outcome_scales(y, covariates, root[-1, -1] ** 2)
    if design.curves:
        scales = smooth_scales(y, design.curves, covariates, root)
    sigma = scales.sigma or 0.0
    if not len(known):  # stand-ins may be fitted far better than the outcomes could be
        sigma = max(sigma, scales.reach / 100)
    elif len(known) > 2 * len(design.terms):
        amended, smaller = likelihood.errors.rough_fit(known, coef, sigma)
        if 1e-10 * scales.reach < smaller < sigma:
            coef, sigma = amended, smaller
    reach = scales.reach / _narrowing(*likelihood.open_shares)
    return RoughFit(table, covariates, coef, replace(scales, reach=reach, sigma=float(sigma)))


def _narrowing(below: float, above: float) -> float:
    """The sd left to a standard normal when these shares of it are censored at each end.

    With one row in a hundred uncensored, what is seen varies a twentieth as much as the outcome.
    """
    if not 0 < below + above < 1 - 1e-12:
        return 1.0
    normal = ConditionalNormal(np.zeros((1, 1)), np.ones((1, 1)))
    latent = ConditionalMixture(np.ones((1, 1)), normal)
    return float(ConditionalCensored(latent, ndtri(below), -ndtri(above)).variance()[0] ** 0.5)
