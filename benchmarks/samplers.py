"""Effective draws a second for the regressions, beside their fastest peers.

python -m benchmarks.samplers [--fresh] [JOB ...]

A score is the smallest bulk effective sample size over the processor time taken, with set-up and
warm-up but not compiling. The peers' results are kept in the temporary folder; --fresh reruns them.
The last column is the largest gap between the two sides' coefficient means, in standard errors.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table, run_peer, use_one_thread
from benchmarks.sampler_jobs import COEF_SD, JOBS, NU, S2, Job

PEERS = Path(__file__).parent / "peers"
CACHE = Path(tempfile.gettempdir()) / "bayesdecide-peers"
FIRST_FIT = """
import sys, numpy, posteriors
table = numpy.loadtxt(sys.argv[1], delimiter=",")
posteriors.Probit(table[:, 0], table[:, 1:]).sample(rng=1)
"""


def describe(chains: np.ndarray, seconds: float) -> dict:
    """The score of draws laid out as (chain, draw, element), and each element's mean and NSE."""
    import arviz

    sizes = np.array([arviz.ess(each) for each in np.moveaxis(chains, 2, 0)])
    flat = chains.reshape(-1, len(sizes))
    nse = flat.std(axis=0) / np.sqrt(sizes)
    return {"score": sizes.min() / seconds, "mean": [*flat.mean(axis=0)], "nse": [*nse]}


def ours(job: Job, y: np.ndarray, x: np.ndarray) -> dict:
    """The run with the middle score of three seeds."""
    job.model(y[:80], x[:80, :2]).sample(10, 1, rng=0)  # compile

    def run(seed: int) -> dict:
        started = time.process_time()
        fit = job.model(y, x).sample(job.draws // 4, 4, rng=seed, n_jobs=1)
        seconds = time.process_time() - started
        return describe(fit.draws.values.reshape(4, job.draws // 4, -1), seconds)

    return sorted(map(run, range(3)), key=lambda result: result["score"])[1]


def theirs(peer: str, job: Job, y: np.ndarray, x: np.ndarray, fresh: bool) -> dict | None:
    script = PEERS / ("nuts.py" if peer in ("numpyro", "nutpie") else "gibbs.R")
    settings = job.draws, COEF_SD, S2, NU
    return peer_result(script, peer, job.kind, np.column_stack([y, x]), settings, fresh)


def peer_result(
    script: Path, peer: str, kind: str, table: np.ndarray, settings: tuple, fresh: bool
) -> dict | None:
    """A peer's result, or None if its interpreter is not set. The first setting is the draws."""
    key = hashlib.sha256(repr((peer, kind, settings)).encode() + table.tobytes())
    key.update(script.read_bytes())
    saved = CACHE / f"{peer}-{key.hexdigest()[:16]}.json"
    if saved.exists() and not fresh:
        return json.loads(saved.read_text())
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "data.csv"), Path(folder, "draws.bin")
        np.savetxt(source, table, "%.17g", ",")
        variable = "PEER_PYTHON" if script.suffix == ".py" else "PEER_RSCRIPT"
        timing = run_peer(variable, script, peer, kind, source, out, *settings)
        if timing is None:
            return None
        result = timing | describe(np.fromfile(out).reshape(1, settings[0], -1), timing["seconds"])
    CACHE.mkdir(exist_ok=True)
    saved.write_text(json.dumps(result))
    return result


def largest_gap(job: Job, columns: int, one: dict, other: dict) -> str:
    """Blank where the sides define the intercept, or state the prior, differently."""
    if job.kind in ("mixture", "markov") or "BoomSpikeSlab" in job.peers:
        return ""
    gaps = np.subtract(one["mean"][:columns], other["mean"][:columns])
    return f"{max(abs(gaps) / np.hypot(one['nse'][:columns], other['nse'][:columns])):.1f}"


def shown(peer: str, result: dict) -> str:
    compiling = f" (after {result['compiling']:.0f} s compiling)" if result["compiling"] else ""
    return f"{peer} {result['score']:,.0f}{compiling}"


def row(name: str, fresh: bool) -> list[str]:
    job = JOBS[name]
    try:
        y, x = job.data()
    except FileNotFoundError:
        return [name, "", "its data are not in ../shared", "", "", "", ""]
    mine = ours(job, y, x)
    head = [f"{name}, {len(x):,} x {x.shape[1]}", f"{job.draws:,}", f"{mine['score']:,.0f}"]
    found = {peer: r for peer in job.peers if (r := theirs(peer, job, y, x, fresh))}
    if not found:
        return [*head, "not found", "", f"{job.target}x", ""]
    ranked = sorted(found, key=lambda peer: -found[peer]["score"])
    scores = ", ".join(shown(peer, found[peer]) for peer in ranked)
    ratio = mine["score"] / found[ranked[0]]["score"]
    gaps = ", ".join(largest_gap(job, x.shape[1], mine, found[peer]) for peer in ranked)
    return [*head, scores, f"{ratio:.1f}x", f"{job.target}x", gaps]


def cold_seconds(*command: object) -> float:
    """The processor time of a new process that finds nothing compiled."""
    with tempfile.TemporaryDirectory() as folder:
        caches = {"NUMBA_CACHE_DIR": folder, "PYTENSOR_FLAGS": f"base_compiledir={folder}"}
        before = sum(os.times()[2:4])
        subprocess.run(
            [*map(str, command)], env=os.environ | caches, check=True, capture_output=True
        )
        return sum(os.times()[2:4]) - before


def first_fit() -> list[str]:
    job = JOBS["probit"]
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "data.csv"), Path(folder, "draws.bin")
        np.savetxt(source, np.column_stack(job.data()), "%.17g", ",")
        mine = cold_seconds(sys.executable, "-c", FIRST_FIT, source)
        head = ["first-fit of a probit, seconds", f"{job.draws:,}", f"{mine:.1f}"]
        if not (python := os.environ.get("PEER_PYTHON")):
            return [*head, "not found", "", "2x", ""]
        settings = job.draws, COEF_SD, S2, NU
        peer = cold_seconds(python, PEERS / "nuts.py", "nutpie", job.kind, source, out, *settings)
    return [*head, f"nutpie {peer:.1f}", f"{peer / mine:.1f}x", "2x", ""]


def main(words: list[str]) -> None:
    fresh, known = "--fresh" in words, [*JOBS, "first-fit"]
    names = [word for word in words if word != "--fresh"] or known
    if unknown := set(names) - set(known):
        sys.exit(f"there is no job {min(unknown)}; choose from {', '.join(known)}")
    rows = (row(name, fresh) if name in JOBS else first_fit() for name in names)
    print_table(["Job", "Draws", "Ours", "Peers", "Ratio", "Target", "Gap"], rows)


if __name__ == "__main__":
    use_one_thread()
    main(sys.argv[1:])
