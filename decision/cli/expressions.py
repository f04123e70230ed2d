"""Arithmetic on the action and the draws, interpreted from a short list of operations."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from decision.cli.syntax import Node
from posteriors import InputError
from posteriors.arrays import Array
from posteriors.errors import listing

ACTION = Node("name", "a")

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "negative": np.negative,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}

# Each function with the number of its arguments; None is two or more.
FUNCTIONS: dict[str, tuple[Callable[..., Any], int | None]] = {
    "abs": (np.abs, 1),
    "sqrt": (np.sqrt, 1),
    "exp": (np.exp, 1),
    "log": (np.log, 1),
    "floor": (np.floor, 1),
    "ceil": (np.ceil, 1),
    "min": (lambda *values: reduce(np.minimum, values), None),
    "max": (lambda *values: reduce(np.maximum, values), None),
    "where": (np.where, 3),
    "sum": (lambda values: values.sum(-1, keepdims=True) if values.ndim else values, 1),
}
_SYNONYMS = {"minimum": "min", "maximum": "max", "pmin": "min", "pmax": "max", "ifelse": "where"}


def variables_in(tree: Node) -> list[str]:
    """The names of the variables that an expression uses, once each."""
    nodes = (node for node in tree.walk() if node.kind in ("name", "variable") and node != ACTION)
    return list(dict.fromkeys(node.text for node in nodes))


def check(tree: Node) -> None:
    """Refuse whatever is not arithmetic, before any file is read."""
    for node in tree.walk():
        if node.kind == "call":
            count = _function(node)[1]
            if len(node.parts) != count if count else len(node.parts) < 2:
                raise InputError(
                    f"{node.text}() takes {count or 'two or more'} argument(s), got "
                    f"{len(node.parts)}"
                )
        elif node.kind == "keyword":
            raise InputError(f"only a built-in loss takes a named argument such as {node.text}=")
        elif node.kind == "text":
            raise InputError(f"{node.text!r} is text; put a variable's name in `backticks`")


def evaluate(tree: Node, action: Any, variables: Mapping[str, Array]) -> Array:
    """The value of a checked expression. Each variable has a row for each draw and a column for
    each element. A comparison gives 0 or 1.

    >>> from decision.cli.syntax import parse
    >>> evaluate(parse("max(w - a, 0) + (w > 2)"), 2.0, {"w": np.array([[1.0], [5.0]])})
    array([[0.],
           [4.]])
    """

    def value(node: Node) -> Array:
        if node.kind == "number":
            return np.asarray(float(node.text))
        if node.kind == "column":
            return np.asarray(node.values)
        if node.kind in ("name", "variable"):
            return np.asarray(action if node == ACTION else variables[node.text], dtype=float)
        function = _OPERATORS[node.text] if node.kind == "operator" else _function(node)[0]
        return np.asarray(function(*map(value, node.parts)), dtype=float)

    with np.errstate(all="ignore"):  # a loss that is not finite is reported by whoever uses it
        return value(tree)


def _function(call: Node) -> tuple[Callable[..., Any], int | None]:
    name = call.text.lower().removeprefix("np.")
    if (function := FUNCTIONS.get(_SYNONYMS.get(name, name))) is None:
        raise InputError(
            f"there is no function or loss {call.text!r}; the functions are "
            f"{listing(FUNCTIONS, 20)}, and --help lists the losses"
        )
    return function
