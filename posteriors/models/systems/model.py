"""The model of seemingly unrelated regressions."""

import copy
import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from posteriors.arrays import Array, Seed
from posteriors.complete import CompleteModel, Parameters, PriorKind
from posteriors.errors import InputError, listing
from posteriors.linalg import upper_root
from posteriors.models.assembly import labelled_draws, require_room
from posteriors.models.design import Missing
from posteriors.models.systems.equations import Equations
from posteriors.models.systems.fit import SURFit
from posteriors.models.systems.prior import resolve_prior
from posteriors.models.systems.sampling import Sampler
from posteriors.priors import Wishart
from posteriors.supports import PositiveDefinite, Support


class SUR(CompleteModel):
    """Regressions whose errors are jointly normal within each period (Geweke 2005, 5.2).

    The draws hold `coef`, labelled ``equation:term``, and the errors' covariance matrix `cov`.

    Parameters
    ----------
    formulas
        A list of formulas, named by their responses, or a dict by name. Pairs (y, X) of arrays may
        stand in for them. With `by` and `period`, one formula.
    coef_prior
        A dict of priors by equation, or one prior: `Normal` covers all the terms together, and
        `Zellner` or `Flat` each equation in turn. The default is a single regression's.
    precision_prior
        A `priors.Wishart`. The default is weak and scaled to the data.
    restrictions
        Linear equations such as ``"food:price = fuel:price"``. The prior is conditioned on them.
    by, period
        For a table in long form, the columns that name each row's equation and its period.
    missing
        With "drop", a period that is incomplete in any equation is left out of all.

    Examples
    --------
    >>> data = {"a": [1.0, 2.1, 2.9, 4.2], "b": [0.8, 2.2, 3.1, 3.9], "x": [1, 2, 3, 4]}
    >>> SUR(["a ~ x", "b ~ x"], data, restrictions="a:x = b:x").terms
    ('a:Intercept', 'a:x', 'b:Intercept', 'b:x')
    """

    def __init__(
        self,
        formulas: Any,
        data: Any = None,
        coef_prior: Any = None,
        precision_prior: Wishart | None = None,
        *,
        restrictions: str | Iterable[str] = (),
        by: str | None = None,
        period: str | None = None,
        missing: Missing = "error",
        context: Mapping[str, Any] | None = None,
    ) -> None:
        self.equations = equations = Equations(formulas, data, by, period, missing, context)
        self.names, self.terms = equations.names, equations.terms
        self.x, self.data = equations.x, equations.y
        self.prior = resolve_prior(equations, coef_prior, precision_prior, restrictions)

    def _changed(self, x: Array, data: Array) -> Self:
        other = copy.copy(self)
        vars(other).pop("_root", None)
        other.x, other.data = x, data
        return other

    def with_data(self, data: Any) -> Self:
        return self._changed(self.x, np.asarray(data, float))

    def subset(self, rows: Array) -> Self:
        return self._changed(self.x[rows], self.data[rows])

    def discrete_rows(self) -> bool:
        return False

    def observed_data(self) -> Array:
        return self.data

    def supports(self) -> dict[str, Support]:
        return {"coef": self.prior.restricted, "cov": PositiveDefinite(list(self.names))}

    def prior_kind(self) -> PriorKind:
        if not self.prior.free.proper:
            return "improper"
        return "default" if self.prior.defaults else "chosen"

    def simulate_prior(self, size: int, rng: np.random.Generator) -> Parameters:
        if not self.prior.free.proper:
            raise InputError("an improper prior cannot be simulated; state a proper one")
        coef = self.prior.restricted.constrain(self.prior.free.simulate(np.ones(size), rng))[0]
        return {"coef": coef, "cov": self.prior.precision.simulate(size, rng)}

    def _by_equation(self, coef: Array) -> Array:
        """Coefficients with a column for each equation, zero in the others' terms."""
        return coef[..., None] * np.eye(len(self.names))[self.equations.owner]

    def simulate_data(self, point: Parameters, rng: np.random.Generator) -> Array:
        errors = rng.standard_normal(self.data.shape) @ np.linalg.cholesky(point["cov"]).T
        return self.x @ self._by_equation(point["coef"]) + errors

    def log_prior(self, batch: Parameters) -> Array:
        free = self.prior.restricted.unconstrain(batch["coef"])
        logs = self.prior.free.log_density(free, np.ones(len(free)))
        return logs + self.prior.precision.log_density(batch["cov"])

    @cached_property
    def _root(self) -> Array:
        return upper_root(np.hstack([self.x, self.data]))

    def _misfits(self, batch: Parameters, table: Array) -> tuple[Array, Array]:
        """Each row's squared, standardised errors as (draws, rows), and one period's constant."""
        m, factors = len(self.names), np.linalg.cholesky(batch["cov"])
        squares, width = np.empty((len(factors), len(table))), 2**18 // (m * max(table.shape)) + 1
        for first in range(0, len(factors), width):
            draws = slice(first, first + width)
            errors = table[:, -m:] - table[:, :-m] @ self._by_equation(batch["coef"][draws])
            squares[draws] = ((errors @ np.linalg.inv(factors[draws]).mT) ** 2).sum(axis=2)
        logs = np.log(math.sqrt(2 * math.pi) * factors.diagonal(axis1=1, axis2=2))
        return squares, -logs.sum(axis=1)

    def log_likelihood(self, batch: Parameters) -> Array:
        squares, constant = self._misfits(batch, self._root)
        return len(self.x) * constant - squares.sum(axis=1) / 2

    def pointwise_log_likelihood(self, batch: Parameters) -> Array:
        squares, constant = self._misfits(batch, np.hstack([self.x, self.data]))
        return constant[:, None] - squares / 2

    def _sampler(self) -> Sampler:
        return Sampler(self._root, self.equations.owner, len(self.x), self.prior)

    def transition(self, point: Parameters, rng: np.random.Generator) -> Parameters:
        return self._sampler().step(point["cov"], rng)

    def sample(
        self, draws: int = 2500, chains: int = 4, rng: Seed = None, n_jobs: int | None = None
    ) -> SURFit:
        """Simulate the posterior: `draws` in each of `chains`, which advance together."""
        require_room(draws, chains, len(self.terms) + len(self.names) ** 2)
        generator = np.random.default_rng(rng)
        batch = self._sampler().run(draws, chains, generator)
        labels = {"coef": [self.terms], "cov": [self.names] * 2}
        made = labelled_draws(self, batch, chains, labels).noting(*self.equations.notes)
        return SURFit(self, made, int(generator.integers(2**63)))

    def __repr__(self) -> str:
        formulas = dict.fromkeys(design.description for design in self.equations.designs)
        head = f"SUR {listing(formulas, 4)}; {len(self.names)} equations; {len(self.x):,} periods"
        return f"{head}\n{self.prior!r}"
