"""Prior and posterior predictive analysis (Geweke 2005, 8.3)."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from posteriors.accuracy import Sampling
from posteriors.arrays import Array, Seed
from posteriors.checks import plots
from posteriors.complete import CompleteModel, Fit, Parameters
from posteriors.draws import Draws
from posteriors.draws.variable import Axes
from posteriors.errors import InputError, listing, match_name
from posteriors.parallel import Progress
from posteriors.simulators.chains import require_counts
from posteriors.simulators.target import take

type Statistics = Callable[[Any], Any] | Mapping[str, Callable[[Any], Any]] | Sequence[Any]

_SURPRISING = 0.025


@dataclass(frozen=True, eq=False)
class PredictiveCheck:
    """Statistics of the observed data, beside their values in data simulated from the model.

    Attributes
    ----------
    kind
        "prior" or "posterior".
    simulated
        A row for each simulated data set, and a column for each statistic.
    """

    kind: str
    observed: pd.Series
    simulated: pd.DataFrame
    sampling: Sampling

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each observed value, its predictive quantiles, and the `probability` at or below it.

        A value is `surprising` if either tail, with the value itself, holds under 2.5%. Data sets
        for which a statistic is NaN are left out of its row, and counted as `undefined`.
        """
        rows = []
        for name, column in self.simulated.items():
            values, seen = column.to_numpy(), self.observed[name]
            known = ~np.isnan(values)
            below = np.mean(values[known] <= seen)
            nse = self.sampling.nse(known * ((values <= seen) - below)) / known.mean()
            quantiles = np.quantile(values[known], [0.025, 0.5, 0.975], method="inverted_cdf")
            tail = min(below, np.mean(values[known] >= seen))
            # With no data set beyond the observed value, the probability is still not exact.
            rows.append((seen, *quantiles, below, nse or 1 / known.sum(), tail < _SURPRISING))
        columns = ["observed", "2.5%", "50%", "97.5%", "probability", "nse", "surprising"]
        table = pd.DataFrame(rows, self.simulated.columns, columns)
        undefined = self.simulated.isna().sum()
        return table.assign(undefined=undefined) if undefined.any() else table

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """For each two statistics, the `probability` of a pair as far from the centre as observed.

        Distance allows for their `correlation`, on normal scores, so a pair can be surprising
        though neither member is.
        """
        everything = pd.concat([self.observed.to_frame().T, self.simulated])
        rows = {}
        for pair in combinations(self.simulated.columns, 2):
            both = everything[list(pair)].dropna()
            first, second = ndtri(both.rank().to_numpy().T / (len(both) + 1))
            size = np.sqrt((first @ first) * (second @ second))
            correlation = first @ second / size if size else 0.0
            distance = (
                first**2 + second**2 - 2 * min(max(correlation, -0.9999), 0.9999) * first * second
            )
            rows[pair] = correlation, np.mean(distance >= distance[0])
        table = pd.DataFrame(list(rows.values()), columns=["correlation", "probability"])
        table.index = pd.MultiIndex.from_tuples(list(rows), names=["first", "second"])
        return table.sort_values("probability")

    def plot(self, names: Sequence[str] | None = None) -> Any:
        """Plot each statistic's distribution, with its observed value; gives the Figure."""
        chosen = self.simulated.columns if names is None else self._named(names)
        return plots.plot_singly(self.simulated[chosen], self.observed, self.kind)

    def plot_pairs(self, pairs: Sequence[Sequence[str]] | None = None) -> Any:
        """Plot these pairs of statistics, or the six most surprising; gives the Figure."""
        if self.pairs.empty:
            raise InputError("pairs need at least two statistics; use plot()")
        chosen = list(self.pairs.index[:6]) if pairs is None else list(map(self._named, pairs))
        if any(len(pair) != 2 for pair in chosen):
            raise InputError("pairs must be a list of pairs of names, as in [('mean', 'sd')]")
        return plots.plot_in_pairs(self.simulated, self.observed, chosen, self.kind)

    def _named(self, names: Sequence[str]) -> list[str]:
        listed = [names] if isinstance(names, str) else names
        return [match_name(name, self.simulated.columns, "statistic") for name in listed]

    def __repr__(self) -> str:
        head = f"{self.kind.capitalize()} predictive check, {len(self.simulated):,} data sets"
        doubts = (f"Not reliable: {doubt}" for doubt in self.sampling.doubts)
        return "\n".join([head, self.table.to_string(float_format="%.4g"), *doubts])


