"""A design given as a formula, with formulaic's silent choices turned into errors."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.errors import InputError, listing, match_name
from posteriors.models.design.base import (
    RESPONSE_OPTIONAL,
    Design,
    Missing,
    Table,
    as_frame,
    require_finite,
    rows_to_keep,
)
from posteriors.models.design.columns import (
    as_truths,
    is_numeric,
    require_distinct_levels,
    tidy,
    with_levels,
)
from posteriors.models.design.expressions import (
    columns_used,
    factors,
    names_used,
    parse,
    refuse_added_truths,
    syntax,
)

# A column of identifiers would otherwise become a square matrix of indicators.
_MOST_CATEGORIES = 2000


class FormulaDesign(Design):
    """The terms of a formula. `context` holds the user's own functions and constants."""

    def __init__(
        self,
        formula: str,
        data: Any,
        missing: Missing = "error",
        context: Mapping[str, Any] | None = None,
    ) -> None:
        frame = as_frame(data)
        self.description = " ".join(formula.split())
        self._context = dict(context or {})
        self._smooth = "smooth(" in formula and "smooth" not in self._context
        if self._smooth:
            from posteriors.models.design.smooth import smooth

            self._context["smooth"] = smooth
        self._left, self._spec = parse(formula, [n for n in frame.columns if isinstance(n, str)])
        self._outputs = columns_used(self._left, frame.columns, self._context)
        self._inputs = columns_used(self._spec, frame.columns, self._context)
        self._levels: dict[str, pd.Index] | None = None
        self._truths: dict[str, bool] = {}  # for each number column, whether it is True and False
        self._left_specs: dict[str, Any] = {}  # what center(y) and the like learn from these rows
        self.table = self._read(frame, missing)

    @property
    def variables(self) -> list[str]:
        """The columns that the right of the formula uses."""
        return list(self._inputs)

    def inputs(self, data: Any) -> pd.DataFrame:
        """Those columns of some rows, as the model reads them."""
        columns = self._gather(as_frame(data), self._inputs)
        return pd.DataFrame({name: column.array for name, column in columns.items()})

    def read(self, data: Any, missing: Missing = "error") -> Table:
        _refuse_entangled(self._entangled + self._entangled_responses)
        return self._read(as_frame(data), missing)

    def _read(self, frame: pd.DataFrame, missing: Missing) -> Table:
        inputs = self._gather(frame, self._inputs)
        outputs = self._gather(frame, self._outputs)
        needed = inputs if missing in RESPONSE_OPTIONAL else outputs | inputs
        gaps = {name: column.isna().to_numpy() for name, column in needed.items()}
        kept = rows_to_keep(gaps, len(frame), missing)
        right = getattr(self._spec, "formula", self._spec)
        truths = {name for name, column in (inputs | outputs).items() if column.dtype == bool}
        refuse_added_truths([*self._left, *right], truths)
        for factor in factors(right):
            if "lag(" in factor.expr:
                raise InputError(
                    f"the term {factor.expr} depends on other rows; add it to the data as a "
                    "column, for example with .shift()"
                )
        if not kept.all():
            frame = frame[kept]
            inputs, outputs = (
                {name: column[kept] for name, column in part.items()} for part in (inputs, outputs)
            )
        x = self._fix_terms(inputs, len(frame)) if self._levels is None else None
        x = self._evaluate(inputs, len(frame)) if x is None else x
        require_finite(x, self.terms)
        return Table(self._response(outputs, frame.index), x, frame.copy(deep=False), kept)

    def matrix(self, new: Any) -> tuple[Array, pd.Index]:
        frame = as_frame(new)
        _refuse_entangled(self._entangled)
        inputs = self._gather(frame, self._inputs)
        gaps = {name: pd.isna(column.array) for name, column in inputs.items()}
        rows_to_keep(gaps, len(frame), None)
        x = self._evaluate(inputs, len(frame))
        require_finite(x, self.terms)
        return x, frame.index

    def _gather(self, frame: pd.DataFrame, names: Mapping[str, bool]) -> dict[str, pd.Series]:
        columns = {}
        for name, coded in names.items():
            label = name
            if name not in frame.columns:
                label = match_name(name, [n for n in frame.columns if isinstance(n, str)], "column")
            column = frame[label]
            if column.ndim > 1:
                raise InputError(f"the column {label!r} appears more than once; rename the copies")
            if self._levels and name in self._levels:
                columns[name] = with_levels(column, name, self._levels[name])
                continue
            columns[name] = tidy(column, name, coded)
            if name in self._truths and is_numeric(columns[name]):
                columns[name] = as_truths(columns[name], self._truths[name])
            if columns[name].dtype == "category" and column.dtype != "category":
                if self._levels is not None and name in self._inputs:
                    raise InputError(f"{name} was numeric in the fitted rows, but holds text here")
                require_distinct_levels(columns[name], name)
        return columns

    def _fix_terms(self, inputs: dict[str, pd.Series], size: int) -> Array:
        """Learn the categories and the transformations' states from the training rows."""
        levels = {}
        for name, column in inputs.items():
            if column.dtype == "category":
                inputs[name] = column.cat.remove_unused_categories()
                levels[name] = inputs[name].cat.categories
            elif is_numeric(column):
                self._truths[name] = column.dtype == bool
            if (name in levels or self._inputs[name]) and column.nunique() > _MOST_CATEGORIES:
                raise InputError(
                    f"{name} has {column.nunique():,} categories, and the limit is "
                    f"{_MOST_CATEGORIES:,}; if it labels the rows, leave it out of the formula"
                )
            if column.dtype.kind in "mM" and any(f.expr == name for f in factors(self._spec)):
                raise InputError(f"{name} holds dates; turn it into a number, such as years passed")
        matrix = self._materialise(self._spec, inputs, size)
        self._spec, self._levels = matrix.model_spec, levels
        self.terms = tuple(self._spec.column_names)
        if self._smooth:
            from posteriors.models.design.smooth import smooth_terms

            self.terms, self.curves = smooth_terms(self._spec)
        if not self.terms:
            raise InputError(f"the formula {self.description!r} gives no columns")
        return np.asarray(matrix, dtype=float)

    def _materialise(self, terms: Any, columns: Mapping[str, pd.Series], size: int) -> Any:
        from formulaic.errors import DataMismatchWarning, FormulaicError

        arrays = {name: self._widen(name, column).array for name, column in columns.items()}
        frame = pd.DataFrame(arrays, pd.RangeIndex(size))
        options = {"na_action": "ignore", "output": "numpy", "context": self._context}
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("error", DataMismatchWarning)
                return terms.get_model_matrix(frame, **options)
        except DataMismatchWarning as warning:
            found = str(warning).partition("): ")[2].partition(". They")[0]
            raise InputError(
                f"these rows have a category that the model was not fitted to: {found}"
            ) from None
        except (FormulaicError, ValueError, TypeError) as error:
            hint = "; pass your own functions in context=" if "NameError" in str(error) else ""
            raise InputError(f"the formula cannot be evaluated: {error}{hint}") from error

    def _widen(self, name: str, column: pd.Series) -> pd.Series:
        """Whole numbers as floats, since their powers and products overflow silently."""
        whole = column.dtype.kind in "iu" and not self._inputs.get(name)
        return column.astype(float) if whole else column

    def _evaluate(self, inputs: Mapping[str, pd.Series], size: int) -> Array:
        if self._shortcut is not None and all(map(is_numeric, inputs.values())):
            with suppress(ValueError, TypeError):  # the long way explains what is wrong
                return self._shortcut(inputs, size)
        return np.asarray(self._materialise(self._spec, inputs, size), dtype=float)

    def _response(self, outputs: dict[str, pd.Series], index: pd.Index) -> pd.DataFrame:
        columns = {}
        for term in self._left:
            if str(term.factors[0].expr) in outputs and len(term.factors) == 1:
                columns[term.factors[0].expr] = outputs[term.factors[0].expr].array
                continue
            spec = self._left_specs.get(str(term)) or type(self._left)([term])
            matrix = self._materialise(spec, outputs, len(index))
            values, self._left_specs[str(term)] = np.asarray(matrix), matrix.model_spec
            if values.shape[1] != 1:
                raise InputError(f"the response {term} must be one column; add it to the data")
            given = np.all([column.notna().to_numpy() for column in outputs.values()], axis=0)
            require_finite(values[given].astype(float), [term])
            columns[str(term)] = np.where(given, values[:, 0], np.nan)
        return pd.DataFrame(columns, index)

    @cached_property
    def _shortcut(self) -> Callable[[Mapping[str, pd.Series], int], Array] | None:
        """Evaluate terms that are products of plain numbers without formulaic's overhead.

        An optimiser predicts a hundred times for one decision, and that overhead would be most
        of the cost.
        """
        from formulaic.transforms import TRANSFORMS

        spec = self._spec
        numeric = all(kind.value == "numerical" for kind, _ in spec.encoder_state.values())
        if not numeric or spec.transform_state or len(spec.terms) != len(self.terms):
            return None
        trees = {factor: syntax(factor) for factor in factors(spec.formula)}
        if any("Q(" in factor.expr for factor in trees):
            return None
        codes = {f: (compile(tree, "<formula>", "eval"), a) for f, (tree, a) in trees.items()}

        def evaluate(inputs: Mapping[str, pd.Series], size: int) -> Array:
            scope = {name: self._widen(name, column) for name, column in inputs.items()}
            scope = TRANSFORMS | self._context | scope
            x = np.ones((size, len(self.terms)))
            for position, term in enumerate(spec.terms):
                for code, aliases in (codes[factor] for factor in term.factors):
                    names = scope | {alias: scope[name] for alias, name in aliases.items()}
                    with np.errstate(all="ignore"):
                        x[:, position] *= np.ravel(eval(code, names))
            return x

        return evaluate

    @cached_property
    def _entangled(self) -> list[str]:
        """The terms that change when a training row is taken alone, such as x - x.mean()."""
        computed = [f for f in factors(self._spec.formula) if f.eval_method.value == "python"]
        if not computed:
            return []
        x, inputs = self.table.x, self._gather(self.table.frame, self._inputs)
        rows = {0, len(x) // 2, len(x) - 1}
        for name in {name for factor in computed for name in names_used(factor)} & set(inputs):
            if is_numeric(inputs[name]):
                rows |= {int(inputs[name].argmin()), int(inputs[name].argmax())}
        changed = np.zeros(len(self.terms), bool)
        for row in rows:
            alone = self._evaluate({name: c.iloc[[row]] for name, c in inputs.items()}, 1)[0]
            changed |= ~(np.abs(alone - x[row]) <= 1e-8 * np.abs(x).max(axis=0))
        return [term for term, moved in zip(self.terms, changed, strict=True) if moved]

    @cached_property
    def _entangled_responses(self) -> list[str]:
        """The same on the left. Rows with the least and the greatest response show it."""
        outputs, changed = self._gather(self.table.frame, self._outputs), []
        for name, spec in self._left_specs.items():
            y = self.table.response[name].to_numpy(float)
            for row in (np.nanargmin(y), np.nanargmax(y)):
                alone = self._materialise(spec, {n: c.iloc[[row]] for n, c in outputs.items()}, 1)
                if not abs(np.asarray(alone).item() - y[row]) <= 1e-8 * np.nanmax(abs(y)):
                    changed.append(name)
                    break
        return changed

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_shortcut"}


def _refuse_entangled(terms: list[str]) -> None:
    if terms:
        raise InputError(
            f"the value of {listing(terms)} in one row depends on the other rows, so it means "
            "something else for new ones; use center() or scale(), which remember the training "
            "rows, or add the term to the data as a column"
        )
