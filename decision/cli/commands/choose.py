"""``bayesdecide choose``: from a table of options to the best one, and what to research next."""

import re
import textwrap
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import click

from decision.cli.options import draws_options, json_option, plot_option, report_option, respelled
from decision.cli.output import echo_json, echo_table, save_plot
from decision.information import CostEffectiveness, choose, evppi_table
from decision.information.briefing import briefing
from decision.information.value import is_row_label
from decision.report import Report
from posteriors import Draws, read_draws
from posteriors.errors import listing, match_name

_COMMAS = re.compile(r",(?![^\[]*\])")  # but not those inside an element's brackets


def _columns_option(name: str, text: str) -> Any:
    return click.option(name, multiple=True, metavar="COLUMNS", help=text)


@click.command("choose")
@_columns_option("--losses", "One column for each option; less is better.")
@_columns_option("--utilities", "One column for each option; more is better.")
@_columns_option("--costs", "Each option's cost.  [default: cost_NAME]")
@_columns_option("--effects", "Each option's effect.  [default: effect_NAME or qaly_NAME]")
@click.option("--price", type=float, help="What a unit of effect is worth.")
@_columns_option("--evppi", "Value learning these together. Repeat for other groups.")
@click.option("--rank", is_flag=True, help="Value learning each of the other columns.")
@click.option("--exact", is_flag=True, help="The rows are the whole distribution, not a sample.")
@json_option
@plot_option
@report_option
@draws_options
def command(
    files: tuple[str, ...],
    price: float | None,
    evppi: tuple[str, ...],
    rank: bool,
    exact: bool,
    as_json: bool,
    plot: Path | None,
    report_path: Path | None,
    reading: dict[str, Any],
    **stated: tuple[str, ...],
) -> None:
    """Choose among listed options, and value more information.

    FILES have a row for each draw, in any format that 'bayesdecide action' reads. Give the options
    as losses, as utilities, or as costs and effects. COLUMNS are names with commas between them,
    in which * stands for any text.

    \b
    For example:
      bayesdecide choose plans.csv --utilities "profit_*"
      bayesdecide choose psa.csv --price 20000 --rank --plot curves.png
      bayesdecide choose psa.csv --price 20000 --evppi p_relapse,log_odds
    """
    given = {kind: patterns for kind, patterns in stated.items() if patterns}
    direct = given.keys() & {"losses", "utilities"}
    if direct and (len(given) > 1 or price is not None):
        raise click.UsageError("Give only one of --losses, --utilities, or costs with effects.")
    if not direct and price is None and (evppi or rank):
        raise click.UsageError("Information is valued at a price: give --price, or --utilities.")
    draws = Draws(read_draws(files, **reading), exact=exact)
    names = [n for base, each in draws.contents.variables.items() for n in each.axes.names(base)]
    columns = {kind: _matching(patterns, names) for kind, patterns in given.items()}
    if direct:
        options, choice = None, choose(**{kind: draws[each] for kind, each in columns.items()})
    else:
        columns = columns if len(columns) == 2 else _usual_columns(names) | columns
        options = CostEffectiveness(draws[columns["costs"]], draws[columns["effects"]])
        choice = None if price is None else options.choose(price)  # type: ignore[assignment]
    used = {name for each in columns.values() for name in each}
    others = [name for name in names if rank and name not in used]
    groups = {n: [n] for n in others if not is_row_label(draws[n].values, draws.sampling)}
    groups |= {text: _matching([text], names) for text in evppi}
    if rank and not groups:
        raise click.UsageError("--rank needs columns of parameters beside those of the options.")
    research = evppi_table(choice, parameters=draws, groups=groups) if groups else None
    record = {"data": listing(Path(each).name for each in files), "draws": draws.sampling.size}
    record |= {kind: listing(each, 50) for kind, each in columns.items()}
    report = briefing(choice, options, price, research, record)
    if as_json:
        echo_json(report)
    else:
        _echo(report)
    if plot:
        save_plot(options.plot(price) if options else choice.plot(), plot)
    if report_path:
        report.save(report_path)


def _matching(patterns: Iterable[str], names: list[str]) -> list[str]:
    """The columns that names, patterns or vectors' names stand for."""
    found: list[str] = []
    for text in patterns:
        for part in [text] if text in names else filter(None, map(str.strip, _COMMAS.split(text))):
            glob = part.casefold().replace("[", "[[]")
            like = [
                name
                for name in names
                if fnmatchcase(name.casefold(), glob if "*" in part else f"{glob}[[]*]")
            ]
            found += like or [match_name(part, names, "column")]
    if not found:
        raise click.UsageError(f"Name at least one column, from {listing(names)}.")
    return list(dict.fromkeys(found))


def _usual_columns(names: list[str]) -> dict[str, list[str]]:
    """Columns of costs and effects that are named alike but for those words, in the same order."""
    costs, effects = (
        {
            re.sub(word, "", name, count=1, flags=re.IGNORECASE).casefold(): name
            for name in names
            if re.search(word, name, flags=re.IGNORECASE)
        }
        for word in ("costs?", "effects?|qalys?")
    )
    both = [key for key in costs if key in effects]
    if len(both) < 2:
        raise click.UsageError(
            "Say which columns hold the options, with --losses, --utilities, or --costs and "
            f"--effects. The columns are {listing(names, 12)}."
        )
    # An option with half its figures must not drop out of the comparison unannounced.
    for half, other in ((costs, effects), (effects, costs)):
        for key in half.keys() - other.keys():
            if half[key][:4].casefold() == half[both[0]][:4].casefold():
                raise click.UsageError(
                    f"{half[key]} may be an option that lacks its cost or effect, or a parameter. "
                    "Name the options' columns with --costs and --effects."
                )
    return {"costs": [costs[key] for key in both], "effects": [effects[key] for key in both]}


def _echo(report: Report) -> None:
    for section in report.sections:
        assert section.table is not None
        click.echo(section.heading)
        echo_table(section.table, formats={"share_of_evpi": ".0%"})
        click.echo()
    for paragraph in report.recommendation.split("\n\n"):
        click.echo(textwrap.fill(respelled(paragraph), 100))
