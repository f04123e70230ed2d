"""The three models of daily returns, and everything else that the study takes as given."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from case_studies.value_at_risk.market import Market
from posteriors import MarkovMixture, Regression, RegressionFit, StudentT, priors

NORMAL, STUDENT, MARKOV = MODELS = "Normal", "Student-t", "Markov mixture"
LEVELS = (0.95, 0.99)
COLOURS = {NORMAL: "#7f7f7f", STUDENT: "#4a9a58", MARKOV: "#1f5f9f"}


def model(name: str, days: pd.DataFrame, book_prior: bool) -> Regression:
    """A model of these days, with a prior scaled to them or that of Geweke's Example 7.3.2."""
    errors = {
        NORMAL: None,
        STUDENT: StudentT(),
        MARKOV: MarkovMixture(3, mean_sd=1, nu=3, stay=10, move=1, order="sd"),
    }[name]
    if not book_prior:
        return Regression("log_return ~ 1", days, errors=errors)
    stated = priors.Normal(sd=1e-3), priors.ScaledChiSquare(s2=1e-3, nu=5)
    return Regression("log_return ~ 1", days, *stated, errors=errors)


@dataclass(frozen=True, eq=False)
class Setting:
    """The data and the user's choices.

    Attributes
    ----------
    level
        That of the figure to hold tomorrow.
    tested
        The positions of the days to backtest.
    refit
        The days between one fit and the next in the backtest.
    """

    market: Market
    level: float
    tested: range
    refit: int
    book_prior: bool
    draws: int
    seed: int

    @property
    def levels(self) -> list[float]:
        """The levels that are reported."""
        return sorted({*LEVELS, self.level})

    @cached_property
    def fits(self) -> dict[str, RegressionFit]:
        """Each model's posterior given all the days."""
        # A sum of Student-t returns has rare, large scales, which few draws would miss.
        sizes = {name: self.draws * (10 if name == STUDENT else 1) // 4 for name in MODELS}
        days = self.market.days
        return {n: model(n, days, self.book_prior).sample(sizes[n], rng=self.seed) for n in MODELS}


def percent(level: float) -> str:
    """A level as the study writes it."""
    return f"{100 * level:g}%"


def money(amount: float) -> str:
    """An amount in whole units, unless it is small."""
    return f"{amount:,.0f}" if abs(amount) >= 100 else f"{amount:.3g}"


def rounded(error: float) -> str:
    """An error to two significant figures."""
    return money(float(f"{error:.2g}")) if error < float("inf") else "unknown"
