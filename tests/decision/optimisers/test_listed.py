"""Listed and whole-number actions, against enumeration."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decision import Absolute, Choices, Integers, LinLin, bayes_action
from posteriors import InputError

W = np.random.default_rng(0).poisson(300, 1500)


@given(st.floats(0.05, 0.95), st.sampled_from([400, 10**4, 10**9, np.inf]), st.booleans())
def test_whole_numbers_match_enumeration(q, high, built_in):
    loss = LinLin(q=q)
    found = bayes_action(loss if built_in else lambda a, w: loss(a, w), W, Integers(0, high))
    risks = {a: loss(a, W).mean() for a in range(260, 340)}
    assert isinstance(found.action, int)
    assert found.risk == pytest.approx(min(risks.values()))
    assert risks[found.runner_up] == pytest.approx(sorted(risks.values())[1])


def test_price_break_far_from_the_obvious_order():
    def cost(a, w):
        return (0.6 if a >= 450 else 1) * a + 3 * np.maximum(w - a, 0)

    assert bayes_action(cost, W, Integers(0, 2000)).action == 450


@pytest.mark.parametrize("loss", [lambda a, w: -a - w, lambda a, w: np.maximum(w - a, 0)])
def test_no_minimum(loss):
    with pytest.raises(InputError, match="no minimum"):
        bayes_action(loss, W, Integers(-5, np.inf))


def test_limits():
    with pytest.raises(InputError, match="reaches past"):
        Integers(0, 1e30)
    with pytest.raises(InputError, match="the limit is 100,000"):
        bayes_action(lambda a, w: abs(a.sum() - w), W, Integers([0, 0], [999, 999]))


def test_whole_vector():
    found = bayes_action(
        lambda a, w: abs(a @ [100, 7] - w) + a.sum() / 10, W, Integers([0, 0], [4, 20])
    )
    assert list(found.action) == [3, 0]
    assert found.table.index[0] == (3, 0)


def test_table_pairs_the_draws():
    found = bayes_action(Absolute(), W, Choices({"low": 280, "mid": 300, "high": 305}))
    gap = abs(305 - W) - abs(300 - W)
    assert list(found.table.index) == ["mid", "high", "low"]
    assert found.table.loc["high", "regret"] == pytest.approx(gap.mean())
    assert found.table.loc["high", "regret_nse"] == pytest.approx(gap.std() / 1500**0.5, rel=0.15)
    assert found.near_best(regret=2) == ["mid", "high"]


def test_one_order_for_each_product():
    demand = pd.DataFrame({"tea": W, "jam": W // 100})
    found = bayes_action(LinLin(q=0.9), demand, Integers(0, 1000))
    expected = demand.apply(np.quantile, q=0.9, method="inverted_cdf")
    assert found.action.to_dict() == expected.to_dict()
    assert found.settled["jam"]
    sizes = bayes_action(Absolute(), demand, Choices([1, 10, 250]))
    assert sizes.action.to_dict() == {"tea": 250, "jam": 1}


def test_many_whole_numbers_keep_their_own_costs_and_bounds():
    rng = np.random.default_rng(1)
    demand, q = rng.poisson(rng.uniform(2, 90, 130), (201, 130)), rng.uniform(0.2, 0.8, 130)
    most = rng.integers(20, 99, 130)
    found = bayes_action(LinLin(q=q), demand, Integers(0, most))
    free = [np.quantile(w, own, method="inverted_cdf") for w, own in zip(demand.T, q, strict=True)]
    np.testing.assert_array_equal(found.action, np.minimum(free, most))
    for i in (0, 64, 129):
        alone = bayes_action(LinLin(q=q[i]), demand[:, i], Integers(0, most[i]))
        assert (found.nse[i], found.risk[i]) == pytest.approx((alone.nse, alone.risk))
