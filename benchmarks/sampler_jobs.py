"""The regressions that benchmarks/samplers.py times, with their peers and targets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from posteriors import Autoregressive, MarkovMixture, NormalMixture, Regression, StudentT
from posteriors.models.regression import Binary, Censored, Ordinal
from posteriors.priors import Normal, ScaledChiSquare

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

# Every side uses these priors, and our defaults for the errors' own parameters.
COEF_SD, S2, NU = 5.0, 2.0, 2.0
PARTS = {
    "linear": {},
    "probit": {"observed": Binary()},
    "ordered": {"observed": Ordinal()},
    "tobit": {"observed": Censored(lower=0)},
    "student": {"errors": StudentT()},
    "mixture": {"errors": NormalMixture(3)},
    "markov": {"errors": MarkovMixture(3)},
    "ar": {"errors": Autoregressive(2)},
}


@dataclass(frozen=True)
class Job:
    """A kind of model, a function giving (y, X), and the draws that every side makes."""

    kind: str
    data: Callable[[], tuple[np.ndarray, np.ndarray]]
    peers: tuple[str, ...]
    target: float = 2
    draws: int = 10_000

    def model(self, y: np.ndarray, x: np.ndarray) -> Regression:
        """Our model for these data."""
        precision = None if self.kind in ("probit", "ordered") else ScaledChiSquare(s2=S2, nu=NU)
        return Regression(y, x, Normal(sd=COEF_SD), precision, **PARTS[self.kind])


def simulated(kind: str, rows: int, columns: int, intercept: float = 0.2, signal: float = 0.8):
    """Correlated covariates, whose part of the outcome has a standard deviation near `signal`."""
    rng = np.random.default_rng(rows + columns)
    x = 0.85 * rng.standard_normal((rows, columns)) + 0.5 * rng.standard_normal((rows, 1))
    x[:, 0] = 1
    slopes = signal * (-1.0) ** np.arange(columns - 1) / np.sqrt(0.72 * max(columns - 1, 1))
    y = intercept + x[:, 1:] @ slopes + _errors(kind, rows, rng)
    seen = {"probit": y > 0, "tobit": y.clip(0), "ordered": np.digitize(y, [-1, 0, 0.7, 1.6])}
    return seen.get(kind, y).astype(float), x


def _errors(kind: str, rows: int, rng: np.random.Generator) -> np.ndarray:
    errors = rng.standard_t(5, rows) if kind == "student" else rng.standard_normal(rows)
    if kind == "mixture":
        states = rng.choice(3, rows, p=[0.25, 0.55, 0.2])
        return np.array([-2.5, 0, 2.5])[states] + np.array([1, 0.6, 0.9])[states] * errors
    if kind == "markov":
        state = 0
        for t in range(rows):
            state = state if rng.random() < 0.96 else rng.integers(3)
            errors[t] *= (0.5, 1, 2.5)[state]
    if kind == "ar":
        for t in range(2, rows):
            errors[t] += 1.2 * errors[t - 1] - 0.3 * errors[t - 2]
    return errors


def mroz(kind: str):
    """Married women's work in 1975, with hours in thousands."""
    frame = pd.read_csv(SHARED / "mroz.csv")
    x = frame[["education", "experience", "age", "youngkids", "oldkids"]].assign(
        other_income=(frame.fincome - frame.hours * frame.wage) / 1000,
        experience_squared=frame.experience**2,
    )
    y = frame.hours > 0 if kind == "probit" else frame.hours / 1000
    return y.to_numpy(float), np.column_stack([np.ones(len(x)), x])


def returns():
    """Daily S&P 500 returns from 1978 to 1984, in percent."""
    y = 100 * pd.read_csv(SHARED / "sp500_1978_1984.csv").log_return.to_numpy()
    return y, np.ones((len(y), 1))


def _job(kind, shape, peers, target=2, draws=10_000, **options) -> Job:
    return Job(kind, partial(simulated, kind, *shape, **options), (*peers.split(),), target, draws)


JOBS = {
    "linear": _job("linear", (220, 4), "bayesm", 20, 1_000_000),
    "linear-large": _job("linear", (100_000, 20), "BoomSpikeSlab", 20, 200_000),
    "probit": _job("probit", (753, 8), "numpyro MCMCpack", 4),
    "probit-large": _job("probit", (50_000, 20), "nutpie", 4, 4000),
    "probit-rare": _job("probit", (10_000, 5), "nutpie", 4, intercept=-2.63),
    "tobit": _job("tobit", (753, 8), "numpyro MCMCpack", 3),
    "tobit-large": _job("tobit", (50_000, 20), "nutpie", 3, 4000),
    "student": _job("student", (2000, 5), "numpyro", 3),
    "mixture": _job("mixture", (2700, 1), "nutpie", 2),
    "markov": _job("markov", (1700, 1), "numpyro", 4),
    "mroz-probit": Job("probit", partial(mroz, "probit"), ("numpyro", "MCMCpack")),
    "mroz-tobit": Job("tobit", partial(mroz, "tobit"), ("numpyro", "MCMCpack")),
    "sp500-markov": Job("markov", returns, ("numpyro",)),
    "probit-small": _job("probit", (25, 3), "numpyro MCMCpack"),
    "probit-separated": _job("probit", (60, 4), "numpyro MCMCpack", signal=50),
    "probit-wide": _job("probit", (1000, 60), "numpyro MCMCpack"),
    "probit-wider": _job("probit", (300, 100), "numpyro MCMCpack"),
    "tobit-wide": _job("tobit", (500, 100), "numpyro MCMCpack"),
    "tobit-skewed": _job("tobit", (100, 4), "numpyro MCMCpack", intercept=-1.6),
    "student-small": _job("student", (30, 3), "numpyro"),
    "ordered": _job("ordered", (1000, 5), "numpyro"),
    "ar": _job("ar", (200, 3), "numpyro"),
}
