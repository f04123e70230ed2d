"""What a hierarchical model needs of single rows."""

import math
from typing import Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.errors import InputError
from posteriors.linalg import null_space, upper_root
from posteriors.models.design.columns import column_named, is_numeric, tidy


def known_errors(frame: pd.DataFrame, se: Any) -> Array:
    """Each row's standard error, from a column's name or from numbers; NaN where it is missing."""
    if np.ndim(se) and np.shape(se) != (len(frame),):
        raise InputError(f"se has shape {np.shape(se)}, but there are {len(frame):,} rows")
    column = column_named(frame, se) if isinstance(se, str) else pd.Series(se, frame.index)
    column = tidy(column, "se")
    if not is_numeric(column) or ((column <= 0) | (column == np.inf)).any():
        raise InputError("se must hold positive, finite numbers: each row's standard error")
    return column.to_numpy(float)


def expressed_by(x: Array, z: Array) -> Array:
    """For each column of `x`, the weights on those of `z` that make it, or zeros if none do."""
    root, q = upper_root(np.column_stack([z, x])), z.shape[1]
    within = [len(null_space(upper_root(root[:, [*range(q), at]]))) for at in range(q, len(root))]
    return (np.linalg.solve(root[:q, :q], root[:q, q:]) * within).T


def row_log_densities(errors: Array, z: Array, groups: Array, sigma: Array, root: Array) -> Array:
    """The log density of each of y - x'coef given its group's earlier rows, as (draws, rows).

    This is Kalman's filter for the effects, taking the next row of every group together.
    """
    turns = pd.Series(groups).groupby(groups).cumcount()
    out = np.empty(errors.shape)
    mean = np.zeros((len(errors), groups.max() + 1, z.shape[1]))
    cov = np.repeat((root @ root.mT)[:, None], mean.shape[1], axis=1)
    for rows in turns.groupby(turns).indices.values():
        own = groups[rows]
        gain = np.vecdot(cov[:, own], z[rows, None])
        variance = np.vecdot(gain, z[rows]) + sigma[:, None] ** 2
        surprise = errors[:, rows] - np.vecdot(mean[:, own], z[rows])
        out[:, rows] = -(np.log(2 * math.pi * variance) + surprise**2 / variance) / 2
        mean[:, own] += gain * (surprise / variance)[..., None]
        cov[:, own] -= gain[..., None] * (gain / variance[..., None])[..., None, :]
    return out
