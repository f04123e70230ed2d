"""A quick run of the calibration study's actions. The long one is in benchmarks/."""

import pytest

from benchmarks.calibration.coverage import Coverage, measure
from benchmarks.calibration.problems import scalar_actions, vector_actions


def small(cases):
    """Each problem at 4,000 draws, under its three samplers."""
    problems = {}
    for case in cases:
        if case.setting.endswith(" 4,000") and "0.99" not in case.problem:
            problems.setdefault(case.problem, []).append(case)
    return problems.values()


@pytest.mark.parametrize(
    ("topic", "repeats"), [(scalar_actions, 25), (vector_actions, 6)], ids=["scalar", "vector"]
)
def test_intervals_cover(topic, repeats):
    found = []
    for cases in small(topic.CASES):
        own = [measure(case, repeats) for case in cases]
        assert pooled(own).within(cases[0].band, errors=4), cases[0].problem
        found += own
    assert pooled(found).within((0.94, 0.96), errors=3)
    assert pooled(found).marked < 0.01


def pooled(found):
    covered, marked = (sum(getattr(c, name) for c in found) for name in ("covered", "marked"))
    return Coverage(covered / len(found), marked / len(found), sum(c.repeats for c in found))


def test_a_far_quantile_of_short_chains_covers_when_it_is_not_marked():
    wanted = "Lin-lin at 0.99", "AR(0.9), 4,000"
    (case,) = (case for case in scalar_actions.CASES if case[:2] == wanted)
    found = measure(case, 2000, seed=1)
    kept = Coverage(found.covered, 0, round(found.repeats * (1 - found.marked)))
    assert kept.within(case.band, errors=3)
