"""The Python inside a formula: which names it uses, and whether it is only arithmetic."""

import ast
import builtins
from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from posteriors.errors import InputError

_TRANSFORMS = {"C", "I", "Q", "bs", "cc", "cr", "cs", "poly", "center", "scale", "standardize"}
_FUNCTIONS = _TRANSFORMS | {
    "log",
    "log10",
    "log2",
    "exp",
    "exp2",
    "abs",
    "lag",
    "smooth",
    "Treatment",
}
_NUMPY = {"where", "clip", "round", "pi", "e"}
_CONTRASTS = {"treatment", "sum", "helmert", "diff", "poly"}
_ARITHMETIC = (
    *(ast.Expression, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Constant, ast.Name, ast.List),
    *(ast.Tuple, ast.keyword, ast.operator, ast.unaryop, ast.cmpop, ast.Load),
)


def parse(formula: str, columns: list[str]) -> tuple[Any, Any]:
    """The terms on the left and on the right of a formula. Nothing is evaluated."""
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    try:
        parsed = Formula(formula, _context={"__formulaic_variables_available__": columns})
    except (FormulaicError, SyntaxError) as error:
        reason = str(error).partition("\n")[0]
        if "`|`" in reason:
            raise InputError(
                f"the formula {formula!r} has a term that varies by group; fit it with "
                "Hierarchical, or on the command line with --model hierarchical"
            ) from None
        raise InputError(
            f"the formula {formula!r} cannot be read: {reason} Put a name with spaces or symbols "
            "in backticks, as in `test score` ~ size"
        ) from None
    sides: Any = getattr(parsed, "lhs", None), getattr(parsed, "rhs", None)
    if not all(hasattr(side, "differentiate") and hasattr(side, "append") for side in sides):
        raise InputError(f"a formula looks like 'y ~ x + z', got {formula!r}")
    if not len(sides[0]) or not len(sides[1]):
        raise InputError(f"the formula {formula!r} has an empty side; for a mean write 'y ~ 1'")
    _refuse_lost_arithmetic(formula)
    return sides


def _refuse_lost_arithmetic(formula: str) -> None:
    """Operators act on terms, so ``y - z ~ x**2`` would silently be read as ``y ~ x``."""
    from formulaic.parser.algos.tokenize import tokenize

    left, term = True, None
    for token in tokenize(formula):
        kind, text = token.kind and token.kind.value, token.token
        left = left and not (kind == "operator" and "~" in text)
        if kind == "operator" and left and text != "+":
            raise InputError(
                f"in {formula!r}, {text} on the left is not arithmetic; put the response inside "
                "I(), as in I(after - before) ~ x"
            )
        if kind == "operator" and term and text in ("**", "^"):
            raise InputError(
                f"in {formula!r}, {text} crosses {term} with itself, which adds nothing; for a "
                f"power write I({term}**2) or poly({term}, 2)"
            )
        term = text if kind in ("name", "python") and text != "." else None


def refuse_added_truths(terms: Any, truths: Container[str]) -> None:
    """In NumPy True + True is True, where R and spreadsheets count 2. `truths` are such columns."""
    for factor in factors(terms):
        tree, aliases = syntax(factor)
        for node in ast.walk(tree):
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
                sides = node.left, node.right
                names = [getattr(side, "id", "") for side in sides]
                if all(
                    isinstance(side, ast.Compare) or aliases.get(name, name) in truths
                    for side, name in zip(sides, names, strict=True)
                ):
                    raise InputError(
                        f"the term {factor.expr} adds True and False values, which would not count "
                        "them; write I(1*a + b) for the count, or I(a | b) for either"
                    )


def factors(terms: Any) -> Iterator[Any]:
    """Each factor of some terms, once."""
    return iter(dict.fromkeys(factor for term in terms for factor in term.factors))


def syntax(factor: Any) -> tuple[ast.Expression, dict[str, str]]:
    """A factor's syntax tree, and the column that each stand-in for a quoted name means."""
    from formulaic.utils.code import sanitize_variable_names

    if factor.eval_method.value == "lookup":
        return ast.fix_missing_locations(ast.Expression(ast.Name("_", ast.Load()))), {
            "_": factor.expr
        }
    aliases: dict[str, str] = {}
    return ast.parse(sanitize_variable_names(factor.expr, {}, aliases), mode="eval"), aliases


def names_used(factor: Any) -> dict[str, bool]:
    """The names whose values a factor uses, and whether each is declared a category by C()."""
    tree, aliases = syntax(factor)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    called = {id(call.func) for call in calls}
    first = {
        name: [c.args[0] for c in calls if c.args and getattr(c.func, "id", "") == name]
        for name in "CQ"
    }
    names = {str(node.value): False for node in first["Q"] if isinstance(node, ast.Constant)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and id(node) not in called:
            names[aliases.get(node.id, node.id)] = node in first["C"]
    return names


def columns_used(terms: Any, columns: Container[str], context: Container[str]) -> dict[str, bool]:
    """The columns that some terms need, and whether each is declared a category."""
    from formulaic.transforms import TRANSFORMS

    used: dict[str, bool] = {}
    for factor in factors(terms):
        python = factor.eval_method.value == "python"
        for name, coded in names_used(factor).items():
            given = name in context or (python and name in TRANSFORMS | vars(builtins))
            if name in columns or not given:
                used[name] = coded or used.get(name, False)
    return used


def require_plain_formula(formula: str) -> None:
    """Refuse a formula that does more than arithmetic and the usual transformations.

    A formula may hold any Python. One that arrives as text from outside should pass this first.

    >>> require_plain_formula("np.log(wage) ~ poly(age, 2) + C(region) + I(school > 12)")
    """
    for side in parse(formula, []):
        for factor in factors(side):
            if not all(map(_is_plain, ast.walk(syntax(factor)[0]))):
                raise InputError(
                    f"the term {factor.expr} is more than a formula may do here; use arithmetic, "
                    f"NumPy's elementwise functions such as np.log, and "
                    f"{', '.join(sorted(_FUNCTIONS))}, or fit the model from Python"
                )


def _is_plain(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Attribute) or getattr(node.func, "id", "") in _FUNCTIONS
    if isinstance(node, ast.Attribute):
        owner = getattr(node.value, "id", "")
        elementwise = node.attr in _NUMPY or isinstance(vars(np).get(node.attr), np.ufunc)
        return (owner == "np" and elementwise) or (owner == "contr" and node.attr in _CONTRASTS)
    return isinstance(node, _ARITHMETIC)
