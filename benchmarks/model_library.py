"""Effective draws a second for systems, selection, panels, constraints and chains, beside peers.

python -m benchmarks.model_library [--fresh] [JOB ...]

Scores and the cache of peers' results are as in benchmarks.samplers. The last column is the largest
gap between the two sides' means, in standard errors, where both have the same prior.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import print_table, use_one_thread
from benchmarks.sampler_jobs import COEF_SD, NU, S2, SHARED
from benchmarks.samplers import PEERS, describe, peer_result
from posteriors import SUR, CompleteModel, Hierarchical, MarkovChain, Regression
from posteriors.priors import (
    Constrained,
    Dirichlet,
    HalfT,
    Normal,
    ScaledChiSquare,
    Selection,
    Wishart,
)


@dataclass(frozen=True)
class Job:
    """`model` takes the table and `settings`, as the peers' scripts do for this `kind`."""

    kind: str
    table: Callable[[], np.ndarray]
    model: Callable[..., CompleteModel]
    settings: tuple[float, ...]
    peers: tuple[str, ...]
    draws: int = 10_000
    target: float = 2


def system_table() -> np.ndarray:
    """Five outcomes, and then four covariates for each."""
    rng = np.random.default_rng(1)
    x = rng.standard_normal((200, 5, 4))
    x[..., 0] = 1
    errors = 0.7 * rng.standard_normal((200, 5)) + 0.7 * rng.standard_normal((200, 1))
    return np.hstack([x @ [0.5, 1, -1, 0.3] + errors, x.reshape(200, -1)])


def grunfeld_table() -> np.ndarray:
    """The five firms of the textbooks."""
    firms = ["General Motors", "Chrysler", "General Electric", "Westinghouse", "US Steel"]
    wide = pd.read_csv(SHARED / "grunfeld.csv").assign(one=1).pivot(index="year", columns="firm")
    columns = [(name, firm) for firm in firms for name in ("one", "value", "capital")]
    return wide[[("invest", firm) for firm in firms] + columns].to_numpy(float)


def system(table: np.ndarray, m: int, coef_sd: float, s2: float, nu: float) -> SUR:
    equations = dict(enumerate(zip(table[:, :m].T, np.hsplit(table[:, m:], m), strict=True)))
    return SUR(equations, None, Normal(sd=coef_sd), Wishart(s2=s2, nu=nu))


def regression_table(rows: int, columns: int, slopes: np.ndarray) -> np.ndarray:
    """The outcome, an intercept and correlated covariates, of which the first few matter."""
    rng = np.random.default_rng(2)
    x = 0.85 * rng.standard_normal((rows, columns)) + 0.5 * rng.standard_normal((rows, 1))
    y = 1 + x[:, : len(slopes)] @ slopes + rng.standard_normal(rows)
    return np.column_stack([y, np.ones(rows), x])


def selection(table: np.ndarray, inclusion: float) -> Regression:
    return Regression(table[:, 0], table[:, 1:], Selection(inclusion))


def signs(table: np.ndarray, coef_sd: float, s2: float, nu: float) -> Regression:
    prior = Constrained(base=Normal(sd=coef_sd), matrix=np.eye(table.shape[1] - 1), lower=0)
    return Regression(table[:, 0], table[:, 1:], prior, ScaledChiSquare(s2=s2, nu=nu))


def panel_table(spread: float) -> np.ndarray:
    """500 groups of 2 to 18 rows, whose intercepts and slopes differ by about `spread`."""
    rng = np.random.default_rng(3)
    group = np.arange(500).repeat(rng.integers(2, 19, 500))
    (x, z, errors), effects = rng.standard_normal((3, len(group))), rng.standard_normal((2, 500))
    y = 1 + x - z + spread * (effects[0, group] + 0.5 * effects[1, group] * x) + errors
    return np.column_stack([group, y, np.ones(len(y)), x, z])


def panel(table: np.ndarray, coef_sd: float, s2: float, nu: float, scale: float) -> Hierarchical:
    frame = pd.DataFrame(table, columns=["group", "y", "one", "x", "z"])
    priors = Normal(sd=coef_sd), ScaledChiSquare(s2=s2, nu=nu), HalfT(scale=scale)
    return Hierarchical("y ~ x + z + (1 + x | group)", frame, *priors)


