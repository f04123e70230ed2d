import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import betaln

from decision import LinLin, Quadratic, bayes_action
from posteriors import FiniteStates, InputError, MarkovChain
from posteriors.models.states.dynamics import dynamics
from posteriors.models.states.likelihood import Counts
from posteriors.priors import Dirichlet

WIDE = pd.DataFrame([list("aabb"), list("baab"), list("aaaa")], columns=[2001, 2002, 2003, 2004])
LONG = WIDE.rename_axis("id").reset_index().melt("id", var_name="year", value_name="job")
KEYS = {"unit": "id", "period": "year"}
MOVES = [[5, 2], [1, 1]]


def assert_near(estimate, expected):
    assert (np.abs(np.asarray(estimate.value) - expected) <= 4 * np.asarray(estimate.nse)).all()


def test_finite_states_have_the_dirichlet_posterior_and_polyas_evidence():
    model = FiniteStates(["a", " b", "a"], prior=Dirichlet(1), states=list("abc"))
    fit = model.sample(1000, rng=0)
    assert_near(fit.draws["probability"].expectation(), np.array([3, 2, 1]) / 6)
    assert fit.log_marginal_likelihood().value == pytest.approx(np.log(1 / 3 * 1 / 4 * 2 / 5))
    cost = fit.predictive({"c": 100, "a": 10, "b": 0})
    assert_near(cost.expectation(), 130 / 6)
    assert bayes_action(LinLin(q=0.7), cost).action == 10
    assert len(fit.plot_probabilities().axes[0].get_yticks()) == 3
    table = {"kind": list("abc"), "n": [2, 1, 0]}
    assert FiniteStates("kind", table, Dirichlet(1), count="n").posterior.equals(model.posterior)


def test_finite_states_name_what_is_wrong():
    for arguments, options, message in [
        ((["a", "b"],), {"states": ["a", "c"]}, "'b' is not among the states"),
        ((["a", "a"],), {}, "two or more"),
        ((["a", "b", None],), {}, "missing values"),
        ((["up", "Up", "down"],), {}, "letter case"),
        ((["a", "b"],), {"prior": Dirichlet([1, 0])}, "rules out b"),
        (("s", {"s": ["a", "b"], "n": [1, 0.5]}), {"count": "n"}, "whole numbers"),
    ]:
        with pytest.raises(InputError, match=message):
            FiniteStates(*arguments, **options)


def test_the_union_transitions_give_the_exact_dirichlet_posterior(shared):
    men = pd.read_csv(shared / "data" / "young_men_panel.csv")
    model = MarkovChain("union", men, Dirichlet(1), Dirichlet(1), unit="nr", period="year")
    assert model.posterior.to_numpy().tolist() == [[2638, 258], [252, 671]]
    joined = model.sample(rng=1).draws["transition[no,yes]"].values
    assert stats.kstest(joined, stats.beta(258, 2638).cdf).pvalue > 0.001
    assert model.exact_log_evidence() == pytest.approx(
        betaln([2638, 252, 409], [258, 671, 138]).sum()
    )


@pytest.mark.parametrize(
    "periods",
    [
        [1, 2, 3, 4],
        [1990, 1995, 2000, 2005],
        [201911, 201912, 202001, 202002],
        [20193, 20194, 20201, 20202],
        [20191230, 20191231, 20200101, 20200102],
        ["2020-01-31", "2020-02-29", "2020-03-31", "2020-04-30"],
        ["2019Q3", "2019Q4", "2020Q1", "2020Q2"],
        pd.date_range("2020-02-20", periods=4, freq="W"),
        pd.period_range("2020", periods=4, freq="Q"),
    ],
)
def test_every_form_of_a_panel_gives_the_same_counts(periods):
    frame = LONG.assign(year=LONG.year.map(dict(zip(WIDE.columns, periods, strict=True))))
    model = MarkovChain("job", frame.sample(frac=1, random_state=0), **KEYS)
    for other in (
        MarkovChain(WIDE),
        MarkovChain(WIDE.to_numpy()),
        MarkovChain("job", LONG, unit="id"),
    ):
        assert model.posterior.equals(other.posterior)
    assert (model.posterior - model.prior).to_numpy().tolist() == MOVES


@pytest.mark.parametrize("stationary", [False, True])
def test_gaps_and_stationarity_agree_with_quadrature(stationary):
    # Most units start in the state that the moves alone would leave nearly empty.
    histories = (
        [["b", "a", "a", None]] * 30 + [["b", None, "a", "b"]] * 4 + [["a", None, None, "b"]]
    )
    first = None if stationary else Dirichlet(1)
    fit = MarkovChain(histories, None, Dirichlet(1), first, stationary=stationary).sample(
        1000, rng=1
    )
    p, q = np.meshgrid(*[(np.arange(400) + 0.5) / 400] * 2)
    share, decay = p / (p + q), 1 - p - q
    joint = (
        q**30 * (1 - p) ** 30 * p**4 * ((1 - share) * (1 - decay**2)) ** 4 * share * (1 - decay**3)
    )
    joint *= share**34 * (1 - share) if stationary else np.exp(betaln(35, 2))
    for name, values in {"transition[a,b]": p, "invariant[b]": share, "mobility": p + q}.items():
        assert_near(fit.draws[name].expectation(), np.average(values, weights=joint))
    assert_near(fit.log_marginal_likelihood(), np.log(joint.mean()))
    assert "5 of 69 moves span a gap" in fit.draws.notes[0]
    batch = {name: fit.draws[name].values[:3] for name in fit.model.supports()}
    terms = fit.model.pointwise_log_likelihood(batch)
    assert terms.sum(axis=1) == pytest.approx(fit.model.log_likelihood(batch))


