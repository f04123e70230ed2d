"""The smoothness prior, with a known roughness or a prior over it (Geweke 2005, 5.4.1)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.draws import Variable
from posteriors.linalg import upper_root
from posteriors.models.design.curves import SmoothTerm
from posteriors.models.regression.linear import LinearPosterior
from posteriors.models.regression.prior import Scales, normal_prior, outcome_scales
from posteriors.priors import (
    Coefficients,
    Covariates,
    CrossProducts,
    NormalCoefficients,
    ScaledChiSquare,
)
from posteriors.priors.blocks import LinearChain

# By default a curve's typical distance from its line, over the outcome's spread, is half-Cauchy.
_RATIOS = np.exp(np.arange(-6, 8, 0.25))


@dataclass(frozen=True, eq=False, repr=False)
class _SmoothNormal(NormalCoefficients):
    """A normal prior that prints as its parts."""

    text: str = ""

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class _Roughness:
    """The values that a curve's sd may take, and the logs of their prior probabilities."""

    term: SmoothTerm
    sds: Array
    logs: Array

    @classmethod
    def of(cls, term: SmoothTerm, covariates: Covariates, scales: Scales) -> _Roughness:
        if sds := term.curve.sds:
            return cls(term, np.sort(sds), np.full(len(sds), -math.log(len(sds))))
        typical = np.linalg.norm(covariates.root[:, term.columns]) / math.sqrt(covariates.size)
        weights = _RATIOS / (1 + _RATIOS**2)
        return cls(term, _RATIOS * scales.spread / typical, np.log(weights / weights.sum()))

    def log_joint(self, coef: Array) -> Array:
        """The log density of each draw's shapes together with each sd."""
        u = coef[:, self.term.columns]
        logs = self.logs - u.shape[1] * np.log(math.sqrt(2 * math.pi) * self.sds)
        return logs - np.outer(np.vecdot(u, u), 0.5 / self.sds**2)

    def draw(self, coef: Array, rng: np.random.Generator) -> Array:
        """The position of an sd, given each draw's shapes."""
        logs = self.log_joint(coef)
        return (logs + rng.gumbel(size=logs.shape)).argmax(axis=1)

    def __repr__(self) -> str:
        stated = " or ".join(f"{sd:g}" for sd in self.term.curve.sds)
        scale = f"half-Cauchy with scale {self.sds[0] / _RATIOS[0]:.4g}, on a grid"
        knots = len(self.term.curve.knots)
        return f"smooth({self.term.name}): {knots} knots; sd {stated or scale}"


def smoothness_prior(
    stated: Any, curves: Sequence[SmoothTerm], covariates: Covariates, scales: Scales
) -> Coefficients:
    """The `stated` prior applies to the other terms, as if the curves were their straight lines."""
    plain = plain_columns(curves, len(covariates.terms))
    own = _some(covariates, plain)
    parts = tuple(_Roughness.of(term, covariates, scales) for term in curves)
    block = UnknownRoughness(covariates.terms, normal_prior(stated, own, scales), plain, parts)
    return block if any(len(part.sds) > 1 for part in parts) else block.given([0] * len(parts))


