import json
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from click.testing import CliRunner
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from scipy import optimize, stats
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_hess

from decision import classical_fit, compare, normal_approximation, plot_convergence
from decision.cli import main
from posteriors import (
    Autoregressive,
    BetaBinomial,
    Draws,
    InputError,
    MarkovMixture,
    OrderedProbit,
    Probit,
    Regression,
    StudentT,
    Tobit,
    priors,
)

CLASSICAL = ["classical", "classical_se"]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=150), "z": rng.normal(size=150)})
    frame["y"] = 1 + frame.x + rng.normal(size=150)
    return frame.assign(
        won=(frame.y > 1) * 1,
        rank=np.digitize(frame.y, [0, 1, 2]),
        spent=frame.y.clip(0),
        wild=frame.x + rng.standard_t(3, 150),
        even=rng.uniform(size=150),
    )


def table_of(model):
    return compare(model.sample(200, 2, rng=1))


def by_hand(log_likelihood, start):
    """Estimates and standard errors from SciPy's densities."""
    found = optimize.minimize(lambda p: -log_likelihood(p), start, method="Nelder-Mead", tol=1e-8)
    cov = np.linalg.inv(-approx_hess(found.x, log_likelihood))
    return np.column_stack([found.x, np.sqrt(cov.diagonal())])


def test_flat_prior_credible_intervals_are_the_confidence_intervals(frame):
    fit = Regression("y ~ x", frame[:12], priors.Flat()).sample(25_000, rng=1)
    table, line = compare(fit), stats.linregress(frame.x[:12], frame.y[:12])
    assert table.index.tolist() == ["Intercept", "x", "sigma"]
    assert_allclose(table["classical"][:2], [line.intercept, line.slope])
    assert_allclose(table["classical_se"][:2], [line.intercept_stderr, line.stderr])
    for end, q in (("low", 0.025), ("high", 0.975)):
        gaps = table[f"posterior_{end}"] - table[f"classical_{end}"]
        assert (gaps.abs().to_numpy() < 4 * fit.draws.quantile(q).nse.to_numpy()).all()


def test_probit_and_ordered_probit_agree_with_statsmodels(frame):
    result = smf.probit("won ~ x + z", frame).fit(disp=False)
    table = table_of(Probit("won ~ x + z", frame))
    assert_allclose(table[CLASSICAL], np.c_[result.params, result.bse], rtol=1e-6)
    assert_allclose(table[["classical_low", "classical_high"]], result.conf_int(), rtol=1e-6)

    result = OrderedModel(frame["rank"], frame[["x"]]).fit(method="newton", disp=False)
    cuts = result.model.transform_threshold_params(result.params)[1:-1]
    table = table_of(OrderedProbit("rank ~ x", frame))
    expected = [-cuts[0], result.params["x"], *cuts[1:] - cuts[0]]
    assert_allclose(table["classical"], expected, rtol=1e-4)
    assert_allclose(table["classical_se"][:2], result.bse.iloc[[1, 0]], rtol=1e-3)


@pytest.mark.parametrize("prior", [None, priors.Normal(5, sd=1e-6)])
def test_tobit_is_the_same_under_any_prior(frame, prior):
    def log_likelihood(p):
        latent = stats.norm(p[0] + p[1] * frame.x.to_numpy(), p[2])
        return np.where(frame.spent > 0, latent.logpdf(frame.spent), latent.logcdf(0)).sum()

    table = table_of(Tobit("spent ~ x", frame, coef_prior=prior, lower=0))
    assert_allclose(table[CLASSICAL], by_hand(log_likelihood, [1, 1, 1]), rtol=1e-3)


def test_student_t_is_not_held_to_the_priors_floor(frame):
    x, y = frame.x.to_numpy(), frame.wild.to_numpy()
    expected = by_hand(lambda p: stats.t.logpdf(y, p[3], p[0] + p[1] * x, p[2]).sum(), [0, 1, 1, 3])
    table = table_of(Regression("wild ~ x", frame, errors=StudentT(min_df=10)))
    assert_allclose(table[CLASSICAL], expected, rtol=2e-3)


def test_time_series_agree_with_statsmodels(frame):
    rng = np.random.default_rng(1)
    series = frame.assign(y=frame.x + np.convolve(rng.normal(size=152), [1, 0.7, 0.4], "valid"))
    with warnings.catch_warnings(action="ignore"):
        arima = sm.tsa.ARIMA(series.y, series.x, (2, 0, 0)).fit(cov_type="approx")
    table = table_of(Regression("y ~ x", series, errors=Autoregressive(2)))
    shown = table.loc[["Intercept", "x", "ar[1]", "ar[2]"], CLASSICAL]
    assert_allclose(shown, np.c_[arima.params, arima.bse][:4], atol=2e-4)

    y = rng.normal(size=300) * np.repeat([1, 4, 1, 4, 1, 4], 50)
    switching = sm.tsa.MarkovRegression(y, 2, switching_variance=True)
    result = switching.fit([0.9, 0.1, 0, 0, 1, 16], em_iter=0)
    table = table_of(Regression("y ~ 1", {"y": y}, errors=MarkovMixture(2, order="sd")))
    shown = table.loc[["transition[1,1]", "transition[2,1]"], CLASSICAL]
    assert_allclose(shown, np.c_[result.params, result.bse][:2], atol=2e-4)
    assert_allclose(table["classical"].filter(like="state_sd") ** 2, result.params[4:], rtol=1e-3)


