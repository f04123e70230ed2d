"""Portfolios beside cvxpy and SLSQP: ``python -m benchmarks.portfolios [cvar utility memory]``.

Our times include the standard errors and the optimality gap. cvxpy takes minutes on the large
problems, so its results are kept in the temporary folder; delete that file to time it again.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np
from joblib import Memory
from scipy.optimize import minimize

from benchmarks.harness import best_time, peak_memory, print_table, use_one_thread
from decision import CVaR, Linear, LogUtility, Simplex, bayes_action
from posteriors.arrays import Array

TAIL = CVaR(Linear(-1), 0.95)
type Row = tuple[str, ...]


def returns(size: int, assets: int) -> Array:
    """Monthly returns with heavy tails, three common factors and risks that differ by asset."""
    rng = np.random.default_rng(assets)
    loadings = rng.normal([[0.02], [0], [0]], 0.01, (3, assets))
    logs = rng.standard_normal((size, assets))
    logs *= rng.uniform(0.03, 0.09, assets)
    logs += rng.standard_normal((size, 3)) @ loadings
    logs *= np.sqrt(6 / rng.chisquare(6, (size, 1)))
    logs += rng.uniform(0.004, 0.007, assets)
    return np.expm1(logs, out=logs)


@Memory(Path(tempfile.gettempdir()) / "bayesdecide-benchmarks", verbose=0).cache
def by_cvxpy(job: str, w: Array, version: str) -> tuple[float, Array]:
    """The seconds that plain cvxpy takes, and its weights."""
    started, a, edge = time.perf_counter(), cp.Variable(w.shape[1]), cp.Variable()
    goal = edge + cp.sum(cp.pos(-w @ a - edge)) / (0.05 * len(w))
    if job == "utility":
        goal = -cp.sum(cp.log(1 + w @ a))
    cp.Problem(cp.Minimize(goal), [a >= 0, cp.sum(a) == 1]).solve(cp.CLARABEL)
    return time.perf_counter() - started, a.value


def row(job: str, ours: float, peer: str, theirs: float, target: str, excess: float) -> Row:
    """One line of the table."""
    times = f"{1e3 * ours:.0f} ms", f"{peer} {1e3 * theirs:,.0f} ms", f"{theirs / ours:.1f}x"
    return job, *times, target, f"{excess:.1e}"


def cvar() -> Iterator[Row]:
    """The least CVaR, long only."""
    for size, assets, target in ((10_000, 20, "15x"), (100_000, 50, "50x")):
        w, space = returns(size, assets), Simplex(assets)
        ours = best_time(partial(bayes_action, TAIL, w, space))
        seconds, weights = by_cvxpy("cvar", w, cp.__version__)
        excess = bayes_action(TAIL, w, space).risk - np.sort(-w @ weights)[-size // 20 :].mean()
        yield row(f"Least CVaR, {size:,} x {assets}", ours, "cvxpy", seconds, target, excess)


def utility() -> Iterator[Row]:
    """The greatest expected log utility, long only."""
    w = returns(100_000, 50)

    def loss(a: Array, scale: float = 1) -> tuple[float, Array]:
        wealth = 1 + w @ a
        return -scale * np.log(wealth).mean(), -scale * (1 / wealth) @ w / len(w)

    def slsqp(scale: float) -> Array:
        total = {"type": "eq", "fun": lambda a: a.sum() - 1, "jac": np.ones_like}
        bounds, start = [(0, 1)] * 50, np.full(50, 0.02)
        options = {"jac": True, "bounds": bounds, "constraints": total, "tol": 1e-10 * scale}
        return minimize(loss, start, (scale,), **options).x

    ours = best_time(lambda: bayes_action(LogUtility(), w, Simplex(50)))
    least = -bayes_action(LogUtility(), w, Simplex(50)).risk
    job = "Greatest log utility, 100,000 x 50"
    # A factor of 100 happens to make these returns' Hessian nearly SLSQP's first guess.
    for name, scale in (("SLSQP", 1), ("SLSQP, scaled to suit", 100)):
        seconds = best_time(partial(slsqp, scale))
        yield row(job, ours, name, seconds, "1x", least - loss(slsqp(scale))[0])
    seconds, weights = by_cvxpy("utility", w, cp.__version__)
    yield row(job, ours, "cvxpy", seconds, "", least - loss(weights)[0])


def memory() -> Iterator[Row]:
    """The most memory held, draws included, for a million scenarios."""
    w = returns(1_000_000, 50)
    for name, loss in (("Least CVaR", TAIL), ("Greatest log utility", LogUtility())):
        peak = w.nbytes + peak_memory(partial(bayes_action, loss, w, Simplex(50)))
        seconds = best_time(partial(bayes_action, loss, w, Simplex(50)), 1)
        sizes = f"{peak / 1e6:.0f} MB, {seconds:.1f} s", f"the draws {w.nbytes / 1e6:.0f} MB"
        yield f"{name}, 1,000,000 x 50", *sizes, f"{peak / w.nbytes:.2f}x", "under 3x", ""


if __name__ == "__main__":
    use_one_thread()
    jobs = [job for job in (cvar, utility, memory) if job.__name__ in sys.argv or not sys.argv[1:]]
    header = "Job", "Ours", "Peer", "Ratio", "Target", "Our objective less the peer's"
    print_table(header, (line for job in jobs for line in job()))
