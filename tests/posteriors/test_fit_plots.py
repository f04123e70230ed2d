import matplotlib.pyplot as plt
import numpy as np
import pytest

from posteriors import Draws, Fit


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_trace_has_a_panel_for_each_element_and_a_line_for_each_chain():
    values = np.random.default_rng(0).normal(size=(3, 50, 2))
    fit = Fit(None, Draws.from_chains({"b": values}, labels={"b": [["age", "$ and $"]]}))
    figure = fit.plot_trace()
    assert [axes.get_title() for axes in figure.axes] == ["b[age]", "b[$ and $]"]
    np.testing.assert_array_equal(figure.axes[1].lines[2].get_ydata(), values[2, :, 1])
    assert len(fit.plot_trace("b[age]").axes) == 1


def test_density_uses_the_weights():
    x = np.random.default_rng(0).normal(size=4000)
    figure = Fit(None, Draws({"x": x, "up": x > 0}, log_weights=x)).plot_density()
    grid, height = figure.axes[0].lines[0].get_data()
    assert np.average(grid, weights=height) == pytest.approx(1, abs=0.15)  # 4 NSEs
    assert figure.axes[1].get_ylabel() == "Probability"
