"""The parts of a report, and the one HTML page that any report becomes."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from decision.plain import plain
from decision.tables import readable
from posteriors import write_table
from posteriors.formats.files import PathLike, replacing


@dataclass(frozen=True)
class Section:
    """One finding.

    Attributes
    ----------
    name
        Names its files and its entry in JSON.
    text
        Plain sentences; an empty line starts a new paragraph.
    table
        Numbers in full. A column ``x_nse``, or ``nse``, sets the digits shown in ``x``, or in the
        column before.
    figure
        Draws a matplotlib Figure, only if one is wanted.
    """

    name: str
    heading: str
    text: str = ""
    table: pd.DataFrame | None = None
    figure: Callable[[], Any] | None = None


@dataclass(frozen=True)
class Report:
    """A recommendation with the findings behind it.

    Attributes
    ----------
    recommendation
        Its first paragraph is the answer in a sentence.
    record
        What is needed to repeat the work, such as the data, prior, loss and seed.
    results
        Further figures for programs, by name.
    """

    title: str
    recommendation: str
    sections: Sequence[Section]
    record: Mapping[str, Any] = field(default_factory=dict)
    results: Mapping[str, Any] = field(default_factory=dict)

    @property
    def provenance(self) -> dict[str, Any]:
        """The record, with the version of this package."""
        return {**self.record, "version": f"bayesdecide {version('bayesdecide')}"}

    def to_dict(self) -> dict[str, Any]:
        """The recommendation, results, tables and record as plain values."""
        tables = {each.name: each.table for each in self.sections if each.table is not None}
        whole = {"recommendation": self.recommendation, **self.results, **tables}
        return plain(whole | {"record": self.provenance})

    def save(self, path: PathLike) -> None:
        """Write one self-contained HTML page."""
        from jinja2 import Environment, PackageLoader

        pages = Environment(
            loader=PackageLoader(__package__, ""), autoescape=True, trim_blocks=True
        )
        page = pages.get_template("page.html").render(report=self, table=_html_table, image=_image)
        with replacing(path) as scratch:
            scratch.write_text(page, encoding="utf-8")

    def save_parts(self, folder: PathLike) -> None:
        """Write each table as CSV, each figure as PNG, and the recommendation as text."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for section in self.sections:
            if section.table is not None:
                write_table(section.table, folder / f"{section.name}.csv")
            if section.figure:
                with replacing(folder / f"{section.name}.png") as scratch:
                    scratch.write_bytes(_png(section.figure))
        with replacing(folder / "recommendation.txt") as scratch:
            scratch.write_text(self.recommendation + "\n", encoding="utf-8")


def _png(draw: Callable[[], Any]) -> bytes:
    import matplotlib.pyplot as plt
    import seaborn as sns

    buffer = io.BytesIO()
    # A dollar sign in a user's label must not start mathematics.
    with sns.axes_style("whitegrid"), plt.rc_context({"text.parse_math": False}):
        figure = draw().figure
        figure.savefig(buffer, format="png", dpi=130, bbox_inches="tight")
    plt.close(figure)
    return buffer.getvalue()


def _image(draw: Callable[[], Any]) -> str:
    return "data:image/png;base64," + base64.b64encode(_png(draw)).decode()


def _html_table(table: pd.DataFrame) -> str:
    shown = readable(table)
    counted = isinstance(table.index, pd.RangeIndex) and table.index.name is None
    return str((shown if counted else shown.reset_index()).to_html(index=False, border=0))
