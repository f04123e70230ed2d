"""Turn the things that users hold into variables and a sampling scheme."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from posteriors.accuracy.sampling import Sampling
from posteriors.arrays import Array
from posteriors.draws.variable import Variable, group_columns
from posteriors.errors import InputError, listing

UNNAMED = "x"
DENSITIES = ("log_prior", "log_likelihood")
BOOKKEEPING = (".chain", ".iteration", ".draw", ".log_weight", ".log_prior", ".log_likelihood")
_LIBRARIES = ("arviz", "cmdstanpy", "pymc", "xarray")

# A density may be left as a function, to be worked out only if somebody asks for it.
type Density = Array | Callable[[], Array]


@dataclass(frozen=True, eq=False)
class Contents:
    """Everything that a `Draws` holds. `named` is false for one variable standing alone."""

    variables: Mapping[str, Variable]
    sampling: Sampling
    named: bool = True
    densities: Mapping[str, Density] = field(default_factory=dict)


def contents_of(x: Any) -> Contents:
    """Read anything whose first axis is draws, or that knows its own chains."""
    if isinstance(x, Contents):
        return x
    if isinstance(getattr(type(x), "contents", None), property):
        return x.contents
    if (result := _foreign(x)) is not None:
        return result
    if isinstance(x, pd.DataFrame):
        return _from_frame(x)
    if isinstance(x, Mapping):
        return _from_mapping(x)
    name = x.name if isinstance(x, pd.Series) and isinstance(x.name, str) else UNNAMED
    values = _array(x, name)
    if values.ndim == 2 and values.shape[1] > values.shape[0]:
        rows, columns = values.shape
        raise InputError(
            f"a {rows} x {columns} array could be {rows} chains of {columns} draws, or {rows} "
            f"draws of {columns} variables; say which with Draws.from_chains(x) or "
            "Draws({'name': x})"
        )
    return Contents({name: Variable.of(values)}, Sampling(1, len(values)), named=False)


def beside(table: Any, sampling: Sampling, values: Any) -> Any:
    """Values given beside a table, matched to its row labels and sorted into chains as it was."""
    if not isinstance(table, pd.Series | pd.DataFrame) or np.shape(values) != (len(table),):
        return values
    labelled = isinstance(values, pd.Series) and values.index.is_unique
    if labelled and table.index.is_unique and table.index.isin(values.index).all():
        values = values.loc[table.index]
    return np.asarray(values)[slice(None) if sampling.moved_from is None else sampling.moved_from]


def contents_of_chains(x: Any, labels: Mapping[str, Any]) -> Contents:
    """Read an array, or a mapping of them, whose leading axes are (chain, draw)."""
    named = isinstance(x, Mapping)
    arrays = {
        str(name): _array(item, name) for name, item in (x if named else {UNNAMED: x}).items()
    }
    layouts = {name: array.shape[:2] for name, array in arrays.items()}
    if len(set(layouts.values())) != 1 or min(map(len, layouts.values())) < 2:
        raise InputError(
            "every variable needs the same leading axes (chain, draw), but the shapes are "
            + (listing(f"{name} {array.shape}" for name, array in arrays.items()) or "missing")
        )
    variables = {
        name: Variable.of(array.reshape(-1, *array.shape[2:]), labels.get(name))
        for name, array in arrays.items()
    }
    return Contents(variables, Sampling(*next(iter(layouts.values()))), named)


def variables_of_columns(names: Sequence[str], table: Array) -> dict[str, Variable]:
    """Gather the columns of a table, named like ``eta[2,1]``, into variables."""
    variables = {}
    for name, (positions, axes) in group_columns(names).items():
        flat = positions.ravel()
        in_order = (np.diff(flat) == 1).all()  # then a slice will do, which copies nothing
        values = table[:, flat[0] : flat[-1] + 1] if in_order else table[:, flat]
        variables[name] = Variable.of(values.reshape(len(table), *axes.shape), axes.indexes)
    return variables


def shared_sampling(members: list[Contents]) -> Sampling:
    """The sampling of draws that are about to be paired row by row."""
    if len({member.sampling.source for member in members}) > 1:
        raise InputError(
            "these draws come from different sources, so their rows do not pair; if they are "
            "independent, combine them first with Draws.independent(first=..., second=...), and if "
            "they came from one run, put the arrays in one Draws({'first': ..., 'second': ...})"
        )
    return members[0].sampling


def _foreign(x: Any) -> Contents | None:
    """The contents of another library's result, which knows its own chains."""
    if not any(each.__module__.partition(".")[0] in _LIBRARIES for each in type(x).__mro__):
        return None
    from posteriors.draws.live import contents_of_result  # it builds on this module

    return contents_of_result(x)


