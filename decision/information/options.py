"""Tables with a row for each draw and a column for each option, and the pairing of their rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from decision.actions import Choices
from decision.optimisers.listed import label_of
from decision.result import Decision
from posteriors import Draws, InputError, Predictive
from posteriors.accuracy import Sampling
from posteriors.arrays import Array
from posteriors.draws.convert import Contents, contents_of, shared_sampling
from posteriors.errors import listing

_MOST_WHOLE_NUMBERS = 1000


@dataclass(frozen=True, eq=False)
class Options:
    """The loss of each option in each row, of shape (options, rows).

    Attributes
    ----------
    maximised
        The user gave utilities, of which these are the negatives.
    """

    labels: list[Any]
    losses: Array
    sampling: Sampling
    maximised: bool = False

    @classmethod
    def of(cls, table: Draws, what: str, maximised: bool = False) -> Options:
        """Read draws with one element for each option. `what` names them in messages."""
        variable = table.variable
        if variable.axes.size < 2:
            raise InputError(
                f"{what} has one column, but needs one for each option; if it is the gain over "
                "doing nothing, pass {'nothing': 0, 'act': gain}"
            )
        axes, values = variable.axes, variable.numbers(what).reshape(table.sampling.size, -1)
        labels = axes.indexes[0].tolist() if len(axes.indexes) == 1 else axes.labels()
        losses = np.multiply(values.T, -1.0 if maximised else 1.0, order="C")
        return cls(labels, losses, table.sampling, maximised)

    @cached_property
    def best(self) -> int:
        """The position of the option with the least expected loss."""
        return int(np.argmin([self.sampling.mean(row) for row in self.losses]))

    @cached_property
    def excess(self) -> Array:
        """What each option loses in each row, over the one that is best on average."""
        return self.losses - self.losses[self.best]

    def wins(self) -> Array:
        """Each option's share in being best in each row; options that tie share equally."""
        best = self.losses == self.losses.min(axis=0)
        untied = np.count_nonzero(best) == best.shape[1]  # yes and no are quicker to measure
        return best if untied else best / best.sum(axis=0)


def read_options(
    decision: Decision | None, losses: Any, utilities: Any, **others: Any
) -> tuple[Options, list[Draws]]:
    """The options from whichever argument was given, and any other tables on the same rows."""
    if sum(each is not None for each in (decision, losses, utilities)) != 1:
        raise InputError("pass exactly one of losses=, utilities=, or the result of a decision")
    if decision is None:
        what = "losses" if utilities is None else "utilities"
        table, *rest = paired(**{what: losses if utilities is None else utilities}, **others)
        return Options.of(table, what, maximised=losses is None), rest
    options = options_of(decision)
    rows = Draws(replace(contents_of(options.losses[0]), sampling=options.sampling))
    return options, paired(decision=rows, **others)[1:]


def require_decision(given: Any) -> None:
    """Refuse a table where a result belongs, since nothing says whether more of it is better."""
    if not isinstance(given, Decision):
        raise InputError(
            f"expected the result of bayes_action or choose, got a {type(given).__name__}; pass a "
            "table as losses= or utilities=, which says whether more is better"
        )
    given.require_current()


def options_of(decision: Decision) -> Options:
    """The losses of every listed or whole-number action of a single decision."""
    require_decision(decision)
    problem, actions = decision.problem, decision.problem.actions
    if actions.continuous or problem.axes.indexes:
        raise InputError(
            "this needs one choice among listed options; decide again with actions=Choices([...])"
        )
    if not isinstance(actions, Choices) and actions.high[0] - actions.low[0] >= _MOST_WHOLE_NUMBERS:
        raise InputError(
            f"{actions} holds over {_MOST_WHOLE_NUMBERS:,} actions, each of which would be tried; "
            "narrow it, or list some with Choices"
        )
    points = np.arange(actions.low[0], actions.high[0] + 1)[:, None]
    losses = np.array([problem.row_losses(x)[:, 0] for x in points])
    if bad := np.count_nonzero(~np.isfinite(losses).all(axis=1)):
        raise InputError(f"{bad} action(s) have an infinite loss in some draws; leave them out")
    labels = [label_of(problem, x) for x in points]
    return Options(labels, losses, problem.outcome.sampling, problem.loss.maximised)


@dataclass(frozen=True, eq=False)
class _AsGiven:
    """The source of rows read from plain tables: their labels, and their order once in chains.

    It goes wherever the rows go, so that a table passed later is still paired as the user sees it.
    """

    index: pd.Index | None
    order: Array | None


