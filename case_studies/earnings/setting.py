"""The people, four models of their earnings, and the cost of a floor."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from case_studies.earnings.statistics import Statistics
from decision import Decision, LinLin, bayes_action
from posteriors import (
    Draws,
    InputError,
    ModelProbabilities,
    NormalMixture,
    PredictiveCheck,
    Regression,
    RegressionFit,
    StudentT,
    model_probabilities,
    posterior_check,
    priors,
    read_table,
)

SHIPPED = Path(__file__).with_name("cps1988.csv")
# The book's 15 terms, in decades from age 45 and in fours of years from 12 of education.
FORMULA = "np.log(earnings) ~ (a + I(a**2) + I(a**3) + I(a**4)) * (e + I(e**2))"
ERRORS = {
    "normal": None,
    "Student-t": StudentT(),
    "two normals": NormalMixture(2, mean_sd=math.sqrt(2.5)),
    "three normals": NormalMixture(3, mean_sd=math.sqrt(2.5)),
}
_COLUMNS = ["earnings", "age", "education"]
_FEWEST_PEOPLE = 50
_MOST_EDUCATION = 30
_AT_ONCE = 250  # people whose earnings are simulated together


def read_people(path: Path, ages: tuple[int, int], **reading: Any) -> pd.DataFrame:
    """The rows within these ages, with the columns that the model uses."""
    people = read_table(path, _COLUMNS, **reading)
    if text := [name for name in _COLUMNS if people[name].dtype.kind not in "iuf"]:
        raise InputError(f"{', '.join(text)} in {path} must hold numbers")
    if missing := people.isna().sum().loc[lambda count: count > 0].to_dict():
        counts = ", ".join(f"{count:,} in {name}" for name, count in missing.items())
        raise InputError(f"{path} has empty cells ({counts}); fill them in or remove those rows")
    people = people[people["age"].between(*ages)].reset_index(drop=True)
    if unpaid := int((people["earnings"] <= 0).sum()):
        raise InputError(
            f"{unpaid:,} row(s) of {path} have earnings of zero or less, which have no logarithm; "
            "remove them, since the study is about people who work"
        )
    if coded := int((~people["education"].between(0, _MOST_EDUCATION)).sum()):
        raise InputError(
            f"{coded:,} row(s) of {path} have education outside 0 to {_MOST_EDUCATION} years; if "
            "those are codes for a missing answer, remove the rows"
        )
    distinct = people.nunique()
    if len(people) < _FEWEST_PEOPLE or distinct["age"] < 5 or distinct.min() < 3:
        raise InputError(
            f"the model needs {_FEWEST_PEOPLE} people, 5 different ages, and 3 different levels of "
            f"education and of earnings; {path} has {len(people):,} people aged {ages[0]} to "
            f"{ages[1]}. Give more rows, or wider --ages"
        )
    return people.assign(a=(people["age"] - 45) / 10, e=(people["education"] - 12) / 4)


@dataclass(frozen=True, eq=False)
class Setting:
    """Everything that the study takes as given.

    Attributes
    ----------
    covered
        How many people the floor covers. Their ages and education mirror the sample's.
    under
        What a dollar short in the budget costs, when a dollar left over costs one.
    """

    people: pd.DataFrame
    chosen_floor: float | None
    covered: int
    under: float
    draws: int
    seed: int

    @property
    def floor(self) -> float:
        """Earnings are topped up to this: by default half the median, to two figures."""
        return self.chosen_floor or float(f"{self.people['earnings'].median() / 2:.2g}")

    def stream(self, *key: int) -> np.random.Generator:
        """Random numbers for one part of the study."""
        return np.random.default_rng([self.seed, *key])

    @cached_property
    def fits(self) -> dict[str, RegressionFit]:
        """The posterior of each model, under the book's prior centred on these earnings."""
        centre = round(float(np.log(self.people["earnings"]).mean()), 1)
        prior = (
            priors.Zellner(centre, sd=0.7 * math.sqrt(15)),
            priors.ScaledChiSquare(s2=8 / 3, nu=10),
        )
        return {
            name: Regression(FORMULA, self.people, *prior, errors).sample(
                self.draws // 4, 4, self.stream(0, at)
            )
            for at, (name, errors) in enumerate(ERRORS.items())
        }

    @cached_property
    def evidence(self) -> ModelProbabilities:
        """How probable each model is."""
        return model_probabilities(self.fits)

    @property
    def best(self) -> str:
        """The name of the most probable model."""
        return str(self.evidence.probabilities.idxmax())

    @cached_property
    def statistics(self) -> Statistics:
        """What the checks measure."""
        return Statistics(self.people, self.fits["normal"].model.x)

    @property
    def data_sets(self) -> int:
        """How many samples each check simulates."""
        return max(self.draws // 8, 100)

    @cached_property
    def checks(self) -> dict[str, PredictiveCheck]:
        """Each model's posterior predictive check."""
        return {
            name: posterior_check(fit, self.statistics, draws=self.data_sets, rng=self.stream(1))
            for name, fit in self.fits.items()
        }

    @cached_property
    def costs(self) -> dict[str, Draws]:
        """Under each model, the predictive distribution of what the floor costs in all."""
        ordered = self.people.sort_values(["education", "age"])
        cohort = ordered.iloc[
            (2 * np.arange(self.covered) + 1) * len(ordered) // (2 * self.covered)
        ]
        return {name: self._cost(fit, cohort) for name, fit in self.fits.items()}

    def _cost(self, fit: RegressionFit, cohort: pd.DataFrame) -> Draws:
        def top_up(logs: np.ndarray) -> np.ndarray:
            short = np.minimum(logs.reshape(len(logs), -1) - math.log(self.floor), 0)
            return -self.floor * np.expm1(short).sum(axis=1)

        rng = self.stream(2)
        groups = (cohort.iloc[at : at + _AT_ONCE] for at in range(0, len(cohort), _AT_ONCE))
        total: Any = sum(fit.predictive(group).simulate(rng).map(top_up) for group in groups)
        return total

    @property
    def loss(self) -> LinLin:
        """The loss from a budget that misses the cost."""
        return LinLin(under=self.under, over=1)

    @cached_property
    def budgets(self) -> dict[str, Decision]:
        """The best budget under each model."""
        return {name: bayes_action(self.loss, cost) for name, cost in self.costs.items()}

    @property
    def sample_cost(self) -> float:
        """What the floor would cost if the people covered earned as the sample does."""
        return float((self.floor - self.people["earnings"]).clip(lower=0).mean() * self.covered)
