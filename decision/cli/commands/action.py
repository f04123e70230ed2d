"""``bayesdecide action``: from files of draws to the best action."""

import math
import re
from pathlib import Path
from typing import Any

import click
import pandas as pd

from decision import Choices, Decision, Integers, Interval, Simplex, bayes_action
from decision.actions import Actions
from decision.cli.constants import Constants
from decision.cli.losses import state
from decision.cli.options import (
    draws_options,
    json_option,
    plot_option,
    report_option,
    respelled,
    table_out_option,
)
from decision.cli.output import echo_json, save_plot
from decision.display import column_names
from posteriors import Draws, read_draws, write_table
from posteriors.errors import listing

_NUMBERS = re.compile(r"[-+.,\s]*[0-9][-+.,\s0-9eE]*")


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Let ``--choices`` take all the numbers that follow it, which click's options cannot."""
        joined: list[str] = []
        for word in args:
            if joined[-2:-1] == ["--choices"] and _NUMBERS.fullmatch(word):
                joined[-1] += f" {word}"
            else:
                joined.append(word)
        return super().parse_args(ctx, joined)


def _read_choices(ctx: click.Context, param: click.Parameter, text: str | None) -> Choices | None:
    if text is None:
        return None
    words = text.replace(",", " ").split()
    if any(re.match(r"0[0-9]", word) for word in words):
        raise click.BadParameter("write the numbers without thousands separators.")
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        raise click.BadParameter(f"give numbers, not {text!r}.") from None
    if not all(map(math.isfinite, numbers)):
        raise click.BadParameter("each must be a finite number.")
    return Choices([int(x) if x.is_integer() and abs(x) < 1e15 else x for x in numbers])


def _table(result: Decision, constants: Constants | None) -> pd.DataFrame:
    """A row for each decision or part of one, beside its row of the constants."""
    table, axes = result.to_frame().rename(columns=column_names(result)), result.problem.axes
    if not axes.indexes:
        return table.reset_index(drop=True)
    if constants is None:
        return table.rename_axis("element")
    known = constants.rows(axes)
    known = known.rename(columns={name: f"given_{name}" for name in table})
    return pd.concat([known, table.set_axis(known.index)], axis=1)


@click.command("action", cls=_Command)
@click.option("--var", "variable", metavar="NAME", help="The outcome: a variable or an element.")
@click.option("--loss", metavar="LOSS", help="A built-in loss, or an expression to minimise.")
@click.option("--utility", metavar="EXPRESSION", help="An expression to maximise instead.")
@click.option("--between", type=float, nargs=2, metavar="LO HI", help="Act within this range.")
@click.option("--integers", type=float, nargs=2, metavar="LO HI", help="Choose a whole number.")
@click.option("--choices", callback=_read_choices, metavar="A B ...", help="Choose one of these.")
@click.option("--simplex", is_flag=True, help="Choose shares of the outcomes that add up to 1.")
@click.option("--exact", is_flag=True, help="The rows are the whole distribution, not a sample.")
@click.option(
    "--constants",
    "constants_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table of costs or prices for the loss, whose first column names the elements.",
)
@table_out_option
@json_option
@plot_option
@report_option
@draws_options
def command(
    files: tuple[str, ...],
    variable: str | None,
    loss: str | None,
    utility: str | None,
    between: tuple[float, float] | None,
    integers: tuple[float, float] | None,
    choices: Choices | None,
    simplex: bool,
    exact: bool,
    constants_path: Path | None,
    out: Path | None,
    as_json: bool,
    plot: Path | None,
    report_path: Path | None,
    reading: dict[str, Any],
) -> None:
    """Find the action with the least expected loss.

    FILES are Stan CSV, ArviZ netCDF, CODA, or tables (CSV, TSV, Parquet, Excel); each adds its
    chains. The action comes with its numerical standard error (NSE). A vector gives one decision
    for each element.

    \b
    Built-in losses, which add and scale, are about the variable in --var:
      quadratic                 the mean
      absolute                  the median
      linlin(under=3, over=1)   costs for each unit short and over; or q=0.75
      linex(2)                  exponential on one side, linear on the other
      zero_one                  the mode; or zero_one(radius=0.5)
      threshold(target=a, penalty=100, cost=2*a, side=above)
      cvar(linear(-1), 0.95)    with --simplex, the portfolio with the least tail loss
      log_utility               also power_utility(3), exponential_utility(2), linear(-1)

    \b
    An expression uses the action a, the files' variables, and w for --var:
      operators   + - * / ^ < <= > >= == !=
      functions   abs sqrt exp log floor ceil min max where sum
      names       sigma, beta[2], theta[Choate], `any other name`

    \b
    For example:
      bayesdecide action fit-*.csv --var demand --loss "linlin(under=3, over=1)"
      bayesdecide action fit.nc --loss "200/a - beta[2]*a" --between 10 30
      bayesdecide action fit.nc --utility "5*min(a, demand) - 2*a" --choices 80 100
    """
    if (loss is None) == (utility is None):
        raise click.UsageError('Give either --loss or --utility, such as --loss "quadratic".')
    if sum(given is not None for given in (between, integers, choices, simplex or None)) > 1:
        raise click.UsageError("Give only one of --between, --integers, --choices and --simplex.")
    actions: Actions | None = choices
    if between:
        actions = Interval(*between)
    if integers:
        actions = Integers(*(int(x) if x.is_integer() and abs(x) < 1e15 else x for x in integers))
    inputs = [*map(Path, files), *filter(None, [constants_path])]
    if out and any(out.resolve() == each.resolve() for each in inputs):
        raise click.UsageError(f"--out would overwrite the input {out}; give another name.")
    table_reading = {key: value for key, value in reading.items() if key not in ("chain", "weight")}
    constants = Constants.read(constants_path, **table_reading) if constants_path else None
    stated = state(
        loss or utility or "",
        variable,
        lambda names: Draws(read_draws(files, names, **reading), exact=exact),
        maximise=loss is None,
        constants=constants,
    )
    if simplex:
        if stated.loss.plain:
            raise click.UsageError('--simplex takes a built-in loss, such as "cvar(linear(-1))".')
        actions = Simplex(stated.outcome.variable.axes.size)
    if actions is None and stated.loss.plain:
        actions = Interval()  # one number for each decision, whatever the variables' shapes
    result = bayes_action(stated.loss, stated.outcome, actions, separate=stated.separate)
    if as_json:
        echo_json(result)
    else:
        click.echo(respelled(repr(result)))
    if out:
        write_table(_table(result, constants), out)
    if plot:
        save_plot(result.plot(), plot)
    if report_path:
        record = {
            "data": listing(each.name for each in inputs),
            "outcome": variable,
            "loss": constants and (loss or utility),  # the result does not know the columns' names
            **reading,
        }
        stated_record = {name: value for name, value in record.items() if value}
        result.report(report_path, seed="none: nothing was simulated here", **stated_record)
