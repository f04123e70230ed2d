"""``bayesdecide study class-size``."""

from pathlib import Path
from typing import Any

import click

from case_studies.class_size.setting import SHIPPED, Setting, read_districts
from case_studies.class_size.study import class_size_report
from decision import Report
from decision.cli import study_command, table_options

_CREDIT = (
    "220 Massachusetts districts in 1998, from the state's Department of Education and the 1990 "
    "Census, by way of Stock and Watson"
)


def _money(name: str, default: float, text: str) -> Any:
    amount = click.FloatRange(0, 1e15, min_open=True)
    return click.option(
        name, type=amount, default=default, metavar="DOLLARS", show_default=True, help=text
    )


@study_command
@click.option(
    "--data",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Your own districts, with columns score4, stratio, english, lunch and income.",
)
@_money("--teacher-cost", 100_000, "What a teacher costs for a year.")
@_money("--point-value", 500, "What a test point is worth for each student.")
@_money("--bonus", 10_000, "What beating the target earns for each student.")
@click.option("--target", type=float, help="The score to beat.  [default: the rounded mean, 710]")
@click.option("--draws", type=click.IntRange(400, 10**7), default=40_000, show_default=True)
@table_options()
def command(
    data: Path | None,
    teacher_cost: float,
    point_value: float,
    bonus: float,
    target: float | None,
    draws: int,
    seed: int,
    reading: dict[str, Any],
) -> Report:
    """Choose a school district's ratio of students to teachers."""
    districts = read_districts(data or SHIPPED, **reading)
    setting = Setting(districts, teacher_cost, point_value, bonus, target, draws, seed)
    return class_size_report(setting, data.name if data else _CREDIT)