def _array(x: Any, name: object) -> Array:
    if isinstance(x, np.ma.MaskedArray) and x.mask.any():
        raise InputError(f"{name} has {x.mask.sum()} masked value(s); fill or remove those draws")
    try:
        values = np.asarray(x)
    except ValueError as error:
        raise InputError(f"the rows of {name} differ in length; give each the same") from error
    if values.ndim == 0 or values.size == 0:
        raise InputError(
            f"{name} holds no draws (got {type(x).__name__} of shape {values.shape}); pass an "
            "array with draws first, a Series, a DataFrame or a dict, or use read_draws on a file"
        )
    if values.dtype == object and all(
        item is None or item is pd.NA or isinstance(item, int | float) for item in values.flat
    ):
        return np.where(pd.isna(values), np.nan, values).astype(float)
    return values


def _from_mapping(x: Mapping[Any, Any]) -> Contents:
    if not x:
        raise InputError("the mapping holds no variables; give at least one array of draws")
    variables: dict[str, Variable] = {}
    members, foreign = [], []
    for key, item in x.items():
        if isinstance(getattr(type(item), "contents", None), property):
            members.append(item.contents)
            for inner, variable in item.contents.variables.items():
                variables[f"{key}.{inner}" if item.contents.named else str(key)] = variable
        elif (result := _foreign(item)) is not None:
            foreign.append(result.sampling)
            for inner, variable in result.variables.items():
                variables[f"{key}.{inner}" if result.named else str(key)] = variable
        else:
            labels = [item.columns] if isinstance(item, pd.DataFrame) else None
            variables[str(key)] = Variable.of(_array(item, key), labels)
    lengths = {name: len(variable.values) for name, variable in variables.items()}
    sampling = foreign[0] if foreign else Sampling(1, max(lengths.values()))
    sampling = shared_sampling(members) if members else sampling
    for key, item in x.items():
        sampling.refuse_unsorted(str(key), item)
    if set(lengths.values()) != {sampling.size}:
        counts = listing(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"every variable needs the same number of draws, but {counts}")
    return Contents(variables, sampling, densities=members[0].densities if members else {})


def _from_frame(frame: pd.DataFrame) -> Contents:
    if frame.columns.inferred_type != "string":
        names = (",".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns)
        frame = frame.set_axis([name.strip(",") for name in names], axis=1)
    if {"chain", "draw"} <= set(frame.index.names):  # as xarray and ArviZ lay out their tables
        frame = frame.reset_index(["chain", "draw"])
    if {"chain", "draw"} <= set(frame.columns) and ".chain" not in frame:
        frame = frame.rename(columns={"chain": ".chain", "draw": ".iteration"})
    n_chains, order = _chain_order(frame)
    frame = frame if order is None else frame.take(order)
    books = [name for name in BOOKKEEPING if name in frame]
    body = frame.drop(columns=books) if books else frame
    if body.empty:
        raise InputError(f"the table holds no draws: it has shape {body.shape}")
    variables = _variables_of_frame(body)
    sampling = Sampling(n_chains, len(body) // n_chains, moved_from=order)
    sampling = sampling.weighted(
        log_weights=frame[".log_weight"].to_numpy(float) if ".log_weight" in frame else None
    )
    densities = {
        name: frame[f".{name}"].to_numpy(float) for name in DENSITIES if f".{name}" in frame
    }
    return Contents(variables, sampling, densities=densities)


def _variables_of_frame(body: pd.DataFrame) -> dict[str, Variable]:
    first, *others = set(body.dtypes)
    if not others and isinstance(first, np.dtype) and first.kind != "O":
        return variables_of_columns(list(body.columns), body.to_numpy())
    variables = {}
    for name, (positions, axes) in group_columns(list(body.columns)).items():
        values = _array(body.iloc[:, positions.ravel()], name)
        variables[name] = Variable.of(values.reshape(len(body), *axes.shape), axes.indexes)
    return variables


def _chain_order(frame: pd.DataFrame) -> tuple[int, Array | None]:
    """The number of chains, and the order that sorts the rows into them unless they are so."""
    keys = [key for key in (".chain", ".iteration") if key in frame]
    if frame.empty or not keys:
        return 1, None
    if missing := int(frame[keys].isna().any(axis=1).sum()):
        raise InputError(f"{missing} row(s) have no {' or '.join(keys)}; fill in those cells")
    if ".iteration" in keys and frame.duplicated(keys).any():
        raise InputError(
            "the same iteration of one chain appears more than once; give each chain its own "
            "number in a .chain column, and each draw one row"
        )
    order = None
    if not pd.MultiIndex.from_frame(frame[keys]).is_monotonic_increasing:
        order = frame[keys].reset_index(drop=True).sort_values(keys, kind="stable").index.to_numpy()
    if ".chain" not in keys:
        return 1, order
    lengths = frame.groupby(".chain", observed=True).size()
    if lengths.nunique() > 1:
        counts = listing(f"chain {chain} has {length}" for chain, length in lengths.items())
        raise InputError(
            f"chains must have the same number of draws, but {counts}; trim the longer"
        )
    return len(lengths), order