def paired(**tables: Any) -> list[Draws]:
    """Put tables that describe the same draws on one sampling.

    Plain arrays and frames pair by position, and take the chains and weights of any table that has
    them. `Draws` must come from one source.
    """
    read = {name: _read(name, table) for name, table in tables.items()}
    sizes = {name: contents.sampling.size for name, contents in read.items()}
    if len(set(sizes.values())) > 1:
        counts = " and ".join(f"{name} has {size:,} rows" for name, size in sizes.items())
        raise InputError(f"{counts}; each needs one row for every draw, in the same order")
    members = list(read.values())
    sourced = [read[name] for name, table in tables.items() if _has_source(table)]
    structured = [each for each in members if _has_structure(each.sampling)]
    sampling = shared_sampling(sourced) if sourced else (structured or members)[0].sampling
    if not all(_same_structure(each.sampling, sampling) for each in structured):
        raise InputError(
            f"{listing(tables)} have different chains or weights; take them from one set of draws"
        )
    given = sampling.source
    indexes = [pair for name, table in tables.items() for pair in _indexes(name, table)]
    if isinstance(given, _AsGiven) and given.index is not None:
        indexes.insert(0, ("the options", given.index))
    _require_same_index(indexes)
    order = next(
        (m.sampling.moved_from for m in members if m.sampling.moved_from is not None), None
    )
    if not sourced:
        sampling = replace(sampling, source=_AsGiven(indexes[0][1] if indexes else None, order))
    elif isinstance(given, _AsGiven):
        order = given.order
    else:
        order = None
        for name, table in tables.items():
            if read[name].sampling.n_chains == 1:
                for column in table.values() if isinstance(table, Mapping) else [table]:
                    sampling.refuse_unsorted(name, column)
    return [
        Draws(replace(_reordered(contents, order), sampling=sampling))
        if not _has_source(tables[name])
        else Draws(contents)
        for name, contents in read.items()
    ]


def _read(name: str, table: Any) -> Contents:
    if isinstance(table, str) or (isinstance(table, list) and table and isinstance(table[0], str)):
        raise InputError(f"{name} must be the values, not their names; pass table[{table!r}]")
    if isinstance(table, Mapping):
        table = _with_sure_things(table)
    return contents_of(table)


def _with_sure_things(table: Mapping[Any, Any]) -> Any:
    """Repeat the plain numbers among columns of draws."""
    varying = [column for column in table.values() if not isinstance(column, Real)]
    if len(varying) == len(table):
        return table
    if not varying:
        return Draws({key: [number] for key, number in table.items()}, exact=True)
    size = contents_of(varying[0]).sampling.size
    return {
        key: np.full(size, column) if isinstance(column, Real) else column
        for key, column in table.items()
    }


def _has_source(table: Any) -> bool:
    if isinstance(table, Mapping):
        return any(map(_has_source, table.values()))
    return isinstance(table, Draws | Predictive) or hasattr(type(table), "contents")


def _has_structure(sampling: Sampling) -> bool:
    return sampling.n_chains > 1 or sampling.exact or sampling.weights is not None


def _same_structure(first: Sampling, second: Sampling) -> bool:
    same_weights = first.weights is None or np.array_equal(first.weights, second.weights)  # type: ignore[arg-type]
    return same_weights and first.n_chains in (1, second.n_chains)


def _indexes(name: str, table: Any) -> list[tuple[str, pd.Index]]:
    """The row labels of a table, or of each of its columns that has its own."""
    if isinstance(table, Mapping):
        return [pair for key, each in table.items() for pair in _indexes(f"{name}[{key!r}]", each)]
    return [(name, table.index)] if isinstance(table, pd.Series | pd.DataFrame) else []


def _require_same_index(indexes: list[tuple[str, pd.Index]]) -> None:
    """Rows with the same labels in another order have been shuffled, and would pair wrongly."""
    for name, index in indexes[1:]:
        first, wanted = indexes[0]
        if len(index) == len(wanted) and not index.equals(wanted) and index.isin(wanted).all():
            raise InputError(
                f"{name} has the rows of {first} in another order; call .sort_index() on both"
            )


def _reordered(contents: Contents, order: Array | None) -> Contents:
    """Put a table with no chains of its own in the order of one that was sorted into them."""
    own = contents.sampling
    if order is None or own.moved_from is not None or own.n_chains > 1:
        return contents
    return replace(contents, variables={n: v.take(order) for n, v in contents.variables.items()})
