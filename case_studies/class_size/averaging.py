"""The decision averaged over linear, smooth and polynomial models (Exercise 5.4.5)."""

import math
from typing import Any

import numpy as np
import pandas as pd

from case_studies.class_size.setting import FORMULA, Setting
from decision import Alternatives, Choice, Section, choose, decide_under
from posteriors import Pool, pool

_DRAWS = 4000  # for each model, on a grid of ratios
_ROUGHNESS = (0.5, 1, 2, 5)  # the book's values, for scores with a standard deviation of 15
_INCOMES = {"low": 0.1, "median": 0.5, "high": 0.9}


def averaging_sections(setting: Setting) -> list[Section]:
    """Each model's action and its cost under the others; then the average's, by income."""
    fits = {
        name: setting.sample(setting.model(formula=formula), _DRAWS)
        for name, formula in _formulas(setting).items()
    }
    pooled = pool(fits)
    found = decide_under(lambda each: _decide(setting, each, setting.median_district), pooled)
    return [_by_model(setting, found), _by_income(setting, pooled)]


def averaging_advice(by_income: Section) -> str:
    """What the average over models adds to the recommendation."""
    assert by_income.table is not None
    table = by_income.table
    low, median, high = (f"{points:g}" for points in table["points"])
    finding = f"is {low} in a poor district, {median} in a middling one and {high} in a rich one"
    if table["points"].min() == table["points"].max():
        finding = f"is {table['points'].min():g} in poor and rich districts alike"
    return (
        "Averaged over models that let the slope bend or vary with income, the best ratio "
        f"{finding}."
    )


def _formulas(setting: Setting) -> dict[str, str]:
    formulas = {"linear": FORMULA, "interaction": f"{FORMULA} + stratio:np.log(income)"}
    if setting.districts["stratio"].nunique() > 3:
        sds = [sd * setting.score_scale[1] / 15 for sd in _ROUGHNESS]
        formulas["smooth"] = FORMULA.replace(
            "stratio", f"smooth(stratio, sd={list(map(float, sds))})"
        )
        formulas["quadratic"] = FORMULA.replace("stratio", "poly(stratio, 2)")
    return formulas


def _decide(
    setting: Setting, posterior: Any, district: pd.DataFrame, bonus: bool = False
) -> Choice:
    """The best ratio on a grid, since a curved model's risk may have several valleys."""
    low, high = setting.ratios.low[0], setting.ratios.high[0]
    digits = 1 - math.floor(math.log10((high - low) / 2)) if high > low else 1
    grid = np.unique(np.linspace(low, high, 201).round(digits))
    scores = posterior.predictive(district.iloc[[0] * len(grid)].assign(stratio=grid)).conditional()
    if bonus:
        losses = setting.teacher_cost / setting.bonus / grid + scores.cdf(setting.target)
    else:
        losses = setting.teacher_cost / setting.point_value / grid - scores.mean()
    return choose(
        losses=posterior.draws.map(lambda _: {"loss": pd.DataFrame(losses, columns=grid)})
    )


def _by_model(setting: Setting, found: Alternatives) -> Section:
    table = found.table[["probability", "action", "nse"]].rename_axis("model")
    digits = 4 - math.floor(math.log10(setting.score_scale[1]))
    table = table.join(found.regrets.value.round(digits).add_prefix("if_"))
    table["largest_nse"] = found.regrets.nse.max(axis=1)
    text = (
        "The score may bend with the ratio, as a smooth curve or a quadratic, or the slope may "
        "depend on income. The models start out equally likely. For the median district, when "
        f"every point counts, their average gives {table['action']['pooled']:g} students per "
        f"teacher, against {table['action']['linear']:g} from the linear model. The later columns "
        "give what each action would cost, in test points, if another model were right, and "
        "the largest NSE of those costs."
    )
    return Section("models", "Other models", text, table, found.plot)


def _by_income(setting: Setting, pooled: Pool) -> Section:
    rows = {}
    for name, share in _INCOMES.items():
        income = setting.districts["income"].quantile(share)
        district = setting.median_district.assign(income=income)
        points, bonus = (_decide(setting, pooled, district, each) for each in (False, True))
        rows[name] = (income, points.action, points.nse, bonus.action, bonus.nse)
    columns = ["income", "points", "points_nse", "bonus", "bonus_nse"]
    table = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("district")
    text = (
        "These are the best ratios under each loss, averaged over the models, at the 10th, 50th "
        "and 90th percentiles of income with the rest at their medians. Unlike the linear model, "
        "the average lets the best ratio depend on income even when every point counts."
    )
    return Section("averaged", "Averaged over the models", text, table)
