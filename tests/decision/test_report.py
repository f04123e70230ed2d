"""The page that a decision writes."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from decision import Absolute, Choices, Integers, Interval, LinLin, Quadratic, bayes_action
from decision.cli import main
from decision.report.decisions import decision_report
from posteriors import Draws

RNG = np.random.default_rng(0)
X = RNG.gamma(9, 10, 2000)
HOSTILE = "<script>{{ 7 * 7 }}$"


def page_of(decision, tmp_path, **options):
    decision.report(tmp_path / "page.html", **options)
    return (tmp_path / "page.html").read_text("utf-8")


def test_page_has_the_answer_the_short_cut_and_the_record(tmp_path):
    loss = LinLin(under=3, over=1)
    order = bayes_action(loss, X)
    page = page_of(order, tmp_path, data="sales.csv", seed=7)
    assert f"Choose {order.action:.1f}." in page  # as many digits as an NSE of about 1 supports
    cost = loss(X.mean(), X).mean() - order.risk
    assert float(re.search(r"which costs (\d+\.\d+)", page)[1]) == pytest.approx(cost, abs=0.01)
    low, high = map(float, re.search(r"still lies from (\S+) to (\S+)\.<", page).groups())
    assert (low, high) == pytest.approx(np.quantile(X, [0.6, 6 / 7]), abs=0.2)
    assert all(text in page for text in ("sales.csv", "<dd>7</dd>", "bayesdecide 0."))
    assert re.findall(r'(?:src|href)="(?!data:)', page) == []


@pytest.mark.parametrize(
    "decide",
    [
        lambda: bayes_action(Absolute(), X, Choices({HOSTILE: 90, "b": 80})),
        lambda: bayes_action(Absolute(), pd.DataFrame({HOSTILE: X, "b": X}), Integers(0, 200)),
        lambda: bayes_action(Quadratic(np.eye(2)), pd.DataFrame({HOSTILE: X, "b": X[::-1]})),
        lambda: bayes_action(Absolute(), X, Integers(0, 200)),
        lambda: bayes_action(lambda a, w: a * a - w, lambda a: a * X, Interval(0, 99)),
    ],
    ids=["listed", "separate", "vector", "whole", "dependent"],
)
def test_every_kind_of_decision_and_names_stay_text(decide, tmp_path):
    page = page_of(decide(), tmp_path, title=HOSTILE)
    assert "Choose " in page
    assert "<script>" not in page and "&lt;script&gt;{{ 7 * 7 }}$" in page


def test_unreliable_answer_is_not_recommended(tmp_path):
    page = page_of(bayes_action(Quadratic(), RNG.standard_cauchy(2000)), tmp_path)
    assert "do not rely on that" in page and "Choose" not in page


def test_command_records_its_file(tmp_path):
    Draws({"x": X}).save(tmp_path / "x.csv")
    words = ["action", tmp_path / "x.csv", "--loss", "absolute", "--report", tmp_path / "r.html"]
    assert CliRunner().invoke(main, list(map(str, words))).exit_code == 0
    assert "<dd>x.csv</dd>" in (tmp_path / "r.html").read_text("utf-8")


def test_a_report_on_many_decisions_prices_each_plug_in_action():
    demand = np.random.default_rng(1).gamma(9, 10, (100, 60))
    loss = LinLin(under=3, over=1)
    orders = bayes_action(loss, demand)
    sections = decision_report(orders, None, None, {}).sections
    table = next(each.table for each in sections if each.name == "classical")
    regrets = loss(demand.mean(axis=0), demand) - loss(orders.action, demand)
    np.testing.assert_allclose(table["cost"], regrets.mean(axis=0), atol=1e-9)
