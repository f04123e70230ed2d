"""joblib's way to a Dask cluster. Dask does all the scheduling, and reruns a lost worker's jobs.

The back end that joblib ships would wait for ever on a job that fails outside its own code, as
when it cannot be unpickled or keeps killing its worker.
"""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker
from joblib import ParallelBackendBase

from posteriors.errors import InputError


@contextmanager
def connected(scheduler: Any) -> Iterator[Client]:
    """A client for a cluster that has a worker. One that is made here is closed afterwards.

    Both waits last as long as Dask's setting ``distributed.comm.timeouts.connect``.
    """
    import dask

    if not isinstance(scheduler, Client) and not (
        scheduler.strip() if isinstance(scheduler, str) else hasattr(scheduler, "scheduler_address")
    ):
        raise InputError(
            "the scheduler must be an address such as 'tcp://127.0.0.1:8786', or a Dask client or "
            f"cluster, got {scheduler!r}"
        )
    with ExitStack() as stack:
        client = scheduler
        try:
            if not isinstance(client, Client):
                client = stack.enter_context(Client(scheduler, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {scheduler} ({error}); check the address, or start "
                "one with 'dask scheduler'"
            ) from error
        try:
            client.wait_for_workers(1, dask.config.get("distributed.comm.timeouts.connect"))
        except TimeoutError as error:
            address = client.scheduler.address
            raise InputError(
                f"the cluster has no workers; start one with 'dask worker {address}'"
            ) from error
        yield client


class DaskBackend(ParallelBackendBase):
    """Hands each of joblib's jobs to a Dask client."""

    supports_retrieve_callback = True

    def __init__(self, client: Client) -> None:
        super().__init__(nesting_level=0)
        self._client = client
        self._futures: list[Any] = []

    def effective_n_jobs(self, n_jobs: int) -> int:
        return 2  # any number but 1, which joblib would run here; the cluster sets the pace

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Any:
        # As bytes, the job needs its modules on the workers alone, and not on the scheduler.
        future = self._client.submit(
            lambda job: pickle.loads(job)(), cloudpickle.dumps(func), pure=False
        )
        future.add_done_callback(callback)
        self._futures.append(future)
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        try:
            return out.result()
        except ModuleNotFoundError as error:
            raise InputError(f"a worker lacks {error.name}; install it on every worker") from error
        except KilledWorker as error:
            raise InputError(
                "one job stopped every worker that tried it; give the workers more memory, or see "
                "their logs"
            ) from error
        except CancelledError as error:
            raise InputError(f"the cluster dropped a job ({error}); check it, and rerun") from error

    def abort_everything(self, ensure_ready: bool = True) -> None:
        if self._client.status == "running":
            self._client.cancel(self._futures)

    def terminate(self) -> None:
        self._futures.clear()
