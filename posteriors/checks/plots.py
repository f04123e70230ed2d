"""Plots of predictive checks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

_MOST_PANELS = 24
_OBSERVED = "#c0392b"


def plot_singly(simulated: pd.DataFrame, observed: pd.Series, kind: str) -> Any:
    """A histogram for each column, with a line at its observed value."""
    import seaborn as sns

    figure, panels = _lay_out(simulated.shape[1], kind, height=1.9)
    for axes, (name, column) in zip(panels, simulated.items(), strict=False):
        shown = column[_in_view(column)]
        steps = bool((shown % 1 == 0).all() and shown.max() - shown.min() < 60)
        sns.histplot(x=shown, bins=30, discrete=steps, element="step", ax=axes)
        axes.axvline(observed[name], color=_OBSERVED)
        axes.set(xlabel="", ylabel="", yticks=[])
        axes.set_title(name, size="medium", parse_math=False)
        axes.locator_params("x", nbins=5)
    return figure


def plot_in_pairs(
    simulated: pd.DataFrame, observed: pd.Series, pairs: Sequence[Sequence[str]], kind: str
) -> Any:
    """A scatter for each pair of columns, with lines that cross at the observed values."""
    import seaborn as sns

    figure, panels = _lay_out(len(pairs), kind, height=2.8)
    for axes, (first, second) in zip(panels, pairs, strict=False):
        shown = simulated[_in_view(simulated[first]) & _in_view(simulated[second])]
        sns.scatterplot(x=shown[first], y=shown[second], s=8, alpha=0.4, linewidth=0, ax=axes)
        axes.axvline(observed[first], color=_OBSERVED, linewidth=1)
        axes.axhline(observed[second], color=_OBSERVED, linewidth=1)
        axes.set_xlabel(first, parse_math=False)
        axes.set_ylabel(second, parse_math=False)
        axes.locator_params(nbins=5)
    return figure


def _in_view(column: pd.Series) -> pd.Series:
    """Leave out values so far from the rest that they would squash them into one bar."""
    finite = column[np.isfinite(column)]
    low, high = finite.quantile([0.1, 0.9])
    reach = 4 * (high - low) or np.inf
    return np.isfinite(column) & column.between(low - reach, high + reach)


def _lay_out(total: int, kind: str, height: float) -> tuple[Any, list[Any]]:
    import matplotlib.pyplot as plt
    import seaborn as sns

    count = min(total, _MOST_PANELS)
    columns = 1 if count == 1 else 2 if count in (2, 4) else 3
    rows = -(-count // columns)
    figure = plt.figure(figsize=(2 + 2.6 * columns, 0.6 + height * rows), layout="constrained")
    panels = [figure.add_subplot(rows, columns, position + 1) for position in range(count)]
    part = f" (the first {count} of {total:,})" if count < total else ""
    figure.suptitle(f"{kind.capitalize()} predictive distributions; observed in red{part}")
    sns.despine(figure)
    return figure, panels
