"""What the models make of all the days: regimes, tomorrow's density, and the risk by horizon."""

from typing import Any

import numpy as np
import pandas as pd

from case_studies.value_at_risk.market import day
from case_studies.value_at_risk.setting import COLOURS, MARKOV, STUDENT, Setting, money, percent
from decision import (
    LinLin,
    Section,
    bayes_action,
    classical_fit,
    expected_shortfall,
    plug_in,
    value_at_risk,
)

HORIZONS = range(1, 11)
_REGIMES = ["calm", "middling", "turbulent"]


def regimes_section(setting: Setting) -> Section:
    """The Markov mixture's states, and when each held."""
    fit, days = setting.fits[MARKOV], setting.market.days
    chances = fit.state_probabilities().set_axis(_REGIMES, axis=1)
    draws, table = fit.draws, pd.DataFrame(index=pd.Index(_REGIMES, name="regime"))
    columns = {
        "mean": draws.map(lambda p: 100 * (p["coef"] + p["state_mean"])),
        "sd": 100 * draws["state_sd"],
        "share": draws["state_probability"],
    }
    for column, values in columns.items():
        estimate = values.expectation()
        table[column], table[f"{column}_nse"] = np.asarray(estimate.value), np.asarray(estimate.nse)
    table["days_it_lasts"] = 1 / (1 - np.median(fit.draws["transition"].values, axis=0).diagonal())
    table["chance_now"] = chances.iloc[-1].round(3)
    now, df = chances.iloc[-1].idxmax(), setting.fits[STUDENT].draws["df"].expectation().value
    text = (
        f"The Markov mixture moves between three normal regimes, whose daily mean and sd are in "
        f"percent. On {day(days.index[-1])} the likeliest is the {now} one. The normal and "
        f"Student-t models treat every day alike; the latter has about {df:.1f} degrees of "
        "freedom."
    )
    return Section("regimes", "Regimes", text, table, lambda: _regimes_figure(days, chances))


def _regimes_figure(days: pd.DataFrame, chances: pd.DataFrame) -> Any:
    import matplotlib.pyplot as plt

    figure, (top, bottom) = plt.subplots(2, figsize=(9, 4.6), sharex=True, layout="constrained")
    top.plot(100 * days["log_return"], color="0.25", lw=0.5)
    top.set_ylabel("Log return, %")
    colours = ["#cfe3f3", "#f3cf8a", "#c8431f"]
    bottom.stackplot(chances.index, chances.T, labels=_REGIMES, colors=colours, lw=0)
    bottom.set(ylabel="Chance of each regime", ylim=(0, 1), xlim=chances.index[[0, -1]])
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def risk_table(setting: Setting) -> pd.DataFrame:
    """Value at risk and expected shortfall in money, by model, level and horizon."""
    value, rows = setting.market.value, []
    for name, fit in setting.fits.items():
        totals = {days: fit.forecast(days).total() for days in HORIZONS}
        for level in setting.levels:
            for days, total in totals.items():
                var = value_at_risk(log_returns=total, level=level, value=value)
                tail = expected_shortfall(log_returns=total, level=level, value=value)
                logged = -100 * np.log1p(-var.value / value), 100 * var.nse / (value - var.value)
                figures = var.value, var.nse, tail.value, tail.nse, *logged
                rows.append((name, percent(level), days, *figures))
    names = [name + end for name in ("var", "shortfall", "return_at_risk") for end in ("", "_nse")]
    return pd.DataFrame(rows, columns=["model", "level", "days", *names])


def risk_sections(setting: Setting, table: pd.DataFrame) -> list[Section]:
    """The shortest and longest horizons with tomorrow's densities, and then all of them."""
    ends = table[table["days"].isin([1, HORIZONS[-1]])].iloc[:, :-2].reset_index(drop=True)
    text = (
        f"On a holding of {money(setting.market.value)}, value at risk (var) at 99% is the loss "
        "that has a 1% chance of being exceeded, and shortfall is the mean loss when it is. Both "
        "allow for not knowing the parameters or the regime."
    )
    if not np.isfinite(table.filter(like="_nse")).all(axis=None):
        text += " Where an NSE is unknown the draws do not support one; pass more --draws."
    longer = "Return at risk is the same quantile as a summed log return, in percent."
    return [
        Section("risk", "The next day and the next ten", text, ends, lambda: _densities(setting)),
        Section("horizons", "Every horizon", longer, table, lambda: _horizons_figure(table)),
    ]


def _densities(setting: Setting) -> Any:
    import matplotlib.pyplot as plt

    forecasts = {name: fit.forecast(1) for name, fit in setting.fits.items()}
    reach = max(-forecast.quantile(0.002).value for forecast in forecasts.values())
    grid = np.linspace(-reach, reach, 161)
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    for name, forecast in forecasts.items():
        given = forecast.conditional(slice(None, None, forecast.sampling.size // 1000 + 1))
        density = [given.pdf(x).mean() / 100 for x in grid]
        for ax in axes:
            ax.plot(100 * grid, density, color=COLOURS[name], label=name)
            ax.set_xlabel("The next day's log return, %")
    axes[0].set_ylabel("Predictive density")
    axes[1].set(ylabel="The same on a log scale", yscale="log", ylim=(1e-6 / reach, None))
    axes[1].yaxis.set_major_formatter("{x:g}")
    axes[1].yaxis.set_minor_formatter("")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _horizons_figure(table: pd.DataFrame) -> Any:
    import matplotlib.pyplot as plt

    levels = table["level"].unique()
    figure, axes = plt.subplots(1, len(levels), figsize=(9, 3.8), sharey=True, layout="constrained")
    for ax, level in zip(axes, levels, strict=True):
        for name, own in table[table["level"] == level].groupby("model", sort=False):
            ax.plot(own["days"], own["var"], color=COLOURS[name], label=name)
            ax.plot(own["days"], own["shortfall"], color=COLOURS[name], ls="--")
        ax.set(title=f"At {level}", xlabel="Days held", xticks=HORIZONS)
        ax.yaxis.set_major_formatter("{x:,.0f}")
    axes[0].set(ylabel="Value at risk; shortfall dashed", ylim=(0, None))
    axes[0].legend(frameon=False)
    return figure


def plug_in_section(setting: Setting) -> Section:
    """Tomorrow's figure beside the one that takes each model's estimates for the truth."""
    value, rows = setting.market.value, {}
    for name, fit in setting.fits.items():
        best = bayes_action(LinLin(q=1 - setting.level), fit.forecast(1))
        naive = plug_in(best, classical_fit(fit).forecast(1))
        cost = 100 * naive.cost / best.risk
        rows[name] = {
            "bayes": -value * np.expm1(best.action),
            "bayes_nse": value * np.exp(best.action) * best.nse,
            "plug_in": -value * np.expm1(naive.action),
            "extra_loss_percent": cost.value,
            "extra_loss_percent_nse": cost.nse,
        }
    table = pd.DataFrame(rows).T.rename_axis("model")
    text = (
        "Value at risk is the Bayes action for a lin-lin loss. Taking the classical estimates for "
        f"the truth moves the one-day {percent(setting.level)} figure by at most "
        f"{(table['plug_in'] / table['bayes'] - 1).abs().max():.1%} here, and adds at most "
        f"{table['extra_loss_percent'].max():.2g}% to the expected loss. The choice of model moves "
        f"it by {table['bayes'].max() / table['bayes'].min() - 1:.0%}."
    )
    return Section("plug_in", "The cost of plugging in", text, table)
