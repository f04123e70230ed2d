import os
import pickle

import pytest

from posteriors import InputError
from posteriors.parallel import Progress, run_jobs, run_seeded


def test_results_do_not_depend_on_the_workers():
    one, two = (run_seeded(lambda rng: rng.random(), 5, 7, n_jobs) for n_jobs in (1, 2))
    assert one == two
    assert len(set(one)) == 5


def test_the_bar_shows_only_for_work_that_lasts(capsys, monkeypatch):
    def run():
        with Progress(40) as progress:
            run_seeded(lambda rng: [progress.advance() for _ in range(10)], 4, 1, 2, progress)
        assert progress.done == 40
        return capsys.readouterr()

    assert run() == ("", "")
    monkeypatch.setattr(Progress, "delay", 0)
    shown = run()
    assert shown.out == ""
    assert "Sampling" in shown.err


def test_jobs_that_cannot_report_count_when_they_finish(capsys, monkeypatch):
    monkeypatch.setattr(Progress, "delay", 60)
    with Progress(40) as progress:
        copy = pickle.loads(pickle.dumps(progress))
        seen = run_seeded(lambda rng: copy.advance(10) or progress.done, 4, 1, 1, progress)
    assert seen == [0, 10, 20, 30]


def test_a_failure_is_raised_with_its_number():
    with pytest.raises(ZeroDivisionError) as raised:
        run_jobs(lambda x: 1 / x, [2, 1, 0], 2)
    assert raised.value.__notes__ == ["This was job 3 of 3."]
    with pytest.raises(InputError, match="n_jobs"):
        run_jobs(abs, [1], 0)


def test_short_work_starts_no_processes():
    assert run_jobs(lambda _: os.getpid(), range(5), processes=True) == [os.getpid()] * 5
