"""Find the table in delimited text, and check that every row belongs to it."""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from posteriors.errors import InputError, listing
from posteriors.formats.blocks import BLOCK, Block
from posteriors.formats.cells import MISSING, is_number, unguard
from posteriors.parallel import Progress

type Numbered = Iterator[tuple[int, str]]

_SAMPLE = 40
_BLANK = ' \t\n"'
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


@dataclass
class Rows:
    """The wanted columns of a table, still as text, and the line on which each row starts."""

    names: list[str]
    separator: str
    text: bytes
    lines: Sequence[int]
    notes: list[str]

    def parse(self, as_text: Iterable[str], verbatim: Sequence[str]) -> pd.DataFrame:
        """Convert the columns that are plainly numbers, to the last bit."""
        missing = {name: [""] if name in verbatim else MISSING for name in self.names}
        return pd.read_csv(
            io.BytesIO(self.text),
            sep=self.separator,
            names=self.names,
            dtype=dict.fromkeys(as_text, object),
            na_values=missing if verbatim else MISSING,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )


def split_table(
    lines: Iterable[str],
    source: str,
    choose: Callable[[list[str]], list[str]],
    header: int | None = None,
    separator: str | None = None,
    size: int = 0,
) -> Rows:
    """Read the header, let `choose` pick columns by name, and keep only their cells.

    `size`, about how many characters there are, lets a long read show its progress.
    """
    numbered, separator = _after_comments(enumerate(lines, 1), header, separator)
    sample = list(islice(_records(numbered, separator, source), _SAMPLE))
    if not sample:
        raise InputError(f"{source} is empty; export or copy it again")
    cells = [_cells(text, separator) for _, text, _ in sample]
    at = 0 if header else _find_header(cells)
    start, below = sample[at][0], sample[at + 1 :]
    names = [unguard(cell.strip()) for cell in cells[at]]
    if header is None:
        _require_names(names, f"{source}, line {start}")
    if not below:
        raise InputError(f"{source} has column names but no rows; export it again")
    if below[0][2] == len(names) + 1 and below[0][1][0] == '"':
        names.insert(0, "")  # R's write.table gives its row names no heading
    width = len(names)
    names = _complete_names(names, cells[at + 1 :], f"{source}, line {start}")
    wanted = choose(names)
    body = _Body(source, separator, start, width, names, wanted)
    body.add_records(below)
    with Progress(size, "Reading") as progress:
        body.add_lines(numbered, progress)
    label = next((cell.strip() for cell in _cells(body.last, separator) if cell.strip()), "")
    if _TOTAL.fullmatch(label) and not any(label in row for row in cells[at + 1 : -1]):
        raise InputError(f"{source}, line {body.lines[-1]} is a {label!r} row, not data; delete it")
    notes = [f"The text above line {start} of {source} was taken as a title."] if at else []
    if len(names) == 1 and (gaps := body.lines[-1] - body.lines[0] + 1 - len(body.lines)):
        notes.append(f"{gaps:,} empty line(s) among the rows of {source} were skipped.")
    return Rows(wanted, body.joiner, body.kept.getvalue(), body.lines, notes)


class _Body:
    """Collects the wanted cells of the rows below the header, checking the width of each."""

    def __init__(
        self,
        source: str,
        separator: str,
        start: int,
        width: int,
        names: list[str],
        wanted: list[str],
    ) -> None:
        self.source, self.separator, self.start = source, separator, start
        self.width, self.named = width, len(names)  # they differ if rows end in a separator
        positions = {name: i for i, name in enumerate(names)}
        self.columns = [positions[name] for name in wanted]
        self.whole = self.columns == list(range(width)) and separator != " "
        self.joiner = "," if separator == " " else separator
        self.kept, self.lines, self.last = io.BytesIO(), array("q"), ""

    def add_lines(self, numbered: Numbered, progress: Progress) -> None:
        """Take regular stretches a block at a time, and any others record by record."""
        while stretch := list(islice(numbered, BLOCK // (20 * self.width) + 1)):
            lines = list(map(itemgetter(1), stretch))
            block = Block(lines, self.separator)
            progress.advance(len(block.text))
            if self._is_regular(block, lines):
                text = (
                    block.text
                    if self.whole
                    else "\n".join([*block.cut(np.array(self.columns)), ""])
                )
                self.kept.write(text.encode())
                self.lines.extend(range(stretch[0][0], stretch[-1][0] + 1))
                self.last = lines[-1]
            else:
                self.add_records(_records(iter(stretch), self.separator, self.source, numbered))

    def _is_regular(self, block: Block, lines: list[str]) -> bool:
        return (
            self.separator != " "
            and self.width == self.named
            and bool((block.widths == self.width).all())
            and block.text.endswith("\n")
            and not any(mark in block.text for mark in "\0`")
            and block.has_simple_quotes()
            and all(map(str.lstrip, lines, repeat(self.separator + _BLANK)))
        )

    def add_records(self, records: Iterable[tuple[int, str, int]]) -> None:
        for number, text, count in records:
            row = text
            if not self.whole or count != self.width:
                cells = _cells(text, self.separator)
                if count < self.named or any(map(str.strip, cells[self.named :])):
                    raise InputError(
                        _ragged(self.source, number, count, self.named, self.start, text)
                    )
                row = self.joiner.join(_quote(cells[i], self.joiner) for i in self.columns) + "\n"
            self.kept.write(row.encode())
            self.lines.append(number)
            self.last = text


def _after_comments(
    numbered: Numbered, header: int | None, separator: str | None
) -> tuple[Numbered, str]:
    """The lines from the first that may hold the names, and the separator that they use."""
    for first in numbered:
        comment = header is None and re.match(r"#( |#|$)|sep=.$|```", first[1].rstrip())
        if first[0] >= (header or 1) and first[1].strip() and not comment:
            top = [first, *islice(numbered, _SAMPLE)]
            return chain(top, numbered), separator or _find_separator([line for _, line in top])
    return numbered, ","


def _complete_names(names: list[str], rows: list[list[str]], place: str) -> list[str]:
    """Drop empty columns at the end, name the other unnamed ones, and refuse repeats."""
    last = len(names) - 1
    while (
        last and not names[last] and not any("".join(row[last : last + 1]).strip() for row in rows)
    ):
        last -= 1
    names = [name or f"Unnamed: {i}" for i, name in enumerate(names[: last + 1])]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{place}: the column name(s) {listing(repeated)} appear more than once; rename them "
            "or, if the names are on another line, give its number as header="
        )
    return names


def as_lines(rows: Iterable[Iterable[Any]]) -> Iterator[str]:
    """Write rows of cells as comma-separated records."""
    return (",".join(_quote(str(cell), ",") for cell in row) + "\n" for row in rows)


def _quote(cell: str, separator: str) -> str:
    plain = separator not in cell and '"' not in cell and "\n" not in cell and "\r" not in cell
    return cell if plain else '"' + cell.replace('"', '""') + '"'


def _cells(text: str, separator: str) -> list[str]:
    if '"' not in text:
        return text.split() if separator == " " else text.rstrip("\n").split(separator)
    text = text.strip() if separator == " " else text
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True))


