"""The posterior, and the best ratio under each loss, prior and cost (Examples 5.1.1 and 5.1.2)."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from case_studies.class_size.setting import FORMULA, SLOPE, Setting
from decision import Decision, Section, classical_fit, compare, plug_in
from posteriors import RegressionFit


def model_section(setting: Setting) -> Section:
    """The coefficients beside least squares, and the evidence for each prior."""
    fit = setting.fits["original"]
    evidence = ", ".join(
        f"{each.log_marginal_likelihood().value:.5f} ({name})"
        for name, each in setting.fits.items()
    )
    text = (
        f"The model is {FORMULA}, for {len(setting.districts):,} districts. The weak and strong "
        "priors have a fifth of, and five times, the original's precision. The log marginal "
        f"likelihoods are {evidence}."
    )
    columns = ["classical", "classical_se", "posterior_mean", "nse", "posterior_sd"]

    def figure() -> Any:
        import matplotlib.pyplot as plt
        import seaborn as sns

        slopes = pd.DataFrame(
            {name: each.draws[SLOPE].values for name, each in setting.fits.items()}
        )
        ax = plt.subplots(figsize=(7, 3.6))[1]
        sns.kdeplot(slopes.rename_axis(columns="Prior"), common_norm=False, ax=ax)
        ax.axvline(0, color="grey", lw=1)
        ax.set(xlabel="Change in test score for one more student per teacher")
        return ax

    return Section("posterior", "What the data say", text, compare(fit)[columns], figure)


def average_score_section(setting: Setting, best: Decision) -> Section:
    """The first loss: every test point has a price."""
    ratio = setting.teacher_cost / setting.point_value
    text = (
        "Each teacher costs c, and each test point is worth d for each student. The loss for a "
        "student is c/a less d times the score, where a is the ratio of students to teachers. "
        "Only c/d matters, and the answer is the same in every district."
    )
    table = _by_prior(setting, setting.average_score_action, (0.75 * ratio, ratio, 1.25 * ratio))
    heading = "When every point counts"
    return Section("average_score", heading, text, table, _curve(best, heading, ratio))


def threshold_section(setting: Setting) -> Section:
    """The second loss: a bonus for beating a target."""
    ratio = setting.teacher_cost / setting.bonus

    def decide(fit: RegressionFit, ratio: float | None = None) -> Decision:
        return setting.threshold_action(fit, setting.median_district, ratio)

    text = (
        f"The district now gets d for each student if its average score beats {setting.target:g}. "
        "The answer depends on how near the target the district is; these are for one with the "
        "median income and shares of English learners and subsidised lunches."
    )
    table = _by_prior(setting, decide, (0.8 * ratio, ratio, 1.2 * ratio, 3 * ratio))
    heading = "When only a target counts"
    figure = _curve(decide(setting.fits["original"]), heading, ratio)
    return Section("threshold", heading, text, table, figure)


def classical_section(setting: Setting, best: Decision) -> Section:
    """What taking the least-squares estimates for the truth would cost, under each loss."""
    fit, district = setting.fits["original"], setting.median_district
    classical = classical_fit(fit)
    bonus = setting.threshold_action(fit, district)
    found = {
        "every point": (plug_in(best, classical), setting.point_value),
        "a target": (
            plug_in(bonus, lambda a: classical.predictive(district.assign(stratio=a))),
            setting.bonus,
        ),
    }
    rows = [
        (each.bayes.action, each.bayes.nse, each.action, d * each.cost.value, d * each.cost.nse)
        for each, d in found.values()
    ]
    columns = ["bayes", "bayes_nse", "plug_in", "cost", "cost_nse"]
    text = (
        "The plug-in ratio takes the least-squares estimates for the truth. Its cost is the extra "
        "expected loss, in dollars for each student."
    )
    table = pd.DataFrame(rows, pd.Index(found, name="what counts"), columns)
    return Section("classical", "The classical answer", text, table)


def _by_prior(
    setting: Setting, decide: Callable[[Any, float], Decision], ratios: Iterable[float]
) -> pd.DataFrame:
    rows = []
    for ratio in ratios:
        for name, fit in setting.fits.items():
            best = decide(fit, ratio)
            notes = " ".join(note.split(". ")[0].rstrip(".") + "." for note in best.notes)
            rows.append((ratio, name, best.action, best.nse, notes))
    table = pd.DataFrame(rows, columns=["c/d", "prior", "action", "nse", "note"])
    return table if table["note"].any() else table.drop(columns="note")


def _curve(best: Decision, title: str, ratio: float) -> Callable[[], Any]:
    def figure() -> Any:
        drawn = best.plot()
        drawn.suptitle(f"{title}, c/d = {ratio:g}")
        drawn.axes[0].set(xlabel="Students per teacher", ylabel="Expected loss, in units of d")
        return drawn

    return figure