def prior_check(
    model: CompleteModel | Fit,
    statistics: Statistics | None = None,
    *,
    draws: int = 1000,
    rng: Seed = None,
) -> PredictiveCheck:
    """Could the model, before it saw the data, have given data like these? (8.3.1)

    Parameters
    ----------
    statistics
        Functions of a data set, by name or in a list, or one function. Each gives a number, an
        array, or a dict of numbers. By default: four moments and the two extremes.
    draws
        How many data sets to simulate. Only one is held at a time.
    """
    require_counts(draws=draws)
    model, generator = model.model if isinstance(model, Fit) else model, np.random.default_rng(rng)
    batch = model.simulate_prior(draws, generator)
    return _check("prior", model, batch, Sampling(1, draws), statistics, generator)


def posterior_check(
    fit: Fit, statistics: Statistics | None = None, *, draws: int = 1000, rng: Seed = None
) -> PredictiveCheck:
    """Would the fitted model give data like these again? (8.3.2) See `prior_check`.

    >>> from posteriors import Regression
    >>> fit = Regression("y ~ 1", {"y": [*np.linspace(-1, 1, 40), 9]}).sample(rng=1)
    >>> posterior_check(fit, {"largest": np.max}, rng=1).table["surprising"].item()
    True
    """
    require_counts(draws=draws)
    if not isinstance(fit, Fit):
        raise InputError("a posterior check needs a fit; pass model.sample(), or use prior_check")
    # Hashing keeps these numbers apart from those of a fit with the same seed.
    generator = np.random.default_rng(np.random.default_rng(rng).integers(2**63, size=2))
    some = Draws(replace(fit.contents, densities={})).resample(draws, generator)
    batch = {name: each.values for name, each in some.contents.variables.items()}
    return _check("posterior", fit.model, batch, some.sampling, statistics, generator)


def _check(
    kind: str,
    model: CompleteModel,
    batch: Parameters,
    sampling: Sampling,
    statistics: Statistics | None,
    rng: np.random.Generator,
) -> PredictiveCheck:
    functions = _by_name(_moments if statistics is None else statistics)
    with np.errstate(all="ignore"):
        observed = pd.Series(_evaluate(functions, model.observed_data()), dtype=float)
    if observed.isna().any():
        raise InputError(
            f"{listing(observed.index[observed.isna()])} is NaN for the observed data; pass "
            "statistics that suit them, such as the share of rows in a bracket"
        )
    rows = []
    # A vague prior gives some data sets whose statistics overflow.
    with Progress(sampling.size, "Checking") as progress, np.errstate(all="ignore"):
        for row in range(sampling.size):
            rows.append(_evaluate(functions, model.simulate_data(take(batch, row), rng)))
            progress.advance()
    simulated = pd.DataFrame(rows, columns=observed.index, dtype=float)
    if (never := simulated.isna().all()).any():
        raise InputError(f"{listing(never.index[never])} is NaN for every simulated data set")
    return PredictiveCheck(kind, observed, simulated, sampling)


def _by_name(statistics: Statistics) -> Mapping[str, Callable[[Any], Any]]:
    if not isinstance(statistics, Mapping):
        listed = statistics if isinstance(statistics, Sequence) else [statistics]
        names = [getattr(each, "__name__", "statistic").strip("<>") for each in listed]
        statistics = {
            f"{name} {position}" if names.count(name) > 1 else name: each
            for position, (name, each) in enumerate(zip(names, listed, strict=True), 1)
        }
    if not statistics or not all(map(callable, statistics.values())):
        raise InputError("statistics must be functions of the data, as in {'largest': np.max}")
    return statistics


def _evaluate(functions: Mapping[str, Callable[[Any], Any]], data: Any) -> dict[str, Any]:
    if isinstance(data, np.ndarray):  # a statistic that sorts in place must not change the model
        data = data.view()
        data.flags.writeable = False
    found: list[tuple[str, str, Any]] = []
    for name, function in functions.items():
        result = function(data)
        if isinstance(result, Mapping | pd.Series):
            found += [(name, str(key), value) for key, value in result.items()]
        elif np.ndim(result):
            keys = Axes.counting(np.shape(result)).names(name)
            found += [(name, *pair) for pair in zip(keys, np.ravel(result), strict=True)]
        else:
            found.append((name, name, result))
    uses = Counter(key for _, key, _ in found)
    return {f"{name} {key}" if uses[key] > 1 else key: value for name, key, value in found}


def _moments(data: Array) -> dict[str, float]:
    if np.asarray(data).dtype.kind not in "biuf":
        raise InputError("these data are not an array of numbers, so say which statistics to check")
    values = np.ravel(data).astype(float)
    errors = values - values.mean()
    squares = errors * errors
    variance = squares.mean()
    shape = {}
    if variance:
        shape["skewness"] = squares @ errors / len(values) / variance**1.5
        shape["kurtosis"] = squares @ squares / len(values) / variance**2
    return {
        "mean": values.mean(),
        "sd": variance**0.5,
        **shape,
        "min": values.min(),
        "max": values.max(),
    }
