"""From the returns to the figure to hold tomorrow."""

from typing import Any

import numpy as np
import pandas as pd

from case_studies.value_at_risk.allocation import allocation_section
from case_studies.value_at_risk.backtest import (
    backtest_sections,
    past_forecasts,
    rival_forecasts,
    scores,
    verdict,
)
from case_studies.value_at_risk.checks import checks_section
from case_studies.value_at_risk.forecasts import (
    plug_in_section,
    regimes_section,
    risk_sections,
    risk_table,
)
from case_studies.value_at_risk.market import Market, day
from case_studies.value_at_risk.setting import MODELS, Setting, money, percent, rounded
from decision import Report, Section


def value_at_risk_report(setting: Setting) -> Report:
    """Run the whole study."""
    market, risks = setting.market, risk_table(setting)
    forecasts = past_forecasts(setting)
    tests = scores(setting, forecasts)
    sections = [
        Section("data", "Data", _described(market)),
        regimes_section(setting),
        checks_section(setting),
        *risk_sections(setting, risks),
        plug_in_section(setting),
        *backtest_sections(setting, forecasts, tests),
    ]
    if len(market.holdings) > 1:
        sections.append(allocation_section(setting))
    ranked = tests[tests["level"] == percent(setting.level)].set_index("method")
    chosen = next(name for name in ranked.index if name in MODELS)
    hold = risks.set_index(["model", "level", "days"], drop=False).loc[
        chosen, percent(setting.level), 1
    ]
    record = {
        "data": market.source,
        "prior": repr(setting.fits[chosen].prior),
        "loss": f"lin-lin at {percent(setting.level)}, on a holding of {money(market.value)}",
        "draws": setting.fits[chosen].draws.sampling.size,
        "seed": setting.seed,
    }
    results = {"hold": hold, "winner": ranked.index[0], "notes": market.notes}
    advice = _recommendation(setting, hold, ranked, verdict(tests, setting.level))
    return Report("Value at risk", advice, sections, record, results)


def _described(market: Market) -> str:
    dates, names = market.days.index, market.holdings.index
    held = f"{money(market.value)} in {names[0]}"
    if len(names) > 1:
        held = f"{money(market.value)} in {len(names)} assets, kept in today's proportions"
    first = (
        f"{len(dates):,} daily returns from {day(dates[0])} to {day(dates[-1])}, from "
        f"{market.source}. The holding is {held}."
    )
    return " ".join([first, *market.notes])


def _recommendation(setting: Setting, hold: Any, ranked: pd.DataFrame, outcome: str) -> str:
    market, chosen, winner = setting.market, hold["model"], ranked.index[0]
    reasons = [f"This is from the {chosen} model, the best of the three in the backtest.", outcome]
    if winner != chosen:
        returns = market.days["log_return"].to_numpy()
        (rival,) = rival_forecasts(returns, len(returns), [setting.level])[setting.level, winner]
        reasons.append(f"It would hold {money(-market.value * np.expm1(-rival))}.")
    own, expected = ranked.loc[chosen], len(setting.tested) * (1 - setting.level)
    if own["zone"] != "green":
        reasons.append(
            f"The {chosen} model had {own['exceptions']} exceptions where {expected:.1f} were due "
            f"(the {own['zone']} zone), so its figure may be too low. The NSE measures simulation "
            "error alone."
        )
    answer = (
        f"Hold {money(hold['var'])} (NSE {rounded(hold['var_nse'])}) against the trading day after "
        f"{day(market.days.index[-1])}: the {percent(setting.level)} value at risk on "
        f"{money(market.value)}. If it is exceeded, expect to lose {money(hold['shortfall'])}."
    )
    return "\n\n".join([answer, " ".join(reasons)])
