import numpy as np
import pandas as pd
import pytest

from posteriors import InputError
from posteriors.models.design import FormulaDesign, MatrixDesign, require_plain_formula

FRAME = pd.DataFrame(
    {
        "y": [1.0, 3, 2, 5, 4, 7],
        "x": [1, 2, 3, 4, 5, 6],
        "test score": [2.0, 1, 4, 3, 7, 5],
        "city": ["a", "b", "c", "a", "b", "c"],
        "union": ["Yes", "no ", "yes", "NO", "no", "yes"],
    }
)


@pytest.mark.parametrize(
    "right",
    ["x", "np.log(x):`test score` + I(x**2)", "city * x", "C(x)", "scale(x) + poly(x, 2)", "."],
)
def test_a_new_row_alone_gets_its_training_values(right):
    design = FormulaDesign(f"y ~ {right}", FRAME)
    for row in (FRAME[3:4], FRAME.iloc[3], FRAME.iloc[3].to_dict()):
        np.testing.assert_allclose(design.matrix(row)[0], design.table.x[3:4])


def test_yes_and_no_in_any_case_are_two_categories():
    design = FormulaDesign("y ~ union", FRAME)
    assert design.terms == ("Intercept", "union[T.yes]")
    assert design.table.x[:, 1].tolist() == [1, 0, 1, 0, 0, 1]


def test_missing_cells_are_counted_or_dropped_on_request():
    frame = FRAME.assign(x=[1, None, 3, None, 5, 6], unused=np.nan)
    with pytest.raises(InputError, match=r"2 of 6 rows have missing values: x \(2\)"):
        FormulaDesign("y ~ x", frame)
    for design in FormulaDesign("y ~ x", frame, "drop"), MatrixDesign(frame.y, frame.x, "drop"):
        assert design.table.response.iloc[:, 0].tolist() == [1, 2, 4, 7]
        assert "2 of 6 rows were dropped" in design.table.notes[0]


@pytest.mark.parametrize(
    ("formula", "new", "message"),
    [
        ("y ~ city", {"city": "d"}, "category 'd'"),
        ("y ~ C(x)", {"x": 9}, "not fitted to"),
        ("y ~ I(x - x.mean())", {"x": 1}, "depends on the other rows"),
        ("y ~ x", {"x": np.nan}, "missing values"),
        ("y ~ x", {"z": 1}, "no column 'x'"),
        ("y ~ np.log(x - 1)", None, "infinite or undefined"),
        ("y ~ xx", None, "nearest are x"),
        ("y ~ x +* 2", None, "cannot be read"),
        ("x + y", None, "looks like"),
    ],
)
def test_mistakes_are_named(formula, new, message):
    with pytest.raises(InputError, match=message):
        FormulaDesign(formula, FRAME).matrix(new)


def test_whole_numbers_do_not_overflow():
    design = FormulaDesign("y ~ I(x**4)", FRAME.assign(x=FRAME.x * 10**6))
    assert design.table.x[0, 1] == design.matrix({"x": 10**6})[0][0, 1] == pytest.approx(1e24)


@pytest.mark.parametrize("term", ["print(x)", "x.mean()", "np.load(x)", "I([v for v in x])"])
def test_a_plain_formula_is_only_arithmetic(term):
    with pytest.raises(InputError, match="more than a formula may do"):
        require_plain_formula(f"y ~ {term}")


@pytest.mark.parametrize("formula", ["y - x ~ 1", "y**2 ~ x", "y ~ x + x**2", "y ~ np.log(x)^2"])
def test_arithmetic_that_a_formula_would_drop_is_refused(formula):
    with pytest.raises(InputError, match=r"I\("):
        FormulaDesign(formula, FRAME)


@pytest.mark.parametrize("formula", ["y ~-1 + (x + union)**2", "y ~ .**2", "I(y - x) ~ I(x**2)"])
def test_operators_that_mean_something_are_kept(formula):
    FormulaDesign(formula, FRAME)


@pytest.mark.parametrize(("fitted", "new"), [(bool, int), (bool, float), (int, bool)])
def test_true_and_one_are_the_same_category(fitted, new):
    design = FormulaDesign("y ~ C(x)", FRAME.assign(x=(FRAME.x > 3).astype(fitted)))
    assert design.matrix({"x": np.array([1, 0], new)})[0][:, 1].tolist() == [1, 0]


def test_later_rows_never_change_what_earlier_ones_mean():
    design = FormulaDesign("scale(y) ~ center(x)", FRAME[:4])
    np.testing.assert_allclose(design.read(FRAME).response[:4], design.table.response)
    for formula in ("I(y - y.mean()) ~ x", "y ~ I(x - x.mean())"):
        with pytest.raises(InputError, match="depends on the other rows"):
            FormulaDesign(formula, FRAME[:4]).read(FRAME)


def test_truths_are_counted_or_refused_but_never_silently_joined():
    data = {"y": [1.0, 2, 4], "a": [True, True, False], "b": [True, False, False]}
    for formula in ("y ~ I(a + b)", "I(a + b) ~ y", "y ~ I((y < 3) + b)"):
        with pytest.raises(InputError, match="adds True and False"):
            FormulaDesign(formula, data)
    assert FormulaDesign("y ~ 0 + I(1*a + b) + I(a | b)", data).table.x.T.tolist() == [
        [2, 1, 0],
        [1, 1, 0],
    ]
