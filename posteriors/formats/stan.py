"""The CSV files that CmdStan and RStan write (CmdStan User's Guide, "Stan CSV File Format")."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from posteriors.accuracy import Sampling
from posteriors.arrays import Array
from posteriors.draws.convert import Contents, variables_of_columns
from posteriors.errors import InputError
from posteriors.formats.blocks import BLOCK, Block
from posteriors.formats.files import opened, text_size
from posteriors.formats.parts import Part, Request, approximation_notes, bracketed, parse_numbers
from posteriors.parallel import Progress

_SETTING = re.compile(r'"?#\s*(\w+)\s*=\s*([^\s,"]*)')
_DIVERGENT = ("divergent__", "n_divergent__")
_COMMENT = ("#", '"#')


@dataclass(frozen=True)
class _Header:
    """The settings in the opening comments, the column names, and the line that holds those."""

    settings: dict[str, str]
    columns: list[str]
    line: int

    @property
    def method(self) -> str:
        # RStan names its algorithm but no method.
        algorithm = self.settings.get("algorithm", "").lower()
        if "method" not in self.settings and algorithm in ("lbfgs", "bfgs", "newton"):
            return "optimize"
        if algorithm in ("meanfield", "fullrank"):
            return "variational"
        return self.settings.get("method", "sample")

    def count(self, *names: str) -> int | None:
        """The first of these settings that is a whole number."""
        values = (self.settings.get(name, "") for name in names)
        return next((int(each) for each in values if re.fullmatch("[0-9]{1,18}", each)), None)

    def thinned(self, iterations: int) -> int:
        return math.ceil(iterations / (self.count("thin") or 1))

    @property
    def rows_before_draws(self) -> int:
        """Saved warm-up, or the mean of a variational approximation."""
        if self.method == "variational":
            return 1
        algorithm = self.settings.get("algorithm") or self.settings.get("sampler_t", "")
        if self.settings.get("save_warmup") in ("1", "true") and algorithm.lower() != "fixed_param":
            return self.thinned(self.count("num_warmup", "warmup") or 0)
        return 0

    @property
    def planned_draws(self) -> int | None:
        planned = self.count("num_samples", "output_samples", "draws")
        return None if planned is None else self.thinned(planned)


def is_stan(path: Path) -> bool:
    """Whether a text file opens with Stan's comments."""
    with opened(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        header = _read_header(file)
    known = {"stan_version_major", "num_samples"} & header.settings.keys()
    return bool(known or (header.settings and header.columns[0].endswith("__")))


def read_stan(path: Path, request: Request, progress: Progress) -> Part:
    """Read one chain. Only the wanted cells of each row are converted or kept."""
    with opened(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        header = _read_header(file)
        _require_draws(header, path)
        own = [i for i, name in enumerate(header.columns) if not name.endswith("__")]
        names = [bracketed(header.columns[i]) for i in own]
        chosen = request.positions(names)
        flags = [i for i, name in enumerate(header.columns) if name in _DIVERGENT][:1]
        body = _Body(path, header, flags + [own[i] for i in chosen])
        table = body.read(file, request, progress)
    planned, notes = (
        header.planned_draws,
        approximation_notes(header.columns, header.method == "variational"),
    )
    if not len(table):
        raise InputError(f"{path} holds no draws after warm-up; let the run finish")
    if body.unfinished_line and len(table) != planned:
        raise InputError(_cut_short(path, body.unfinished_line))
    if planned and len(table) < planned:
        notes += (f"{path} holds {len(table):,} of {planned:,} planned draws: it was cut short.",)
    variables = variables_of_columns([names[i] for i in chosen], table[:, len(flags) :])
    contents = Contents(variables, Sampling(1, len(table), notes=notes))
    return Part(path, contents, names, int(np.count_nonzero(table[:, : len(flags)])))


def _read_header(file: IO[str]) -> _Header:
    settings: dict[str, str] = {}
    for number, line in enumerate(file, 1):
        if setting := _SETTING.match(line):
            settings.setdefault(setting[1], setting[2])
        elif line.strip(", \t\n") and not line.startswith(_COMMENT):
            return _Header(settings, [name.strip('" \t\n') for name in line.split(",")], number)
    return _Header(settings, [""], 0)


def _require_draws(header: _Header, path: Path) -> None:
    if header.method in ("optimize", "optim", "diagnose", "log_prob"):
        raise InputError(
            f"{path} is the output of Stan's {header.method} method, not draws; run method=sample, "
            "or method=laplace for approximate draws around the mode"
        )
    own = [name for name in header.columns if name and not name.endswith("__")]
    if not own:
        raise InputError(f"{path} has no columns of model variables; check that the run started")
    if re.search("[;\t]", own[0]):
        raise InputError(f"{path} is not separated by commas; use the file as Stan wrote it")
    third = own[: len(own) // 3]
    if own == [prefix + name for prefix in ("", "p_", "g_") for name in third]:
        raise InputError(
            f"{path} is Stan's diagnostic file, whose values are on the unconstrained scale; "
            "read the output file instead"
        )


class _Body:
    """The rows below the header, read a block at a time."""

    def __init__(self, path: Path, header: _Header, wanted: list[int]) -> None:
        self.path, self.header, self.wanted = path, header, np.array(wanted)
        self.warm_up = header.rows_before_draws
        self.unfinished_line = 0

    def read(self, file: IO[str], request: Request, progress: Progress) -> Array:
        """The wanted columns of the rows that are draws."""
        tables: list[Array] = []
        for rows, numbers in self._blocks(file):
            size = sum(map(len, rows))
            if not tables:
                n_rows = len(rows) * text_size(self.path) / size
                request.require_room(self.path, n_rows * len(self.wanted))
            tables.append(self._parse(rows, numbers))
            progress.advance(size)
        return np.concatenate(tables)[self.warm_up :] if tables else np.empty(0)

    def _blocks(self, file: IO[str]) -> Iterator[tuple[list[str], Sequence[int]]]:
        """Rows of data with their line numbers. Comments may stand anywhere among them."""
        last, n_rows = self.header.line, 0
        while lines := file.readlines(BLOCK):
            rows, numbers = [], []
            for number, line in enumerate(lines, last + 1):
                if line[0] not in '#", \t\n' or (
                    not line.startswith(_COMMENT) and line.strip(", \t\n")
                ):
                    rows.append(line)
                    numbers.append(number)
                elif line.startswith("# Adaptation terminated"):
                    self.warm_up = n_rows + len(rows)
            last, n_rows = last + len(lines), n_rows + len(rows)
            if rows and not rows[-1].endswith("\n"):
                self.unfinished_line = numbers[-1]
                rows[-1] += "\n"
            if rows:
                yield rows, numbers

    def _parse(self, rows: list[str], numbers: Sequence[int]) -> Array:
        def place(row: int, column: int) -> str:
            name = self.header.columns[self.wanted[column]]
            return f"column {name} ({self.path}, line {numbers[row]})"

        block, width = Block(rows, ","), len(self.header.columns)
        for row in np.flatnonzero(block.widths != width)[:1]:
            if numbers[row] == self.unfinished_line:
                raise InputError(_cut_short(self.path, numbers[row]))
            raise InputError(
                f"{self.path}, line {numbers[row]} has {block.widths[row]:,} cell(s), but line "
                f"{self.header.line} names {width:,}; copy the file again, or delete that line"
            )
        return parse_numbers(block.cut(self.wanted), len(self.wanted), ",", place)


def _cut_short(path: Path, line: int) -> str:
    return (
        f"{path} is cut short in line {line}; let the run finish or copy the file again, or "
        "delete that line"
    )
