"""The class-size study against values found by quadrature."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from case_studies.class_size.setting import SHIPPED, Setting, read_districts
from decision.cli import main

AVERAGE_SCORE = {
    "weak": [14.7643, 17.0483, 19.0606],
    "original": [14.8093, 17.1003, 19.1188],
    "strong": [15.0332, 17.3588, 19.4078],
}


def run(*words):
    return CliRunner().invoke(main, ["study", "class-size", *map(str, words)])


@pytest.fixture(scope="module")
def found():
    result = run("--json", "--draws", 8000)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_ratios_and_evidence_match_quadrature(found):
    assert found["log_marginal_likelihood"]["original"] == pytest.approx(-805.81894, abs=1e-5)
    table = pd.DataFrame(found["average_score"])
    for prior, truth in AVERAGE_SCORE.items():
        own = table[table["prior"] == prior]
        assert np.all(abs(own["action"] - truth) < 4 * own["nse"] + 5e-5)
    *inside, bound = (row for row in found["threshold"] if row["prior"] == "original")
    for row, truth in zip(inside, [16.3618, 17.9796, 19.5857], strict=True):
        assert abs(row["action"] - truth) < 4 * row["nse"] + 5e-5
    assert (bound["c/d"], bound["action"]) == (30, 27)
    assert "upper bound" in bound["note"]
    assert "causal" in found["recommendation"]


def test_reweighting_recovers_the_other_priors(found):
    for name, factor in (("original", 2.6514), ("strong", 0.0555)):
        row = found["reweighting"][f"{name}, reweighted"]
        assert abs(row["action"] - AVERAGE_SCORE[name][1]) < 4 * row["nse"]
        assert abs(row["log_bayes_factor"] - factor) < 4 * row["log_bayes_factor_nse"] + 1e-4


def test_bounds_match_those_from_a_long_gibbs_run(found):
    table = pd.DataFrame(found["bounds"])
    known = {"lower": [14.085, 15.545, 16.689], "upper": [15.661, 19.241, 23.058]}
    for end, values in known.items():
        assert np.all(abs(table[end] - values) < 4 * table[f"{end}_nse"])


def test_the_models_have_the_books_odds_and_income_matters(found):
    odds = np.exp(
        np.array([-805.6166, -807.7776, -806.2772, -807.0044, -808.2665, -811.1137]) + 805.8189
    )
    models = pd.DataFrame(found["models"]).T["probability"].drop("pooled")
    expected = {
        "linear": 1,
        "interaction": odds[0],
        "quadratic": odds[1],
        "smooth": odds[2:].mean(),
    }
    assert (models / models["linear"]).to_dict() == pytest.approx(expected, rel=1e-3)
    low, median, high = (row["points"] for row in found["averaged"].values())
    assert low < median < high and f"{high:g} in a rich" in found["recommendation"]


def test_implied_cost_ratios_make_the_actual_ratio_best(found):
    districts = read_districts(SHIPPED)
    setting = Setting(districts, 1, 1, 1, None, 8000, 1)
    fit, row = setting.fits["original"], found["districts"]["Abington"]
    assert setting.average_score_action(fit, row["implied_point"]).action == pytest.approx(19)
    best = setting.threshold_action(fit, districts.loc[["Abington"]], row["implied_bonus"])
    assert best.action == pytest.approx(19)


def test_own_file_in_other_units_gives_the_same_ratio(tmp_path):
    districts = pd.read_csv(SHIPPED).drop(columns=["district", "municipality"])
    districts["score4"] /= 100
    districts.rename(columns=str.upper).to_csv(tmp_path / "own.csv", sep=";", index=False)
    result = run("--data", tmp_path / "own.csv", "--point-value", 50_000, "--draws", 8000, "--json")
    own = json.loads(result.stdout)["decision"]
    assert abs(own["action"] - 17.1003) < 4 * own["nse"] < 0.2


def test_empty_cells_are_named(tmp_path):
    districts = pd.read_csv(SHIPPED)
    districts.loc[3, "lunch"] = np.nan
    districts.to_csv(tmp_path / "own.csv", index=False)
    result = run("--data", tmp_path / "own.csv")
    assert result.exit_code == 1
    assert "1 in lunch" in result.stderr
