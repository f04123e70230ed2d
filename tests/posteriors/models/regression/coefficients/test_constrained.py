import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from posteriors import InputError, Regression
from posteriors.priors import Constrained, Normal, ScaledChiSquare

BASE, PRECISION = Normal(0, sd=1), ScaledChiSquare(s2=2, nu=4)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    x, z, e = rng.standard_normal((3, 40))
    return pd.DataFrame({"x": x, "z": z + x, "y": 0.4 * x - 0.5 * z + e, "g": ["a", "b"] * 20})


@pytest.mark.parametrize("floor", [-0.6, 0.1])  # by rejection, and by the chain
def test_more_constraints_than_coefficients_agree_with_quadrature(frame, floor):
    prior = Constrained(f"z >= {floor}; x >= z; x + z <= 1.5; x <= 1", BASE)
    fit = Regression("y ~ 0 + x + z", frame, prior, PRECISION).sample(1500, rng=1)
    step = 0.002  # the offsets keep grid points off the slanting edges, equally on both sides
    x, z = np.meshgrid(np.arange(floor + step / 2, 1, step), np.arange(floor + step / 2, 1, step))
    inside = np.heaviside((x - z).round(9), 0.5) * np.heaviside((1.5 - x - z).round(9), 0.5)
    weights = stats.norm.pdf(x) * stats.norm.pdf(z) * inside
    errors = np.stack([x, z, -np.ones_like(x)], axis=-1)
    gram = frame[["x", "z", "y"]].T @ frame[["x", "z", "y"]]
    squares = np.vecdot(errors @ gram.to_numpy(), errors)
    at_zero = stats.multivariate_t(shape=np.eye(40) / 2, df=4).logpdf(np.zeros(40))
    joint = weights * np.exp(at_zero - 22 * np.log1p(squares / 2))
    for estimate, expected in [
        (fit.draws["coef[x]"].expectation(), np.average(x, weights=joint)),
        (fit.draws["coef[z]"].expectation(), np.average(z, weights=joint)),
        ((fit.draws["sigma"] ** 2).expectation(), np.average((2 + squares) / 42, weights=joint)),
        (fit.log_marginal_likelihood(), np.log(joint.sum() / weights.sum())),
    ]:
        assert abs(estimate.value - expected) < 4 * estimate.nse


@pytest.mark.parametrize(("edge", "mean"), [(10, 10.098093), (40, 40.024969), (-40, -40.024969)])
def test_a_far_wall_gives_the_truncated_normal(edge, mean):
    prior = Constrained(f"x0 {'>=' if edge > 0 else '<='} {edge}", BASE)
    draws = Regression(np.ones(3), np.zeros(3), prior, PRECISION).sample(1000, rng=1).draws
    estimate = draws["coef[x0]"].expectation()
    assert abs(estimate.value - mean) < 4 * estimate.nse < 0.01


@pytest.mark.parametrize(
    "terms", ["poly(x, 3)", "bs(x, df=6)", "smooth(x, 1, knots=8)", "g * poly(x, 2)"]
)
def test_a_shape_that_the_data_contradict_holds_and_mixes(frame, terms):
    data = frame.assign(y=frame.y - 9 * frame.x + 3 * frame.x**2)
    fit = Regression(f"y ~ {terms}", data, Constrained(increasing="x", concave="x")).sample(
        300, rng=1
    )
    grid = np.linspace(data.x.min(), data.x.max(), 31)
    curve = fit.curve(pd.DataFrame({"x": grid, "g": "b"})).values
    assert np.diff(curve).min() > 0 > np.diff(curve, 2).max()
    assert fit.summary(shapes=True).ess_bulk.min() > 200


@settings(max_examples=8)
@given(st.integers(0, 999), st.integers(1, 12), st.sampled_from([1e-6, 1, 1e6]))
def test_every_draw_is_inside_any_polytope(seed, count, unit):
    rng = np.random.default_rng(seed)
    matrix, x = rng.standard_normal((count, 3)), rng.standard_normal((20, 3))
    lower = (matrix @ rng.normal(0, 5, 3) - rng.exponential(size=count) ** 3) * unit
    prior = Constrained(matrix=matrix, lower=lower)
    coef = Regression(rng.standard_normal(20) * unit, x, prior).sample(100, 2, rng).draws["coef"]
    assert (coef.values @ matrix.T >= lower).all()
    assert coef.summary().ess_bulk.min() > 30


def test_the_priors_mass_is_the_chance_of_an_order():
    order = Constrained(" <= ".join(f"x{j}" for j in range(7)), BASE)
    model = Regression(np.ones(7), np.eye(7), order, PRECISION)
    mass = model.log_prior_mass(np.random.default_rng(0))
    assert abs(mass.value + np.log(5040)) < 4 * mass.nse < 0.1
    drawn = model.simulate_prior(1000, np.random.default_rng(0))["coef"]
    assert (np.diff(drawn) >= 0).all()
    assert drawn[:, -1].mean() == pytest.approx(1.35218, abs=4 * 0.63 / 1000**0.5)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (Constrained("x >= 1; Intercept >= 0; z >= x; z <= 0"), "'x >= 1', 'z >= x', 'z <= 0';"),
        (Constrained("0 <= x <= 0"), "exact equality"),
        (Constrained(increasing="x", decreasing="x"), "'increasing in x', 'decreasing in x'"),
        (Constrained(concave="x"), "straight line"),
        (Constrained("x = z"), "is an equation"),
        (Constrained("w >= 0"), "no term 'w'"),
        (Constrained(), "from 1 to"),
        (Constrained(matrix=[[1, 0]], lower=0), "a column for each"),
        (Constrained("x >= 0", Normal(sd=1, given_sigma=True)), "without given_sigma"),
    ],
)
def test_bad_constraints_are_named(frame, prior, message):
    with pytest.raises(InputError, match=message):
        Regression("y ~ x + z", frame, prior)
