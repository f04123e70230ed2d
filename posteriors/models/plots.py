"""Plots that several models share: intervals side by side, bars, and a shaded matrix."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.errors import require_probability

_MOST_PANELS, _MOST_LABELS, _MOST_ANNOTATED = 12, 40, 12


def plot_intervals(
    panels: Mapping[str, Mapping[Any, Array]], weights: Array | None, level: float
) -> Any:
    """Plot the median and central interval of labelled draws, in a panel for each title."""
    import matplotlib.pyplot as plt
    import seaborn as sns

    require_probability("level", level)
    shown = list(panels.items())[:_MOST_PANELS]
    columns = min(len(shown), 3)
    rows, tallest = -(-len(shown) // columns), max(len(series) for _, series in shown)
    size = 2.5 + 3 * columns, rows * (1.3 + 0.22 * min(tallest, _MOST_LABELS))
    figure = plt.figure(figsize=size, layout="constrained")
    colour, tails = sns.color_palette("colorblind")[0], [(1 - level) / 2, 0.5, (1 + level) / 2]
    for position, (title, series) in enumerate(shown, 1):
        axes, at = figure.add_subplot(rows, columns, position), np.arange(len(series))
        low, middle, high = np.transpose(
            [np.quantile(v, tails, method="inverted_cdf", weights=weights) for v in series.values()]
        )
        few = len(series) <= _MOST_LABELS
        axes.hlines(at, low, high, color=colour, linewidth=2 if few else 0.6, alpha=0.6)
        axes.plot(middle, at, "o", color=colour, markersize=5 if few else 1.5)
        axes.set_yticks(at if few else [], [*map(str, series)] if few else [], parse_math=False)
        axes.set_ylim(len(series) - 0.4, -0.6)
        axes.set_title(title, size="medium", parse_math=False)
    figure.supxlabel(f"Posterior median and {100 * level:g}% interval", size="medium")
    if len(shown) < len(panels):
        figure.suptitle(f"The first {len(shown)} of {len(panels)} terms")
    sns.despine(figure)
    return figure


def plot_inclusion(chances: pd.Series) -> Any:
    """Plot a bar for each of the most probable terms."""
    import matplotlib.pyplot as plt
    import seaborn as sns

    shown = chances.sort_values(ascending=False, kind="stable")[:_MOST_LABELS]
    figure, axes = plt.subplots(figsize=(6.5, 1.2 + 0.24 * len(shown)), layout="constrained")
    axes.barh(range(len(shown)), shown, color=sns.color_palette("colorblind")[0])
    axes.set_yticks(range(len(shown)), list(shown.index), parse_math=False)
    axes.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6), xlabel="Probability of being in the model")
    if len(shown) < len(chances):
        axes.set_title(f"The {len(shown)} most probable of {len(chances):,} terms", size="medium")
    sns.despine(figure)
    return figure


def plot_matrix(values: Array, labels: Sequence[Any], title: str, lowest: float = 0.0) -> Any:
    """Shade a square matrix whose entries lie between `lowest` and 1."""
    import matplotlib.pyplot as plt
    import seaborn as sns

    side = min(3.2 + 0.45 * len(values), 10)
    figure, axes = plt.subplots(figsize=(side + 1, side), layout="constrained")
    shades = {"vmin": lowest, "vmax": 1, "cmap": "vlag" if lowest < 0 else "Blues"}
    annotated = len(values) <= _MOST_ANNOTATED
    sns.heatmap(values, annot=annotated, fmt=".2f", annot_kws={"size": "small"}, ax=axes, **shades)
    step = len(values) // _MOST_LABELS + 1
    at, texts = np.arange(0.5, len(values), step), [*map(str, labels)][::step]
    axes.set_xticks(at, texts, rotation=45, ha="right", rotation_mode="anchor", parse_math=False)
    axes.set_yticks(at, texts, rotation=0, parse_math=False)
    axes.set_title(title, size="medium")
    return figure
