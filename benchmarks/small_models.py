"""Systems, panels and chains with few rows and tight priors, for the joint distribution test."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from posteriors import CompleteModel
from posteriors.models import SUR, FiniteStates, Hierarchical, MarkovChain
from posteriors.priors import Dirichlet, HalfT, Normal, ScaledChiSquare, Wishart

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
