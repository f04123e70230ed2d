"""What every study's command shares: its options, and the ways in which its report goes out."""

import functools
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from decision.cli.options import json_option, report_option
from decision.cli.output import echo_json, echo_table
from decision.report import Report

_MOST_ROWS = 24


def study_command(function: Callable[..., Report]) -> click.Command:
    """Make a command from a function that takes ``seed`` and its own options and gives a `Report`.

    The command also has ``--out``, ``--report`` and ``--json``.
    """

    @functools.wraps(function)
    def run(out: Path | None, report_path: Path | None, as_json: bool, **options: Any) -> None:
        if out:  # a folder that cannot be made should stop the study before its work, not after
            out.mkdir(parents=True, exist_ok=True)
        report = function(**options)
        if out:
            report.save_parts(out)
        if report_path:
            report.save(report_path)
        if as_json:
            echo_json(report)
        else:
            _echo_report(report)
        for path in filter(None, (out, report_path)):
            click.echo(f"Wrote {path}", err=True)

    seed = click.option(
        "--seed", type=click.IntRange(0), default=1, show_default=True, help="The random seed."
    )
    folder = click.Path(file_okay=False, path_type=Path)
    out = click.option("--out", type=folder, help="Write tables and figures to this folder.")
    return click.command()(seed(out(report_option(json_option(run)))))


def _echo_report(report: Report) -> None:
    click.secho(report.title, bold=True)
    for section in report.sections:
        _echo_passage(section.heading, section.text)
        if section.table is not None:
            long = len(section.table) > _MOST_ROWS
            click.echo()
            echo_table(section.table.head(5) if long else section.table)
            if long:
                click.echo(f"... and {len(section.table) - 5:,} more rows, which --out writes")
    _echo_passage("Recommendation", report.recommendation)


def _echo_passage(heading: str, text: str) -> None:
    click.secho(f"\n{heading}\n{'-' * len(heading)}", bold=True)
    if text:
        click.echo("\n\n".join(textwrap.fill(paragraph, 100) for paragraph in text.split("\n\n")))
