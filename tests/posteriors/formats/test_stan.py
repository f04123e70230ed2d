import gzip
import tracemalloc

import numpy as np
import pytest

from posteriors import InputError, read_draws
from posteriors.formats import files

COLUMNS = "lp__,divergent__,mu,eta.1.1,eta.2.1,eta.1.2,eta.2.2"
WARM_UP = ["0,1,99,99,99,99,99"] * 2
DRAWS = ["-1,0,1,11,21,12,22", "-2,1,2,-nan,+inf,-inf,NaN", "-3,0,3e0, 0,0,0,0"]


def stan(rows=DRAWS, columns=COLUMNS, **settings):
    comments = [f"#   {name} = {value} (Default)" for name, value in settings.items()]
    return "\n".join(["# stan_version_major = 2", *comments, columns, *rows, "# ", "# Elapsed\n"])


@pytest.fixture
def read(tmp_path):
    def read(*texts, variables=None):
        for chain, text in enumerate(texts, 1):
            (tmp_path / f"fit-{chain}.csv").write_bytes(text.encode())
        return read_draws(tmp_path / "fit-*.csv", variables)

    return read


@pytest.mark.parametrize(
    "text",
    [
        stan(),
        "\ufeff" + stan().replace("\n", "\r\n\r\n"),
        stan(num_warmup=1000, save_warmup="false", num_samples=3),
        stan([*WARM_UP, "# Adaptation terminated", "# 0.5, 0.2", *DRAWS]),
        stan(WARM_UP + DRAWS, num_warmup=11, num_samples=21, thin=10, save_warmup="true"),
        stan(num_warmup=1000, save_warmup=1, algorithm="fixed_param"),
        stan(WARM_UP + DRAWS, warmup=2, iter=5, save_warmup=1).replace(" = ", "="),
        stan().replace("divergent__", "n_divergent__"),
        stan(num_samples=3).partition("\n# \n")[0],
        "\n".join([COLUMNS, *DRAWS]),
    ],
)
def test_warm_up_is_dropped_and_elements_keep_stans_indexes(read, text):
    draws = read(text, text)
    assert (draws.n_chains, draws.names) == (2, ["mu", "eta"])
    assert draws["mu"].values.tolist() == [1, 2, 3] * 2
    assert draws["eta"].values[0].tolist() == [[11, 12], [21, 22]]
    np.testing.assert_array_equal(draws["eta"].values[1], [[np.nan, -np.inf], [np.inf, np.nan]])
    assert draws["eta[2,1]"].values[0] == 21
    assert [note[:12] for note in draws["mu"].expectation().notes[:1]] == ["2 of 6 draws"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (stan(["0,0,0,9", "0,1,1,5"], "lp__,log_p__,log_g__,x", method="variational"), "variation"),
        (stan(["0,9", "0,5"], "lp__,x", algorithm="meanfield"), "variational"),
        (stan(["0,0,1,5"], "lp_approx__,lp__,path__,x", method="pathfinder"), "Pathfinder"),
        (stan(["0,0,5"], "log_p__,log_q__,x", method="laplace", draws=1), "Laplace"),
    ],
)
def test_approximations_are_labelled(read, text, name):
    draws = read(text)
    assert draws.values.tolist() == [5]
    assert "approximate" in draws.notes[0]
    assert name in draws.notes[0]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([stan(method="optimize")], "not draws"),
        ([stan(algorithm="LBFGS")], "not draws"),
        ([stan(["0,1,2,3"], "lp__,x,p_x,g_x")], "diagnostic file"),
        ([stan([])], "no draws"),
        ([stan(WARM_UP, num_warmup=5, save_warmup=1)], "no draws after warm-up"),
        ([stan().partition(",0,0\n")[0]], "fit-1.csv is cut short in line 5"),
        ([stan().partition("\n# \n")[0]], "cut short in line 5"),
        ([stan([DRAWS[0], "1,2", DRAWS[0] + ",1,1,1,1,1"])], "line 4 has 2 cell"),
        ([stan().replace(",21,", ",é?,")], r"'é\?' in column eta.2.1 \(.*fit-1.csv, line 3"),
        ([stan(["1", " ,", "x"], "y")], r"'x' in column y \(.*line 5"),
        ([stan() + stan()], "'divergent__' in column divergent__.*line 9"),
        ([stan(), stan(DRAWS[:2])], "fit-1.csv has 3 draws and .*fit-2.csv has 2"),
        ([stan(), stan().replace("mu", "nu")], "fit-1.csv has mu, but .*fit-2.csv does not"),
    ],
)
def test_faults_are_named_with_their_place(read, texts, message):
    with pytest.raises(InputError, match=message):
        read(*texts)


def test_an_empty_cell_is_not_a_dropped_row(read):
    with pytest.raises(InputError, match=r"'' in column x \(.*line 4"):
        read(stan(["0,1", "0,", "0,3"], "lp__,x"))


def test_an_unfinished_run_says_so(read):
    assert "3 of 1,000 planned draws" in read(stan(num_samples=1000)).notes[0]


def test_chains_follow_their_numbers(read):
    draws = read(*(stan([f"0,{chain}"], "lp__,x") for chain in range(1, 12)))
    assert draws.values.tolist() == list(range(1, 12))


def test_choosing_variables(read):
    assert read(stan(), variables=["ETA[2, 1]", " mu"]).values[0].tolist() == [21, 1]
    with pytest.raises(InputError, match="nearest are eta"):
        read(stan(), variables="beta")


def test_one_variable_of_a_wide_file_loads_alone(tmp_path, monkeypatch):
    values = np.random.default_rng(1).integers(0, 10, (3000, 1))
    rows = [f"{'0,' * 2000}{value}" for value in values[:, 0]]
    columns = ",".join(f"z.{i}" for i in range(2000)) + ",x"
    path = tmp_path / "wide.csv.gz"
    path.write_bytes(gzip.compress(stan(rows, columns).encode(), 1))
    tracemalloc.start()
    draws = read_draws(path, "x")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert draws.values.tolist() == values[:, 0].tolist()
    assert peak < 3000 * 2000 * 8 / 2
    path = tmp_path / "wide.csv"
    path.write_text(stan(rows, columns))
    monkeypatch.setattr(files, "_memory_limit", lambda: 10**7)
    assert read_draws(path, "x").n_draws == 3000
    with pytest.raises(InputError, match=r"memory.*variables="):
        read_draws(path)
