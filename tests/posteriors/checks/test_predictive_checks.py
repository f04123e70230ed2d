import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

from posteriors import Fit, InputError, Model, Regression, importance, posterior_check, prior_check

MODEL = Model(
    parameters={"m": stats.norm()},
    log_likelihood=lambda p, y: -((y - p["m"][:, None]) ** 2) / 2,
    simulate=lambda p, rng: rng.normal(p["m"], 1, 2),
    data=np.array([1.0, 2.0]),
    vectorized=True,
)


@pytest.mark.parametrize(
    ("check", "mean", "variance"),
    [
        (lambda: prior_check(MODEL, np.mean, draws=2000, rng=1), 0, 3 / 2),
        (lambda: posterior_check(MODEL.sample(rng=1), np.mean, draws=2000, rng=1), 1, 5 / 6),
        (
            lambda: posterior_check(
                Fit(MODEL, importance(MODEL, stats.norm(), rng=1)), np.mean, rng=1
            ),
            1,
            5 / 6,
        ),
    ],
)
def test_probabilities_match_the_closed_form(check, mean, variance):
    row = check().table.loc["mean"]
    assert row.observed == 1.5
    assert abs(row.probability - stats.norm.cdf(1.5, mean, variance**0.5)) < 4 * row.nse


def test_a_pair_can_surprise_though_neither_member_does():
    model = Model(
        parameters={"m": stats.norm()},
        log_likelihood=len,
        simulate=lambda p, rng: rng.normal(p["m"], 0.1, 3),
        data=np.array([-1.0, 1.0, -1.0]),
    )
    check = prior_check(model, {"y": lambda y: y}, rng=1)
    assert not check.table["surprising"].any()
    assert check.pairs["probability"]["y[0]", "y[1]"] < 0.005
    assert check.pairs["probability"]["y[0]", "y[2]"] > 0.3
    assert len(check.plot().axes) == len(check.plot_pairs().axes) == 3
    assert check.plot_pairs([("y[2]", "y[0]")]).axes[0].get_xlabel() == "y[2]"
    plt.close("all")


def test_ties_and_undefined_values():
    statistics = {"always": lambda y: 1, "sometimes": lambda y: np.log(y[0])}
    table = prior_check(MODEL, statistics, draws=400, rng=1).table
    assert not table["surprising"].any()
    assert table["undefined"]["always"] == 0
    assert abs(table["undefined"]["sometimes"] - 200) < 40


def test_no_array_of_draws_by_rows_is_kept():
    y = np.random.default_rng(1).exponential(size=28_000)
    fit = Regression("y ~ 1", {"y": y}).sample(rng=1)
    tracemalloc.start()
    table = posterior_check(fit, draws=200, rng=1).table
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * y.nbytes
    assert table.index[table["surprising"]].tolist() == ["skewness", "kurtosis", "min", "max"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: posterior_check(MODEL), "needs a fit"),
        (lambda: prior_check(MODEL, {"a": 3}), "must be functions"),
        (lambda: prior_check(MODEL, {"a": lambda y: np.nan}), "a is NaN for the observed"),
        (lambda: prior_check(MODEL, np.mean, draws=9).plot_pairs(), "at least two"),
        (lambda: prior_check(MODEL, draws=9).plot(["man"]), "no statistic 'man'"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_statistics_with_the_same_key_are_both_kept():
    statistics = {"first": lambda y: {"value": y[0]}, "last": lambda y: {"value": y[1]}}
    observed = prior_check(MODEL, statistics, draws=5, rng=1).observed
    assert observed.to_dict() == {"first value": 1, "last value": 2}
