"""The joint distribution test, at length, on every model and every combination of blocks.

python -m benchmarks.joint_distribution [WORD ...] runs the models whose names hold every word.
"""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import print_table, use_one_thread
from posteriors import joint_distribution_test
from posteriors.complete import Parameters
from posteriors.models import regression as parts
from posteriors.models.regression.paths import Paths
from posteriors.priors import Normal, ScaledChiSquare
from posteriors.simulators.target import as_batch, take

INDEPENDENT = {
    "normal": None,
    "Student-t": parts.StudentT(mean_df=4, min_df=1),
    "mixture": parts.NormalMixture(2, mean_sd=1, nu=4, concentration=2, order="mean"),
}
SERIAL = {
    "Markov mixture": parts.MarkovMixture(3, mean_sd=1, nu=4, stay=2, order="sd"),
    "autoregressive": parts.Autoregressive(2, mean=0.3, sd=0.6),
}
OBSERVED = {
    "exact": ("y", None),
    "censored": ("y", parts.Censored(lower=0, upper="cap")),
    "bracketed": ("low + high", parts.Bracketed()),
    "binary": ("sign", parts.Binary()),
    "ordinal": ("rank", parts.Ordinal(mean_gap=0.7)),
}
FRAME = pd.DataFrame(
    {
        "x": [-1.2, 0.3, 0.9, -0.4, 1.6, 0.1],
        "y": [0, 0.4, 1, 0.2, 1.5, 0.7],
        "cap": [1, 1, 1, np.nan, 2, 2],
        "low": [np.nan, 0, 1, 0.3, -1, 0],
        "high": [-1, 1, np.nan, 0.3, 0, 1],
        "sign": [0, 1, 1, 0, 1, 0],
        "rank": [0, 1, 3, 2, 3, 1],
    }
)


def small_model(
    errors: str, observed: str, conjugate: bool = False, model: type = parts.Regression
) -> parts.Regression:
    """Few rows and a tight prior, so that a mistake builds up quickly."""
    response, block = OBSERVED[observed]
    precision = None if observed in ("binary", "ordinal") else ScaledChiSquare(s2=4, nu=5)
    coef = Normal([0.3, -0.2], sd=0.8, given_sigma=conjugate)
    kind = (INDEPENDENT | SERIAL)[errors]
    return model(f"{response} ~ x", FRAME, coef, precision, kind, block)


COMBINATIONS = [(errors, observed, False) for errors in INDEPENDENT for observed in OBSERVED]
COMBINATIONS += [(errors, "exact", False) for errors in SERIAL]
COMBINATIONS += [(errors, "exact", True) for errors in INDEPENDENT | SERIAL]

BY_PATHS = [(errors, observed) for errors in ("normal", "Student-t") for observed in OBSERVED][1:]


class ByPaths(parts.Regression):
    """A model that moves only as one with many terms does."""

    def transition(self, point: Parameters, rng: np.random.Generator) -> Parameters:
        return take(self.report(as_batch(Paths(self).step(point, rng))), 0)


def main(words: list[str]) -> bool:
    """Print a row for each model, and say whether all passed."""
    from benchmarks.small_models import LIBRARY  # which builds on the tables above

    verdicts = []
    models = {
        f"{errors} errors, {observed}" + ", conjugate prior" * conjugate: partial(
            small_model, errors, observed, conjugate
        )
        for errors, observed, conjugate in COMBINATIONS
    }
    by_paths = {
        f"{errors} errors, {observed}, by paths": partial(
            small_model, errors, observed, model=ByPaths
        )
        for errors, observed in BY_PATHS
    }

    def rows():
        for seed, (name, build) in enumerate((models | LIBRARY | by_paths).items()):
            if all(word in name for word in words):
                started, chains = time.process_time(), 75 if name in LIBRARY else 200
                test = joint_distribution_test(build(), chains, 8, rng=seed)
                verdicts.append(test.passed)
                figures = len(test.table), f"{test.z.abs().max():.2f}", f"{test.p_value:.2g}"
                seconds = f"{time.process_time() - started:.1f}"
                yield name, *figures, "passed" if test else "FAILED", seconds

    print_table(["Model", "Test functions", "Largest z", "p", "Verdict", "Seconds"], rows())
    return all(verdicts)


if __name__ == "__main__":
    use_one_thread()
    sys.exit(not main(sys.argv[1:]))
