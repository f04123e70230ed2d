"""Errors that are normal given a hidden state: what the two kinds of mixture share."""

import math
from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import InputError
from posteriors.linalg import residuals_of, robust_fit
from posteriors.models.regression.errors.base import (
    Errors,
    Memory,
    require_count,
    require_positive,
    summed_logs,
)
from posteriors.models.regression.errors.independent import LOG_ROOT_TAU
from posteriors.models.regression.errors.labels import Order, Pivot, positions, separation
from posteriors.models.regression.grid import grid_step
from posteriors.models.regression.prior import RegressionPrior
from posteriors.prediction import Conditional, ConditionalNormal
from posteriors.prediction.mixture import ConditionalMixture
from posteriors.priors import CrossProducts, ScaledChiSquare
from posteriors.priors.dirichlet import draw_dirichlet, log_dirichlet
from posteriors.simulators.target import as_batch
from posteriors.supports import Probabilities, Real, Support

_DISTINCT = 2.2  # sorting alone leaves gaps whose mean is about 1.3 of their standard deviation


class Filtered(NamedTuple):
    """What the filter gives: each row's log density given the past is ``peaks + log(totals)``."""

    peaks: Array
    totals: Array
    ahead: Array  # the states' probabilities for the next row
    states: Array  # and given each row, as (rows, states, draws)


class _Differences(Support):
    """A vector of which only the differences from its first element matter."""

    @property
    def size(self) -> int:
        return self.shape[0] - 1

    def constrain(self, free: Array) -> tuple[Array, Array | float]:
        return np.hstack([np.zeros((len(free), 1)), free]), 0.0

    def unconstrain(self, values: Array) -> Array:
        return values[:, 1:] - values[:, :1]


