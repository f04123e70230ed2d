"""ArviZ's layout of draws, as named groups of xarray datasets, in both directions."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from posteriors.accuracy.sampling import Sampling
from posteriors.arrays import Array
from posteriors.draws.convert import DENSITIES, Contents
from posteriors.draws.variable import Variable
from posteriors.errors import InputError, listing, match_name

type Groups = Mapping[str, Any]

_PREDICTIVE = ("predictions", "posterior_predictive")
_SAMPLE_DIMS = ("chain", "draw", "sample")
# ArviZ would take a statistic called log_likelihood for the pointwise one.
_STATS = {name: f"total_{name}" for name in DENSITIES}


def divergence_notes(count: int, size: int) -> tuple[str, ...]:
    """The note on divergent transitions among `size` kept draws, if there were any."""
    note = (
        f"{count:,} of {size:,} draws ended in a divergent transition, so the sampler may have "
        "missed part of the posterior. Raise the target acceptance rate, or reparametrise."
    )
    return (note,) if count else ()


def is_sampled(array: Any) -> bool:
    """Whether this is a DataArray with an axis of draws."""
    return "draw" in getattr(array, "dims", ()) or "sample" in getattr(array, "dims", ())


def offered(groups: Groups) -> dict[str, Any]:
    """Each variable of the posterior by name, and of a predictive group as ``group.name``."""
    arrays = {
        str(name) if group == "posterior" else f"{group}.{name}": array
        for group in ("posterior", *_PREDICTIVE)
        if group in groups
        for name, array in groups[group].data_vars.items()
        if is_sampled(array)
    }
    if not arrays:
        raise InputError(
            f"there is no posterior with the dimensions chain and draw among {listing(groups)}; "
            "sample first, or pass one group, as in Draws(idata.prior)"
        )
    return arrays


def choose(arrays: dict[str, Any], names: Sequence[str] | None) -> dict[str, Any]:
    """The arrays that hold these variables or elements; by default, those of the posterior."""
    prefixes = tuple(f"{group}." for group in _PREDICTIVE)
    posterior = {name: array for name, array in arrays.items() if not name.startswith(prefixes)}
    if names is None and posterior:
        return posterior
    # A predictive variable needs its group's name only if another variable shares its own.
    owners: dict[str, list[str]] = {}
    for name in arrays.keys() - posterior.keys():
        owners.setdefault(name.partition(".")[2], []).append(name)
    known = {short: arrays[full[0]] for short, full in owners.items()} | arrays
    chosen = {}
    for wanted in names or sorted(owners):
        whole = wanted in known or "[" not in wanted
        name = match_name(wanted if whole else wanted.partition("[")[0], known)
        if name not in arrays and len(owners[name]) > 1:
            raise InputError(f"{name} could be {' or '.join(sorted(owners[name]))}; name one")
        chosen[name] = known[name]
    return chosen


def stacked(array: Any) -> tuple[Variable, tuple[int, int]]:
    """A DataArray with its chains stacked, and the numbers of chains and draws."""
    leading = [dim for dim in _SAMPLE_DIMS if dim in array.dims]
    array = array.transpose(*leading, ...)
    n_chains = array.sizes.get("chain", 1)
    size = int(np.prod(array.shape[: len(leading)]))
    if not size:
        raise InputError(f"{array.name} holds no draws; let the sampler finish")
    values = array.to_numpy().reshape(size, *array.shape[len(leading) :])
    labels = [array.get_index(dim) for dim in array.dims[len(leading) :]]
    return Variable.of(values, labels), (n_chains, size // n_chains)


def read(arrays: Mapping[str, Any], groups: Groups) -> tuple[Contents, int]:
    """The contents of these arrays, and the number of divergences among their draws."""
    pairs = {name: stacked(array) for name, array in arrays.items() if array.size}
    if not pairs:
        raise InputError(f"there are no draws of {listing(arrays)}; let the sampler finish")
    layouts = {layout for _, layout in pairs.values()}
    if len(layouts) != 1:
        counts = listing(f"{name} {layout}" for name, (_, layout) in pairs.items())
        raise InputError(f"the (chains, draws) differ: {counts}; read these variables separately")
    like = arrays[next(iter(pairs))]
    remarks = json.loads(getattr(groups.get("posterior"), "attrs", {}).get("bayesdecide", "{}"))
    sampling = Sampling(
        *layouts.pop(),
        exact=remarks.get("exact", False),
        notes=tuple(remarks.get("notes", ())),
        doubts=tuple(remarks.get("doubts", ())),
    ).weighted(log_weights=_statistic("log_weight", groups, like))
    stats = {name: _statistic(stored, groups, like) for name, stored in _STATS.items()}
    densities = {name: values for name, values in stats.items() if values is not None}
    diverging = _statistic("diverging", groups, like)
    variables = {name: variable for name, (variable, _) in pairs.items()}
    count = 0 if diverging is None else int(np.count_nonzero(diverging > 0))
    return Contents(variables, sampling, densities=densities), count


def _statistic(name: str, groups: Groups, like: Any) -> Array | None:
    """A sampler's statistic at the draws of `like`, which may be a subset of its own."""
    if "sample_stats" not in groups or name not in groups["sample_stats"].data_vars:
        return None
    array = groups["sample_stats"][name]
    if not {"chain", "draw"} <= set(array.dims) & set(like.dims):
        return None
    # Some converters leave the warm-up at the start of the statistics.
    warm_up = groups["warmup_posterior"].sizes.get("draw", 0) if "warmup_posterior" in groups else 0
    if array.sizes["draw"] == warm_up + like.sizes["draw"]:
        array = array.isel(draw=slice(warm_up, None)).assign_coords(draw=like["draw"].to_numpy())
    if any(not array.get_index(dim).equals(like.get_index(dim)) for dim in ("chain", "draw")):
        array = array.reindex(chain=like["chain"], draw=like["draw"])
    return stacked(array)[0].table.max(axis=1)  # compound steps give one value for each sampler


