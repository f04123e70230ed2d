"""Pictures of costs and effects, and of a study's worth."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns

from decision.information.costs import CostEffectiveness
from decision.information.study import StudySize
from decision.problem import spread_rows
from posteriors import Estimate
from posteriors.arrays import Array

_CLOUD = 1000


def plot_costs(options: CostEffectiveness, price: float | None, prices: Array) -> Any:
    """The cost-effectiveness plane, the acceptability curves and the expected loss curves."""
    count = len(options.labels)
    colours = sns.color_palette("colorblind" if count <= 10 else "husl", count)
    with sns.axes_style("whitegrid"), plt.rc_context({"text.parse_math": False}):
        figure, (plane, chance, loss) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
        _plane(plane, options, colours, price)
        losses = options.expected_loss(prices)
        lines = curves(chance, options.acceptability(prices), colours)
        curves(loss, losses, colours)
        least = losses.value.min(axis=1)
        lines += loss.plot(prices, least, "k:", lw=2)
        chance.set(ylabel="Chance of turning out best", ylim=(-0.02, 1.02))
        loss.set(ylabel="Expected loss against hindsight", ylim=(0, 4 * least.max() or None))
        for ax in (chance, loss):
            ax.set_xlabel("Price of a unit of effect")
            ax.xaxis.set_major_formatter("{x:,.10g}")
            ax.locator_params(axis="x", nbins=5)
            if price is not None:
                ax.axvline(price, color="grey", ls="--", lw=1)
        names = [*map(str, options.labels), "Best option (EVPI)"]
        figure.legend(lines, names, loc="outside lower center", ncols=6, frameon=False)
    return figure


def curves(ax: Any, found: Estimate, colours: Any) -> list[Any]:
    """A line for each column of an estimate's tables, with a band of two NSEs."""
    lines, xs = [], found.value.index
    for (name, values), colour in zip(found.value.items(), colours, strict=True):
        margin = 2 * found.nse[name].replace(np.inf, np.nan)
        ax.fill_between(xs, values - margin, values + margin, color=colour, alpha=0.2, lw=0)
        lines += ax.plot(xs, values, color=colour)
    return lines


def _plane(ax: Any, options: CostEffectiveness, colours: Any, price: float | None) -> None:
    table, rows = options.table, spread_rows(options.sampling, _CLOUD)
    base = options.labels.index(table.index[0])
    for at, colour in enumerate(colours):
        effects, costs = (
            each[at, rows] - each[base, rows] for each in (options.effects, options.costs)
        )
        ax.scatter(effects, costs, s=6, color=colour, alpha=0.3, lw=0)
    means = (table[["effect", "cost"]] - table[["effect", "cost"]].iloc[0]).loc[options.labels]
    frontier = means[table["status"].loc[options.labels] == "efficient"].sort_values("cost")
    ax.plot(frontier["effect"], frontier["cost"], color="black", lw=1)
    ax.scatter(means["effect"], means["cost"], color=colours, edgecolor="black", zorder=3)
    if price is not None:
        ax.axline((0, 0), slope=price, color="grey", ls="--", lw=1)
    ax.set(xlabel=f"Effect over {table.index[0]}", ylabel=f"Cost over {table.index[0]}")
    ax.locator_params(axis="x", nbins=5)


def plot_study(result: StudySize) -> Any:
    """The net gain from each size of study."""
    table = result.table
    with sns.axes_style("whitegrid"):
        figure, ax = plt.subplots(figsize=(7, 4.4), layout="constrained")
        net = Estimate(table[["net_gain"]], table[["net_gain_nse"]].set_axis(["net_gain"], axis=1))
        curves(ax, net, ["C0"])[0].set_marker("o")
        ax.axhline(0, color="grey", lw=1)
        ax.axvline(result.size, color="C3")
        ax.set(xlabel="Size of study", ylabel="Expected net gain, with 2 NSEs")
        ax.yaxis.set_major_formatter("{x:,.10g}")
    return figure
