"""Rewrite curved constraints so that the solver meets only numbers near 1.

cvxpy gives each power, norm or log a variable of its own. A variance of money is then 1e12 beside
weights of 1, which is past what the solver can rescale.
"""

import math
from typing import Any

import cvxpy as cp
import numpy as np

# Functions go by the names of their modules in cvxpy. For these, f(s x, s y) = s f(x, y).
_PROPORTIONAL = {"abs", "geo_mean", "max", "maximum", "min", "minimum"}
_PROPORTIONAL |= {"norm1", "norm_inf", "pnorm", "sum_largest"}
_SMALLEST_SIDE = 1e-4


def balanced(rule: Any) -> Any:
    """The same constraint, in units of its smaller side at its variables' present values."""
    if not isinstance(rule, cp.constraints.Inequality) or rule.expr.is_affine():
        return rule
    small, large = sorted(map(_size, rule.args))
    unit = max(small, _SMALLEST_SIDE * large) if small else large or 1.0
    return _rescaled(rule.expr) / unit <= 0


def _rescaled(expression: Any) -> Any:
    """The same function, with the size taken out of each argument that has a rule for it."""
    if expression.is_affine():
        return expression
    args = [_rescaled(each) for each in expression.args]
    kind = type(expression).__module__.rpartition(".")[2]
    if kind in _PROPORTIONAL:
        size = max(map(_size, args)) or 1.0
        return size * expression.copy([each / size for each in args])
    if kind not in ("power", "quad_form", "quad_over_lin", "huber", "log", "entr"):
        return expression.copy(args)
    size = _size(args[0]) or 1.0
    if kind == "huber":
        return size**2 * cp.huber(args[0] / size, expression.M.value / size)
    if kind == "quad_over_lin":
        below = _size(args[1]) or 1.0
        return size**2 / below * expression.copy([args[0] / size, args[1] / below])
    even = expression.copy([args[0] / size, *args[1:]])
    if kind == "log":
        return even + math.log(size)
    if kind == "entr":
        return size * even - math.log(size) * args[0]
    return size ** (float(expression.p.value) if kind == "power" else 2) * even


def _size(expression: Any) -> float:
    """The mean size of its finite entries; zero if it has none."""
    with np.errstate(all="ignore"):
        value = expression.value
    sizes = np.abs(np.ravel(np.nan if value is None else value))
    finite = sizes[np.isfinite(sizes)]
    return float(finite.mean()) if len(finite) else 0.0
