import random
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decision.cli.expressions import check, evaluate, variables_in
from decision.cli.losses import state
from decision.cli.syntax import DEEPEST, LONGEST, parse
from posteriors import Draws, InputError

W = np.array([[0.5], [3.0]])


def value(text):
    tree = parse(text)
    check(tree)
    return np.broadcast_to(evaluate(tree, 2.0, {"w": W}), W.shape).ravel().tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-a^2", [-4, -4]),
        ("2**3^2 / 2^-1", [1024, 1024]),
        ("8 - a - 1e0 / .5 / 2", [5, 5]),
        ("(w > a) - (w <= a)", [-1, 1]),
        ("where(w == 3, max(a, w, 1), min(a, w))", [0.5, 3]),
        ("np.maximum(a - w, 0) + floor(w) + ceil(w)", [2.5, 6]),
        ("sqrt(abs(-4)) * log(exp(1))", [2, 2]),
        ("9^9^9^9", [np.inf, np.inf]),
    ],
)
def test_values(text, expected):
    assert value(text) == expected


ARITHMETIC = st.recursive(
    st.sampled_from(["a", "w", "a", "w"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from(["+", "-", "*", "/", "**"]), inner).map(" ".join)
        | inner.map("({})".format)
        | inner.map("-{}".format)
    ),
    max_leaves=8,
)


@given(ARITHMETIC)
def test_precedence_is_pythons_and_survives_printing(text):
    with np.errstate(all="ignore"):
        expected = eval(text, {"a": np.full((2, 1), 2.0), "w": W}).ravel()
    np.testing.assert_allclose(value(text), expected, rtol=1e-12)
    assert parse(str(parse(text))) == parse(text)


def test_names_as_samplers_write_them():
    names = ["lambda", "sigma.y", "tp:2[1]", "eta[2, 1]", "t[St. Paul's]", "b[C(g)[T.x]]", "a[1]"]
    assert variables_in(parse("+".join(names) + "*a - `a` - `net gain`")) == [
        *names,
        "a",
        "net gain",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os')", "no function or loss '__import__'"),
        ("(a).real", "character 4"),
        ("[w for w in a]", "character 1"),
        ("2a", "expected an operator"),
        ("(a - w", "at the end"),
        ("", "at the end"),
        ("0 < w < a", "one comparison at a time"),
        ("max(a)", "two or more"),
        ("abs(x=a)", "named argument"),
        ("a + 'w'", "backticks"),
        ("a" + " " * LONGEST, "above the limit"),
        ("(" * 900 + "a" + ")" * 900, f"more than {DEEPEST}"),
        ("-" * 1900 + "a", f"more than {DEEPEST}"),
        ("a" + "+a" * 900, f"more than {DEEPEST}"),
        ("abs(" * 300, f"more than {DEEPEST}"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        value(text)


def test_the_deepest_expression_allowed_runs():
    text = "abs(" * (DEEPEST - 2) + "a - w" + ")" * (DEEPEST - 2)
    stated = state(text, "x", lambda names: Draws({"x": [1.0, 5.0]}))
    assert stated.loss(2, {"x": np.array([1.0, 5.0])}).tolist() == [1, 3]


def random_loss(rng, depth=0):
    """Text that is usually well formed and seldom makes sense."""
    if depth > 2 or rng.random() < 0.25:
        return rng.choice(
            ["a", "a", "w", "w", "x", "v", "v[1]", "0", "2", "1e999", "absolute", "'", "$"]
        )
    left, right = random_loss(rng, depth + 1), random_loss(rng, depth + 1)
    if rng.random() < 0.6:
        return f"({left} {rng.choice(['+', '+', '-', '*', '/', '^', '<'])} {right})"
    key = rng.choice(["", "", "q=", "weight=", "side=", "cost=", "radius="])
    name = rng.choice(
        ["sum", "log", "max", "linlin", "linex", "threshold", "quadratic", "zero_one"]
    )
    return f"{name}({rng.choice(['', f'{left}, '])}{key}{right})"


def test_random_text_gives_a_loss_or_our_own_error():
    draws, accepted = Draws({"x": [1.0, 2.0], "v": [[1.0, 2.0], [3.0, 4.0]]}), 0
    for seed in range(1500):
        rng = random.Random(seed)
        with suppress(InputError):
            state(random_loss(rng), rng.choice("xv"), lambda names: draws[names])
            accepted += 1
    assert accepted > 50
