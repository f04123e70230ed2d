"""Value at risk and expected shortfall, with their numerical standard errors."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from decision.losses import LinLin
from decision.outcomes import Outcome, OutcomeSource
from decision.tail.convention import Convention, read_convention, require_level
from posteriors import CompleteModel, Draws, Estimate, InputError, Pool, Reweighted
from posteriors.accuracy import Sampling
from posteriors.arrays import Array, Seed
from posteriors.draws.marginal import FEWEST_BEYOND, Marginal, Sampled
from posteriors.prediction.predictive import Mixed

_FEWEST_CARRIERS = 4
_LIKE_PRICES = (
    "Every return is a gain, and most are of over 50%. If these are prices, pass their changes; if "
    "they are gross returns, subtract 1."
)


def value_at_risk(
    *,
    losses: Any = None,
    returns: Any = None,
    log_returns: Any = None,
    level: float = 0.95,
    value: float | None = None,
    horizon: int | None = None,
    rng: Seed = None,
) -> Estimate:
    """The least loss that is exceeded with probability at most ``1 - level``. A loss is positive.

    It is the Bayes action for ``LinLin(q=level)`` (Geweke 2005, 2.4 and 7.3.2).

    Parameters
    ----------
    losses, returns, log_returns
        Exactly one: draws, a predictive distribution or a frozen SciPy distribution. Each column
        gets its own figure, which is in the units given unless there is a `value`.
    value
        The money held. The loss is then ``value * losses``, ``-value * returns`` or
        ``value * (1 - exp(log_returns))``.
    horizon
        The number of periods to hold for. Pass a fitted model, or paths with one column for each
        period: losses and log returns add up, and returns compound.
    rng
        Seeds any outcomes that have to be simulated here.

    Examples
    --------
    >>> value_at_risk(losses=Draws(range(1, 11), exact=True), level=0.75)
    8 (NSE 0)
    """
    given, convention = read_convention(losses, returns, log_returns, value)
    return _measure(_quantile, given, convention, level, horizon, rng)


def expected_shortfall(
    *,
    losses: Any = None,
    returns: Any = None,
    log_returns: Any = None,
    level: float = 0.95,
    value: float | None = None,
    horizon: int | None = None,
    rng: Seed = None,
) -> Estimate:
    """The mean loss in the worst ``1 - level`` of outcomes: VaR + E(loss - VaR)+ / (1 - level).

    A draw that straddles the edge of the tail counts in part (Rockafellar and Uryasev 2002). The
    arguments are those of `value_at_risk`.

    >>> expected_shortfall(losses=Draws(range(1, 11), exact=True), level=0.75)
    9.2 (NSE 0)
    """
    given, convention = read_convention(losses, returns, log_returns, value)
    return _measure(_shortfall, given, convention, level, horizon, rng)


def _measure(
    figure: Callable[[Marginal, Convention, float], Estimate],
    given: Any,
    convention: Convention,
    level: float,
    horizon: int | None,
    rng: Seed,
) -> Estimate:
    require_level(level)
    if horizon is not None:
        given = _held(given, convention, horizon)
    if hasattr(given, "ppf") and hasattr(given, "pdf") and not np.ndim(given.ppf(0.5)):
        return _from_distribution(given, convention, level, figure is _shortfall)
    outcome = OutcomeSource(given, rng).fixed
    if outcome is None or _fit_has(given, "forecast") or _fit_has(given, "scenarios"):
        raise InputError(
            f"{convention.name} must be draws or a distribution; with a fitted model add horizon=, "
            "or pass its predictive(new) or scenarios()"
        )
    parts = [figure(each, convention, level) for each in _marginals(outcome, convention)]
    estimate = Estimate.stack(parts, outcome.axes.arrange)
    if not outcome.predictive and convention.like_prices(outcome.numbers):
        return estimate.noting(_LIKE_PRICES)
    return estimate


def _fit_has(given: Any, method: str) -> bool:
    """Whether this is a fit with that method, or was pooled or reweighted from such."""
    if isinstance(given, Pool):
        return any(_fit_has(each, method) for each in given.members.values())
    return hasattr(given.fit if isinstance(given, Reweighted) else given, method)


def _held(given: Any, convention: Convention, horizon: int) -> Any:
    """The outcome of holding for several periods."""
    if not isinstance(horizon, Integral) or horizon < 1:
        raise InputError(f"horizon must be a whole number of periods, at least 1, got {horizon!r}")
    if isinstance(given, Pool):
        return given.map(lambda each: _held(each, convention, horizon))
    if _fit_has(given, "forecast"):
        given = given.forecast(horizon)
    elif _fit_has(given, "model"):
        raise InputError(
            "this fit does not forecast, and its draws are parameters, not periods; pass paths "
            f"made from them, or its scenarios(horizon={horizon}) as returns= with no horizon="
        )
    elif hasattr(given, "ppf") or isinstance(given, CompleteModel):
        raise InputError(
            "horizon= needs a fit or paths; sample a model first, and give a distribution for the "
            "whole horizon with no horizon="
        )
    compounds = convention.name == "returns" and horizon > 1
    if hasattr(given, "total") and given.axes.size == horizon and not compounds:
        return given.total()
    paths = Draws(given)
    ranks = [len(each.axes.shape) for each in paths.contents.variables.values()]
    if max(ranks) > (len(ranks) == 1):
        raise InputError(
            "horizon= needs paths with one column for each period and nothing else; pick that "
            "variable by name, and combine several assets into the portfolio's return first"
        )
    steps = Outcome(paths).numbers.reshape(paths.sampling.size, -1)
    if steps.shape[1] < horizon:
        raise InputError(
            f"a horizon of {horizon} needs paths with a column for each period, but these have "
            f"{steps.shape[1]}; pass fit.forecast({horizon}), or the fit itself"
        )
    steps = steps[:, :horizon]
    return paths.map(lambda _: (1 + steps).prod(axis=1) - 1 if compounds else steps.sum(axis=1))


def _marginals(outcome: Outcome, convention: Convention) -> Iterator[Marginal]:
    """Draws as losses; and continuous predictive distributions as they are, to be integrated."""
    for position, marginal in enumerate(outcome.marginals()):
        if isinstance(marginal, Sampled):
            yield Sampled(convention.loss(marginal.values), outcome.sampling)
        elif (
            convention.sign < 0 and isinstance(marginal, Mixed) and marginal.given.atoms is not None
        ):
            simulated = outcome.numbers.reshape(outcome.sampling.size, -1)[:, position]
            yield Sampled(convention.loss(simulated), outcome.sampling)
        else:
            yield marginal


def _quantile(marginal: Marginal, convention: Convention, level: float) -> Estimate:
    if isinstance(marginal, Sampled):
        return LinLin(q=level).minimiser(marginal)
    edge = _edge(marginal, convention, level)
    loss = float(convention.loss(edge.value))
    return replace(edge, value=loss, nse=edge.nse * convention.slope(edge.value))


def _edge(marginal: Marginal, convention: Convention, level: float) -> Estimate:
    """Where the bad tail begins, in the outcome's own units."""
    edge = LinLin(q=level if convention.sign > 0 else 1 - level).minimiser(marginal)
    if edge.reliable or not isinstance(marginal, Mixed) or marginal.given.atoms is not None:
        return edge
    given, sampling = marginal.given, marginal.sampling
    density = sampling.mean(given.pdf(edge.value))
    return _bounded(edge, given.cdf(edge.value) / density, sampling) if density else edge


