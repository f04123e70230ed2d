from dataclasses import dataclass

import numpy as np
import pytest

from benchmarks.joint_distribution import COMBINATIONS, FRAME, ByPaths, small_model
from posteriors import MarkovMixture, Regression, StudentT, joint_distribution_test
from posteriors.models.regression import gibbs
from posteriors.models.regression.errors.labels import Pivot
from posteriors.models.regression.likelihood import Likelihood
from posteriors.priors import Coefficients, Normal, ScaledChiSquare


def passes(model):
    """A quick test and, since among so many one may fail by chance, a long one to confirm it."""
    return joint_distribution_test(model, 60, 4, rng=1) or joint_distribution_test(
        model, 400, 4, rng=2
    )


@pytest.mark.parametrize(("errors", "observed", "conjugate"), COMBINATIONS)
def test_every_combination_passes(errors, observed, conjugate):
    assert passes(small_model(errors, observed, conjugate))


@pytest.mark.parametrize(("errors", "observed"), [("normal", "ordinal"), ("Student-t", "censored")])
def test_hamiltonian_paths_pass(errors, observed):
    assert passes(small_model(errors, observed, model=ByPaths))


def test_paths_that_miscount_the_likelihood_fail(monkeypatch):
    right = Likelihood.with_slopes
    monkeypatch.setattr(Likelihood, "with_slopes", lambda *a: [4 * each for each in right(*a)])
    assert not joint_distribution_test(small_model("normal", "binary", model=ByPaths), 60, 6, rng=1)


def test_a_wrong_weight_fails(monkeypatch):
    right = StudentT.latent
    monkeypatch.setattr(StudentT, "latent", lambda *a: {"weight": 2 * right(*a)["weight"]})
    assert not joint_distribution_test(small_model("Student-t", "exact"), 60, 4, rng=1)


def test_a_forgotten_jacobian_fails(monkeypatch):
    right = gibbs._stretch
    monkeypatch.setattr(gibbs, "_stretch", lambda *a: (right(*a)[0], 0))
    assert not joint_distribution_test(small_model("normal", "binary"), 60, 4, rng=1)


def test_ignoring_the_prior_on_transitions_fails(monkeypatch):
    monkeypatch.setattr(MarkovMixture, "draw_chances", lambda *a: a[-1].dirichlet([5] * 3, 3))
    assert not joint_distribution_test(small_model("Markov mixture", "exact"), 60, 4, rng=1)


@dataclass(frozen=True)
class FivePoints(Coefficients):
    """A prior made only of point masses, written as a user would add one."""

    terms = ("x",)
    has_density = False
    points = np.array([-1, -0.5, 0, 0.5, 1])

    def draw(self, data, current, sigma, rng):
        logs = self.points * data.moment[0] - self.points**2 * data.gram[0, 0] / 2
        return self.points[[np.argmax(logs + rng.gumbel(size=5))]]

    def log_density(self, coef, sigma):
        return np.where(np.isin(coef[:, 0], self.points), -np.log(5), -np.inf)

    def simulate(self, sigma, rng):
        return rng.choice(self.points, (len(sigma), 1))

    def start(self, guess):
        return np.zeros(1)


@pytest.mark.parametrize("errors", [None, StudentT(4), MarkovMixture(2)])
def test_a_new_coefficient_block_composes_with_any_errors(errors):
    model = Regression("y ~ 0 + x", FRAME, FivePoints(), ScaledChiSquare(s2=4, nu=5), errors)
    assert passes(model)
    assert set(model.sample(20, 1, rng=1).draws["coef"].values.ravel()) <= set(FivePoints.points)


def test_numbering_states_by_a_pivot_passes():
    pivot = Pivot(np.array([[-1.0, 1], [0, 0.5], [-0.5, -1]]), np.ones((3, 2)))
    prior = Normal(sd=1), ScaledChiSquare(s2=4, nu=5)
    model = Regression("y ~ x", FRAME, *prior, MarkovMixture(order=pivot))
    assert passes(model)
