import json

import pytest
from click.testing import CliRunner

from case_studies.classical_vs_bayes import command


@pytest.fixture(scope="module")
def report():
    done = CliRunner().invoke(command, ["--replications", "200", "--json"], catch_exceptions=False)
    return json.loads(done.stdout)


def near(row, rule, exact):
    return abs(row[rule] - exact) < 4 * row[f"{rule}_nse"]


def test_risks_against_their_formulas(report):
    assert near(report["proportion"]["0.5"], "classical", 0.025)
    assert near(report["proportion"]["0.5"], "Bayes", 2.5 / 144)
    assert near(report["means"]["3.0"], "classical", 20)
    weight = 10 / (10 + 0.15**-2)
    assert near(report["bad_prior"]["1.0"], "Bayes", weight**2 / 10 + (1 - weight) ** 2)


def test_each_side_wins_somewhere(report):
    assert all(row["James-Stein"] < row["classical"] for row in report["means"].values())
    small, large = report["regression"]["0.0"], report["regression"]["2.0"]
    assert small["Bayes"] < small["classical"] < large["Bayes"]
    steep = report["probit"]["4.0"]
    assert steep["classical"] is None
    assert steep["classical failures"] > 0 < steep["Bayes"]
    assert "The classical estimate has less risk when the mean is" in report["recommendation"]
