"""Independent jobs run through joblib, each with its own random stream, and a progress bar."""

import threading
import time
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np

from posteriors.arrays import Seed

Result = TypeVar("Result")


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


def run_seeded(
    job: Callable[[np.random.Generator], Result],
    count: int,
    rng: Seed,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """Run `job` on `count` independent streams. The results do not depend on `n_jobs`.

    Threads are preferred, which suits compiled loops that release the interpreter's lock;
    ``joblib.parallel_config`` chooses another back end. Jobs may advance `progress` as they go.
    Where they do not, or run in other processes, it moves on as each one finishes.
    """
    streams = np.random.default_rng(rng).spawn(count)
    finished = map(job, streams)
    if n_jobs != 1 and count != 1:
        from joblib import Parallel, delayed

        pool = Parallel(n_jobs or -1, prefer="threads", return_as="generator")
        finished = pool(delayed(job)(each) for each in streams)
    results = []
    for result in finished:
        results.append(result)
        if progress is not None:
            progress.advance(max(progress.total * len(results) // count - progress.done, 0))
    return results
