"""Evidence for each kind of model, against the mean likelihood over draws from its prior."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

from posteriors import (
    SUR,
    Autoregressive,
    DiscretePrior,
    FiniteStates,
    GammaPoisson,
    Hierarchical,
    MarkovChain,
    MarkovMixture,
    OrderedProbit,
    Probit,
    Regression,
    StudentT,
    Tobit,
    UniformPareto,
    posterior_check,
    priors,
)

DATA = pd.DataFrame(
    {
        "x": [-1.0, 0.3, 1.2, -0.4, 0.8, 0.1],
        "y": [-0.7, 0.9, 1.8, 0.0, 0.4, 1.1],
        "z": [0.2, -0.5, 0.9, -1.0, 0.1, 0.6],
        "rank": [0, 1, 2, 0, 2, 1],
        "group": list("aabbcc"),
    }
)
COEF, PRECISION = priors.Normal(0, sd=1), priors.ScaledChiSquare(s2=4, nu=5)
SPREAD, FLAT, WISHART = priors.HalfT(scale=1), priors.Dirichlet(1), priors.Wishart(s2=4, nu=6)
MODELS = {
    "Student-t": lambda: Regression("y ~ x", DATA, COEF, PRECISION, StudentT()),
    "autoregressive": lambda: Regression("y ~ x", DATA, COEF, PRECISION, Autoregressive(2)),
    "Markov mixture": lambda: Regression("y ~ 1", DATA, COEF, PRECISION, MarkovMixture(2)),
    "tobit": lambda: Tobit("y ~ x", DATA.eval("y = y * (y > 0)"), COEF, PRECISION, lower=0),
    "ordered probit": lambda: OrderedProbit("rank ~ x", DATA, COEF),
    "constrained": lambda: Regression(
        "y ~ x + z", DATA, priors.Constrained(["x <= 0.3", "z >= x"], COEF), PRECISION
    ),
    "selection": lambda: Regression("y ~ x + z", DATA, priors.Selection(0.4, COEF), PRECISION),
    "signed selection probit": lambda: Probit(
        "I(y > 0.5) ~ x + z", DATA, priors.Selection(0.4, COEF, positive="z")
    ),
    "counts": lambda: GammaPoisson([3, 5, 0], prior=priors.Gamma(shape=2, rate=1)),
    "uniform": lambda: UniformPareto([3.0, 8.0], priors.Pareto(shape=2, minimum=5)),
    "listed values": lambda: DiscretePrior(
        [1, 0, 0], {0.5: 0.4, 0.1: 0.4, 0.2: 0.2}, stats.bernoulli
    ),
    "system": lambda: SUR(["y ~ x", "z ~ x"], DATA, COEF, WISHART),
    "restricted system": lambda: SUR(
        ["y ~ x", "z ~ x"], DATA, COEF, WISHART, restrictions="y:x = z:x"
    ),
    "group means": lambda: Hierarchical("y ~ x + (1 | group)", DATA, COEF, PRECISION, SPREAD),
    "group slopes": lambda: Hierarchical("y ~ x + (1 + x | group)", DATA, COEF, PRECISION, SPREAD),
    "finite states": lambda: FiniteStates("rank", DATA, FLAT),
    "stationary chain": lambda: MarkovChain("rank", DATA, FLAT, stationary=True),
    "absorbing chain": lambda: MarkovChain([0, 1, 0, 0, 1, 2], None, FLAT, FLAT, absorbing=[2]),
}


@pytest.mark.parametrize("kind", MODELS)
def test_evidence_is_the_mean_likelihood_under_the_prior(kind):
    model = MODELS[kind]()
    logs = model.log_likelihood(model.simulate_prior(60_000, np.random.default_rng(1)))
    truth = logsumexp(logs) - np.log(len(logs))
    error = np.exp(logs - truth).std() / np.sqrt(len(logs))
    fit = model.sample(draws=1500, chains=2, rng=1, n_jobs=1)
    for method in ("auto",) if kind == "listed values" else ("auto", "bridge"):
        estimate = fit.log_marginal_likelihood(method)
        assert np.hypot(estimate.nse, error) < 0.07, estimate
        assert abs(estimate.value - truth) < 4 * np.hypot(estimate.nse, error)
    assert len(posterior_check(fit, draws=20, rng=1).table) >= 4