def smooth_scales(
    y: Array, curves: Sequence[SmoothTerm], covariates: Covariates, root: Array
) -> Scales:
    """The outcome's scales from a fit of only the smoother shapes: all may leave no residual."""
    kept = plain_columns(curves, len(covariates.terms), covariates.size // (4 * len(curves)))
    return outcome_scales(
        y, _some(covariates, kept), upper_root(root[:, [*kept, True]])[-1, -1] ** 2
    )


def _some(covariates: Covariates, kept: Array) -> Covariates:
    return Covariates(
        tuple(np.array(covariates.terms)[kept].tolist()),
        upper_root(covariates.root[:, kept]),
        covariates.size,
        None if covariates.constant is None else covariates.constant[kept],
    )


def plain_columns(curves: Sequence[SmoothTerm], count: int, shapes: int = 0) -> Array:
    """Which of `count` columns are not in a curve's basis, or are among its first `shapes`."""
    plain = np.ones(count, bool)
    for term in curves:
        plain[term.columns][shapes:] = False
    return plain


@dataclass(frozen=True, eq=False)
class UnknownRoughness(Coefficients):
    """A normal prior on the `plain` columns, and for each curve a mixture over its sd."""

    terms: tuple[str, ...]
    lines: NormalCoefficients
    plain: Array
    parts: tuple[_Roughness, ...]

    near_normal = False

    def given(self, choices: Sequence[int]) -> NormalCoefficients:
        """The normal prior for one sd of each curve, by position."""
        weights, mean = np.zeros((2, len(self.terms)))
        for part, choice in zip(self.parts, choices, strict=True):
            weights[part.term.columns] = 1 / part.sds[choice]
        root = np.zeros((len(self.lines.root), len(self.terms)))
        root[:, self.plain], mean[self.plain] = self.lines.root, self.lines.mean
        return _SmoothNormal(
            self.terms, mean, np.vstack([root, np.diag(weights)[~self.plain]]), text=self._text
        )

    @cached_property
    def _text(self) -> str:
        return "\n".join(map(repr, (self.lines, *self.parts)))

    @property
    def pinned(self) -> Array:
        return self.given([len(part.sds) // 2 for part in self.parts]).root

    def _weigh(self, data: CrossProducts, choices: Array) -> tuple[float, CrossProducts]:
        """The log posterior of these choices with the coefficients integrated out, and theirs."""
        prior = self.given(choices.tolist())
        rows = np.column_stack([prior.root, prior.root @ prior.mean])
        root = upper_root(np.vstack([data.rows, rows]))
        score = -np.log(np.abs(root.diagonal()[:-1])).sum() - root[-1, -1] ** 2 / 2
        for part, choice in zip(self.parts, choices, strict=True):
            score += part.logs[choice] - (len(part.term.curve.knots) - 2) * np.log(part.sds[choice])
        return score, CrossProducts(root[:-1])

    def draw(
        self, data: CrossProducts, current: Array, sigma: float, rng: np.random.Generator
    ) -> Array:
        """The shapes would pin each sd, so it takes a Metropolis step with them integrated out."""
        choices = np.array([part.draw(current[None], rng)[0] for part in self.parts])
        score, kernel = self._weigh(data, choices)
        for at, part in enumerate(self.parts):
            moved = choices.copy()
            moved[at] += rng.choice([-1, 1]) * rng.integers(1, len(part.sds) // 6 + 2)
            if 0 <= moved[at] < len(part.sds):
                other = self._weigh(data, moved)
                if other[0] + rng.exponential() > score:
                    choices, (score, kernel) = moved, other
        return kernel.draw(rng)

    def log_density(self, coef: Array, sigma: Array) -> Array:
        shapes = sum(logsumexp(part.log_joint(coef), axis=1) for part in self.parts)
        return self.lines.log_density(coef[:, self.plain], sigma) + shapes

    def simulate(self, sigma: Array, rng: np.random.Generator) -> Array:
        coef = rng.standard_normal((len(sigma), len(self.terms)))
        coef[:, self.plain] = self.lines.simulate(sigma, rng)
        for part in self.parts:
            coef[:, part.term.columns] *= rng.choice(part.sds, (len(sigma), 1), p=np.exp(part.logs))
        return coef

    def start(self, guess: Array) -> Array:
        """Least squares is wild in the roughest shapes, so begin from a smooth curve."""
        start = guess.copy()
        for part in self.parts:
            start[part.term.columns] = np.median(part.sds)
        return start

    def hyperparameters(self, coef: Array, rng: np.random.Generator) -> dict[str, Variable]:
        sds = np.column_stack([part.sds[part.draw(coef, rng)] for part in self.parts])
        return {"smooth_sd": Variable.of(sds, [[part.term.name for part in self.parts]])}

    def moments(self) -> tuple[Array, Array]:
        mean, sd = np.zeros(len(self.terms)), np.full(len(self.terms), np.nan)
        mean[self.plain], sd[self.plain] = self.lines.moments()
        return mean, sd

    def linear_chain(self, root: Array, size: int, precision: ScaledChiSquare) -> _Mixture | None:
        shape = [len(part.sds) for part in self.parts]
        if math.prod(shape) > 2 * len(_RATIOS):
            return None
        grid = list(np.ndindex(*shape))
        posteriors = [LinearPosterior(root, size, self.given(at), precision) for at in grid]
        logs = [sum(part.logs[i] for part, i in zip(self.parts, at, strict=True)) for at in grid]
        return _Mixture(
            posteriors,
            np.add(logs, [each.log_marginal_likelihood() for each in posteriors]),
            len(self.terms),
        )

    def exact_log_evidence(
        self, root: Array, size: int, precision: ScaledChiSquare
    ) -> float | None:
        mixture = self.linear_chain(root, size, precision)
        return None if mixture is None else float(logsumexp(mixture.logs))

    def __repr__(self) -> str:
        return self._text


@dataclass(frozen=True, eq=False)
class _Mixture(LinearChain):
    """The exact posterior: one linear model for each sd, weighted by the exponents of `logs`."""

    posteriors: list[LinearPosterior]
    logs: Array
    count: int

    def run(self, point: Parameters | None, draws: int, rng: np.random.Generator) -> Parameters:
        choices = rng.choice(len(self.logs), draws, p=softmax(self.logs))
        out = np.empty((self.count + 1, draws))
        for choice, times in zip(*np.unique(choices, return_counts=True), strict=True):
            self.posteriors[choice].fill(block := np.empty((len(out), times)), rng)
            out[:, choices == choice] = block
        return {"coef": out[:-1].T, "sigma": out[-1]}
