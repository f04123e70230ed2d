"""The value of information, break-even values, reweighting, bounds and pools.

No two options tie exactly here. At an exact tie the best option's estimated worth is biased upward,
by 0.4 of the NSE of their difference, and every value of information is lower by as much.
"""

from functools import partial

from scipy import integrate, optimize, stats
from scipy.special import expit

from benchmarks.calibration.coverage import SAMPLERS, Case, normal_draws, under_every_sampler
from decision import (
    CostEffectiveness,
    LinLin,
    Quadratic,
    bayes_action,
    break_even,
    choose,
    evpi,
    evppi,
    evsi,
    overturning_ratio,
    robustness,
)
from posteriors import Estimate, WeightsError, moment_bounds, pool, reweight

EDGE = 0.4  # the mean gain of the better option


def _shortfall(sd, mean=EDGE):
    """E max(-x, 0) for a normal gain x: the value of learning it."""
    return sd * stats.norm.pdf(mean / sd) - mean * stats.norm.cdf(-mean / sd)


def _shift(r):
    """How far the ratio r moves the mean of a standard normal."""
    return optimize.brentq(lambda c: (r - 1) * _shortfall(1, c) - c, 0, 5)


def _options(z, gain=lambda x: x[:, 0]):
    """Doing nothing, against a gain with the last column as noise."""
    return z.map(lambda x: {"old": 0 * x[:, 0], "new": EDGE + gain(x) + x[:, -1]})


def _first(z):
    return z.map(lambda x: x[:, 0])


def _curved(z):
    return evppi(utilities=_options(z, lambda x: x[:, 0] ** 2 - 1), parameters=_first(z))


def _interacting(z):
    options = _options(z, lambda x: x[:, 0] * x[:, 1])
    return evppi(utilities=options, parameters=z.map(lambda x: x[:, :2]))


def _interacting_truth():
    return 2 * integrate.quad(lambda x: _shortfall(x) * stats.norm.pdf(x), 1e-9, 10)[0]


def _study(z):
    return evsi(utilities=_options(z), summary=z.map(lambda x: x[:, 0] + x[:, 1]))


def _price(z):
    costs = z.map(lambda x: {"old": 0 * x[:, 0], "new": 100 + 30 * x[:, 0]})
    effects = z.map(lambda x: {"old": 0 * x[:, 0], "new": 2 + x[:, 1]})
    row = CostEffectiveness(costs, effects).table.loc["new"]
    return Estimate(row["from_price"], row["from_price_nse"])


def _flip(z):
    w = _first(z)
    return break_even(lambda price: bayes_action(Quadratic(), price * (2 + w)), 20, 80, action=100)


def _reweighted(z, figure):
    """A N(0, 2) prior and a likelihood of the same shape; the new prior is N(1, 1)."""
    old, new = stats.norm(0, 2**0.5).logpdf, stats.norm(1, 1).logpdf
    try:
        return figure(reweight(_first(z), new, old=old, normalized=True))
    except WeightsError as error:
        return Estimate(0.0, 0.0).doubting(str(error))


def _bayes_factor():
    return stats.norm(1, 3**0.5).logpdf(0) - stats.norm(0, 2).logpdf(0)


def _pooled(z, rng, loss):
    """N(0, 1) and N(1, 1) on the same random numbers, with evidence as rough as the draws."""
    error = 4 / z.sampling.size**0.5
    evidence = {name: Estimate(rng.normal(at, error), error) for name, at in (("a", 0), ("b", 1))}
    return bayes_action(loss, pool({"a": _first(z), "b": _first(z) + 1}, evidence))


def _pooled_quartile():
    cdf = stats.norm.cdf
    return optimize.brentq(lambda x: expit(-1) * cdf(x) + expit(1) * cdf(x - 1) - 0.75, 0, 3)


def _pool_cases(name, loss, truth):
    def solve(sampler, rng):
        return _pooled(normal_draws(sampler, 4000, 1, rng), rng, loss)

    return [Case(name, f"{each}, 4,000", partial(solve, each), truth) for each in SAMPLERS]


def _cases(name, solve, truth, dimension=2):
    cases = under_every_sampler(name, solve, truth, dimension)
    return [case for case in cases if case.setting.endswith(" 4,000")]


def _robust(loss, z):
    return robustness(bayes_action(loss, _first(z)), 4)


CASES = [
    *_cases("EVPI", lambda z: evpi(utilities=_options(z)), partial(_shortfall, 2**0.5)),
    *_cases(
        "EVPI, continuous action",
        lambda z: evpi(bayes_action(Quadratic(), _first(z))),
        lambda: 1,
        dimension=1,
    )[:1],
    *_cases("EVPPI, curved", _curved, lambda: stats.chi2(1).expect(lambda s: 0.6 - s, ub=0.6)),
    *_cases("EVPPI, interaction", _interacting, _interacting_truth, dimension=3),
    *_cases("EVSI", _study, partial(_shortfall, 0.5**0.5), dimension=3),
    *_cases("Break-even price", _price, lambda: 50)[:2],
    *_cases("Break-even value of a sweep", _flip, lambda: 50, dimension=1)[:1],
    *_cases(
        "Reweighted mean",
        partial(_reweighted, figure=lambda new: bayes_action(Quadratic(), new)),
        lambda: 2 / 3,
        dimension=1,
    ),
    *_cases(
        "Bayes factor by reweighting",
        partial(_reweighted, figure=lambda new: new.log_bayes_factor),
        _bayes_factor,
        dimension=1,
    ),
    *_cases(
        "Upper bound on a mean, r = 10",
        lambda z: moment_bounds(_first(z), 10).upper,
        partial(_shift, 10),
        dimension=1,
    ),
    *_cases(
        "Greatest lin-lin action, r = 4",
        lambda z: _robust(LinLin(q=0.6), z).bounds.upper,
        partial(stats.norm.ppf, 2.4 / 2.8),
        dimension=1,
    ),
    *_cases("Minimax action, r = 4", lambda z: _robust(Quadratic(), z).minimax, lambda: 0, 1)[:1],
    *_cases(
        "Overturning ratio",
        lambda z: overturning_ratio(choose(utilities=_options(z))),
        lambda: 1 + EDGE / _shortfall(2**0.5),
    ),
    *_pool_cases("Pooled quartile", LinLin(q=0.75), _pooled_quartile),
]
