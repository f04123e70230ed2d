"""Whether past forecasts of value at risk were exceeded as often, and as randomly, as promised."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr, chdtrc, xlogy

from decision.losses import LinLin
from decision.plain import plain
from decision.tail.convention import Convention, read_convention, require_level
from posteriors import InputError
from posteriors.arrays import Array
from posteriors.errors import listing


class RatioTest(NamedTuple):
    """A likelihood ratio statistic and its asymptotic p-value."""

    statistic: float
    pvalue: float


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """How forecasts of value at risk fared. `backtest` makes these.

    Attributes
    ----------
    var, losses
        Each day's forecast, and the loss that followed.
    """

    var: pd.Series
    losses: pd.Series
    level: float

    @property
    def hits(self) -> pd.Series:
        """Whether each day's loss was greater than its forecast."""
        return self.losses > self.var

    @property
    def days(self) -> int:
        """The number of forecasts."""
        return len(self.var)

    @property
    def exceptions(self) -> int:
        """The number of days on which the loss was greater than its forecast."""
        return int(self.hits.sum())

    @property
    def expected(self) -> float:
        """The number of exceptions that the level promises."""
        return self.days * (1 - self.level)

    @property
    def kupiec(self) -> RatioTest:
        """Whether exceptions came at the promised rate (Kupiec 1995)."""
        counts = np.array([self.days - self.exceptions, self.exceptions])
        promised = counts @ np.log([self.level, 1 - self.level])
        return _ratio_test(2 * (_best_log_likelihood(counts) - promised), 1)

    @property
    def independence(self) -> RatioTest:
        """Whether an exception made one the next day more likely (Christoffersen 1998)."""
        hits = self.hits.to_numpy(int)
        counts = np.bincount(2 * hits[:-1] + hits[1:], minlength=4).reshape(2, 2)
        gain = sum(map(_best_log_likelihood, counts)) - _best_log_likelihood(counts.sum(axis=0))
        return _ratio_test(2 * gain, 1)

    @property
    def christoffersen(self) -> RatioTest:
        """Both of those at once: the test of conditional coverage."""
        return _ratio_test(self.kupiec.statistic + self.independence.statistic, 2)

    @property
    def zone(self) -> str:
        """Basel's traffic light for these days and this level.

        It turns yellow when right forecasts would give no more exceptions with probability 95%,
        and red at 99.99%: at 5 and 10 exceptions for 250 days at 0.99. None at all is green.
        """
        chance = bdtr(self.exceptions, self.days, 1 - self.level) if self.exceptions else 0
        return "green" if chance < 0.95 else "yellow" if chance < 0.9999 else "red"

    @property
    def scores(self) -> pd.Series:
        """Each day's lin-lin loss, whose expectation the true value at risk minimises."""
        return LinLin(q=self.level)(self.var, self.losses)

    @property
    def mean_loss(self) -> float:
        """The mean lin-lin loss; of two methods, the one with the lower did better."""
        return float(self.scores.mean())

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values."""
        record = {name: getattr(self, name) for name in ("level", "days", "exceptions", "expected")}
        for name in ("kupiec", "independence", "christoffersen"):
            record[name], record[f"{name}_p"] = getattr(self, name)
        return plain(record | {"zone": self.zone, "mean_loss": self.mean_loss})

    def __repr__(self) -> str:
        tests = {
            "Kupiec": self.kupiec,
            "Independence": self.independence,
            "Christoffersen": self.christoffersen,
        }
        shown = {
            "Exceptions": f"{self.exceptions:,} ({self.expected:,.1f} expected)",
            **{name: f"{t.statistic:.4f}, p = {t.pvalue:.2g}" for name, t in tests.items()},
            "Basel zone": self.zone,
            "Mean lin-lin loss": f"{self.mean_loss:.4g}",
        }
        title = f"Backtest of {100 * self.level:g}% value at risk over {self.days:,} days"
        return "\n".join([title, *(f"  {name:<17}  {text}" for name, text in shown.items())])


def backtest(
    var: Any,
    *,
    losses: Any = None,
    returns: Any = None,
    log_returns: Any = None,
    level: float = 0.95,
    value: float | None = None,
) -> Backtest:
    """Set forecasts of value at risk against what then happened.

    Parameters
    ----------
    var
        For each day, the forecast that was issued before it, as a positive loss. A Series is
        matched by label, so label each forecast with the day that it is for: one labelled with the
        evening of its issue needs ``var.shift().dropna()``. One number holds for every day.
    losses, returns, log_returns, level, value
        What happened on each day, read as in `value_at_risk`.

    Examples
    --------
    >>> backtest([1, 1, 6], returns=[0, -5, 0]).exceptions
    1
    """
    require_level(level)
    given, convention = read_convention(losses, returns, log_returns, value)
    happened = _series(given, convention.name)
    if isinstance(var, pd.Series) and isinstance(given, pd.Series):
        happened = _on_days(happened, var.index)
        var = var.reindex(happened.index)
    elif np.ndim(var) == 0:
        var = np.full(len(happened), var)
    forecasts = _series(var, "var")
    if len(forecasts) != len(happened):
        raise InputError(
            f"there are {len(forecasts):,} forecasts and {len(happened):,} {convention.name}; give "
            "one forecast for each day, or two Series labelled by day"
        )
    index = happened.index if isinstance(given, pd.Series) else forecasts.index
    forecasts, happened = forecasts.set_axis(index), happened.set_axis(index)
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        forecasts, happened = forecasts.sort_index(), happened.sort_index()
    _require_plausible(forecasts, happened, convention)
    return Backtest(forecasts, convention.loss(happened), level)


def _series(given: Any, name: str) -> pd.Series:
    if np.ndim(given) != 1 or not len(given):
        raise InputError(
            f"{name} must hold one number for each day, got shape {np.shape(given)}; backtest one "
            "column at a time"
        )
    return pd.to_numeric(pd.Series(given), errors="coerce").astype(float)


def _on_days(happened: pd.Series, days: pd.Index) -> pd.Series:
    for index in (happened.index, days):
        if not index.is_unique:
            repeated = listing(index[index.duplicated()].unique().astype(str), 3)
            raise InputError(f"the days {repeated} appear more than once; keep one row for each")
    if len(unknown := days[~days.isin(happened.index)]):
        raise InputError(
            f"{len(unknown):,} forecast(s) are for days with no outcome "
            f"({listing(unknown.astype(str), 3)}); label both alike, or leave those forecasts out"
        )
    return happened[happened.index.isin(days)]


def _require_plausible(forecasts: pd.Series, happened: pd.Series, convention: Convention) -> None:
    name = convention.name
    for label, series in (("var", forecasts), (name, happened)):
        if len(bad := series.index[~np.isfinite(series)]):
            raise InputError(
                f"{label} has {len(bad):,} missing, infinite or non-numeric value(s), at "
                f"{listing(bad.astype(str), 3)}; leave those days out"
            )
    if name == "losses" or len(happened) < 20:
        return
    if convention.like_prices(happened):
        raise InputError(
            f"the {name} are all positive and about {happened.median():.4g}, so they look like "
            "prices; pass their changes, as in returns=prices.pct_change().dropna()"
        )
    if forecasts.max() < 0 and happened.quantile(0.25) < 0:
        raise InputError(
            "every forecast is negative, but value at risk is stated as a positive loss; if these "
            "are quantiles of returns, pass -var"
        )


def _best_log_likelihood(counts: Array) -> float:
    return float(xlogy(counts, counts / max(counts.sum(), 1)).sum())


def _ratio_test(statistic: float, dof: int) -> RatioTest:
    statistic = max(float(statistic), 0.0)
    return RatioTest(statistic, float(chdtrc(dof, statistic)))
