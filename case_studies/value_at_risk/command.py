"""``bayesdecide study value-at-risk``."""

import math
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from case_studies.value_at_risk.backtest import YEAR
from case_studies.value_at_risk.market import Market, day, read_market, sp500
from case_studies.value_at_risk.setting import Setting
from case_studies.value_at_risk.study import value_at_risk_report
from decision import Report
from decision.cli import scheduler_option, study_command, table_options
from posteriors import InputError

_CRISIS = datetime(2007, 1, 1), datetime(2009, 12, 31)
_FEWEST_TESTED = 20


def _holdings(
    ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]
) -> dict[str, float]:
    holdings = {}
    for text in texts:
        name, _, amount = text.rpartition("=")
        try:
            holdings[name] = float(amount)
        except ValueError:
            name = ""
        if not name or not math.isfinite(holdings[name]):
            raise click.BadParameter(f"write NAME=AMOUNT, as in AAPL=250000, not {text!r}.")
    if len(holdings) < len(texts):
        raise click.BadParameter("give each asset once.")
    return holdings


def _level(ctx: click.Context, param: click.Parameter, level: float) -> float:
    if not 0.9 <= level <= 0.9999:
        raise click.BadParameter("give 0.9 to 0.9999; for the worst 1% of days, pass 0.99.")
    return level


@study_command
@click.option(
    "--data",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Your own daily prices or returns, with a column of dates.",
)
@click.option(
    "--kind",
    type=click.Choice(["prices", "returns", "log-returns"]),
    help="What the file holds.  [default: prices, unless the column's name says returns]",
)
@click.option("--percent", is_flag=True, help="The returns are percentages.")
@click.option("--column", "columns", multiple=True, metavar="NAME", help="An asset. Repeatable.")
@click.option(
    "--holding",
    "holdings",
    multiple=True,
    callback=_holdings,
    metavar="NAME=AMOUNT",
    help="An asset and the money held in it. Repeatable.",
)
@click.option(
    "--value",
    type=click.FloatRange(0, 1e15, min_open=True),
    metavar="AMOUNT",
    help="The money held, in equal parts.  [default: 1000000]",
)
@click.option(
    "--level", default=0.99, callback=_level, show_default=True, help="Of the figure to hold."
)
@click.option(
    "--backtest",
    "period",
    type=click.DateTime(["%Y-%m-%d"]),
    nargs=2,
    metavar="FROM TO",
    help="The days to test.  [default: 2007 to 2009; with --data, the last 750]",
)
@click.option(
    "--refit",
    type=click.IntRange(1),
    default=63,
    metavar="DAYS",
    show_default=True,
    help="How often the backtest fits again.",
)
@click.option("--book-prior", is_flag=True, help="Use the prior of Geweke's Example 7.3.2.")
@click.option("--draws", type=click.IntRange(400, 10**5), default=4000, show_default=True)
@scheduler_option
@table_options(dates=True)
def command(
    data: Path | None,
    kind: str | None,
    percent: bool,
    columns: tuple[str, ...],
    holdings: dict[str, float],
    value: float | None,
    level: float,
    period: tuple[datetime, datetime] | None,
    refit: int,
    book_prior: bool,
    draws: int,
    seed: int,
    reading: dict[str, Any],
) -> Report:
    """Find how much a holding could lose, and backtest that figure."""
    if holdings and (columns or value):
        raise click.UsageError(
            "--holding names the assets and their value; drop --column and --value."
        )
    if not data and (kind or percent or columns or holdings or reading):
        raise click.UsageError("Those options describe your own file; give it with --data.")
    value = value or 1e6
    market = (
        read_market(data, holdings, columns, value, kind, percent, reading)
        if data
        else sp500(value)
    )
    tested = _tested(market, period or (None if data else _CRISIS))
    return value_at_risk_report(Setting(market, level, tested, refit, book_prior, draws, seed))


def _tested(market: Market, period: tuple[datetime, datetime] | None) -> range:
    dates = market.days.index
    if period is None:
        return range(max(len(dates) - 3 * YEAR, len(dates) // 2, YEAR), len(dates))
    tested = range(dates.searchsorted(period[0]), dates.searchsorted(period[1], "right"))
    if tested.start < YEAR or len(tested) < _FEWEST_TESTED:
        raise InputError(
            f"a backtest needs {YEAR} days before it and at least {_FEWEST_TESTED} within it; "
            f"choose --backtest dates from {day(dates[YEAR])} to {day(dates[-1])}"
        )
    return tested
