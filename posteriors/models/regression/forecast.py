"""Joint predictions of the periods that follow some known rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from posteriors.arrays import Array, Rows
from posteriors.complete import Parameters
from posteriors.draws.variable import Axes
from posteriors.models.regression.errors import Errors
from posteriors.models.regression.errors.base import Memory
from posteriors.prediction import Conditional, ConditionalNormal, Predictive
from posteriors.prediction.joint import ConditionalPaths
from posteriors.prediction.mixture import ConditionalMixture
from posteriors.simulators.target import take


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecast(Predictive):
    """The next outcomes: each step exact given the draw, and simulated as joint paths."""

    summed: Callable[[], Conditional]

    def total(self) -> Predictive:
        """The sum over the steps. It is exact given each draw and any path of hidden states."""
        whole = self.summed()
        return Predictive(
            lambda rows, outcome: _part(whole, rows, isinstance(outcome, slice)),
            self.sampling,
            Axes(),
            self.seed,
            f"total {self.name}",
            self.mgf_note,
        )


def make_forecast(
    like: Predictive, errors: Errors, batch: Parameters, x: Array, index: pd.Index, memory: Memory
) -> Forecast:
    """The forecast for rows `x`; `like` supplies the sampling, seed and name."""
    steps = len(x)
    projection: dict[str, Array] = {}  # filled on first use, since `total` does not need it

    def given(rows: Rows, outcome: int | slice) -> Conditional:
        projection.update(projection or errors.project(batch, steps, memory))
        part, own = take(batch, rows), None if memory is None else memory[:, rows]
        known = {name: values[rows][:, outcome] for name, values in projection.items()}
        location = part["coef"] @ x[outcome].T
        marginals = errors.conditional(part | known, location)
        if location.ndim == 1:
            return marginals
        return ConditionalPaths(
            marginals, lambda rng: location + errors.simulate(part, steps, own, rng)[:, outcome]
        )

    def summed() -> Conditional:
        rng = np.random.default_rng(like.seed)
        return errors.total(batch, batch["coef"] @ x.T, memory, rng)

    axes = Axes((index,) if steps > 1 else ())
    return Forecast(given, like.sampling, axes, like.seed, like.name, like.mgf_note, summed=summed)


def _part(whole: Conditional, rows: Rows, as_column: bool) -> Conditional:
    """Some draws of a scalar outcome, whose every array has draws on its last axis."""
    where = (..., rows, None) if as_column else (..., rows)
    if isinstance(whole, ConditionalMixture):
        parts = ConditionalNormal(whole.parts.location[where], whole.parts.scale[where])
        return ConditionalMixture(whole.weights[where], parts)
    return replace(whole, **{name: values[where] for name, values in vars(whole).items()})  # type: ignore[type-var]
