"""From a file of dated prices or returns to a portfolio's daily log returns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from posteriors import InputError, read_table

FEWEST_DAYS = 350
_LONGEST_CLOSURE = 7  # calendar days; New York was shut for that long in September 2001
# In a file about one series, the column to use and what it holds, likeliest first.
_USUAL = {
    "adjclose": "prices",
    "adjustedclose": "prices",
    "close": "prices",
    "closelast": "prices",
    "price": "prices",
    "logreturn": "log-returns",
    "logreturns": "log-returns",
    "return": "returns",
    "returns": "returns",
}


@dataclass(frozen=True, eq=False)
class Market:
    """Each asset's daily log returns, oldest first, and the money held in each."""

    assets: pd.DataFrame
    holdings: pd.Series
    source: str
    notes: tuple[str, ...] = ()

    @property
    def value(self) -> float:
        """The money held in all."""
        return float(self.holdings.sum())

    @cached_property
    def days(self) -> pd.DataFrame:
        """The `log_return` that today's mix of holdings would have had on each day."""
        simple = np.expm1(self.assets) @ (self.holdings / self.value)
        if simple.min() <= -1:
            raise InputError(
                f"these holdings would have lost more than their value on {day(simple.idxmin())}, "
                "so they have no log return; reduce the short positions"
            )
        return np.log1p(simple).rename("log_return").to_frame()


def day(date: Any) -> str:
    """A date as the study writes it."""
    return f"{date:%Y-%m-%d}"


def sp500(value: float) -> Market:
    """The S&P 500 index from 1999 to 2018, as the arch package ships it."""
    from arch.data import sp500

    returns = np.log(sp500.load()[["Adj Close"]]).diff().dropna().set_axis(["S&P 500"], axis=1)
    source = "the S&P 500 index (S&P Dow Jones Indices), from the arch package"
    return Market(returns.rename_axis("date"), pd.Series(value, returns.columns), source)


def read_market(
    path: Path,
    holdings: Mapping[str, float],
    columns: Sequence[str],
    value: float,
    kind: str | None,
    percent: bool,
    reading: Mapping[str, Any],
) -> Market:
    """Read the assets that are held, or else `columns`, or else all; `value` is shared equally."""
    table = _dated(read_table(path, dates=True, **reading), path)
    wanted = [*holdings, *columns]
    names = [_column(table, name) for name in wanted] or _usual_columns(table)
    if len(set(names)) < len(names):
        raise InputError("a column is named more than once; give each asset once")
    table, notes = _complete(table[names])
    kind = kind or _USUAL.get(_key(names[0]), "prices")
    returns = _from_prices(table) if kind == "prices" else _from_returns(table, kind, percent)
    returns, gaps = _across_gaps(returns, table.index, spanned=kind == "prices")
    if len(returns) < FEWEST_DAYS:
        raise InputError(
            f"{path} gives {len(returns):,} daily returns, but fitting and backtesting need at "
            f"least {FEWEST_DAYS}; use a longer history"
        )
    if len(fixed := returns.columns[returns.std() == 0]):
        raise InputError(f"{', '.join(fixed)} never changes; choose the assets with --column")
    money = pd.Series(list(holdings.values()) or value / len(names), names, dtype=float)
    if not 0 < money.sum() < np.inf:
        raise InputError(f"the holdings add up to {money.sum():,g}; their total must be positive")
    return Market(returns, money, f"{kind} in {path.name}", (*notes, *gaps, *_leaps(returns)))


