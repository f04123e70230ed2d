"""What commands print and save: tables, notes, JSON and plots."""

import json
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click
import pandas as pd

from decision.plain import plain
from decision.tables import readable
from posteriors.formats.files import replacing


def echo_json(result: Any) -> None:
    """Print strict JSON, in which NaN and infinities are null."""
    click.echo(json.dumps(plain(result), indent=2, allow_nan=False))


def echo_table(
    table: pd.DataFrame, digits: int = 4, formats: Mapping[str, str] | None = None
) -> None:
    """Print a whole table; the options are those of `decision.tables.readable`."""
    shown = readable(table, digits, formats)
    labelled = not isinstance(table.index, pd.RangeIndex) or table.index.name is not None
    click.echo("\n".join(line.rstrip() for line in shown.to_string(index=labelled).splitlines()))


def echo_notes(notes: Iterable[str]) -> None:
    """Print each note as a short paragraph."""
    for note in notes:
        click.echo(textwrap.fill(f"Note: {note}", 100, subsequent_indent="  "))


def save_plot(plot: Any, path: Path) -> None:
    """Save a matplotlib Figure or Axes, or a seaborn grid, and close it."""
    import matplotlib.pyplot as plt

    figure = plot.figure
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150, bbox_inches="tight")
    plt.close(figure)
