"""Settings and fixtures shared by the tests, the doctests and the manual's examples."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

# The tests already run one process to a core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data that is kept beside the repository, where there is one."""
    folder = Path(__file__).resolve().parent.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference files in ../shared are not present")
    return folder
