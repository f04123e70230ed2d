"""Plots that set the two approaches side by side."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from posteriors import Draws, InputError
from posteriors.errors import match_name

_MOST_TERMS = 60


def _text(label: Any) -> str:
    """A label that matplotlib will not read as mathematics."""
    return str(label).replace("$", r"\$")


def plot_comparison(table: pd.DataFrame) -> Any:
    """A forest plot of what `compare` gave, with each term on its own scale; gives the Figure."""
    import matplotlib.pyplot as plt

    if not isinstance(table, pd.DataFrame) or "classical_low" not in table:
        raise InputError("plot_comparison takes the table that compare gives")
    if not 0 < len(table) <= _MOST_TERMS:
        raise InputError(f"plot from 1 to {_MOST_TERMS} terms; pick them with table.loc[...]")
    size = 6.4, 0.7 + 0.55 * len(table)
    figure, axes = plt.subplots(len(table), squeeze=False, figsize=size, layout="constrained")
    kinds = {"classical": table.attrs.get("method", "classical"), "posterior": "posterior mean"}
    for ax, (term, row) in zip(axes.flat, table.iterrows(), strict=True):
        for at, (kind, label) in enumerate(kinds.items()):
            centre = row["classical" if kind == "classical" else "posterior_mean"]
            ax.plot(
                row[[f"{kind}_low", f"{kind}_high"]].astype(float), [at, at], color=f"C{1 - at}"
            )
            ax.plot(centre, at, "so"[at], color=f"C{1 - at}", ms=5, label=label)
            if math.isnan(centre):
                where = ax.get_yaxis_transform()
                ax.text(0.5, at, "none", color=f"C{1 - at}", va="center", transform=where, size=8)
        low, high = ax.get_xlim()
        ax.axvline(0, color="grey", lw=0.8, zorder=0)
        ax.set(xlim=(low, high), ylim=(1.8, -0.8), yticks=[0.5], yticklabels=[_text(term)])
        ax.tick_params("x", labelsize=8)
        ax.tick_params("y", length=0)
        ax.spines[["top", "left", "right"]].set_visible(False)
    title = f"{100 * table.attrs['level']:g}% intervals" if "level" in table.attrs else None
    entries = axes[0, 0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=2, frameon=False, title=title)
    return figure


def plot_risk(table: pd.DataFrame, figures: Sequence[str], level: float) -> Any:
    """See `RiskFunction.plot`."""
    import matplotlib.pyplot as plt

    offered = [name for name in table if f"{name}_nse" in table]
    wanted = [figures] if isinstance(figures, str) else figures
    names = [match_name(n, offered, "figure") for n in wanted if n != "bias" or n in offered]
    names = [name for name in names if table[name].notna().any()] or ["risk"]
    size = 0.6 + 3.6 * len(names), 3.6
    figure, axes = plt.subplots(1, len(names), squeeze=False, figsize=size, layout="constrained")
    for ax, name in zip(axes.flat, names, strict=True):
        for rule, rows in table.groupby("rule", sort=False):
            truths = rows.index.droplevel("rule")
            numeric = truths.nlevels == 1 and truths.dtype.kind in "iuf"
            rows = rows.iloc[truths.argsort()] if numeric else rows
            x = truths.sort_values() if numeric else [*map(_text, truths)]
            value, margin = rows[name], 2 * rows[f"{name}_nse"].replace(np.inf, np.nan)
            (line,) = ax.plot(x, value, "o-", ms=3 * (len(rows) < 15), label=_text(rule))
            ax.fill_between(
                x, value - margin, value + margin, color=line.get_color(), alpha=0.2, lw=0
            )
        if name in ("bias", "coverage"):
            ax.axhline(level if name == "coverage" else 0, color="grey", lw=0.8, zorder=0)
        ax.set(xlabel=_text(", ".join(map(str, truths.names))), ylabel=name.capitalize())
    entries = axes[0, 0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=1 + len(names), frameon=False)
    return figure


def plot_approach(name: str, panels: Mapping[int, tuple[Draws, float, float]]) -> Any:
    """For each sample size, the draws beside a normal with that mean and sd, if it exists."""
    import matplotlib.pyplot as plt
    import seaborn as sns

    size = 0.6 + 2.7 * len(panels), 3.2
    figure, axes = plt.subplots(1, len(panels), squeeze=False, figsize=size, layout="constrained")
    for ax, (count, (draws, mean, sd)) in zip(axes.flat, panels.items(), strict=True):
        values = np.sort(draws.resample(rng=0).values)
        low, high = np.quantile(values, [0.002, 0.998])
        shown = values[(low <= values) & (values <= high)]
        sns.histplot(x=shown, bins=40, stat="density", element="step", label="posterior", ax=ax)
        verdict = "no normal approximation"
        if sd > 0:
            z = np.linspace(-3.5, 3.5, 200)
            heights = np.exp(-z * z / 2) / (sd * math.sqrt(2 * math.pi))
            ax.plot(mean + sd * z, heights, color="C1", label="normal approximation")
            gaps = ndtr((values - mean) / sd) - (np.arange(len(values)) + 0.5) / len(values)
            verdict = f"largest gap {abs(gaps).max():.2f}"
        ax.set(xlabel=_text(name), ylabel="", yticks=[])
        ax.set_title(f"n = {count:,}: {verdict}", size=10)
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
    )
    return figure
