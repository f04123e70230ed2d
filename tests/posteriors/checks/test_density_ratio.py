import numpy as np
import pytest
from scipy import stats

from posteriors import (
    InputError,
    Model,
    NormalMixture,
    OrderedProbit,
    PositiveDefinite,
    Regression,
    StudentT,
    Tobit,
    density_ratio_test,
    priors,
)

RHO = 0.8


def simulate_autoregression(stationary):
    y = np.random.default_rng(1).standard_normal((10_000, 5))
    y[:, 0] /= np.sqrt(1 - RHO**2) if stationary else 1
    for t in range(1, 5):
        y[:, t] += RHO * y[:, t - 1]
    return y


@pytest.mark.parametrize("stationary", [True, False])
@pytest.mark.parametrize("error", [None, "no determinant", "no first term"])
def test_the_planted_errors_of_example_8_1_1(stationary, error):
    def log_density(y):
        squares = ((y[:, 1:] - RHO * y[:, :-1]) ** 2).sum(axis=1)
        squares += (error != "no first term") * (1 - RHO**2) * y[:, 0] ** 2
        constant = (error != "no determinant") * np.log(1 - RHO**2) - 5 * np.log(2 * np.pi)
        return (constant - squares) / 2

    result = density_ratio_test(
        simulate_autoregression(stationary), log_density, vectorized=True, rng=1
    )
    assert result.passed == (stationary and error is None)
    if stationary and error == "no determinant":
        assert abs(result.log_ratio.value - np.log(0.6)) < 4 * result.log_ratio.nse


@pytest.mark.parametrize("dof", [10, 11])
def test_wishart_draws(dof):
    scale = np.array([[4, -1, 2], [-1, 3, -2], [2, -2, 6]])
    result = density_ratio_test(
        {"a": stats.wishart(dof, scale).rvs(3000, random_state=1)},
        lambda p: stats.wishart(10, scale).logpdf(p["a"].T),
        parameters={"a": PositiveDefinite(3)},
        vectorized=True,
        rng=1,
    )
    assert result.passed == (dof == 10)


@pytest.mark.parametrize("errors", [None, StudentT(), NormalMixture(2)])
def test_a_regression_s_prior_is_normalised(errors):
    prior = priors.Normal(0, sd=1), priors.ScaledChiSquare(s2=5, nu=5)
    model = Regression("y ~ x", {"y": [1, 3, 2], "x": [0, 1, 3]}, *prior, errors)
    assert density_ratio_test(model, draws=4000, rng=1).passed


@pytest.mark.parametrize("sd", [1, 2])
def test_a_model_s_data_density(sd):
    model = Model(
        parameters=["m"],
        log_likelihood=lambda p, y: -((y - p["m"]) ** 2 + np.log(2 * np.pi)) / 2,
        simulate=lambda p, rng: rng.normal(p["m"], sd, 2),
        data=np.zeros(2),
    )
    assert density_ratio_test(model, given={"m": 3.0}, draws=1500, rng=1).passed == (sd == 1)


def test_categories_are_tested_and_censored_data_refused():
    data, point = {"y": [1, 2, 5]}, {"coef": [0.4], "cutpoint": [0.8]}
    assert density_ratio_test(OrderedProbit("y ~ 1", data), given=point, draws=600, rng=1).passed
    with pytest.raises(InputError, match="no density"):
        density_ratio_test(
            Tobit("y ~ 1", data, lower=1), given={"coef": [1.0], "sigma": 1.0}, draws=100, rng=1
        )
