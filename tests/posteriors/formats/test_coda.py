import numpy as np
import pytest

from posteriors import InputError, read_draws

INDEX = "b[1,1] 1 3\nb[2,1] 4 6\nsigma.y\t7\t9\n"
CHAIN = "".join(f"{11 + 2 * (i % 3)}  {i}.0E+00\n" for i in range(9))


def write(folder, texts):
    for name, text in texts.items():
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("indexes", "chains", "sources"),
    [
        (["CODAindex.txt"], ["CODAchain1.txt", "CODAchain2.txt"], ["*", "*chain*", "*index*"]),
        (["codaIndex.txt"], ["coda1.txt", "coda2.txt"], ["*", "coda?.txt", "*Index*"]),
        (["a.ind", "b.ind"], ["a.out", "b.out"], ["*", "*.out", "*.ind"]),
        (["names"], ["one", "two"], ["*"]),
    ],
)
def test_the_usual_file_names(tmp_path, indexes, chains, sources):
    write(tmp_path, dict.fromkeys(indexes, INDEX))
    write(tmp_path, {chains[0]: CHAIN, chains[1]: CHAIN.replace("8.0E+00", "NA")})
    for source in sources:
        draws = read_draws(tmp_path / source)
        assert (draws.n_chains, draws["b"].values.shape) == (2, (6, 2, 1))
        assert draws["b[2,1]"].values.tolist() == [3, 4, 5] * 2
        np.testing.assert_array_equal(draws["sigma.y"].values, [6, 7, 8, 6, 7, np.nan])


@pytest.mark.parametrize(
    ("index", "chain", "message"),
    [
        (INDEX, CHAIN.rpartition("15")[0], "ends at line 8.*cut short"),
        (INDEX, CHAIN + "17 1\n", "more lines"),
        (INDEX, CHAIN.replace("4.0E+00", "four"), r"'four' in b\[2,1\] \(.*a.out, line 5"),
        (INDEX, CHAIN.replace("13  4.0E+00", "13"), r"line 5\) should hold 2"),
        (INDEX, CHAIN.replace("13  4", "14  4"), "out of step"),
        (INDEX.replace("4 6", "5 6"), CHAIN, "a.ind, line 2"),
        ("b 1 6\nc 7 9\n", CHAIN, "b has 6, c has 3"),
        ("", CHAIN, "a.ind is empty"),
    ],
)
def test_faults_are_named_with_their_place(tmp_path, index, chain, message):
    write(tmp_path, {"a.ind": index, "a.out": chain})
    with pytest.raises(InputError, match=message):
        read_draws(tmp_path / "a.out")


def test_a_chain_or_an_index_alone(tmp_path):
    write(tmp_path, {"a.ind": INDEX, "b.out": CHAIN})
    with pytest.raises(InputError, match="no chain beside it"):
        read_draws(tmp_path / "a.ind")
    with pytest.raises(InputError, match="index was not found"):
        read_draws(tmp_path / "b.out")


def test_a_title_is_not_an_index(tmp_path):
    write(tmp_path, {f"{i}.csv": f"Run {i} 2024\n\nx,y,z\n{i},2,3\n" for i in (1, 2)})
    assert read_draws(tmp_path / "*", "x").values.tolist() == [1, 2]
