"""The districts, the model of their test scores, and the two losses."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from decision import Decision, Interval, Loss, Threshold, bayes_action
from posteriors import InputError, Regression, RegressionFit, priors, read_table

SHIPPED = Path(__file__).with_name("ma_schools.csv")
FORMULA = "score4 ~ stratio + english + lunch + np.log(income)"
SLOPE = "coef[stratio]"
PRIOR_STRENGTHS = {"weak": 1 / 5, "original": 1.0, "strong": 5.0}  # multiples of the precision
_COLUMNS = ["score4", "stratio", "english", "lunch", "income"]


def read_districts(path: Path, **reading: Any) -> pd.DataFrame:
    """The columns that the model uses, indexed by the districts' names if the file has them."""
    districts = read_table(path, _COLUMNS, **reading)
    if text := [name for name in _COLUMNS if districts[name].dtype.kind not in "iuf"]:
        raise InputError(f"{', '.join(text)} in {path} must hold numbers")
    if missing := districts.isna().sum().loc[lambda count: count > 0].to_dict():
        counts = ", ".join(f"{count} in {name}" for name, count in missing.items())
        raise InputError(f"{path} has empty cells ({counts}); fill them in or remove those rows")
    if (districts[["stratio", "income"]] <= 0).any(axis=None):
        raise InputError(f"stratio and income in {path} must be above zero in every row")
    for name in ("municipality", "district"):
        try:
            return districts.set_index(read_table(path, name, **reading)[name].rename("district"))
        except KeyError:
            continue
    return districts.set_axis(pd.RangeIndex(1, len(districts) + 1, name="row"))


def average_score_loss(ratio: float) -> Loss:
    """c / a - d w, in units of d and apart from what the action does not change; `ratio` is c/d."""

    def average_score(a: Any, w: Any) -> Any:
        return ratio / a - w[SLOPE] * a

    return Loss(average_score)


@dataclass(frozen=True, eq=False)
class Setting:
    """Everything that the study takes as given.

    Attributes
    ----------
    teacher_cost
        c, for one teacher for a year.
    point_value
        d in the average-score loss: what a test point is worth for each student.
    bonus
        d in the threshold loss: what is paid for each student if the score beats the target.
    """

    districts: pd.DataFrame
    teacher_cost: float
    point_value: float
    bonus: float
    chosen_target: float | None
    draws: int
    seed: int

    @cached_property
    def score_scale(self) -> tuple[float, float]:
        """The scores' mean and sd, rounded: 710 and 15 in Massachusetts, as in the book."""
        scores = self.districts["score4"]
        if not scores.std() > 0:
            raise InputError("score4 must differ between districts")
        digits = 1 - math.floor(math.log10(scores.std()))
        return round(scores.mean(), digits), round(scores.std(), digits)

    @property
    def target(self) -> float:
        """The score that earns the bonus when it is beaten."""
        return self.score_scale[0] if self.chosen_target is None else self.chosen_target

    @property
    def ratios(self) -> Interval:
        """The ratios seen in the data. The model says nothing about others."""
        return Interval(self.districts["stratio"].min(), self.districts["stratio"].max())

    @cached_property
    def median_district(self) -> pd.DataFrame:
        """One row with the median of each column."""
        return self.districts.median().to_frame().T

    def model(self, strength: float = 1.0, formula: str = FORMULA) -> Regression:
        """The regression, with the precision of the book's prior multiplied by `strength`."""
        mean, sd = self.score_scale
        return Regression(
            formula,
            self.districts,
            coef_prior=priors.Zellner(mean, sd=sd / math.sqrt(strength)),
            precision_prior=priors.ScaledChiSquare(s2=3 / 225 * (sd / 15) ** 2, nu=1),
        )

    def sample(self, model: Regression, most: float = math.inf) -> RegressionFit:
        """Fit a model with the study's seed and number of draws, or at `most` so many."""
        return model.sample(draws=int(min(self.draws, most)) // 4, chains=4, rng=self.seed)

    @cached_property
    def fits(self) -> dict[str, RegressionFit]:
        """The posterior under each prior."""
        return {name: self.sample(self.model(each)) for name, each in PRIOR_STRENGTHS.items()}

    def average_score_action(self, posterior: Any, ratio: float | None = None) -> Decision:
        """The best ratio of students to teachers at this c/d, which is the same everywhere."""
        ratio = ratio or self.teacher_cost / self.point_value
        return bayes_action(average_score_loss(ratio), posterior, self.ratios)

    def threshold_action(
        self, fit: RegressionFit, districts: pd.DataFrame, ratio: Any = None
    ) -> Decision:
        """The best ratio for each district when a bonus is at stake, at this c/d."""
        ratio = self.teacher_cost / self.bonus if ratio is None else ratio

        def staffing(a: Any) -> Any:
            return ratio / a

        return bayes_action(
            Threshold(self.target, penalty=1, cost=staffing),
            lambda a: fit.predictive(districts.assign(stratio=a)),
            self.ratios,
        )
