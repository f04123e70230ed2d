"""Every feature at its usual size and at ten times that: ``python -m benchmarks.features [NAME]``.

Times are processor seconds on one core. A library job's memory is what it adds to the process; it
has run once before, so imports and compiling are left out. A command's figures are those of its
whole process. This needs ``fork``, which Windows lacks.
"""

import contextlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.feature_jobs import COMMANDS, LIBRARY
from benchmarks.harness import print_table, use_one_thread

_UNITS_IN_MB = 2**20 if sys.platform == "darwin" else 2**10
_LEAST_MB = 10  # smaller changes in a process's size are the allocator's noise


class Cost(NamedTuple):
    """What one run took."""

    seconds: float
    megabytes: float


def _forked(job: Callable[[], Any]) -> Any:
    """Run a job in a copy of this process, whose peak memory starts afresh."""
    context = get_context("fork")
    results = context.SimpleQueue()
    process = context.Process(target=lambda: results.put(job()))
    process.start()
    process.join()
    if process.exitcode:
        raise ChildProcessError
    return results.get()


def _call_cost(run: Callable[[Any], Any], given: Any) -> Cost:
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    run(given)
    seconds = time.process_time() - start
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return Cost(seconds, added / _UNITS_IN_MB)


def _command_cost(arguments: str) -> Cost:
    command = [sys.executable, "-m", "decision", *arguments.split()]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(used.ru_utime + used.ru_stime, used.ru_maxrss / _UNITS_IN_MB)


def cost(name: str, scale: int) -> Cost:
    """Measure a job at a multiple of its usual size. It writes to the current folder."""
    if name in COMMANDS:
        size, _, write, arguments = COMMANDS[name]
        _forked(partial(write, size * scale))
        return _forked(partial(_command_cost, arguments.format(size=size * scale)))
    size, _, make, run = LIBRARY[name]
    if scale == 1:
        run(make(size))
    return _forked(partial(_call_cost, run, make(size * scale)))


def row(name: str) -> list[str]:
    """A job's line of the table."""
    size, unit, *_ = COMMANDS.get(name) or LIBRARY[name]
    usual, large = cost(name, 1), cost(name, 10)
    sizes = usual.megabytes, large.megabytes
    least = "at least " * (sizes[0] < _LEAST_MB)
    growth = f"{least}{sizes[1] / max(sizes[0], _LEAST_MB):.1f}" if sizes[1] >= _LEAST_MB else ""
    return [
        name,
        f"{size:,} {unit}",
        *(f"{each.seconds:.3g} s" for each in (usual, large)),
        f"{large.seconds / usual.seconds:.1f}",
        *(f"{mb:.0f} MB" if mb >= _LEAST_MB else f"< {_LEAST_MB} MB" for mb in sizes),
        growth,
    ]


def main(words: list[str]) -> None:
    """Run the jobs whose names hold any of the words, or all of them."""
    # Commands go first, because a new process inherits the peak memory of the one that starts it.
    known = [*COMMANDS, *LIBRARY]
    if unknown := [word for word in words if not any(word in name for name in known)]:
        sys.exit(f"there is no job {unknown[0]}; choose from {', '.join(known)}")
    names = [name for name in known if not words or any(word in name for word in words)]
    os.environ |= {"LOKY_MAX_CPU_COUNT": "1", "TQDM_DISABLE": "1", "MPLBACKEND": "agg"}
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
    header = ["Job", "Usual size", "Time", "At 10x", "Growth", "Memory", "At 10x", "Growth"]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        print_table(header, map(row, names))


if __name__ == "__main__":
    use_one_thread()
    main(sys.argv[1:])
