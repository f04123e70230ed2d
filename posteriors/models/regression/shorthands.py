"""Regressions with the usual names for what is observed."""

from collections.abc import Sequence
from typing import Any

from posteriors.models.regression.model import Regression
from posteriors.models.regression.observed import Binary, Censored, Ordinal
from posteriors.priors import CoefficientPrior, ScaledChiSquare


class Probit(Regression):
    """`Regression` with ``observed=Binary(success)``: P(y = 1) = Phi(x'coef) for normal errors."""

    def __init__(
        self,
        formula: Any,
        data: Any,
        coef_prior: CoefficientPrior | None = None,
        *,
        success: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(formula, data, coef_prior, observed=Binary(success), **options)


class OrderedProbit(Regression):
    """`Regression` with ``observed=Ordinal(levels)``."""

    def __init__(
        self,
        formula: Any,
        data: Any,
        coef_prior: CoefficientPrior | None = None,
        *,
        levels: Sequence[Any] = (),
        **options: Any,
    ) -> None:
        super().__init__(formula, data, coef_prior, observed=Ordinal(levels), **options)


class Tobit(Regression):
    """`Regression` with ``observed=Censored(lower=, upper=)``; with neither limit, lower is 0."""

    def __init__(
        self,
        formula: Any,
        data: Any,
        coef_prior: CoefficientPrior | None = None,
        precision_prior: ScaledChiSquare | None = None,
        *,
        lower: Any = None,
        upper: Any = None,
        **options: Any,
    ) -> None:
        limits = Censored(lower=0 if lower is None and upper is None else lower, upper=upper)
        super().__init__(formula, data, coef_prior, precision_prior, observed=limits, **options)
