import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.linalg import block_diag

from decision.comparison import classical_fit, compare
from posteriors import SUR, FiniteStates, Hierarchical, MarkovChain

X, Z, E, F = np.random.default_rng(0).normal(size=(4, 60))
FRAME = pd.DataFrame({"x": X, "z": Z, "a": X + E, "b": Z + E + F, "g": np.arange(60) % 8})
FRAME["y"] = FRAME.a + np.sin(FRAME.g) * 2


def test_a_system_gets_feasible_generalised_least_squares():
    table = compare(SUR(["a ~ x", "b ~ z"], FRAME).sample(50, rng=1))
    x, y = block_diag(np.c_[np.ones(60), X], np.c_[np.ones(60), Z]), np.r_[FRAME.a, FRAME.b]
    errors = (y - x @ np.linalg.lstsq(x, y)[0]).reshape(2, 60)
    weights = np.kron(np.linalg.inv(errors @ errors.T / 60), np.eye(60))
    cov = np.linalg.inv(x.T @ weights @ x)
    assert list(table.index[:2]) == ["a:Intercept", "a:x"]
    assert table.classical[:4].to_numpy() == pytest.approx(cov @ x.T @ weights @ y)
    assert table.classical_se[:4].to_numpy() == pytest.approx(np.sqrt(cov.diagonal()))
    tied = compare(SUR(["a ~ x", "b ~ z"], FRAME, restrictions="a:x = b:z + 1").sample(50, rng=1))
    assert tied.classical["a:x"] == pytest.approx(tied.classical["b:z"] + 1)


def test_a_panel_gets_the_mixed_model_of_statsmodels():
    from statsmodels.regression.mixed_linear_model import MixedLM

    fit = Hierarchical("y ~ x + (1 | g)", FRAME).sample(200, rng=1)
    with warnings.catch_warnings(action="ignore"):
        mixed = MixedLM(FRAME.y, fit.model.x, FRAME.g).fit(reml=False)
    expected = [*mixed.fe_params, mixed.scale**0.5, mixed.cov_re.iloc[0, 0] ** 0.5]
    assert compare(fit).classical.to_numpy() == pytest.approx(expected, rel=1e-3)
    plugged = classical_fit(fit).predictive(FRAME).expectation().value
    assert np.asarray(plugged) == pytest.approx(mixed.fittedvalues.to_numpy(), abs=1e-3)


def test_states_get_their_frequencies():
    table = compare(FiniteStates(list("aaab"), states=list("abc")).sample(50, rng=1))
    assert table.classical.tolist() == [0.75, 0.25, 0]
    assert table.classical_high.iloc[2] == pytest.approx(stats.beta(1, 4).ppf(0.975))
    chain = compare(MarkovChain(list("aaabbaabbba")).sample(50, rng=1))
    p, q = 2 / 5, 2 / 5
    assert chain.classical[["transition[a,b]", "invariant[a]"]].tolist() == pytest.approx([p, 0.5])
    assert chain.classical_se["mobility"] == pytest.approx(np.sqrt((p - p * p + q - q * q) / 5))
    unseen = compare(MarkovChain(list("aaab")).sample(50, rng=1))
    assert "no move from this state" in unseen.note["transition[b,a]"]


def test_a_chain_with_gaps_gets_maximum_likelihood():
    histories = [list("aaab"), list("bbba"), ["a", None, "a", None], ["b", None, "b", None]] * 5
    table = compare(MarkovChain(histories).sample(100, rng=1))
    p = np.linspace(0.01, 0.99, 9801)
    best = p[(p * (1 - p) ** 2 * (p * p + (1 - p) ** 2)).argmax()]
    assert table.attrs["method"] == "maximum likelihood"
    assert table.classical["transition[a,b]"] == pytest.approx(best, abs=1e-3)
