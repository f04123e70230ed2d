import numpy as np
import pandas as pd
import pytest
from scipy import stats

from decision import choose_model
from posteriors import (
    Draws,
    Estimate,
    Fit,
    GammaPoisson,
    InputError,
    Model,
    ModelProbabilities,
    NormalGamma,
    Probit,
    Regression,
    Tobit,
    log_bayes_factor,
    model_probabilities,
    priors,
)

Y = np.array([1.0, 2.0, 0.4, 1.1, 3.0, 1.7])
DATA = pd.DataFrame({"y": Y, "x": [0, 1, 0, 0.5, 2, 1]})


def location(sd, y=Y):
    return Model(
        parameters={"m": stats.norm(0, sd)},
        log_likelihood=lambda p, y: -((y - p["m"][:, None]) ** 2 + np.log(2 * np.pi)) / 2,
        data=y,
        vectorized=True,
    )


def exact(sd):
    return stats.multivariate_normal.logpdf(Y, cov=np.eye(len(Y)) + sd**2)


def test_bayes_factors_and_probabilities_match_the_closed_form():
    fits = {name: location(sd).sample(500, rng=1) for name, sd in (("narrow", 1), ("wide", 10))}
    factor = log_bayes_factor(*fits.values())
    assert abs(factor.value - exact(1) + exact(10)) < 4 * factor.nse
    table = model_probabilities(fits, {"wide": 3, "narrow": 1}).table
    truth = 1 / (1 + 3 * np.exp(exact(10) - exact(1)))
    assert abs(table.probability["narrow"] - truth) < 4 * table.probability_nse["narrow"]
    assert table.probability_nse["wide"] == pytest.approx(
        truth * (1 - truth) * factor.nse, rel=0.02
    )


def test_a_training_sample_lets_default_priors_be_compared():
    fits = [Regression(formula, DATA).sample(100, rng=1) for formula in ("y ~ x", "y ~ 1")]
    assert "default" in fits[0].log_marginal_likelihood().notes[-1]
    with pytest.raises(InputError, match=r"model 1 has a default prior.*training="):
        model_probabilities(fits)
    assert log_bayes_factor(*fits, training=4).value > 0


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (Regression("y ~ 1", DATA, priors.Flat()), {}, "an improper prior"),
        (Regression("np.log(y) ~ 1", DATA), {"training": 3}, r"different data \(6 of 6 values"),
        (location(1, Y[1:]), {}, "6 values against 5"),
        (Model(parameters=["m"], log_likelihood=len), {}, r"Model\(data=...\)"),
        (Y, {}, "needs a fit or a model"),
        (location(2), {"prior": [1, -1]}, "none negative"),
        (location(2), {"prior": {"a": 1, "c": 1}}, "for each of a, b"),
    ],
)
def test_comparisons_that_would_mislead_are_refused(other, options, message):
    with pytest.raises(InputError, match=message):
        model_probabilities({"a": location(1), "b": other}, **options)


def probabilities(nse):
    evidence = {"calm": Estimate(-1000 + np.log(4), nse), "wild": Estimate(-1000.0, 0.0)}
    return ModelProbabilities(evidence, pd.Series(0.5, ["calm", "wild"]))


def test_losses_can_make_the_less_probable_model_the_choice():
    assert choose_model(probabilities(0.01)).action == "calm"
    choice = choose_model(probabilities(0.01), [[0, 1], [9, 0]])
    assert (choice.action, choice.settled) == ("wild", True)
    np.testing.assert_allclose(choice.table["risk"], [0.8, 1.8])
    assert choice.table["regret_nse"]["calm"] == pytest.approx(10 * 0.16 * 0.01)
    by_name = {"hedge": {"wild": 0, "calm": 1}, "wait": {"wild": 9, "calm": 0}}
    unsure = choose_model(probabilities(1), by_name)
    assert (unsure.action, unsure.settled) == ("hedge", False)
    with pytest.raises(InputError, match="a row for each of calm, wild"):
        choose_model(probabilities(1), {"hedge": {"calm": 1}})


def test_a_probability_is_never_set_against_a_density():
    counts = pd.DataFrame({"y": [0, 1, 0, 1, 1, 0]})
    linear, tobit = Regression("y ~ 1", counts), Tobit("y ~ 1", counts, lower=0)
    pairs = [(linear, tobit), (tobit, Probit("y ~ 1", counts))]
    for pair in [*pairs, (GammaPoisson(counts.y), NormalGamma(counts.y))]:
        with pytest.raises(InputError, match="depend on the units"):
            model_probabilities(pair, training=3)


def test_a_limit_that_no_row_reaches_changes_nothing():
    prior = priors.Normal(0, sd=5), priors.ScaledChiSquare(s2=3, nu=3)
    pair = Tobit("y ~ 1", DATA, *prior, lower=-99), Regression("y ~ 1", DATA, *prior)
    factor = log_bayes_factor(*pair, rng=1)
    assert factor.value == pytest.approx(0, abs=4 * factor.nse + 1e-9)


def test_losses_follow_the_labels_of_models_named_by_number():
    evidence = {2: Estimate(0.0, 0.0), 1: Estimate(-50.0, 0.0)}
    models = ModelProbabilities(evidence, pd.Series(0.5, [2, 1]))
    losses = pd.DataFrame({"A": [9, 0], "B": [1, 1]}, range(1, 3))
    assert choose_model(models, losses).action == "A"
    assert choose_model(models).action == 2
    with pytest.raises(InputError, match="a number in every cell"):
        choose_model(models, {"A": 1, "B": 2})


def test_training_must_pick_the_same_data_in_each_model():
    lagged = Model(
        parameters={"m": stats.norm()},
        log_likelihood=lambda p, y: -((y[1:] - p["m"] * y[:-1]) ** 2) / 2,
        data=Y,
    )
    with pytest.raises(InputError, match="6 in the first model, 5 in the second"):
        log_bayes_factor(Regression("y ~ 1", DATA), Fit(lagged, Draws({"m": Y})), training=3)
