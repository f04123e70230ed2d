"""Five problems, each with its rules and the truths at which they are tried."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from decision import RiskFunction, risk_function
from posteriors import BetaBinomial, NormalMean, Probit, Regression, priors

CLASSICAL, BAYES = "classical", "Bayes"


@dataclass(frozen=True)
class Setting:
    """How many data sets to simulate at each truth, and from which seed."""

    replications: int
    seed: int

    def run(self, model: Any, rules: dict[str, Any], truths: Any, **options: Any) -> RiskFunction:
        """The classical estimate, the Bayes rule of `model`, and any other rules."""
        options = {"replications": self.replications, "rng": self.seed} | options
        return risk_function(
            model, {CLASSICAL: "classical", BAYES: model} | rules, truths, **options
        )


@dataclass(frozen=True)
class Contest:
    """A problem in words, and how its rules fared."""

    heading: str
    problem: str
    result: RiskFunction


def _scores(count: int) -> np.ndarray:
    """Evenly spread normal values with a mean square of one."""
    scores = ndtri((np.arange(count) + 0.5) / count)
    return scores / scores.std()


def proportion(setting: Setting) -> Contest:
    """Michaud's (2002) section 7."""
    uniform, jeffreys = (
        BetaBinomial(0, 10, each) for each in (priors.Beta(1, 1), priors.Jeffreys())
    )
    return Contest(
        "A proportion",
        "There are x successes in 10 trials. The classical estimate is x/10. A uniform prior gives "
        "(x + 1)/12, and Jeffreys' prior (x + 1/2)/11.",
        setting.run(uniform, {"Jeffreys": jeffreys}, {"probability": np.arange(1, 20) / 20}),
    )


def many_means(setting: Setting) -> Contest:
    """Shrinkage, by a prior that is stated and by one that the data estimate."""
    groups, each, sigma = 20, 4, 2.0
    rows = pd.DataFrame({"y": 0.0, "group": np.repeat(np.arange(groups), each)})
    errors = priors.ScaledChiSquare(s2=4 * sigma**2, nu=6)
    model = Regression("y ~ 0 + C(group)", rows, priors.Normal(0, sd=1), errors)

    def james_stein(y: np.ndarray) -> np.ndarray:
        table = y.reshape(groups, each)
        means, spare = table.mean(axis=1), groups * (each - 1)
        noise = ((table.T - means) ** 2).sum() / (each * (spare + 2))
        gaps = means - means.mean()
        return means - min((groups - 3) * noise / (gaps @ gaps), 1) * gaps

    spreads = pd.Index(np.arange(9) * 0.375, name="spread of the means")
    means = pd.DataFrame(np.outer(spreads, _scores(groups)), spreads, list(model.terms))
    return Contest(
        "Many means",
        f"Each of {groups} groups has {each} observations, so its average has a standard error of "
        "1. The Bayes rule gives every mean the same N(0, 1) prior. James and Stein's rule "
        "estimates that shared prior from the averages. The risk is the total over groups.",
        setting.run(model, {"James-Stein": james_stein}, {"coef": means, "sigma": sigma}),
    )


def small_regression(setting: Setting) -> Contest:
    """Few rows and correlated covariates."""
    rng, names = np.random.default_rng(0), [f"x{j}" for j in range(1, 6)]
    rows = pd.DataFrame(
        0.8 * rng.normal(size=(15, 1)) + 0.6 * rng.normal(size=(15, 5)), columns=names
    )
    formula, errors = f"y ~ {' + '.join(names)}", priors.ScaledChiSquare(s2=4, nu=6)
    model, weak = (
        Regression(formula, rows.assign(y=0.0), priors.Normal(0, sd=sd), errors) for sd in (0.5, 2)
    )
    sizes = pd.Index(np.arange(9) / 4, name="size of the slopes")
    coef = pd.DataFrame(np.outer(sizes, [0, *_scores(5)]), sizes, list(model.terms))
    return Contest(
        "A small regression",
        "There are 15 rows, five correlated covariates, and errors with a standard deviation of 1. "
        "Least squares meets normal priors with a standard deviation of 0.5 (Bayes) and of 2 (weak "
        "prior). The risk is the total over coefficients.",
        setting.run(model, {"weak prior": weak}, {"coef": coef, "sigma": 1}),
    )


def separated_probit(setting: Setting) -> Contest:
    """Outcomes that one covariate nearly sorts."""
    rows = pd.DataFrame({"x": _scores(20), "y": np.arange(20) % 2})
    model = Probit("y ~ x", rows, coef_prior=priors.Normal(0, sd={"Intercept": 1, "x": 2}))
    slopes = [0.5, 1.5, 2.5, 4]
    truths = {"Intercept": 0, "x": pd.Series(slopes, pd.Index(slopes, name="slope"))}
    options = {"quantity": "x", "replications": max(setting.replications // 20, 10), "draws": 400}
    return Contest(
        "A probit near separation",
        "There are 20 rows, and the slope on x has a N(0, 4) prior. As the slope grows, x more "
        "often sorts the outcomes perfectly, and then the likelihood has no maximum.",
        setting.run(model, {}, truths, **options),
    )


def bad_prior(setting: Setting) -> Contest:
    """Confidence in the wrong place."""
    sure, modest = (NormalMean(np.zeros(10), 1, priors.Normal(0, sd=sd)) for sd in (0.15, 1))
    return Contest(
        "A confident prior",
        "Ten observations have a standard deviation of 1. The Bayes rule is sure their mean is "
        "near 0, with a prior standard deviation of 0.15. The modest prior's is 1.",
        setting.run(sure, {"modest prior": modest}, {"mean": np.arange(13) / 10}),
    )


CONTESTS: dict[str, Callable[[Setting], Contest]] = {
    "proportion": proportion,
    "means": many_means,
    "regression": small_regression,
    "probit": separated_probit,
    "bad-prior": bad_prior,
}
