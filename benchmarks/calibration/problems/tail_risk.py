"""Value at risk, expected shortfall, and constrained portfolios with their optimality gaps."""

from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import stats
from scipy.optimize import minimize

from benchmarks.calibration.coverage import Case, under_every_sampler
from decision import (
    CVaR,
    ExponentialUtility,
    Linear,
    Simplex,
    bayes_action,
    expected_shortfall,
    value_at_risk,
)
from posteriors import Draws, Predictive
from posteriors.arrays import Array
from posteriors.draws.variable import Axes
from posteriors.prediction import ConditionalNormal

_BAND = 0.92, 0.98
_TAIL = CVaR(Linear(-1), 0.95)
_BEYOND = stats.norm.pdf(stats.norm.ppf(0.95)) / 0.05
# Four normal returns with a common factor. The last is never worth holding.
_MEAN = np.array([0.25, 0.4, 0.55, -0.6])
_ROOT = np.linalg.cholesky(np.diag([0.7, 1.1, 1.8, 1.0]) + 0.3)
_LIMIT = 1.55


def _returns(draws: Draws) -> Draws:
    return draws.map(lambda z: _MEAN + z @ _ROOT.T)


def _cvar(a: Array) -> float:
    return _BEYOND * np.linalg.norm(a @ _ROOT) - _MEAN @ a


def _exponential(a: Array) -> float:
    return np.exp(-0.6 * _MEAN @ a + 0.18 * np.linalg.norm(a @ _ROOT) ** 2)


@cache
def _optimum(risk: Callable[[Array], float], upper: float, limit: float) -> Array:
    rules = [
        {"type": "eq", "fun": lambda a: a.sum() - 1},
        {"type": "ineq", "fun": lambda a: limit - _cvar(a)},
    ]
    return minimize(risk, np.full(4, 0.25), bounds=[(0, upper)] * 4, constraints=rules, tol=1e-14).x


def _portfolio(
    name: str, loss: Any, risk: Callable[[Array], float], upper: float = 1, limit: float = 99
) -> list[Case]:
    """The free parts of the action, and the bound on its extra risk."""
    limits = [limit >= _TAIL] if limit < 99 else None

    def solve(draws: Draws) -> Any:
        return bayes_action(loss, _returns(draws), Simplex(4, upper=upper), constraints=limits)

    def free_parts() -> Array:
        best = _optimum(risk, upper, limit)
        return np.where((best > 1e-6) & (best < upper - 1e-6), best, np.nan)

    def gap(draws: Draws) -> Any:
        result = solve(draws)
        extra = risk(result.action) - risk(_optimum(risk, upper, limit))
        return SimpleNamespace(
            reliable=result.reliable, interval=lambda: (extra - result.gap, np.inf)
        )

    cases = under_every_sampler(name, solve, free_parts, 4, _BAND)
    cases += under_every_sampler(f"{name}: gap", gap, lambda: 0.0, 4, _BAND)
    return cases[::2]  # 4,000 draws, which is the harder size


def _sampled(measure: Any, level: float, draws: Draws) -> Any:
    return measure(log_returns=draws.map(lambda z: 0.1 * z[:, 0]), level=level, value=1)


def _integrated(measure: Any, level: float, draws: Draws) -> Any:
    """The same distribution, as a normal round an uncertain mean."""
    given = ConditionalNormal(0.06 * draws.values[:, 0], np.array(0.08))
    predictive = Predictive(lambda rows, outcome: given, draws.sampling, Axes(), 0)
    return measure(returns=predictive, level=level)


_LOG = stats.norm(0, 0.1)
CASES = [
    *(
        case
        for measure, name in ((value_at_risk, "VaR"), (expected_shortfall, "Shortfall"))
        for form, solve, key, value in (
            ("in money, from draws", _sampled, "log_returns", 1),
            ("integrated", _integrated, "returns", None),
        )
        for case in under_every_sampler(
            f"{name} at 97.5%, {form}",
            partial(solve, measure, 0.975),
            lambda m=measure, k=key, v=value: m(**{k: _LOG}, level=0.975, value=v).value,
            band=_BAND,
        )[::2]
    ),
    *_portfolio("Least CVaR", _TAIL, _cvar),
    *_portfolio(
        "Exponential utility, near an upper bound", ExponentialUtility(0.6), _exponential, 0.4
    ),
    # Each repeat goes through cvxpy, so only the action from independent draws is tried.
    _portfolio("Mean return under a CVaR limit", Linear(-1), lambda a: -_MEAN @ a, 1, _LIMIT)[0],
]
