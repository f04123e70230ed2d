"""The one reader and writer of tables: CSV, TSV, Parquet and Excel."""

import csv
import gzip
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from posteriors.errors import InputError, listing, match_name
from posteriors.formats import cells
from posteriors.formats.delimited import Rows, as_lines, split_table
from posteriors.formats.files import (
    PathLike,
    opened,
    optional,
    parsing,
    replacing,
    require_memory,
    suffix_of,
    text_size,
)

PARQUET = (".parquet", ".pq")
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_CELLS_AT_ONCE = 10**6

type Names = str | Sequence[str]
type Chooser = Callable[[list[str]], list[str]]


def read_table(
    path: PathLike,
    columns: Names | Chooser | None = None,
    *,
    dates: Names | bool = False,
    dayfirst: bool | None = None,
    text: Names = (),
    decimal: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet or Excel file as people really save it.

    The separator, the decimal mark and the row of column names are found from the file. Whatever
    is ambiguous or damaged is an error that names the place: a short row, a totals row, text in a
    column of numbers. Empty cells and ``NA`` are missing values. ``attrs["notes"]`` of the result
    says if a title was passed over.

    Parameters
    ----------
    columns
        The columns to read, or a function that picks them from the list of names. Names match
        exactly, or else ignoring case and outer spaces, and come back as they were asked for.
    dates
        The columns that hold dates, or True for every column that looks as if it does. Times stay
        on the file's own clock.
    dayfirst
        Whether 01/02/2024 is in February. Needed only if no row settles it.
    text
        Columns to keep exactly as typed, such as codes with leading zeros.
    decimal
        ``"."`` or ``","``. Needed only if no cell settles it.
    header
        The number of the line with the column names, counting from 1.
    sheet
        The sheet of a workbook. Needed only if several hold tables.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "prices.csv"
    >>> _ = path.write_text("Closing prices\\n\\nDate;Close\\n31.01.2024;1.234,5\\n")
    >>> read_table(path, ["date", "close"], dates="date")
            date   close
    0 2024-01-31  1234.5
    """
    path = Path(path).expanduser()
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', got {decimal!r}")
    asked: dict[str, str] = {}

    def choose(names: list[str]) -> list[str]:
        if columns is None or callable(columns):
            chosen = names if columns is None else columns(names)
        else:
            asked.update({match_name(each, names, "column"): each for each in _listed(columns)})
            chosen = list(asked)
        if not chosen:
            raise InputError(f"no column of {path} was chosen; it has {listing(names)}")
        return chosen

    if suffix_of(path) in PARQUET:
        frame, lines = _read_parquet(path, choose), None
    else:
        if suffix_of(path) in EXCEL:
            rows = split_table(as_lines(_read_sheet(path, sheet)), str(path), choose, header, ",")
        else:
            rows = _read_text(path, choose, header, encoding)
        lines = rows.lines

    def place(row: int) -> str:
        return f"{path}, row {row + 1}" if lines is None else f"{path}, line {lines[row]}"

    if lines is not None:
        verbatim = [match_name(name, rows.names, "column") for name in _listed(text)]
        frame = _typed(rows, verbatim, decimal, place)
        frame.attrs["notes"] = rows.notes
    if isinstance(dates, bool):
        dates = [name for name in frame if dates and cells.holds_dates(frame[name])]
    for wanted in _listed(dates):
        name = match_name(wanted, frame.columns, "column")
        frame[name] = cells.to_dates(frame[name], dayfirst, place)
    return frame.rename(columns=asked) if asked else frame


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a table as CSV, TSV, Parquet or Excel, according to the extension.

    A failed write leaves any earlier file as it was. The index is written unless it only counts
    rows from 0. Text such as ``=1+1`` stays text: in CSV and TSV it gets the leading apostrophe
    that spreadsheets use, which `read_table` removes.
    """
    suffix = suffix_of(Path(path))
    if suffix not in (".csv", ".tsv", ".xlsx", *PARQUET):
        raise InputError(f"cannot tell a format from {path}; use .csv, .tsv, .parquet or .xlsx")
    if frame.index.names != [None] or not frame.index.equals(pd.RangeIndex(len(frame))):
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    with replacing(path) as scratch:
        if suffix in PARQUET:
            optional("pyarrow", "parquet")
            frame.to_parquet(scratch, index=False)
        elif suffix == ".xlsx":
            _write_sheet(frame, scratch)
        else:
            _write_text(frame, scratch, "\t" if suffix == ".tsv" else ",")


def _write_text(frame: pd.DataFrame, path: Path, separator: str) -> None:
    frame = frame.rename(columns=cells.guard)
    numeric = all(isinstance(each, np.dtype) and each.kind in "biuf" for each in set(frame.dtypes))
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "wt", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow(frame.columns)
        step = _CELLS_AT_ONCE // max(frame.shape[1], 1) + 1
        for start in range(0, len(frame), step):
            part = frame.iloc[start : start + step]
            if numeric and frame.shape[1] > 1:  # faster than pandas, with the same digits
                rows = part.to_numpy(object).tolist()
                text = "".join([separator.join(map(repr, row)) + "\n" for row in rows])
                file.write(text.replace("nan", ""))
            else:
                columns = [_for_text(column) for _, column in part.items()]
                part = pd.concat(columns, axis=1)
                part.to_csv(file, sep=separator, header=False, index=False, lineterminator="\n")


def _for_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f":  # the short digits of a float32 would be another float64
        return column.astype(float)
    return column.map(cells.guard) if column.dtype.kind == "O" else column


def _listed(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _read_text(path: Path, choose: Chooser, header: int | None, encoding: str) -> Rows:
    def choose_within_memory(names: list[str]) -> list[str]:
        chosen = choose(names)
        size = 3 * text_size(path) * len(chosen) / len(names)
        require_memory(size, f"reading {path}", "read fewer columns")
        return chosen

    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}; try cp1252 or utf-16") from None
    with opened(path, "rt", encoding=encoding) as file:
        return split_table(file, str(path), choose_within_memory, header, size=text_size(path))


def _typed(
    rows: Rows, verbatim: list[str], decimal: str | None, place: cells.Place
) -> pd.DataFrame:
    """Give each column its type. Only those that are not plain numbers need a closer look."""
    # Semicolons suggest a decimal comma, under which 1.234 is a whole number.
    usual = None if rows.separator == ";" else "."
    suspect = decimal == "," or (decimal is None and usual is None)
    frame = rows.parse(rows.names if suspect else verbatim, verbatim)
    loose = {
        name: frame[name].map(lambda cell: str(cell).strip(), na_action="ignore").astype(object)
        for name, dtype in frame.dtypes.items()
        if dtype.kind == "O" and name not in verbatim
    }
    loose = {name: column.mask(column.isin(cells.MISSING)) for name, column in loose.items()}
    numeric = [name for name, column in loose.items() if cells.holds_numbers(column)]
    if decimal is None and any(loose[name].str.contains(",", na=False).any() for name in numeric):
        floats = [name for name, dtype in frame.dtypes.items() if dtype.kind == "f"]
        if floats:  # they were read with a decimal point, which now needs checking
            again = rows.parse(rows.names, verbatim)
            loose |= {name: again[name].str.strip() for name in floats}
            numeric += floats
    decimal = decimal or cells.decimal_mark([loose[name] for name in numeric], usual, place)
    typed = {name: cells.to_numbers(loose[name], decimal, place) for name in numeric}
    for name, column in (loose | {name: frame[name] for name in verbatim}).items():
        if name in typed:
            continue
        truth = column.str.lower().map({"true": True, "false": False})
        logical = name not in verbatim and truth.notna().all()
        words = column.map(cells.unguard, na_action="ignore")
        typed[name] = truth.astype(bool) if logical else words.infer_objects()
    return pd.DataFrame({name: typed.get(name, frame[name]) for name in frame}) if typed else frame


def _read_parquet(path: Path, choose: Chooser) -> pd.DataFrame:
    parquet = optional("pyarrow.parquet", "parquet")
    with opened(path) as file, parsing(path, "Parquet"):
        table = parquet.ParquetFile(file)
        names = choose([n for n in table.schema_arrow.names if not n.startswith("__index_level_")])
        size = 16 * table.metadata.num_rows * len(names)
        require_memory(size, f"reading {path}", "read fewer columns")
        return table.read(names).to_pandas(ignore_metadata=True, date_as_object=False)


def _read_sheet(path: Path, sheet: str | None) -> list[list[Any]]:
    optional("python_calamine", "excel")
    with opened(path) as file, parsing(path, "a workbook"), pd.ExcelFile(file, "calamine") as book:
        names = [match_name(sheet, book.sheet_names, "sheet")] if sheet else book.sheet_names
        # pandas calls calamine in a way that its newer versions deprecate.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            sheets = pd.read_excel(book, names, header=None, dtype=object, na_filter=False)
    # A cover sheet or a page of notes is no rival to a sheet with rows of numbers.
    tables = [
        name
        for name, grid in sheets.items()
        if sum(any(cells.is_number(str(cell)) for cell in row) for row in grid.values[:50]) > 1
    ]
    if len(tables) > 1:
        raise InputError(f"{path} has tables on the sheets {listing(tables)}; pick one as sheet=")
    grid = sheets[(tables or names)[0]]
    return grid.loc[:, (grid != "").any()].to_numpy().tolist()


def _write_sheet(frame: pd.DataFrame, path: Path) -> None:
    optional("openpyxl", "excel")
    with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as writer:
        frame.to_excel(writer, index=False)
        for row in writer.book.active.iter_rows():
            for cell in row:
                if cell.data_type == "f":
                    cell.data_type = "s"
