"""Decisions beside what a user would otherwise write: ``python -m benchmarks.decisions [JOB ...]``.

The peers are NumPy, SciPy and the installed ArviZ, in the same process.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import arviz as az
import numpy as np
from scipy.optimize import minimize_scalar

from benchmarks.harness import best_time, peak_memory, print_table, use_one_thread
from decision import Interval, LinLin, bayes_action
from posteriors import Draws

type Row = tuple[str, float, str, float, str]
_BOOTSTRAPS, _BOOTSTRAPS_TIMED = 200, 10
_LOSSES: dict[str, Callable[[Any, Any], Any]] = {
    "smooth": lambda a, w: np.exp((a - w) / 4) - (a - w) / 4,
    "kinked": lambda a, w: np.maximum(3 * (w - a), a - w),
    "jumping": lambda a, w: a + 20 * (w > a),
}


def _chains(*shape: int) -> np.ndarray:
    return np.random.default_rng(20).gamma(4, size=(4, shape[0] // 4, *shape[1:]))


def _quantile_with_mcse(chains: np.ndarray) -> None:
    np.quantile(chains, 0.75, axis=(0, 1))
    az.mcse(az.convert_to_dataset(chains), method="quantile", prob=0.75)


def _order(chains: np.ndarray) -> None:
    bayes_action(LinLin(under=3, over=1), Draws.from_chains(chains))


def linlin() -> Iterator[Row]:
    """The lin-lin action with its NSE and risk."""
    for size in (10**6, 10**7):
        chains = _chains(size)
        job, ours = f"Lin-lin, {size:,} draws", best_time(partial(_order, chains))
        pair = best_time(partial(_quantile_with_mcse, chains), 2)
        yield job, ours, "np.quantile and ArviZ mcse", pair, "10"
        yield job, ours, "np.quantile alone", best_time(partial(np.quantile, chains, 0.75)), "0.25"


def plain() -> Iterator[Row]:
    """A loss typed as a function. Ten bootstrap solves are timed, and scaled up to 200."""
    chains = _chains(10**6)
    w, rng = chains.ravel(), np.random.default_rng(1)
    for kind, loss in _LOSSES.items():

        def solve(draws: np.ndarray, loss: Any = loss) -> None:
            minimize_scalar(lambda a: loss(a, draws).mean(), bounds=(0, 30), method="bounded")

        def bootstrap() -> None:
            for _ in range(_BOOTSTRAPS_TIMED):
                solve(rng.choice(w, len(w)))

        ours = best_time(partial(bayes_action, loss, Draws.from_chains(chains), Interval(0, 30)))
        peer = best_time(partial(solve, w), 1)
        peer += best_time(bootstrap, 1) * _BOOTSTRAPS / _BOOTSTRAPS_TIMED
        yield f"Plain {kind} loss, 1,000,000 draws", ours, "SciPy and 200 bootstraps", peer, "100"


def many() -> Iterator[Row]:
    """One lin-lin action for each of 1,000 products."""
    chains = _chains(40_000, 1000)
    ours = best_time(partial(_order, chains), 3)
    peer = best_time(partial(_quantile_with_mcse, chains), 1)
    yield "1,000 actions, 40,000 draws each", ours, "np.quantile and ArviZ mcse", peer, "10"


def summary() -> Iterator[Row]:
    """The table of means, quantiles and diagnostics."""
    chains = _chains(40_000, 1000)
    ours = best_time(Draws.from_chains(chains).summary, 2)
    peer = best_time(lambda: az.summary(az.convert_to_dataset(chains)), 1)
    yield "summary(), 4 x 10,000 x 1,000", ours, f"ArviZ {az.__version__}", peer, "5"


def _memory() -> Iterator[tuple[str, str]]:
    draws = Draws.from_chains(_chains(10**7))
    for name, loss in {"built-in lin-lin": LinLin(under=3, over=1), **_LOSSES}.items():
        peak = peak_memory(partial(bayes_action, loss, draws, Interval(0, 30)))
        yield name, f"{peak / draws.values.nbytes:.2f}"


def main(names: list[str]) -> None:
    """Run the named jobs, or all of them."""
    jobs = [job for job in (linlin, plain, many, summary) if job.__name__ in names or not names]
    rows = (
        (job, f"{ours:.3g} s", peer, f"{theirs:.3g} s", f"{theirs / ours:.3g}", target)
        for run in jobs
        for job, ours, peer, theirs, target in run()
    )
    print_table(["Job", "Ours", "Peer", "Peer's time", "Ratio", "Target"], rows)
    if "memory" in names or not names:
        print()
        print_table(["Loss, 10,000,000 draws", "Working memory over the draws' size"], _memory())


if __name__ == "__main__":
    use_one_thread()
    main(sys.argv[1:])
