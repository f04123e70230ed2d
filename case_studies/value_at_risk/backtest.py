"""Each method's forecasts for past days, made from the days before them alone."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtri, stdtrit

from case_studies.value_at_risk.market import day
from case_studies.value_at_risk.setting import COLOURS, MARKOV, MODELS, Setting, model, percent
from decision import Section, backtest, value_at_risk
from posteriors import Draws
from posteriors.parallel import Progress, run_jobs

YEAR = 250
HISTORICAL, PLUG_IN, GARCH = "Historical simulation", "Plug-in normal", "GARCH-t"
_DRAWS = 250  # in each of four chains: an NSE well under 1% of a forecast


def past_forecasts(setting: Setting) -> pd.DataFrame:
    """Value at risk as a log return, labelled by the day that it is for, by level and method."""
    days, tested = setting.market.days, setting.tested
    job = partial(_window, setting.levels, setting.book_prior, setting.seed)
    starts = tested[:: setting.refit]
    windows = [(days.iloc[: min(start + setting.refit, tested.stop)], start) for start in starts]
    with Progress(len(windows), "Backtesting") as progress:
        return pd.concat(run_jobs(job, windows, progress=progress, processes=True))


def _window(
    levels: list[float], book_prior: bool, seed: int, window: tuple[pd.DataFrame, int]
) -> pd.DataFrame:
    """Fit to the days before `start`, prior included, then forecast each later day in turn."""
    days, start = window
    returns, columns = days["log_return"].to_numpy(), {}
    for name in MODELS:
        rng = np.random.default_rng([seed, start])
        fit = model(name, days.iloc[:start], book_prior).sample(_DRAWS, rng=rng, n_jobs=1)
        forecasts = [forecast for _, forecast in fit.forecasts(days)]
        for level in levels:
            columns[level, name] = [
                value_at_risk(log_returns=f, level=level).value for f in forecasts
            ]
    for (level, name), var in rival_forecasts(returns, start, levels).items():
        columns[level, name] = var[:-1]
    return pd.DataFrame(columns, days.index[start:])


def rival_forecasts(returns: Any, start: int, levels: list[float]) -> dict[tuple[float, str], Any]:
    """The other methods' forecasts for each day from `start`, and for the day after the last."""
    years = sliding_window_view(returns[start - YEAR :], YEAR)
    centre, spreads, df = _garch(returns, start)
    columns = {}
    for level in levels:
        columns[level, HISTORICAL] = np.quantile(-years, level, axis=1, method="inverted_cdf")
        columns[level, PLUG_IN] = ndtri(level) * years.std(axis=1, ddof=1) - years.mean(axis=1)
        columns[level, GARCH] = stdtrit(df, level) * (1 - 2 / df) ** 0.5 * spreads - centre
    return columns


def _garch(returns: Any, start: int) -> tuple[float, Any, float]:
    """GARCH(1, 1): the mean, each later day's standard deviation, and the degrees of freedom."""
    from arch import arch_model

    unit = returns[:start].std()
    past = arch_model(returns[:start] / unit, dist="t", rescale=False)
    fit = past.fit(disp="off", show_warning=False)
    mean, floor, shock, memory, df = fit.params
    # The recursion is run here because arch bounds its variances using the whole sample.
    variances = [fit.conditional_volatility[-1] ** 2]
    for each in returns[start - 1 :] / unit:
        variances.append(floor + shock * (each - mean) ** 2 + memory * variances[-1])
    return mean * unit, np.sqrt(variances[1:]) * unit, df


def scores(setting: Setting, forecasts: pd.DataFrame) -> pd.DataFrame:
    """The tests of each method, best first at each level. Losses are in basis points."""
    returns, rows = setting.market.days["log_return"], []
    for level in setting.levels:
        tests = {
            name: backtest(var, log_returns=returns, level=level)
            for name, var in forecasts[level].items()
        }
        ranked = sorted(tests, key=lambda name: tests[name].mean_loss)
        for name in ranked:
            test = tests[name]
            behind = 1e4 * (test.scores - tests[ranked[0]].scores).to_numpy()
            rows.append(
                {
                    "level": percent(level),
                    "method": name,
                    "exceptions": test.exceptions,
                    "kupiec_p": test.kupiec.pvalue,
                    "christoffersen_p": test.christoffersen.pvalue,
                    "zone": test.zone,
                    "loss": 1e4 * test.mean_loss,
                    "behind_se": Draws(behind).sampling.nse(behind),
                }
            )
    return pd.DataFrame(rows)


def verdict(table: pd.DataFrame, level: float) -> str:
    """Who had the least loss at this level, and whether luck could explain it."""
    own = table[table["level"] == percent(level)]
    best, others = own.iloc[0], own.iloc[1:]
    close = others[others["loss"] - best["loss"] < 2 * others["behind_se"]]["method"]
    lead = "by over two standard errors"
    if len(close):
        lead = f"though its lead is under two standard errors against {', '.join(close)}"
    return (
        f"At {percent(level)}, {best['method']} had the least lin-lin loss, {lead}. It had "
        f"{best['exceptions']} exceptions, in Basel's {best['zone']} zone."
    )


def backtest_sections(
    setting: Setting, forecasts: pd.DataFrame, table: pd.DataFrame
) -> list[Section]:
    """The tests, and the forecasts day by day."""
    count, returns = len(forecasts), setting.market.days["log_return"][forecasts.index]
    expected = " and ".join(f"{count * (1 - q):.1f} at {percent(q)}" for q in setting.levels)
    text = (
        f"One-day forecasts for the {count:,} days from {day(forecasts.index[0])} to "
        f"{day(forecasts.index[-1])} should have about this many exceptions: {expected}. The three "
        f"models and GARCH-t were fitted to all earlier days every {setting.refit} days; the other "
        f"two methods use the last {YEAR}. Loss is the mean lin-lin loss in basis points, and "
        "behind_se the standard error of its distance from the least."
    )
    text = "\n\n".join([text, " ".join(verdict(table, level) for level in setting.levels)])
    daily = pd.concat([returns, forecasts[setting.level]], axis=1)
    each = f"Each day's log return, and its {percent(setting.level)} forecasts from the day before."
    return [
        Section("backtest", "Backtest", text, table, lambda: _figure(daily, setting.level)),
        Section("forecasts", "Day by day", each, daily),
    ]


def _figure(daily: pd.DataFrame, level: float) -> Any:
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(9, 4.2), layout="constrained")
    losses = -100 * daily["log_return"]
    ax.plot(losses[losses > 0], ".", color="0.3", ms=3, label="Loss")
    colours = COLOURS | {HISTORICAL: "#d9a521", PLUG_IN: "#9467bd", GARCH: "#c8431f"}
    for name, colour in colours.items():
        ax.plot(100 * daily[name], color=colour, lw=1.3 if name == MARKOV else 0.9, label=name)
    ax.set(ylabel=f"Loss and {percent(level)} value at risk, % log return", ylim=(0, None))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure
