"""Priors that add constraints, or a chance of being zero, to a normal prior on coefficients."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from posteriors.errors import InputError
from posteriors.priors.blocks import CoefficientPrior, Coefficients, Covariates

type Names = str | Sequence[str]


class Layered(CoefficientPrior):
    """A prior that builds on `base`. It needs the whole model, which therefore resolves it."""

    base: CoefficientPrior | None

    def resolve(self, covariates: Covariates) -> Coefficients:
        raise InputError(
            f"{type(self).__name__} is a prior for Regression, Probit or Tobit, and cannot be the "
            "base of another; use Normal, Zellner or Flat here"
        )


@dataclass(frozen=True, eq=False)
class Constrained(Layered):
    """A normal prior confined by linear inequalities, of any number (Geweke 2005, 5.3.1).

    Parameters
    ----------
    constraints
        One statement or several, in the terms' names: ``"price <= 0"``, ``"0 <= a + b <= 1"``.
    base
        The prior before it is confined: `Normal`, `Zellner` or `Flat`; by default the model's own.
    increasing, decreasing, concave, convex
        Covariates along which the regression function has that shape, whatever terms they enter.
        It is imposed at 60 even steps across the range of the fitted rows.
    matrix, lower, upper
        More constraints, ``lower <= matrix @ coef <= upper``, with a column for each term.

    Examples
    --------
    >>> prior = Constrained("price <= 0", increasing="advertising", concave="advertising")
    """

    constraints: Names = ()
    base: CoefficientPrior | None = None
    _: KW_ONLY
    increasing: Names = ()
    decreasing: Names = ()
    concave: Names = ()
    convex: Names = ()
    matrix: Any = None
    lower: Any = None
    upper: Any = None


@dataclass(frozen=True, eq=False)
class Selection(Layered):
    """Each coefficient is exactly zero, or else normal, independently (Geweke 2005, 5.3.2).

    The draws gain `included`, whose mean is each term's posterior probability of being in the
    model. Predictions average over the models.

    Parameters
    ----------
    inclusion
        The prior probability that a term is in: one number, or a dict by term, where 1 keeps it in
        and the key ``...`` stands for the rest. The default is one half, or enough for ten terms if
        that is less. The intercept and any `smooth` shapes are always in.
    base
        The prior of the terms that are in: a `Normal` under which those that may be out are
        independent. By default a change of one standard deviation in a covariate has an effect
        whose prior standard deviation is the outcome's, or 1 in a probit.
    positive, negative
        Terms that have that sign if they are in.

    Examples
    --------
    >>> prior = Selection({"price": 1, ...: 0.2}, negative="price")
    """

    inclusion: Any = None
    base: CoefficientPrior | None = None
    _: KW_ONLY
    positive: Names = ()
    negative: Names = ()


def as_names(names: Names) -> list[str]:
    """Several names, which in one text have semicolons between them, as a list."""
    return [name.strip() for name in names.split(";")] if isinstance(names, str) else list(names)
