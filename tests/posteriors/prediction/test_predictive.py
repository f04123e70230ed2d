"""A normal with a chi-square precision is Student's t, which checks every integral."""

import numpy as np
import pytest
from scipy import stats

from decision import LinLin, Quadratic, ZeroOne, bayes_action
from posteriors import Predictive
from posteriors.accuracy import Sampling
from posteriors.draws.variable import Axes
from posteriors.prediction import ConditionalNormal

RNG = np.random.default_rng(0)
SCALE = np.sqrt(8 / RNG.chisquare(8, 10_000))
CENTRE = 3 + SCALE * RNG.normal(0, 0.75, 10_000)
TRUTH = stats.t(8, 3, 1.25)
PREDICTIVE = Predictive(
    lambda rows, _: ConditionalNormal(CENTRE[rows], SCALE[rows]), Sampling(4, 2500), Axes(), 1
)


def test_probabilities_and_quantiles():
    for found, truth in [
        (PREDICTIVE.cdf(1), TRUTH.cdf(1)),
        (PREDICTIVE.quantile(0.99), TRUTH.ppf(0.99)),
        (PREDICTIVE.expectation(), 3),
    ]:
        assert abs(found.value - truth) < 4 * found.nse


@pytest.mark.parametrize(
    ("loss", "action"),
    [(LinLin(q=0.9), TRUTH.ppf(0.9)), (Quadratic(), 3), (ZeroOne(1), 3), (ZeroOne(), 3)],
    ids=repr,
)
def test_integrating_shrinks_the_error(loss, action):
    integrated, simulated = (
        bayes_action(loss, PREDICTIVE),
        bayes_action(loss, PREDICTIVE.simulate()),
    )
    assert abs(integrated.action - action) < 4 * integrated.nse
    assert integrated.nse < 0.8 * simulated.nse
    assert "integrated" in integrated.method


def test_plain_loss_gets_the_same_outcomes_every_time():
    found = bayes_action(lambda a, w: (a - w) ** 2, PREDICTIVE)
    assert found.action == pytest.approx(PREDICTIVE.simulate().values.mean())
    assert abs(found.risk - TRUTH.var()) < 4 * found.risk_nse
