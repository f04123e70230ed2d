"""From file names to draws and back: find the files, pick the format, and join the chains."""

import glob
import os
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posteriors.accuracy import Sampling
from posteriors.draws.arviz_groups import divergence_notes
from posteriors.draws.container import Draws
from posteriors.draws.convert import Contents
from posteriors.draws.variable import Variable
from posteriors.errors import InputError, listing
from posteriors.formats import coda
from posteriors.formats.draws_table import read_draws_table, write_draws_table
from posteriors.formats.files import PathLike, suffix_of, text_size
from posteriors.formats.netcdf import NETCDF, read_netcdf, write_netcdf
from posteriors.formats.parts import Part, Request
from posteriors.formats.stan import is_stan, read_stan
from posteriors.formats.tables import EXCEL, PARQUET
from posteriors.parallel import Progress

_IN_R = "in R, use write.csv(posterior::as_draws_df(fit), 'draws.csv')"
_UNREAD = {
    **dict.fromkeys([".rds", ".rda", ".rdata"], _IN_R),
    **dict.fromkeys([".pkl", ".pickle", ".npy", ".npz", ".json"], "load it and pass it to Draws"),
    ".zip": "unpack it first",
}


def read_draws(
    source: PathLike | Iterable[PathLike],
    variables: str | Sequence[str] | None = None,
    *,
    chain: str | None = None,
    weight: str | bool | None = None,
    **reading: Any,
) -> Draws:
    """Read draws from Stan CSV, ArviZ netCDF, CODA, or a CSV, TSV, Parquet or Excel table.

    Warm-up is dropped. Divergences, and the fact that draws come from an approximation, become
    notes. Elements keep their tool's own index: Stan's ``eta.2.1`` is ``eta[2,1]``. Two reads of
    the same files pair row by row.

    Parameters
    ----------
    source
        A path, a pattern such as ``"fit-*.csv"``, or a list of these. Each file adds its chains.
    variables
        Load only these variables or elements. The result is what indexing by them would give.
    chain, weight
        The columns of a plain table that hold the chain and the weights, if not under the usual
        names. ``weight=False`` says that a column called ``weight`` is a variable.
    **reading
        The options of `read_table` that settle an ambiguous table, such as `sheet` and `decimal`.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "draws.csv"
    >>> Draws.from_chains({"demand": np.ones((4, 50)), "price": np.ones((4, 50))}).save(path)
    >>> read_draws(path, "demand")
    Draws: 4 chain(s) of 50; demand
    """
    wanted = [variables] if isinstance(variables, str) else variables
    if wanted is not None and not (wanted and all(isinstance(name, str) for name in wanted)):
        raise InputError(f"variables must be a name or a list of names, got {variables!r}")
    paths = _find_files(source)
    indexes = [path for path in paths if _is_text(path) and coda.is_index(path)]
    paths = [path for path in paths if path not in indexes] or [
        path for index in indexes for path in sorted(coda.chains_of(index), key=_natural)
    ]
    request, parts = Request(wanted, len(paths)), []
    with Progress(sum(map(text_size, paths)), "Reading") as progress:
        for path in paths:
            done = progress.done + text_size(path)
            if suffix_of(path) in NETCDF:
                parts.append(read_netcdf(path, request))
            elif _is_text(path) and is_stan(path):
                parts.append(read_stan(path, request, progress))
            elif _is_text(path) and coda.is_chain(path):
                parts.append(coda.read_coda(path, coda.index_of(path, indexes), request))
            else:
                parts.append(read_draws_table(path, request, chain, weight, **reading))
            progress.advance(max(done - progress.done, 0))
    draws = Draws(_join(parts))
    return draws if variables is None else draws[variables]


def save_draws(draws: Draws, path: PathLike) -> None:
    """Write draws in the format that the extension names; see `Draws.save`."""
    path = Path(path)
    require_draws_format(path)
    if suffix_of(path) in NETCDF:
        write_netcdf(draws.contents, path)
    else:
        write_draws_table(draws, path)


def require_draws_format(path: Path) -> None:
    """Refuse a name that draws cannot be saved under. A command asks before it makes them."""
    if suffix_of(path) not in (".csv", ".tsv") and path.suffix.lower() not in (*PARQUET, *NETCDF):
        raise InputError(f"cannot tell a format for draws from {path}; use .csv, .parquet or .nc")


