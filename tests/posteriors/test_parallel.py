import pickle

from posteriors.parallel import Progress, run_seeded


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
