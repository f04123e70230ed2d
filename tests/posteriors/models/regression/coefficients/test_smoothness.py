import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax

from posteriors import SUR, InputError, Regression
from posteriors.priors import Constrained, Normal, ScaledChiSquare, Zellner

OTHERS = " + english + lunch + np.log(income)"
SURFACE = "stratio * np.log(income) + english + lunch"
SQUARES = SURFACE + " + I(stratio**2) + I(np.log(income)**2)"
CUBES = " + ".join(f"I(stratio**{i} * np.log(income)**{3 - i})" for i in range(4))
SMOOTH = [f"smooth(stratio, sd={sd})" for sd in (0.5, 1, 2, 5)]
POLYNOMIALS = [f"poly(stratio, {order})" for order in (2, 3, 4, 5)]
PRIORS = Normal(0, sd=3), ScaledChiSquare(s2=1, nu=3)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    x = rng.choice([0, 0.4, 1, 2.5, 3, 5], 30)
    return pd.DataFrame({"x": x, "z": rng.random(30), "y": np.sin(x) + rng.normal(0, 0.3, 30)})


@pytest.mark.parametrize(
    ("terms", "rest", "expected"),
    [
        (SMOOTH, "", [-912.4573, -911.5170, -911.6266, -913.5087]),
        (SMOOTH, OTHERS, [-806.2772, -807.0044, -808.2665, -811.1137]),
        (POLYNOMIALS, "", [-911.0031, -912.6455, -914.1524, -915.3689]),
        (POLYNOMIALS, OTHERS, [-807.7776, -809.8334, -810.9572, -812.7080]),
        ([SURFACE, SQUARES, f"{SQUARES} + {CUBES}"], "", [-805.6166, -808.9928, -814.6408]),
    ],
)
def test_the_marginal_likelihoods_of_gewekes_examples(shared, terms, rest, expected):
    schools = pd.read_csv(shared / "data" / "ma_schools.csv")
    priors = Zellner(710, sd=15), ScaledChiSquare(s2=3 / 225, nu=1)
    found = [
        Regression(f"score4 ~ {t}{rest}", schools, *priors).exact_log_evidence() for t in terms
    ]
    assert found == pytest.approx(expected, abs=1e-4)


def test_the_curve_at_any_point_is_that_of_the_gaussian_process(frame):
    """The reference is the integrated Wiener process of (5.32), with a nearly flat line."""
    known = ScaledChiSquare(s2=0.09e9, nu=1e9)
    fit = Regression("y ~ smooth(x, sd=1.5)", frame, Normal(0, sd=300), known).sample(rng=1)
    wanted = np.array([-1, 0.4, 1.7, 4.2, 6.5])
    points = np.append(frame.x, wanted) + 2
    low, high = np.minimum.outer(points, points), np.maximum.outer(points, points)
    cov = 1.5**2 * low**2 * (3 * high - low) / 6 + 1e5 * (1 + np.outer(points, points))
    weights = np.linalg.solve(cov[:30, :30] + 0.09 * np.eye(30), cov[:30, 30:])
    mean, variance = frame.y @ weights, np.diag(cov[30:, 30:] - cov[30:, :30] @ weights)
    curve = fit.curve({"x": wanted})
    for estimate, expected in [(curve, mean), ((curve - mean) ** 2, variance)]:
        assert (abs(estimate.expectation().value - expected) < 4 * estimate.expectation().nse).all()
    spread = fit.predictive({"x": wanted}).summary().sd
    assert spread.to_numpy() == pytest.approx(np.sqrt(variance + 0.09), rel=0.03)
    assert fit.forecast(1, {"x": 6.5}).summary().sd.item() == pytest.approx(spread.iloc[-1])


def test_several_sds_are_averaged_by_their_evidence(frame):
    sds = [0.3, 1, 4]
    logs = [Regression(f"y ~ smooth(x, {sd})", frame, *PRIORS).exact_log_evidence() for sd in sds]
    fit = Regression(f"y ~ smooth(x, {sds})", frame, *PRIORS).sample(1000, rng=1)
    assert fit.log_marginal_likelihood().value == pytest.approx(logsumexp(logs) - np.log(3))
    estimate = fit.draws["smooth_sd[x]"].expectation()
    assert abs(estimate.value - softmax(logs) @ sds) < 4 * estimate.nse
    assert len(fit.summary(shapes=True)) == len(fit.summary()) + 4
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1, 1), (1e6, 1e-5)])
def test_the_default_finds_a_precise_curve_in_any_units(x_unit, y_unit):
    x, noise = np.linspace(0, 12, 50), np.random.default_rng(1).normal(0, 0.02, 50)
    data = {"my x": x * x_unit, "y": (np.sin(x) + noise) * y_unit}
    fit = Regression("y ~ smooth(`my x`)", data).sample(200, rng=1)
    assert fit.model.terms[:3] == ("Intercept", "my x", "smooth(my x)[1]")
    assert fit.model.prior_kind() == "default"
    # The roughest shapes may take up some noise, but the prior must not add any.
    assert fit.draws["sigma"].expectation().value / y_unit < 0.025
    assert abs(fit.curve(data).expectation().value / y_unit - np.sin(x)).max() < 0.06


def test_each_curve_keeps_its_own_columns(frame):
    model = Regression("y ~ smooth(z, 2, knots=4) + smooth(np.sqrt(x), sd=5)", frame)
    assert [(term.name, term.curve.sds) for term in model.design.curves] == [
        ("z", (2,)),
        ("np.sqrt(x)", (5,)),
    ]
    assert list(model.prior.coef.sd.filter(like="smooth")) == pytest.approx([2] * 2 + [5] * 4)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("x + smooth(x)", "includes the line"),
        ("smooth(x):z", "term of its own"),
        ("smooth(x, sd=0)", "positive sd"),
        ("smooth(np.sign(x))", "three or more"),
        ("smooth(x, knots=2)", "from 3 to"),
    ],
)
def test_bad_terms_are_named(frame, terms, message):
    with pytest.raises(InputError, match=message):
        Regression(f"y ~ {terms}", frame)


def test_what_cannot_apply_the_prior_refuses_it(frame):
    with pytest.raises(InputError, match="is for Regression"):
        SUR(["y ~ smooth(x)", "z ~ 1"], frame)
    with pytest.raises(InputError, match="give each curve one sd"):
        Regression("y ~ smooth(x)", frame, Constrained(increasing="x"))