def _find_files(source: PathLike | Iterable[PathLike]) -> list[Path]:
    many = isinstance(source, Iterable) and not isinstance(source, str)
    paths: list[Path] = []
    for each in source if many else [source]:  # type: ignore[union-attr]
        if not isinstance(each, str | os.PathLike):
            raise InputError(f"read_draws takes paths, not {type(each).__name__}; use Draws(x)")
        path = Path(each).expanduser()
        matches = [path] if path.exists() else [*map(Path, glob.glob(str(path), recursive=True))]  # noqa: PTH207
        if not matches:
            raise InputError(f"there is no file {each}; check the name and the folder")
        paths += sorted(matches, key=_natural)
    if not paths:
        raise InputError("no files were named; give a path, a pattern or a list of paths")
    seen = set()
    for path in paths:
        if not path.is_file():
            hint = f"name its files, as in {path / '*.csv'}" if path.is_dir() else "save it first"
            raise InputError(f"{path} is not a file; {hint}")
        if suffix_of(path) in _UNREAD:
            raise InputError(f"{path} is not in a format of draws; {_UNREAD[suffix_of(path)]}")
        if path.resolve() in seen:
            raise InputError(f"{path} is named twice, and would count as two chains; name it once")
        seen.add(path.resolve())
    return paths


def _natural(path: Path) -> list[str]:
    """An order in which chain 10 follows chain 9."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def _is_text(path: Path) -> bool:
    return suffix_of(path) not in (*NETCDF, *PARQUET, *EXCEL)


def _join(parts: list[Part]) -> Contents:
    """The chains of all the files, with a source that any read of the same files will share."""
    for part in parts[1:]:
        _require_alike(parts[0], part)
    members = [part.contents for part in parts]
    samplings = [member.sampling for member in members]
    first = members[0]
    n_chains, n_draws = sum(each.n_chains for each in samplings), first.sampling.n_draws
    notes = divergence_notes(sum(part.divergences for part in parts), n_chains * n_draws)
    logs = [each.log_weights for each in samplings if each.log_weights is not None]
    log_weights = np.concatenate(logs) if logs else None
    sampling = Sampling(
        n_chains,
        n_draws,
        log_weights,
        exact=len(parts) == 1 and first.sampling.exact,
        notes=tuple(dict.fromkeys(note for each in samplings for note in each.notes)) + notes,
        doubts=tuple(dict.fromkeys(doubt for each in samplings for doubt in each.doubts)),
        source=(
            tuple(_identity(part.path) for part in parts),
            n_chains,
            n_draws,
            None if log_weights is None else zlib.crc32(log_weights.data),
        ),
        moved_from=first.sampling.moved_from if len(parts) == 1 else None,
    )
    if len(parts) == 1:
        return replace(first, sampling=sampling)
    variables = {name: _stacked(name, parts) for name in first.variables}
    densities = {
        name: np.concatenate([np.asarray(member.densities[name]) for member in members])
        for name in first.densities
    }
    return Contents(variables, sampling, densities=densities)


def _identity(path: Path) -> tuple[object, ...]:
    status = path.stat()
    return str(path.resolve()), status.st_ino, status.st_size, status.st_mtime_ns


def _require_alike(first: Part, other: Part) -> None:
    for one, two in ((first, other), (other, first)):
        known = set(two.columns)
        if extra := [name for name in one.columns if name not in known]:
            raise InputError(
                f"{one.path} has {listing(extra)}, but {two.path} does not; read together only "
                "the chains of one run"
            )
    lengths = [part.contents.sampling.n_draws for part in (first, other)]
    if lengths[0] != lengths[1]:
        raise InputError(
            f"chains must be equally long, but {first.path} has {lengths[0]:,} draws and "
            f"{other.path} has {lengths[1]:,}; let the run finish, or leave out the shorter"
        )


def _stacked(name: str, parts: list[Part]) -> Variable:
    """One variable from every file, with its elements in the order of the first."""
    axes = parts[0].contents.variables[name].axes
    tables = []
    for part in parts:
        each = part.contents.variables.get(name)
        if each is None or sorted(each.axes.labels()) != sorted(axes.labels()):
            raise InputError(
                f"{name} has other elements in {part.path} than in {parts[0].path}; read together "
                "only the chains of one run"
            )
        order = {label: i for i, label in enumerate(each.axes.labels())}
        same = list(order) == axes.labels()
        tables.append(each.table if same else each.table[:, [order[x] for x in axes.labels()]])
    return Variable.of(np.concatenate(tables).reshape(-1, *axes.shape), axes.indexes)
