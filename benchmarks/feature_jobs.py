"""What `benchmarks.features` times: each public feature, and the input that it is given."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import decision as d
import posteriors as p
from posteriors import priors


class Job(NamedTuple):
    """`run` is timed on what `make` gives for the usual `size`, and for ten times that."""

    size: int
    unit: str
    make: Callable[[int], Any]
    run: Callable[[Any], Any]


_SEED = 5171
_LINE = "y ~ x + z + region"
_PRIOR = priors.Normal(0, sd=5), priors.ScaledChiSquare(s2=2, nu=3)
_LINLIN, _TAIL = d.LinLin(under=5, over=2), d.CVaR(d.Linear(-1), 0.9)
_OTHER_LOSSES = d.Quadratic(), d.Absolute(), d.Linex(0.01), d.ZeroOne(), d.ZeroOne(5)
_DIKE = d.Threshold(lambda a: a, penalty=900, cost=lambda a: a, side="above")
_PROFIT = d.Utility(lambda a, w: 7 * np.minimum(a, w) - 2 * a)
_WHOLE, _SIZES = d.Integers(0, 10**5), d.Choices([40, 60, 80, 100])


def draws(size: int, width: int = 0) -> p.Draws:
    """Autocorrelated, skewed draws of `demand`, which has `width` elements, and of `price`."""
    rng = np.random.default_rng(_SEED)
    shocks = rng.normal(size=(4, size // 4 + 1, *[width] * bool(width)))
    demand = np.exp(rng.normal(4, 0.5, shocks.shape[2:]) + 0.3 * (shocks[:, 1:] + shocks[:, :-1]))
    return p.Draws.from_chains({"demand": demand, "price": rng.gamma(50, 0.1, (4, size // 4))})


def table(rows: int) -> pd.DataFrame:
    """Data with an outcome of each kind."""
    rng = np.random.default_rng(_SEED)
    x, z = rng.gamma(4, 0.5, rows), rng.normal(size=rows)
    shop, spell = np.arange(rows) // 12, np.arange(rows) // 40 % 3 == 0
    y = x - z / 2 - 1 + rng.normal(0, 0.4, rows)[shop] + rng.standard_t(6, rows)
    columns = {"x": x, "z": z, "y": y, "shop": shop, "region": rng.choice([*"NESW"], rows)}
    columns |= {"sold": y.clip(0), "won": y > 1, "grade": np.digitize(y, [0, 1, 2])}
    columns |= {"low": np.floor(y), "high": np.floor(y) + 1, "count": rng.poisson(3, rows)}
    return pd.DataFrame(columns | {"r": rng.normal(0, np.where(spell, 0.02, 0.007))})


def options(size: int) -> pd.DataFrame:
    """Costs and effects of three options, and the parameters behind them."""
    u, v, w = np.random.default_rng(_SEED).beta([[9], [4], [6]], 6, (3, size))
    costs = {"cost_a": 90 * u, "cost_b": 50 + 60 * v, "cost_c": 120 + 30 * w}
    effects = {"effect_a": u, "effect_b": u + v * w, "effect_c": 2 * w}
    return pd.DataFrame(costs | effects | {"u": u, "v": v, "w": w})


def returns(size: int, assets: int = 12) -> np.ndarray:
    """Returns that share a heavy-tailed factor."""
    rng = np.random.default_rng(_SEED)
    noise = rng.normal(
        rng.uniform(0, 0.004, assets), rng.uniform(0.01, 0.04, assets), (size, assets)
    )
    return noise + 0.01 * rng.standard_t(7, (size, 1))


def _demand(size: int, width: int = 0) -> p.Draws:
    return draws(size, width)["demand"]


def _products(count: int) -> p.Draws:
    return _demand(4000, count)


def _order(size: int, actions: Any = None) -> d.Decision:
    return d.bayes_action(_LINLIN, _demand(size), actions)


@cache
def _fit(size: int, formula: str = _LINE, errors: Any = None) -> Any:
    return p.Regression(formula, table(500), *_PRIOR, errors=errors).sample(size // 4, rng=1)


def _robust_fit(rows: int) -> Any:
    return p.Regression(_LINE, table(rows), *_PRIOR, errors=p.StudentT()).sample(500, rng=1)


def _markov_fit(days: int) -> Any:
    data = table(500 + days)
    return p.Regression("r ~ 1", data[:500], errors=p.MarkovMixture(2)).sample(500, rng=1), data


def _own_model(rows: int) -> p.Model:
    def log_likelihood(q: Any, y: Any) -> Any:
        return -np.log(q["s"][:, None]) - np.abs(y - q["m"][:, None]) / q["s"][:, None]

    supports = {"m": p.Real(lower=-9, upper=9), "s": p.Real(lower=0.1, upper=9)}
    return p.Model(
        parameters=supports,
        log_likelihood=log_likelihood,
        data=table(rows)["y"].to_numpy(),
        vectorized=True,
    )


def _saved(name: str, width: int) -> str:
    draws(4000, width).save(name)
    return name


def _fitting(model: Any, *arguments: Any, rows: int = 1000, **settings: Any) -> Job:
    """Sample a model whose second argument is the data."""
    first, *rest = arguments
    return Job(
        rows, "rows", table, lambda t: model(first, t, *rest, **settings).sample(1000, rng=1)
    )


def _on_draws(run: Callable[[Any], Any], make: Any = _demand, size: int = 40_000) -> Job:
    return Job(size, "draws", make, run)


def _conjugate(t: pd.DataFrame) -> list[Any]:
    models = [p.BetaBinomial(t.won.sum(), len(t)), p.GammaPoisson(t["count"]), p.NormalGamma(t.y)]
    models += [p.GammaExponential(t.x), p.UniformPareto(t.x), p.NormalMean(t.y, 1)]
    states = {0.4: 0.5, 0.5: 0.5}
    models += [p.DiscretePrior(1 * t.won, states, lambda q: {0: 1 - q, 1: q})]
    return [model.sample(rng=1) for model in [*models, p.FiniteStates("region", t)]]


def _simulators(size: int) -> list[Any]:
    from scipy import stats

    target, source, settings = (lambda x: -(x**4)), stats.t(5), {"draws": size, "rng": 1}
    exact = p.acceptance(target, source, vectorized=True, **settings)
    weighted = p.importance(target, source, vectorized=True, **settings)
    given = p.concentrated(p.direct(source, **settings), stats.norm).cdf(0)
    return [exact, weighted, given, p.laplace(lambda x: -(x**2), 1.0, vectorized=True, **settings)]


def _gibbs(size: int) -> p.Draws:
    blocks = {
        "x": lambda q, rng: rng.normal(q["y"] / 2),
        "y": p.MetropolisStep(lambda q: -((q["y"] - q["x"] / 2) ** 2) / 2, p.Real()),
    }
    return p.gibbs(blocks, {"y": 0.0}, draws=size // 4, rng=1)


def _information(t: pd.DataFrame) -> list[Any]:
    best = d.CostEffectiveness(t.filter(like="cost_"), t.filter(like="effect_")).choose(price=150)
    inputs = t[["u", "v", "w"]]
    return [d.evpi(best), d.evppi(best, parameters=inputs), d.evppi_table(best, parameters=inputs)]


def _trial(t: pd.DataFrame) -> list[Any]:
    best = d.choose(utilities={"a": t.u, "b": t.v + 0.2})
    study = {"study": lambda q, n, rng: {"k": rng.binomial(n, q["v"])}, "sizes": [10, 40, 160]}
    size = d.study_size(best, parameters=t[["v"]], cost=lambda n: n / 1e4, rng=1, **study)  # type: ignore[arg-type]
    return [size, d.evsi(best, summary=t[["v"]])]


def _backtest(case: Any) -> Any:
    fit, data = case
    var = {day: d.value_at_risk(log_returns=ahead).value for day, ahead in fit.forecasts(data)}
    return d.backtest(pd.Series(var), log_returns=data["r"])


def _shared_store(a: Any, w: Any) -> Any:
    return np.maximum(3 * (w - a), a - w).sum(axis=1) + a.sum() ** 2 / 500


def _portfolio(loss: Any, w: Any) -> d.Decision:
    return d.bayes_action(loss, w, d.Simplex(w.shape[1]))


def _downside(a: Any, w: Any) -> Any:
    import cvxpy as cp

    return cp.pos(-w @ a)


def _stock(outcome: Any, under: float = 5) -> d.Decision:
    return d.bayes_action(d.LinLin(under=under, over=2), outcome)


def _averaged(fits: dict[str, Any]) -> list[Any]:
    models = p.model_probabilities(fits)
    found = d.decide_under(lambda fit: _stock(fit.predictive(table(500)[:1])), p.pool(fits))
    return [found, d.choose_model(models), p.log_bayes_factor(*fits.values())]


_UTILITIES = d.LogUtility(), d.PowerUtility(3), d.ExponentialUtility(4)
_COIN = p.BetaBinomial(0, trials=25)
_SMALL = partial(p.Regression, "y ~ x", coef_prior=_PRIOR[0], precision_prior=_PRIOR[1])

LIBRARY = {
    "summary": Job(100, "variables", _products, lambda w: w.summary()),
    "save-draws": Job(50, "variables", partial(draws, 4000), lambda w: w.save("saved.csv")),
    "read-draws": Job(50, "variables", partial(_saved, "read.csv"), p.read_draws),
    "tables": Job(
        10_000, "rows", table, lambda t: (p.write_table(t, "t.csv"), p.read_table("t.csv"))
    ),
    "linlin": _on_draws(_stock),
    "other-losses": _on_draws(lambda w: [d.bayes_action(loss, w) for loss in _OTHER_LOSSES]),
    "threshold": _on_draws(lambda w: d.bayes_action(_DIKE, w, d.Interval(0, 900))),
    "plain-loss": _on_draws(
        lambda w: (d.bayes_action(_PROFIT, w), d.expected_loss(_PROFIT, w, 70))
    ),
    "listed": _on_draws(lambda w: [d.bayes_action(_PROFIT, w, each) for each in (_WHOLE, _SIZES)]),
    "vector": _on_draws(
        lambda w: d.bayes_action(d.Loss(_shared_store), w), partial(_demand, width=3), 4000
    ),
    "many-linlin": Job(100, "products", _products, _stock),
    "many-whole": Job(100, "products", _products, lambda w: d.bayes_action(_LINLIN, w, _WHOLE)),
    "many-plain": Job(
        50, "products", _products, lambda w: d.bayes_action(_PROFIT, w, separate=True)
    ),
    "many-counts": Job(
        50,
        "products",
        lambda k: np.floor(_products(k) / 9),
        lambda w: d.bayes_action(_PROFIT, w, separate=True),
    ),
    "many-plug-in": Job(100, "products", lambda k: _stock(_products(k)), d.plug_in),
    "many-report": Job(
        100,
        "products",
        lambda k: d.bayes_action(_LINLIN, _products(k), _WHOLE),
        lambda best: best.report("r.html"),
    ),
    "report": _on_draws(lambda best: best.report("r.html"), _order),
    "sets-and-tests": _on_draws(
        lambda w: (d.credible_set(w), d.credible_sets(w), d.hypothesis_test(w, at_most=40))
    ),
    "tail": _on_draws(lambda w: (d.value_at_risk(losses=w), d.expected_shortfall(losses=w))),
    "backtest": Job(50, "days", _markov_fit, _backtest),
    "least-cvar": _on_draws(partial(_portfolio, _TAIL), returns, 10_000),
    "utilities": _on_draws(lambda w: [_portfolio(each, w) for each in _UTILITIES], returns, 10_000),
    "convex": _on_draws(partial(_portfolio, d.Convex(_downside)), returns, 1000),
    "information": _on_draws(_information, options, 10_000),
    "study-size": _on_draws(_trial, options, 10_000),
    "sweeps": _on_draws(
        lambda w: (
            d.sweep(partial(_stock, w), range(1, 9)),
            d.break_even(partial(_stock, w), 1, 9, action=w.expectation().value),
        )
    ),
    "prior-bounds": _on_draws(lambda best: repr(d.robustness(best, 3)), _order),
    "overturning": _on_draws(
        lambda w: (p.moment_bounds(w, 3), d.overturning_ratio(d.bayes_action(_LINLIN, w, _SIZES)))
    ),
    "reweight": _on_draws(lambda fit: p.reweight(fit, strength=2), _fit, 10_000),
    "averaging": _on_draws(
        _averaged, lambda n: {f: _fit(n, f) for f in (_LINE, "y ~ x + z")}, 10_000
    ),
    "predictive": Job(
        20, "rows", lambda n: (_fit(4000), table(n)), lambda c: _stock(c[0].predictive(c[1]))
    ),
    "predictive-t": Job(
        20,
        "rows",
        lambda n: (_fit(4000, _LINE, p.StudentT()), table(n)),
        lambda c: _stock(c[0].predictive(c[1])),
    ),
    "linear": _fitting(p.Regression, _LINE, rows=10_000),
    "student-t": _fitting(p.Regression, _LINE, errors=p.StudentT()),
    "mixture": _fitting(p.Regression, "r ~ 1", errors=p.NormalMixture(2), rows=500),
    "markov-mixture": _fitting(p.Regression, "r ~ 1", errors=p.MarkovMixture(2), rows=500),
    "autoregressive": _fitting(p.Regression, _LINE, errors=p.Autoregressive(2)),
    "probit": _fitting(p.Probit, "won ~ x + z"),
    "ordered-probit": _fitting(p.OrderedProbit, "grade ~ x + z"),
    "tobit": _fitting(p.Tobit, "sold ~ x + z", lower=0),
    "bracketed": _fitting(p.Regression, "low + high ~ x + z", observed=p.Bracketed()),
    "constrained": _fitting(p.Regression, _LINE, priors.Constrained("x >= 0; z >= -0.5")),
    "selection": _fitting(p.Regression, _LINE, priors.Selection()),
    "smooth": _fitting(p.Regression, "y ~ smooth(x) + z"),
    "sur": _fitting(p.SUR, ["y ~ x + z", "r ~ x"]),
    "hierarchical": _fitting(p.Hierarchical, "y ~ x + z + (1 | shop)", rows=600),
    "markov-chain": _fitting(p.MarkovChain, "grade", unit="shop", rows=10_000),
    "returns": Job(
        250,
        "rows",
        partial(returns, assets=5),
        lambda r: p.MultivariateReturns(r).sample(250, rng=1).scenarios(10_000),
    ),
    "conjugate": Job(10_000, "rows", table, _conjugate),
    "own-model": Job(100, "rows", _own_model, lambda model: model.sample(1000, rng=1)),
    "simulators": _on_draws(_simulators, int, 10_000),
    "metropolis": _on_draws(
        lambda n: p.metropolis(lambda x: -(x**4), 0.5, draws=n // 4, vectorized=True, rng=1),
        int,
        10_000,
    ),
    "gibbs": _on_draws(_gibbs, int, 2000),
    "evidence": Job(500, "rows", cache(_robust_fit), lambda fit: fit.log_marginal_likelihood()),
    "classical": Job(
        500,
        "rows",
        cache(_robust_fit),
        lambda fit: (d.compare(fit), d.classical_fit(fit), d.normal_approximation(fit)),
    ),
    "classical-plots": Job(
        200,
        "rows",
        lambda n: _SMALL(table(n)).sample(rng=1),
        lambda fit: (d.plot_comparison(d.compare(fit)), d.plot_convergence(fit, "coef[x]", rng=1)),
    ),
    "risk-function": Job(
        1000,
        "samples",
        int,
        lambda n: d.risk_function(
            _SMALL(table(40)),
            {"OLS": "classical", "Bayes": _SMALL(table(40))},
            replications=n,
            rng=1,
        ),
    ),
    "checks": Job(
        500,
        "rows",
        lambda n: _SMALL(table(n)).sample(rng=1),
        lambda fit: (p.prior_check(fit.model, rng=1), p.posterior_check(fit, rng=1)),
    ),
    "simulator-tests": Job(
        40,
        "chains",
        int,
        lambda n: (
            p.joint_distribution_test(_SMALL(table(9)), n, 5, rng=1),
            p.density_ratio_test(_SMALL(table(9)), draws=100 * n, rng=1),
        ),
    ),
}


def _written(make: Callable[[int], pd.DataFrame], size: int) -> None:
    make(size).to_csv("in.csv", index=False)


def _prices(days: int) -> pd.DataFrame:
    dates = pd.bdate_range("1990-01-01", periods=days)
    spreads = np.array([0.004, 0.011, 0.03])[np.arange(days) // 25 % 3]  # the study's three regimes
    logs = np.random.default_rng(_SEED).normal(0, spreads).cumsum()
    return pd.DataFrame({"date": dates, "close": 100 * np.exp(logs)})


def _districts(rows: int) -> pd.DataFrame:
    t = table(rows)
    shares = {"english": t.x, "lunch": 4 * t["count"], "income": 9 + 4 * np.exp(t.z / 2)}
    return pd.DataFrame(shares | {"stratio": 18 - 2 * t.z.clip(-3, 3), "score4": 700 + 8 * t.y})


def _people(rows: int) -> pd.DataFrame:
    t = table(rows)
    ages = 25 + np.arange(rows) % 40
    return pd.DataFrame({"earnings": np.exp(6 + t.y / 3), "age": ages, "education": 9 + t["count"]})


_WIDE, _DATA = partial(_saved, "in.csv"), partial(_written, table)

# The size, its unit, what writes in.csv, and the arguments, in which {size} is filled in. The
# studies take fewer draws than by default, to keep the whole run short.
COMMANDS: dict[str, tuple[int, str, Callable[[int], Any], str]] = {
    "summary-command": (50, "variables", _WIDE, "summary in.csv"),
    "action-command": (50, "products", _WIDE, "action in.csv --var demand --loss linlin(q=0.7)"),
    "choose-command": (
        10_000,
        "draws",
        partial(_written, options),
        "choose in.csv --price 150 --rank",
    ),
    "fit-command": (1000, "rows", _DATA, "fit in.csv won~x+z --model probit --seed 1"),
    "compare-command": (10_000, "rows", _DATA, "compare in.csv y~x+z --seed 1"),
    "class-size-study": (
        200,
        "rows",
        partial(_written, _districts),
        "study class-size --data in.csv --draws 4000",
    ),
    "earnings-study": (
        500,
        "rows",
        partial(_written, _people),
        "study earnings --data in.csv --draws 800 --people 200",
    ),
    "value-at-risk-study": (
        400,
        "days",
        partial(_written, _prices),
        "study value-at-risk --data in.csv --refit 750 --draws 400",
    ),
    "classical-vs-bayes-study": (
        100,
        "samples",
        int,
        "study classical-vs-bayes --replications {size}",
    ),
}
