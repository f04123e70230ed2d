"""The rules' answers in every replication, and the figures made from them."""

import html
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from decision.losses import Loss
from decision.plain import plain
from decision.tables import readable
from posteriors import Estimate, InputError
from posteriors.accuracy import Sampling
from posteriors.arrays import Array
from posteriors.errors import match_name

_MOST_ROWS = 30


class Replications(NamedTuple):
    """What happened at one truth. A rule's figures are NaN where it failed.

    Attributes
    ----------
    truths
        As (replications, elements).
    answers
        The estimates and both ends of the intervals, as (3, rules, replications, elements).
    losses
        As (rules, replications).
    failures
        The reason for each, by the rule's position and the replication.
    """

    truths: Array
    answers: Array
    losses: Array
    failures: dict[tuple[int, int], str]

    @classmethod
    def join(cls, parts: Sequence[Replications]) -> Replications:
        """Successive replications as one set."""
        truths, answers, losses, failures = zip(*parts, strict=True)
        return cls(
            np.concatenate(truths),
            # One layout, so that sums round alike whether or not the parts were pickled.
            np.ascontiguousarray(np.concatenate(answers, axis=2)),
            np.hstack(losses),
            {key: why for part in failures for key, why in part.items()},
        )

    def answered(self) -> Replications:
        """Only those in which no rule failed."""
        kept = ~np.isnan(self.answers[0]).any(axis=(0, 2))
        return Replications(
            self.truths[kept], self.answers[:, :, kept], self.losses[:, kept], self.failures
        )

    def series(self, rule: int) -> dict[str, Array]:
        """What is averaged for each figure but the risk, as (replications, elements)."""
        estimates, low, high = self.answers[:, rule]
        errors, count = estimates - self.truths, len(estimates)
        centred = errors - errors.sum(axis=0) / max(count, 1)
        covered = np.where(
            np.isnan(high - low), np.nan, (low <= self.truths) & (self.truths <= high)
        )
        variance = centred**2 * (count / (count - 1) if count > 1 else np.nan)
        return {"bias": errors, "variance": variance, "coverage": covered, "width": high - low}


def _mean(series: Array) -> Estimate:
    if not len(series) or np.isnan(series).any():
        return Estimate(np.nan, np.nan)
    return Sampling(1, len(series)).estimate(series, fewest=0)


def _columns(series: dict[str, Array]) -> dict[str, Any]:
    """Each mean with its NSE, which is plain since replications are independent."""
    columns = {}
    for name, values in series.items():
        count = len(values) if len(values) > 1 else np.nan
        with np.errstate(invalid="ignore"):
            columns[name] = values.sum(axis=0) / count
            squares = ((values - columns[name]) ** 2).sum(axis=0)
        columns[f"{name}_nse"] = np.sqrt(squares / (count * (count - 1)))
    return columns


