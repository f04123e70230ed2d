import pytest

from posteriors import InputError, read_draws


@pytest.fixture
def read(tmp_path):
    def read(text, /, *arguments, **options):
        (tmp_path / "t.csv").write_text(text)
        return read_draws(tmp_path / "t.csv", *arguments, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "chain,x\n1,1\n2,3\n1,2\n2,4\n",
        "Chain;Draw;x\nb;1,0;3\na;2,0;2\na;1,0;1\nb;2,0;4\n",
        '"","x",".chain",".iteration",".draw"\n"1",1,1,1,1\n"2",2,1,2,2\n"3",3,2,1,3\n"4",4,2,2,4\n',
        "chain__,iter__,draw__,lp__,x\n1,1,1,0,1\n1,2,2,0,2\n2,1,3,0,3\n2,2,4,0,4\n",
    ],
)
def test_chains(read, text):
    draws = read(text)
    assert (draws.n_chains, draws.names, draws.values.tolist()) == (2, ["x"], [1, 2, 3, 4])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x,Weight\n0,0.1\n1,0.2\n10,0.7\n", {}),
        ("x,.weight\n0,1\n1,2\n10,7\n", {}),
        ("x,Log Weight\n0,0\n1,0.69314718056\n10,1.94591014906\n", {}),
        ("x,.log_weight\n0,0\n1,0.69314718056\n10,1.94591014906\n5,-Inf\n", {}),
        ("x,p\n0,1\n1,2\n10,7\n", {"weight": "P"}),
    ],
)
def test_weights(read, text, options):
    for variables in (None, "x"):
        draws = read(text, variables, **options)
        assert draws.names == ["x"]
        assert draws.expectation().value == pytest.approx(7.2)


def test_a_variable_may_be_called_weight_or_draw(read):
    text = "height,weight,draw\n1.7,70,0\n1.8,80,0\n"
    with pytest.raises(InputError, match="weight='weight' or weight=False"):
        read(text, "height")
    assert read(text, weight=False).names == ["height", "weight", "draw"]
    assert read(text, "weight").expectation().value == 75


def test_stans_columns_in_rs_table(read):
    draws = read("lp__,divergent__,t[1],.chain,.iteration,.draw\n0,1,5,1,1,1\n0,0,6,1,2,2\n")
    assert draws.names == ["t"]
    assert draws.notes[0].startswith("1 of 2 draws")


def test_files_may_order_their_columns_differently(tmp_path):
    (tmp_path / "a.csv").write_text("b[u],b[v],c\n1,2,3\n")
    (tmp_path / "b.csv").write_text("c,b[v],b[u]\n3,2,1\n")
    assert read_draws(tmp_path / "*").values.tolist() == [[1, 2, 3]] * 2
    (tmp_path / "b.csv").write_text("c,b[v],b[u],log_weight\n3,2,1,0\n")
    with pytest.raises(InputError, match=r"b.csv has .log_weight"):
        read_draws(tmp_path / "*", "c")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",mean,sd,hdi_3%,r_hat\nmu,1,2,3,1\n", "summary table"),
        ("variable,median,ess_bulk\nmu,1,400\n", "summary table"),
        ("chain,x\n1,1\n1,2\n2,3\n", "t.csv: chains must have the same"),
        ("Iteration,Chain,Parameter,value\n1,1,a,0.5\n1,1,b,7\n", "more than once"),
        ("chain,iter\n1,1\n1,2\n", "no column of draws"),
        ("x,.weight\n1,-1\n2,2\n", "negative"),
        ("x,log_weight\n1,a\n2,b\n", "should hold numbers"),
    ],
)
def test_tables_that_are_not_draws(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_sources_that_are_not_files_of_draws(tmp_path):
    for name in ("a.csv", "a.rds", "a.nc"):
        (tmp_path / name).write_text("x\n1\n")
    for source, message in [
        (tmp_path / "b*.csv", "no file"),
        (tmp_path, "name its files"),
        (tmp_path / "a.rds", "as_draws_df"),
        (tmp_path / "a.nc", "as ArviZ netCDF"),
        ([tmp_path / "a.csv", tmp_path / "*.csv"], "named twice"),
        ([], "no files"),
        ([1.0, 2.0], r"use Draws\(x\)"),
    ]:
        with pytest.raises(InputError, match=message):
            read_draws(source)
