"""Independent jobs run through joblib, here or on a Dask cluster, and a progress bar."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any, Self

import numpy as np

from posteriors.arrays import Seed
from posteriors.errors import InputError

_CLIENT: ContextVar[Any] = ContextVar("client", default=None)
_WORTH_PROCESSES = 6.0  # seconds of work left; a new process spends a few on its imports


class Progress:
    """A bar on standard error that appears only once the work has lasted `delay` seconds.

    Threads may share it. A copy sent to another process is silent. ``TQDM_DISABLE=1`` in the
    environment turns every bar off.

    >>> with Progress(2000, "Sampling") as progress:
    ...     progress.advance(500)
    >>> progress.done
    500
    """

    delay = 2.0

    def __init__(self, total: int, description: str = "Sampling") -> None:
        self.total = total
        self.done = 0
        self._description = description
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self._bar: Any = None

    def advance(self, count: int = 1) -> None:
        """Record `count` more units of work."""
        with self._lock:
            self.done += count
            if self._bar is not None:
                self._bar.update(count)
            elif self.done < self.total and time.monotonic() - self._started > self.delay:
                from tqdm import tqdm

                self._bar = tqdm(
                    desc=self._description,
                    total=self.total,
                    initial=self.done,
                    leave=False,
                    mininterval=0.5,
                    bar_format="{l_bar}{bar}| {remaining} left",
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Progress, (0,)


@contextmanager
def cluster(scheduler: Any) -> Iterator[None]:
    """Within this block, chains, replications and backtest windows run on a Dask cluster.

    `scheduler` is its address, such as ``"tcp://127.0.0.1:8786"``, or a Dask client or cluster
    object. None changes nothing. Results are the same as on this machine.
    """
    if scheduler is None:
        yield
        return
    if not find_spec("distributed"):
        raise InputError("a cluster needs Dask; run: pip install 'bayesdecide[dask]'")
    from posteriors.dask_backend import connected

    with connected(scheduler) as client:
        token = _CLIENT.set(client)
        try:
            yield
        finally:
            _CLIENT.reset(token)


def run_jobs[Item, Result](
    job: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int | None = None,
    progress: Progress | None = None,
    *,
    processes: bool = False,
) -> list[Result]:
    """Apply `job` to each item, on `n_jobs` local cores (all by default) or within `cluster`.

    Threads suit compiled loops that release the interpreter's lock. Other work should ask for
    `processes`, which by default start only if the first items show that it will last. A failure
    is raised, with a note of which job it was. Jobs may advance `progress` as they go. Where they
    do not, or run in other processes, it moves on as each one finishes.
    """
    if n_jobs is not None and not (isinstance(n_jobs, int | np.integer) and n_jobs):
        raise InputError(f"n_jobs must be a number of cores, or -1 for all, got {n_jobs!r}")

    def numbered(position: int, item: Item, count: int = len(items)) -> Result:
        try:
            return job(item)
        except Exception as error:
            error.add_note(f"This was job {position + 1:,} of {count:,}.")
            raise

    results = []
    for result in _finishing(numbered, items, n_jobs, processes):
        results.append(result)
        if progress is not None:
            progress.advance(max(progress.total * len(results) // len(items) - progress.done, 0))
    return results


def _finishing[Item, Result](
    job: Callable[[int, Item], Result], items: Sequence[Item], n_jobs: int | None, processes: bool
) -> Iterator[Result]:
    client, waiting = _CLIENT.get(), list(enumerate(items))[::-1]
    alone = n_jobs == 1 or (len(items) == 1 and client is None)
    trying = processes and n_jobs is None and client is None
    while waiting and (alone or trying):
        started = time.perf_counter()
        yield job(*waiting.pop())
        left = (time.perf_counter() - started) * len(waiting)
        # The first job also pays for imports, so it says little unless it is long.
        first = len(waiting) == len(items) - 1
        trying = left < _WORTH_PROCESSES * (len(waiting) if first else 1) or len(waiting) == 1
    if not waiting:
        return
    from joblib import Parallel, delayed

    options: dict[str, Any] = {"prefer": "processes" if processes else "threads"}
    if client is not None:
        from posteriors.dask_backend import DaskBackend

        options = {"backend": DaskBackend(client), "pre_dispatch": "all"}
    pool = Parallel(n_jobs or -1, return_as="generator", **options)
    yield from pool(delayed(job)(*each) for each in reversed(waiting))


def run_seeded[Result](
    job: Callable[[np.random.Generator], Result],
    count: int,
    rng: Seed,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """`run_jobs` on `count` independent random streams, so the workers do not change results."""
    return run_jobs(job, np.random.default_rng(rng).spawn(count), n_jobs, progress)
