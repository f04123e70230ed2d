"""Timing, peers and tables for the benchmarks."""

import json
import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from typing import Any

# Every side runs on one thread, with the fastest kernels that the processor has.
_ONE_THREAD = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}
_KERNEL_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def use_one_thread() -> None:
    """Restart this command with the benchmark's environment, unless it already has it."""
    wanted = {k: v for k, v in os.environ.items() if k not in _KERNEL_OVERRIDES} | _ONE_THREAD
    if wanted != dict(os.environ):
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], wanted)


def best_time(job: Callable[[], Any], repeats: int = 5) -> float:
    """The shortest wall time of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_memory(job: Callable[[], Any]) -> int:
    """The most bytes that Python and NumPy hold at once for the job."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run_peer(variable: str, *arguments: object) -> Any:
    """Run the interpreter that an environment variable names, and read the JSON it prints last.

    Gives None if the variable, PEER_PYTHON or PEER_RSCRIPT, is not set.
    """
    if not (interpreter := os.environ.get(variable)):
        return None
    command = [interpreter, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
