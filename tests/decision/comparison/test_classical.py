import numpy as np
import pandas as pd
from scipy import stats

from decision import compare
from posteriors import Regression
from posteriors.priors import Flat


def test_a_flat_prior_agrees_with_least_squares():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=40), "y": rng.normal(size=40)})
    table = compare(Regression("y ~ x", frame, Flat()).sample(rng=1))
    line = stats.linregress(frame.x, frame.y)
    assert table.index.tolist() == ["Intercept", "x"]
    np.testing.assert_allclose(table["classical"], [line.intercept, line.slope])
    np.testing.assert_allclose(table["classical_se"], [line.intercept_stderr, line.stderr])
    assert ((table["posterior_mean"] - table["classical"]).abs() < 4 * table["nse"]).all()
