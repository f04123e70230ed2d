import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posteriors import Draws, InputError, read_draws

FORMATS = [".csv", ".tsv.gz", ".parquet", ".nc"]


def full():
    rng = np.random.default_rng(1)
    arrays = {
        "coef": rng.normal(size=(2, 30, 4)) * 10.0 ** rng.integers(-200, 200, 4),
        "cell": rng.normal(size=(2, 30, 2, 3)),
        "short": rng.normal(size=(2, 30)).astype(np.float32),
        "odd": rng.choice([np.nan, np.inf, -np.inf, 0.1], (2, 30)),
        "count": rng.integers(0, 2**62, (2, 30)),
        "on": rng.random((2, 30)) < 0.5,
        "=1+1": rng.choice(["=2+2", "dry"], (2, 30)),
        "weight": rng.random((2, 30)),
        "mean": rng.random((2, 30)),
        "nse": rng.random((2, 30)),
        "iter": rng.random((2, 30)),
    }
    labels = {
        "coef": [["Intercept", "poly(x, 2)[1]", "C(g)[T.é]", 'a "b"; c/d']],
        "cell": [[1990, 1991], ["z", "y", "x"]],
    }
    log_weights = np.where(rng.random((2, 30)) < 0.1, -np.inf, rng.normal(size=(2, 30)) - 1000)
    prior, likelihood = rng.normal(size=(2, 60))
    draws = Draws.from_chains(
        arrays, None, log_weights, labels=labels, log_prior=prior, log_likelihood=lambda: likelihood
    )
    return draws.noting('A note, with "marks"; 5.', doubts=["A doubt."])


@pytest.mark.parametrize("suffix", FORMATS)
def test_everything_comes_back(tmp_path, suffix):
    draws, path = full(), tmp_path / f"d{suffix}"
    draws.save(path)
    back = read_draws(path)
    assert (back.n_chains, back.n_draws, back.names) == (2, 30, draws.names)
    for name in draws:
        np.testing.assert_array_equal(back[name].values, draws[name].values)
        for new, old in zip(*(d[name].variable.axes.indexes for d in (back, draws)), strict=True):
            assert new.tolist() == old.tolist()
    for part in (back, read_draws(path, "cell[1991, y]")):
        np.testing.assert_array_equal(part.sampling.log_weights, draws.sampling.log_weights)
        np.testing.assert_array_equal(part.log_prior, draws.log_prior)
        np.testing.assert_array_equal(part.log_likelihood, draws.log_likelihood)
        assert (part.sampling.notes, part.sampling.doubts) == (draws.sampling.notes, ("A doubt.",))
        assert not part.sampling.exact


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_exact_distribution_stays_exact(tmp_path, suffix):
    Draws([0, 1, 10], [0.1, 0.2, 0.7], exact=True).save(tmp_path / f"d{suffix}")
    mean = read_draws(tmp_path / f"d{suffix}").expectation()
    assert (mean.value, mean.nse) == (pytest.approx(7.2), 0)


@given(st.lists(st.floats(), min_size=1, max_size=6))
def test_any_floats_come_back_from_text(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    Draws({"x": values}).save(path)
    np.testing.assert_array_equal(read_draws(path).values, values)


def test_the_table_layout_is_fixed(tmp_path):
    """Files in this layout must open in every later release."""
    text = (
        "b[u],b[v],.chain,.iteration,.draw,.log_weight,.log_prior,.log_likelihood,.exact,"
        ".note: N.,.doubt: D.\n"
        "1.5,2.0,1,1,1,0.0,-1.0,-3.0,1,1,1\n0.1,4.0,2,1,2,-0.5,-2.0,-4.0,1,1,1\n"
    )
    (tmp_path / "a.csv").write_text(text)
    read_draws(tmp_path / "a.csv").save(tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text() == text


def test_no_cell_is_a_formula(tmp_path):
    full().save(tmp_path / "d.csv")
    with (tmp_path / "d.csv").open(encoding="utf-8") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith("=")]


def test_reads_of_one_file_pair_until_it_changes(tmp_path):
    path = tmp_path / "d.csv"
    Draws({"a": [1.0, 2.0], "b": [3.0, 5.0]}).save(path)
    a = read_draws(path, "a")
    assert (a + read_draws(str(path), "B")).values.tolist() == [4, 7]
    with pytest.raises(InputError, match="different sources"):
        a + read_draws(path, weight="a")["b"]
    Draws({"a": [1.0, 2.0], "b": [3.0, 6.0]}).save(path)
    with pytest.raises(InputError, match="different sources"):
        a + read_draws(path, "b")


@pytest.mark.parametrize(
    ("variables", "name", "message"),
    [
        ({"x": [1, 2]}, "d.txt", "use .csv, .parquet or .nc"),
        ({".chain": [1, 2]}, "d.csv", "bookkeeping"),
        ({"x": [1j, 2]}, "d.csv", "complex"),
        ({"a/b": [1, 2]}, "d.nc", "cannot hold"),
        ({"draw": [1, 2]}, "d.nc", "dimensions"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, variables, name, message):
    (tmp_path / name).write_text("earlier")
    with pytest.raises(InputError, match=message):
        Draws(variables).save(tmp_path / name)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_a_failed_netcdf_write_leaves_the_earlier_file(tmp_path):
    Draws({"x": [1.0, 2.0]}).save(tmp_path / "d.nc")
    with pytest.raises(InputError, match="cannot hold"):
        Draws({"x": pd.Series([{}, {}])}).save(tmp_path / "d.nc")
    assert read_draws(tmp_path / "*").values.tolist() == [1, 2]
