"""CODA output from JAGS and BUGS: an index of line ranges, and a file of values for each chain."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from posteriors.accuracy import Sampling
from posteriors.arrays import Array
from posteriors.draws.convert import Contents, variables_of_columns
from posteriors.errors import InputError, listing
from posteriors.formats.files import opened
from posteriors.formats.parts import Part, Request, parse_numbers

_ENTRY = re.compile(r"\s*([A-Za-z\"].*?)\s+([0-9]{1,15})\s+([0-9]{1,15})\s*")
_VALUE = re.compile(r"\s*[0-9]+\s+([-+.0-9eE]+|-?(?i:inf|nan?))\s*")


def is_index(path: Path) -> bool:
    """Whether a file starts as a CODA index does, with names and ranges of lines from 1."""
    first, second = _opening_lines(path)
    entry = _ENTRY.fullmatch(first)
    return bool(entry and entry[2] == "1" and (not second or _ENTRY.fullmatch(second)))


def is_chain(path: Path) -> bool:
    """Whether a file starts as a CODA chain does, with an iteration and a value."""
    return _VALUE.fullmatch(_opening_lines(path)[0]) is not None


def chains_of(index: Path) -> list[Path]:
    """The chain files that stand beside an index under the usual names."""
    chains = [path for path in index.parent.iterdir() if _index_name(path) == index.name.lower()]
    if not chains:
        raise InputError(f"{index} is a CODA index with no chain beside it; name the chains too")
    return chains


def index_of(chain: Path, given: Sequence[Path]) -> Path:
    """The index for a chain: among those given, or else beside it under the usual name."""
    if len(given) == 1:
        return given[0]
    for path in chain.parent.iterdir():
        if path.name.lower() == _index_name(chain):
            return path
    raise InputError(
        f"{chain} looks like a CODA chain, but its index was not found; name the index file too "
        "or, if this is a plain table, add a row of column names"
    )


def read_coda(path: Path, index: Path, request: Request) -> Part:
    """Read one chain."""
    names, lengths = _read_index(index)
    chosen = request.positions(names)
    if len({lengths[i] for i in chosen}) > 1:
        examples = {lengths[i]: names[i] for i in chosen}
        raise InputError(
            f"{index} lists different numbers of draws ("
            + listing(f"{name} has {length}" for length, name in examples.items())
            + "); read those monitored together, with variables="
        )
    request.require_room(path, lengths[chosen[0]] * len(chosen))
    wanted, columns, line = set(chosen), [], 1
    iterations = None
    with opened(path, "rt", encoding="utf-8-sig") as file:
        for i, (name, length) in enumerate(zip(names, lengths, strict=True)):
            rows = list(islice(file, length))
            if len(rows) < length:
                raise InputError(
                    f"{path} ends at line {line + len(rows) - 1}, but {index} goes on to line "
                    f"{sum(lengths)}; it is cut short, so copy it again"
                )
            if i in wanted:
                pairs = _parse(rows, name, path, line)
                iterations = pairs[:, 0] if iterations is None else iterations
                if not np.array_equal(pairs[:, 0], iterations) or (np.diff(iterations) <= 0).any():
                    raise InputError(
                        f"the iterations of {name} ({path}, from line {line}) are out of step; "
                        f"check that {index} belongs to this chain"
                    )
                columns.append(pairs[:, 1].copy())
            line += length
        if any(map(str.strip, file)):
            raise InputError(f"{path} has more lines than {index} lists; use this run's own index")
    variables = variables_of_columns([names[i] for i in chosen], np.array(columns).T)
    return Part(path, Contents(variables, Sampling(1, len(columns[0]))), names)


def _opening_lines(path: Path) -> tuple[str, str]:
    with opened(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        lines = (line for line in iter(lambda: file.readline(300), "") if line.strip())
        return next(lines, ""), next(lines, "")


def _index_name(chain: Path) -> str | None:
    """JAGS and OpenBUGS write CODAchain1.txt, R2WinBUGS coda1.txt, and classic BUGS x.out."""
    name = chain.name.lower()
    if name.endswith(".out"):
        return name.removesuffix(".out") + ".ind"
    parts = re.fullmatch(r"(.*?)(?:chain)?[0-9]+(\.txt(?:\.gz)?)", name)
    return f"{parts[1]}index{parts[2]}" if parts else None


def _read_index(path: Path) -> tuple[list[str], list[int]]:
    names, lengths, last = [], [], 0
    with opened(path, "rt", encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            entry = _ENTRY.fullmatch(line) if len(line) < 300 else None
            if not entry or int(entry[2]) != last + 1 or int(entry[3]) <= last:
                raise InputError(
                    f"{path}, line {number} should hold a name, then {last + 1}, then the last "
                    "line of that name's draws; copy the CODA index again"
                )
            names.append(entry[1].strip('"'))
            lengths.append(int(entry[3]) - last)
            last = int(entry[3])
    if not names:
        raise InputError(f"{path} is empty; copy the CODA index again")
    return names, lengths


def _parse(rows: list[str], name: str, path: Path, first: int) -> Array:
    def place(row: int, column: int) -> str:
        return f"{name} ({path}, line {first + row})"

    return parse_numbers([row.replace("NA\n", "nan") for row in rows], 2, None, place)
