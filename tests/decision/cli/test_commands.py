import json
import shlex
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from decision.cli import main
from posteriors import Draws

RNG = np.random.default_rng(1)
DEMAND = RNG.gamma(9, 10, (2, 501))
BETA = RNG.normal([1, -0.7], 0.1, (2, 501, 2))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    arrays = {"demand": DEMAND, "beta": BETA, "mirror": BETA[..., ::-1], "bad": DEMAND * np.nan}
    labels = {"beta": [["u", "v"]], "mirror": [["v", "u"]]}
    Draws.from_chains(arrays, labels=labels).noting("A remark.").save(folder / "fit.csv")
    (folder / "ten.csv").write_text("x\n" + "\n".join(map(str, range(1, 11))))
    (folder / "people.csv").write_text("x,weight\n0,1\n1,2\n10,7\n")
    return folder


@pytest.fixture
def run(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return lambda line: CliRunner().invoke(main, shlex.split(line))


MEANS = BETA.mean((0, 1))
UPPER = np.quantile(DEMAND, 0.75, method="inverted_cdf")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--var Demand --loss 'linlin(under=3, over=1)'", UPPER),
        ("--var demand --loss '2 * LinLin(q=3/4)'", UPPER),
        ("--var demand --loss 'absolute/2 - a/4'", UPPER),
        ("--var demand --loss '3*max(w - a, 0) + max(a - w, 0)'", UPPER),
        ("--utility '4*min(a, demand) - a'", UPPER),
        ("--var demand --loss 'quadratic(weight=1/w)'", 1 / np.mean(1 / DEMAND)),
        ("--var beta[v] --loss 'linex(2)'", -np.log(np.exp(-2 * BETA[..., 1]).mean()) / 2),
        ("--loss '200/a - beta[v]*a' --between 10 30", np.sqrt(-200 / MEANS[1])),
        ("--loss '200/a - beta[v]*a' --integers 10 30", 17),
        ("--loss '(a - beta[v])^2' --choices 3 -1 0.5", -1),
        ("--loss '(a - beta[v])^2' --choices 3,0.5", 0.5),
        ("--var demand --loss 'threshold(a, 9, a/50, side=above)' --choices 0 200 900", 200),
        ("--loss 'sum((a - beta)^2)'", MEANS.mean()),
        ("--var beta --loss quadratic", {"u": MEANS[0], "v": MEANS[1]}),
        ("--var beta --loss 'quadratic + 2*a'", {"u": MEANS[0] - 1, "v": MEANS[1] - 1}),
        ("--loss '(a - beta - mirror + 0*demand)^2'", {"u": 2 * MEANS[0], "v": 2 * MEANS[1]}),
    ],
)
def test_actions(run, options, expected):
    result = json.loads(run(f"action fit.csv {options} --json").output)
    assert result["action"] == pytest.approx(expected, rel=1e-4)
    assert "A remark." in result["notes"]


def test_a_whole_distribution_in_one_column(run):
    result = json.loads(run("action ten.csv --loss 'linlin(under=3,over=1)' --exact --json").output)
    assert (result["action"], result["risk"], result["nse"]) == (8, pytest.approx(3.7), 0)
    assert "Loss(abs(a - x))" in run("action ten.csv --loss 'abs(a-x)'").output


def test_summary(run):
    result = json.loads(run("summary fit.csv --var demand --var bad --quantile .75 --json").output)
    assert (result["chains"], result["draws_per_chain"]) == (2, 501)
    assert result["summary"]["demand"]["75%"] == UPPER
    assert result["summary"]["bad"]["mean"] is None
    text = run("summary f*.csv").output
    assert f"{DEMAND.mean():.4g}" in text
    assert text.endswith("Note: A remark.\nNote: bad: 1,002 NaN or infinite value(s).\n")
    assert "7.200" in run("summary people.csv --weight weight").output
    assert "3.667" in run("summary people.csv --no-weight").output


@pytest.mark.parametrize("line", ["summary ten.csv", "action fit.csv --var demand --loss absolute"])
def test_plots(run, tmp_path, line):
    assert run(f"{line} --plot {tmp_path / 'p.svg'}").exit_code == 0
    assert "<svg" in (tmp_path / "p.svg").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("summary nothing.csv", "no file nothing.csv"),
        ("summary people.csv", "--weight 'weight' or --no-weight"),
        ("summary fit.csv --var demnd", "nearest are demand"),
        ("summary fit.csv --quantile 95", "pass 0.95"),
        ("summary fit.csv --plot p.doc", "end the name with"),
        ("action fit.csv", "--loss or --utility"),
        ("action fit.csv --loss quadratic", "say with --var"),
        ("action fit.csv --loss '(a-w)^2'", "say with --var"),
        ("action fit.csv --loss 'a*bad'", "bad has 1,002 NaN"),
        ("action fit.csv --loss 'a*demand'", "--between LO HI"),
        ("action fit.csv --loss 'demand'", "does not use the action"),
        ("action fit.csv --loss 'a^2'", "uses no variable"),
        ("action ten.csv --loss 'linlin(3, 1)'", "under, over, q"),
        ("action ten.csv --loss 'linex(a)'", "r must be a number"),
        ("action ten.csv --loss '1 - absolute'", "can only be added to"),
        ("action ten.csv --utility absolute", "give it as --loss"),
        ("action ten.csv --loss absolute --between 2 1", "lower bound first"),
        ("action ten.csv --loss absolute --between 1 2 --choices 1", "only one of"),
        ("action ten.csv --loss absolute --choices 1,000 2,000", "thousands"),
    ],
)
def test_an_error_is_one_line(run, line, message):
    result = run(line)
    assert (bool(result.exit_code), result.stdout, result.stderr.count("\n")) == (True, "", 1)
    assert message in result.stderr


def test_the_first_action_loads_no_heavy_library(folder):
    command = [sys.executable, "-X", "importtime", "-m", "decision", "action", folder / "ten.csv"]
    done = subprocess.run(
        [*command, "--loss", "absolute"], capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in loaded
    assert not loaded & {"numba", "matplotlib", "scipy.stats", "statsmodels", "cvxpy", "xarray"}
