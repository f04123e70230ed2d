"""The regression model."""

import copy
import math
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from posteriors.arrays import Array, Seed
from posteriors.complete import CompleteModel, Parameters
from posteriors.draws import Draws
from posteriors.errors import InputError
from posteriors.linalg import upper_root
from posteriors.models.design import FormulaDesign, MatrixDesign, Missing
from posteriors.models.design.base import require_finite
from posteriors.models.regression.fit import RegressionFit
from posteriors.models.regression.linear import LinearPosterior
from posteriors.models.regression.prior import (
    describe_covariates,
    outcome_scales,
    require_posterior,
    resolve_prior,
)
from posteriors.priors import CoefficientPrior, ScaledChiSquare


class Regression(CompleteModel):
    """y = x'coef + e, from a formula and a DataFrame or from arrays as ``Regression(y, X)``."""

    def __init__(
        self,
        formula: Any,
        data: Any,
        coef_prior: CoefficientPrior | None = None,
        precision_prior: ScaledChiSquare | None = None,
        *,
        missing: Missing = "error",
        context: Mapping[str, Any] | None = None,
    ) -> None:
        self.design = (
            FormulaDesign(formula, data, missing, context)
            if isinstance(formula, str)
            else MatrixDesign(formula, data, missing)
        )
        self.terms, table = self.design.terms, self.design.table
        self.x, self.response = table.x, table.response.columns[0]
        if table.response.shape[1] != 1 or table.response.dtypes.iloc[0].kind not in "biuf":
            raise InputError(f"the response {self.response} must be one column of numbers")
        self.data = table.response.iloc[:, 0].to_numpy(float)
        require_finite(self.data[:, None], [self.response])
        root = self._root
        covariates = describe_covariates(self.terms, self.x, root[:-1, :-1])
        scales = outcome_scales(self.data, covariates, root[-1, -1] ** 2)
        self.prior = resolve_prior(coef_prior, precision_prior, covariates, scales)
        require_posterior(self.prior, covariates, root)

    @cached_property
    def _root(self) -> Array:
        return upper_root(np.column_stack([self.x, self.data]))

    @cached_property
    def exact_posterior(self) -> LinearPosterior:
        assert self.prior.precision is not None
        return LinearPosterior(self._root, len(self.x), self.prior.coef, self.prior.precision)

    def simulate_prior(self, size: int, rng: np.random.Generator) -> Parameters:
        if not self.prior.proper or self.prior.precision is None:
            raise InputError("an improper prior cannot be simulated; state a proper one")
        sigma = self.prior.precision.draw(rng, size=size)
        return {"coef": self.prior.coef.simulate(sigma, rng), "sigma": sigma}

    def simulate_data(self, point: Parameters, rng: np.random.Generator) -> Array:
        return self.x @ point["coef"] + point["sigma"] * rng.standard_normal(len(self.x))

    def with_data(self, data: Any) -> Self:
        other = copy.copy(self)
        other.data = np.asarray(data, float)
        for name in ("_root", "exact_posterior"):
            vars(other).pop(name, None)
        return other

    def log_prior(self, batch: Parameters) -> Array:
        assert self.prior.precision is not None
        coef, sigma = batch["coef"], batch["sigma"]
        return self.prior.coef.log_density(coef, sigma) + self.prior.precision.log_density(sigma)

    def log_likelihood(self, batch: Parameters) -> Array:
        sigma = batch["sigma"]
        squares = ((batch["coef"] @ self._root[:, :-1].T - self._root[:, -1]) ** 2).sum(axis=1)
        return -len(self.x) * np.log(math.sqrt(2 * math.pi) * sigma) - squares / (2 * sigma**2)

    def transition(self, point: Parameters, rng: np.random.Generator) -> Parameters:
        out = np.empty((len(self.terms) + 1, 1))
        self.exact_posterior.fill(out, rng)
        return {"coef": out[:-1, 0], "sigma": out[-1, 0]}

    def sample(
        self, draws: int = 2500, chains: int = 4, rng: Seed = None, n_jobs: int | None = None
    ) -> RegressionFit:
        out = np.empty((len(self.terms) + 1, chains, draws))
        self.exact_posterior.fill(out.reshape(len(out), -1), np.random.default_rng(rng))
        arrays = {"coef": np.moveaxis(out[:-1], 0, -1), "sigma": out[-1]}
        batch = {name: a.reshape(-1, *a.shape[2:]) for name, a in arrays.items()}
        made = Draws.from_chains(
            arrays,
            labels={"coef": [self.terms]},
            log_prior=partial(self.log_prior, batch),
            log_likelihood=partial(self.log_likelihood, batch),
        )
        seed = int(np.random.default_rng(rng).integers(2**63))
        return RegressionFit(self, made.noting(*self.design.table.notes), seed)

    def __repr__(self) -> str:
        return f"Regression {self.design.description}; {len(self.x):,} rows\n{self.prior!r}"
