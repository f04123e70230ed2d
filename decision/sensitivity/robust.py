"""Decisions over a density ratio class of priors (Geweke 2005, 3.3 and 8.5)."""

import math
import textwrap
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from decision.information.options import Options, options_of, require_decision
from decision.losses import Loss
from decision.optimisers import solve
from decision.plain import plain
from decision.problem import Losses, Problem
from decision.result import Decision
from decision.sensitivity.ranges import action_bounds
from decision.tables import readable
from posteriors import Bounds, Estimate, InputError
from posteriors.accuracy import Sampling
from posteriors.accuracy.estimate import format_with_nse
from posteriors.arrays import Array
from posteriors.errors import listing
from posteriors.revision.bounds import highest_mean, require_ratio

_SIMULATED_NOTE = (
    "The outcome's own noise was simulated, and is reweighted along with the parameters, so these "
    "bounds are wider than priors alone would make them. A built-in loss avoids that."
)


class _WorstCase(Loss):
    """Stands for a loss of which nothing can be declared but its name and sign."""

    def __init__(self, loss: Loss, r: float) -> None:
        super().__init__(loss)
        self.maximised, self.convex = loss.maximised, loss.convex
        self._name = f"the worst case of {loss} with r = {r:g}"

    def __repr__(self) -> str:
        return self._name


@dataclass(frozen=True, eq=False, kw_only=True)
class _WorstCaseProblem(Problem):
    """Its losses are the influence series of the worst risk, so optimisers get that and its NSE."""

    base: Problem
    r: float

    def unfolded(self, x: Array) -> Losses:
        base = replace(self.base, actions=self.actions)  # a solver may have changed their units
        sampling, columns = self.outcome.sampling, base.row_losses(x).T
        series = [highest_mean(np.ascontiguousarray(each), sampling, self.r) for each in columns]
        return Losses(sampling, np.array(series).T.__getitem__)


