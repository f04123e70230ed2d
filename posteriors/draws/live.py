"""Results that are still in memory, from ArviZ, xarray, PyMC and cmdstanpy."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from posteriors.accuracy.sampling import Sampling
from posteriors.draws import arviz_groups
from posteriors.draws.convert import UNNAMED, Contents
from posteriors.draws.variable import Variable
from posteriors.errors import InputError


def contents_of_result(x: Any) -> Contents | None:
    """Read another library's result, or give None if `x` is not one, importing nothing."""
    kinds = {(each.__module__.partition(".")[0], each.__name__) for each in type(x).__mro__}
    if any(library == "cmdstanpy" for library, _ in kinds):
        return _from_cmdstanpy(x)
    if ("pymc", "MultiTrace") in kinds:
        return _from_trace(x)
    if ("arviz", "InferenceData") in kinds:
        return _from_groups({name: x[name] for name in x.groups()})
    if ("xarray", "DataTree") in kinds:
        groups = {name: child.to_dataset() for name, child in x.children.items()}
        return _from_groups(groups or {"posterior": x.to_dataset()})
    if ("xarray", "Dataset") in kinds:
        return _from_groups({"posterior": x})
    if arviz_groups.is_sampled(x):
        variable, layout = arviz_groups.stacked(x)
        return Contents({str(x.name or UNNAMED): variable}, Sampling(*layout), named=False)
    return None


def to_arviz(contents: Contents) -> Any:
    """The DataTree that ArviZ works on."""
    from posteriors.formats.files import optional

    xarray = optional("xarray", "netcdf")
    if contents.sampling.weights is not None:
        message = "ArviZ ignores weights; for its plots and summaries use .resample().to_arviz()"
        warnings.warn(message, stacklevel=3)
    return xarray.DataTree.from_dict(arviz_groups.groups_of(contents))


def _from_groups(groups: arviz_groups.Groups) -> Contents:
    arrays = arviz_groups.choose(arviz_groups.offered(groups), None)
    return _noting(*arviz_groups.read(arrays, groups))


def _from_cmdstanpy(fit: Any) -> Contents:
    from posteriors.formats.draws_files import read_draws

    # Version 1 keeps the files in a run set, and version 2 on the fit.
    holder = getattr(fit, "runset", None) or getattr(fit, "_runset", fit)
    files = getattr(holder, "csv_files", None) or getattr(holder, "csv_file", None)
    if not files:
        raise InputError(f"a {type(fit).__name__} holds no draws; pass the result of .sample()")
    return read_draws(files).contents


def _from_trace(trace: Any) -> Contents:
    names = [name for name in trace.varnames if not name.endswith("__")]
    variables = {name: Variable.of(trace.get_values(name)) for name in names}
    diverging = trace.get_sampler_stats("diverging") if "diverging" in trace.stat_names else 0
    contents = Contents(variables, Sampling(trace.nchains, len(trace)))
    if any(len(each.values) != contents.sampling.size for each in variables.values()):
        raise InputError("the chains of this trace differ in length; let the sampler finish")
    return _noting(contents, int(np.count_nonzero(diverging)))


def _noting(contents: Contents, divergences: int) -> Contents:
    old = contents.sampling
    notes = old.notes + arviz_groups.divergence_notes(divergences, old.size)
    return replace(contents, sampling=replace(old, notes=notes))