def chain_table() -> np.ndarray:
    """2,000 units, each seen six times in five sticky states."""
    rng = np.random.default_rng(4)
    states = rng.integers(5, size=(2000, 6))
    for period in range(1, 6):
        stays = rng.random(2000) < 0.8
        states[stays, period] = states[stays, period - 1]
    return states


def chain(table: np.ndarray) -> MarkovChain:
    return MarkovChain(table, prior=Dirichlet(1), stationary=True)


_PRIORS, _FORMS = (COEF_SD, S2, NU), ("nutpie-centred", "nutpie-non-centred")
JOBS = {
    "sur": Job("sur", system_table, system, (5, COEF_SD, S2, 8), ("bayesm",), 40_000, 5),
    "sur-grunfeld": Job("sur", grunfeld_table, system, (5, 100, 500, 8), ("bayesm",), 40_000),
    "selection": Job(
        "selection",
        partial(regression_table, 500, 100, np.linspace(1, 0.1, 10)),
        selection,
        (0.1,),
        ("BoomSpikeSlab",),
    ),
    "panel": Job("panel", partial(panel_table, 1.0), panel, (*_PRIORS, 1), _FORMS, 4000),
    "panel-alike": Job("panel", partial(panel_table, 0.02), panel, (*_PRIORS, 1), _FORMS[1:], 4000),
    "contradicted-signs": Job(
        "signs",
        partial(regression_table, 500, 9, np.linspace(1, -1, 9)),
        signs,
        _PRIORS,
        ("nutpie",),
    ),
    "stationary-chain": Job("chain", chain_table, chain, (), ("nutpie",)),
}


def ours(job: Job, table: np.ndarray) -> dict:
    """The draws of one seed, over the middle time of three runs."""
    job.model(table, *job.settings).sample(10, 1, rng=0)  # compile
    times = []
    for _ in range(3):
        started = time.process_time()
        fit = job.model(table, *job.settings).sample(job.draws // 4, 4, rng=1, n_jobs=1)
        times.append(time.process_time() - started)
    names = [*fit.model.supports(), *["effect"] * (job.kind == "panel")]
    return describe(fit.draws[names].values.reshape(4, job.draws // 4, -1), sorted(times)[1])


def row(name: str, fresh: bool) -> list[str]:
    job = JOBS[name]
    try:
        table = job.table()
    except FileNotFoundError:
        return [name, "", "its data are not in ../shared", "", "", "", ""]
    mine, found = ours(job, table), {}
    for peer in job.peers:
        script = PEERS / ("library.py" if peer.startswith("nutpie") else "library.R")
        if result := peer_result(script, peer, job.kind, table, (job.draws, *job.settings), fresh):
            found[peer] = result
    head = [name, f"{job.draws:,}", f"{mine['score']:,.0f}"]
    if not found:
        return [*head, "not found", "", f"{job.target}x", ""]
    scores = ", ".join(f"{peer} {result['score']:,.0f}" for peer, result in found.items())
    best = max(found.values(), key=lambda result: result["score"])
    gap = ""
    if job.kind != "selection":
        gaps = np.subtract(mine["mean"], best["mean"]) / np.hypot(mine["nse"], best["nse"])
        gap = f"{abs(gaps).max():.1f} of {len(gaps):,}"
    return [*head, scores, f"{mine['score'] / best['score']:.1f}x", f"{job.target}x", gap]


def main(words: list[str]) -> None:
    names = [word for word in words if word != "--fresh"] or list(JOBS)
    if unknown := set(names) - set(JOBS):
        sys.exit(f"there is no job {min(unknown)}; choose from {', '.join(JOBS)}")
    rows = (row(name, "--fresh" in words) for name in names)
    print_table(["Job", "Draws", "Ours", "Peers", "Ratio", "Target", "Gap"], rows)


if __name__ == "__main__":
    use_one_thread()
    main(sys.argv[1:])
