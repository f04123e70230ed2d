"""Intervals and choices after sampling until a tolerance is met."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.calibration.coverage import Case
from decision import Choices, LinLin, Quadratic, bayes_action
from posteriors import Model, Regression, priors

_Y = pd.DataFrame({"y": stats.norm.ppf((np.arange(20) + 0.5) / 20)})
_MEAN = stats.t(19, 0, _Y.y.sem())
_GAMMA = stats.gamma(3)

# Each model, with its outcome and that outcome's exact posterior distribution.
_MODELS = {
    "regression": (Regression("y ~ 1", _Y, priors.Flat()), "coef[Intercept]", _MEAN),
    "user's model": (
        Model(
            parameters={"x": (0, None)},
            log_likelihood=lambda p: 2 * np.log(p["x"]) - p["x"],
            vectorized=True,
        ),
        "x",
        _GAMMA,
    ),
}


def _settle(setting: str, loss: object, share: float, rng: np.random.Generator) -> object:
    model, quantity, exact = _MODELS[setting]
    return bayes_action(loss, model, quantity=quantity, tolerance=share * exact.std(), rng=rng)


def _choose(rng: np.random.Generator) -> object:
    """The worse of two options loses by just over the margin; covering means avoiding it."""
    model, quantity, exact = _MODELS["regression"]
    best, worse = -0.99 * exact.std(), 1.01 * exact.std()
    margin = 0.999 * (worse**2 - best**2)
    options = Choices([best, worse])
    result = bayes_action(Quadratic(), model, options, quantity=quantity, tolerance=margin, rng=rng)
    return SimpleNamespace(reliable=result.reliable, interval=lambda: [result.action] * 2)


CASES = [
    # The first look of 4,000 draws meets this tolerance about half of the time.
    Case(
        "Mean, tolerance at the first look's NSE",
        "regression",
        partial(_settle, "regression", Quadratic(), 4000**-0.5),
        _MEAN.mean,
    ),
    *(
        Case(
            "0.9 quantile, two looks or more",
            setting,
            partial(_settle, setting, LinLin(q=0.9), share),
            partial(_MODELS[setting][2].ppf, 0.9),
        )
        for setting, share in (("regression", 0.015), ("user's model", 0.03))
    ),
    Case("Choice within the margin", "regression", _choose, lambda: -0.99 * _MEAN.std(), (0.95, 1)),
]