def _bounded(doubted: Estimate, series: Array, sampling: Sampling) -> Estimate:
    """Judge again a figure whose series has a ceiling, and so a variance however it looks.

    The few paths that change regime look like a heavy tail. All that matters is whether enough
    draws make up the variance, and their number also says how rough the NSE is.
    """
    estimate = sampling.estimate(series, doubted.value, tails=False)
    if not (estimate.reliable and estimate.nse):
        return doubted
    squares = (sampling.terms(series) / estimate.nse) ** 2
    time = max(sampling.size**2 / squares.sum(), 1)  # a run of like draws counts once
    carriers = squares.sum() ** 2 / (squares @ squares) / time
    if carriers < _FEWEST_CARRIERS:
        return doubted
    return replace(estimate, dof=min(estimate.dof, carriers))


def _shortfall(marginal: Marginal, convention: Convention, level: float) -> Estimate:
    """The figure is least at the true VaR, so the error in that does not enter to first order."""
    sampling = marginal.sampling
    if isinstance(marginal, Sampled):
        limit = marginal.at(level)
        excess = np.maximum(marginal.values - limit, 0)
    else:
        assert isinstance(marginal, Mixed)
        edge = _edge(marginal, convention, level).value
        limit, excess = convention.loss(edge), _expected_excess(marginal, convention, edge)
    series = excess / (1 - level)
    estimate = sampling.estimate(series, float(limit + sampling.mean(series)))
    if not estimate.reliable and isinstance(marginal, Mixed) and convention.compounded:
        estimate = _bounded(estimate, series, sampling)  # no more than the value can be lost
    few = (1 - level) * sampling.weighted_size < FEWEST_BEYOND * (1 - 1e-9)
    if isinstance(marginal, Sampled) and few and estimate.reliable and not sampling.exact:
        return estimate.doubting(
            f"Fewer than {FEWEST_BEYOND} draws lie in the tail. Take many more or, if these rows "
            "are the whole distribution, say so with Draws(..., exact=True)."
        )
    if estimate.reliable and estimate.nse > 0:
        # The NSE rests on the few effective draws in the tail, however long the chains are.
        pulls = excess if sampling.weights is None else excess * sampling.weights
        in_tail = pulls.sum() ** 2 / (pulls @ pulls) * min(estimate.rne, 1)
        return replace(estimate, dof=min(estimate.dof, max(in_tail, 2)))
    return estimate