@dataclass(frozen=True)
class StateErrors(Errors):
    """In state j the error is N(alpha[j], 1 / (h h[j])) (Geweke 2005, 6.4.2).

    The data cannot tell h from the h[j], nor the intercept from the alpha[j], so the draws hold
    what they can tell: `state_sd`, `state_mean` measured from the errors' mean, an intercept that
    includes that mean, and the errors' overall standard deviation `sigma`. What only the prior
    pins down comes last: `common_mean`, the average alpha, and `common_sd`, 1 / sqrt(h).
    """

    m: int = 2
    _: KW_ONLY
    mean_sd: float = 3.0
    nu: float = 3.0
    order: Order | None = None

    scale = "common_sd"
    lengths = ("state_mean", "state_sd", "common_mean")
    chances: ClassVar[str]  # the parameter that governs which state occurs

    def __post_init__(self) -> None:
        require_count("the number of states", self.m, 2, 20)
        require_positive(mean_sd=self.mean_sd, nu=self.nu)
        if self.order not in ("mean", "sd", None) and not isinstance(self.order, Pivot):
            raise InputError(f"order must be 'mean', 'sd' or None, got {self.order!r}")

    @abstractmethod
    def transitions(self, batch: Parameters) -> Array:
        """The probability of each state after each, as (draws, from, to)."""

    @abstractmethod
    def occupancy(self, chances: Array) -> Array:
        """The long-run probability of each state, for a batch."""

    @abstractmethod
    def draw_chances(self, point: Parameters, states: Array, rng: np.random.Generator) -> Array:
        """Update the parameter that `chances` names, given the states."""

    @property
    @abstractmethod
    def dirichlet(self) -> Array:
        """The Dirichlet parameters of that parameter, along the last axis."""

    @property
    def reported(self) -> tuple[str, ...]:
        states = dict.fromkeys(("state_mean", "state_sd", "state_probability", self.chances))
        return ("sigma", *states, "common_mean", "common_sd")

    def supports(self) -> dict[str, Support]:
        return {
            "state_mean": _Differences(self.m),
            "state_sd": Real(self.m, lower=0),
            self.chances: Probabilities(self.dirichlet.shape),
            "common_mean": Real(),
        }

    def labels(self) -> dict[str, list[Any]]:
        states = [range(1, self.m + 1)]
        labels = {f"state_{name}": states for name in ("mean", "sd", "probability")}
        return labels | {self.chances: states * self.dirichlet.ndim}

    def describe_prior(self) -> tuple[str, ...]:
        return (
            f"each state's mean: normal with mean 0 and sd {self.mean_sd:g} / sqrt(h)",
            f"each state's precision h h[j]: {self.nu:g} h[j] ~ chi2({self.nu:g})",
        )

    def rough_fit(self, table: Array, coef: Array, sigma: float) -> tuple[Array, float]:
        return robust_fit(table)

    def starts(self, residuals: Array, sigma: float, rng: np.random.Generator) -> list[Parameters]:
        """States that differ in spread, states that differ in level, and two at random."""
        levels = (np.arange(self.m) + 0.5) / self.m
        shapes = [(np.full(self.m, 0.5), 4 ** (levels - 0.5)), (levels, np.full(self.m, 0.5))]
        shapes += [(rng.beta(0.5, 0.5, self.m), rng.uniform(0.2, 1, self.m)) for _ in range(2)]
        even = self.dirichlet / self.dirichlet.sum(axis=-1, keepdims=True)
        shared = {self.chances: even, "common_mean": np.array(0.0)}
        return [
            shared | {"state_mean": np.quantile(residuals, at), "state_sd": sigma * spreads}
            for at, spreads in shapes
        ]

    def simulate_prior(self, scale: Array, rng: np.random.Generator) -> Parameters:
        shape = len(scale), self.m
        alpha = self.mean_sd * scale[:, None] * rng.standard_normal(shape)
        chances = draw_dirichlet(np.repeat(self.dirichlet[None], len(scale), axis=0), rng)
        return {
            "state_mean": alpha,
            "state_sd": scale[:, None] * self._spread_prior.draw(rng, size=shape),
            self.chances: chances,
            "common_mean": np.einsum("bj,bj->b", self.occupancy(chances), alpha),
        }

    @property
    def _spread_prior(self) -> ScaledChiSquare:
        return ScaledChiSquare(s2=self.nu, nu=self.nu)

    def _log_normals_prior(self, alpha: Array, sd: Array, scale: Array) -> Array:
        scale = scale[:, None]
        logs = self._spread_prior.log_density(sd / scale) - np.log(self.mean_sd * scale * scale)
        return (logs - (alpha / (self.mean_sd * scale)) ** 2 / 2 - LOG_ROOT_TAU).sum(axis=1)

    def log_prior(self, batch: Parameters) -> Array:
        logs = self._log_normals_prior(_alpha(batch), batch["state_sd"], batch["common_sd"])
        logs += log_dirichlet(batch[self.chances], self.dirichlet)
        if self.order is None:
            return logs
        ordered = (positions(batch, self.order) == np.arange(self.m)).all(axis=1)
        return np.where(ordered, logs + math.lgamma(self.m + 1), -np.inf)

    def expand(self, batch: Parameters, has_intercept: bool) -> Parameters:
        shares, mean = self.occupancy(batch[self.chances]), batch["state_mean"]
        mean = mean - np.einsum("bj,bj->b", shares, mean)[:, None]
        sigma = np.sqrt(np.einsum("bj,bj->b", shares, mean**2 + batch["state_sd"] ** 2))
        if not has_intercept:
            mean += batch["common_mean"][:, None]
        return {**batch, "state_probability": shares, "state_mean": mean, "sigma": sigma}

    def relabel(self, batch: Parameters) -> Parameters:
        if self.order is None:
            return batch
        order = positions(batch, self.order)
        draws, sorted_ = np.arange(len(order))[:, None], dict(batch)
        for name in self.labels().keys() & batch.keys():
            sorted_[name] = batch[name][draws, order]
            if batch[name].ndim == 3:
                sorted_[name] = np.take_along_axis(sorted_[name], order[:, None], axis=2)
        return sorted_

    def ordered_for(self, batch: Parameters) -> Self:
        """These errors with the order that best tells the states of some posterior draws apart."""
        by_mean = separation(batch, "mean") > separation(batch, "sd")
        return replace(self, order=self.order or ("mean" if by_mean else "sd"))

    def notes(self, batch: Parameters) -> tuple[str, ...]:
        if self.order is None:
            return ()
        note = f"The states are numbered by increasing {self.order}."
        if len(batch["sigma"]) > 100 and separation(batch, self.order) < _DISTINCT:
            note += (
                " Some overlap in that, so their own figures blend; predictions are unaffected, "
                "and fewer states may do."
            )
        if np.median(batch["state_sd"].min(axis=1) / batch["sigma"]) < 0.03:
            note += " One is very narrow: check whether many outcomes are tied or rounded."
        return (note,)

    def filter(self, batch: Parameters, z: Array, memory: Memory, keep: bool = False) -> Filtered:
        """Hamilton's filter over these rows; the states' probabilities are kept only on request."""
        from posteriors.models.regression.kernels import filter_states

        sigma = batch["sigma"]
        normals = np.empty((3, self.m, len(sigma)))
        normals[0], normals[1] = batch["state_mean"].T / sigma, sigma / batch["state_sd"].T
        normals[2] = np.log(normals[1]) - LOG_ROOT_TAU
        ahead = (batch["state_probability"].T if memory is None else memory).copy()
        moves = batch.get("transition", np.empty((0, 0, 0))).transpose(1, 2, 0).copy()
        peaks, totals = np.empty((2, *z.shape))
        filtered = np.empty((len(z) * keep, *ahead.shape))
        filter_states(z, normals, moves, ahead, np.empty(ahead.shape), peaks, totals, filtered)
        return Filtered(peaks, totals, ahead, filtered)

    def log_terms(self, batch: Parameters, z: Array, memory: Memory) -> tuple[Array, Memory]:
        peaks, totals, ahead, _ = self.filter(batch, z, memory)
        return peaks + np.log(totals), ahead

    def log_total(self, batch: Parameters, z: Array, memory: Memory) -> tuple[Array, Memory]:
        peaks, totals, ahead, _ = self.filter(batch, z, memory)
        return np.ones(len(z)) @ peaks + summed_logs(totals), ahead

    def latent(self, point: Parameters, errors: Array, rng: np.random.Generator) -> Parameters:
        from posteriors.models.regression.kernels import draw_states

        batch, path = as_batch(point), np.empty(len(errors), np.intp)
        filtered = self.filter(batch, (errors / point["sigma"])[:, None], None, keep=True).states
        moves = self.transitions(batch)[0].copy()
        draw_states(filtered.reshape(-1, self.m), moves, rng.random(len(path)), path)
        return {"state": path + 1}

    def sweep(
        self,
        point: Parameters,
        table: Array,
        size: int,
        prior: RegressionPrior,
        rng: np.random.Generator,
    ) -> Parameters:
        states = self.latent(point, residuals_of(table, point["coef"]), rng)["state"] - 1
        alpha, scale = _alpha(point), float(point["common_sd"])
        weighted = table.copy()
        weighted[:, -1] -= alpha[states]
        weighted /= point["state_sd"][states, None]
        coef = prior.coef.draw(CrossProducts.of(weighted), prior.own_coef(point), scale, rng)
        alpha, sd = self._draw_normals(residuals_of(table, coef), states, alpha, scale, rng)
        coef, alpha = self._trade_with_intercept(coef, alpha, scale, prior, rng)
        chances = self.draw_chances(point, states, rng)
        level = self.occupancy(chances[None])[0] @ alpha
        return {
            **point,
            "coef": coef if prior.constant is None else coef + level * prior.constant,
            "state_mean": alpha,
            "state_sd": sd,
            self.chances: chances,
            "common_mean": level,
            "common_sd": np.array(self._move_scale(coef, alpha, sd, scale, prior, rng)),
        }

    def _draw_normals(
        self, errors: Array, states: Array, alpha: Array, scale: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        counts = np.bincount(states, minlength=self.m)
        squares = np.bincount(states, (errors - alpha[states]) ** 2, self.m)
        variances = (self.nu * scale**2 + squares) / rng.chisquare(self.nu + counts)
        precisions = counts / variances + (self.mean_sd * scale) ** -2
        centres = np.bincount(states, errors, self.m) / (variances * precisions)
        return centres + rng.standard_normal(self.m) / np.sqrt(precisions), np.sqrt(variances)

    def _trade_with_intercept(
        self,
        coef: Array,
        alpha: Array,
        scale: float,
        prior: RegressionPrior,
        rng: np.random.Generator,
    ) -> tuple[Array, Array]:
        """Move every alpha one way and the intercept the other, which the likelihood cannot see."""
        if prior.constant is None or not coef[prior.constant != 0].all():
            return coef, alpha
        shift = rng.normal(-alpha.mean(), self.mean_sd * scale / math.sqrt(self.m))
        pair = np.array([coef, coef - shift * prior.constant])
        now, then = prior.coef.log_density(pair, np.full(2, scale))
        return (pair[1], alpha + shift) if then + rng.exponential() > now else (coef, alpha)

    def _move_scale(
        self,
        coef: Array,
        alpha: Array,
        sd: Array,
        scale: float,
        prior: RegressionPrior,
        rng: np.random.Generator,
    ) -> float:
        """Move h with each h h[j] held, which the likelihood cannot see either."""
        if (precision := prior.precision) is None:
            return scale
        count, squares = prior.coef.about_sigma(coef)

        def log_density(offsets: Array) -> Array:
            trials = scale * np.exp(offsets)
            logs = precision.log_density(trials) + self._log_normals_prior(alpha, sd, trials)
            return logs + (1 - count) * offsets - squares / (2 * trials**2)

        return scale * math.exp(grid_step(log_density, 30 * (precision.nu + self.m * self.nu), rng))

    def _paths(self, batch: Parameters, first: Array, uniforms: Array) -> tuple[Array, Array]:
        """The means and standard deviations along one path of states for each draw."""
        from posteriors.models.regression.kernels import continue_states

        paths = np.repeat(first[:, None], uniforms.shape[1], axis=1)
        continue_states(np.ascontiguousarray(self.transitions(batch).cumsum(2)), uniforms, paths)
        mean, sd = (np.take_along_axis(batch[n], paths, 1) for n in ("state_mean", "state_sd"))
        return mean, sd

    def simulate(
        self, batch: Parameters, steps: int, memory: Memory, rng: np.random.Generator
    ) -> Array:
        ahead = batch["state_probability"].T if memory is None else memory
        uniforms = rng.random((ahead.shape[1], steps))
        first = (ahead.cumsum(axis=0)[:-1] < uniforms[:, 0]).sum(axis=0)
        return rng.normal(*self._paths(batch, first, uniforms))

    def conditional(self, batch: Parameters, location: Array) -> Conditional:
        def by_state(name: str) -> Array:
            values = np.ascontiguousarray(np.moveaxis(batch[name], -1, 0))
            return values[..., None] if values.ndim <= location.ndim else values

        parts = ConditionalNormal(location + by_state("state_mean"), by_state("state_sd"))
        return ConditionalMixture(by_state("state_probability"), parts)

    def total(
        self, batch: Parameters, location: Array, memory: Memory, rng: np.random.Generator
    ) -> Conditional:
        """Normal given a path of states. One path starts from each state, with its exact weight."""
        means, sds = np.empty((2, self.m, len(location)))
        for state in range(self.m):
            mean, sd = self._paths(batch, np.full(len(location), state), rng.random(location.shape))
            means[state], sds[state] = (location + mean).sum(axis=1), np.linalg.norm(sd, axis=1)
        weights = batch["state_probability"].T if memory is None else memory
        return ConditionalMixture(weights, ConditionalNormal(means, sds))


def _alpha(values: Parameters) -> Array:
    """The states' means as the prior sees them, for a point or a batch."""
    level = np.einsum("...j,...j", values["state_probability"], values["state_mean"])
    return values["state_mean"] + (values["common_mean"] - level)[..., None]
