import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from decision import backtest
from posteriors import InputError

DAYS = pd.bdate_range("2020-01-01", periods=30)
RETURNS = pd.Series(np.sin(np.arange(30)) / 100, DAYS)


def test_a_forecast_meets_the_day_after_its_issue():
    result = backtest([1, 1, 6], returns=[0, -5, 0])
    assert result.hits.tolist() == [False, True, False]
    assert result.mean_loss == pytest.approx((0.05 * 1 + 0.95 * 4 + 0.05 * 6) / 3)


def test_a_year_with_no_exception():
    result = backtest(1, losses=np.zeros(250), level=0.99)
    assert result.kupiec == pytest.approx((5.0252, 0.025), abs=5e-5)
    assert result.independence == (0, 1)
    assert json.loads(json.dumps(result.to_dict()))["zone"] == "green"
    assert "5.0252" in repr(result)


@pytest.mark.parametrize(
    ("count", "zone"), [(4, "green"), (5, "yellow"), (9, "yellow"), (10, "red")]
)
def test_basel_zones(count, zone):
    assert backtest(0.5, losses=1.0 * (np.arange(250) < count), level=0.99).zone == zone


def test_the_statistics_are_likelihood_ratios():
    hits = np.repeat(np.random.default_rng(1).random(300) < 0.08, 2)
    result = backtest(0.5, losses=1.0 * hits)
    table = pd.crosstab(hits[:-1], hits[1:])
    apart = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")
    rate = stats.power_divergence([hits.sum(), (~hits).sum()], [30, 570], lambda_="log-likelihood")
    assert result.independence == pytest.approx((apart.statistic, apart.pvalue))
    assert result.kupiec == pytest.approx(tuple(rate))
    assert result.christoffersen.statistic == pytest.approx(apart.statistic + rate.statistic)


def test_series_are_matched_by_day_and_money_is_converted():
    var = pd.Series(np.linspace(0.1, 1, 20), DAYS[10:])
    result = backtest(var[::-1], log_returns=RETURNS[::-1], value=100)
    assert result.hits.equals(100 * (1 - np.exp(RETURNS[10:])) > var)


@pytest.mark.parametrize(
    ("var", "returns", "message"),
    [
        ([1, 2], [0, 0, 0], "2 forecasts and 3 returns"),
        (0.02, 100 * (1 + RETURNS).cumprod(), "look like prices"),
        (-0.02, RETURNS, "pass -var"),
        (RETURNS.abs().shift(), RETURNS, "1 missing"),
        (RETURNS.abs(), RETURNS[:-1], "no outcome"),
        (RETURNS.abs(), pd.concat([RETURNS, RETURNS[:1]]), "more than once"),
    ],
)
def test_bad_input(var, returns, message):
    with pytest.raises(InputError, match=message):
        backtest(var, returns=returns)