@dataclass(frozen=True, eq=False)
class Robustness:
    """How a decision stands over all priors with a kernel between p and r p. See `robustness`."""

    decision: Decision
    r: float

    @cached_property
    def minimax(self) -> Decision:
        """The action with the least worst-case risk, which is its `risk`."""
        problem = self.decision.problem
        parts = {each.name: getattr(problem, each.name) for each in fields(Problem)}
        parts |= {"loss": _WorstCase(problem.loss, self.r), "start": self.decision.x}
        worst = _WorstCaseProblem(**parts, base=problem, r=self.r)
        return Decision(worst, solve(worst))

    @cached_property
    def bounds(self) -> Bounds:
        """The least and the greatest Bayes action, for one continuous action."""
        if self._listed or not self._single:
            raise InputError(
                "bounds are for one continuous action; listed actions have .candidates, and for a "
                "vector of means there is moment_bounds"
            )
        return action_bounds(self.decision, self.r)

    @cached_property
    def table(self) -> pd.DataFrame:
        """For listed actions: the `ratio` from which no other beats each under every prior."""
        options = options_of(self.decision)
        ratios = [_ratio_to_stand(options, at) for at in range(len(options.labels))]
        index = pd.Index(options.labels, name="action", tupleize_cols=False)
        table = pd.DataFrame([(e.value, e.nse) for e in ratios], index, ["ratio", "ratio_nse"])
        return table.sort_values("ratio", kind="stable")

    @property
    def candidates(self) -> list[Any]:
        """The listed actions that no other beats under every prior, the Bayes action first."""
        return self.table.index[self.table["ratio"] <= self.r].tolist()

    @property
    def _single(self) -> bool:
        problem = self.decision.problem
        return not (problem.axes.indexes or problem.actions.coupled)

    @property
    def _listed(self) -> bool:
        return not self.decision.problem.actions.continuous

    @property
    def notes(self) -> tuple[str, ...]:
        """Doubts about the bounds, and anything else that a reader should know."""
        problem, found = self.decision.problem, self._findings().get("bounds", ())
        notes = [text for end in found for text in (*end.doubts, *end.notes)]
        notes += self.minimax.notes[:1] * (not self.minimax.reliable)
        notes += [_SIMULATED_NOTE] * bool(problem.outcome.predictive and not problem.integrated)
        return tuple(dict.fromkeys(notes))

    def _findings(self) -> dict[str, Any]:
        if not self._single:
            return {}
        if not self._listed:
            return {"bounds": self.bounds}
        return {"candidates": self.candidates, "table": self.table}

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values that strict JSON can hold."""
        return plain(
            {"r": self.r, **self._findings(), "minimax": self.minimax, "notes": self.notes}
        )

    def __repr__(self) -> str:
        found, safe = self._findings(), self.minimax
        if not found:
            return repr(safe)
        if self._listed:
            span, action = listing(self.candidates), safe.action
        else:
            span = " to ".join(format_with_nse(end.value, end.nse) for end in self.bounds)
            action = format_with_nse(safe.action, safe.nse)
        measure = "utility" if safe.problem.loss.maximised else "risk"
        lines = [
            f"Over priors with a density ratio of up to {self.r:g}",
            f"  Bayes actions           {span}",
            f"  Best in the worst case  {action}, with {measure} "
            + format_with_nse(safe.risk, safe.risk_nse),
        ]
        if self._listed:
            lines.append(textwrap.indent(readable(self.table.head(10)).to_string(), "  "))
        notes = (textwrap.fill(f"Note: {note}", 100, subsequent_indent="  ") for note in self.notes)
        return "\n".join([*lines, *notes])


def robustness(decision: Decision, r: float) -> Robustness:
    """Follow a decision over every prior whose kernel lies between p and r p, without refitting.

    The result has `bounds` on a continuous action, or the `candidates` among listed ones, and the
    `minimax` decision. Each is worked out when first asked for.

    Parameters
    ----------
    decision
        A result of `bayes_action` or `choose`.
    r
        The ratio of the upper to the lower bound on the prior, as for `moment_bounds`.

    Examples
    --------
    >>> from decision import Quadratic, bayes_action
    >>> from posteriors import Draws
    >>> robustness(bayes_action(Quadratic(), Draws([0, 1], exact=True)), r=3).bounds
    Bounds(lower=0.25 (NSE 0), upper=0.75 (NSE 0))
    """
    require_decision(decision)
    require_ratio(r)
    decision.problem.row_losses(decision.x)  # refuses now what could never be answered
    return Robustness(decision, float(r))


def overturning_ratio(decision: Decision) -> Estimate:
    """The smallest r at which some prior in the density ratio class prefers another listed action.

    It is the expected gain over the nearest rival where the choice wins, divided by the expected
    loss where it loses. A note names that rival.

    >>> from decision import choose
    >>> from posteriors import Draws
    >>> overturning_ratio(choose(utilities=Draws({"A": [0, 0, 0], "B": [-1, -1, 5]}, exact=True)))
    2.5 (NSE 0)
    """
    options = options_of(decision)
    ratios = {
        at: _ratio(excess, options.sampling)
        for at, excess in enumerate(options.excess)
        if at != options.best
    }
    rival = min(ratios, key=lambda at: ratios[at].value, default=None)
    if rival is None or ratios[rival].value == math.inf:
        never = Estimate(math.inf, 0.0, notes=("No other action does better in any draw.",))
        return never if options.sampling.exact else replace(never, nse=math.inf, doubts=never.notes)
    return ratios[rival].noting(f"Beyond it, some prior prefers {options.labels[rival]}.")


def _ratio(excess: Array, sampling: Sampling) -> Estimate:
    """By what factor the draws where `excess` is negative must be weighted to cancel the rest."""
    worse, better = np.maximum(excess, 0), np.maximum(-excess, 0)
    if not (gain := sampling.mean(better)):
        return Estimate(math.inf if sampling.mean(worse) else 1.0, math.nan)
    ratio = sampling.mean(worse) / gain
    return sampling.estimate((worse - ratio * better) / gain, ratio)


def _ratio_to_stand(options: Options, at: int) -> Estimate:
    """The r that an option needs against the rival that beats it most surely."""
    sampling, own = options.sampling, options.losses[at]
    mean, most, strongest = sampling.mean(own), 1.0, None
    for other in options.losses:
        if (lead := mean - sampling.mean(other)) > 0:
            gain = sampling.mean(np.maximum(other - own, 0))
            if (ratio := 1 + lead / gain if gain else math.inf) > most:
                most, strongest = ratio, other
        if most == math.inf:
            break
    return Estimate(1.0, 0.0) if strongest is None else _ratio(own - strongest, sampling)
