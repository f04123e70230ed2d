"""Evidence beside MCMCpack, and the memory that checks need: python -m benchmarks.evidence [JOB].

Each side's NSE is the standard deviation of its answers over repeated runs, sampling included. The
time to a given NSE is scaled from that by the square-root law.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import peak_memory, print_table, run_peer, use_one_thread
from case_studies.earnings.setting import FORMULA, SHIPPED, read_people
from case_studies.earnings.statistics import Statistics
from posteriors import Probit, Regression, StudentT, posterior_check, priors

MROZ = Path(__file__).resolve().parents[2] / "shared" / "data" / "mroz.csv"
REPEATS, GOAL = 40, 0.005


def _probit() -> tuple[str, ...]:
    women = pd.read_csv(MROZ).eval("nwifeinc = (fincome - wage * hours) / 1000")
    terms = "nwifeinc + education + experience + I(experience**2) + age + youngkids + oldkids"

    def evidence(seed: int) -> float:
        model = Probit(f"participation ~ {terms}", women, priors.Normal(0, sd=1))
        return model.sample(draws=1000, rng=seed, n_jobs=1).log_marginal_likelihood().value

    def describe(values: list[float], seconds: float) -> tuple[float, str]:
        needed = seconds * np.var(values, ddof=1) / GOAL**2
        return needed, f"{needed:.2g} s (mean {np.mean(values):.3f})"

    evidence(REPEATS)  # imports and compiling
    begun = time.process_time()
    values = [evidence(seed) for seed in range(REPEATS)]
    ours, text = describe(values, (time.process_time() - begun) / REPEATS)
    job = f"Mroz probit, log evidence to an NSE of {GOAL}"
    peer = run_peer("PEER_RSCRIPT", Path(__file__).with_suffix(".R"), MROZ, REPEATS)
    if peer is None:
        return job, text, "not found", "", "2x"
    theirs, their_text = describe(peer["values"], peer["seconds"])
    return job, text, f"MCMCpack {their_text}", f"{theirs / ours:.0f}x", "2x"


def _checks() -> tuple[str, ...]:
    people = read_people(SHIPPED, (18, 70))
    fit = Regression(FORMULA, people, errors=StudentT()).sample(draws=250, rng=1)
    statistics = Statistics(people, fit.model.x)
    peak = peak_memory(lambda: posterior_check(fit, statistics, rng=1).table)
    whole = 8 * 1000 * len(people)
    return (
        f"Predictive check, {len(people):,} rows x 1,000 draws, peak memory",
        f"{peak / 1e6:.1f} MB",
        f"one draws-by-rows array {whole / 1e6:.0f} MB",
        f"{whole / peak:.0f}x",
        "no such array",
    )


JOBS = {"probit": _probit, "checks": _checks}

if __name__ == "__main__":
    use_one_thread()
    rows = (JOBS[job]() for job in sys.argv[1:] or JOBS)
    print_table(("Job", "Ours", "Peer", "Ratio", "Target"), rows)
