"""Normal observations, with a known or an unknown standard deviation."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import InputError
from posteriors.models.conjugate.base import Conjugate, OneParameter, beside, numbers, paired
from posteriors.priors import Covariates, Flat, Jeffreys, Normal, ScaledChiSquare
from posteriors.priors.families import Gaussian
from posteriors.supports import Real, Support

_REACH = 10  # a default prior's sd, in those of one observation


def _values(given: Any) -> Array:
    return numbers("values", given, np.isfinite, "finite numbers")


def _sigmas(given: Any) -> Array:
    return numbers("sigma", given, lambda x: x > 0, "positive numbers")


def _resolved(prior: Normal | Flat) -> Gaussian:
    own = prior.resolve(Covariates(("mean",), np.ones((1, 1)), 1, np.ones(1)))
    return Gaussian(mean=float(own.mean[0]), precision=float((own.root**2).sum()))


def _require_data(data: Array, fewest: int) -> None:
    if len(np.unique(data)) < fewest:
        raise InputError("these data give the default prior no scale; state one with prior=")


def _log_normal(x: Array, mean: Array | float, sd: Array | float) -> Array:
    return -(((x - mean) / sd) ** 2) / 2 - np.log(sd) - math.log(2 * math.pi) / 2


class NormalMean(OneParameter):
    """Normal `values` with an unknown `mean` and a known `sigma`: one for all, or one for each.

    The prior is a `priors.Normal`, by default centred on the data and ten times as wide as they.

    >>> NormalMean([1.0, 2.0], sigma=1, prior=Normal(0, sd=1)).posterior
    Normal(1, sd=0.57735)
    """

    parameter, support = "mean", Real()
    family, jeffreys = Gaussian, Gaussian(mean=0.0, precision=0.0)

    def __init__(
        self, values: Any, sigma: Any, prior: Normal | Flat | Jeffreys | Gaussian | None = None
    ) -> None:
        sigmas = _sigmas(sigma)
        self._sigma = float(sigmas[0]) if len(np.unique(sigmas)) == 1 else None
        self.data, self.sizes = self._read(values, sigma)
        if not isinstance(prior, Normal | Flat | Jeffreys | Gaussian | None):
            raise InputError(f"the prior must be a priors.Normal or Jeffreys(), got {prior!r}")
        if isinstance(prior, Normal) and prior.given_sigma:
            raise InputError("sigma is known here, so state the prior's sd without given_sigma")
        self._adopt(_resolved(prior) if isinstance(prior, Normal | Flat) else prior)

    def _stated(self, sigma: Any) -> Array:
        if sigma is None and self._sigma is None:
            raise InputError("sigma differs between observations, so give it for the new ones too")
        return _sigmas(self._sigma if sigma is None else sigma)

    def _read(self, values: Any, sigma: Any = None) -> tuple[Array, Array]:
        data, sigmas = _values(values), self._stated(paired(sigma, values, "sigma"))
        return data, beside(data, "sigma", sigmas**-2)  # a size is a precision

    def _default_prior(self) -> Gaussian:
        _require_data(self.data, 1)
        return Gaussian(
            mean=float(self.statistic(self.data)), precision=self.sizes.min() / _REACH**2
        )

    def statistic(self, data: Array) -> Array:
        return data @ self.sizes / (self.sizes.sum() or 1)

    def updated(self, statistic: Array) -> Gaussian:
        precision = self.prior.precision + self.sizes.sum()
        pull = self.prior.precision / (precision or 1)
        return Gaussian(mean=statistic + pull * (self.prior.mean - statistic), precision=precision)

    def _log_kernel(self, value: Array, statistic: Array, size: Array) -> Array:
        return -size * (value - statistic) ** 2 / 2

    def _log_constants(self) -> Array:
        return np.log(self.sizes / (2 * math.pi)) / 2

    def log_likelihood(self, batch: Parameters) -> Array:
        about_mean = self._log_kernel(self.statistic(self.data), self.data, self.sizes).sum()
        return super().log_likelihood(batch) + about_mean

    def simulate_many(self, batch: Parameters, rng: np.random.Generator) -> Array:
        return rng.normal(batch["mean"][:, None], self.sizes**-0.5)

    def outcome(self, batch: Parameters, sigma: Any = None) -> Any:
        from scipy import stats

        return stats.norm(batch["mean"][:, None], self._stated(sigma))


@dataclass(frozen=True)
class MeanAndSigma:
    """s2 / sigma^2 ~ chi2(nu), and given sigma the mean is N(centre, sigma^2 / weight).

    A `weight` of zero is flat. Then the mean's density has no factor 1 / sigma. For many
    data sets at once, `centre` and `s2` are arrays.
    """

    centre: Any
    weight: float
    s2: Any
    nu: float

    @property
    def proper(self) -> Any:
        """Whether the density integrates to one."""
        return (self.s2 > 0) & (min(self.weight, self.nu) > 0)

    @property
    def _scale(self) -> Any:
        return np.sqrt(self.s2 / (self.nu * self.weight))

    def expectation(self) -> Any:
        """That of the mean."""
        return self.centre + (0 if self.nu > 1 else np.nan)

    def quantile(self, q: Any) -> Any:
        """That of the mean."""
        return self.centre + self._scale * stdtrit(self.nu, q)

    def log_density(self, batch: Parameters) -> Array:
        """With respect to the mean and sigma."""
        total = ScaledChiSquare(s2=self.s2, nu=self.nu).log_density(batch["sigma"])
        if not self.weight:
            return total
        return total + _log_normal(batch["mean"], self.centre, batch["sigma"] / self.weight**0.5)

    def to_scipy(self) -> Any:
        """The mean's own distribution, which is Student's t."""
        from scipy import stats

        return stats.t(self.nu, self.centre, self._scale)

    def __repr__(self) -> str:
        mean = f"N({self.centre:.6g}, sigma^2 / {self.weight:.6g})" if self.weight else "flat"
        spread = f"{self.s2:.6g} / sigma^2 ~ chi2({self.nu:g})" if self.nu else "p(sigma) = 1/sigma"
        return f"mean {mean}; {spread}"


class NormalGamma(Conjugate):
    """Normal `values` with an unknown `mean` and `sigma` (Geweke 2005, example 2.3.3).

    The priors are ``Normal(mean, sd=, given_sigma=True)`` with a `priors.ScaledChiSquare`, or
    else `priors.Jeffreys()` alone. The defaults are weak and scaled to the data.

    >>> NormalGamma([1.0, 2.0, 6.0], Jeffreys()).posterior
    mean N(3, sigma^2 / 3); 14 / sigma^2 ~ chi2(2)
    """

    def __init__(
        self,
        values: Any,
        prior: Normal | Flat | Jeffreys | MeanAndSigma | None = None,
        precision_prior: ScaledChiSquare | None = None,
    ) -> None:
        self.data, self.sizes = self._read(values)
        flat = isinstance(prior, Flat | Jeffreys)
        stated = isinstance(prior, MeanAndSigma)
        self.default = prior is None or not (flat or stated or precision_prior)
        if not isinstance(precision_prior, ScaledChiSquare | None) or (stated and precision_prior):
            raise InputError(
                "precision_prior must be a priors.ScaledChiSquare, or left out if the prior is an "
                f"earlier posterior, got {precision_prior!r}"
            )
        self.prior = prior if stated else self._joined(prior, precision_prior, flat)

    def _joined(self, prior: Any, spread: ScaledChiSquare | None, flat: bool) -> MeanAndSigma:
        if prior is None:
            _require_data(self.data, 1)
            prior = Normal(self.data.mean(), sd=_REACH, given_sigma=True)
        if not (flat or (isinstance(prior, Normal) and prior.given_sigma)):
            raise InputError(
                "a conjugate prior is Normal(mean, sd=..., given_sigma=True) or Jeffreys(); for a "
                "prior on the mean that does not scale with sigma, use Regression('y ~ 1', ...)"
            )
        if spread is None and flat:
            spread = ScaledChiSquare(s2=0, nu=0)
        elif spread is None:
            _require_data(self.data, 2)
            spread = ScaledChiSquare(s2=self.data.var(ddof=1), nu=1)
        mean = _resolved(Flat() if flat else prior)
        return MeanAndSigma(mean.mean, mean.precision, spread.s2, spread.nu)

    def _read(self, values: Any) -> tuple[Array, Array]:
        data = _values(values)
        return data, np.ones(len(data))

    def statistic(self, data: Array) -> tuple[Any, Any]:
        """The mean of each data set, along the last axis, and the sum of squares about it."""
        mean = data.sum(axis=-1) / max(data.shape[-1], 1)
        varies = (data != data[..., :1]).any(axis=-1)  # rounding must not pass for spread
        return mean, ((data.T - mean) ** 2).sum(axis=0) * varies

    @property
    def posterior(self) -> MeanAndSigma:
        return self._proper(self.updated(self.statistic(self.data)))

    def updated(self, statistic: tuple[Any, Any]) -> MeanAndSigma:
        """The posterior for data of this size with each value of the statistic."""
        count, (mean, squares), prior = len(self.data), statistic, self.prior
        weight = prior.weight + count
        pull = prior.weight / (weight or 1)
        s2 = prior.s2 + squares + pull * count * (mean - prior.centre) ** 2
        nu = prior.nu + count - (prior.weight == 0)
        return MeanAndSigma(mean + pull * (prior.centre - mean), weight, s2, nu)

    def supports(self) -> dict[str, Support]:
        return {"mean": Real(), "sigma": Real(lower=0)}

    def _draw(self, distribution: MeanAndSigma, size: int, rng: np.random.Generator) -> Parameters:
        sigma = ScaledChiSquare(s2=distribution.s2, nu=distribution.nu).draw(rng, size=size)
        mean = rng.normal(distribution.centre, sigma / math.sqrt(distribution.weight))
        return {"mean": mean, "sigma": sigma}

    def log_prior(self, batch: Parameters) -> Array:
        return self.prior.log_density(batch)

    def log_likelihood(self, batch: Parameters) -> Array:
        count, (mean, squares) = len(self.data), self.statistic(self.data)
        sigma = batch["sigma"]
        return count * _log_normal(batch["mean"], mean, sigma) - squares / (2 * sigma**2)

    def pointwise_log_likelihood(self, batch: Parameters) -> Array:
        return _log_normal(self.data, batch["mean"][:, None], batch["sigma"][:, None])

    def exact_log_evidence(self) -> float:
        posterior = self.posterior
        sigma = math.sqrt(posterior.s2 / posterior.nu)
        batch = {"mean": np.array([posterior.centre]), "sigma": np.array([sigma])}
        joint = self.log_prior(batch) + self.log_likelihood(batch)
        return float((joint - posterior.log_density(batch))[0])

    def simulate_many(self, batch: Parameters, rng: np.random.Generator) -> Array:
        return rng.normal(batch["mean"][:, None], batch["sigma"][:, None] * self.sizes)

    def outcome(self, batch: Parameters) -> Any:
        from scipy import stats

        return stats.norm(batch["mean"], batch["sigma"])
