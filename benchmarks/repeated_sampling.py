"""Risk functions and classical estimates: ``python -m benchmarks.repeated_sampling [JOB]``."""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import best_time, print_table, use_one_thread
from decision import compare, risk_function
from posteriors import BetaBinomial, OrderedProbit, Regression, StudentT, priors

type Row = tuple[str, float, str, float, str]
TRUTH = {"coef": [1, 0.5, 0, -0.5], "sigma": 1}
_LONG_WORK = 50  # seconds on one worker
FORMULA = "y ~ a + b + c"


def _rows(count: int) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).normal(size=(count, 4)), columns=list("yabc"))


def linear() -> Iterator[Row]:
    """Ours has both rules and their intervals. The loop is timed on 500, and fits alone."""
    import statsmodels.formula.api as smf

    for count in (30, 3000):
        rows = _rows(count)
        model, rng = Regression(FORMULA, rows), np.random.default_rng(1)
        rules = {"classical": "classical", "Bayes": model}
        ours = partial(risk_function, model, rules, TRUTH, replications=10_000, rng=1, n_jobs=1)

        def loop(model=model, rows=rows, rng=rng) -> None:
            for _ in range(500):
                y = model.x @ TRUTH["coef"] + rng.normal(size=len(rows))
                smf.ols(FORMULA, rows.assign(y=y)).fit()

        seconds = best_time(lambda ours=ours: ours().table, 3)
        job = f"10,000 replications, linear {count:,} x 4"
        yield job, seconds, "statsmodels formula fits", 20 * best_time(loop, 1), "5x"


def proportion() -> Iterator[Row]:
    """The peer is what an expert would write in NumPy and SciPy, with no NSEs."""
    from scipy import stats
    from statsmodels.stats.proportion import proportion_confint

    model, grid = BetaBinomial(0, 50), np.linspace(0, 1, 21)

    def by_hand() -> None:
        x = np.random.default_rng(1).binomial(50, grid, (10_000, len(grid)))
        bayes = (x + 1) / 52, stats.beta(x + 1, 51 - x).interval(0.95)
        for estimate, (low, high) in (bayes, (x / 50, proportion_confint(x, 50, method="beta"))):
            ((estimate - grid) ** 2).mean(axis=0), ((low <= grid) & (grid <= high)).mean(axis=0)

    rules, truths = {"classical": "classical", "Bayes": model}, {"probability": grid}
    ours = best_time(lambda: risk_function(model, rules, truths, replications=10_000).table, 3)
    yield (
        "10,000 replications at 21 truths, a proportion",
        ours,
        "vectorised SciPy",
        best_time(by_hand, 2),
        "2x",
    )


def workers() -> Iterator[Row]:
    """A model with no closed form. Starting the processes is included."""
    model = Regression(FORMULA, _rows(30), priors.Flat(), errors=StudentT(df=5))
    run = partial(risk_function, model, {"Bayes": model}, TRUTH, rng=1)
    each = best_time(partial(run, replications=50, n_jobs=1), 2) / 50
    count = 100 * round(_LONG_WORK / each / 100)
    one, two = (best_time(partial(run, replications=count, n_jobs=n), 1) for n in (1, 2))
    yield f"{count:,} Student-t replications on two workers", two, "one worker", one, "1.7x"


def likelihood() -> Iterator[Row]:
    """Ours also summarises the posterior."""
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    rows = _rows(10_000)
    rows["y"] = np.digitize(rows["y"] + rows["a"], [-1, 0, 1])
    fit = OrderedProbit(FORMULA, rows).sample(500, rng=1)
    with warnings.catch_warnings(action="ignore"):
        peer = best_time(
            lambda: OrderedModel(rows["y"], rows[list("abc")]).fit(method="bfgs", disp=False), 3
        )
    yield (
        "compare, ordered probit 10,000 x 4",
        best_time(lambda: compare(fit), 3),
        "statsmodels",
        peer,
        "2x",
    )


JOBS: dict[str, Callable[[], Iterator[Row]]] = {
    each.__name__: each for each in (linear, proportion, likelihood, workers)
}


def main(names: list[str]) -> None:
    """Print a row for each job, or for those named."""
    use_one_thread()
    rows = (
        (job, f"{ours:.3g} s", f"{peer} {theirs:.3g} s", f"{theirs / ours:.1f}x", target)
        for name in names or JOBS
        for job, ours, peer, theirs, target in JOBS[name]()
    )
    print_table(["Job", "Ours", "Peer", "Ratio", "Target"], rows)


if __name__ == "__main__":
    main(sys.argv[1:])
