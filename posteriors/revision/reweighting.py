"""The posterior under another prior, from draws already made (Geweke 2005, 8.4)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from posteriors.accuracy import Estimate, Sampling
from posteriors.accuracy.tails import pareto_shape
from posteriors.arrays import Array
from posteriors.complete import CompleteModel, Fit, Parameters
from posteriors.draws import Draws
from posteriors.draws.convert import Contents, beside
from posteriors.draws.named import NamedArrays
from posteriors.draws.variable import find
from posteriors.errors import InputError, listing
from posteriors.revision.agreement import require_narrower, require_same_likelihood
from posteriors.simulators.sources import Independent, is_distribution

_FEWEST_EFFECTIVE = 100
_HEAVY_TAIL = 0.6


class WeightsError(InputError):
    """The draws do not cover the new posterior, so it has to be simulated afresh."""


@dataclass(frozen=True, eq=False)
class Reweighted:
    """Draws weighted to another prior. Whatever takes draws takes this.

    Attributes
    ----------
    efficiency
        The share of the effective draws that is left, by Kish's measure.
    log_bayes_factor
        In favour of the new prior; None unless both are known to be proper, stated and normalised.
    fit
        The fit on these draws, if one was reweighted. Its model still has the old prior.
    """

    draws: Draws
    efficiency: float
    log_bayes_factor: Estimate | None
    fit: Fit | None

    @property
    def contents(self) -> Contents:
        """The weighted draws' contents."""
        return self.draws.contents

    def predictive(self, *args: Any, **options: Any) -> Any:
        """The fit's `predictive`, under the new prior."""
        return self._predicted("predictive", args, options)

    def forecast(self, *args: Any, **options: Any) -> Any:
        """The fit's `forecast`, under the new prior."""
        return self._predicted("forecast", args, options)

    def _predicted(self, method: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if not hasattr(self.fit, method):
            raise InputError(f"a {method} needs a fit that has one; use .draws.map(f) instead")
        outcome = getattr(self.fit, method)(*args, **options)
        if outcome.sampling.source != self.draws.sampling.source:
            raise InputError(f"this fit's {method} does not use its draws; fit the new model")
        return outcome

    def __repr__(self) -> str:
        factor = self.log_bayes_factor or "unknown, since it needs stated, normalised priors"
        return f"{self.draws!r}\nLog Bayes factor for the new prior: {factor}"


def reweight(
    posterior: Any,
    prior: Any = None,
    *,
    old: Any = None,
    strength: float | None = None,
    normalized: bool = False,
) -> Reweighted:
    """Weight draws by the ratio of a new prior to the one that they were made under.

    Parameters
    ----------
    posterior
        A fit, or draws in any form that `Draws` takes.
    prior
        The new prior: the same model with other priors; frozen SciPy distributions by parameter
        name; a function of all the draws at once that gives its log density; or those logs.
    old
        The prior that the draws were made under, in any of those forms or as the name of a
        variable such as ``"lprior"``. By default the fit's, or the log prior saved with the draws.
        A factor that is the same in both priors may be left out of both.
    strength
        In place of `prior`, raise the old prior to this power. For a normal prior that multiplies
        the precision.
    normalized
        Log densities that are given as functions or values include their constants, so that the
        Bayes factor can be found.

    Raises
    ------
    WeightsError
        If too few draws carry the weight.

    Examples
    --------
    >>> from scipy import stats
    >>> draws = Draws({"p": stats.beta(8, 4).rvs(4000, random_state=1)})
    >>> sceptic = reweight(draws, {"p": stats.beta(5, 5)}, old={"p": stats.uniform()})
    >>> round(sceptic.draws.expectation().value, 2)
    0.6
    """
    if (prior is None) == (strength is None):
        raise InputError("pass either the new prior or strength=")
    fit, draws = posterior if isinstance(posterior, Fit) else None, Draws(posterior)
    prior = prior.model if isinstance(prior, Fit) else prior
    prior, old = (beside(posterior, draws.sampling, each) for each in (prior, old))
    old = _old_prior(fit, draws, prior) if old is None else old
    _require_comparable(draws, fit, old, prior)
    before = _log_density(old, draws, "the old prior")
    if strength is None:
        after = _log_density(prior, draws, "the new prior")
    elif isinstance(strength, Real) and 0 <= strength < math.inf:
        after = strength * before
    else:
        raise InputError(f"strength must be a number, zero or more, got {strength!r}")
    ratios = _log_ratios(before, after, draws.sampling)
    sampling = draws.sampling.weighted(log_weights=ratios + _or_zero(draws.sampling.log_weights))
    efficiency = sampling.weighted_size / draws.sampling.weighted_size
    _require_support(sampling, efficiency)

    densities = dict(draws.contents.densities)
    if (saved := draws.log_prior) is not None:
        densities["log_prior"] = saved + ratios
    note = f"Reweighted to another prior, which leaves {efficiency:.0%} of the effective draws."
    weighted = Draws(replace(draws.contents, sampling=sampling, densities=densities)).noting(note)
    masses = _log_mass(old, normalized), _log_mass(prior, normalized)
    factor = None
    if masses[0] is not None and masses[1] is not None:
        factor = _log_mean(ratios, draws.sampling) + masses[0] - masses[1]
    return Reweighted(weighted, efficiency, factor, fit and replace(fit, draws=weighted))


def _old_prior(fit: Fit | None, draws: Draws, new: Any) -> Any:
    old = fit.model if fit else draws.log_prior
    if old is None:
        raise InputError(
            "these draws do not say what prior they were made under; pass it as old=, such as the "
            "name of the variable that holds its log density"
        )
    if isinstance(new, Mapping):
        wanted = fit.model.supports() if fit else draws.names
        if missing := [name for name in wanted if name not in new]:
            raise InputError(
                f"the new prior leaves out {listing(missing)}; to change the prior of "
                f"{listing(new)} alone, pass what it was as old={{...}}"
            )
    return old


def _require_comparable(draws: Draws, fit: Fit | None, old: Any, new: Any) -> None:
    if isinstance(new, Mapping) and isinstance(old, Mapping) and set(new) != set(old):
        raise InputError(
            f"the new prior is for {listing(new)}, but the old one for {listing(old)}; give both "
            "for the same parameters"
        )
    if fit and isinstance(new, CompleteModel):
        require_same_likelihood(fit.model, new, _batch(draws))
    require_narrower(old, new, _batch(draws))


def _batch(draws: Draws) -> Parameters:
    return {name: each.values for name, each in draws.contents.variables.items()}


def _log_density(prior: Any, draws: Draws, what: str) -> Array:
    variables = draws.contents.variables
    if isinstance(prior, CompleteModel):
        return prior.log_prior(_batch(draws))
    if isinstance(prior, str):
        logs = draws[prior].values
    elif isinstance(prior, Mapping) and prior and all(map(is_distribution, prior.values())):
        logs = Independent(prior, {}).log_density({n: find(variables, n)[1].values for n in prior})
    elif callable(prior):
        logs = prior(NamedArrays(variables) if draws.contents.named else draws.values)
    elif np.ndim(prior):
        logs = prior.values if isinstance(prior, Draws) else prior
    else:
        raise InputError(
            f"{what} must be a model, a dict of SciPy distributions by name, a function or an "
            f"array of log densities, got {type(prior).__name__}; for a regression, pass the "
            "same Regression with its new coef_prior"
        )
    return draws.sampling.per_row(f"the log density of {what}", logs)


def _log_ratios(before: Array, after: Array, sampling: Sampling) -> Array:
    used = np.isfinite(np.zeros(sampling.size) + _or_zero(sampling.log_weights))
    if bad := np.count_nonzero(used & ~np.isfinite(before)):
        raise InputError(
            f"the old prior is zero or not finite at {bad:,} of the draws, so they were not made "
            "under it; check old="
        )
    if bad := np.count_nonzero(used & ~(after < np.inf)):
        raise InputError(f"the new log prior is NaN or +inf at {bad:,} draws; use -inf for zero")
    ratios = np.subtract(after, before, out=np.full(sampling.size, -np.inf), where=used)
    if ratios.max() == -np.inf:
        raise WeightsError("the new prior rules out every draw; fit the model again under it")
    return ratios


def _or_zero(logs: Array | None) -> Array | float:
    return 0.0 if logs is None else logs


def _require_support(sampling: Sampling, efficiency: float) -> None:
    if sampling.exact or efficiency > 0.9:
        return
    assert sampling.weights is not None
    few = sampling.weighted_size < min(_FEWEST_EFFECTIVE, sampling.size / 4)
    shape = pareto_shape(sampling.weights)
    if few or shape > _HEAVY_TAIL or sampling.weight_doubts:
        tail = f", with a heavy tail (Pareto k = {shape:.2g})" if shape > _HEAVY_TAIL else ""
        raise WeightsError(
            f"the draws do not cover the new posterior: its weights leave about "
            f"{sampling.weighted_size:,.0f} effective draws of {sampling.size:,}{tail}. Fit the "
            "model again under the new prior, or reweight a fit under a wider one"
        )


def _log_mass(prior: Any, normalized: bool) -> Estimate | None:
    """The log of the integral of a prior's density as it was evaluated, if that is known."""
    if isinstance(prior, CompleteModel):
        chosen = prior.prior_kind() == "chosen"
        return prior.log_prior_mass(np.random.default_rng(0)) if chosen else None
    known = prior is not None and (normalized or isinstance(prior, Mapping))
    return Estimate(0.0, 0.0) if known else None


def _log_mean(logs: Array, sampling: Sampling) -> Estimate:
    terms = np.exp(logs - logs.max())
    mean = sampling.mean(terms)
    return sampling.estimate(terms / mean, float(logs.max()) + math.log(mean), fewest=0)
