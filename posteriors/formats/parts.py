"""What the readers of draws share: picking columns, and the part of a run that one file holds."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from posteriors.arrays import Array
from posteriors.draws.convert import Contents
from posteriors.draws.variable import Variable, find, group_columns
from posteriors.errors import InputError
from posteriors.formats.files import require_memory

_STAN_INDEX = re.compile(r"\.([0-9]+)(?=[.:]|$)")
_NUMBER = re.compile(
    r"\s*[-+]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|nan|inf(inity)?)\s*", re.I
)
_APPROXIMATIONS = {
    "log_g__": "variational inference",
    "lp_approx__": "Pathfinder",
    "log_q__": "a Laplace approximation",
}


@dataclass(frozen=True)
class Request:
    """The variables wanted (None for all), and from how many files."""

    variables: Sequence[str] | None
    n_files: int = 1

    def positions(self, names: Sequence[str]) -> list[int]:
        """Where the wanted variables or elements stand among columns named like ``eta[2,1]``."""
        if self.variables is None:
            return list(range(len(names)))
        layout = {
            name: Variable(positions[None], axes)
            for name, (positions, axes) in group_columns(names).items()
        }
        found = [find(layout, each)[1].values.ravel() for each in self.variables]
        return np.unique(np.concatenate(found)).tolist()

    def require_room(self, path: Path, n_values: float) -> None:
        """Refuse to start if every file of this size, and one working copy, would not fit."""
        size = 2 * 8 * n_values * self.n_files
        require_memory(size, f"reading {path}", "read only what you need, with variables=")


@dataclass(frozen=True)
class Part:
    """The wanted draws of one file. `columns` names everything in it, wanted or not."""

    path: Path
    contents: Contents
    columns: Sequence[str]
    divergences: int = 0


def bracketed(name: str) -> str:
    """Turn a column name of Stan's into the name of an element.

    >>> [bracketed(name) for name in ("eta.2.1", "z.3.real", "pair:2.1", "pairs.4:2.1")]
    ['eta[2,1]', 'z.real[3]', 'pair:2[1]', 'pairs:2[4,1]']
    """
    pieces = _STAN_INDEX.split(name)
    return f"{''.join(pieces[::2])}[{','.join(pieces[1::2])}]" if pieces[1:] else name


def approximation_notes(columns: Sequence[str], variational: bool = False) -> tuple[str, ...]:
    """The label for Stan output whose own columns show that it is not MCMC."""
    marks = ["log_g__"] if variational else [mark for mark in _APPROXIMATIONS if mark in columns]
    return tuple(
        f"These draws are approximate: they come from {_APPROXIMATIONS[mark]}, not MCMC, and the "
        "NSE does not cover the error of the approximation."
        for mark in marks[:1]
    )


def parse_numbers(
    rows: list[str], width: int, delimiter: str | None, place: Callable[[int, int], str]
) -> Array:
    """Convert rows of `width` numbers, or name the first bad cell by `place(row, column)`."""
    if all(map(str.strip, rows)):  # loadtxt would pass over an empty row
        with suppress(ValueError):
            table = np.loadtxt(rows, delimiter=delimiter, comments=None, ndmin=2)
            if table.shape == (len(rows), width):
                return table
    for i, row in enumerate(rows):
        cells = row.split(delimiter)
        if len(cells) != width:
            raise InputError(f"{place(i, 0)} should hold {width} numbers; copy the file again")
        for j, cell in enumerate(cells):
            if not _NUMBER.fullmatch(cell):
                raise InputError(
                    f"{cell.strip()[:40]!r} in {place(i, j)} is not a number; mend the cell, or "
                    "copy the file again"
                )
    raise InputError(f"the rows from {place(0, 0)} hold stray characters; copy the file again")
