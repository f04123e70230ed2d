"""NumPy's ufuncs applied draw by draw."""

from typing import Any

import numpy as np

from posteriors.arrays import Array
from posteriors.draws.convert import UNNAMED, Contents, shared_sampling
from posteriors.draws.variable import Axes, Variable
from posteriors.errors import InputError


def apply_ufunc(ufunc: np.ufunc, operands: list[Any]) -> Contents:
    """Apply `ufunc` to `Variable`-bearing contents and constants, broadcasting within each draw."""
    members = [operand for operand in operands if isinstance(operand, Contents)]
    sampling = shared_sampling(members)
    variables = [as_variable(member) for member in members]
    axes = max((each.axes for each in variables), key=lambda a: (len(a.indexes), a.labelled))
    arrays = [
        _aligned(as_variable(operand), axes)
        if isinstance(operand, Contents)
        else _constant(operand, axes, sampling.size, aligned=ufunc is not np.matmul)
        for operand in operands
    ]
    if ufunc is np.matmul:
        result = Variable.of(_matmul(*arrays))
    else:
        rank = max(array.ndim for array in arrays)
        values = ufunc(*(np.expand_dims(a, tuple(range(1, 1 + rank - a.ndim))) for a in arrays))
        result = Variable.of(values, axes.indexes if values.shape[1:] == axes.shape else None)
    return Contents({UNNAMED: result}, sampling, False, members[0].densities)


def as_variable(contents: Contents) -> Variable:
    """The only variable, or else every element of every variable side by side."""
    variables = contents.variables
    if len(variables) == 1:
        return next(iter(variables.values()))
    names = [name for base, each in variables.items() for name in each.axes.names(base)]
    return Variable.of(np.concatenate([each.table.T for each in variables.values()]).T, [names])


def _aligned(variable: Variable, axes: Axes) -> Array:
    """The values, reordered along any axis that has the same labels in another order."""
    values = variable.values
    pairs = zip(variable.axes.indexes[::-1], axes.indexes[::-1], strict=False)
    for back, (given, wanted) in enumerate(pairs, start=1):
        if not given.equals(wanted) and given.is_unique and set(given) == set(wanted):
            values = values.take(given.get_indexer(wanted), axis=-back)
    return values


def _constant(operand: Any, axes: Axes, size: int, aligned: bool) -> Array:
    if aligned or np.ndim(operand) < 2:
        operand = axes.align(operand, "the other operand")
    array = np.asarray(operand)
    if array.ndim > len(axes.shape) and len(array) == size > 1 and aligned:
        raise InputError(
            f"a plain array of {size} values would be applied whole to every draw; if it holds "
            "draws of the same run, pair it first with Draws({'first': draws, 'second': array})"
        )
    return array[None]


def _matmul(left: Array, right: Array) -> Array:
    if min(left.ndim, right.ndim) < 2:
        raise InputError("@ needs a vector or a matrix in each draw; for scalars use *")
    result = (left[:, None] if left.ndim == 2 else left) @ (
        right[..., None] if right.ndim == 2 else right
    )
    result = result[..., 0] if right.ndim == 2 else result
    return result[:, 0] if left.ndim == 2 else result
