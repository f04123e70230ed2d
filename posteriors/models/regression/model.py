"""The regression model."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from posteriors.accuracy import Estimate
from posteriors.arrays import Array, Seed
from posteriors.complete import CompleteModel, Parameters, PriorKind
from posteriors.errors import InputError
from posteriors.models.design import FormulaDesign, MatrixDesign, Missing, Table
from posteriors.models.design.base import RESPONSE_OPTIONAL, require_time_order, rows_to_keep
from posteriors.models.regression import sampling
from posteriors.models.regression.coefficients import resolve_whole_prior
from posteriors.models.regression.errors import Errors, IndependentErrors, NormalErrors
from posteriors.models.regression.fit import RegressionFit
from posteriors.models.regression.likelihood import Likelihood
from posteriors.models.regression.linear import LinearPosterior
from posteriors.models.regression.observed import Bracketed, Exact, Observed, Ordinal
from posteriors.models.regression.prior import Scales
from posteriors.models.regression.propriety import require_posterior
from posteriors.models.regression.rough import RoughFit, fit_roughly
from posteriors.priors import CoefficientPrior, Covariates, NormalCoefficients, ScaledChiSquare
from posteriors.simulators.target import as_batch
from posteriors.supports import Real, Support


class Regression(CompleteModel):
    """y = x'coef + error, from a formula and a DataFrame or from arrays as ``Regression(y, X)``.

    Parameters
    ----------
    coef_prior, precision_prior
        From `priors`. The defaults are proper, weak and scaled to the data; `prior` shows them.
    errors
        Normal by default, or `StudentT()`, `NormalMixture(m)`, `MarkovMixture(m)` or
        `Autoregressive(p)`.
    observed
        What is seen of y: all of it by default, or `Censored(...)`, `Bracketed()`, `Binary()` or
        `Ordinal()`.
    missing
        Rows with missing values are an "error", or are left out with "drop". With "predict", rows
        that lack only the outcome are kept for `fit.imputed()`.
    context
        Your own functions and constants that the formula uses, by name.

    Examples
    --------
    >>> data = {"y": [1.2, 1.9, 3.2, 3.8, 5.1], "x": [1, 2, 3, 4, 5]}
    >>> fit = Regression("y ~ x", data).sample(rng=1)
    >>> round(fit.predictive({"x": 6}).expectation().value)
    6
    """

    def __init__(
        self,
        formula: Any,
        data: Any,
        coef_prior: CoefficientPrior | None = None,
        precision_prior: ScaledChiSquare | None = None,
        errors: Errors | None = None,
        observed: Observed | None = None,
        *,
        missing: Missing = "error",
        context: Mapping[str, Any] | None = None,
    ) -> None:
        self.errors, self.observed = errors or NormalErrors(), observed or Exact()
        self._missing = missing
        _require_combination(self.errors, self.observed, missing)
        self.design = (
            FormulaDesign(formula, data, self._design_rule, context)
            if isinstance(formula, str)
            else MatrixDesign(formula, data, self._design_rule)
        )
        self.terms = self.design.terms
        self._adopt(self.design.table)
        if isinstance(self.observed, Ordinal) and self.covariates.constant is None:
            raise InputError("an ordered probit needs an intercept, which is its first cutpoint")
        others = self.errors.describe_prior() + self.observed.describe_prior()
        self.prior = resolve_whole_prior(self, coef_prior, precision_prior, others)
        self._require_posterior()

    @property
    def _design_rule(self) -> Missing:
        """An empty end of a bracket is not a missing value, so the design must let it through."""
        if not isinstance(self.observed, Bracketed):
            return self._missing
        return "drop covariates" if self._missing == "drop" else "predict"

    def _adopt(self, table: Table) -> None:
        """Take these rows as the data, setting aside any that have no outcome."""
        self.response, self.unobserved = " + ".join(table.response), None
        if self._design_rule in RESPONSE_OPTIONAL:
            absent = table.response.isna().to_numpy().all(axis=1)
            rule: Missing = "error" if self._missing == "error" else "drop"
            present = rows_to_keep({self.response: absent}, len(absent), rule)
            if self._missing == "predict" and absent.any():
                self.unobserved = table.take(absent)
            table = table.take(present)
        self.notes = table.notes if self.unobserved is None else ()
        if not isinstance(self.errors, IndependentErrors):
            require_time_order(table.response.index)
            if (np.diff(np.flatnonzero(table.kept)) > 1).any():
                self.notes += ("The rows on either side of a dropped one are taken as successive.",)
        self.index, self.x, self.frame = table.response.index, table.x, table.frame
        self.observed, self.data = self.observed.read(table)
        self.notes += self.observed.notes(self.response, self.data)

    def _changed(self, **attributes: Any) -> Self:
        other = copy.copy(self)
        for name, member in vars(Regression).items():
            if isinstance(member, cached_property):
                vars(other).pop(name, None)
        vars(other).update(attributes)
        return other

    def with_data(self, data: Any) -> Self:
        return self._changed(data=np.asarray(self.observed.encode(data), self.data.dtype))

    def with_rows(self, data: Any) -> Self:
        """The same terms and resolved prior for other rows: a DataFrame, or (y, X) for arrays."""
        other = self._changed()
        other._adopt(self.design.read(data, self._design_rule))
        return other

    def with_errors(self, errors: Errors) -> Self:
        """The same rows and resolved priors with other errors."""
        _require_combination(errors, self.observed, self._missing)
        others = errors.describe_prior() + self.observed.describe_prior()
        return self._changed(errors=errors, prior=replace(self.prior, others=others))

    def subset(self, rows: Array) -> Self:
        rows = np.arange(len(self.x))[rows]
        if not isinstance(self.errors, IndependentErrors) and (np.diff(rows) != 1).any():
            raise InputError("a time series can be cut only to successive rows, such as the first")
        other = self._changed(
            x=self.x[rows],
            data=self.data[rows],
            index=self.index[rows],
            frame=None if self.frame is None else self.frame.iloc[rows],
            observed=self.observed.take(rows),
        )
        other._require_posterior()
        return other

    @cached_property
    def likelihood(self) -> Likelihood:
        """The rows, laid out for evaluating the likelihood."""
        return Likelihood(self.x, *self.observed.bounds(self.data), self.errors)

    @cached_property
    def rough(self) -> RoughFit:
        """A quick look at the rows, for default priors and starting values."""
        return fit_roughly(self.design, self.likelihood, self.observed, self.data)

    @property
    def covariates(self) -> Covariates:
        """What priors may know about the rows."""
        return self.rough.covariates

    @property
    def scales(self) -> Scales:
        """The outcome's centre and spreads."""
        return self.rough.scales

    @property
    def is_linear(self) -> bool:
        """Whether this is the normal linear model, under any prior."""
        return isinstance(self.errors, NormalErrors) and isinstance(self.observed, Exact)

    @cached_property
    def exact_posterior(self) -> LinearPosterior | None:
        """The posterior in closed form, which the normal linear model has."""
        coef, precision = self.prior.coef, self.prior.precision
        if self.is_linear and isinstance(coef, NormalCoefficients) and precision is not None:
            return LinearPosterior(self.likelihood.root, len(self.x), coef, precision)
        return None

    def _require_posterior(self) -> None:
        if not self.prior.proper:
            low, high = self.observed.bounds(self.data)
            sides = np.isinf(high[:, 0]) * 1 - np.isinf(low[:, 0])
            require_posterior(self.prior, self.covariates, self.likelihood, sides)

    def supports(self) -> dict[str, Support]:
        scale = {self.errors.scale: Real(lower=0)} if self.observed.has_units else {}
        own = self.errors.supports() | self.observed.supports()
        return {"coef": Real(list(self.terms)), **scale, **own}

    def expand(self, batch: Parameters) -> Parameters:
        """The batch with every fixed parameter and all that follows from the free ones."""
        if not self.observed.has_units:
            batch = {**batch, self.errors.scale: np.ones(len(batch["coef"]))}
        return self.errors.expand(batch, self.prior.constant is not None)

    def report(self, batch: Parameters) -> dict[str, Array]:
        """The variables that draws show, with any states in order."""
        full = self.errors.relabel(self.expand(batch))
        fixed = None if self.observed.has_units else self.errors.scale
        names = ("coef", *self.errors.reported, *self.observed.supports())
        return {name: full[name] for name in names if name != fixed}

    def simulate_prior(self, size: int, rng: np.random.Generator) -> Parameters:
        if not self.prior.proper:
            raise InputError("an improper prior cannot be simulated; state a proper one")
        precision = self.prior.precision
        scale = np.ones(size) if precision is None else precision.draw(rng, size=size)
        batch = {self.errors.scale: scale, "coef": self.prior.coef.simulate(scale, rng)}
        batch |= {
            **self.errors.simulate_prior(scale, rng),
            **self.observed.simulate_prior(size, rng),
        }
        if "common_mean" in batch and self.prior.constant is not None:
            batch["coef"] += np.outer(batch["common_mean"], self.prior.constant)
        return self.report(batch)

    def simulate_data(self, point: Parameters, rng: np.random.Generator) -> Array:
        errors = self.errors.simulate(self.expand(as_batch(point)), len(self.x), None, rng)[0]
        return self.observed.decode(self.observed.observe(self.x @ point["coef"] + errors, point))

    def has_point_masses(self) -> bool:
        return not self.prior.coef.has_density

    def observed_data(self) -> Array:
        return self.observed.decode(self.data)

    def discrete_rows(self) -> Array:
        low, high = self.observed.bounds(self.data)
        return (low != high).any(axis=1)

    def prior_kind(self) -> PriorKind:
        return (
            "improper" if not self.prior.proper else "default" if self.prior.default else "chosen"
        )

    def log_prior(self, batch: Parameters) -> Array:
        batch = self.expand(batch)
        scale, precision = batch[self.errors.scale], self.prior.precision
        total = self.prior.coef.log_density(self.prior.own_coef(batch), scale)
        total = total + self.errors.log_prior(batch) + self.observed.log_prior(batch)
        return total if precision is None else total + precision.log_density(scale)

    def log_prior_mass(self, rng: np.random.Generator) -> Estimate:
        return self.prior.coef.log_mass(rng)

    def log_likelihood(self, batch: Parameters) -> Array:
        return self.likelihood.total(self.expand(batch))

    def pointwise_log_likelihood(self, batch: Parameters) -> Array:
        return self.likelihood.pointwise(self.expand(batch))

    def exact_log_evidence(self) -> float | None:
        if self.exact_posterior is not None:
            return self.exact_posterior.log_marginal_likelihood()
        if self.is_linear and self.prior.precision is not None:
            return self.prior.coef.exact_log_evidence(
                self.likelihood.root, len(self.x), self.prior.precision
            )
        return None

    def transition(self, point: Parameters, rng: np.random.Generator) -> Parameters:
        return sampling.transition(self, point, rng)

    def sample(
        self,
        draws: int = 2500,
        chains: int = 4,
        rng: Seed = None,
        n_jobs: int | None = None,
        *,
        start: RegressionFit | None = None,
    ) -> RegressionFit:
        """Simulate the posterior: `draws` in each of `chains`, the same on any `n_jobs`.

        Warm-up is extra, and tunes itself. It is shorter from the `start` of a fit to similar rows.
        """
        self._require_posterior()
        return sampling.sample(self, draws, chains, np.random.default_rng(rng), n_jobs, start)

    def __repr__(self) -> str:
        parts = [p for p in (self.errors, self.observed) if not isinstance(p, NormalErrors | Exact)]
        head = [f"Regression {self.design.description}", *map(repr, parts), f"{len(self.x):,} rows"]
        return f"{'; '.join(head)}\n{self.prior!r}"


def _require_combination(errors: Errors, observed: Observed, missing: Missing) -> None:
    if not isinstance(errors, Errors):
        raise InputError(
            "errors must be StudentT(), NormalMixture(m), MarkovMixture(m) or Autoregressive(p), "
            f"got {errors!r}"
        )
    if not isinstance(observed, Observed):
        raise InputError(
            f"observed must be Censored(...), Bracketed(), Binary() or Ordinal(), got {observed!r}"
        )
    if missing not in ("error", "drop", "predict"):
        raise InputError(f"missing must be 'error', 'drop' or 'predict', got {missing!r}")
    partial = "missing" if missing == "predict" else type(observed).__name__.lower()
    if not isinstance(errors, IndependentErrors) and partial != "exact":
        raise InputError(
            f"{type(errors).__name__} errors are not offered with {partial} outcomes, because each "
            "row's distribution is worked out from the exact outcomes before it; use normal, "
            "StudentT or NormalMixture errors"
        )
