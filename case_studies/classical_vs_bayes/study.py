"""From the contests to a verdict on each. Every figure in the text is from the run."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from case_studies.classical_vs_bayes.contests import BAYES, CLASSICAL, CONTESTS, Contest, Setting
from decision import Report, RiskFunction, Section

_ADVICE = (
    "Use a prior when the data are few, and make it wide enough to cover every value that would "
    "not surprise you.\n\nA Bayes rule has the least risk on average over its prior, but not at "
    "every truth. It gains where the prior put its weight, and loses elsewhere, by more the surer "
    "the prior was. Before relying on one, run risk_function over the truths that you fear."
)


def classical_vs_bayes_report(setting: Setting, cases: Sequence[str]) -> Report:
    """Run these contests, under squared error loss."""
    contests = {name: CONTESTS[name](setting) for name in cases}
    sections = [_section(name.replace("-", "_"), each) for name, each in contests.items()]
    verdicts = "\n\n".join(f"{each.heading}: {_verdict(each.result)}" for each in contests.values())
    record = {"data": "simulated", "loss": "squared error", **vars(setting)}
    results = {name: each.result for name, each in contests.items()}
    return Report(
        "Classical or Bayes?", f"{_ADVICE}\n\n{verdicts}", sections, record, {"cases": results}
    )


def _section(name: str, contest: Contest) -> Section:
    result = contest.result
    findings = " ".join([_verdict(result), _average(result), _coverage(result)])
    text = "\n\n".join(filter(None, [contest.problem, findings, _failures(result)]))
    shown = result.without_failures()

    def figure() -> Any:
        drawn = shown.plot()
        if len(result.failures):
            drawn.supxlabel("Only for data sets in which both estimates exist", size=10)
        return drawn

    columns: dict[str, pd.Series] = {}
    for rule in result.rules:
        rows = result.table.xs(rule, level="rule")
        columns |= {rule: rows["risk"], f"{rule}_nse": rows["risk_nse"]}
        if rows["failed"].any():
            columns[f"{rule} failures"] = rows["failed"]
    return Section(name, contest.heading, text, pd.DataFrame(columns), figure)


def _ranges(where: pd.Series) -> str:
    """The stretches of truths at which this holds."""
    runs = [
        [truth for truth, _ in run]
        for holds, run in groupby(where.items(), lambda p: p[1])
        if holds
    ]
    return " or ".join(f"{run[0]:g}" + f" to {run[-1]:g}" * (len(run) > 1) for run in runs)


def _verdict(result: RiskFunction) -> str:
    """Who wins where, by more than two NSEs of the paired difference."""
    gap = result.difference(BAYES, CLASSICAL)
    truth = gap.index.name
    margins = {
        "Bayes has less risk": gap["difference"] < -2 * gap["nse"],
        "The classical estimate has less risk": gap["difference"] > 2 * gap["nse"],
        "The classical estimate sometimes does not exist": gap["difference"].isna(),
    }
    said = [
        f"{what} when the {truth} is {_ranges(at)}." for what, at in margins.items() if at.any()
    ]
    return " ".join(said) or "These replications do not tell the two apart."


def _average(result: RiskFunction) -> str:
    assert result.prior_risk is not None
    risks = result.prior_risk["risk"]
    if np.isnan(risks[CLASSICAL]):
        return f"Averaged over its prior, Bayes has a risk of {risks[BAYES]:.2g}."
    worst = (result.risk[BAYES] / result.risk[CLASSICAL]).max()
    return (
        f"Averaged over its prior, Bayes has {risks[BAYES] / risks[CLASSICAL]:.0%} of the "
        f"classical risk; at the worst truth tried, {worst:.1f} times it."
    )


def _coverage(result: RiskFunction) -> str:
    least = result.without_failures().table["coverage"].groupby("rule").min()
    return (
        f"At its worst the 95% credible interval covers the truth in {least[BAYES]:.0%} of data "
        f"sets, and the confidence interval in {least[CLASSICAL]:.0%}."
    )


def _failures(result: RiskFunction) -> str:
    if not len(result.failures):
        return ""
    failed = result.table["failed"].xs(CLASSICAL, level="rule")
    risks = result.without_failures().risk
    ratios = (risks[CLASSICAL] / risks[BAYES]).dropna()
    return (
        f"Maximum likelihood failed in up to {failed.max() / result.replications:.0%} of data "
        "sets, so it has no risk there. The figure and the coverages leave those data sets out for "
        f"both rules. Its risk is then from {ratios.min():.2g} to {ratios.max():.2g} times that of "
        "Bayes."
    )