@settings(max_examples=10)
@given(st.integers(2, 6), st.integers(0, 999))
def test_dynamics_and_derivatives_agree_with_direct_calculation(m, seed):
    rng = np.random.default_rng(seed)
    matrix = rng.dirichlet(np.ones(m), m)
    made = dynamics(matrix[None], matrix > 0)[0]
    assert made["invariant"][0] == pytest.approx(np.linalg.matrix_power(matrix, 2000)[0])
    assert np.sort(abs(np.linalg.eigvals(matrix)))[-2] ** made["half_life"][0] == pytest.approx(0.5)
    counts = Counts(
        rng.integers(5, size=m), {lag: rng.integers(3, size=(m, m)) for lag in (1, 2, 5)}
    )
    nudge = 1e-7 * (rng.dirichlet(np.ones(m), m) - matrix)
    logs, slopes = counts.beyond_dirichlet(np.array([matrix - nudge, matrix, matrix + nudge]), True)
    assert (logs[2] - logs[0]) / 2 == pytest.approx((slopes[1] * nudge).sum(), rel=1e-4)


def test_forecasts_follow_the_chain():
    fit = MarkovChain(WIDE).sample(1000, rng=1)
    matrix = fit.draws["transition"].values
    ahead = (matrix @ matrix)[:, 1]
    assert fit.probabilities("b", 2).values == pytest.approx(ahead)
    assert fit.probabilities({"a": 30, "b": 10}, 0).values[0] == pytest.approx([0.75, 0.25])
    assert fit.stay().values[:, 0] == pytest.approx(1 / (1 - matrix[:, 0, 0]))
    pay = fit.predictive("b", 2, values={"a": 5, "b": 1})
    assert bayes_action(Quadratic(), pay).action == pytest.approx(ahead.mean(axis=0) @ [5, 1])
    total = fit.forecast(2, "b").total()
    assert_near((total == 2).expectation(), (matrix[:, 1, 1] ** 2).mean())
    assert fit.plot_transitions().axes[0].get_ylabel() == "From"
    with pytest.raises(InputError, match="'c' is not among the states"):
        fit.predictive("c")


def test_absorbing_states():
    histories = [list("aab"), list("abb"), list("acc")]
    assert "No unit is seen to leave b, c" in MarkovChain(histories).notes[0]
    one = MarkovChain(histories, absorbing="b").sample(50, rng=1).draws
    assert (one["invariant"].values == [0, 1, 0]).all()
    two = MarkovChain(histories, absorbing=["b", "c"]).sample(50, rng=1).draws
    assert "invariant" not in two
    assert "no single invariant" in two.notes[0]
    with pytest.raises(InputError, match="a to b, a to c, which the prior"):
        MarkovChain(histories, absorbing="a")
    with pytest.raises(InputError, match="reach every state"):
        MarkovChain(histories, absorbing="b", stationary=True)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (pd.concat([LONG, LONG.tail(1)]), KEYS, r"repeat a period \(2 in 2004\)"),
        (LONG, {"period": "year"}, "unit="),
        (LONG.assign(year=LONG.year.astype(float) / 3), KEYS, "whole numbers"),
        (LONG.assign(year="wave " + LONG.year.astype(str)), KEYS, "order of year"),
        (LONG.assign(id=LONG.id.mask(LONG.index == 0)), KEYS, "1 rows have no id"),
        (LONG.head(3), KEYS, "two successive periods"),
    ],
)
def test_bad_panels_are_named(frame, options, message):
    with pytest.raises(InputError, match=message):
        MarkovChain("job", frame, **options)


def test_a_column_of_names_is_not_taken_for_a_period():
    named = pd.concat([WIDE] * 4, ignore_index=True).rename_axis("id").reset_index()
    with pytest.raises(InputError, match="'id' differs in every row"):
        MarkovChain(named)
    assert (MarkovChain(named, unit="ID").counts.moves[1] == 4 * np.array(MOVES)).all()


@pytest.mark.parametrize(
    "heading", [lambda t: f"wave{t}", lambda t: pd.Timestamp(2020, t, 1), lambda t: f"2020-{t:02}"]
)
def test_headings_give_the_order_and_gaps_of_a_wide_table(heading):
    wide = pd.DataFrame([list("aabba"), list("babbb")], columns=[1, 2, 3, 10, 11])
    model = MarkovChain(wide.rename(columns=heading).sort_index(axis=1))
    assert model.lags.tolist() == [0, 1, 1, 7, 1] * 2
    assert model.data.tolist() == MarkovChain(wide).data.tolist()
