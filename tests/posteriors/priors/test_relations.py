import pytest
from hypothesis import given
from hypothesis import strategies as st

from posteriors import InputError
from posteriors.priors.relations import read_relations

TERMS = ("x", "x2", "x:z", "np.log(x)", "I(x >= 2)", "C(town)[T.New York]", "e")
NUMBERS = st.integers(-9, 9).filter(bool)


@given(st.permutations(TERMS), NUMBERS, NUMBERS, NUMBERS)
def test_any_terms_may_be_weighed(terms, first, second, value):
    text = f"{first} * {terms[0]} - ({terms[1]} + 1e0) / {second} <= {value}"
    (relation,) = read_relations(text, TERMS)
    weights = dict(zip(TERMS, relation.weights, strict=True))
    assert weights == dict.fromkeys(TERMS, 0) | {terms[0]: -first, terms[1]: 1 / second}
    assert relation.value == pytest.approx(-value - 1 / second)


def test_chains_and_lists_are_split():
    relations = read_relations("0 < x <= X2; e = 1", TERMS)
    assert [relation.equal for relation in relations] == [False, False, True]


@pytest.mark.parametrize(
    "text", ["x", "x * e > 0", "x ** 2 > 1", "x / 0 > 1", "f(x) > 0", "x != 0"]
)
def test_what_is_not_linear_is_refused(text):
    with pytest.raises(InputError, match="not a linear relation"):
        read_relations(text, TERMS)
