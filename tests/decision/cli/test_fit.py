import json
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from decision.cli import main
from posteriors import read_draws
from posteriors.models import regression as r
from posteriors.priors import ScaledChiSquare, Zellner

X, NOISE = np.random.default_rng(0).normal(size=(2, 40)).round(3)
FRAME = pd.DataFrame({"x": X, "y": (X + NOISE).round(3), "cap": 9.0, "remark": "1,5"})
FRAME = FRAME.assign(
    hours=FRAME.y.clip(0),
    works=np.where(FRAME.y > 0, "Yes", "No"),
    grade=np.array(["low", "mid", "high"])[np.digitize(FRAME.y, [-1, 1])],
    low=np.floor(FRAME.y),
    high=np.floor(FRAME.y) + 1,
    gappy=FRAME.y.where(FRAME.index != 3),
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("data.csv", index=False)
    return lambda line: CliRunner().invoke(main, shlex.split(line))


@pytest.mark.parametrize(
    ("words", "model"),
    [
        (
            "'y ~ X' --coef-prior 'zellner(-1, sd=2)' --precision-prior 'chi2(s2=3/225, nu=1)'",
            r.Regression("y ~ x", FRAME, Zellner(-1, sd=2), ScaledChiSquare(s2=3 / 225, nu=1)),
        ),
        ("'y ~ x' --errors 't(4)'", r.Regression("y ~ x", FRAME, errors=r.StudentT(4))),
        ("'y ~ x' --errors ar", r.Regression("y ~ x", FRAME, errors=r.Autoregressive())),
        ("'y ~ 1' --errors 'markov(2)'", r.Regression("y ~ 1", FRAME, errors=r.MarkovMixture())),
        ("'works ~ x' --model probit", r.Probit("works ~ x", FRAME)),
        ("'hours ~ x' --model 'tobit(lower=0, upper=cap)'", r.Tobit("hours ~ x", FRAME)),
        (
            "'grade ~ x' --model 'ordered(low, mid, high)'",
            r.OrderedProbit("grade ~ x", FRAME, levels=["low", "mid", "high"]),
        ),
        (
            "'low + high ~ x' --model bracketed",
            r.Regression("low + high ~ x", FRAME, observed=r.Bracketed()),
        ),
    ],
)
def test_the_command_saves_the_librarys_draws(run, words, model):
    result = run(f"fit data.csv {words} --draws 50 --seed 1 --out draws.csv")
    assert result.exit_code == 0, result.output
    assert "Prior on coef" in result.output
    expected = model.sample(50, rng=1).draws.values
    np.testing.assert_allclose(read_draws("draws.csv").values, expected, rtol=1e-4, atol=1e-6)


def test_json_holds_the_imputed_outcomes(run):
    result = json.loads(run("fit data.csv 'gappy ~ x' --missing predict --json").output)
    assert list(result["summary"]) == ["coef[Intercept]", "coef[x]", "sigma"]
    assert len(result["imputed"]) == 1


def test_compare_gives_least_squares(run):
    terms = json.loads(run("compare data.csv 'y ~ x' --json").output)["terms"]
    assert terms["x"]["classical"] == pytest.approx(np.polyfit(FRAME.x, FRAME.y, 1)[0])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("'gappy ~ x'", "--missing drop"),
        ("'y ~ xx'", "nearest are x"),
        ("'y ~ print(x)'", "more than a formula may do"),
        ("'y ~ x' --errors student", "choose from normal, t"),
        ("'y ~ x' --errors 't(nu=3)'", "wrong arguments"),
        ("'y ~ x' --model 'tobit(0)'", "beyond its limits"),
        ("'y ~ x' --coef-prior 'normal(0, sd=wide)'", "must be numbers"),
        ("'y ~ x' --out data.csv", "would replace the data"),
        ("'y ~ x' --out draws.doc", "cannot tell a format"),
    ],
)
def test_mistakes_get_one_line(run, words, message):
    result = run(f"fit data.csv {words}")
    assert result.exit_code and message in result.output
