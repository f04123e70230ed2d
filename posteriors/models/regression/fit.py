"""A fitted regression."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array, Rows, Seed
from posteriors.complete import Fit, Parameters
from posteriors.draws import Draws, Variable
from posteriors.draws.convert import Contents
from posteriors.draws.variable import Axes
from posteriors.errors import InputError, listing
from posteriors.formats.files import require_memory
from posteriors.models.design.base import require_time_order
from posteriors.models.plots import plot_inclusion
from posteriors.models.regression.coefficients.curves import widen_draws, widen_rows
from posteriors.models.regression.errors import StateErrors
from posteriors.models.regression.errors.base import Memory, require_count
from posteriors.models.regression.forecast import Forecast, make_forecast
from posteriors.models.regression.likelihood import multipliers, remember
from posteriors.models.regression.observed import Exact, Observed
from posteriors.models.regression.observed.base import measured
from posteriors.models.regression.observed.categories import Categories
from posteriors.models.regression.prior import RegressionPrior
from posteriors.prediction import Conditional, Predictive
from posteriors.simulators.target import take

if TYPE_CHECKING:
    from posteriors.models.regression.model import Regression
    from posteriors.models.regression.plan import Plan

MGF_NOTE = (
    "With an unknown variance, the expected exponential of the outcome is infinite, but only "
    "through variances that no draw reaches."
)


@dataclass(frozen=True, eq=False, repr=False)
class RegressionFit(Fit):
    """A regression with draws from its posterior."""

    model: Regression
    seed: int
    plan: Plan | None = None

    @property
    def prior(self) -> RegressionPrior:
        """The prior as resolved from the training rows."""
        return self.model.prior

    @cached_property
    def batch(self) -> Parameters:
        """The draws as arrays by name, with any fixed parameters too."""
        variables = self.contents.variables
        return self.model.expand({name: each.values for name, each in variables.items()})

    @cached_property
    def _wide_batch(self) -> Parameters:
        return widen_draws(self.model, self.batch, self.seed)

    def summary(self, *args: Any, shapes: bool = False, **options: Any) -> pd.DataFrame:
        """Describe the parameters; the many weights on a smooth curve's `shapes` only if asked."""
        table, terms = super().summary(*args, **options), self.model.terms
        hidden = [
            f"coef[{name}]" for term in self.model.design.curves for name in terms[term.columns]
        ]
        return table if shapes else table.drop(hidden)

    def curve(self, new: Any) -> Draws:
        """Draws of the regression function x'coef at each row of `new`; one row gives a scalar."""
        x, index = self.model.design.matrix(new)
        values = self._wide_batch["coef"] @ widen_rows(self.model, x).T
        variable = Variable.of(values, [index]) if len(x) > 1 else Variable.of(values[:, 0])
        return Draws(Contents({"curve": variable}, self.draws.sampling, named=False))

    def refit(self, data: Any, rng: Seed = None, **options: Any) -> RegressionFit:
        """Fit other rows with the same terms and prior, starting from what this fit has learnt."""
        options = {"draws": self.draws.n_draws, "chains": self.draws.n_chains} | options
        return self.model.with_rows(data).sample(rng=rng, start=self, **options)

    def predictive(self, new: Any, *, latent: bool = False) -> Predictive:
        """The distribution of the outcome for each row of `new`; one row gives a scalar.

        It is of what would be seen, or with `latent` of the outcome before any censoring or
        cutting into categories. Time series errors are taken in the long run; see `forecast`.
        """
        x, index = self.model.design.matrix(new)
        return self._predictive(x, index, Exact() if latent else self.model.observed.for_new(new))

    def imputed(self, *, latent: bool = False) -> Predictive:
        """The distribution of the outcomes that ``missing="predict"`` set aside."""
        if (table := self.model.unobserved) is None:
            raise InputError("no outcomes were set aside; pass missing='predict' to the model")
        observed = Exact() if latent else self.model.observed.for_new(table)
        return self._predictive(table.x, table.response.index, observed)

    def _predictive(self, x: Array, index: pd.Index, observed: Observed) -> Predictive:
        errors, batch, x = self.model.errors, self._wide_batch, widen_rows(self.model, x)

        def given(rows: Rows, outcome: int | slice) -> Conditional:
            part = take(batch, rows)
            latent = errors.conditional(part, part["coef"] @ x[outcome].T)
            return observed.conditional(latent, part, outcome)

        axes = Axes((index,) if len(x) > 1 else ())
        note = "" if isinstance(observed, Categories) else MGF_NOTE
        return Predictive(given, self.draws.sampling, axes, self.seed, self.model.response, note)

    def probabilities(self, new: Any) -> pd.DataFrame:
        """For a probit, the predictive probability of each category in each row of `new`."""
        observed = self.model.observed
        if not isinstance(observed, Categories):
            raise InputError("only probits have categories; use predictive(new).cdf(x)")
        x, index = self.model.design.matrix(new)
        given, mean = self._predictive(x, index, observed).given, self.draws.sampling.mean
        rows = [[*map(mean, given(slice(None), at).probabilities)] for at in range(len(x))]  # type: ignore[attr-defined]
        return pd.DataFrame(rows, index, list(observed.levels))

    def forecast(self, steps: int, new: Any = None, *, history: Any = None) -> Forecast:
        """The joint distribution of the next `steps` outcomes; `.total()` is that of their sum.

        Parameters
        ----------
        new
            Their covariates, one row for each step, if the formula has any.
        history
            The rows known when the forecast is made, oldest first; by default the fitted rows.
            They may stop earlier or run on later. The draws stay as they are.
        """
        require_count("steps", steps, 1)
        x, index = self.model.x[:1].repeat(steps, axis=0), pd.RangeIndex(1, steps + 1, name="step")
        if new is not None:
            x, index = self.model.design.matrix(new)
        elif (varying := np.ptp(self.model.x, axis=0) > 0).any():
            terms = listing(np.array(self.model.terms)[varying])
            raise InputError(f"a forecast needs the future values of {terms}; pass them as new=")
        if len(x) != steps:
            raise InputError(f"new has {len(x):,} row(s), but needs one for each of {steps} steps")
        table = self._series(history)[0]
        return self._forecast(x, index, remember(self.model.errors, self.batch, table), len(table))

    def forecasts(
        self, data: Any, steps: int = 1, start: int | None = None
    ) -> Iterator[tuple[Hashable, Forecast]]:
        """For a backtest: the label of each row of `data` from position `start`, and its forecast.

        Each covers that row and the next ``steps - 1``, and knows the outcomes before it alone.
        `start` is by default the number of rows fitted. The filter passes over the data once.
        """
        table, index = self._series(data)
        first = len(self.model.x) if start is None else start
        require_count("steps", steps, 1)
        if not (isinstance(first, int | np.integer) and 0 <= first <= len(table) - steps):
            raise InputError(
                f"{len(table):,} rows leave no {steps}-step forecast from position {first!r}; pass "
                "the past rows and the later ones together, or an earlier start"
            )
        memory, done = None, 0
        for at in range(first, len(table) - steps + 1):
            memory, done = remember(self.model.errors, self.batch, table[done:at], memory), at
            ahead = slice(at, at + steps)
            yield index[at], self._forecast(table[ahead, :-1], index[ahead], memory, at)

    def _forecast(self, x: Array, index: pd.Index, memory: Memory, known: int) -> Forecast:
        # Each day gets its own random numbers, or simulation errors would add up over a backtest.
        like = replace(self._predictive(x, index, Exact()), seed=self.seed + known)
        x = widen_rows(self.model, x)
        return make_forecast(like, self.model.errors, self._wide_batch, x, index, memory)

    def _series(self, data: Any) -> tuple[Array, pd.Index]:
        """Rows [X y] and their labels; the fitted ones for None."""
        if not isinstance(self.model.observed, Exact):
            raise InputError("this needs outcomes that are seen exactly; use predictive(new)")
        if data is None:
            return self.model.likelihood.known, self.model.index
        table = self.model.design.read(data)
        require_time_order(table.response.index)
        return np.column_stack([table.x, measured(table)]), table.response.index

    def state_probabilities(self, data: Any = None, *, smoothed: bool = True) -> pd.DataFrame:
        """The probability of each state of a mixture in each fitted row, or each row of `data`.

        It is given all the rows if `smoothed`, and otherwise filtered: given the rows so far.
        """
        from posteriors.models.regression.kernels import smooth_states

        errors, sampling = self.model.errors, self.draws.sampling
        if not isinstance(errors, StateErrors):
            raise InputError("only NormalMixture and MarkovMixture errors have states")
        table, index = self._series(data)
        weights = np.full(sampling.size, 1 / sampling.size)
        weights = weights if sampling.weights is None else sampling.weights
        total, width = np.zeros((len(table), errors.m)), 2**18 // len(table) + 1
        for first in range(0, sampling.size, width):
            part = take(self.batch, draws := slice(first, first + width))
            shares = errors.filter(part, table @ multipliers(part), None, keep=True).states
            if smoothed and "transition" in part:
                smooth_states(
                    shares, part["transition"].transpose(1, 2, 0).copy(), np.empty(errors.m)
                )
            total += shares @ weights[draws]
        return pd.DataFrame(total, index, pd.RangeIndex(1, errors.m + 1, name="state"))

    def latent(self, rng: Seed = None) -> Draws:
        """Each row's latent variables, drawn once for each draw, so rows times draws of them.

        They are the `outcome` where it is not seen exactly, a Student-t error's precision
        `weight`, and a mixture's `state`.
        """
        model, size = self.model, self.draws.sampling.size
        require_memory(
            16.0 * size * len(model.x), "a value for each row and draw", "take fewer draws"
        )
        generator = np.random.default_rng(self.seed if rng is None else rng)
        out: dict[str, Array] = {}
        for draw in range(size):
            point = take(self.batch, draw)
            y = model.likelihood.imputed(point, generator)
            made = {} if isinstance(model.observed, Exact) else {"outcome": y}
            made |= model.errors.latent(point, y - model.x @ point["coef"], generator)
            if not made:
                raise InputError("this model has no latent variables")
            out = out or {name: np.empty((size, len(y)), each.dtype) for name, each in made.items()}
            for name, values in made.items():
                out[name][draw] = values
        variables = {name: Variable.of(values, [model.index]) for name, values in out.items()}
        return Draws(Contents(variables, self.draws.sampling))

    def plot_fit(self, variable: str | None = None, level: float = 0.9) -> Any:
        """Plot the fitted curve along one covariate, with the others typical; gives the Figure."""
        from posteriors.models.regression.plots import plot_curve

        return plot_curve(self, variable, level)

    def plot_inclusion(self) -> Any:
        """Under a `Selection` prior, plot each term's chance of being in; gives the Figure."""
        if "included" not in self.draws:
            raise InputError("every term is in this model; use coef_prior=priors.Selection()")
        return plot_inclusion(self.draws["included"].expectation().value)
