from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp, softmax

from posteriors import InputError, Regression
from posteriors.priors import Normal, ScaledChiSquare, Selection, Zellner

FORMULA, PRECISION = "y ~ a + b + c + d", ScaledChiSquare(s2=2, nu=4)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    a, b, c, d, e = rng.standard_normal((5, 30))
    return pd.DataFrame({"a": a + 3, "b": a + 0.2 * b, "c": c, "d": d, "y": 0.6 * a + 0.3 * c + e})


def test_inclusion_matches_an_enumeration_of_all_models(frame):
    base, chances = Normal(0.2, sd=1.5), np.array([0.5, 0.3, 0.5, 0.8])
    prior = Selection(dict(zip("abcd", chances, strict=True)), base)
    fit = Regression(FORMULA, frame, prior, PRECISION).sample(rng=1)
    subsets, x = np.array(list(product([False, True], repeat=4))), fit.model.x
    logs = [
        Regression(frame.y, x[:, [True, *s]], base, PRECISION).exact_log_evidence() for s in subsets
    ]
    logs += np.log(np.where(subsets, chances, 1 - chances)).sum(axis=1)
    found = fit.draws["included"].expectation()
    assert (abs(found.value[1:] - softmax(logs) @ subsets) < 4 * found.nse[1:]).all()
    assert fit.log_marginal_likelihood().value == pytest.approx(logsumexp(logs))
    assert fit.plot_inclusion().axes[0].get_yticklabels()[0].get_text() == "Intercept"


def test_signs_agree_with_weighting_draws_from_the_prior(frame):
    prior = Selection(0.5, Normal(0, sd=0.5), positive="a", negative=["b", "c"])
    fit = Regression("y ~ 0 + a + b + c", frame[:8], prior, PRECISION).sample(rng=1)
    rng = np.random.default_rng(2)
    coef = abs(rng.normal(0, 0.5, (200_000, 3))) * [1, -1, -1] * rng.integers(2, size=(200_000, 3))
    errors = frame.y[:8].to_numpy() - coef @ fit.model.x.T
    weights = softmax(stats.multivariate_t(shape=np.eye(8) / 2, df=4).logpdf(errors))
    for name, values in {"coef": coef, "included": coef != 0}.items():
        found, mean = fit.draws[name].expectation(), weights @ values
        nse = np.sqrt(found.nse**2 + weights**2 @ (values - mean) ** 2)
        assert (abs(found.value - mean) < 4 * nse).all()


def test_the_default_does_not_care_about_units_or_origins(frame):
    moved = frame.assign(a=frame.a * 1e4 + 1e8, c=frame.c / 1e6, y=frame.y * 1e3 - 1e7)
    first, second = (Regression(FORMULA, f, Selection()).sample(300, rng=1) for f in (frame, moved))
    assert (first.draws["included"].values == second.draws["included"].values).all()


def test_a_few_terms_are_found_among_more_columns_than_rows():
    rng = np.random.default_rng(3)
    x = rng.standard_normal((50, 120))
    x[:, -1] = 0
    y = x[:, :3].sum(axis=1) + 0.5 * rng.standard_normal(50)
    chances = Regression(y, x, Selection()).sample(300, rng=1).draws["included"].values.mean(axis=0)
    assert chances[:3].min() > 0.99
    assert chances[3:].mean() < 0.05


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (Selection(50), "at most 1"),
        (Selection(1), "may be left out"),
        (Selection(base=Zellner(sd=1)), "are independent"),
        (Selection(positive="a", negative="a"), "both positive and negative"),
        (Selection({"e": 1}), "no term 'e'"),
    ],
)
def test_bad_priors_are_named(frame, prior, message):
    with pytest.raises(InputError, match=message):
        Regression(FORMULA, frame, prior)
