"""The statistics that the value-at-risk study checks."""

import numpy as np
import pandas as pd

from case_studies.value_at_risk.checks import stylised_facts
from posteriors import Regression, posterior_check


def test_the_observed_statistics_of_example_8_3_2(shared):
    returns = pd.read_csv(shared / "data" / "sp500_1978_1984.csv")["log_return"].to_numpy()
    found = stylised_facts(returns)
    ratios = [
        found["size, lag 1"] ** 2 / found["size, lag 2"],
        found["square, lag 1"] / found["size, lag 1"],
    ]
    correlations = [0.1029, 0.0338, 0.0531, 0.0104, 0.1107, 0.0697, 0.0728, 0.0031, 0.0114]
    reference = [*correlations, 0.0068, 1.1589, 0.2268, 4.4595, 0.2716, 1.3134]
    np.testing.assert_allclose([*found.values(), *ratios], reference, atol=5e-5)


def test_independent_returns_cannot_reproduce_calm_and_wild_spells():
    returns = np.random.default_rng(1).standard_normal(600) * np.repeat([1, 4, 1], 200)
    fit = Regression("y ~ 1", {"y": returns}).sample(rng=1)
    table = posterior_check(fit, stylised_facts, draws=200, rng=1).table
    assert table.loc[["size, lag 1", "size, lag 5", "kurtosis"], "surprising"].all()
