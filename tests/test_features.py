import inspect
import re

import pytest

import decision
import posteriors
from benchmarks import feature_jobs, features
from decision.cli import main

SOURCE = inspect.getsource(feature_jobs)


def test_every_public_function_is_timed():
    public = {name: getattr(each, name) for each in (decision, posteriors) for name in each.__all__}
    functions = {name for name, each in public.items() if inspect.isfunction(each)}
    assert functions - set(re.findall(r"\b[dp]\.(\w+)", SOURCE)) == {"cluster"}


def test_every_command_is_timed():
    timed = {arguments.split()[0] for *_, arguments in feature_jobs.COMMANDS.values()}
    assert timed == set(main.list_commands(None))


def test_an_unknown_job_is_refused():
    with pytest.raises(SystemExit, match=r"no job nothing; choose from .*tobit"):
        features.main(["nothing"])
