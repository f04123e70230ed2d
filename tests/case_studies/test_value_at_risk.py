"""The value-at-risk study: its reading of files, its backtest, and the whole on a small file."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

from case_studies.value_at_risk import command
from case_studies.value_at_risk.backtest import GARCH, past_forecasts, rival_forecasts
from case_studies.value_at_risk.market import Market, read_market
from case_studies.value_at_risk.setting import Setting
from posteriors import InputError

DATES = pd.bdate_range("2020-01-01", periods=361, name="Date")
SCALES = np.repeat([0.006, 0.02, 0.006, 0.015], [120, 60, 130, 51])[:, None]
LOGS = pd.DataFrame(
    SCALES * np.random.default_rng(1).standard_normal((361, 2)) * [1, 2], DATES, ["Oil", "Gas"]
)
PRICES = 100 * np.exp(LOGS.cumsum())


def read(tmp_path, table, kind=None, percent=False, holdings=None, columns=(), **saving):
    table.to_csv(path := tmp_path / "market.csv", **saving)
    return read_market(path, holdings or {}, columns, 100.0, kind, percent, {})


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (PRICES[::-1], {}),
        (PRICES, {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"}),
        (100 * np.expm1(LOGS[1:]), {"kind": "returns", "percent": True}),
        (LOGS[:0:-1], {"kind": "log-returns"}),
        (PRICES.asfreq("D"), {}),
        (PRICES.assign(Coal=np.nan), {"columns": ["oil", "GAS"]}),
    ],
)
def test_every_form_of_a_file_gives_the_same_returns(tmp_path, table, options):
    market = read(tmp_path, table, **options)
    assert market.assets.to_numpy() == pytest.approx(LOGS[1:].to_numpy())
    assert market.holdings.to_dict() == {"Oil": 50, "Gas": 50}


def test_holdings_and_a_download_of_one_series(tmp_path):
    market = read(tmp_path, PRICES, holdings={"gas": -10, "oil": 30})
    wanted = PRICES.pct_change()[1:] @ [1.5, -0.5]
    assert np.expm1(market.days["log_return"]).tolist() == pytest.approx(wanted.tolist())
    download = PRICES.set_axis(["Close", "Adj Close"], axis=1).assign(Volume=7)
    assert list(read(tmp_path, download).assets) == ["Adj Close"]


def test_a_gap_is_reported_and_is_no_daily_return(tmp_path):
    market = read(tmp_path, PRICES.drop(DATES[100:108]))
    assert "1 gap(s)" in market.notes[0]
    assert market.assets.to_numpy() == pytest.approx(LOGS[1:].drop(DATES[100:109]).to_numpy())


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (PRICES, {"kind": "returns"}, "looks like prices"),
        (LOGS, {}, "--kind returns"),
        (np.exp(LOGS), {}, "gross returns"),
        (100 * LOGS, {"kind": "returns"}, "--percent"),
        (pd.concat([PRICES, PRICES[5:6]]), {}, "repeated .* 2020-01-08"),
        (PRICES.assign(Oil=PRICES["Oil"][3:]), {}, "Oil has 3 empty"),
        (PRICES[::5], {}, "daily data"),
        (PRICES[:200], {}, "at least 350"),
        (PRICES, {"index": False}, "no column of dates"),
        (PRICES.assign(row=range(1, 362)), {}, "row cannot be an asset"),
        (PRICES, {"holdings": {"Tin": 1}}, "choose from Oil, Gas"),
    ],
)
def test_bad_files(tmp_path, table, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, table, **options)


def test_later_returns_change_no_earlier_forecast():
    def forecasts(logs):
        market = Market(logs, pd.Series({"Oil": 1.0}), "")
        return past_forecasts(Setting(market, 0.99, range(300, 312), 6, False, 400, 1))

    changed = LOGS[["Oil"]].copy()
    changed[308:] = 50 * changed[308:] - 0.1
    before, after = forecasts(LOGS[["Oil"]]), forecasts(changed)
    assert before[: DATES[308]].equals(after[: DATES[308]])
    assert (before.loc[DATES[309]] != after.loc[DATES[309]]).sum() >= 6


def test_garch_forecasts_are_those_of_arch():
    from arch import arch_model

    returns = LOGS["Oil"].to_numpy()
    unit = returns[:300].std()
    fit = arch_model(returns / unit, dist="t").fit(last_obs=300, disp="off")
    ahead, df = fit.forecast(start=299), fit.params["nu"]
    spread = np.sqrt(ahead.variance["h.1"] * (df - 2) / df)
    wanted = -unit * stats.t(df, ahead.mean["h.1"], spread).ppf(0.01)
    assert rival_forecasts(returns, 300, [0.99])[0.99, GARCH] == pytest.approx(wanted, rel=1e-3)


def test_the_whole_study(tmp_path):
    prices = PRICES.mul(np.exp(0.005 * np.arange(361)), axis=0)
    prices[::-1].to_csv(path := tmp_path / "prices.csv")
    words = f"--holding oil=600 --holding gas=400 --draws 400 --refit 200 --json --out {tmp_path}"
    result = CliRunner().invoke(command, ["--data", str(path), *words.split()])
    assert result.exit_code == 0, result.output
    found = json.loads(result.stdout)
    tests = pd.DataFrame(found["backtest"]).query("level == '99%'").set_index("method")
    daily = pd.DataFrame(found["forecasts"]).T
    for name in tests.index:
        assert tests.loc[name, "exceptions"] == (-daily["log_return"] > daily[name]).sum()
    assert found["winner"] == tests["loss"].idxmin()
    assert found["recommendation"].startswith(f"Hold {found['hold']['var']:.3g} (NSE")
    logs = np.log1p(prices.pct_change()[1:] @ [0.6, 0.4])
    normal = -1000 * np.expm1(stats.norm(logs.mean(), logs.std()).ppf(0.05))
    assert found["risk"][0]["var"] == pytest.approx(normal, rel=0.02)
    regimes = pd.DataFrame(found["regimes"]).T
    assert regimes["mean"] @ regimes["share"] == pytest.approx(
        100 * logs.mean(), abs=200 * logs.sem()
    )
    # With independent assets of equal drift, the least CVaR is near the least variance.
    assert found["allocation"]["Oil"]["bayes"] == pytest.approx(0.8, abs=0.08)
    assert (tmp_path / "allocation.png").exists()
