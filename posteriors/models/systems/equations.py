"""The equations of a system, from a formula each or from one formula and a table in long form."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.errors import InputError, listing
from posteriors.models.assembly import refuse_curves
from posteriors.models.design import FormulaDesign, MatrixDesign, Missing, as_frame
from posteriors.models.design.columns import labels_in, with_levels
from posteriors.models.regression.observed.base import measured

_MOST_EQUATIONS = 200


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Outcomes to predict: their covariates over all terms, their equations and their periods."""

    x: Array
    equation: Array
    period: Array
    index: pd.Index


class Equations:
    """Named designs whose rows are the same periods in the same order.

    Attributes
    ----------
    terms
        Every equation's terms, as ``equation:term``.
    owner
        The position of each term's equation.
    x, y
        A row for each period, with a column for each term and for each equation.
    """

    def __init__(
        self,
        formulas: Any,
        data: Any,
        by: str | None,
        period: str | None,
        missing: Missing,
        context: Mapping[str, Any] | None,
    ) -> None:
        if missing not in ("error", "drop"):
            raise InputError(f"missing must be 'error' or 'drop', got {missing!r}")
        if (by is None) != (period is None):
            raise InputError("a table in long form needs both by= and period=")
        self._by, self._period = by, period
        if by is not None and period is not None:
            stated = _from_long(formulas, as_frame(data), by, period, missing)
        else:
            stated = [(name, each, data) for name, each in _named(formulas)]
        designs = [_design(each, rows, missing, context) for _, each, rows in stated]
        self.names = tuple(
            str(design.table.response.columns[0] if name is None else name)
            for (name, *_), design in zip(stated, designs, strict=True)
        )
        if len(set(self.names)) < max(len(designs), 2):
            raise InputError(
                f"a system needs two or more equations with distinct names, got "
                f"[{listing(self.names)}]; pass a list or dict of formulas, or one formula with "
                "by= and period="
            )
        refuse_curves(*designs)
        self.designs = designs
        self.terms = tuple(
            f"{name}:{term}"
            for name, d in zip(self.names, designs, strict=True)
            for term in d.terms
        )
        self.owner = np.repeat(np.arange(len(designs)), [len(each.terms) for each in designs])
        self._align()

    def _align(self) -> None:
        """Keep the periods that are complete in every equation."""
        tables = [design.table for design in self.designs]
        if len(lengths := {len(table.kept) for table in tables}) > 1:
            raise InputError(f"the equations need the same rows, but have {listing(lengths)}")
        kept = np.all([table.kept for table in tables], axis=0)
        if not kept.any():
            raise InputError("no period is complete in every equation")
        tables = [table.take(kept[table.kept]) for table in tables]
        self.x = np.hstack([table.x for table in tables])
        self.y = np.column_stack([measured(table) for table in tables])
        self.notes = tuple(note.replace("rows", "periods") for note in tables[0].notes)

    def outcomes(self, new: Any) -> Outcomes:
        """In long form an outcome for each row of `new`; otherwise one for each equation too."""
        if self._by is not None:
            return self._long_outcomes(as_frame(new), self._by)
        given = new if isinstance(self.designs[0], MatrixDesign) else [new] * len(self.designs)
        if not isinstance(given, list | tuple) or len(given) != len(self.designs):
            raise InputError("this system was made from arrays, so pass a list with an X for each")
        parts = [design.matrix(each) for design, each in zip(self.designs, given, strict=True)]
        x, rows = np.hstack([part for part, _ in parts]), parts[0][1]
        period, equation = np.divmod(np.arange(len(x) * len(parts)), len(parts))
        labels = [f"{row}:{name}" for row in rows for name in self.names]
        index = pd.Index(labels if len(x) > 1 else self.names)
        return Outcomes(x[period] * (self.owner == equation[:, None]), equation, period, index)

    def _long_outcomes(self, new: pd.DataFrame, by: str) -> Outcomes:
        known = with_levels(labels_in(new, by).astype(object), by, pd.Index(self.names))
        equation, period = known.cat.codes.to_numpy(), np.zeros(len(new), int)
        if self._period in new:
            period = labels_in(new, str(self._period)).cat.codes.to_numpy()
        if (equation < 0).any() or (period < 0).any():
            raise InputError(f"some new rows have no {by} or no {self._period}; fill them in")
        if self._period not in new and len(set(equation)) < len(new):
            raise InputError(
                f"the new rows repeat a {by}; add a column {self._period}, since errors are "
                "correlated only within a period"
            )
        x = np.zeros((len(new), len(self.terms)))
        for at in np.unique(equation):
            rows = equation == at
            x[np.ix_(rows, self.owner == at)] = self.designs[at].matrix(new[rows])[0]
        return Outcomes(x, equation, period, new.index)


def _named(formulas: Any) -> list[tuple[Any, Any]]:
    if isinstance(formulas, Mapping):
        return list(formulas.items())
    listed = formulas.split(";") if isinstance(formulas, str) else formulas
    return [(None, each) for each in listed]


def _design(
    stated: Any, data: Any, missing: Missing, context: Mapping[str, Any] | None
) -> FormulaDesign | MatrixDesign:
    if isinstance(stated, str):
        return FormulaDesign(stated, data, missing, context)
    if not isinstance(stated, tuple) or len(stated) != 2:
        raise InputError(f"an equation is a formula or a pair (y, X), got {type(stated).__name__}")
    return MatrixDesign(*stated, missing)


def _from_long(
    formula: Any, frame: pd.DataFrame, by: str, period: str, missing: Missing
) -> list[tuple[Any, Any, pd.DataFrame]]:
    """Each unit's name, the formula, and its rows for every period in turn."""
    if not isinstance(formula, str):
        raise InputError("with by=, give one formula, which each equation then follows")
    units, periods = labels_in(frame, by), labels_in(frame, period)
    if absent := int((units.isna() | periods.isna()).sum()):
        raise InputError(
            f"{absent:,} rows have no {by} or no {period}; fill them in or remove them"
        )
    names, times = units.cat.categories, periods.cat.categories
    if len(names) > _MOST_EQUATIONS:
        raise InputError(
            f"{by} gives {len(names):,} equations, and the limit is {_MOST_EQUATIONS}; for many "
            "units use Hierarchical"
        )
    cells = units.cat.codes.to_numpy(int) * len(times) + periods.cat.codes.to_numpy(int)
    counts = np.bincount(cells, minlength=len(names) * len(times)).reshape(len(names), -1)
    faults = {"more than one row; keep one for each": counts > 1}
    if missing == "error":
        faults["no row; add them, or pass missing='drop' to leave those periods out"] = counts == 0
    for fault, where in faults.items():
        if where.any():
            found = listing((f"{names[i]} in {times[t]}" for i, t in np.argwhere(where)), 4)
            raise InputError(f"{found}: there is {fault}")
    full = frame.set_axis(cells).reindex(range(counts.size))
    return [
        (name, formula, full.iloc[at * len(times) : (at + 1) * len(times)])
        for at, name in enumerate(names)
    ]
