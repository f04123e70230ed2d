"""Trace and density plots of draws, with a panel for each element and a colour for each chain."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from posteriors.arrays import Array
from posteriors.draws import Draws

_MOST_PANELS = 24
_MOST_POINTS = 4000  # for each chain; the eye gains nothing from more
_MOST_LEVELS = 30  # a variable with no more distinct values than this is drawn as bars


def plot_trace(draws: Draws, names: str | Sequence[str] | None = None) -> Any:
    """Plot each chain's draws in the order made, and return the matplotlib Figure."""
    figure, panels = _lay_out(draws, names)
    order = np.arange(0, draws.n_draws, -(-draws.n_draws // _MOST_POINTS))
    for axes, chains in panels:
        for chain, colour in zip(chains, _colours(len(chains)), strict=True):
            axes.plot(order + 1, chain[order], color=colour, linewidth=0.5, alpha=0.7)
        axes.margins(x=0)
    figure.supxlabel("Draw" if draws.weights is None else "Draw (weights not shown)", size="medium")
    return figure


def plot_density(draws: Draws, names: str | Sequence[str] | None = None) -> Any:
    """Plot the distribution within each chain, using any weights, and return the Figure."""
    import seaborn as sns

    if draws.weights is not None or draws.n_draws > _MOST_POINTS:
        draws = draws.resample(draws.n_chains * min(draws.n_draws, _MOST_POINTS), rng=0)
    figure, panels = _lay_out(draws, names)
    for axes, chains in panels:
        if len(np.unique(chains)) <= _MOST_LEVELS:
            levels, counts = np.unique(chains, return_counts=True)
            axes.vlines(levels, 0, counts / chains.size, color=_colours(1), linewidth=4)
            axes.set(ylabel="Probability", ylim=(0, None))
            continue
        # A few far draws would otherwise set both the bandwidth and the width of the panel.
        low, high = np.nanquantile(chains, [0.25, 0.75])
        reach = 6 * (high - low) or np.inf
        for chain, colour in zip(chains, _colours(len(chains)), strict=True):
            shown = chain[(chain > low - reach) & (chain < high + reach)]
            sns.kdeplot(x=shown, ax=axes, color=colour, cut=0, linewidth=1, warn_singular=False)
        axes.set(yticks=[], ylabel="")
    return figure


def _colours(count: int) -> list[Any]:
    import seaborn as sns

    return sns.color_palette("colorblind", count)


def _elements(draws: Draws) -> Iterator[tuple[str, Array]]:
    for name, variable in draws.contents.variables.items():
        yield from zip(variable.axes.names(name), variable.columns(), strict=True)


def _lay_out(
    draws: Draws, names: str | Sequence[str] | None
) -> tuple[Any, list[tuple[Any, Array]]]:
    """A figure, and its titled panels, each with an element's values as (chain, draw)."""
    import matplotlib.pyplot as plt
    import seaborn as sns

    chosen = draws if names is None else draws[names]
    total = sum(variable.axes.size for variable in chosen.contents.variables.values())
    count = min(total, _MOST_PANELS)
    columns = 1 if count == 1 else 2 if count <= 4 else 3
    rows = -(-count // columns)
    figure = plt.figure(figsize=(2 + 3 * columns, 0.8 + 1.8 * rows), layout="constrained")
    panels = []
    for position, (name, values) in enumerate(islice(_elements(chosen), count), 1):
        axes = figure.add_subplot(rows, columns, position)
        axes.set_title(name, size="medium", parse_math=False)
        panels.append((axes, values.reshape(draws.n_chains, -1)))
    if count < total:
        figure.suptitle(f"The first {count} of {total:,} elements; name others to see them")
    sns.despine(figure)
    return figure, panels
