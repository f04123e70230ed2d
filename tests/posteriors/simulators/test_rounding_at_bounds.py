"""Densities with much of their mass within rounding of a bound."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from posteriors import InputError, Model
from posteriors.simulators import MetropolisStep, acceptance, gibbs, importance, metropolis
from posteriors.simulators.target import Target
from posteriors.supports import Ordered, Real, Transform

SHAPE = 0.05  # after three successes in three, a sixth of the posterior is within 1e-16 of 1
POSTERIOR = stats.beta(SHAPE + 3, SHAPE)


def successes(count=3, **prior):
    return Model(log_likelihood=lambda p: count * np.log(p["chance"]), vectorized=True, **prior)


def agrees(estimate, exact):
    return estimate.reliable and abs(estimate.value - exact) < 4 * estimate.nse


@pytest.fixture(scope="module")
def fit():
    return successes(parameters={"chance": stats.beta(SHAPE, SHAPE)}).sample(rng=1)


SAMPLERS = {
    "default": lambda model: model.sample(rng=2).draws,
    "given proposal": lambda model: metropolis(model, source=stats.beta(1, SHAPE), rng=2),
    "fitted importance": lambda model: importance(model, rng=2),
    "given importance": lambda model: importance(model, stats.beta(1, SHAPE), rng=2),
    "acceptance": lambda model: acceptance(model, stats.beta(1, SHAPE), rng=2),
    "within Gibbs": lambda _: gibbs(
        {
            "chance": MetropolisStep(
                lambda p: (SHAPE + 2) * np.log(p["chance"]) + (SHAPE - 1) * np.log1p(-p["chance"]),
                Real(lower=0, upper=1),
            )
        },
        {"chance": 0.5},
        draws=1000,
        warmup=200,
        rng=2,
    ),
}


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_every_sampler_keeps_that_mass(sampler, fit):
    draws = SAMPLERS[sampler](fit.model)
    chances = draws["chance"].values
    assert chances.max() < 1
    for gap in (1e-3, 1e-14):
        assert agrees(draws.sampling.estimate(chances > 1 - gap), POSTERIOR.sf(1 - gap))


@pytest.mark.parametrize("method", ["importance", "bridge", "chib", "gelfand-dey"])
def test_evidence_counts_it(method, fit):
    exact = special.betaln(SHAPE + 3, SHAPE) - special.betaln(SHAPE, SHAPE)
    assert agrees(fit.log_marginal_likelihood(method), exact)


def test_a_vague_gamma_prior_is_normalised():
    y, shape = np.array([1.0, -0.5, 2.0, 0.3]), 0.001
    model = Model(
        parameters={"precision": (0, None)},
        log_prior=lambda p: (shape - 1) * np.log(p["precision"]) - shape * p["precision"],
        log_likelihood=lambda p: 2 * np.log(p["precision"]) - p["precision"] * (y @ y) / 2,
        vectorized=True,
    )
    whole = special.gammaln(shape + 2) - (shape + 2) * np.log(shape + y @ y / 2)
    exact = whole - special.gammaln(shape) + shape * np.log(shape)
    assert agrees(model.sample(rng=1).log_marginal_likelihood(), exact)


@pytest.mark.parametrize("power", [-1, -1.2])
@pytest.mark.parametrize(
    ("bounds", "gap"),
    [((0, 1), lambda x: 1 - x), ((0, 1), lambda x: x), ((3, None), lambda x: x - 3)],
)
def test_infinite_mass_at_a_bound_is_refused(power, bounds, gap):
    model = Model(
        parameters={"x": bounds},
        log_likelihood=lambda p: power * np.log(gap(p["x"])) - gap(p["x"]),
        vectorized=True,
    )
    with pytest.raises(InputError, match="improper"):
        model.sample(rng=1)


@given(st.floats(-1e6, 1e6), st.sampled_from([-1, 1]), st.floats(0.01, 3), st.floats(-2000, 0))
def test_a_power_of_the_gap_is_followed_all_the_way(bound, side, shape, log_gap):
    support = Real(lower=bound) if side > 0 else Real(upper=bound)
    target = Target(lambda p: (shape - 1) * np.log(abs(p["x"] - bound)), Transform({"x": support}))
    # The gap at the rim is rounded to one part in 2^12.
    rounding = 2.0**-12 * (1 - log_gap)
    assert target(np.array([[log_gap]]))[0] == pytest.approx(shape * log_gap, abs=rounding)


def test_a_bound_is_resolved_however_far_off_the_other_is():
    support = Real(lower=-1e15, upper=0)
    free = support.unconstrain(np.array([-1e-3]))
    assert support.constrain(free)[0] == pytest.approx(-1e-3, rel=1e-12)


def test_evidence_is_refused_where_rounding_ties_interchangeable_components():
    model = Model(
        parameters={"chance": stats.beta([SHAPE] * 2, SHAPE), "share": stats.dirichlet([2, 2])},
        log_likelihood=lambda p: 3 * np.log((p["share"] * p["chance"]).sum(axis=1)),
        vectorized=True,
    )
    with pytest.raises(InputError, match="within rounding of a bound"):
        model.sample(draws=300, rng=1).log_marginal_likelihood()


def test_mass_within_rounding_of_a_tie_is_refused_and_the_remedy_works():
    def model(parameters, first, gap):
        return Model(
            parameters=parameters,
            log_prior=lambda p: stats.norm.logpdf(first(p), 5) + stats.gamma.logpdf(gap(p), SHAPE),
            log_likelihood=lambda p: -gap(p),
            normalized=True,
            vectorized=True,
        )

    tied = model({"x": Ordered(2)}, lambda p: p["x"][:, 0], lambda p: np.diff(p["x"])[:, 0])
    for sampler in (metropolis, importance):
        with pytest.raises(InputError, match="declare the gaps"):
            sampler(tied, rng=1)
    apart = model({"x": Real(), "gap": Real(lower=0)}, lambda p: p["x"], lambda p: p["gap"])
    assert agrees(apart.sample(rng=1).log_marginal_likelihood(), -SHAPE * np.log(2))
