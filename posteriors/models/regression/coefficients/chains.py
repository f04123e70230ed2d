"""Run the chain that a coefficient block offers for the normal linear model."""

from functools import partial

import numpy as np

from posteriors.complete import Parameters
from posteriors.parallel import Progress, run_seeded
from posteriors.priors.blocks import LinearChain
from posteriors.simulators.target import take

_WARM_UP, _AT_A_TIME = 300, 1000


def run_chains(
    chain: LinearChain, draws: int, chains: int, rng: np.random.Generator, n_jobs: int | None
) -> Parameters:
    """The draws after warm-up, chain after chain."""
    with Progress(draws * chains) as progress:
        runs = run_seeded(partial(_run, chain, draws, progress), chains, rng, n_jobs, progress)
    pieces = [piece for run in runs for piece in run]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _run(
    chain: LinearChain, draws: int, progress: Progress, rng: np.random.Generator
) -> list[Parameters]:
    pieces = [chain.run(None, _WARM_UP, rng)]
    for first in range(0, draws, _AT_A_TIME):
        pieces.append(chain.run(take(pieces[-1], -1), min(_AT_A_TIME, draws - first), rng))
        progress.advance(len(pieces[-1]["sigma"]))
    return pieces[1:]
