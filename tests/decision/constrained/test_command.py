import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from decision import CVaR, Linear, LogUtility, Simplex, bayes_action
from decision.cli import main


@pytest.mark.parametrize(
    ("words", "loss"),
    [
        (
            ["--loss", "linear(-1) + 2*cvar(linear(-1), 0.9)"],
            Linear(-1) + 2 * CVaR(Linear(-1), 0.9),
        ),
        (["--utility", "log_utility"], LogUtility()),
    ],
)
def test_a_portfolio_from_a_file(tmp_path, words, loss):
    table = pd.DataFrame(np.random.default_rng(1).normal(0.02, 0.2, (900, 3)), columns=list("xyz"))
    table.to_csv(path := tmp_path / "returns.csv", index=False)
    page = tmp_path / "page.html"
    arguments = ["action", str(path), *words, "--simplex", "--json", "--report", str(page)]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    wanted = bayes_action(loss, table, Simplex(3)).action.to_dict()
    assert json.loads(result.stdout)["action"] == pytest.approx(wanted)
    assert "no allowed action is better" in page.read_text()
