"""Coefficients that may be exactly zero (Geweke 2005, 5.3.2)."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, logsumexp

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import InputError, listing, match_name
from posteriors.linalg import column_lengths, upper_root
from posteriors.models.regression.coefficients.smoothness import plain_columns
from posteriors.models.regression.linear import LinearPosterior
from posteriors.priors import (
    Coefficients,
    Covariates,
    CrossProducts,
    NormalCoefficients,
    ScaledChiSquare,
    Selection,
)
from posteriors.priors.blocks import LinearChain
from posteriors.priors.coefficients import by_term
from posteriors.priors.layered import as_names
from posteriors.truncated import draw_truncated

if TYPE_CHECKING:
    from posteriors.models.regression.model import Regression

_EXPECTED_TERMS, _MOST_ENUMERATED = 10, 12
_LOG_ROOT_TAU = math.log(2 * math.pi) / 2


def select(stated: Selection, base: NormalCoefficients, model: Regression) -> Selected:
    """The block for this model."""
    terms, constant = model.terms, _intercept(model.covariates)
    candidates = plain_columns(model.design.curves, len(terms))
    if constant is not None:
        candidates &= constant == 0
    chance, sign = _inclusion(stated, terms, candidates), np.zeros(len(terms))
    for side, names in ((1, stated.positive), (-1, stated.negative)):
        at = [terms.index(match_name(name, terms, "term")) for name in as_names(names)]
        if sign[at].any():
            raise InputError("a term cannot be both positive and negative; list it once")
        sign[at] = side
    own = (chance < 1) | (sign != 0)
    if not base.proper or not own.any():
        raise InputError("Selection needs a term that may be left out, and a proper base prior")
    tied, sd = _split(base, own) if stated.base else _default_split(base, own, model)
    mean = base.mean if stated.base else base.mean * (chance == 1)
    return Selected(terms, mean, tied, own, sd, chance[own], sign[own])


def _intercept(covariates: Covariates) -> Array | None:
    """The coefficients that give a constant, unless that takes a column for every row."""
    if (constant := covariates.constant) is None:
        return None
    used = np.abs(constant) * column_lengths(covariates.root) > 1e-6
    return constant * used if used.sum() < covariates.size else None


def _inclusion(stated: Selection, terms: tuple[str, ...], candidates: Array) -> Array:
    given = stated.inclusion
    usual = min(0.5, _EXPECTED_TERMS / max(candidates.sum(), 1))
    if isinstance(given, Mapping | pd.Series):
        given = {...: usual} | dict(given)
    chance = by_term("inclusion", usual if given is None else given, terms)
    if chance.ndim != 1 or not ((chance > 0) & (chance <= 1)).all():
        raise InputError(
            f"inclusion must be above 0 and at most 1, got {stated.inclusion}; to rule a term out, "
            "leave it out of the formula"
        )
    return np.where(candidates, chance, 1.0)


def _split(base: NormalCoefficients, own: Array) -> tuple[Array, Array]:
    """The root of the other terms' prior given those that have their `own`, and the sd of those."""
    order, count = np.argsort(own, kind="stable"), np.count_nonzero(~own)
    root = upper_root(base.root[:, order])
    if (
        linked := np.abs(np.triu(root[count:, count:], 1)) > 1e-8 * np.abs(root.diagonal()[count:])
    ).any():
        names = np.array(base.terms)[own][linked.any(axis=0) | linked.any(axis=1)]
        raise InputError(
            f"Selection needs a base prior under which {listing(names)} are independent, such as "
            "Normal(0, sd=...) or the default"
        )
    return root[:count, order.argsort()], 1 / np.abs(root.diagonal()[count:])


