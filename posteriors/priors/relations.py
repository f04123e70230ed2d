"""Linear equations and inequalities between coefficients, written with the terms' names."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from posteriors.arrays import Array
from posteriors.errors import InputError, listing, match_name

_SIDES = {ast.Gt: 1, ast.GtE: 1, ast.Lt: -1, ast.LtE: -1, ast.Eq: 0}
_STAND_IN = "term__"


@dataclass(frozen=True, eq=False)
class Relation:
    """``weights @ coef`` is at least `value`, or is exactly that if `equal`."""

    text: str
    weights: Array
    value: float
    equal: bool = False


def read_relations(texts: str | Iterable[str], terms: tuple[str, ...]) -> list[Relation]:
    """Read statements such as ``0 <= a + 2 * b <= 1``. Nothing in them is evaluated as Python.

    >>> (relation,) = read_relations("np.log(x) <= 2 * z + 1", ("np.log(x)", "z"))
    >>> relation.weights, relation.value
    (array([-1.,  2.]), -1.0)
    """
    listed = texts.split(";") if isinstance(texts, str) else texts
    return [relation for text in listed for relation in _read(str(text).strip(), terms)]


def _read(text: str, terms: tuple[str, ...]) -> list[Relation]:
    names = "|".join(map(re.escape, sorted(terms, key=len, reverse=True)))
    plain = re.sub(
        rf"(?<![\w.:])`?({names})`?(?![\w.:(\[])",
        lambda found: f"{_STAND_IN}{terms.index(found[1])}",
        text,
    )
    try:
        tree = ast.parse(re.sub("(?<![<>=!])=(?!=)", "==", plain), mode="eval").body
    except SyntaxError:
        raise _unreadable(text, terms) from None
    if not isinstance(tree, ast.Compare) or any(type(op) not in _SIDES for op in tree.ops):
        raise _unreadable(text, terms)
    forms = [_linear(node, text, terms) for node in (tree.left, *tree.comparators)]
    relations = []
    for (left, right), op in zip(pairwise(forms), tree.ops, strict=True):
        form = (left - right) * (_SIDES[type(op)] or 1) + 0.0
        if not (form[:-1].any() and np.isfinite(form).all()):
            raise InputError(f"{text!r} must involve a coefficient, and only finite numbers")
        relations.append(Relation(text, form[:-1], -float(form[-1]), isinstance(op, ast.Eq)))
    return relations


def _linear(node: ast.expr, text: str, terms: tuple[str, ...]) -> Array:
    """The weight on each term, and then the constant."""
    form = np.zeros(len(terms) + 1)
    match node:
        case ast.Constant(int(value) | float(value)):
            form[-1] = value
            return form
        case ast.Name(name):
            known = name.startswith(_STAND_IN)
            at = (
                int(name[len(_STAND_IN) :])
                if known
                else terms.index(match_name(name, terms, "term"))
            )
            form[at] = 1
            return form
        case ast.UnaryOp(ast.USub() | ast.UAdd() as op, operand):
            return _linear(operand, text, terms) * (-1 if isinstance(op, ast.USub) else 1)
        case ast.BinOp(first, op, second):
            left, right = _linear(first, text, terms), _linear(second, text, terms)
            if isinstance(op, ast.Add | ast.Sub):
                return left + right if isinstance(op, ast.Add) else left - right
            if isinstance(op, ast.Mult) and not (left[:-1].any() and right[:-1].any()):
                return right * left[-1] if right[:-1].any() else left * right[-1]
            if isinstance(op, ast.Div) and right[-1] and not right[:-1].any():
                return left / right[-1]
    raise _unreadable(text, terms)


def _unreadable(text: str, terms: tuple[str, ...]) -> InputError:
    return InputError(
        f"{text!r} is not a linear relation between coefficients; join numbers and the terms "
        f"{listing(terms)} by + - * /, and compare with <=, >= or ="
    )
