"""The same decision under several models or priors, and what a wrong one would cost."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from decision.constrained.region import Region
from decision.plain import plain
from decision.result import Decision
from decision.sensitivity.rows import decided, row_of
from decision.tables import readable
from posteriors import Estimate, InputError, Pool, Reweighted
from posteriors.accuracy.estimate import format_with_nse

POOLED = "pooled"


@dataclass(frozen=True, eq=False)
class Alternatives:
    """The outcome of `decide_under`.

    Attributes
    ----------
    decisions
        By name. That on a whole pool is called "pooled".
    facts
        By name: a model's probability, or a reweighted prior's log Bayes factor and efficiency.
    """

    decisions: Mapping[Any, Decision]
    facts: Mapping[Any, Mapping[str, float]]

    @cached_property
    def regrets(self) -> Estimate:
        """What each row's action would cost, over the best, if the column were right."""
        names = list(self.decisions)
        parts = [
            _total_regret(truth, taken.action)
            for taken in self.decisions.values()
            for truth in self.decisions.values()
        ]
        index, columns = pd.Index(names, name="action of"), pd.Index(names, name="under")
        return Estimate.stack(
            parts, lambda flat: pd.DataFrame(np.reshape(flat, (len(names), -1)), index, columns)
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each case's action, and the most that it would cost under any of the others."""
        rows = {}
        for name, result in self.decisions.items():
            under = self.regrets.value.loc[name].idxmax()
            worst = {
                "worst_regret": self.regrets.value.loc[name, under],
                "worst_regret_nse": self.regrets.nse.loc[name, under],
            }
            rows[name] = row_of(result) | worst | dict(self.facts.get(name, {}))
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="case"))

    @property
    def safest(self) -> Any:
        """The name of the case whose action has the least worst regret."""
        return self.table["worst_regret"].idxmin()

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values that strict JSON can hold."""
        return plain({"table": self.table, "regrets": self.regrets, "safest": self.safest})

    def plot(self) -> Any:
        """Draw what each action costs under each case; gives the Figure."""
        from decision.sensitivity.plots import plot_regrets

        return plot_regrets(self)

    def __repr__(self) -> str:
        costs = self.regrets.value.combine(
            self.regrets.nse, lambda values, errors: values.combine(errors, format_with_nse)
        )
        lines = [readable(self.table).to_string(), "", "Regrets:", costs.to_string()]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.regrets.notes)])


def decide_under(
    decide: Callable[[Any], Decision], cases: Pool | Mapping[Any, Any]
) -> Alternatives:
    """Make one decision under each of several posteriors, and cost each action under the others.

    Parameters
    ----------
    decide
        A function from a posterior to a result of `bayes_action` or `choose`.
    cases
        Fits, draws or results of `reweight`, by name; or a `Pool`, for its members and itself.

    Examples
    --------
    >>> from decision import Quadratic, bayes_action
    >>> from posteriors import Draws
    >>> cases = {"low": Draws([1, 3], exact=True), "high": Draws([4, 6], exact=True)}
    >>> decide_under(lambda w: bayes_action(Quadratic(), w), cases).table["worst_regret"].tolist()
    [9.0, 9.0]
    """
    facts: dict[Any, dict[str, float]] = {}
    if isinstance(cases, Pool):
        if POOLED in cases.members:
            raise InputError(f"{POOLED!r} names the average here; call that model something else")
        facts = cases.models.table[["probability", "probability_nse"]].to_dict("index")
        cases = {**cases.members, POOLED: cases}
    if not isinstance(cases, Mapping) or not cases:
        raise InputError("cases must be a Pool, or posteriors by name, as in {'weak': fit, ...}")
    for name, case in cases.items():
        if isinstance(case, Reweighted):
            facts.setdefault(name, {})["efficiency"] = case.efficiency
            if factor := case.log_bayes_factor:
                facts[name] |= {
                    "log_bayes_factor": factor.value,
                    "log_bayes_factor_nse": factor.nse,
                }
    return Alternatives({name: decided(decide, case) for name, case in cases.items()}, facts)


def _total_regret(truth: Decision, action: Any) -> Estimate:
    """The regret, added over any separate decisions."""
    problem, region = truth.problem, truth.problem.actions
    if isinstance(region, Region) and region.limits:
        name = region.broken(region.base.coordinates(action, problem.axes))
        if name:
            note = f"An infinite regret means that {name} is broken."
            return Estimate(np.inf, 0.0, notes=(note,))
    if not problem.separate:
        return truth.regret(action)
    sampling, taken = problem.series(problem.actions.coordinates(action, problem.axes))
    return sampling.estimate((taken - problem.series(truth.x)[1]).sum(axis=0))
