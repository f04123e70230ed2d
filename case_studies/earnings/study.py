"""From a sample of earnings to a budget."""

from typing import Any

import numpy as np
import pandas as pd

from case_studies.earnings.setting import Setting
from case_studies.earnings.statistics import INEQUALITY
from decision import Report, Section
from posteriors import Draws, prior_check

_PAIRS = [("variance", "kurtosis"), ("skewness", "kurtosis"), INEQUALITY[:2], INEQUALITY[::2]]


def earnings_report(setting: Setting, source: str) -> Report:
    """Run the whole study. `source` says where the data came from."""
    parts = (_evidence, _prior_check, _posterior_check, _inequality, _budget)
    sections = [part(setting) for part in parts]
    record = {
        "data": source,
        "prior": repr(setting.fits[setting.best].prior),
        "loss": f"a dollar short costs {setting.under:g}, and a dollar left over costs 1",
        "floor": setting.floor,
        "people covered": setting.covered,
        "draws": setting.draws,
        "seed": setting.seed,
    }
    results = {"decision": setting.budgets[setting.best], "model": setting.best}
    return Report("Earnings", _recommendation(setting), sections, record, results)


def _evidence(setting: Setting) -> Section:
    ages = setting.people["age"]
    text = (
        f"Log earnings of {len(ages):,} people aged {ages.min():g} to {ages.max():g} are regressed "
        "on a polynomial in age and education. Four models differ only in their errors, and the "
        f"most probable is {setting.best}."
    )
    table = setting.evidence.table[["log_evidence", "nse", "log_bayes_factor", "probability"]]
    table = table.round({"probability": 6})
    text = " ".join([text, *setting.evidence.doubts])
    return Section("evidence", "Which errors?", text, table, lambda: _densities(setting))


def _densities(setting: Setting) -> Any:
    import matplotlib.pyplot as plt
    import seaborn as sns

    normal = setting.fits["normal"]
    fitted = normal.model.x @ np.asarray(normal.draws["coef"].expectation().value)
    residuals = normal.model.observed_data() - fitted
    low, high = np.quantile(residuals, [0.0005, 0.9995])
    edges = np.linspace(low, high, 60)
    heights = np.histogram(residuals, edges)[0] / (len(residuals) * np.diff(edges))
    typical = setting.people.iloc[[int(np.argmin(abs(fitted - np.median(fitted))))]]
    figure, panels = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    for axes in panels:
        axes.stairs(heights, edges, fill=True, color="0.88", label="residuals")
    for name, fit in setting.fits.items():
        given = fit.predictive(typical).conditional()
        centre = given.mean().mean()
        curve = [given.pdf(centre + each).mean() for each in edges]
        for axes in panels:
            sns.lineplot(x=edges, y=curve, label=name, legend=False, ax=axes)
    panels[0].set(ylabel="Density")
    panels[0].legend(frameon=False)
    panels[1].set(yscale="log", ylim=(heights[heights > 0].min() / 2, None), ylabel="Log scale")
    panels[1].yaxis.set_major_formatter("{x:g}")
    panels[1].minorticks_off()
    figure.supxlabel("Log earnings, less their mean given age and education", size="medium")
    sns.despine(figure)
    return figure


def _prior_check(setting: Setting) -> Section:
    fit = setting.fits[setting.best]
    check = prior_check(fit, setting.statistics, draws=setting.data_sets, rng=setting.stream(3))
    text = (
        f"Samples simulated from the prior, with {setting.best} errors, show what it allows. The "
        "first rows are differences in mean log earnings; the rest describe least-squares "
        "residuals, and so people of the same age and education. The probability is that of a "
        f"value at or below the observed one. {_misses('The prior', check.table)}"
    )
    table = check.table[["observed", "2.5%", "97.5%", "probability", "nse"]]
    heading = "What the prior allows"
    return Section("prior_check", heading, text, table, lambda: check.plot_pairs(_PAIRS))


