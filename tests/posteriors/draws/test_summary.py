"""The summary, against ArviZ and Geweke's own tests."""

import arviz as az
import numpy as np
import pytest
from scipy.signal import lfilter

from posteriors import Draws


@pytest.mark.parametrize("length", [1000, 1001])
def test_agrees_with_arviz(length):
    rng = np.random.default_rng(0)
    x = lfilter([1], [1, -0.8], rng.normal(size=(4, length, 4)), axis=1)
    x[..., 1] = np.exp(x[..., 1] / 2)
    x[..., 2] = np.round(x[..., 2])
    x[0, :, 3] += 0.5
    ours = Draws.from_chains(x).summary()
    theirs = az.summary(az.convert_to_dataset(x), ci_prob=0.9, round_to="none").astype(float)
    for name in ("mean", "sd", "ess_bulk", "ess_tail", "r_hat"):
        assert ours[name].to_numpy() == pytest.approx(theirs[name].to_numpy(), rel=2e-3)
    assert ours["nse"].to_numpy() == pytest.approx(theirs["mcse_mean"].to_numpy(), rel=2e-3)


def test_weights_count():
    row = Draws([0, 1, 10], [0.1, 0.2, 0.7], exact=True).summary().iloc[0]
    assert (row["mean"], row["50%"], row["sd"]) == pytest.approx((7.2, 10, 18.36**0.5))


def test_drift_shows_in_gewekes_tests():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(1000, 200))
    steady = Draws(x).summary(taper=0.04, partial_means=4)
    assert abs((steady["p_value"] < 0.05).mean() - 0.05) < 4 * np.sqrt(0.05 * 0.95 / 200)
    assert steady["nse_tapered"].mean() == pytest.approx(1000**-0.5, rel=0.05)
    x[:100] += 0.5
    assert abs(Draws(x).summary(partial_means=4)["z"].mean() - 4.56) < 4 / np.sqrt(200)


def test_one_bad_variable_does_not_spoil_the_rest():
    table = Draws({"good": np.sin(np.arange(500.0) ** 2), "bad": np.full(500, np.nan)}).summary()
    assert table.loc["bad", "note"] == "500 NaN or infinite value(s)."
    assert np.isfinite(table.loc["good", "nse"])