@dataclass(frozen=True, eq=False)
class RiskFunction:
    """How some rules fare in repeated samples. `risk_function` makes these.

    Where a rule failed in any replication, its figures are NaN. `failures` says why, and
    `without_failures` gives the figures for the other replications.
    """

    rules: list[str]
    elements: list[str]
    loss: Loss
    level: float
    replications: int
    truths: pd.Index | None
    at_truths: list[Replications]
    over_prior: Replications | None
    conditional: bool = False

    def _rows(self, found: Replications) -> pd.DataFrame:
        rows = []
        for rule in range(len(self.rules)):
            risk, series = _mean(found.losses[rule]), found.series(rule)
            totals = {name: values.mean(axis=1) for name, values in series.items()}
            totals["variance"] *= len(self.elements)
            if len(self.elements) > 1:
                del totals["bias"]
            failed = sum(position == rule for position, _ in found.failures)
            rows.append(
                {"risk": risk.value, "risk_nse": risk.nse, **_columns(totals), "failed": failed}
            )
        return pd.DataFrame(rows, pd.Index(self.rules, name="rule"))

    def _by_truth(self, table: Callable[[Replications], pd.DataFrame]) -> pd.DataFrame:
        if self.truths is None:
            raise InputError("no truths were given, so there is only the average; see .prior_risk")
        return pd.concat(map(table, self.at_truths), keys=self.truths, names=self.truths.names)

    @cached_property
    def table(self) -> pd.DataFrame:
        """By truth and rule: risk, bias, variance, and the intervals' coverage and mean width.

        For a vector the variance is the total, and the intervals' figures are averages.
        """
        return self._by_truth(self._rows)

    @property
    def risk(self) -> pd.DataFrame:
        """The risk alone, with a row for each truth and a column for each rule."""
        values = self.table["risk"].to_numpy().reshape(-1, len(self.rules))
        return pd.DataFrame(values, self.truths, pd.Index(self.rules, name="rule"))

    @cached_property
    def by_element(self) -> pd.DataFrame:
        """The figures besides the risk, for each element of a vector."""

        def rows(found: Replications) -> pd.DataFrame:
            each = (_columns(found.series(rule)) for rule in range(len(self.rules)))
            tables = [pd.DataFrame(columns, self.elements) for columns in each]
            return pd.concat(tables, keys=self.rules, names=["rule", "element"])

        return self._by_truth(rows)

    @cached_property
    def prior_risk(self) -> pd.DataFrame | None:
        """The figures by rule when each replication's truth is drawn from the model's prior."""
        return None if self.over_prior is None else self._rows(self.over_prior)

    def difference(self, rule: str, other: str) -> pd.DataFrame:
        """How much more risk `rule` has than `other` at each truth, with a paired NSE."""
        first, second = (self.rules.index(match_name(n, self.rules, "rule")) for n in (rule, other))

        def row(found: Replications) -> pd.DataFrame:
            gap = _mean(found.losses[first] - found.losses[second])
            return pd.DataFrame({"difference": [gap.value], "nse": [gap.nse]})

        return self._by_truth(row).droplevel(-1)

    @property
    def _labelled(self) -> list[tuple[Any, Replications]]:
        pairs = list(zip([] if self.truths is None else self.truths, self.at_truths, strict=True))
        return pairs + ([] if self.over_prior is None else [("prior", self.over_prior)])

    @cached_property
    def failures(self) -> pd.DataFrame:
        """A row for each replication in which a rule gave no estimate, with the reason."""
        rows = [
            (label, self.rules[rule], replication, why)
            for label, found in self._labelled
            for (rule, replication), why in found.failures.items()
        ]
        return pd.DataFrame(rows, columns=["truth", "rule", "replication", "reason"])

    def without_failures(self) -> Self:
        """The figures given that every rule has an estimate, which flatters those that fail."""
        averaged = self.over_prior and self.over_prior.answered()
        kept = [found.answered() for found in self.at_truths]
        return replace(self, at_truths=kept, over_prior=averaged, conditional=True)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Failures, and risks whose NSE the replications cannot support."""
        effect = (
            "Those are left out for all rules" if self.conditional else "It has no figures there"
        )
        notes = [
            f"{rule} failed in {len(rows):,} replication(s), as in: {rows['reason'].iloc[0]}. "
            f"{effect}; see .failures."
            for rule, rows in self.failures.groupby("rule", sort=False)
        ]
        for position, rule in enumerate(self.rules):
            doubts = [
                d for _, found in self._labelled for d in _mean(found.losses[position]).doubts
            ]
            notes += [f"Some risks of {rule} have no NSE. {doubt}" for doubt in doubts[:1]]
        return tuple(notes)

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values that strict JSON can hold."""
        table = None if self.truths is None else self.table.reset_index()
        whole = {"loss": repr(self.loss), "level": self.level, "replications": self.replications}
        return plain(whole | {"table": table, "prior_risk": self.prior_risk, "notes": self.notes})

    def plot(self, figures: Sequence[str] = ("risk", "bias", "coverage")) -> Any:
        """Draw these columns of `table` against the truth, within two NSEs; gives the Figure."""
        from decision.comparison.plots import plot_risk

        return plot_risk(self.table, figures, self.level)

    def _shown(self) -> dict[str, pd.DataFrame]:
        tables = {} if self.truths is None else {f"Risk under {self.loss}": self.table}
        if self.prior_risk is not None:
            tables[f"Risk under {self.loss}, averaged over the prior"] = self.prior_risk
        return {title: _brief(table) for title, table in tables.items()}

    def __repr__(self) -> str:
        parts = [
            f"{title}\n{t.to_string(max_rows=_MOST_ROWS)}" for title, t in self._shown().items()
        ]
        notes = [textwrap.fill(f"Note: {note}", 100, subsequent_indent="  ") for note in self.notes]
        return "\n".join(["\n\n".join(parts), *notes])

    def _repr_html_(self) -> str:
        parts = [
            f"<p><strong>{html.escape(title)}</strong></p>"
            + table.to_html(max_rows=_MOST_ROWS, border=0)
            for title, table in self._shown().items()
        ]
        return "\n".join([*parts, *(f"<p>{html.escape(note)}</p>" for note in self.notes)])


def _brief(table: pd.DataFrame) -> pd.DataFrame:
    """A table as text, to the digits that its NSEs support, with only the risk's NSE shown."""
    hidden = [name for name in table if name.endswith("_nse") and name != "risk_nse"]
    return readable(table).drop(columns=hidden + ["failed"] * (not table["failed"].any()))
