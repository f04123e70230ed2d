"""A system's whole prior, with its restrictions and the defaults that are scaled to the data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from posteriors.arrays import Array
from posteriors.errors import InputError, listing, match_name
from posteriors.linalg import column_lengths, least_squares, null_space, residuals_of, upper_root
from posteriors.models.regression.prior import (
    Scales,
    describe_covariates,
    normal_prior,
    outcome_scales,
)
from posteriors.models.systems.equations import Equations
from posteriors.priors import Covariates, Normal, NormalCoefficients, Wishart
from posteriors.priors.relations import read_relations
from posteriors.supports import Support


class Restricted(Support):
    """Coefficients ``offset + basis @ coef[free]``, which satisfy some linear equations."""

    def __init__(self, terms: tuple[str, ...], statements: str | Iterable[str]) -> None:
        super().__init__(list(terms))
        self.offset, self.basis = np.zeros(len(terms)), np.eye(len(terms))
        self.free = list(range(len(terms)))
        self.texts: list[str] = []
        for relation in read_relations(statements, terms):
            if not relation.equal:
                raise InputError(f"a restriction is an equation, got {relation.text!r}; use =")
            self.texts += [relation.text] * (relation.text not in self.texts)
            self._impose(relation.weights, relation.value)
        if not self.free:
            raise InputError("the restrictions leave no coefficient free; remove some")

    def _impose(self, weights: Array, value: float) -> None:
        """Solve one more equation for one of the coefficients that are still free."""
        slopes, gap = weights @ self.basis, value - weights @ self.offset
        slopes[np.abs(slopes) <= 1e-12 * (np.abs(weights) @ np.abs(self.basis))] = 0
        if slopes.any():
            at = len(slopes) - 1 - int(np.abs(slopes[::-1]).argmax())
            column = self.basis[:, at] / slopes[at]
            self.offset = self.offset + gap * column
            self.basis = np.delete(self.basis - np.outer(column, slopes), at, axis=1)
            del self.free[at]
        elif abs(gap) > 1e-10 * (abs(value) + np.abs(weights) @ np.abs(self.offset)):
            raise InputError(
                f"the restriction {self.texts[-1]!r} contradicts the others, or itself; remove one"
            )

    @property
    def size(self) -> int:
        return len(self.free)

    def constrain(self, free: Array) -> tuple[Array, Array | float]:
        return self.offset + free @ self.basis.T, 0.0

    def unconstrain(self, values: Array) -> Array:
        return values[:, self.free]


@dataclass(frozen=True, eq=False)
class SystemPrior:
    """The prior as resolved.

    Attributes
    ----------
    coef
        The prior before any restrictions.
    free
        That prior given the restrictions, for the coefficients that they leave free.
    defaults
        The parts that were scaled to the training rows.
    """

    coef: NormalCoefficients
    restricted: Restricted
    free: NormalCoefficients
    precision: Wishart
    defaults: tuple[str, ...]

    def __repr__(self) -> str:
        tag = dict.fromkeys(self.defaults, " (default, scaled to the data)")
        s2 = np.asarray(self.precision.s2)
        lines = [f"Prior on coef{tag.get('coef', '')}: {self.coef!r}"]
        lines += [f"given that {text}" for text in self.restricted.texts]
        lines.append(
            f"Prior on the inverse of cov{tag.get('precision', '')}: Wishart, with nu = "
            f"{self.precision.nu:g} and {listing(f'{each:.4g}' for each in s2.diagonal())} on the "
            "diagonal of s2"
        )
        return "\n".join(lines)


def resolve_prior(
    equations: Equations, coef: Any, precision: Wishart | None, restrictions: str | Iterable[str]
) -> SystemPrior:
    """Fix the stated priors for these equations, and fill in the rest."""
    if not isinstance(precision, Wishart | None):
        raise InputError(f"precision_prior must be a priors.Wishart, got {precision!r}")
    names, terms = equations.names, equations.terms
    whole = isinstance(coef, Normal | NormalCoefficients)
    stated = dict.fromkeys(names, None if whole or isinstance(coef, Mapping) else coef)
    if isinstance(coef, Mapping):
        stated |= {match_name(str(name), names, "equation"): each for name, each in coef.items()}
    parts, roots, sigmas, residuals = zip(
        *(_one_equation(equations, at, stated[name]) for at, name in enumerate(names)), strict=True
    )
    root = _block_diagonal(roots)
    if whole:
        covariates = Covariates(terms, root, len(equations.x), None)
        joint = normal_prior(coef, covariates, Scales(0.0, 1.0, None))
    else:
        mean = np.concatenate([part.mean for part in parts])
        joint = NormalCoefficients(terms, mean, _block_diagonal([part.root for part in parts]))
    restricted = Restricted(terms, restrictions)
    free = _given_restrictions(joint, restricted)
    if not free.proper and len(null_space(np.vstack([root @ restricted.basis, free.root]))):
        raise InputError(
            "a flat prior gives no posterior, because an equation has collinear columns or too few "
            "rows; drop columns or use a proper prior, such as the default"
        )
    defaults = ["coef"] * (not whole and None in stated.values())
    if precision is None:
        precision = _default_precision(equations, np.column_stack(residuals), np.array(sigmas))
        defaults.append("precision")
    return SystemPrior(joint, restricted, free, precision.resolve(names), tuple(defaults))


def _one_equation(equations: Equations, at: int, stated: Any) -> tuple[Any, ...]:
    """Its prior, the root of its covariates, and its errors' size and values by least squares."""
    table = np.column_stack([equations.x[:, equations.owner == at], equations.y[:, at]])
    root = upper_root(table)
    covariates = describe_covariates(equations.designs[at].terms, table[:, :-1], root[:-1, :-1])
    scales = outcome_scales(table[:, -1], covariates, root[-1, -1] ** 2)
    residuals = residuals_of(table, least_squares(root[:-1, :-1], root[:-1, -1]))
    return normal_prior(stated, covariates, scales), covariates.root, scales.sigma, residuals


