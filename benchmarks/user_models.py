"""Users' models beside emcee, on the same Python density: python -m benchmarks.user_models [JOB].

emcee is given the free coordinates and a start in the posterior's bulk, and is scored with the
better of its stretch and differential evolution moves. We start from nothing.
"""

import sys
import time
from functools import partial
from pathlib import Path

import arviz
import emcee
import numpy as np

from benchmarks import reference_models
from benchmarks.harness import print_table, use_one_thread
from posteriors import Model
from posteriors.supports import Transform

SHARED = Path(__file__).resolve().parents[2] / "shared"
JOBS = {
    "eight-schools": reference_models.eight_schools,
    "eight-schools-centred": partial(reference_models.eight_schools, centred=True),
    "kidiq": reference_models.kidiq,
    "hmm": reference_models.hmm,
}
WALKERS, STEPS, BURN = 32, 2500, 250


def _least_ess(chains: np.ndarray) -> float:
    return min(float(arviz.ess(chains[..., each])) for each in range(chains.shape[-1]))


def _emcee_rate(parts: dict, starts: np.ndarray, moves: object) -> float:
    """Only the user's functions and emcee's own work are timed, not the change of variables."""
    transform = Transform(parts["parameters"])
    prior, likelihood = parts["log_prior"], parts["log_likelihood"]
    untimed = 0.0

    def density(free: np.ndarray) -> np.ndarray:
        nonlocal untimed
        begun = time.process_time()
        batch, log_jacobian = transform.constrain(free)
        points = [dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True)]
        untimed += time.process_time() - begun
        return log_jacobian + [prior(point) + likelihood(point) for point in points]

    sampler = emcee.EnsembleSampler(WALKERS, transform.size, density, moves=moves, vectorize=True)
    state = emcee.State(starts, random_state=np.random.RandomState(1).get_state())
    begun = time.process_time()
    sampler.run_mcmc(state, STEPS)
    seconds = time.process_time() - begun - untimed
    return _least_ess(sampler.get_chain(discard=BURN).swapaxes(0, 1)) / seconds


def _row(job: str) -> tuple[str, ...]:
    model = Model(**(parts := JOBS[job](SHARED)))
    model.sample(draws=10, rng=0)  # imports
    begun = time.process_time()
    draws = model.sample(draws=5000, rng=1).draws
    seconds = time.process_time() - begun
    free = Transform(model.supports()).unconstrain({name: draws[name].values for name in draws})
    ours = _least_ess(free.reshape(draws.n_chains, draws.n_draws, -1)) / seconds
    starts = free[:: len(free) // WALKERS][:WALKERS]
    peer = max(_emcee_rate(parts, starts, moves) for moves in (None, emcee.moves.DEMove()))
    return job, f"{ours:,.0f}", f"emcee {peer:,.0f}", f"{ours / peer:.1f}x", "2x"


if __name__ == "__main__":
    use_one_thread()
    header = ("Job", "Effective draws a second", "Peer", "Ratio", "Target")
    print_table(header, map(_row, sys.argv[1:] or JOBS))