def _default_split(base: NormalCoefficients, own: Array, model: Regression) -> tuple[Array, Array]:
    """Covariates count as centred, so the intercept need not move when one comes or goes."""
    covariates, change = model.covariates, np.eye(len(own))[~own]
    root = covariates.root[:, own]
    constant = _intercept(covariates)
    if constant is not None and not own[constant != 0].any():
        ones = covariates.root @ constant
        means = ones @ root / covariates.size
        change[:, own], root = (
            np.outer(constant[~own], means),
            root - np.outer(ones, means),
        )
    lengths = np.maximum(
        np.linalg.norm(root, axis=0), 1e-8 * column_lengths(covariates.root[:, own])
    )
    sd = model.scales.spread * math.sqrt(covariates.size) / lengths
    return upper_root(base.root[:, ~own]) @ change, sd


@dataclass(frozen=True, eq=False)
class Selected(Coefficients):
    """The terms marked as having their `own` prior are independent, and the rest normal given them.

    Attributes
    ----------
    tied
        ``tied @ (coef - mean)`` is standard normal; it has a row for each of the other terms.
    sd, chance, sign
        For each term with its own prior: the normal's spread, the probability of being in, and the
        sign to which it is confined, or 0.
    """

    terms: tuple[str, ...]
    mean: Array
    tied: Array
    own: Array
    sd: Array
    chance: Array
    sign: Array

    has_density = False

    @cached_property
    def _log_heights(self) -> Array:
        """The log density at its mean of each term that is in, times its chance of that."""
        share = np.where(self.sign == 0, 0, log_ndtr(self.sign * self.mean[self.own] / self.sd))
        return np.log(self.chance / self.sd) - _LOG_ROOT_TAU - share

    @cached_property
    def _log_misses(self) -> Array:
        with np.errstate(divide="ignore"):
            return np.log1p(-self.chance)

    def log_density(self, coef: Array, sigma: Array) -> Array:
        z, slopes = (coef - self.mean) @ self.tied.T, coef[:, self.own]
        slab = self._log_heights - ((slopes - self.mean[self.own]) / self.sd) ** 2 / 2
        logs = np.where(slopes == 0, self._log_misses, slab)
        logs[slopes * self.sign < 0] = -np.inf
        constant = np.linalg.slogdet(self.tied[:, ~self.own])[1] - len(self.tied) * _LOG_ROOT_TAU
        return logs.sum(axis=1) + constant - np.vecdot(z, z) / 2

    def simulate(self, sigma: Array, rng: np.random.Generator) -> Array:
        mean, shape = self.mean[self.own], (len(sigma), len(self.sd))
        low = np.where(self.sign > 0, -mean / self.sd, -np.inf) + np.zeros(shape)
        high = np.where(self.sign < 0, -mean / self.sd, np.inf)
        slopes = (mean + self.sd * draw_truncated(low, high, rng)) * (
            rng.random(shape) < self.chance
        )
        z = (
            rng.standard_normal((len(sigma), len(self.tied)))
            - (slopes - mean) @ self.tied[:, self.own].T
        )
        coef = np.empty((len(sigma), len(self.terms)))
        coef[:, self.own] = slopes + 0.0
        coef[:, ~self.own] = self.mean[~self.own] + z @ np.linalg.inv(self.tied[:, ~self.own]).T
        return coef

    def start(self, guess: Array) -> Array:
        """Only the terms that must be in, which is safe however many columns there are."""
        start = guess.copy()
        start[self.own] = (self.chance == 1) * self.sign * self.sd / 100 + 0.0
        return start

    def derived(self, coef: Array) -> dict[str, Array]:
        return {"included": (coef != 0).astype(np.int8)}

    @cached_property
    def _kernel(self) -> tuple[Array, ...]:
        """This prior as `toggle_terms` takes it."""
        precision, gains = self.tied.T @ self.tied, np.full(len(self.terms), np.inf)
        precision[self.own, self.own] += self.sd**-2
        gains[self.own] = self._log_heights - self._log_misses + _LOG_ROOT_TAU
        gains[self.own] -= (self.mean[self.own] / self.sd) ** 2 / 2
        signs = np.zeros(len(self.terms))
        signs[self.own] = self.sign
        return precision, precision @ self.mean, gains, signs, np.argsort(signs != 0, kind="stable")

    def sweeps(
        self,
        rows: Array,
        gram: Array,
        squares: float,
        chi2: Array,
        point: Parameters,
        rng: np.random.Generator,
    ) -> Parameters:
        """A sweep for each of `chi2`, after which sigma^2 is the sum of squares over that.

        `rows` is [X y] with `gram` its cross-products, and `squares` is added to their errors'.
        """
        from posteriors.models.regression.coefficients.kernels import toggle_terms

        out = np.empty((len(chi2) + 1, len(self.terms) + 1))
        out[0, :-1], out[0, -1] = point["coef"], point["sigma"]
        toggle_terms(*self._kernel, np.ascontiguousarray(rows.T), gram, squares, chi2, out, rng)
        return {"coef": out[1:, :-1], "sigma": out[1:, -1]}

    def draw(
        self, data: CrossProducts, current: Array, sigma: float, rng: np.random.Generator
    ) -> Array:
        point, rows = {"coef": current, "sigma": np.array(1.0)}, data.rows
        return self.sweeps(rows, rows.T @ rows, 1.0, np.ones(1), point, rng)["coef"][0]

    def linear_chain(self, root: Array, size: int, precision: ScaledChiSquare) -> LinearChain:
        return _Toggling(self, root, root.T @ root, size, precision)

    def exact_log_evidence(
        self, root: Array, size: int, precision: ScaledChiSquare
    ) -> float | None:
        """The sum over every model, if they are few and no sign is imposed."""
        if len(self.sd) > _MOST_ENUMERATED or self.sign.any():
            return None
        rows = np.vstack([self.tied, np.eye(len(self.terms))[self.own] / self.sd[:, None]])
        logs = []
        for chosen in map(np.array, product([False, True], repeat=len(self.sd))):
            kept, inside = np.append(np.ones(len(self.tied), bool), chosen), ~self.own
            inside[self.own] = chosen
            own = rows[np.ix_(kept, inside)]
            prior = NormalCoefficients(
                (*np.array(self.terms)[inside],), np.linalg.solve(own, rows[kept] @ self.mean), own
            )
            posterior = LinearPosterior(
                upper_root(root[:, [*inside, True]]), size, prior, precision
            )
            chances = np.where(chosen, np.log(self.chance), self._log_misses)
            logs.append(posterior.log_marginal_likelihood() + chances.sum())
        return float(logsumexp(logs))

    def __repr__(self) -> str:
        signs = np.array(["negative", "either", "positive"])[self.sign.astype(int) + 1]
        columns = {
            "inclusion": self.chance,
            "mean": self.mean[self.own],
            "sd": self.sd,
            "sign": signs,
        }
        table = pd.DataFrame(columns, np.array(self.terms)[self.own])
        rest = listing(np.array(self.terms)[~self.own])
        text = f"zero, or else normal\n{table.to_string(float_format='%.4g', max_rows=20)}"
        return text + f"\nalways in, and normal: {rest}" * bool(rest)


@dataclass(frozen=True, eq=False)
class _Toggling(LinearChain):
    """The block's sweeps, with sigma drawn between them in the same compiled loop."""

    block: Selected
    root: Array
    gram: Array
    size: int
    precision: ScaledChiSquare

    def run(self, point: Parameters | None, draws: int, rng: np.random.Generator) -> Parameters:
        count, s2 = self.precision.nu + self.size, float(self.precision.s2)
        if point is None:
            coef = self.block.start(self.block.mean)
            errors = self.root @ np.append(coef, -1)
            point = {"coef": coef, "sigma": np.sqrt((s2 + errors @ errors) / count)}
        return self.block.sweeps(self.root, self.gram, s2, rng.chisquare(count, draws), point, rng)
