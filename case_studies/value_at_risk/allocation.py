"""The mix of several assets with the least expected shortfall."""

from typing import Any

import numpy as np
import pandas as pd

from case_studies.value_at_risk.setting import Setting, money, rounded
from decision import CVaR, Linear, Section, Simplex, bayes_action, expected_loss, plug_in
from posteriors import Draws, MultivariateReturns

_DAYS = 1000
_LEVEL = 0.95
_SCENARIOS_PER_DRAW = 50


def allocation_section(setting: Setting) -> Section:
    """The least-CVaR weights under the posterior, and under a normal with the sample's moments."""
    market, loss = setting.market, CVaR(Linear(-1), _LEVEL)
    recent, size = market.assets.tail(_DAYS), _SCENARIOS_PER_DRAW * setting.draws
    fit = MultivariateReturns(recent).sample(setting.draws // 4, rng=setting.seed)
    scenarios = fit.scenarios(size)
    best = bayes_action(loss, scenarios, Simplex(recent.columns))
    rng = np.random.default_rng([setting.seed, 1])
    normal = rng.multivariate_normal(recent.mean(), recent.cov(), size)
    naive = plug_in(best, Draws(np.expm1(normal)))
    held = market.holdings / market.value
    table = pd.DataFrame({"held": held, "bayes": best.action, "bayes_nse": best.nse})
    table["plug_in"], table["plug_in_nse"] = np.asarray(naive.action), np.asarray(naive.naive.nse)
    today = "Today's holdings have short positions, whose shortfall is infinite under this model."
    if held.min() >= 0:
        now = expected_loss(loss, scenarios, held).value * market.value
        today = f"Today's holdings have {money(now)}."
    cost, gap = naive.cost * market.value, (best.gap or 0) * market.value
    risk, nse = best.risk * market.value, best.risk_nse * market.value
    text = (
        f"Under a multivariate Student-t model of the last {len(recent):,} days, the long-only "
        f"weights below have the least one-day {_LEVEL:.0%} expected shortfall: {money(risk)} (NSE "
        f"{rounded(nse)}). With 95% confidence they are within {rounded(gap)} of the best "
        f"possible. {today}\n\nThe plug-in weights take a normal with the sample's means and "
        "covariances for the truth. Judged by the Student-t model they add "
        f"{money(cost.value)} (NSE {rounded(cost.nse)}). None of these figures is backtested."
    )
    text += "" if best.reliable else f" {best.notes[0]}"
    table = table.rename_axis("asset")
    return Section("allocation", "Allocation", text, table, lambda: _figure(table))


def _figure(table: pd.DataFrame) -> Any:
    import matplotlib.pyplot as plt

    table = table.sort_values("bayes").tail(40)
    figure, ax = plt.subplots(figsize=(7, 1.4 + 0.26 * len(table)), layout="constrained")
    rows = np.arange(len(table))
    for name, label, shift, colour in (
        ("bayes", "Bayes action", 0.2, "#1f5f9f"),
        ("plug_in", "Plug-in normal", -0.2, "#d9a521"),
    ):
        margins = np.nan_to_num(1.96 * table[f"{name}_nse"].to_numpy(), posinf=0)
        ax.barh(rows + shift, table[name], 0.4, xerr=margins, color=colour, label=label)
    ax.set_yticks(rows, table.index)
    ax.set(xlabel="Weight, with 95% interval", xlim=(0, None))
    ax.legend(loc="lower right", frameon=False)
    return figure
