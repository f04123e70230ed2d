"""A regression's whole prior, and the defaults that are scaled to its training rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import InputError
from posteriors.linalg import full_root, least_squares, residuals_of, upper_root
from posteriors.priors import (
    CoefficientPrior,
    Coefficients,
    Covariates,
    CrossProducts,
    Flat,
    NormalCoefficients,
    ScaledChiSquare,
)
from posteriors.simulators.target import take

_VISIBLE_PULL = 0.5


@dataclass(frozen=True, eq=False)
class RegressionPrior:
    """The prior as resolved; its parts can be given to another model as they are.

    Attributes
    ----------
    precision
        None where the errors' scale is fixed, as in a probit.
    constant
        The coefficients that make every fitted value 1, or None if there is no intercept.
    defaults
        The parts that were scaled to the training rows.
    others
        Statements of the priors on any other parameters.
    """

    coef: Coefficients
    precision: ScaledChiSquare | None
    constant: Array | None
    defaults: tuple[str, ...] = ()
    others: tuple[str, ...] = ()

    @property
    def proper(self) -> bool:
        """Whether the density integrates to one."""
        return self.coef.proper and (self.precision is None or self.precision.proper)

    @property
    def default(self) -> bool:
        """Whether any part was scaled to the data, which rules out Bayes factors."""
        return bool(self.defaults)

    def own_coef(self, values: Parameters) -> Array:
        """The coefficients as their prior sees them, without a mixture's mean in the intercept."""
        if "common_mean" not in values or self.constant is None:
            return values["coef"]
        return values["coef"] - np.multiply.outer(values["common_mean"], self.constant)

    def notes(self, batch: Parameters) -> tuple[str, ...]:
        """A note if the default prior has visibly moved these posterior draws.

        To first order it moves them by their covariance times the gradient of its log density.
        """
        if "coef" not in self.defaults or not isinstance(block := self.coef, NormalCoefficients):
            return ()
        some = take(batch, slice(None, None, len(batch["coef"]) // 1000 + 1))
        white = (self.own_coef(some) - block.mean) @ block.root.T
        if (pull := (white @ white.mean(axis=0)).std()) < _VISIBLE_PULL:
            return ()
        return (
            f"The default prior shrinks the coefficients by about {pull:.1f} posterior standard "
            "deviations. If effects this large are plausible, state a wider coef_prior.",
        )

    def update(
        self, point: Parameters, table: Array, size: int, rng: np.random.Generator
    ) -> Parameters:
        """Draw the coefficients, then sigma, given `size` rows [X y] with N(0, sigma^2) errors."""
        root, sigma = upper_root(table), float(point["sigma"])
        coef = self.coef.draw(CrossProducts(root[:-1] / sigma), point["coef"], sigma, rng)
        if self.precision is None:
            return {**point, "coef": coef}
        errors, (count, squares) = residuals_of(root, coef), self.coef.about_sigma(coef)
        drawn = self.precision.draw(rng, size + count, errors @ errors + squares)
        return {**point, "coef": coef, "sigma": drawn}

    def __repr__(self) -> str:
        tag = dict.fromkeys(self.defaults, " (default, scaled to the data)")
        lines = [f"Prior on coef{tag.get('coef', '')}: {self.coef!r}"]
        if self.precision is not None:
            lines.append(f"Prior on h = 1/sigma^2{tag.get('precision', '')}: {self.precision!r}")
        return "\n".join([*lines, *(f"Prior on {text}" for text in self.others)])


@dataclass(frozen=True)
class Scales:
    """The outcome's centre, how far fitted values might stray from it, and the errors' size."""

    centre: float
    reach: float
    sigma: float | None

    @property
    def spread(self) -> float:
        """The outcome's standard deviation, or the errors' where only categories are seen."""
        return 1.0 if self.sigma is None else self.reach / 10


def describe_covariates(terms: tuple[str, ...], x: Array, root: Array) -> Covariates:
    """What priors may know about `x`, whose triangular root is `root`."""
    for position in np.flatnonzero((x[0] == x[-1]) & (x[0] != 0)):
        if (x[:, position] == x[0, position]).all():
            return Covariates(terms, root, len(x), np.eye(len(terms))[position] / x[0, position])
    constant = least_squares(x, np.ones(len(x)))
    return Covariates(terms, root, len(x), constant if np.allclose(x @ constant, 1) else None)


def resolve_prior(
    coef: CoefficientPrior | None,
    precision: ScaledChiSquare | None,
    covariates: Covariates,
    scales: Scales,
    others: tuple[str, ...] = (),
) -> RegressionPrior:
    """Fix the stated priors for these covariates, and fill in the rest."""
    if not isinstance(coef, CoefficientPrior | None):
        raise InputError(f"coef_prior must be Normal, Zellner or Flat from priors, got {coef!r}")
    if not isinstance(precision, ScaledChiSquare | None):
        raise InputError(f"precision_prior must be a priors.ScaledChiSquare, got {precision!r}")
    defaults = ["coef"] if coef is None else []
    resolved = _default_coef(covariates, scales) if coef is None else coef.resolve(covariates)
    if scales.sigma is None:
        if precision is not None:
            raise InputError("a probit's errors have a fixed scale; leave out precision_prior")
    elif precision is None and isinstance(coef, Flat):
        precision = ScaledChiSquare(s2=0, nu=0)
    elif precision is None:
        precision = ScaledChiSquare(s2=scales.sigma**2, nu=1)
        defaults.append("precision")
    return RegressionPrior(resolved, precision, covariates.constant, tuple(defaults), others)


def normal_prior(stated: Any, covariates: Covariates, scales: Scales) -> NormalCoefficients:
    """A stated prior, or for None the default, where only a plain normal one will do."""
    if stated is None:
        return _default_coef(covariates, scales)
    resolved = stated.resolve(covariates) if isinstance(stated, CoefficientPrior) else None
    if not isinstance(resolved, NormalCoefficients) or resolved.given_sigma:
        raise InputError(
            f"the prior here must be Normal, Zellner or Flat, without given_sigma; got {stated!r}"
        )
    return resolved


def _default_coef(covariates: Covariates, scales: Scales) -> NormalCoefficients:
    """Any combination of columns may move the fitted values by about `reach`.

    The precision is proportional to X'X, so the prior is equally weak however the columns are
    scaled, shifted or correlated. Directions that X cannot see get the same spread in
    standardised units.
    """
    root = full_root(covariates.root) / (math.sqrt(covariates.size) * scales.reach)
    constant = covariates.constant
    mean = np.zeros(len(root)) if constant is None else scales.centre * constant + 0.0
    return NormalCoefficients(covariates.terms, mean, root)


def outcome_scales(y: Array, covariates: Covariates, squares: float) -> Scales:
    """The scales of a measured outcome whose least squares residuals have these `squares`."""
    centre = 0.0 if covariates.constant is None else float(y.mean())
    spread = math.sqrt(np.mean((y - centre) ** 2)) or abs(centre) or 1.0
    spare = len(y) - len(covariates.terms)
    sigma = max(math.sqrt(squares / spare), 1e-10 * spread) if spare > 0 else spread
    return Scales(centre, 10 * spread, sigma)