def _expected_excess(marginal: Mixed, convention: Convention, edge: float) -> Array:
    """E(loss - VaR)+ given each draw."""
    given, mean = marginal.given, marginal.sampling.mean
    if not convention.compounded:
        below = given.shortfall(edge)
        return convention.scale * (below if convention.sign < 0 else below + given.mean() - edge)
    # E(e^edge - e^w)+ is the integral of e^x F(x) up to the edge. In these coordinates the
    # trapezium rule is good to about eight digits, for normal and for Student-t tails.
    width, step = min(mean(given.cdf(edge)) / mean(given.pdf(edge)), 1), 0.25
    total = np.zeros(marginal.sampling.size)
    for t in np.arange(-3, math.log(30 / width), step):
        depth = width * math.exp(t - math.exp(-t))
        total += depth * (1 + math.exp(-t)) * math.exp(edge - depth) * given.cdf(edge - depth)
    return convention.scale * step * total


def _from_distribution(
    distribution: Any, convention: Convention, level: float, shortfall: bool
) -> Estimate:
    """A continuous SciPy distribution needs no simulation."""
    from scipy.integrate import tanhsinh

    def loss(tail: Any) -> Any:
        inverse = distribution.isf if convention.sign > 0 else distribution.ppf
        return convention.loss(inverse(tail))

    limit = float(loss(1 - level))
    if math.isnan(limit):
        raise InputError("the distribution has no quantiles; check its parameters")
    if not shortfall:
        return Estimate(limit, 0.0)
    excess = tanhsinh(lambda share: loss((1 - level) * (share + 1e-100)) - limit, 0, 1, rtol=1e-9)
    if not excess.success or 1e-60 * (loss(1e-60) - limit) > 1e-6 * excess.integral:
        raise InputError(
            "the tail of this distribution is so heavy that its expected shortfall is infinite or "
            "cannot be computed; use value_at_risk, or a distribution with a mean"
        )
    return Estimate(limit + float(excess.integral), 0.0)