@pytest.mark.parametrize(
    ("make", "absent"),
    [
        (lambda d: Probit("I(z > 0) ~ x + z", d), ["Intercept", "x", "z"]),
        (lambda d: Probit("won ~ x + I(won * (z > 1))", d), ["I(won * (z > 1))"]),
        (lambda d: Regression("y ~ x + z + I(2 * x)", d), ["x", "I(2 * x)"]),
        (lambda d: Tobit("spent ~ x + z + I(2 * x)", d, lower=0), ["x", "I(2 * x)"]),
        (lambda d: Regression("even ~ x", d, errors=StudentT()), ["df"]),
    ],
)
def test_an_estimate_that_does_not_exist_is_named(frame, make, absent):
    fit = make(frame).sample(200, 2, rng=1)
    table = compare(fit)
    assert table.index[table["classical"].isna()].tolist() == absent
    assert table.loc[absent, "note"].str.contains("does not exist").all()
    if absent != ["df"]:
        with pytest.raises(InputError, match="no classical estimate"):
            classical_fit(fit)


def test_rescaling_the_data_rescales_the_estimates(frame):
    plain = table_of(Tobit("spent ~ x", frame, lower=0))[CLASSICAL]
    scaled = frame.assign(spent=frame.spent * 1e-9, x=frame.x * 1e9)
    table = table_of(Tobit("spent ~ x", scaled, lower=0))[CLASSICAL]
    assert_allclose(table, plain.mul([1e-9, 1e-18, 1e-9], axis=0), rtol=1e-4)


def test_outside_draws_are_matched_by_name(frame):
    result = smf.ols("y ~ x + z + C(won)", frame).fit()
    names = ["Intercept", "b_Intercept", "beta[x]", "b_won1", "gamma"]
    noise = np.random.default_rng(0).normal(size=(500, 5)) / 100
    draws = Draws(pd.DataFrame(noise + np.arange(5), columns=names))
    table = compare(draws, result)
    assert table["posterior_mean"].dropna().round().to_dict() == {
        "Intercept": 1,
        "x": 2,
        "C(won)[T.1]": 3,
    }
    assert table.loc["z", "note"] == "no draws by this name"
    assert_allclose(table["classical"], result.params)
    assert round(compare(draws, result, names={"z": "gamma"}).loc["z", "posterior_mean"]) == 4
    with pytest.raises(InputError, match=r"could be a\[x\], b\[x\]"):
        compare({"a[x]": noise[:, 0], "b[x]": noise[:, 1]}, result)
    with pytest.raises(InputError, match="statsmodels result"):
        compare(draws)


def test_an_outside_result_that_did_not_converge_says_so(frame):
    with warnings.catch_warnings(action="ignore"):
        result = smf.probit("won ~ x", frame).fit(maxiter=1, disp=False)
    table = compare(Probit("won ~ x", frame).sample(200, 2, rng=1), result)
    assert table["note"].str.contains("did not converge").all()


def test_the_normal_approximation_is_the_classical_distribution(frame):
    fit = Probit("won ~ x", frame).sample(200, 2, rng=1)
    result = smf.probit("won ~ x", frame).fit(disp=False)
    draws = normal_approximation(fit, rng=1)
    contrast = draws["coef[x]"] - draws["coef[Intercept]"]
    quantile, exact = contrast.quantile(0.975), result.t_test([-1, 1]).conf_int()[0, 1]
    assert abs(quantile.value - exact) < 4 * quantile.nse
    with pytest.raises(InputError, match="no normal approximation"):
        normal_approximation(BetaBinomial(0, 5).sample(50, rng=1))


def test_the_plotted_posterior_approaches_the_normal():
    fit = BetaBinomial(np.arange(2000) % 10 == 4).sample(rng=1)
    figure = plot_convergence(fit, sizes=[3, 10, 2000], rng=1)
    titles = [ax.get_title() for ax in figure.axes]
    plt.close(figure)
    assert "no normal approximation" in titles[0]
    assert float(titles[1].split()[-1]) > 0.1 > 0.03 > float(titles[2].split()[-1])


def test_the_command_with_outside_draws_and_a_plot(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("rows.csv", index=False)
    pd.DataFrame({"beta": np.random.default_rng(0).normal(7, 0.1, 400)}).to_csv(
        "d.csv", index=False
    )
    words = ["compare", "rows.csv", "y ~ x", "--posterior", "d.csv"]
    assert '--name "Intercept=beta"' in CliRunner().invoke(main, words).output
    done = CliRunner().invoke(main, [*words, "--name", "x=beta", "--json", "--plot", "forest.png"])
    row = json.loads(done.stdout)["terms"]["x"]
    assert row["classical"] == pytest.approx(stats.linregress(frame.x, frame.y).slope)
    assert round(row["posterior_mean"]) == 7
    assert (tmp_path / "forest.png").stat().st_size


def test_boolean_terms_and_interactions_match_in_any_spelling_and_all_columns_print():
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    frame = pd.DataFrame({"x": x, "y": y, "b": np.arange(30) % 2 == 0})
    fit = Regression("y ~ x * b", frame, priors.Flat()).sample(rng=1)
    table = compare(fit, smf.ols("y ~ b * x", frame).fit())
    assert (abs(table["classical"] - table["posterior_mean"]) < 4 * table["nse"]).all()
    with pd.option_context("display.max_columns", 4):
        assert "posterior_mean" in repr(table)
