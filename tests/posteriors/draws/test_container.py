"""Names, labels, chains and weights stay with the draws."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posteriors import Draws, InputError

X = np.random.default_rng(0).normal(size=(4, 250, 2))


def schools(**options):
    return Draws.from_chains(
        {"theta": X, "mu": X[..., 0]}, labels={"theta": [["A", "B"]]}, **options
    )


def test_arithmetic_keeps_chains_labels_and_weights():
    draws = schools(weights=np.arange(1000.0))
    gap = np.exp(draws["theta"] - draws["mu"])
    assert (gap.n_chains, gap.n_draws) == (4, 250)
    expected = np.average(np.exp(X[..., 1] - X[..., 0]).ravel(), weights=np.arange(1000))
    assert gap.expectation().value.to_dict() == pytest.approx({"A": 1, "B": expected})
    assert np.array_equal(draws["theta[B]"].values, X[..., 1].ravel())


def test_frame_round_trip():
    draws = schools(log_weights=X[..., 1])
    again = Draws(draws.to_frame().sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(again.to_frame(), draws.to_frame())


def test_rows_pair_only_within_a_source():
    first, second = Draws(X[..., 0].ravel()), Draws(X[..., 0].ravel())
    with pytest.raises(InputError, match=r"Draws\.independent"):
        first - second
    both = Draws.independent(first=first, second=second)
    assert (both["first"] - both["second"]).values.var() == pytest.approx(2, abs=4 * 0.09)


def test_weights_are_never_dropped_silently():
    with pytest.raises(InputError, match=r"\.values.*resample"):
        np.asarray(Draws([1, 2], [1, 3]))
    assert Draws([1, 2], [1, 3]).resample(400, rng=0).values.mean() == 1.75


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Draws([1, 2, 3], [1, 1]), "one value for each draw"),
        (lambda: Draws([1, 2], [1, -1]), "negative"),
        (lambda: Draws([1, 2], [1, np.nan]), "NaN"),
        (lambda: Draws([1, 2], [1, 1], [0, 0]), "not both"),
        (lambda: Draws([]), "no draws"),
        (lambda: Draws({"a": [1, 2], "b": [1]}), "a has 2, b has 1"),
        (lambda: schools()["thta"], "nearest are theta"),
        (lambda: schools()["theta[C]"], "no element"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


@given(st.integers(1, 3000), st.floats(0.001, 0.999), st.booleans(), st.booleans())
def test_quantiles_invert_the_distribution_function(size, q, tied, weighted):
    rng = np.random.default_rng(size)
    x = rng.poisson(3, size) if tied else rng.normal(size=size)
    weights = rng.random(size) if weighted else None
    expected = np.quantile(x, q * (1 - 1e-12), weights=weights, method="inverted_cdf")
    assert Draws(x, weights).quantile(q).value == expected


def test_values_beside_a_table_follow_its_rows_into_chains():
    table = pd.DataFrame({"x": [1.0, 2, 3, 4], "w": [0.0, 1, 0, 3], ".chain": [1, 2, 1, 2]})
    for weights in (table["w"], table["w"].to_numpy(), table["w"][::-1]):
        draws = Draws(table, weights, exact=True, log_prior=weights)
        assert draws["x"].expectation().value == pytest.approx(3.5)
        assert draws.log_prior.tolist() == draws["w"].values.tolist()
    draws = Draws(table)
    with pytest.raises(InputError, match="sorted into chains"):
        Draws(draws, table["w"])
    with pytest.raises(InputError, match="sorted into chains"):
        Draws({"x": draws["x"], "w": table["w"]})


def test_columns_with_two_levels_keep_both_in_their_names():
    assert Draws(pd.DataFrame({("a", 1): [1, 2], ("a", 2): [3, 4]})).names == ["a,1", "a,2"]
