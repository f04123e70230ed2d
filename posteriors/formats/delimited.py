"""Find the table in delimited text, and check that every row belongs to it."""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import pandas as pd

from posteriors.errors import InputError, listing
from posteriors.formats.cells import MISSING, is_number, unguard

_SAMPLE = 40
# Before 3.1, pandas could miss the last bit of a number unless asked not to.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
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
        return pd.read_csv(
            io.BytesIO(self.text),
            sep=self.separator,
            names=self.names,
            dtype=dict.fromkeys(as_text, object),
            na_values={name: [""] if name in verbatim else MISSING for name in self.names},
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            **_EXACT,
        )


def split_table(
    lines: Iterable[str],
    source: str,
    choose: Callable[[list[str]], list[str]],
    header: int | None = None,
    separator: str | None = None,
) -> Rows:
    """Read the header, let `choose` pick columns by name, and keep only their cells."""
    numbered = enumerate(lines, 1)
    filled = ((number, line) for number, line in numbered if number >= (header or 1))
    top = list(islice((each for each in filled if each[1].strip()), 1))
    while top and header is None and re.match(r"#( |#|$)|sep=.$|```", top[0][1].rstrip()):
        top = list(islice((each for each in filled if each[1].strip()), 1))
    top += islice(filled, _SAMPLE)
    separator = separator or _find_separator([line for _, line in top])
    records = _records(chain(top, numbered), separator, source)
    sample = list(islice(records, _SAMPLE))
    if not sample:
        raise InputError(f"{source} is empty; export or copy it again")
    cells = [_cells(text, separator) for _, text, _ in sample]
    at = 0 if header else _find_header(cells)
    start = sample[at][0]
    names = [unguard(cell.strip()) for cell in cells[at]]
    if header is None:
        _require_names(names, f"{source}, line {start}")
    if sample[at + 1 :] and sample[at + 1][2] == len(names) + 1 and sample[at + 1][1][0] == '"':
        names.insert(0, "")  # R's write.table gives its row names no heading
    used = {i for row in cells[at + 1 :] for i, cell in enumerate(row) if cell.strip()}
    width = len(names)
    while len(names) > 1 and not names[-1] and len(names) - 1 not in used:
        names.pop()
    names = [name or f"Unnamed: {i}" for i, name in enumerate(names)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{source}, line {start}: the column name(s) {listing(repeated)} appear more than "
            "once; rename them or, if the names are on another line, give its number as header="
        )
    positions = {name: i for i, name in enumerate(names)}
    wanted = choose(names)
    pick = itemgetter(*(positions[name] for name in wanted), 0)
    whole = wanted == names and width == len(names) and separator != " "
    out = "," if separator == " " else separator
    kept, numbers, last = io.BytesIO(), array("q"), ""
    for number, last, count in chain(sample[at + 1 :], records):
        if whole and count == width:
            row = last
        else:
            fields = _cells(last, separator)
            if count < len(names) or any(map(str.strip, fields[len(names) :])):
                raise InputError(_ragged(source, number, count, len(names), start, last))
            row = out.join(_quote(cell, out) for cell in pick(fields)[:-1]) + "\n"
        kept.write(row.encode())
        numbers.append(number)
    if not numbers:
        raise InputError(f"{source} has column names but no rows; export it again")
    label = next((cell.strip() for cell in _cells(last, separator) if cell.strip()), "")
    if _TOTAL.fullmatch(label) and not any(label in row for row in cells[at + 1 : -1]):
        raise InputError(f"{source}, line {numbers[-1]} is a {label!r} row, not data; delete it")
    notes = [f"The text above line {start} of {source} was taken as a title."] if at else []
    if len(names) == 1 and (gaps := numbers[-1] - numbers[0] + 1 - len(numbers)):
        notes.append(f"{gaps:,} empty line(s) among the rows of {source} were skipped.")
    return Rows(wanted, out, kept.getvalue(), numbers, notes)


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
    numbered: Iterator[tuple[int, str]], separator: str, source: str
) -> Iterator[tuple[int, str, int]]:
    """Each record that holds anything: its first line's number, its text, and its cell count."""
    blank = separator + ' \t\n"'
    quoted = re.compile(f'(?:^|{separator}) *"(?:[^"]|"")*+("?)')
    for number, text in numbered:
        if "\0" in text:
            raise InputError(f"{source}, line {number} is not text; save the table as UTF-8 CSV")
        if '"' not in text and separator != " ":
            count = text.count(separator) + 1
        else:
            try:
                while "" in quoted.findall(text):  # a quoted cell goes on to the next line
                    text += next(numbered)[1]
                    if text.count("\n") > 1000:
                        raise csv.Error
                count = len(_cells(text, separator))
            except (StopIteration, csv.Error):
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
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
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
