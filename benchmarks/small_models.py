"""The model library with few rows and tight priors, for the joint distribution test."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.joint_distribution import COMBINATIONS, INDEPENDENT, OBSERVED, SERIAL
from benchmarks.joint_distribution import FRAME as ROWS
from posteriors import CompleteModel
from posteriors.models import SUR, FiniteStates, Hierarchical, MarkovChain, Regression
from posteriors.priors import (
    Constrained,
    Dirichlet,
    HalfT,
    Normal,
    ScaledChiSquare,
    Selection,
    Wishart,
)

FRAME = pd.DataFrame(
    {
        "x": [-1.2, 0.3, 0.9, -0.4, 1.6, 0.1, 0.7],
        "z": [0.5, -1, 0.2, 1.1, 0.8, -0.6, 0],
        "a": [0, 0.4, 1, 0.2, 1.5, 0.7, -0.3],
        "b": [1, 0.1, -1, 0.6, 0.5, 0.2, 0.9],
        "c": [0.3, 1.4, 0.1, -0.2, 0.5, 1.7, 0],
        "se": [0.5, 1, 2, 0.7, 1, 0.6, 1.5],
        "group": list("uuuvvwu"),
    }
)
WHOLE = [list("abc"), list("cca"), list("bba"), list("aab")]
BROKEN = [
    ["a", "b", None, "c"],
    ["c", None, None, "c"],
    ["b", "b", "a", None],
    [None, "a", None, "b"],
]
_BASE = Normal([0.3, -0.2, 0.4], sd=0.8)
BLOCKS = {
    "constrained": (
        "x + z",
        Constrained("x >= 0; z <= 1; x - z <= 0.6; x + z + Intercept >= -0.5", _BASE),
    ),
    "thin slab": ("x + z", Constrained("0.4 <= x + z <= 0.45; z >= 0", _BASE)),
    "selection": ("x + z", Selection({"x": 0.6, "z": 0.3}, _BASE)),
    "selection with signs": (
        "x + z",
        Selection(0.6, _BASE, positive="x", negative=["z", "Intercept"]),
    ),
    "smoothness": ("smooth(x, sd=[0.4, 1, 2.5], knots=4)", Normal([0.3, -0.2], sd=0.8)),
}


def system(restrictions: str | tuple[()] = ()) -> SUR:
    """Three equations with different covariates."""
    precision = Wishart(s2=[[4, 2, -1], [2, 5, 0], [-1, 0, 3]], nu=7)
    formulas, coef = ["a ~ x", "b ~ 0 + x + z", "c ~ 1"], Normal(0.3, sd=0.8)
    return SUR(formulas, FRAME, coef, precision, restrictions=restrictions)


def panel(varying: str, se: str | None = None) -> Hierarchical:
    """Groups of four rows, two and one."""
    priors = Normal([0.3, -0.2], sd=0.8), None if se else ScaledChiSquare(s2=4, nu=5)
    sd = HalfT(scale=0.8, nu=np.inf if se else 5)
    return Hierarchical(f"a ~ x + ({varying} group)", FRAME, *priors, sd, lkj=2, se=se)


def chain(histories: list, stationary: bool = False, last: tuple = (1, 1, 2)) -> MarkovChain:
    """Three states; `last` is the prior for moves from the third."""
    prior = Dirichlet([[2, 1, 0.7], [1, 3, 1], last])
    first = None if stationary else Dirichlet([1, 2, 1])
    return MarkovChain(histories, None, prior, first, stationary=stationary)


def regression(block: str, errors: str, observed: str) -> Regression:
    """One of `BLOCKS` with any errors and any way of observing the outcome."""
    (terms, coef), (response, seen) = BLOCKS[block], OBSERVED[observed]
    precision = None if observed in ("binary", "ordinal") else ScaledChiSquare(s2=4, nu=5)
    frame, kind = ROWS.assign(z=FRAME.z), (INDEPENDENT | SERIAL)[errors]
    return Regression(f"{response} ~ {terms}", frame, coef, precision, kind, seen)


LIBRARY: dict[str, Callable[[], CompleteModel]] = {
    "SUR": system,
    "SUR, restricted": partial(system, "a:x = b:x; a:Intercept + 2 * c:Intercept = 1 - b:z"),
    "hierarchical means": partial(panel, "1 |"),
    "hierarchical means, known errors": partial(panel, "1 |", "se"),
    "random coefficients": partial(panel, "1 + x + z |"),
    "random coefficients, independent": partial(panel, "1 + x ||"),
    "random coefficients, known errors": partial(panel, "1 + x |", "se"),
    "finite states": partial(FiniteStates, list("abcab"), prior=Dirichlet([1, 2, 0.7])),
    "Markov chain": partial(chain, WHOLE),
    "Markov chain, stationary": partial(chain, WHOLE, True),
    "Markov chain, gaps": partial(chain, BROKEN),
    "Markov chain, gaps, stationary": partial(chain, BROKEN, True),
    "Markov chain, gaps, absorbing": partial(chain, BROKEN, last=(0, 0, 1)),
}
LIBRARY |= {
    f"{block}, {errors} errors, {observed}": partial(regression, block, errors, observed)
    for block in BLOCKS
    for errors, observed, conjugate in COMBINATIONS
    if not conjugate and (block != "thin slab" or errors == "normal")
}
