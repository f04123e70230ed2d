"""Geweke's joint distribution test of a posterior simulator (Geweke 2005, 8.1.2)."""

from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
from scipy.special import stdtr

from posteriors.arrays import Array, Seed
from posteriors.complete import CompleteModel, Parameters
from posteriors.draws.variable import Axes
from posteriors.errors import InputError, listing, require_probability
from posteriors.parallel import Progress, run_seeded

_FEWEST_CHAINS = 30
_RANKED_AGAINST = 2000
_MOST_FOR_ALL_PAIRS = 12
_DENSITIES = ["log likelihood", "log posterior"]


@dataclass(frozen=True, eq=False)
class JointTest:
    """The outcome of `joint_distribution_test`.

    Attributes
    ----------
    table
        A row for each test function, the most discrepant first: the `difference` between its
        means under the simulator and under the model, with its `nse`, `z` and `p_value`.
    p_value
        For all the test functions together, by Bonferroni's bound.
    unmoved
        Elements that vary in the prior but that the simulator never changed.
    """

    table: pd.DataFrame
    p_value: float
    significance: float
    unmoved: tuple[str, ...]

    @property
    def passed(self) -> bool:
        """Whether the simulator moved every parameter and no discrepancy was significant."""
        return self.p_value >= self.significance and not self.unmoved

    @property
    def z(self) -> pd.Series:
        """The discrepancy of each test function, in standard errors."""
        return self.table["z"]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = [
            f"Joint distribution test {'passed' if self.passed else 'FAILED'}: "
            f"p = {self.p_value:.2g} over {len(self.table)} test functions"
        ]
        if self.unmoved:
            lines.append(f"The simulator never moved {listing(self.unmoved)}.")
        if self.p_value < self.significance:
            lines.append(
                "The prior, the data simulator and the posterior simulator do not describe one "
                "model. Look first at the parameters at the top of the table."
            )
        return "\n".join([*lines, self.table.head(8).to_string(float_format="%.3g")])


def joint_distribution_test(
    model: CompleteModel,
    chains: int = 200,
    steps: int = 10,
    *,
    significance: float = 0.001,
    rng: Seed = None,
    n_jobs: int | None = 1,
) -> JointTest:
    """Test that a model's prior, data simulator and posterior simulator agree.

    Each chain starts from the prior, then simulates data and takes one posterior transition,
    `steps` times over. If all three are right, every point on the way is again a draw from the
    prior. The chains are independent and exact from the start, so the test holds its level
    however slowly they mix. Test functions are ranks, their squares and their products, so the
    prior needs no moments.

    Parameters
    ----------
    model
        Give it few observations and a proper, moderately tight prior: errors then build up over
        the steps.
    chains, steps
        More of either finds smaller errors.
    significance
        The largest chance that a right simulator fails.
    """
    require_probability("significance", significance)
    if chains < _FEWEST_CHAINS or steps < 1:
        raise InputError(
            f"the test needs at least {_FEWEST_CHAINS} chains of 1 step, got {chains} of {steps}"
        )
    generator = np.random.default_rng(rng)
    prior = model.simulate_prior(_RANKED_AGAINST + 4 * chains * steps, generator)
    names = [
        element
        for name, values in prior.items()
        for element in Axes.counting(np.shape(values)[1:]).names(name)
    ]
    scale, reference = np.split(_table(prior, list(prior)), [_RANKED_AGAINST])

    with Progress(chains, "Testing") as progress:
        runs = run_seeded(
            lambda each: _chain(model, steps, each), chains, generator, n_jobs, progress
        )
    paths, densities = (np.array(part) for part in zip(*runs, strict=True))

    path_ranks, prior_ranks = _ranks(paths, scale), _ranks(reference, scale)
    rows = {
        label: _against_prior(path_ranks[..., which].prod(-1), prior_ranks[:, which].prod(-1))
        for label, which in _test_functions(names).items()
    }
    # Given the data, the points before and after a transition are both posterior draws.
    ranks = _ranks(densities, densities.reshape(-1, len(_DENSITIES)))
    changes = (ranks[:, :, 1] - ranks[:, :, 0]).mean(axis=1)
    for label, change in zip(_DENSITIES, changes.T, strict=True):
        rows[label] = change.mean(), change.std(ddof=1) / np.sqrt(chains)

    table = pd.DataFrame(list(rows.values()), index=list(rows), columns=["difference", "nse"])
    table["z"] = table["difference"] / np.maximum(table["nse"], 1e-12)
    table["p_value"] = 2 * stdtr(chains - 2, -table["z"].abs())
    table = table.sort_values("z", key=np.abs, ascending=False)
    stuck = (paths == paths[:, :1]).all(axis=(0, 1)) & (np.ptp(scale, axis=0) > 0)
    overall = min(float(table["p_value"].iloc[0]) * len(table), 1.0)
    return JointTest(table, overall, significance, tuple(np.array(names)[stuck].tolist()))