def _records(
    numbered: Numbered, separator: str, source: str, later: Iterable[tuple[int, str]] = ()
) -> Iterator[tuple[int, str, int]]:
    """Each record that holds anything: its first line's number, its text, and its cell count.

    A quotation in the last record may run on into the `later` lines.
    """
    blank, following = separator + _BLANK, chain(numbered, later)
    quoted = re.compile(f'(?:^|{separator}) *"(?:[^"]|"")*+("?)')
    for number, text in numbered:
        if "\0" in text:
            raise InputError(f"{source}, line {number} is not text; save the table as UTF-8 CSV")
        if '"' not in text and separator != " ":
            count = text.count(separator) + 1
        else:
            try:
                while "" in quoted.findall(text):  # a quoted cell goes on to the next line
                    text += next(following)[1]
                    if text.count("\n") > 1000:
                        raise csv.Error
                count = len(_cells(text, separator))
            except StopIteration, csv.Error:
                raise InputError(
                    f"{source}, line {number} opens a quotation that does not end; close it"
                ) from None
        if text.lstrip(blank) and not text.startswith("```"):
            yield number, text, count


def _find_separator(lines: list[str]) -> str:
    """The separator that cuts most lines into the same number of cells, two or more."""
    bare = [re.sub(r'"[^"]*"', "0", line) for line in lines if line.strip()]
    agreement = {}
    for separator in "\t;,":  # in a tie the commas are decimal commas
        counts = Counter(line.count(separator) for line in bare if separator in line)
        agreement[separator] = max(counts.values(), default=0)
    best = max(agreement, key=agreement.__getitem__)
    if 2 * agreement[best] > len(bare):
        return best
    spaced = bare and min(len(line.split()) for line in (bare[0], bare[-1])) > 1
    return " " if spaced and all(map(is_number, bare[-1].split())) else ","


def _find_header(rows: list[list[str]]) -> int:
    """The fullest row above the first row of data, which passes over titles and group names."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    width = max(filled)
    data = (i for i, row in enumerate(rows) if 2 * filled[i] > width and any(map(is_number, row)))
    first = next(data, len(rows))
    fullest = max(range(first), key=filled.__getitem__, default=0)
    unnamed_first = len(rows[fullest]) == 2 and not rows[fullest][0]
    return fullest if 2 * filled[fullest] > width or unnamed_first or first == len(rows) else first


def _require_names(names: list[str], place: str) -> None:
    numbers = [name for name in names if is_number(name)]
    if len(numbers) == len(names) or not all(name.isdigit() for name in numbers):
        raise InputError(
            f"{place} holds numbers ({listing(numbers, 3)}) where the column names should be; add "
            "a row with a name for each column or, if these are the names, give the line's number "
            "as header="
        )


def _ragged(source: str, number: int, count: int, width: int, start: int, text: str) -> str:
    remedy = (
        "put quotes round any cell that holds the separator"
        if count > width
        else "complete or delete the line"
        if text.endswith("\n")
        else "the file seems to be cut short, so copy it again or delete that line"
    )
    return f"{source}, line {number} has {count} cell(s), but line {start} names {width}; {remedy}"
