import numpy as np
import pandas as pd
import pytest
from scipy import stats

from decision import hypothesis_test
from posteriors import BetaBinomial, Draws, GammaPoisson, InputError, NormalMean, Regression, priors


@pytest.mark.parametrize(("chance", "reject"), [(0.049, True), (0.051, False)])
def test_costs_of_19_to_1_reject_below_five_percent(chance, reject):
    null = Draws([True, False], [chance, 1 - chance], exact=True)
    test = hypothesis_test(null, false_rejection=19, false_acceptance=1)
    assert (test.reject, test.threshold, test.settled) == (reject, 0.05, True)
    assert test.risk.value == pytest.approx(min(19 * chance, 1 - chance))
    assert test.to_dict()["p_value"] is None


def test_a_flat_prior_gives_the_one_sided_p_value():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=12), "y": rng.normal(size=12)})
    test = hypothesis_test(Regression("y ~ x", frame, priors.Flat()).sample(rng=1), "x", at_most=0)
    classical = stats.linregress(frame.x, frame.y, alternative="greater")
    assert test.p_value == pytest.approx(classical.pvalue)
    assert abs(test.probability.value - test.p_value) < 4 * test.probability.nse
    assert "coef[x] <= 0" in repr(test)


@pytest.mark.parametrize("successes", [0, 3, 9, 10])
def test_exact_p_values(successes):
    fit = BetaBinomial(successes, 10).sample(10, rng=1)
    for side, alternative in (("at_most", "greater"), ("at_least", "less")):
        exact = stats.binomtest(successes, 10, 0.4, alternative).pvalue
        assert hypothesis_test(fit, **{side: 0.4}).p_value == pytest.approx(exact)
    fit = GammaPoisson(successes, 2).sample(10, rng=1)
    exact = stats.poisson.sf(successes - 1, 4)
    assert hypothesis_test(fit, at_most=2).p_value == pytest.approx(exact)


def test_a_point_null_can_be_probable_though_significant():
    test = hypothesis_test(NormalMean(2.5, 1, priors.Normal(0, sd=100)).sample(10), equal=0)
    assert test.p_value == pytest.approx(2 * stats.norm.sf(2.5))
    assert test.odds == pytest.approx(
        stats.norm.pdf(2.5) / stats.norm.pdf(2.5, 0, np.hypot(1, 100))
    )
    assert not test.reject


def test_a_close_verdict_is_not_settled():
    draws = np.random.default_rng(0).normal(size=1000)
    assert not hypothesis_test(draws, at_most=np.quantile(draws, 0.049)).settled
    assert hypothesis_test(draws, at_most=-9).settled


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "state the null"),
        ({"equal": 0}, "no probability"),
        ({"at_least": 1, "at_most": 0}, "below at_most"),
        ({"at_most": 0, "false_rejection": 0}, "positive"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        hypothesis_test(np.linspace(1, 2, 50), **options)
