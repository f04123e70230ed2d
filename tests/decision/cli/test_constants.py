import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from decision import LinLin, bayes_action
from decision.cli import main
from posteriors import Draws, InputError, read_draws, read_table, write_table

DEMAND = np.random.default_rng(1).poisson([40, 9, 120], (2, 201, 3))
PRODUCTS = "id,name,Price,cost,demand\n3,=bread,3,1,0\n1,tea,5,2,0\n2,jam,4,3,0\n9,unsold,,,\n"
RATIOS = [3 / 5, 1 / 4, 2 / 3]
BEST = [np.quantile(DEMAND[..., i], q, method="inverted_cdf") for i, q in enumerate(RATIOS)]
LINLIN = '--loss "linlin(under=price - cost, over=cost)"'


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arrays = {"demand": DEMAND, "rain": DEMAND[..., 0]}
    Draws.from_chains(arrays, labels={"demand": [[1, 2, 3]]}).save("fit.csv")


def run(options, products=PRODUCTS):
    Path("products.csv").write_text(products)
    line = f"action fit.csv --var demand --constants products.csv {options}"
    return CliRunner().invoke(main, shlex.split(line))


@pytest.mark.parametrize(
    "options",
    [
        LINLIN,
        '--loss "linlin(q=1 - cost/price)" --integers 0 500',
        '--utility "price*min(a, w) - cost*a" --integers 0 500',
        '--loss "linlin(under=price, over=1e-9) + cost*a" --integers 0 500',
    ],
)
def test_each_product_gets_its_own_costs(options):
    result = run(f"{options} --out orders.xlsx")
    assert result.exit_code == 0, result.output
    orders = read_table("orders.xlsx")
    assert orders["action"].tolist() == BEST
    assert orders["name"].tolist() == ["tea", "jam", "=bread"]
    assert ("utility" in orders) == options.startswith("--utility")


@pytest.mark.parametrize(
    ("options", "products", "message"),
    [
        (LINLIN, PRODUCTS.replace("2,jam", "4,jam"), "no row for 2; its first column, id"),
        (LINLIN, PRODUCTS.replace("2,jam", "1,jam"), "repeats 1"),
        (LINLIN, PRODUCTS.replace("4,3", "4,"), "no number under cost for 2"),
        (LINLIN, PRODUCTS.replace("4,3", "2,3"), "positive number, got -1 among its values; see 2"),
        ('--loss "name*a + w"', PRODUCTS, "no number under name"),
        ('--loss "(a - demand)^2"', PRODUCTS, "demand is in both"),
        ('--loss "cost*absolute"', PRODUCTS, "by a number"),
        (f"{LINLIN} --out products.csv", PRODUCTS, "would overwrite"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(options, products, message):
    result = run(options, products)
    assert result.exit_code and message in result.output


def test_a_series_in_a_plain_loss_is_explained():
    price = pd.Series([5, 4, 3])
    with pytest.raises(InputError, match=r"to_numpy"):
        bayes_action(lambda a, w: a - price * np.minimum(a, w), DEMAND[0], separate=True)


def test_whole_number_labels_reach_the_file():
    orders = bayes_action(LinLin(q=RATIOS), read_draws("fit.csv", "demand"))
    write_table(orders.to_frame(), "orders.csv")
    assert pd.read_csv("orders.csv", index_col=0)["action"].to_dict() == dict(enumerate(BEST, 1))