def _table(batch: Parameters, order: list[str]) -> Array:
    return np.hstack([np.reshape(batch[name], (len(batch[name]), -1)) for name in order])


def _chain(model: CompleteModel, steps: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The points visited, and the densities as (step, before or after, density)."""
    start = model.simulate_prior(1, rng)
    point: Parameters = {name: values[0] for name, values in start.items()}
    path, densities = [_table(start, list(start))[0]], []
    for _ in range(steps):
        given = model.with_data(model.simulate_data(point, rng))
        before = {name: np.array(point[name]) for name in start}  # a transition may work in place
        point = given.transition(point, rng)
        pair = {name: np.stack([before[name], point[name]]) for name in start}
        path.append(_table(pair, list(start))[1])
        likelihood = given.log_likelihood(pair)
        densities.append(np.column_stack([likelihood, likelihood + given.log_prior(pair)]))
        if np.isnan(path[-1]).any() or np.isnan(densities[-1]).any():
            raise InputError(
                f"a transition from {before} to {dict(point)} gave NaN, in the parameters or their "
                "densities; mend the model there, or test it under a tighter prior"
            )
    return np.array(path), np.array(densities)


def _ranks(values: Array, scale: Array) -> Array:
    """Each element's mid-rank in its column of `scale`, from -1 to 1."""
    ranks = np.empty(values.shape)
    for position, column in enumerate(np.sort(scale, axis=0).T):
        each = values[..., position]
        ranks[..., position] = column.searchsorted(each) + column.searchsorted(each, "right")
    return ranks / len(scale) - 1


def _test_functions(names: list[str]) -> dict[str, list[int]]:
    """The elements whose ranks are multiplied to make each test function."""
    positions = range(len(names))
    pairs = combinations(positions, 2) if len(names) <= _MOST_FOR_ALL_PAIRS else pairwise(positions)
    return (
        {name: [i] for i, name in enumerate(names)}
        | {f"spread of {name}": [i, i] for i, name in enumerate(names)}
        | {f"{names[i]} with {names[j]}": [i, j] for i, j in pairs}
    )


def _against_prior(paths: Array, reference: Array) -> tuple[float, float]:
    """How far a function's mean along the chains is from its prior mean, with the NSE.

    The starting values serve as a control variate: a slow chain is in effect compared with its
    own start, and a fast one with the larger sample from the prior.
    """
    start, later = paths[:, 0], paths[:, 1:].mean(axis=1)
    centred = start - start.mean()
    slope = centred @ later / (centred @ centred) if np.ptp(start) else 0.0
    adjusted = later - slope * start
    variance = float(adjusted.var(ddof=2) / len(start))
    variance += float((1 - slope) ** 2 * reference.var() / len(reference))
    return float(adjusted.mean() - (1 - slope) * reference.mean()), np.sqrt(variance)
