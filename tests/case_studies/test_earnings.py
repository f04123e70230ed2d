"""The earnings study, on a sample whose errors are known and on the shipped survey."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from case_studies.earnings import command
from case_studies.earnings.setting import FORMULA, SHIPPED, read_people
from case_studies.earnings.statistics import Statistics, inequality
from posteriors import Regression

# Log earnings are 10 plus these errors, whatever a person's age and education.
SHARES, MEANS, SDS = np.array([0.2, 0.8]), np.array([-1.6, 0.4]), np.array([0.6, 0.3])


def people(size=800):
    rng = np.random.default_rng(1)
    state = (np.arange(size) >= SHARES[0] * size).astype(int)
    earnings = np.exp(10 + rng.normal(MEANS[state], SDS[state]))
    ages, years = rng.integers(25, 66, size), rng.integers(8, 19, size)
    return pd.DataFrame({"Earnings": earnings, "Age": ages, "Education": years})


def run(table, folder, *words):
    table.to_csv(folder / "people.csv", sep=";", index=False)
    return CliRunner().invoke(command, ["--data", *map(str, (folder / "people.csv", *words))])


def test_the_study_finds_the_mixture_and_what_the_floor_costs(tmp_path):
    result = run(
        people(), tmp_path, "--draws", 1200, "--floor", 12_000, "--json", "--out", tmp_path
    )
    assert result.exit_code == 0, result.output
    found = json.loads(result.stdout)
    assert found["model"] in ("two normals", "three normals")
    assert found["posterior_check"]["skewness"]["normal"] == 0
    assert 0.02 < found["posterior_check"]["skewness"][found["model"]] < 0.98
    z = (np.log(12_000) - 10 - MEANS) / SDS
    short = 12_000 * stats.norm.cdf(z) - np.exp(10 + MEANS + SDS**2 / 2) * stats.norm.cdf(z - SDS)
    budget = found["budget"][found["model"]]
    # The sample of 800 leaves the cost uncertain by about 7%.
    assert budget["cost"] == pytest.approx(1000 * SHARES @ short, rel=0.15)
    assert budget["budget"] > budget["cost"]
    assert found["budget"]["normal"]["regret"] > 4 * found["budget"]["normal"]["regret_nse"]
    assert len(list(tmp_path.glob("*.png"))) == 4


@given(st.lists(st.floats(0.01, 1e6), min_size=10, max_size=40))
def test_the_gini_coefficient_is_half_the_relative_mean_difference(earnings):
    x = np.array(earnings)
    found = inequality(x)
    assert found["Gini"] == pytest.approx(abs(x - x[:, None]).mean() / (2 * x.mean()), abs=1e-12)
    assert found["share below half the median"] == np.mean(x < np.median(x) / 2)


def test_the_survey_s_statistics_match_the_reference(shared):
    survey = pd.read_csv(shared / "data" / "cps1988.csv")
    everyone = read_people(SHIPPED, (18, 70))
    np.testing.assert_allclose(everyone["earnings"], 52 * survey["wage"], atol=0.01)
    white = everyone[(survey["ethnicity"] == "cauc") & everyone["age"].between(25, 65)]
    model = Regression(FORMULA, white)
    found = list(Statistics(white, model.x)(model.observed_data()).values())
    reference = [0.292, 0.305, 0.333, -0.220, 0.310, -0.697, 4.909, 0.278, 0.117, 0.215]
    np.testing.assert_allclose(found, reference, atol=0.0006)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(Earnings=table.Earnings * (table.index > 2)), "3 row(s)"),
        (lambda table: table.assign(Education=99), "codes for a missing answer"),
        (lambda table: table.assign(Age=table.Age.where(table.index > 0)), "1 in age"),
        (lambda table: table.assign(Education="college"), "must hold numbers"),
        (lambda table: table.head(20), "needs 50 people"),
    ],
)
def test_unusable_files_are_refused(tmp_path, change, message):
    assert message in str(run(change(people(100)), tmp_path).exception)
