"""The calibration study: ``python -m benchmarks.calibration [TOPIC ...]``."""

import importlib
import pkgutil
from collections.abc import Iterator
from itertools import groupby

import click
import numpy as np
from joblib import Parallel, delayed

from benchmarks.calibration import problems
from benchmarks.calibration.coverage import Case, Coverage, measure
from benchmarks.harness import print_table, use_one_thread

_TOPICS = [each.name for each in pkgutil.iter_modules(problems.__path__)]


@click.command()
@click.argument("topics", nargs=-1, type=click.Choice(_TOPICS))
@click.option("--repeats", default=2000, show_default=True)
@click.option("--only", default="", help="Only the problems whose names hold this text.")
@click.option("--seed", default=0)
@click.option("--jobs", default=1, help="Worker processes.")
def main(topics: tuple[str, ...], repeats: int, only: str, seed: int, jobs: int) -> None:
    """Print coverage in percent, with the percent marked unreliable in brackets.

    An asterisk marks coverage outside its target by more than two of the study's standard errors.
    """
    for topic in topics or _TOPICS:
        module = importlib.import_module(f"{problems.__name__}.{topic}")
        cases = [case for case in module.CASES if only in case.problem]
        if cases:
            pool = Parallel(jobs, return_as="generator")
            found = pool(delayed(measure)(case, repeats, seed) for case in cases)
            print(f"\n### {topic}\n")
            _report(cases, found)


def _report(cases: list[Case], found: Iterator[Coverage]) -> None:
    settings = list(dict.fromkeys(case.setting for case in cases))
    done: list[Coverage] = []

    def rows() -> Iterator[list[str]]:
        for problem, own in groupby(cases, key=lambda case: case.problem):
            cells = dict.fromkeys(settings, "")
            for case in own:
                done.append(next(found))
                cells[case.setting] = _cell(done[-1], case)
            yield [problem, *cells.values()]

    print_table(["Problem", *settings], rows())
    weights = [1 - each.marked for each in done]
    covered = np.average(np.nan_to_num([each.covered for each in done]), weights=weights)
    print(f"\nAll together: {covered:.1%} covered, {1 - np.mean(weights):.2%} marked unreliable.")


def _cell(found: Coverage, case: Case) -> str:
    marked = f" ({100 * found.marked:.1f})" if found.marked >= 0.0005 else ""
    return f"{100 * found.covered:.1f}{'' if found.within(case.band) else '*'}{marked}"


if __name__ == "__main__":
    use_one_thread()
    main()
