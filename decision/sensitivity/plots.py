"""Pictures of how a decision moves."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from decision.actions import Choices
from decision.information.plots import curves
from decision.sensitivity.alternatives import Alternatives
from decision.sensitivity.sweeps import Sweep
from posteriors import Estimate

_MOST_LINES = 10


def plot_sweep(result: Sweep) -> Any:
    """A numeric action against the value; for listed options, what each costs over the best."""
    problem = next(iter(result.decisions.values())).problem
    listed = isinstance(problem.actions, Choices) and not problem.separate
    found = _regrets(result) if listed else _actions(result)
    with sns.axes_style("whitegrid"), plt.rc_context({"text.parse_math": False}):
        figure, ax = plt.subplots(figsize=(7, 4.4), layout="constrained")
        lines = curves(ax, found, sns.color_palette("colorblind", found.value.shape[1]))
        plt.setp(lines, marker=".")
        if len(lines) > 1:
            ax.legend(lines, map(str, found.value), frameon=False)
        if result.declined:
            values = list(result.declined)
            marks = ax.plot(values, [0.03] * len(values), "kx", transform=ax.get_xaxis_transform())
            figure.legend(marks, ["Too far to reweight"], loc="outside lower center", frameon=False)
        what = "Expected cost over the best option" if listed else "Bayes action"
        ax.set(xlabel=result.name, ylabel=f"{what}, with 2 NSEs")
        if result.logarithmic:
            ax.set_xscale("log")
            ax.xaxis.set_major_formatter("{x:g}")
    return figure


def _actions(result: Sweep) -> Estimate:
    frames = {at: each.to_frame().head(_MOST_LINES) for at, each in result.decisions.items()}
    return _gathered(result, frames, "action", "nse")


def _regrets(result: Sweep) -> Estimate:
    tables: dict[Any, Any] = {at: each.table for at, each in result.decisions.items()}
    ranks = pd.DataFrame({at: table["regret"].rank() for at, table in tables.items()})
    shown = ranks.min(axis=1).sort_values(kind="stable").index[:_MOST_LINES]
    return _gathered(
        result, {at: t.reindex(shown) for at, t in tables.items()}, "regret", "regret_nse"
    )


def _gathered(result: Sweep, frames: dict[Any, pd.DataFrame], value: str, nse: str) -> Estimate:
    order = sorted(result.values) if np.array(result.values).dtype.kind in "iuf" else result.values
    tables = (
        pd.DataFrame({at: frame[column] for at, frame in frames.items()}).T.reindex(order)
        for column in (value, nse)
    )
    return Estimate(*(table.astype(float) for table in tables))


def plot_regrets(result: Alternatives) -> Any:
    """What each case's action costs under each case."""
    regrets = result.regrets.value
    with plt.rc_context({"text.parse_math": False}):
        inches = (2.5 + 1.0 * len(regrets), 1.6 + 0.55 * len(regrets))
        figure, ax = plt.subplots(figsize=inches, layout="constrained")
        sns.heatmap(regrets, annot=True, fmt=".3g", cmap="Reds", cbar=False, linewidths=1, ax=ax)
        ax.set(
            xlabel="If this is right", ylabel="Action taken", title="Expected cost over the best"
        )
        ax.tick_params(axis="y", rotation=0)
    return figure
