"""``bayesdecide compare``: a regression's posterior beside its classical estimate."""

from collections.abc import Callable
from typing import Any

import click

from decision.cli.models import model_options
from decision.cli.options import json_option
from decision.cli.output import echo_json, echo_notes, echo_table
from decision.comparison import compare


@click.command("compare")
@click.option("--level", default=0.95, show_default=True, help="The level of the intervals.")
@json_option
@model_options
def command(fitted: Callable[[], Any], level: float, as_json: bool) -> None:
    """Set a regression's posterior beside its classical estimate.

    DATA and FORMULA are as for 'bayesdecide fit'.

    \b
    For example:
      bayesdecide compare schools.csv "score ~ ratio + np.log(income)"
    """
    fit = fitted()
    table = compare(fit, level=level)
    if as_json:
        echo_json({"method": table.attrs["method"], "terms": table, "notes": fit.draws.notes})
        return
    click.echo(f"The posterior beside {table.attrs['method']}, with {100 * level:g}% intervals\n")
    echo_table(table)
    echo_notes(fit.draws.notes)
