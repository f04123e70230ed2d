"""Whether the districts' actual ratios could be Bayes actions (Exercise 5.1.4)."""

from typing import Any

import numpy as np
import pandas as pd

from case_studies.class_size.setting import SLOPE, Setting
from decision import Section
from posteriors import RegressionFit

_DRAWS = 8000  # enough for a tenth of a student, in every district at once


def districts_section(setting: Setting) -> Section:
    """Each district's best ratio for the bonus, and the c/d that its actual ratio implies."""
    districts = setting.districts
    fit = setting.sample(setting.fits["original"].model, _DRAWS)
    best = setting.threshold_action(fit, districts)
    actual = districts["stratio"]
    # Both follow from setting the slope of the risk to zero at the actual ratio.
    point = -setting.fits["original"].draws[SLOPE].expectation()
    bonus = pd.DataFrame([_marginal_miss(setting, fit, row) for row in range(len(districts))])
    table = pd.DataFrame(
        {
            "actual": actual,
            "best": np.asarray(best.action),
            "best_nse": np.asarray(best.nse),
            "implied_point": actual**2 * point.value,
            "implied_point_nse": actual**2 * point.nse,
            "implied_bonus": actual**2 * bonus["value"].to_numpy(),
            "implied_bonus_nse": actual**2 * bonus["nse"].to_numpy(),
        }
    )
    heading = "District by district"
    return Section("districts", heading, _findings(setting, table), table, lambda: _figure(table))


def _marginal_miss(setting: Setting, fit: RegressionFit, row: int) -> dict[str, float]:
    """How fast the chance of missing the target grows with the ratio, at the actual one."""
    density = fit.predictive(setting.districts.iloc[[row]]).conditional().pdf(setting.target)
    estimate = (fit.draws[SLOPE] * -1).map(lambda slope: slope * density).expectation()
    return {"value": estimate.value, "nse": estimate.nse}


def _findings(setting: Setting, table: pd.DataFrame) -> str:
    largest = int((table["best"] == table["actual"].max()).sum())
    together = "do not vary"
    if table["best"].nunique() > 1:
        together = (
            f"have a correlation of {table['best'].corr(table['actual']):.2f} with the actual"
        )
    spreads = {
        name: "{:.3g} to {:.3g}".format(*table[f"implied_{name}"].quantile([0.1, 0.9]))
        for name in ("point", "bonus")
    }
    return (
        f"With the bonus at c/d = {setting.teacher_cost / setting.bonus:g}, {largest} of "
        f"{len(table)} districts do best with the largest ratio allowed: they are so far above or "
        f"below the target that teachers barely change their chances. The best ratios {together}."
        "\n\nThe implied columns give the c/d at which a small change from the actual ratio would "
        "gain nothing, if points are valued or if a bonus is at stake. For the middle 80% of "
        f"districts they run from {spreads['point']} for points, and from {spreads['bonus']} for "
        "the bonus."
    )


def _figure(table: pd.DataFrame) -> Any:
    import matplotlib.pyplot as plt
    import seaborn as sns

    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(11, 3.5), layout="constrained")
    plain = table.reset_index(drop=True)
    sns.scatterplot(plain, x="actual", y="best", alpha=0.6, ax=left)
    left.set(xlabel="Actual students per teacher", ylabel="Best ratio for the bonus")
    sns.histplot(plain, x="implied_point", ax=middle)
    middle.set(xlabel="Implied c/d when every point counts", ylabel="Districts")
    sns.histplot(plain, x="implied_bonus", ax=right)
    right.set(xlabel="Implied c/d when only a target counts", ylabel="Districts")
    return figure
