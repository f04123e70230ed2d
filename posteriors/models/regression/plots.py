"""The fitted curve of a regression."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.errors import InputError, match_name, require_probability
from posteriors.models.design import FormulaDesign
from posteriors.models.design.columns import is_numeric
from posteriors.models.regression.observed import Bracketed
from posteriors.models.regression.observed.categories import Categories

if TYPE_CHECKING:
    from posteriors.models.regression.fit import RegressionFit
    from posteriors.models.regression.model import Regression

_GRID, _MOST_DRAWS, _MOST_POINTS = 80, 4000, 3000


def plot_curve(fit: RegressionFit, variable: str | None, level: float) -> Any:
    """See `RegressionFit.plot_fit`."""
    import matplotlib.pyplot as plt
    import seaborn as sns

    require_probability("level", level)
    model, tails = fit.model, [(1 - level) / 2, (1 + level) / 2]
    columns = _covariates(model)
    name = _choose(columns, variable)
    grid = np.linspace(columns[name].min(), columns[name].max(), _GRID)
    typical = {n: c.median() if _is_continuous(c) else c.mode().iloc[0] for n, c in columns.items()}
    new = pd.DataFrame(typical, range(_GRID)).assign(**{name: grid})
    means, outcomes = _along(fit, new)

    figure, axes = plt.subplots(figsize=(7, 4.2), layout="constrained")
    colour, percent = sns.color_palette("colorblind")[0], f"{100 * level:g}%"
    shown = slice(None, None, len(model.x) // _MOST_POINTS + 1)
    axes.scatter(columns[name][shown], _outcomes(model)[shown], 9, "0.45", alpha=0.5, linewidths=0)
    bands = {f"{percent} for the mean": (means, 0.35)}
    if not isinstance(model.observed, Categories):
        bands[f"{percent} for a new outcome"] = (outcomes, 0.12)
    axes.plot(grid, means.mean(axis=0), color=colour, label="Posterior mean")
    for label, (values, alpha) in bands.items():
        ends = np.quantile(values, tails, axis=0)
        axes.fill_between(grid, *ends, color=colour, alpha=alpha, linewidth=0, label=label)
    axes.set_xlabel(name, parse_math=False)
    axes.set_ylabel(model.response, parse_math=False)
    if sum(column.nunique() > 1 for _, column in columns.items()) > 1:
        axes.set_title("Other covariates at their median or commonest value", size="medium")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    sns.despine(figure)
    return figure


def _covariates(model: Regression) -> pd.DataFrame:
    if isinstance(model.design, FormulaDesign):
        return model.design.inputs(model.frame)
    return pd.DataFrame(model.x, columns=list(model.terms))


def _is_continuous(column: pd.Series) -> bool:
    return is_numeric(column) and column.nunique() > 2


def _choose(columns: pd.DataFrame, variable: str | None) -> str:
    usable = [name for name, column in columns.items() if _is_continuous(column)]
    if not usable:
        raise InputError("a fitted curve needs a numeric covariate; try plot_density or plot_trace")
    return usable[0] if variable is None else match_name(variable, usable, "numeric covariate")


def _along(fit: RegressionFit, new: pd.DataFrame) -> tuple[Array, Array]:
    """The expected outcome and a simulated one, as (draws, grid)."""
    sampling, rng = fit.draws.sampling, np.random.default_rng(0)
    rows = rng.choice(sampling.size, _MOST_DRAWS, p=sampling.weights)
    by_row = any(np.ndim(x) or isinstance(x, str) for x in _limits(fit.model))
    predictive = fit.predictive(new, latent=by_row)
    # The same random numbers all along the grid keep the band smooth.
    outcomes = [
        predictive.given(rows, at).simulate(np.random.default_rng(1)) for at in range(_GRID)
    ]
    return predictive.conditional(rows).mean(), np.column_stack(outcomes)


def _limits(model: Regression) -> list[Any]:
    return [getattr(model.observed, side, None) for side in ("lower", "upper")]


def _outcomes(model: Regression) -> Array:
    if isinstance(model.observed, Categories):
        return model.observed.values[model.data]
    return model.rough.table[:, -1] if isinstance(model.observed, Bracketed) else model.data
