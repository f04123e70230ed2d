"""The value of information beside heormodel: ``python -m benchmarks.information [JOB ...]``.

PEER_PYTHON names an interpreter that has heormodel. Both sides start from tables of costs, effects
and parameters. The peer gives no standard errors, and its EVPPI has no interactions; ours has both.
"""

import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import best_time, print_table, run_peer, use_one_thread

PRICE = 20_000
SIZES = (10_000, 100_000)
_NAMES = [f"p{position}" for position in range(8)]
_PRICES = np.linspace(0, 50_000, 21)
_TITLES = {
    "one": "EVPPI of 1 parameter",
    "two": "EVPPI of 2 parameters",
    "eight": "EVPPI of 8 parameters",
    "rank": "EVPPI of each of 8 parameters",
    "evpi": "EVPI",
    "curve": "Acceptability at 21 prices",
}


def model(size: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Costs, effects and parameters of a decision tree with three options."""
    rng = np.random.default_rng(size)
    risk, odds, relief = rng.beta(30, 40, size), rng.normal(-0.6, 0.3, size), rng.beta(5, 5, size)
    care, harm, years = rng.gamma(9, 200, size), rng.beta(4, 8, size), rng.gamma(40, 0.05, size)
    drug, spare = rng.lognormal(7.6, 0.1, size), rng.normal(size=size)
    index = pd.RangeIndex(size, name="iteration")
    risks = {"usual": risk, "drug": risk * np.exp(odds), "both": risk * np.exp(odds) * relief}
    risks = pd.DataFrame(risks, index)
    costs = risks.mul(care, axis=0) + np.c_[0 * drug, drug, drug + 1700]
    values = np.c_[odds, harm, risk, relief, care, years, drug, spare]
    return costs, 10 - risks.mul(harm * years, axis=0), pd.DataFrame(values, index, _NAMES)


def ours(size: int) -> dict[str, Callable[[], Any]]:
    """Our way to do each job."""
    from decision import CostEffectiveness, evpi, evppi, evppi_table

    costs, effects, p = model(size)

    def benefit() -> Any:
        return CostEffectiveness(costs, effects).net_benefit(PRICE)

    return {
        "one": lambda: evppi(utilities=benefit(), parameters=p["p0"]),
        "two": lambda: evppi(utilities=benefit(), parameters=p[_NAMES[:2]]),
        "eight": lambda: evppi(utilities=benefit(), parameters=p),
        "rank": lambda: evppi_table(utilities=benefit(), parameters=p),
        "evpi": lambda: evpi(utilities=benefit()),
        "curve": lambda: CostEffectiveness(costs, effects).acceptability(_PRICES),
    }


def theirs(size: int) -> dict[str, Callable[[], Any]]:
    """The peer's way. Making its table of outcomes is not timed."""
    from heormodel import cea, voi
    from heormodel.models import Outcomes

    costs, effects, p = model(size)
    outcomes = Outcomes.from_wide(costs, effects)
    return {
        "one": lambda: voi.evppi(outcomes, p, "p0", PRICE),
        "two": lambda: voi.evppi(outcomes, p, _NAMES[:2], PRICE),
        "eight": lambda: voi.evppi(outcomes, p, _NAMES, PRICE),
        "rank": lambda: voi.evppi_ranking(outcomes, p, PRICE),
        "evpi": lambda: voi.evpi(outcomes, PRICE),
        "curve": lambda: cea.ceac(outcomes, _PRICES),
    }


def timed(side: Callable[[int], Any], job: str) -> list[tuple[float, float | None]]:
    """At each size: the seconds taken, and the answer if it is one number."""
    found = []
    for size in SIZES:
        run = side(size)[job]
        answer = run()
        scalar = np.ndim(getattr(answer, "value", answer)) == 0
        found.append((best_time(run, 500_000 // size // 5 + 2), float(answer) if scalar else None))
    return found


def rows(jobs: list[str]) -> Iterator[list[str]]:
    """One row of the table for each job and size."""
    for job in jobs:
        peer = run_peer("PEER_PYTHON", "-m", "benchmarks.information", "--peer", job)
        for at, (seconds, answer) in enumerate(timed(ours, job)):
            other, value = peer[at] if peer else (np.nan, None)
            answers = " and ".join(f"{each:.1f}" for each in (answer, value) if each is not None)
            times = f"{1000 * seconds:.1f} ms", f"{1000 * other:.1f} ms" if peer else "not found"
            yield [
                f"{_TITLES[job]}, {SIZES[at]:,} draws",
                *times,
                f"{other / seconds:.1f}",
                "2",
                answers,
            ]


if __name__ == "__main__":
    use_one_thread()
    if sys.argv[1:2] == ["--peer"]:
        print(json.dumps(timed(theirs, sys.argv[2])))
    elif unknown := set(sys.argv[1:]) - set(_TITLES):
        sys.exit(f"no job {', '.join(unknown)}; choose from {', '.join(_TITLES)}")
    else:
        header = ["Job", "Ours", "heormodel", "Ratio", "Target", "Answers"]
        print_table(header, rows(sys.argv[1:] or list(_TITLES)))