def _key(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


def _dated(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    dated = [name for name, kind in table.dtypes.items() if kind.kind == "M"]
    if not dated:
        raise InputError(f"{path} has no column of dates; add one, with dates such as 2024-01-31")
    dates = pd.DatetimeIndex(table[dated[0]], name="date").normalize()
    if dates.hasnans:
        raise InputError(f"{dates.isna().sum():,} row(s) of {path} have no date; remove them")
    if len(repeated := dates[dates.duplicated()].unique()):
        raise InputError(
            f"{len(repeated):,} date(s) are repeated in {path}, such as {day(repeated[0])}; keep "
            "one row for each day, with a column for each asset"
        )
    table = table.set_axis(dates).sort_index().select_dtypes("number")
    if table.empty or len(table) < 2:
        raise InputError(f"{path} needs a column of numbers beside its dates, and many rows")
    if (step := _steps(table.index).median()) > 4:
        raise InputError(f"the dates in {path} are about {step:.0f} days apart; use daily data")
    return table


def _steps(dates: pd.Index) -> pd.Series:
    """Calendar days since the row before."""
    return dates.to_series().diff().dt.days


def _column(table: pd.DataFrame, name: str) -> str:
    loose = [each for each in table if each.strip().casefold() == name.strip().casefold()]
    if name not in table and len(loose) != 1:
        raise InputError(
            f"there is no single column of numbers called {name!r}; choose from "
            + ", ".join(table.columns)
        )
    return name if name in table else loose[0]


def _usual_columns(table: pd.DataFrame) -> list[str]:
    by_key = {_key(name): name for name in table}
    if usual := [by_key[key] for key in _USUAL if key in by_key]:
        return [name for name in table if _key(name) == _key(usual[0])]
    # A row number, or a series' volume, must not pass for an asset.
    counters = [name for name in table if (table[name].diff().abs().iloc[1:] == 1).all()]
    if others := counters + [name for name in table if _key(name) in ("vol", "volume")]:
        raise InputError(f"{', '.join(others)} cannot be an asset; name the assets with --column")
    return list(table)


def _complete(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    empty = table.isna().all(axis=1)
    table = table[~empty].astype(float)
    if (bad := ~np.isfinite(table)).any(axis=None):
        name = bad.sum().idxmax()
        raise InputError(
            f"{name} has {bad[name].sum():,} empty or infinite cell(s), the first on "
            f"{day(bad[name].idxmax())}; fill them in, remove those rows, or choose other assets "
            "with --column"
        )
    note = f"{empty.sum():,} date(s) have no figures, and were taken as days when markets shut."
    return table, [note] * bool(empty.any())


def _from_prices(table: pd.DataFrame) -> pd.DataFrame:
    for name, prices in table.items():
        if prices.min() <= 0:
            raise InputError(
                f"{name} is {prices.min():g} on {day(prices.idxmin())}, so it is not a price. If "
                "the file holds returns, pass --kind returns or --kind log-returns"
            )
        if abs(prices.median() - 1) < 0.01 and prices.std() > 0 and prices.autocorr() < 0.5:
            raise InputError(
                f"{name} jumps about near 1, as gross returns do; subtract 1, and pass "
                "--kind returns"
            )
    return np.log(table).diff().iloc[1:]


def _from_returns(table: pd.DataFrame, kind: str, percent: bool) -> pd.DataFrame:
    for name, returns in table.items():
        if returns.min() > 0:
            raise InputError(
                f"{name} is always positive, so it looks like prices, not returns; pass "
                "--kind prices"
            )
        if not percent and (returns.std() > 0.15 or (kind == "returns" and returns.min() <= -1)):
            raise InputError(
                f"{name} runs from {returns.min():.3g} to {returns.max():.3g}, too far for daily "
                "returns as fractions; if they are percentages, pass --percent"
            )
    fractions = table / 100 if percent else table
    if kind == "returns" and fractions.min(axis=None) <= -1:
        raise InputError("a return of -100% or less has no logarithm; check the file's figures")
    return np.log1p(fractions) if kind == "returns" else fractions


def _across_gaps(
    returns: pd.DataFrame, dates: pd.Index, spanned: bool
) -> tuple[pd.DataFrame, list[str]]:
    """A change in price across a gap is no daily return, so it is left out."""
    gaps = _steps(dates).loc[lambda steps: steps > _LONGEST_CLOSURE]
    if gaps.empty:
        return returns, []
    note = (
        f"The dates have {len(gaps):,} gap(s) of over {_LONGEST_CLOSURE} days; the longest is "
        f"{gaps.max():,.0f} days, up to {day(gaps.idxmax())}. The days either side were taken as "
        "neighbours"
        + (", and the change in price across each gap was left out." if spanned else ".")
    )
    return returns.drop(gaps.index) if spanned else returns, [note]


def _leaps(returns: pd.DataFrame) -> list[str]:
    date, name = returns.abs().stack().idxmax()
    if abs(size := returns.at[date, name]) < 0.6:
        return []
    return [
        f"{name} moves by {np.expm1(size):+.0%} on {day(date)}. If that is a share split, use "
        "adjusted prices."
    ]
