"""``bayesdecide summary``: what a set of draws says, and how exactly."""

from pathlib import Path
from typing import Any

import click

from decision.cli.options import draws_options, json_option, plot_option
from decision.cli.output import echo_json, echo_notes, echo_table, save_plot
from posteriors import read_draws
from posteriors.errors import listing
from posteriors.fit_plots import plot_trace

_FORMATS = {"nse": "#.2g", "rne": ".2f", "ess_bulk": ",.0f", "ess_tail": ",.0f", "r_hat": ".3f"}


@click.command("summary")
@click.option(
    "--var",
    "variables",
    multiple=True,
    metavar="NAME",
    help="Read only this variable or element. Repeatable.",
)
@click.option(
    "--quantile",
    "quantiles",
    type=float,
    multiple=True,
    default=(0.05, 0.5, 0.95),
    metavar="Q",
    help="Show this quantile in place of 0.05, 0.5 and 0.95. Repeatable.",
)
@json_option
@plot_option
@draws_options
def command(
    files: tuple[str, ...],
    variables: tuple[str, ...],
    quantiles: tuple[float, ...],
    as_json: bool,
    plot: Path | None,
    reading: dict[str, Any],
) -> None:
    """Describe draws and how well they have converged.

    FILES are Stan CSV, ArviZ netCDF, CODA, or tables (CSV, TSV, Parquet, Excel); each adds its
    chains. For every element this prints the mean, standard deviation and quantiles; the mean's
    numerical standard error (nse) and efficiency (rne); and the effective sample sizes and R-hat.
    The plot shows the chains.

    \b
    For example:
      bayesdecide summary fit-*.csv --var beta --var sigma
    """
    draws = read_draws(files, variables or None, **reading)
    table = draws.summary(quantiles)
    if as_json:
        about = {"chains": draws.n_chains, "draws_per_chain": draws.n_draws}
        about["weighted"] = draws.weights is not None
        echo_json(about | {"summary": table, "notes": draws.notes})
    else:
        weighted = "weighted " * (draws.weights is not None)
        click.echo(f"{draws.n_chains} chain(s) of {draws.n_draws:,} {weighted}draws\n")
        remarks = table.pop("note") if "note" in table else table.iloc[:0, 0]
        if table.columns.size:
            echo_table(table, formats=_FORMATS)
        groups = remarks.index.groupby(remarks).items()
        echo_notes([*draws.notes, *(f"{listing(names)}: {note}" for note, names in groups if note)])
    if plot:
        save_plot(plot_trace(draws, None), plot)
