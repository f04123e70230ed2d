import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posteriors import InputError
from posteriors.supports import Ordered, PositiveDefinite, Probabilities, Real, Transform

# Each support, with the elements that its densities are taken with respect to.
SUPPORTS = [
    (Real(4, lower=[-np.inf, 1, -np.inf, -2], upper=[np.inf, np.inf, 3, 5]), np.ravel),
    (Real(lower=0), np.ravel),
    (Ordered(3), np.ravel),
    (Ordered(2, lower=4), np.ravel),
    (Probabilities((2, 3)), lambda x: x[:, :-1].ravel()),
    (PositiveDefinite(3), lambda x: x[np.tril_indices(3)]),
]


@given(st.sampled_from(SUPPORTS), st.integers(0, 10**6))
def test_the_map_inverts_and_its_jacobian_matches_differences(case, seed):
    support, elements = case
    transform = Transform({"x": support})
    free = np.random.default_rng(seed).normal(size=(1, transform.size))
    batch, log_jacobian = transform.constrain(free)
    np.testing.assert_allclose(transform.unconstrain(batch), free, atol=1e-8)
    steps = 1e-6 * np.eye(transform.size)
    up, down = (transform.constrain(free + sign * steps)[0]["x"] for sign in (1, -1))
    slopes = [(elements(a) - elements(b)) / 2e-6 for a, b in zip(up, down, strict=True)]
    assert np.linalg.slogdet(slopes)[1] == pytest.approx(log_jacobian[0], abs=1e-5)


@pytest.mark.parametrize(
    ("support", "outside"),
    [
        (Real(lower=0), -1),
        (Real(lower=0, upper=1), 1),
        (Ordered(2), [2, 1]),
        (Probabilities(2), [0.5, 0.6]),
        (PositiveDefinite(2), [[1, 2], [2, 1]]),
    ],
)
def test_a_value_outside_has_no_coordinates(support, outside):
    free = Transform({"x": support}).unconstrain({"x": np.array([outside] * 2)})
    assert not np.isfinite(free).all(axis=1).any()


def test_a_bound_in_place_of_the_shape_is_refused():
    with pytest.raises(InputError, match="bounds are given by name"):
        Real(0)
