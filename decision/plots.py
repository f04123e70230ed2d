"""Pictures of a decision."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns

from decision import display
from decision.actions import Choices
from decision.optimisers.near_best import near_best
from decision.result import Decision
from posteriors.arrays import Array

_MOST_PANELS = 6
_MOST_ROWS = 40
_CURVE, _ACTION, _GOOD = "#1f5f9f", "#c8431f", "#4a9a58"


def plot_decision(result: Decision) -> Any:
    """The risk curve for each part of the action; or the options, or many actions, in rows."""
    problem = result.problem
    size = problem.axes.size
    with sns.axes_style("whitegrid"), plt.rc_context({"text.parse_math": False}):
        if isinstance(problem.actions, Choices) and not problem.separate:
            figure = _options(result)
        elif size > _MOST_PANELS or problem.actions.coupled or isinstance(problem.actions, Choices):
            figure = _actions(result)
        else:
            figure = _curves(result)
        figure.suptitle(display.title(result), wrap=True)
    return figure


def _curves(result: Decision) -> Any:
    problem, size = result.problem, len(result.x)
    columns = min(size, 3 if size != 4 else 2)
    rows = -(-size // columns)
    inches = (7, 4.4) if size == 1 else (3.8 * columns, 3.2 * rows + 0.6)
    figure, grid = plt.subplots(rows, columns, figsize=inches, squeeze=False, layout="constrained")
    spans = _spans(result)
    good = np.reshape(result.near_best(), (2, -1)).T
    errors = np.reshape(result.interval(), (2, -1)).T
    for position, (ax, name) in enumerate(
        zip(grid.flat, problem.axes.names("action"), strict=False)
    ):
        xs, risks, margins = _curve(result, position, spans[position])
        style = "-" if problem.actions.continuous else ".-"
        ax.plot(xs, risks, style, color=_CURVE, label="Simulated")
        ax.fill_between(
            xs,
            risks - margins,
            risks + margins,
            color=_CURVE,
            alpha=0.2,
            lw=0,
            label="2 paired NSEs",
        )
        shaded = np.clip(good[position], xs[0], xs[-1])
        ax.axvspan(*shaded, color=_GOOD, alpha=0.15, lw=0, label="Within 1% of best")
        if result.reliable:
            ax.axvspan(*errors[position], color=_ACTION, alpha=0.3, lw=0, label="95% interval")
        ax.axvline(result.x[position], color=_ACTION, label="Bayes action")
        ax.set(xlabel=name[0].upper() + name[1:], ylabel=_measure(result))
    for ax in grid.flat[size:]:
        ax.remove()
    handles, labels = grid.flat[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=5, frameon=False, fontsize=8)
    return figure


def _spans(result: Decision) -> Array:
    """A range for each coordinate: all of it if that is modest, or else where the risk is low."""
    problem = result.problem
    risks = np.array([abs(solution.risk.value) for solution in result.solutions])
    limits = np.array([solution.risk.value for solution in result.solutions]) + 0.25 * risks
    steps = result.steps()
    ends = near_best(problem, result.x, limits, steps)
    reach = np.abs(ends - result.x[:, None])
    reach = np.where(np.isfinite(reach), reach, 0).max(axis=1)
    reach = np.maximum(reach, 4 * steps)
    low, high = problem.actions.low, problem.actions.high
    reach = np.where(high - low < 8 * reach, np.inf, reach)
    return np.c_[np.maximum(result.x - reach, low), np.minimum(result.x + reach, high)]


def _curve(result: Decision, position: int, span: Array) -> tuple[Array, Array, Array]:
    problem = result.problem
    xs = np.append(np.linspace(span[0], span[1], 61), result.x[position])
    xs = np.unique(xs if problem.actions.continuous else np.rint(xs))
    own = position if problem.separate else 0
    gaps = []
    for value in xs:
        x = result.x.copy()
        x[position] = value
        gaps.append(problem.differences(x, result.x)[own])
    risks = result.sign * (result.solutions[own].risk.value + np.array([gap.value for gap in gaps]))
    margins = np.array([2 * gap.nse for gap in gaps])
    risks, margins = (np.where(np.isfinite(each), each, np.nan) for each in (risks, margins))
    return xs, risks, margins


def _options(result: Decision) -> Any:
    assert result.table is not None
    table = result.table.head(_MOST_ROWS)
    figure, ax = _rows([*map(str, table.index)], table["regret"], 1.96 * table["regret_nse"])
    ax.plot(0, 0, "o", color=_ACTION, zorder=3)
    ax.set_xlabel("Expected cost over the best option, with 95% interval")
    return figure


def _actions(result: Decision) -> Any:
    frame = result.to_frame()
    actions = result.problem.actions
    if actions.coupled and len(frame) > _MOST_ROWS:  # of many shares, the large ones matter
        frame = frame.sort_values("action", key=abs, ascending=False).head(_MOST_ROWS)
    if len(frame) > _MOST_ROWS or (isinstance(actions, Choices) and not actions.numeric):
        figure, ax = plt.subplots(figsize=(7, 4.4), layout="constrained")
        values = frame["action"].to_numpy()
        if not isinstance(actions, Choices) and values.max() > 50 * np.median(values) > 0:
            ax.set_xscale("symlog", linthresh=np.abs(values[values != 0]).min())
            ax.xaxis.set_major_formatter("{x:,g}")
        sns.histplot(x=values, color=_CURVE, ax=ax)
        ax.set(xlabel="Action", ylabel="Number")
        return figure
    figure, ax = _rows([*map(str, frame.index)], frame["action"], 1.96 * frame["nse"])
    ax.set_xlabel("Action, with 95% interval")
    return figure


def _rows(labels: list[str], values: Any, margins: Any) -> tuple[Any, Any]:
    figure, ax = plt.subplots(figsize=(7, 1.6 + 0.25 * len(labels)), layout="constrained")
    margins = np.where(np.isfinite(margins), margins, 0)
    ax.errorbar(values, range(len(labels)), xerr=margins, fmt="o", color=_CURVE, capsize=3)
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    return figure, ax


def _measure(result: Decision) -> str:
    return "Expected utility" if result.problem.loss.maximised else "Risk"
