import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from decision import CostEffectiveness, evppi
from decision.cli import main

_Z = np.random.default_rng(1).standard_normal((3, 400))
TABLE = pd.DataFrame(
    {
        "Cost_old": 10.0,
        "Cost_<b>new": 110 + 5 * _Z[0],
        "QALY_<b>new": 3 + _Z[1],
        "QALY_old": 1.0,
        "side_effects": _Z[1],
        "other": _Z[2],
        "run": [f"run {number}" for number in range(400)],
    }
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("psa.csv", index=False, sep=";", decimal=",")
    TABLE.assign(Cost_third=1).to_csv("half.csv", index=False)
    return lambda line: CliRunner().invoke(main, ["choose", *line.split()])


def test_costs_and_effects_are_found_and_agree_with_the_library(run):
    found = json.loads(run("psa.csv --price 60 --rank --evppi side*,OTHER --json").stdout)
    best = CostEffectiveness(TABLE.iloc[:, :2], TABLE.iloc[:, 2:4]).choose(60)
    assert found["decision"]["action"] == best.action == "<b>new"
    assert found["decision"]["evpi"]["value"] == pytest.approx(best.evpi.value)
    assert set(found["evppi"]) == {"side_effects", "other", "side*,OTHER"}
    alone = evppi(best, parameters=_Z[1]).value
    assert found["evppi"]["side_effects"]["evppi"] == pytest.approx(alone)


def test_a_payoff_table_with_probabilities(run, tmp_path):
    (tmp_path / "t.csv").write_text("state,p,A,B\nlow,0.2,1,4\nmid,0.5,5,4\nhigh,0.3,9,4\n")
    found = json.loads(run("t.csv --utilities A,B --weight p --exact --rank --json").stdout)
    assert found["decision"]["risk"] == pytest.approx(5.4)
    assert found["evppi"]["state"]["evppi"] == pytest.approx(0.6)


def test_text_plot_and_report(run, tmp_path):
    assert "old is best at first" in run("psa.csv").stdout
    assert "Choose Cost_old." in run("psa.csv --losses cost_* --plot options.svg").stdout
    assert "Learning side_effects" in run("psa.csv --price 60 --rank --report r.html").stdout
    page = (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;new" in page and "<b>new" not in page and page.count("<img") == 2
    assert (tmp_path / "options.svg").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("psa.csv --rank", "give --price"),
        ("psa.csv --losses cost* --price 3", "only one of"),
        ("psa.csv --losses other", "one for each option"),
        ("psa.csv --price 3 --evppi othr", "nearest are other"),
        ("psa.csv --price nan", "price must be"),
        ("half.csv --price 3", "Cost_third may be an option"),
    ],
)
def test_bad_input(run, line, message):
    result = run(line)
    assert result.exit_code and message in result.output
