"""Put draws from independent runs on common rows."""

import math
from collections.abc import Sequence

import numpy as np

from posteriors.accuracy.sampling import Sampling
from posteriors.arrays import Array
from posteriors.draws.convert import Contents
from posteriors.errors import InputError

_MOST_COMBINATIONS = 10**7


def on_common_rows(members: Sequence[Contents]) -> list[Contents]:
    """The members with one sampling, under which they are independent."""
    samplings = [member.sampling for member in members]
    notes = [note for sampling in samplings for note in sampling.notes]
    simulated = [sampling for sampling in samplings if not sampling.exact]
    if simulated:
        n_chains = math.gcd(*(sampling.n_chains for sampling in simulated))
        n_draws = min(sampling.size for sampling in simulated) // n_chains
        rng = np.random.default_rng(n_draws)
        rows = [
            rng.choice(each.size, n_chains * n_draws, p=each.weights)
            if each.exact
            else _rotated(each, n_chains, n_draws, turn / len(samplings))
            for turn, each in enumerate(samplings)
        ]
        if len({sampling.size for sampling in simulated}) > 1:
            notes.append(f"Longer runs were thinned to the shortest, {n_chains * n_draws:,} draws.")
    else:
        sizes = [sampling.size for sampling in samplings]
        n_chains, n_draws = 1, math.prod(sizes)
        if n_draws > _MOST_COMBINATIONS:
            raise InputError(
                f"these exact distributions have {n_draws:,} combinations, above the limit of "
                f"{_MOST_COMBINATIONS:,}; resample them first"
            )
        rows = list(np.indices(sizes).reshape(len(sizes), -1))
    logs = [
        each.log_weights[taken]
        for each, taken in zip(samplings, rows, strict=True)
        if each.log_weights is not None and not (simulated and each.exact)
    ]
    common = Sampling(
        n_chains,
        n_draws,
        exact=not simulated,
        notes=tuple(dict.fromkeys(notes)),
        doubts=tuple(doubt for sampling in samplings for doubt in sampling.doubts),
    ).weighted(log_weights=sum(logs) if logs else None)
    for each, taken in zip(samplings, rows, strict=True):
        common = each.passed_to(common, taken)
    return [
        Contents({name: v.take(taken) for name, v in each.variables.items()}, common, each.named)
        for each, taken in zip(members, rows, strict=True)
    ]


def _rotated(sampling: Sampling, n_chains: int, n_draws: int, turn: float) -> Array:
    """Evenly spaced rows, with each chain started a fraction `turn` of the way along.

    Rotating separates rows that a shared seed would tie together. A shuffle would too, but would
    hide the autocorrelation that the standard error must see.
    """
    length = sampling.size // n_chains
    within = np.roll(np.arange(n_draws) * length // n_draws, -int(turn * n_draws))
    return (length * np.arange(n_chains)[:, None] + within).ravel()
