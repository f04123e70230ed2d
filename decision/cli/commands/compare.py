"""``bayesdecide compare``: a posterior beside the classical estimates."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import pandas as pd

from decision.cli.models import model_options
from decision.cli.options import json_option, plot_option
from decision.cli.output import echo_json, echo_notes, echo_table, save_plot
from decision.comparison import compare, plot_comparison
from posteriors import read_draws
from posteriors.errors import listing, require_probability

_HEADINGS = {
    "classical": "classical",
    "classical_se": "se",
    "classical_low": "low",
    "classical_high": "high",
    "posterior_mean": "posterior",
    "nse": "nse",
    "posterior_sd": "sd",
    "posterior_low": "from",
    "posterior_high": "to",
}


def _pairs(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = [text.rpartition("=") for text in texts]
    if not all(term and name for term, _, name in pairs):
        raise click.BadParameter("write it as TERM=NAME, such as 'age=beta[2]'.")
    return {term: name for term, _, name in pairs}


@click.command("compare")
@click.option("--level", default=0.95, show_default=True, help="The level of the intervals.")
@click.option(
    "--posterior",
    "files",
    multiple=True,
    metavar="FILE",
    help="Use these draws of the same model from another tool. Repeatable, or a quoted glob.",
)
@click.option(
    "--name",
    "names",
    multiple=True,
    callback=_pairs,
    metavar="TERM=NAME",
    help="What a term is called in those draws, if its own name is not there. Repeatable.",
)
@json_option
@plot_option
@model_options
def command(
    fitted: Callable[[], Any],
    level: float,
    files: tuple[str, ...],
    names: dict[str, str],
    as_json: bool,
    plot: Path | None,
) -> None:
    """Set a model's posterior beside its classical estimates.

    DATA and FORMULA are as for 'bayesdecide fit'. The plot shows both intervals for each term.

    \b
    For example:
      bayesdecide compare schools.csv "score ~ ratio + np.log(income)" --plot forest.png
      bayesdecide compare schools.csv "score ~ ratio" --posterior "fit-*.csv" --name "ratio=beta"
    """
    require_probability("--level", level)
    if names and not files:
        raise click.UsageError("--name needs --posterior.")
    if files:
        table = compare(read_draws(list(files)), fitted(), level=level, names=names)
    else:
        table = compare(fitted(), level=level)
    method, notes = table.attrs["method"], table.attrs["notes"]
    if as_json:
        echo_json({"method": method, "level": level, "terms": table, "notes": notes})
    else:
        click.echo(f"The posterior beside {method}, with {100 * level:g}% intervals\n")
        echo_table(table[list(_HEADINGS)].rename(columns=_HEADINGS))
        echo_notes([*_remarks(table), *notes])
    if plot:
        save_plot(plot_comparison(table), plot)


def _remarks(table: pd.DataFrame) -> list[str]:
    """The table's notes, each said once."""
    groups = table.groupby("note", sort=False).groups if "note" in table else {}
    return [f"{listing(terms)}: {note}" for note, terms in groups.items() if note]