def _block_diagonal(blocks: Any) -> Array:
    out, corner = np.zeros(np.sum([block.shape for block in blocks], axis=0)), (0, 0)
    for block in blocks:
        (top, left), corner = corner, np.add(corner, block.shape)
        out[top : corner[0], left : corner[1]] = block
    return out


def _given_restrictions(prior: NormalCoefficients, restricted: Restricted) -> NormalCoefficients:
    if not restricted.texts:
        return prior
    terms = tuple(prior.terms[at] for at in restricted.free)
    rows = prior.root @ restricted.basis
    if not len(rows):
        return NormalCoefficients(terms, np.zeros(len(terms)), rows)
    mean = least_squares(rows, prior.root @ (prior.mean - restricted.offset))
    if flat := len(null_space(rows)):
        lengths = column_lengths(rows)
        _, values, directions = np.linalg.svd(rows / lengths, full_matrices=False)
        rows = (values[:, None] * directions * lengths)[: len(terms) - flat]
    return NormalCoefficients(terms, mean, rows if flat else upper_root(rows))


def _default_precision(equations: Equations, residuals: Array, sigmas: Array) -> Wishart:
    """Each variance gets a single regression's default prior.

    The correlations in `s2` are those of the residuals, shrunk the more the fewer the rows. Zeros
    there would pull errors that move almost as one apart.
    """
    size, m = residuals.shape
    unit = residuals / column_lengths(residuals)
    if size > m + len(equations.terms) and len(tied := null_space(upper_root(unit))):
        involved = np.array(equations.names)[np.abs(tied).max(axis=0) > 1e-6]
        raise InputError(
            f"the errors of {listing(involved)} are exactly dependent, as when shares add up to "
            "one; leave out one of these equations"
        )
    correlations = unit.T @ unit * max(1 - m / size, 0)
    np.fill_diagonal(correlations, 1)
    names = list(equations.names)
    return Wishart(s2=pd.DataFrame(correlations * np.outer(sigmas, sigmas), names, names), nu=m)
