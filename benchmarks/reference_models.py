"""Three posteriors from posteriordb, with their exact priors, as the arguments of a `Model`."""

import json
import math
from pathlib import Path

import numpy as np

from posteriors import Ordered, Probabilities, Real


def _data(shared: Path, name: str) -> dict[str, np.ndarray]:
    text = (shared / "draws" / f"posteriordb_{name}" / "data.json").read_text()
    return {key: np.array(value, dtype=float) for key, value in json.loads(text).items()}


def eight_schools(shared: Path, centred: bool = False) -> dict:
    """Rubin's (1981) coaching effects. Centred, the posterior is a funnel."""
    data = _data(shared, "eight_schools")

    def log_prior(p: dict) -> float:
        z = (p["theta"] - p["mu"]) / p["tau"] if centred else p["z"]
        top = -(p["mu"] ** 2) / 50 - math.log1p(p["tau"] ** 2 / 25)
        return top - z @ z / 2 - centred * 8 * math.log(p["tau"])

    def log_likelihood(p: dict) -> float:
        theta = p["theta"] if centred else p["mu"] + p["tau"] * p["z"]
        errors = (data["y"] - theta) / data["sigma"]
        return -errors @ errors / 2

    parameters = {"theta" if centred else "z": Real(8), "mu": Real(), "tau": Real(lower=0)}
    return {"parameters": parameters, "log_prior": log_prior, "log_likelihood": log_likelihood}


def kidiq(shared: Path) -> dict:
    """Gelman and Hill's (2006) regression on an uncentred covariate."""
    data = _data(shared, "kidiq")

    def log_likelihood(p: dict) -> float:
        errors = data["kid_score"] - p["beta"][0] - p["beta"][1] * data["mom_iq"]
        return -len(errors) * math.log(p["sigma"]) - errors @ errors / (2 * p["sigma"] ** 2)

    return {
        "parameters": {"beta": Real(2), "sigma": Real(lower=0)},
        "log_prior": lambda p: -math.log1p((p["sigma"] / 2.5) ** 2),
        "log_likelihood": log_likelihood,
    }


def hmm(shared: Path) -> dict:
    """A hidden Markov model of two states, by the forward algorithm."""
    y = _data(shared, "hmm")["y"]

    def log_likelihood(p: dict) -> float:
        logs = -((y[:, None] - p["mu"]) ** 2) / 2
        peaks = logs.max(axis=1, keepdims=True)
        (stay, leave), (back, remain) = p["theta1"].tolist(), p["theta2"].tolist()
        first, second, total = 1.0, 1.0, peaks.sum()
        for low, high in np.exp(logs - peaks).tolist():
            first, second = first * low, second * high
            total += math.log(scale := first + second)
            first, second = first / scale, second / scale
            first, second = first * stay + second * back, first * leave + second * remain
        return total

    return {
        "parameters": {
            "theta1": Probabilities(2),
            "theta2": Probabilities(2),
            "mu": Ordered(2, lower=0),
        },
        "log_prior": lambda p: -((p["mu"][0] - 3) ** 2 + (p["mu"][1] - 10) ** 2) / 2,
        "log_likelihood": log_likelihood,
    }
