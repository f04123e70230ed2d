"""Log marginal likelihoods by each method, from 2,000 draws."""

import math
from functools import partial

import numpy as np
from scipy import special, stats

from benchmarks.calibration.coverage import Case, normal_draws
from posteriors import Draws, Estimate, Fit, Model, Real, Regression, priors

_SIZE = 2000
_X = np.linspace(-1, 1, 12)
_LINEAR = Regression(
    "y ~ x",
    {"x": _X, "y": _X + np.sin(9 * _X)},
    priors.Normal(0, sd=2),
    priors.ScaledChiSquare(s2=1, nu=2),
)
# Three standard normals, as they are and confined to a half space that the model does not declare.
_WHOLE, _HALF = (
    Model(
        parameters={"x": Real(3)},
        log_prior=lambda p, edge=edge: np.where(p["x"][:, 0] > edge, 0.0, -np.inf),
        log_likelihood=lambda p: -(p["x"] ** 2) / 2,
        normalized=True,
        vectorized=True,
    )
    for edge in (-math.inf, 0)
)
# A sixth of this posterior lies within rounding of 1.
_PILED = Model(
    parameters={"chance": stats.beta(0.05, 0.05)},
    log_likelihood=lambda p: 3 * np.log(p["chance"]),
    vectorized=True,
)


def _piled(method: str, rng: np.random.Generator) -> Estimate:
    draws = Draws({"chance": rng.beta(3.05, 0.05, _SIZE)})
    return Fit(_PILED, draws).log_marginal_likelihood(method)


def _linear(method: str, rng: np.random.Generator) -> Estimate:
    return _LINEAR.sample(_SIZE // 4, rng=rng).log_marginal_likelihood(method)


def _autocorrelated(method: str, rng: np.random.Generator) -> Estimate:
    draws = normal_draws("AR(0.9)", _SIZE, 3, rng).map(lambda x: {"x": x})
    return Fit(_WHOLE, draws).log_marginal_likelihood(method)


def _truncated(method: str, rng: np.random.Generator) -> Estimate:
    draws = normal_draws("independent", _SIZE, 3, rng)
    return Fit(_HALF, draws.map(lambda x: {"x": x * np.sign(x[:, :1])})).log_marginal_likelihood(
        method
    )


_VOLUME = -3 * stats.norm.logpdf(0)
_PROBLEMS = {
    "Regression on 12 rows": (
        _linear,
        _LINEAR.exact_log_evidence,
        ("importance", "bridge", "chib", "gelfand-dey"),
    ),
    "Normal, AR(0.9) draws": (_autocorrelated, lambda: _VOLUME, ("auto",)),
    "Truncated normal": (_truncated, lambda: _VOLUME - math.log(2), ("gelfand-dey", "auto")),
    "Piled up at a bound": (
        _piled,
        lambda: special.betaln(3.05, 0.05) - special.betaln(0.05, 0.05),
        ("auto",),
    ),
}
CASES = [
    Case(problem, method, partial(solve, method), truth)
    for problem, (solve, truth, methods) in _PROBLEMS.items()
    for method in methods
]
