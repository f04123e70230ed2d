"""Tables with one row for each draw: R's ``draws_df``, what we save, and plain tables."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from posteriors.draws.container import Draws
from posteriors.draws.convert import BOOKKEEPING, contents_of
from posteriors.errors import InputError, listing, match_name
from posteriors.formats.parts import Part, Request, approximation_notes, bracketed
from posteriors.formats.tables import read_table, write_table

# What a column means, by its `_plain` name. The first of several with one meaning is used.
_ROLES = {
    **{name: name for name in BOOKKEEPING},
    **dict.fromkeys(["chain", "chain__", "chain_id"], ".chain"),
    **dict.fromkeys(["iteration", "iter", "iter__"], ".iteration"),
    **dict.fromkeys(["log_weight", "log_weights", "logweight", "logweights"], ".log_weight"),
    ".weight": ".weight",
    "divergent__": ".divergent",
}
_FLAGS = (".exact", ".note: ", ".doubt: ")
_CENTRES = {"mean", "median", "50%", "estimate"}
_DIAGNOSTICS = re.compile(r"r_?hat|n_eff|(ess|mcse)(_\w+)?|se_mean|nse|naive_se|mc_error|97_5%")


def write_draws_table(draws: Draws, path: Path) -> None:
    """Write `Draws.to_frame`, then a column of ones named for each remark on the draws."""
    if taken := [name for name in draws.names if name in BOOKKEEPING or name.startswith(_FLAGS)]:
        raise InputError(f"the name(s) {listing(taken)} mean bookkeeping in a table; rename them")
    frame = draws.to_frame()
    if repeated := set(frame.columns[frame.columns.duplicated()]):
        raise InputError(f"{listing(sorted(repeated))} would name several columns; save as .nc")
    if any(dtype.kind == "c" for dtype in set(frame.dtypes)):
        raise InputError("a table cannot hold complex numbers; save as .nc, or save each part")
    sampling = draws.sampling
    flags = [".exact"] * sampling.exact
    flags += [f".note: {' '.join(each.split())}" for each in sampling.notes]
    flags += [f".doubt: {' '.join(each.split())}" for each in sampling.doubts_once_saved]
    write_table(frame.assign(**dict.fromkeys(flags, 1)), path)


def read_draws_table(
    path: Path, request: Request, chain: str | None, weight: str | bool | None, **reading: Any
) -> Part:
    """Read the wanted variables and the bookkeeping columns."""
    layout = _Layout(path, request, chain, weight)
    frame = read_table(path, layout.choose, **reading)
    notes = (*layout.flagged(".note: "), *frame.attrs.get("notes", ()))
    frame.attrs = {}
    roles = layout.settle(frame)
    books = {role: frame[name] for role, name in roles.items()}
    for role in books.keys() - {".chain", ".draw"}:
        if books[role].dtype.kind not in "biuf":
            raise InputError(f"column {roles[role]!r} of {path} should hold numbers; mend it")
    variables = [name for name in layout.wanted if name not in roles.values()]
    # The copy gathers thousands of columns into one array, which every later step gains from.
    body = frame.copy()[variables].set_axis([layout.elements[name] for name in variables], axis=1)
    divergences = int(np.count_nonzero(books.pop(".divergent", 0) > 0))
    try:
        if ".weight" in books:
            books[".log_weight"] = Draws(
                books[".weight"], books.pop(".weight")
            ).sampling.log_weights
        # Beside a .chain column, variables called chain and draw keep their names.
        contents = contents_of(pd.concat([body, pd.DataFrame(books, body.index)], axis=1))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    sampling = replace(
        contents.sampling,
        exact=".exact" in layout.names,
        notes=notes + approximation_notes(layout.names),
        doubts=layout.flagged(".doubt: "),
    )
    columns = [*layout.elements.values(), *(books.keys() & set(BOOKKEEPING[3:]))]
    return Part(path, replace(contents, sampling=sampling), columns, divergences)


def _plain(name: str) -> str:
    """One spelling for ``Log Weight``, ``log.weight`` and ``log_weight``."""
    return re.sub(r"(?<=.)[-. \xa0]", "_", name.strip().casefold())


def _whole(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf" and bool((column % 1 == 0).all())


class _Layout:
    """Which columns of a table are variables, and what the others mean."""

    def __init__(
        self, path: Path, request: Request, chain: str | None, weight: str | bool | None
    ) -> None:
        self.path, self.request, self.chain, self.weight = path, request, chain, weight
        self.names: list[str] = []
        self.roles: dict[str, str] = {}  # the column for each kind of bookkeeping
        self.unsure: dict[str, str] = {}  # columns whose values will show what they are
        self.elements: dict[str, str] = {}  # the element in each other column
        self.wanted: list[str] = []

    def choose(self, names: list[str]) -> list[str]:
        """Sort the columns by their names, and give those that must be read."""
        self.names = names
        folded = {_plain(name): name for name in reversed(names)}
        # A table with all three of these marks its bookkeeping with dots, and no other way.
        dotted = set(BOOKKEEPING[:3]) <= set(names)
        if not dotted and _CENTRES & folded.keys() and any(map(_DIAGNOSTICS.fullmatch, folded)):
            raise InputError(f"{self.path} is a summary table, not draws; read the chains' files")
        for name, role in _ROLES.items():
            if name in folded and (not dotted or name[0] == "." or name.endswith("__")):
                self.roles.setdefault(role, folded[name])
        if self.chain is not None:
            self.roles[".chain"] = match_name(self.chain, names, "column")
        if isinstance(self.weight, str):
            self.roles.pop(".log_weight", None)
            self.roles[".weight"] = match_name(self.weight, names, "column")
        if not dotted:
            self._find_unsure(folded)
        from_stan = "lp__" in names or "log_p__" in names
        self.elements = {
            name: bracketed(name) if from_stan else name
            for name in names
            if name not in self.roles.values()
            and name != "Unnamed: 0"
            and not name.startswith(_FLAGS)
            and not (name.endswith("__") and (from_stan or not dotted))
        }
        if not self.elements:
            raise InputError(f"{self.path} has no column of draws, only {listing(names)}")
        columns = list(self.elements)
        self.wanted = [columns[i] for i in self.request.positions(list(self.elements.values()))]
        needed = {*self.wanted, *self.roles.values(), *self.unsure.values()}
        return [name for name in names if name in needed]

    def _find_unsure(self, folded: dict[str, str]) -> None:
        asked = {_plain(name) for name in self.request.variables or ()}
        guesses = {"draw": ".iteration"}
        if self.weight is not False and ".log_weight" not in self.roles:
            guesses |= {"weight": ".weight", "weights": ".weight"}
        for name, role in guesses.items():
            if name in folded and name not in asked and role not in self.roles:
                self.unsure[role] = folded[name]

    def settle(self, frame: pd.DataFrame) -> dict[str, str]:
        """The bookkeeping columns, now that the values of the unsure ones are known."""
        roles = dict(self.roles)
        name = self.unsure.get(".iteration")
        if name and _whole(frame[name]) and (".chain" in roles or frame[name].is_unique):
            roles[".iteration"] = name
        if (name := self.unsure.get(".weight")) and frame[name].dtype.kind in "iuf":
            if abs(frame[name].sum() - 1) < 1e-3 and frame[name].min() >= 0:
                roles[".weight"] = name
            elif frame[name].min() >= 0:
                raise InputError(
                    f"column {name!r} of {self.path} could be the weights of the draws or a "
                    f"variable; say which with weight={name!r} or weight=False"
                )
        return roles

    def flagged(self, prefix: str) -> tuple[str, ...]:
        """The remarks that were saved as column names."""
        return tuple(name.removeprefix(prefix) for name in self.names if name.startswith(prefix))
