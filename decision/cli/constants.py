"""Known figures, such as prices, that differ from one decision to the next."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decision.cli.expressions import ACTION
from decision.cli.syntax import Node
from posteriors import InputError, read_table
from posteriors.draws.variable import Axes
from posteriors.errors import listing


@dataclass(frozen=True, eq=False)
class Constants:
    """A table whose index names the elements of the outcome, and whose columns a loss may use."""

    table: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def read(cls, path: Path, **reading: Any) -> Constants:
        """Read a table whose first column names the elements."""
        table = read_table(path, **reading)
        key = table.columns[0]
        if table[key].dtype.kind != "O" and not table[key].isna().any():  # keep leading zeros
            table[key] = read_table(path, key, **reading | {"text": key})[key]
        table = table.set_index(table.pop(key).astype(str).str.strip())
        if table.index.has_duplicates:
            repeated = listing(table.index[table.index.duplicated()].unique())
            raise InputError(f"the first column of {path} repeats {repeated}; give each one row")
        return cls(table)

    def column(self, node: Node) -> str | None:
        """The column that a part of an expression names, if any."""
        if node.kind not in ("name", "variable") or node in (ACTION, Node("name", "w")):
            return None
        if node.text in self.table:
            return node.text
        return next((name for name in self.table if name.casefold() == node.text.casefold()), None)

    def rows(self, axes: Axes) -> pd.DataFrame:
        """The row of each element, in their order."""
        if len(axes.indexes) != 1:
            raise InputError("--constants needs a vector of outcomes, such as --var demand")
        labels = pd.Index(axes.labels())
        if len(absent := labels.difference(self.table.index, sort=False)):
            raise InputError(
                f"--constants has no row for {listing(absent)}; its first column, "
                f"{self.table.index.name}, must name every element as the draws do"
            )
        return self.table.loc[labels].rename_axis(self.table.index.name)

    def used_in(self, tree: Node, is_drawn: Callable[[str], bool]) -> Constants:
        """The columns that an expression names, none of which may be a variable of the draws."""
        used = {name: node.text for node in tree.walk() if (name := self.column(node))}
        if both := [name for name, typed in used.items() if is_drawn(typed)]:
            raise InputError(f"{both[0]} is in both the draws and --constants; rename the column")
        return Constants(self.table[list(used)])

    def bind(self, tree: Node, axes: Axes) -> Node:
        """The expression with numbers in place of the columns that it names."""
        if (name := self.column(tree)) is None:
            return replace(tree, parts=tuple(self.bind(part, axes) for part in tree.parts))
        values = pd.to_numeric(self.rows(axes)[name], errors="coerce").astype(float)
        if len(bad := values.index[~np.isfinite(values)]):
            raise InputError(f"--constants has no number under {name} for {listing(bad)}")
        return Node("column", tree.text, values=values)
