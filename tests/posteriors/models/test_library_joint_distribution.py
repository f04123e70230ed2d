import pytest

from benchmarks.small_models import LIBRARY
from posteriors import joint_distribution_test

# python -m benchmarks.joint_distribution runs every combination, and at greater length.
NAMES = [name for name in LIBRARY if " errors, " not in name or "normal errors, exact" in name]
NAMES += [
    "thin slab, normal errors, censored",
    "selection with signs, normal errors, binary",
    "smoothness, Student-t errors, exact",
]


@pytest.mark.parametrize("name", NAMES)
def test_the_simulator_agrees_with_its_model(name):
    test = joint_distribution_test(LIBRARY[name](), 40, 4, rng=1)
    assert test.passed, test
