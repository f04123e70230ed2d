import pytest

from benchmarks.small_models import LIBRARY
from posteriors import joint_distribution_test


@pytest.mark.parametrize("name", LIBRARY)
def test_the_simulator_agrees_with_its_model(name):
    test = joint_distribution_test(LIBRARY[name](), 60, 4, rng=1)
    assert test.passed, test
