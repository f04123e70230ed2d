"""Options that mean the same in every subcommand."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from posteriors.parallel import cluster

# How the library's messages spell an option, and how the command does.
_OPTION_SPELLINGS = (
    (r"\bnames=\{'(.*)': '(.*)'\}", r'--name "\1=\2"'),
    (r"\bdayfirst=True", "--day-first"),
    (r"\bmissing='(drop|predict)'", r"--missing \1"),
    (r"\bweight=False", "--no-weight"),
    (r"\bdayfirst=False", "--month-first"),
    (r"\b(decimal|text|header|sheet|encoding|chain|weight)=(?=')", r"--\1 "),
    (r"\b(header|sheet|encoding|chain|weight)=(?![^ ;,])", r"--\1"),
    (r"see to_frame\(\)", "--out FILE saves them all"),
    (r"\bvariables=(?![^ ;,])", "--var"),
    (r"\bactions=Interval\(lo, hi\)", "--between LO HI"),
    (r"\bDraws\(\.\.\.,\s+exact=True\)|(?<=with )exact=True", "--exact"),
)


def respelled(message: str) -> str:
    """A message from the library, with its options as the command spells them."""
    for in_python, in_shell in _OPTION_SPELLINGS:
        message = re.sub(in_python, in_shell, message)
    return message


def _output_option(*names: str, suffixes: tuple[str, ...], help: str) -> Callable[..., Any]:
    """An option for a file to write, whose name is refused before the work is done, not after."""

    def check(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            raise click.BadParameter(f"end the name with one of {', '.join(suffixes)}.")
        if path and not path.parent.is_dir():
            raise click.BadParameter(f"there is no folder {path.parent}.")
        return path

    file = click.Path(dir_okay=False, path_type=Path)
    return click.option(*names, type=file, callback=check, metavar="FILE", help=help)


json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

plot_option = _output_option(
    "--plot",
    suffixes=(".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps"),
    help="Save a plot as PNG, PDF or SVG.",
)

table_out_option = _output_option(
    "--out",
    suffixes=(".csv", ".tsv", ".xlsx", ".parquet"),
    help="Save a row for each decision as CSV, TSV, Excel or Parquet.",
)

report_option = _output_option(
    "--report", "report_path", suffixes=(".html", ".htm"), help="Write a report as one HTML page."
)


def scheduler_option(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add ``--scheduler``, which runs the command within `posteriors.cluster`."""

    @click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    @functools.wraps(function)
    def command(*arguments: Any, scheduler: str | None, **options: Any) -> Any:
        with cluster(scheduler):
            return function(*arguments, **options)

    return command


_TABLE_OPTIONS: dict[str, dict[str, Any]] = {
    "sheet": {"metavar": "NAME", "help": "The sheet of a workbook, if several hold tables."},
    "header": {
        "type": click.IntRange(1),
        "metavar": "LINE",
        "help": "The line with the column names, if the file leaves that unclear.",
    },
    "decimal": {
        "type": click.Choice([".", ","]),
        "help": "The decimal mark, if the file leaves that unclear.",
    },
    "text": {"multiple": True, "metavar": "COLUMN", "help": "Read a column as text. Repeatable."},
    "encoding": {"metavar": "NAME", "help": "The file's encoding, if not UTF-8."},
}


def table_options(*, dates: bool = False) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add the options that settle an ambiguous table, and with `dates` the order of day and month.

    The command gets those that were given as one dict, ``reading``, to pass on as in
    ``read_table(path, **reading)``.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def command(*arguments: Any, **options: Any) -> Any:
            given = {name: options.pop(name, None) for name in (*_TABLE_OPTIONS, "dayfirst")}
            reading = {name: value for name, value in given.items() if value not in (None, ())}
            return function(*arguments, reading=reading, **options)

        if dates:
            order = "The order in dates such as 01/02/2024, if no row settles it."
            click.option("--day-first/--month-first", "dayfirst", default=None, help=order)(command)
        for name, settings in reversed(_TABLE_OPTIONS.items()):
            click.option(f"--{name}", **settings)(command)
        return command

    return decorate


def draws_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the argument ``files``, and ``reading`` for ``read_draws(files, **reading)``."""

    @table_options()
    @click.option("--no-weight", is_flag=True, help="A column called weight is a variable.")
    @click.option("--weight", metavar="COLUMN", help="The column of a table that holds weights.")
    @click.option("--chain", metavar="COLUMN", help="The column of a table that holds the chain.")
    @click.argument("files", nargs=-1, required=True)
    @functools.wraps(function)
    def command(chain: str | None, weight: str | None, no_weight: bool, **options: Any) -> Any:
        if weight and no_weight:
            raise click.UsageError("Give --weight or --no-weight, not both.")
        options["reading"] |= {"chain": chain, "weight": False if no_weight else weight}
        return function(**options)

    return command