def groups_of(contents: Contents) -> dict[str, Any]:
    """Datasets that ArviZ understands."""
    import xarray

    sampling = contents.sampling
    layout = (sampling.n_chains, sampling.n_draws)
    coords: dict[str, Any] = {"chain": np.arange(layout[0]), "draw": np.arange(layout[1])}
    stats = {
        _STATS[name]: density() if callable(density) else density
        for name, density in contents.densities.items()
    }
    if sampling.log_weights is not None:
        stats["log_weight"] = sampling.log_weights
    sample_stats = xarray.Dataset(
        {name: (("chain", "draw"), np.reshape(values, layout)) for name, values in stats.items()},
        coords,
    )
    arrays = {}
    for name, variable in contents.variables.items():
        dims = {
            f"{name}_dim_{i}": _storable(index) for i, index in enumerate(variable.axes.indexes)
        }
        coords = coords | dims
        arrays[name] = (
            ("chain", "draw", *dims),
            variable.values.reshape(*layout, *variable.axes.shape),
        )
    if taken := sorted(arrays.keys() & coords.keys()):
        raise InputError(f"ArviZ keeps the name(s) {listing(taken)} for dimensions; rename them")
    remarks = {
        "exact": sampling.exact,
        "notes": sampling.notes,
        "doubts": sampling.doubts_once_saved,
    }
    attrs = {"inference_library": "bayesdecide", "bayesdecide": json.dumps(remarks)}
    posterior = xarray.Dataset(arrays, coords, attrs)
    return {"posterior": posterior} | ({"sample_stats": sample_stats} if stats else {})


def _storable(index: pd.Index) -> Array:
    """Labels as numbers, dates or text, which are what netCDF can hold."""
    plain = isinstance(index.dtype, np.dtype) and index.dtype.kind != "O"
    return index.to_numpy() if plain else np.array([str(label) for label in index], dtype=object)
