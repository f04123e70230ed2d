"""Against real Dask clusters, which these tests start on the loopback interface."""

import os
import socket
import sys
import time
import types

import numpy as np
import pytest
from click.testing import CliRunner

from case_studies.classical_vs_bayes import command
from posteriors import InputError, cluster, gibbs
from posteriors.parallel import run_jobs, run_seeded

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}


def start(workers, **options):
    # With no dashboard, the scheduler still serves health checks; keep those on loopback too.
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(
        n_workers=workers, threads_per_worker=1, scheduler_kwargs=quiet, **LOOPBACK, **options
    )


@pytest.fixture(scope="module")
def address():
    with start(2) as local:
        yield local.scheduler_address


def test_a_worker_that_stops_midway_changes_nothing(address, tmp_path):
    here, stopped = os.getpid(), tmp_path / "stopped"

    def job(rng):
        value = rng.random()
        if os.getpid() != here:
            time.sleep(0.02)
            if value == expected[9] and not stopped.exists():
                stopped.write_text(str(os.getpid()))
                os._exit(1)
        return value, os.getpid()

    expected = run_seeded(lambda rng: rng.random(), 20, 7, n_jobs=1)
    with cluster(address):
        values, workers = zip(*run_seeded(job, 20, 7), strict=True)
    assert list(values) == expected
    assert here not in workers
    assert workers[9] != int(stopped.read_text())


def test_chains_are_the_same_as_on_this_machine(address):
    def sample(n_jobs):
        blocks = {"x": lambda p, rng: rng.normal(p["x"] / 2)}
        return gibbs(blocks, {"x": 0.0}, draws=50, chains=2, rng=1, n_jobs=n_jobs).values

    with distributed.Client(address, set_as_default=False) as client, cluster(client):
        with distributed.get_task_stream(client) as stream:
            there = sample(n_jobs=-1)
        assert len(stream.data) == 2
    np.testing.assert_array_equal(there, sample(n_jobs=1))


def test_failures_come_back(address, monkeypatch):
    module = types.ModuleType("only_here")
    exec("def job(item): return item", vars(module))
    monkeypatch.setitem(sys.modules, "only_here", module)
    with cluster(address):
        with pytest.raises(ZeroDivisionError) as raised:
            run_jobs(lambda x: 1 / x, [1, 0])
        assert "This was job 2 of 2." in raised.value.__notes__
        with pytest.raises(InputError, match="a worker lacks only_here"):
            run_jobs(module.job, [1, 2])


def test_a_cluster_that_cannot_work_is_refused():
    with dask.config.set({"distributed.comm.timeouts.connect": "300ms"}), socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, but not listening
        silent = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler answers"), cluster(silent):
            pass
    with start(0) as empty, distributed.Client(empty, set_as_default=False) as client:
        patience = dask.config.set({"distributed.comm.timeouts.connect": "300ms"})
        with patience, pytest.raises(InputError, match="no workers"), cluster(client):
            pass
    for wrong in ("", 8786):
        with pytest.raises(InputError, match="must be an address"), cluster(wrong):
            pass


def test_a_study_gives_the_same_report_on_a_cluster(address):
    words = ["--case", "bad-prior", "--replications", "100", "--json"]
    here, there = (
        CliRunner().invoke(command, words + more, catch_exceptions=False).stdout
        for more in ([], ["--scheduler", address])
    )
    assert "modest prior" in here
    assert here == there
