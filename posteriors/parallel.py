"""Independent jobs run through joblib, each with its own random stream."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from posteriors.arrays import Seed

Result = TypeVar("Result")


def run_seeded(
    job: Callable[[np.random.Generator], Result],
    count: int,
    rng: Seed,
    n_jobs: int | None = None,
) -> list[Result]:
    """Run `job` on `count` independent streams. The results do not depend on `n_jobs`.

    Threads are preferred, which suits compiled loops that release the interpreter's lock;
    ``joblib.parallel_config`` chooses another back end.
    """
    streams = np.random.default_rng(rng).spawn(count)
    if n_jobs == 1 or count == 1:
        return [job(stream) for stream in streams]
    from joblib import Parallel, delayed

    return list(Parallel(n_jobs or -1, prefer="threads")(delayed(job)(each) for each in streams))
