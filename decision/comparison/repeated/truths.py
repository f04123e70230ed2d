"""The true parameter values at which rules are tried."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from decision.comparison.estimate import full_name
from posteriors import CompleteModel, Draws, InputError
from posteriors.arrays import Array
from posteriors.draws import Variable
from posteriors.draws.variable import find
from posteriors.errors import listing
from posteriors.models.states.labels import Chances
from posteriors.supports import Support


def read_truths(
    given: Any, model: CompleteModel, template: Draws
) -> tuple[dict[str, Array], pd.Index]:
    """A batch with one row for each truth, and their labels: the values that vary, if single."""
    if not isinstance(given, Mapping | pd.DataFrame) or not len(given):
        raise InputError(
            f"truths must be a dict or DataFrame of values for {listing(template.names)}, as in "
            f"{{{template.names[0]!r}: [0.1, 0.5]}}"
        )
    columns: dict[str, Array] = {}
    variables, varying, labels = template.contents.variables, {}, None
    for key, value in given.items():
        name = full_name(str(key), template)
        variable = find(variables, name)[1]
        table = _rows(name, value, variable)
        columns |= dict(zip(variable.axes.names(name), table.T, strict=True))
        if len(table) > 1 and table.shape[1] == 1 and np.ptp(table):
            varying[key] = table[:, 0]
        if (
            isinstance(value, pd.Series | pd.DataFrame)
            and value.index.name
            and len(value) == len(table)
        ):
            labels = value.index
    if len(counts := {len(column) for column in columns.values()} - {1}) > 1:
        raise InputError(
            f"the truths have {listing(sorted(counts))} values; give each parameter one value, or "
            "as many as the others"
        )
    count = max(counts, default=1)
    batch = _assembled(columns, count, template, _supports(model))
    if labels is None or len(labels) != count:
        labels = pd.DataFrame(varying).set_index(list(varying)).index if varying else None
    if labels is None or not labels.is_unique:
        labels = pd.RangeIndex(count, name="truth")
    return batch, labels


def _rows(name: str, value: Any, variable: Variable) -> Array:
    """One row for each truth, or a single row for all, with a column for each element."""
    axes = variable.axes
    if isinstance(value, pd.DataFrame) and len(axes.shape) == 1:
        value = [axes.align(row, name) for _, row in value.iterrows()]
    try:
        array = np.asarray(axes.align(value, name) if axes.indexes else value, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"the true {name} must be numbers ({error})") from None
    array = np.broadcast_to(array, axes.shape) if array.ndim == 0 else array
    if axes.shape not in (array.shape, array.shape[1:]) or not array.size:
        raise InputError(
            f"the true {name} has shape {array.shape}, but needs {axes.shape}, or one such for "
            "each truth"
        )
    if not np.isfinite(array).all():
        raise InputError(f"the true {name} must be finite")
    return array.reshape(-1, axes.size)


def _supports(model: CompleteModel) -> Mapping[str, Support]:
    try:
        return model.supports()
    except InputError:
        return {}


def _assembled(
    columns: Mapping[str, Array], count: int, template: Draws, supports: Mapping[str, Support]
) -> dict[str, Array]:
    batch = {}
    for name, variable in template.contents.variables.items():
        elements = variable.axes.names(name)
        absent = [each for each in elements if each not in columns]
        if absent == elements and supports and name not in supports:
            continue
        if absent:
            raise InputError(f"the truths give no value for {listing(absent)}; add them")
        table = np.column_stack([np.broadcast_to(columns[each], count) for each in elements])
        batch[name] = table.reshape(count, *variable.axes.shape)
        with np.errstate(all="ignore"):
            if name in supports and np.isnan(supports[name].unconstrain(batch[name])).any():
                raise InputError(f"some true values of {name} are outside its range; mend them")
        if isinstance(supports.get(name), Chances) and not np.allclose(batch[name].sum(-1), 1):
            raise InputError(f"the true {name} must sum to 1 over the states; mend it")
    return batch
