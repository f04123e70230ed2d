"""The density ratio test of a simulator against its density (Geweke 2005, 8.1.1)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr

from posteriors.accuracy import Estimate
from posteriors.arrays import Array, Seed
from posteriors.complete import CompleteModel, Parameters
from posteriors.draws import Draws
from posteriors.errors import InputError, require_probability
from posteriors.evidence.integrand import Integrand
from posteriors.evidence.ratios import Ratios
from posteriors.simulators import Model, Real, Whole
from posteriors.simulators.target import Target, as_batch
from posteriors.supports import Support, Transform


@dataclass(frozen=True, eq=False)
class DensityRatioTest:
    """The outcome of `density_ratio_test`. `log_ratio` is zero if all is right."""

    log_ratio: Estimate
    significance: float

    @property
    def p_value(self) -> float:
        """The chance of a log ratio so far from zero; NaN if it has no NSE."""
        ratio = self.log_ratio
        return 2 * stdtr(ratio.dof, -abs(ratio.value) / ratio.nse) if ratio.reliable else np.nan

    @property
    def passed(self) -> bool:
        """Whether the log ratio has an NSE, and is not significantly different from zero."""
        return bool(self.p_value >= self.significance)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        verdict = "passed" if self.passed else "FAILED"
        return f"Density ratio test {verdict}: p = {self.p_value:.2g}, log ratio {self.log_ratio}"


def density_ratio_test(
    simulated: Any,
    log_density: Callable[[Any], Any] | None = None,
    *,
    parameters: Mapping[str, Support] | None = None,
    given: Mapping[str, Any] | None = None,
    draws: int = 10_000,
    level: float = 0.5,
    vectorized: bool = False,
    significance: float = 0.001,
    rng: Seed = None,
) -> DensityRatioTest:
    """Test that draws come from a density, its constant included.

    For any density f within the support of p, the mean of f / p over draws from p is one. Here f
    is fitted to a third of the draws, and cut off beyond its highest-density region of `level`.

    Parameters
    ----------
    simulated, log_density
        Draws and their normalised log density, written as for `Model`. Or a model alone: this
        tests its prior density or, `given` parameter values, its density of the data.
    parameters
        Where the draws lie, by name, if they are bounded or tied together.
    draws
        How many to simulate from a model.

    Examples
    --------
    >>> x = np.random.default_rng(1).standard_normal(2000)
    >>> density_ratio_test(x, lambda x: -(x**2) / 2, rng=1).passed  # the constant is missing
    False
    """
    require_probability("level", level)
    require_probability("significance", significance)
    generator = np.random.default_rng(rng)
    constant = Estimate(0.0, 0.0)
    if not isinstance(simulated, CompleteModel):
        if log_density is None:
            raise InputError("pass draws with their log density, or a model alone")
        made = Draws(simulated)
        target = _users_density(made, log_density, parameters, vectorized)
    elif given is None:
        made = Draws(dict(simulated.simulate_prior(draws, generator)))
        target = Target(simulated.log_prior, Transform(simulated.supports()))
        if not isinstance(simulated, Model):  # whose mass is measured, not claimed
            constant = simulated.log_prior_mass(generator)
    else:
        made, target = _data_density(simulated, given, draws, generator)
    batch = {name: made[name].values for name in target.transform.supports}
    points = target.coordinates(batch, generator)
    if outside := np.count_nonzero(~np.isfinite(points).all(axis=1)):
        raise InputError(f"{outside:,} of the draws lie on or beyond their declared bounds")
    ratios = Ratios(Integrand.plain(target), points, made.sampling, len(points), generator)
    return DensityRatioTest(constant - ratios.gelfand_dey(level), significance)


def _support_like(values: Array) -> Support:
    return (Real if values.dtype.kind == "f" else Whole)(values.shape[1:])


def _users_density(
    made: Draws, log_density: Callable[[Any], Any], parameters: Any, vectorized: bool
) -> Target:
    supports = {name: _support_like(made[name].values) for name in made} | dict(parameters or {})
    only = made.names[0]
    function = log_density if made.contents.named else lambda p: log_density(p[only])
    return Target.of(Model(parameters=supports, log_likelihood=function, vectorized=vectorized))


def _data_density(
    model: CompleteModel, given: Mapping[str, Any], draws: int, rng: np.random.Generator
) -> tuple[Draws, Target]:
    point = {name: np.asarray(value)[()] for name, value in given.items()}
    data = np.array([model.simulate_data(point, rng) for _ in range(draws)])
    shape, levels = data.shape[1:], None
    support: Support = Real(shape)
    if data.dtype.kind != "f":  # a model need not know what to make of a value it never gives
        levels = np.unique(data)
        data, support = levels.searchsorted(data), Whole(shape, lower=0, upper=len(levels) - 1)
    elif np.unique(data, return_counts=True)[1].max() > 2 + draws / 1000:
        raise InputError(
            "the simulated data repeat some values, as censored or bracketed data do, so they have "
            "no density; give counts as integers, or use joint_distribution_test"
        )

    def log_density(batch: Parameters) -> Array:
        at, sets = as_batch(point), batch["data"] if levels is None else levels[batch["data"]]
        return np.concatenate([model.with_data(each).log_likelihood(at) for each in sets])

    return Draws({"data": data}), Target(log_density, Transform({"data": support}))
