"""Files of draws, and the command's start-up: ``python -m benchmarks.files [JOB ...]``."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import best_time, peak_memory, print_table, use_one_thread
from posteriors import Draws, read_draws

type Row = tuple[str, str, str, str, str]

SAMPLER = "lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__"


def write_stan(path: Path, n_draws: int, width: int) -> None:
    """One chain with a long vector z, then the scalar demand; and the settings cmdstanpy wants."""
    rng = np.random.default_rng(1)
    vectors = [",".join(map("{:.8g}".format, row)) for row in rng.normal(size=(50, width))]
    with path.open("w") as file:
        file.write(f"# stan_version_major = 2\n# method = sample\n#   num_samples = {n_draws}\n")
        file.write(f"{SAMPLER},{','.join(f'z.{i + 1}' for i in range(width))},demand\n")
        file.write("# Adaptation terminated\n# Step size = 0.5\n")
        file.write("# Diagonal elements of inverse mass matrix:\n# 1\n")
        for i, demand in enumerate(rng.gamma(9, 10, n_draws)):
            file.write(f"-7.1,0.9,0.5,3,7,0,8.2,{vectors[i % 50]},{demand:.8g}\n")
        file.write(
            "# \n#  Elapsed Time: 1 seconds (Warm-up)\n#                1 seconds (Sampling)\n"
        )
        file.write("#                2 seconds (Total)\n# \n")
    engine = {"engine": {"value": "nuts", "nuts": {"max_depth": 10}}}
    run = {"num_samples": n_draws, "num_warmup": 1000, "algorithm": {"value": "hmc", "hmc": engine}}
    config = {f"stan_{part}_version": "2" for part in ("major", "minor", "patch")}
    config |= {"model_name": "wide", "method": {"value": "sample", "sample": run}}
    path.with_suffix(".json").write_text(json.dumps(config))


def through_cmdstanpy(path: Path, variable: str) -> np.ndarray:
    from cmdstanpy import CmdStanMCMC

    return CmdStanMCMC.from_files([path], path.with_suffix(".json")).stan_variable(variable)


def timed(job: str, ours: float, peer: str, theirs: float, target: str) -> Row:
    return job, f"{ours:.3g} s", f"{peer} {theirs:.3g} s", f"{theirs / ours:.1f}x", target


def stan(folder: Path) -> Iterator[Row]:
    path = folder / "wide.csv"
    write_stan(path, 4000, 11_200)
    size = f"{path.stat().st_size / 1e6:.0f} MB of Stan CSV"
    np.testing.assert_array_equal(read_draws(path, "demand"), through_cmdstanpy(path, "demand"))
    for job, variable in ((f"One variable from {size}", "demand"), (f"All {size}", "z")):
        jobs = (
            lambda name=variable: read_draws(path, name),
            lambda name=variable: through_cmdstanpy(path, name),
        )
        ours, theirs = (best_time(each, 2) for each in jobs)
        yield timed(job, ours, "cmdstanpy", theirs, "2x")
        if variable == "demand":
            ours, theirs = (peak_memory(each) / 1e6 for each in jobs)
            peer = f"cmdstanpy {theirs:,.0f} MB"
            yield "Its peak memory", f"{ours:,.0f} MB", peer, f"{theirs / ours:.0f}x", "4x"


def table(folder: Path) -> Iterator[Row]:
    path = folder / "draws.csv"
    draws = Draws.from_chains({"z": np.random.default_rng(1).normal(size=(4, 2500, 200))})
    frame = draws.to_frame()
    theirs = best_time(lambda: frame.to_csv(path, index=False), 2)
    ours = best_time(lambda: draws.save(path), 2)
    yield timed("Save 10,000 x 200 as CSV", ours, "pandas", theirs, "2x")
    for job, name in (("Read it", None), ("Read one element of it", "z[100]")):
        ours = best_time(lambda name=name: read_draws(path, name), 3)
        theirs = best_time(lambda name=name: pd.read_csv(path, usecols=name and [name]), 3)
        yield timed(job, ours, "pandas", theirs, "2x")


def start_up(folder: Path) -> Iterator[Row]:
    path = folder / "small.csv"
    write_stan(path, 1000, 10)

    def seconds(*arguments: str) -> float:
        command = [sys.executable, *arguments]
        return best_time(lambda: subprocess.run(command, check=True, capture_output=True))

    theirs = seconds("-c", "import pandas, scipy.special")
    for kind, loss in (
        ("a built-in loss", ["--var", "demand", "--loss", "linlin(under=3, over=1)"]),
        ("an expression", ["--loss", "a - 4 * min(a, demand)", "--between", "0", "300"]),
    ):
        ours = seconds("-m", "decision", "action", str(path), *loss)
        job = f"New process to first action, {kind}"
        yield timed(job, ours, "importing pandas and scipy.special", theirs, "0.5x")


JOBS = {"start-up": start_up, "stan": stan, "table": table}

if __name__ == "__main__":
    use_one_thread()
    with tempfile.TemporaryDirectory() as scratch:
        rows = (row for name in sys.argv[1:] or JOBS for row in JOBS[name](Path(scratch)))
        print_table(("Job", "Ours", "Peer", "Ratio", "Target"), rows)
