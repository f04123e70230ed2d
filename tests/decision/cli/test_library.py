import json
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from decision.cli import main
from posteriors import SUR, FiniteStates, Hierarchical, MarkovChain, Regression, read_draws
from posteriors.priors import Constrained, Dirichlet, HalfT, Normal, Selection, Wishart

X, Z, A, B = np.random.default_rng(0).normal(size=(4, 24)).round(3)
FRAME = pd.DataFrame({"x": X, "z": Z, "a": A, "b": B, "se": 0.5, "id": list("uvw") * 8})
FRAME = FRAME.assign(
    year=np.arange(24) // 3, job=np.where(A > 0, "in", "out"), later=np.where(B > 0, "in", "out")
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
            """'a ~ x; b ~ x + z' --model "sur(restrictions='a:x = b:x')" """
            "--precision-prior 'wishart(s2=2, nu=3)'",
            lambda: SUR(
                "a ~ x; b ~ x + z", FRAME, None, Wishart(s2=2, nu=3), restrictions="a:x = b:x"
            ),
        ),
        (
            "'a ~ x' --model 'sur(by=id, period=year)'",
            lambda: SUR("a ~ x", FRAME, by="id", period="year"),
        ),
        (
            "'a ~ x + (1 | ID)' --model 'hierarchical(se=se, sd_prior=halft(scale=2))'",
            lambda: Hierarchical("a ~ x + (1 | id)", FRAME, sd_prior=HalfT(scale=2), se="se"),
        ),
        ("job --model 'states(concentration=3)'", lambda: FiniteStates("job", FRAME, Dirichlet(3))),
        (
            "job --model 'chain(unit=id, period=year)'",
            lambda: MarkovChain("job", FRAME, unit="id", period="year"),
        ),
        ("'job + later' --model chain", lambda: MarkovChain(FRAME[["job", "later"]])),
        (
            """'a ~ x + z' --coef-prior "constrained('x >= z', normal(0, sd=2))" """,
            lambda: Regression("a ~ x + z", FRAME, Constrained("x >= z", Normal(0, sd=2))),
        ),
        (
            """'a ~ x + z' --coef-prior "selection(0.3, positive='x; z')" """,
            lambda: Regression("a ~ x + z", FRAME, Selection(0.3, positive=["x", "z"])),
        ),
        ("'a ~ smooth(x, sd=1, knots=5)'", lambda: Regression("a ~ smooth(x, 1, 5)", FRAME)),
    ],
)
def test_the_command_fits_what_the_library_does(run, words, model):
    result = run(f"fit data.csv {words} --draws 50 --seed 1 --out draws.csv --json")
    assert result.exit_code == 0, result.output
    assert json.loads(result.stdout)["draws_per_chain"] == 50
    expected = model().sample(50, rng=1).draws.values
    assert read_draws("draws.csv").values == pytest.approx(expected)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("'a ~ x + (print(1) | id)' --model hierarchical", "more than a formula may do"),
        ("'a ~ x; b ~ print(1)' --model sur", "more than a formula may do"),
        ("'a ~ x + (1 | id)'", "--model hierarchical"),
        ("'job ~ 1' --model chain", "only the name"),
        ("job --model chain --errors t", "wrong arguments"),
    ],
)
def test_mistakes_are_named(run, words, message):
    result = run(f"fit data.csv {words}")
    assert result.exit_code != 0
    assert message in result.output
