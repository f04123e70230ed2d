"""``bayesdecide fit``: from a table and a formula to posterior draws."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from decision.cli.models import model_options
from decision.cli.options import json_option, plot_option
from decision.cli.output import echo_json, echo_notes, echo_table, save_plot
from posteriors.formats.draws_files import require_draws_format

_FORMATS = {"nse": "#.2g", "ess_bulk": ",.0f", "r_hat": ".3f"}


def _check_out(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    """Refuse a bad name before the work is done, not after."""
    if path:
        require_draws_format(path)
        if not path.parent.is_dir():
            raise click.BadParameter(f"there is no folder {path.parent}.")
    return path


@click.command("fit")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_check_out,
    metavar="FILE",
    help="Save the draws as CSV, Parquet or ArviZ netCDF.",
)
@json_option
@plot_option
@model_options
def command(fitted: Callable[[], Any], out: Path | None, as_json: bool, plot: Path | None) -> None:
    """Fit a model to a table, and describe its posterior.

    DATA is CSV, TSV, Parquet or Excel; a time series has its oldest row first. FORMULA names its
    columns, and may use arithmetic, NumPy's elementwise functions, C(), poly() and splines. The
    plot shows the chains.

    \b
    For example:
      bayesdecide fit schools.csv "score ~ ratio + np.log(income)" --out draws.csv
      bayesdecide fit women.csv "hours ~ age + children" --model "tobit(lower=0)"
      bayesdecide fit returns.csv "change ~ 1" --errors "markov(3)"
      bayesdecide fit sales.csv "sold ~ price + rain" --coef-prior "constrained('price <= 0')"
      bayesdecide fit pupils.csv "score ~ age + (1 | school)" --model hierarchical
      bayesdecide fit workers.csv job --model "chain(unit=id, period=year)"
    """
    data = click.get_current_context().params["data"]
    if out and out.exists() and data.exists() and out.samefile(data):
        raise click.UsageError("--out would replace the data; choose another name.")
    fit = fitted()
    if out:
        fit.draws.save(out)
    table, draws = fit.summary(), fit.draws
    imputed = fit.imputed().summary() if getattr(fit.model, "unobserved", None) else None
    if as_json:
        about = {
            "model": repr(fit.model),
            "chains": draws.n_chains,
            "draws_per_chain": draws.n_draws,
        }
        echo_json(about | {"summary": table, "imputed": imputed, "notes": draws.notes})
    else:
        click.echo(f"{fit.model!r}\n")
        echo_table(table.drop(columns=["rne", "ess_tail"]), formats=_FORMATS)
        echo_notes(draws.notes)
        if imputed is not None:
            click.echo("\nMissing outcomes, by row, counting from 0:")
            echo_table(imputed)
    if plot:
        save_plot(fit.plot_trace(), plot)
