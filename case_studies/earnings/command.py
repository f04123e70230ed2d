"""``bayesdecide study earnings``."""

from pathlib import Path
from typing import Any

import click

from case_studies.earnings.setting import SHIPPED, Setting, read_people
from case_studies.earnings.study import earnings_report
from decision import Report
from decision.cli import study_command, table_options

_CREDIT = (
    "men in the March 1988 Current Population Survey, in 1992 dollars, from the US Census Bureau "
    "by way of Bierens and Ginther (2001)"
)
_POSITIVE = click.FloatRange(0, 1e15, min_open=True)


@study_command
@click.option(
    "--data",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Your own sample, with columns earnings, age and education (in years).",
)
@click.option(
    "--ages", type=(int, int), default=(25, 65), show_default=True, help="The ages to keep."
)
@click.option(
    "--floor",
    type=_POSITIVE,
    metavar="AMOUNT",
    help="Top earnings up to this.  [default: half the median]",
)
@click.option(
    "--people",
    type=click.IntRange(1, 10**5),
    default=1000,
    show_default=True,
    help="How many people the floor covers.",
)
@click.option(
    "--under",
    type=_POSITIVE,
    default=4.0,
    show_default=True,
    metavar="COST",
    help="What a dollar short costs, when a dollar left over costs 1.",
)
@click.option("--draws", type=click.IntRange(800, 10**5), default=4000, show_default=True)
@table_options()
def command(
    data: Path | None,
    ages: tuple[int, int],
    floor: float | None,
    people: int,
    under: float,
    draws: int,
    seed: int,
    reading: dict[str, Any],
) -> Report:
    """Compare models of earnings, and budget for an earnings floor."""
    setting = Setting(
        read_people(data or SHIPPED, ages, **reading), floor, people, under, draws, seed
    )
    return earnings_report(setting, data.name if data else _CREDIT)
