"""``smooth(x)`` as formulaic sees it. Importing this module imports formulaic."""

import ast
from typing import Any

import numpy as np
from formulaic.utils.stateful_transforms import stateful_transform

from posteriors.arrays import Array
from posteriors.errors import InputError
from posteriors.models.design.curves import Curve, SmoothTerm
from posteriors.models.design.expressions import factors, syntax


@stateful_transform
def smooth(
    x: Any, sd: Any = None, knots: int | None = None, _state: Any = None
) -> dict[int, Array]:
    """The columns of a straight line in `x` and of a `Curve`, which is fixed on first use."""
    if np.asarray(x).dtype.kind not in "iuf" or x.dtype == "category":
        raise InputError("smooth needs a covariate that holds numbers")
    x = np.asarray(x, float)
    if "curve" not in _state:
        _state["curve"] = Curve.of(x, sd, knots)
    return dict(enumerate([x, *_state["curve"].basis(x).T]))


def smooth_terms(spec: Any) -> tuple[tuple[str, ...], tuple[SmoothTerm, ...]]:
    """The terms' names, with each straight line named as its covariate is, and the curves."""
    names, found = list(spec.column_names), []
    curves = {
        ast.unparse(ast.parse(call)): state["curve"]
        for call, state in spec.transform_state.items()
        if "curve" in state
    }
    for call in filter(_covariate, factors(spec.formula)):
        curve = curves[ast.unparse(syntax(call)[0])]
        line, count = f"{call.expr}[0]", sum(f"{call.expr}[" in name for name in names)
        if line in names and count == len(curve.knots) - 1:
            found.append(SmoothTerm(_covariate(call), curve, names.index(line)))
    if len(found) != len(curves):
        raise InputError(
            "smooth() must be a term of its own, outside any interaction or function; for those "
            "use a fixed basis, such as bs(x, df=6)"
        )
    for term in found:
        if term.name in names:
            raise InputError(f"smooth({term.name}) includes the line; leave {term.name} itself out")
        names[term.line] = term.name
        shapes = range(1, len(term.curve.knots) - 1)
        names[term.columns] = [f"smooth({term.name})[{shape}]" for shape in shapes]
    return tuple(names), tuple(found)


def _covariate(factor: Any) -> str:
    """The first argument of a factor that is a call of smooth; otherwise nothing."""
    if not factor.expr.startswith("smooth("):
        return ""
    tree, aliases = syntax(factor)
    if not isinstance(tree.body, ast.Call) or not tree.body.args:
        return ""
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = aliases.get(node.id, node.id)
    return ast.unparse(tree.body.args[0])
