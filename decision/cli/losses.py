"""From the text of ``--loss`` and files of draws to a loss and the outcome that it needs."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from decision.cli.constants import Constants
from decision.cli.expressions import ACTION, check, evaluate, variables_in
from decision.cli.syntax import Node, parse
from decision.constrained import CVaR, ExponentialUtility, Linear, LogUtility, PowerUtility
from decision.losses import Absolute, Linex, LinLin, Loss, Quadratic, Threshold, Utility, ZeroOne
from posteriors import Draws, InputError
from posteriors.arrays import Array
from posteriors.draws.variable import Axes
from posteriors.errors import UnknownNameError, listing

# Gives the draws of the named variables, or of all for None.
type Reader = Callable[[list[str] | None], Draws]

_BUILT_IN: dict[str, Any] = {
    kind.__name__.lower(): kind
    for kind in (
        *(Quadratic, Absolute, LinLin, Linex, ZeroOne, Threshold),
        *(Linear, CVaR, LogUtility, PowerUtility, ExponentialUtility),
    )
}


@dataclass(frozen=True)
class Stated:
    """The arguments for `bayes_action`."""

    loss: Loss
    outcome: Draws
    separate: bool


def state(
    text: str,
    variable: str | None,
    read: Reader,
    maximise: bool = False,
    constants: Constants | None = None,
) -> Stated:
    """Interpret a loss, or with `maximise` a utility, and read only the draws that it uses."""
    tree = parse(text)
    constants = (constants or Constants()).used_in(tree, partial(_is_drawn, read))
    if not _has_built_in(tree):
        return _state_expression(tree, variable, read, maximise, constants)
    draws = read([variable] if variable else None)
    axes = draws[draws.names[0]].variable.axes if len(draws.names) == 1 else Axes()
    loss = _combined(constants.bind(tree, axes), variable)
    if maximise and not loss.maximised:
        raise InputError("a built-in loss is minimised; give it as --loss")
    if len(draws.names) > 1 and loss.programmed and not loss.plain:  # each column is an asset
        return Stated(loss, draws, False)
    if len(draws.names) > 1:
        raise InputError(f"say with --var which variable the loss is about: {listing(draws.names)}")
    outcome = draws[draws.names[0]]
    return Stated(loss, outcome, loss.plain and bool(outcome.variable.axes.indexes))


def _is_drawn(read: Reader, name: str) -> bool:
    try:
        read([name])
    except UnknownNameError:
        return False
    return True


def _state_expression(
    typed: Node, variable: str | None, read: Reader, maximise: bool, constants: Constants
) -> Stated:
    check(typed)
    tree = _renamed(typed, variable) if variable else typed
    names = [name for name in variables_in(tree) if not constants.column(Node("name", name))]
    if ACTION not in tree.walk():
        raise InputError(
            "the expression does not use the action, a; write for example (a - w)^2, or name a "
            "built-in loss, such as quadratic or linlin(under=3, over=1)"
        )
    if not names:
        raise InputError("the expression uses no variable of the draws; name one, or w with --var")
    try:
        draws = read(names)
    except UnknownNameError as error:
        hint = ". To use w, say with --var which variable it is" * ("w" in names)
        raise InputError(f"{error}{hint}") from None
    columns, axes = _common_layout({name: draws[name] for name in names})
    tree = constants.bind(tree, axes)
    trial = {name: np.ones((1, len(order))) for name, order in columns.items()}
    shape = axes.shape if evaluate(tree, 1.0, trial).shape[1] == axes.size else ()

    def expression(a: Any, w: Mapping[str, Array]) -> Array:
        tables = {name: _table(w[name], order) for name, order in columns.items()}
        return evaluate(tree, np.ravel(a), tables).reshape(-1, *shape)

    return Stated((Utility if maximise else Loss)(_titled(expression, typed)), draws, bool(shape))


def _common_layout(variables: dict[str, Draws]) -> tuple[dict[str, Array], Axes]:
    """The axes that the vectors share, and the order of columns that puts each on them."""
    vectors = {name: each.variable.axes for name, each in variables.items()}
    vectors = {name: axes for name, axes in vectors.items() if axes.indexes}
    if len({axes.shape for axes in vectors.values()}) > 1:
        shapes = listing(f"{name} {axes.shape}" for name, axes in vectors.items())
        raise InputError(f"the variables differ in shape: {shapes}; pick elements, as in beta[2]")
    common = max(vectors.values(), key=lambda axes: axes.labelled, default=Axes())
    wanted, columns = common.labels(), {}
    for name, each in variables.items():
        each.variable.numbers(name)  # refuses text, NaN and infinities by name
        labels = each.variable.axes.labels()
        positions = {label: i for i, label in enumerate(labels)}
        shuffled = labels != wanted and sorted(labels) == sorted(wanted)
        columns[name] = np.array([positions[x] for x in wanted] if shuffled else range(len(labels)))
    return columns, common


def _table(values: Array, order: Array) -> Array:
    table = values.reshape(len(values), -1)
    return table[:, order] if (np.diff(order) < 0).any() else table


def _renamed(tree: Node, variable: str) -> Node:
    """The tree with the chosen variable in place of ``w``, and its element for ``w[2]``."""
    if tree.kind == "name" and tree.text.partition("[")[0] == "w":
        return Node("variable", variable + tree.text[1:])
    return replace(tree, parts=tuple(_renamed(part, variable) for part in tree.parts))


def _built_in(node: Node) -> Any:
    """The class that a call names. One with no arguments needs no brackets."""
    kind = _BUILT_IN.get(node.text.lower().replace("_", ""))
    bare = node.kind == "name" and kind in (Quadratic, Absolute, ZeroOne, LogUtility)
    return kind if node.kind == "call" or bare else None


def _has_built_in(tree: Node) -> bool:
    return any(map(_built_in, tree.walk()))


def _combined(node: Node, variable: str | None) -> Loss:
    """A sum of multiples of built-in losses, and of expressions in the action and the outcome."""
    if kind := _built_in(node):
        return _constructed(kind, node, variable)
    if not _has_built_in(node):
        return Loss(_term(node, variable))
    if node.kind == "operator" and len(node.parts) == 2:
        left, right = node.parts
        if node.text == "-" and not _has_built_in(right):
            return _combined(left, variable) + _combined(
                Node("operator", "negative", (right,)), variable
            )
        if node.text == "+":
            return _combined(left, variable) + _combined(right, variable)
        if node.text == "*" and _is_constant(left) and not _uses_columns(left):
            return _combined(right, variable) * _number(left)
        if node.text in "*/" and _is_constant(right) and not _uses_columns(right):
            return _combined(left, variable) * _number(
                replace(node, parts=(Node("number", "1"), right))
            )
    raise InputError("a built-in loss can only be added to, or multiplied or divided by a number")


def _term(node: Node, variable: str | None) -> Callable[[Any, Array], Array]:
    """An expression in the action and the one outcome of a built-in loss."""
    check(node)
    names = variables_in(node)
    if others := [name for name in names if name not in ("w", variable)]:
        raise InputError(
            f"beside a built-in loss only a and w can be used, not {listing(others)}; write the "
            "whole loss as arithmetic"
        )

    def expression(a: Any, w: Array) -> Array:
        table = w.reshape(len(w), -1)
        values = evaluate(node, np.ravel(a), dict.fromkeys(names, table))
        return np.broadcast_to(values, table.shape).reshape(w.shape)

    return _titled(expression, node)


def _titled(function: Callable[..., Array], node: Node) -> Callable[..., Array]:
    """Name a function after its expression, which is how a result shows it."""
    function.__name__ = str(node)
    return function


def _constructed(kind: Any, call: Node, variable: str | None) -> Loss:
    signature = inspect.signature(kind)
    unnamed = [part for part in call.parts if part.kind != "keyword"]
    named = {part.text: part.parts[0] for part in call.parts if part.kind == "keyword"}
    usage = f"the arguments are {listing(signature.parameters) or 'none'}"
    if len(unnamed) + len(named) < len(call.parts):
        raise InputError(f"{call.text}() is given one argument twice; {usage}")
    try:
        given = signature.bind(*unnamed, **named).arguments
    except TypeError as error:
        raise InputError(f"{call.text}(): {error}; {usage}, as in name=value") from None
    return kind(**{name: _argument(name, node, variable) for name, node in given.items()})


def _argument(name: str, node: Node, variable: str | None) -> Any:
    if name == "loss":
        return _combined(node, variable)
    if name == "side":
        return node.text
    if name == "weight" and _uses_columns(node):
        raise InputError("weight cannot use --constants; write the whole loss as arithmetic")
    if name == "weight" and ACTION not in node.walk():
        term = _term(node, variable)
        return _titled(lambda w: term(0.0, w), node)
    if name in ("target", "cost") and ACTION in node.walk() and not variables_in(node):
        check(node)
        return _titled(lambda a: evaluate(node, a, {}), node)
    if not _is_constant(node):
        raise InputError(f"{name} must be a number here; or write the whole loss as arithmetic")
    return _number(node)


def _is_constant(node: Node) -> bool:
    return not any(each.kind in ("name", "variable") or _built_in(each) for each in node.walk())


def _number(node: Node) -> Any:
    """A number, or one for each decision."""
    check(node)
    value = evaluate(node, None, {})
    columns = [each.values for each in node.walk() if each.values is not None]
    return pd.Series(value, columns[0].index) if columns and value.ndim else value.item()


def _uses_columns(node: Node) -> bool:
    return any(each.kind == "column" for each in node.walk())