def _posterior_check(setting: Setting) -> Section:
    best = setting.checks[setting.best]
    table = best.table[["observed"]].copy()
    for name, check in setting.checks.items():
        table[name] = check.table["probability"]
    nse = max(check.table["nse"].max() for check in setting.checks.values())
    text = (
        f"The same probabilities, with NSEs up to {nse:.2g}, for samples simulated from each "
        "posterior. Near 0 or 1, the model does not reproduce the data. "
        f"{_misses(f'The best model, {setting.best},', best.table)}"
    )
    heading = "What each model reproduces"
    return Section("posterior_check", heading, text, table, lambda: best.plot_pairs(_PAIRS))


def _misses(who: str, table: pd.DataFrame) -> str:
    missed = table.index[table["surprising"]]
    if missed.empty:
        return f"{who} accounts for every statistic."
    return f"{who} leaves these in its outer 5%: {'; '.join(missed)}."


def _inequality(setting: Setting) -> Section:
    medians = {
        name: Draws(check.simulated[INEQUALITY]).quantile(0.5)
        for name, check in setting.checks.items()
    }
    rows = {"observed": setting.checks["normal"].observed[INEQUALITY]}
    rows |= {name: median.value for name, median in medians.items()}
    nse = max(median.nse.max() for median in medians.values())
    text = (
        "Inequality among people of the same age and education: in the sample, and the median over "
        f"samples simulated from each model, with NSEs up to {nse:.2g}."
    )
    return Section("inequality", "Inequality", text, pd.DataFrame(rows).T)


def _budget(setting: Setting) -> Section:
    best, rows = setting.budgets[setting.best], {}
    for name, budget in setting.budgets.items():
        mean, regret = setting.costs[name].expectation(), best.regret(budget.action)
        rows[name] = mean.value, mean.nse, budget.action, budget.nse, regret.value, regret.nse
    columns = ["cost", "cost_nse", "budget", "budget_nse", "regret", "regret_nse"]
    text = (
        f"A programme tops up the earnings of {setting.covered:,} people to {setting.floor:,.12g} "
        "a year, so its cost depends on the left tail alone. A dollar short in the budget "
        f"costs {setting.under:g} times as much as one left idle. The regret is what each model's "
        f"budget loses if the {setting.best} model is right. Among people who earned just as the "
        f"sample does, the cost would be {_rounded(setting.sample_cost)}."
    )
    table = pd.DataFrame(list(rows.values()), list(rows), columns)
    return Section("budget", "The budget for a floor", text, table, lambda: _costs(setting))


def _costs(setting: Setting) -> Any:
    import matplotlib.pyplot as plt
    import seaborn as sns

    costs = pd.DataFrame({name: cost.values for name, cost in setting.costs.items()})
    axes = plt.subplots(figsize=(7, 3.6), layout="constrained")[1]
    sns.kdeplot(
        costs.rename_axis(columns="Errors"), common_norm=False, warn_singular=False, ax=axes
    )
    axes.axvline(setting.budgets[setting.best].action, color="grey", linewidth=1)
    axes.set(xlabel="Cost of the floor, with the recommended budget", yticks=[])
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params("x", nbins=5)
    return axes


def _recommendation(setting: Setting) -> str:
    best, cost = setting.budgets[setting.best], setting.costs[setting.best]
    answer = (
        f"Budget about {_rounded(best.action)} a year to bring {setting.covered:,} "
        f"people like these up to {setting.floor:,.12g}."
    )
    chance = setting.evidence.probabilities[setting.best]
    basis = (
        f"That rests on the best of four error models ({setting.best}), whose probability is "
        f"{'over 99%' if chance > 0.99 else f'{chance:.0%}'}."
    )
    if setting.best != "normal":
        naive = setting.budgets["normal"].action
        enough, wanted = (cost <= naive).expectation().value, setting.under / (1 + setting.under)
        basis += (
            f" Normal errors would have set {_rounded(naive)}, which covers the cost with "
            f"probability {enough:.0%}, against the {wanted:.0%} wanted."
        )
    doubts = setting.evidence.doubts + (() if best.reliable else best.notes)
    caveat = (
        "The figure assumes that nobody works less because of the floor, and leaves out people who "
        "earn nothing. Both would raise the cost."
    )
    return "\n\n".join([answer, " ".join([basis, *doubts]), caveat])


def _rounded(amount: float) -> str:
    return f"{float(f'{amount:.3g}'):,.12g}"
