"""One decision in plain words."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from decision.actions import Choices
from decision.comparison import plug_in
from decision.comparison.plugging import mean_outcome
from decision.report.page import Report, Section
from decision.result import Decision
from decision.sensitivity import overturning_ratio, robustness
from posteriors import InputError
from posteriors.accuracy.estimate import format_to_accuracy, format_with_nse
from posteriors.errors import listing

_PRIOR_RATIO = 2
_MOST_ROWS = 500
# The error of the mean takes two dozen more solves. Past this many decisions, price the plug-in
# actions as they stand.
_MOST_SOLVED_AGAIN = 50


def decision_report(
    decision: Decision, title: str | None, classical: Any, record: Mapping[str, Any]
) -> Report:
    """Write up a decision; see `Decision.report`."""
    problem, sampling = decision.problem, decision.problem.outcome.sampling
    sections = [
        _accuracy(decision),
        Section("risk", "The best action and its neighbours", figure=decision.plot),
        _alternatives(decision),
        _if_possible("classical", "The classical answer", partial(_classical, decision, classical)),
        _if_possible("sensitivity", "What would change it", partial(_sensitivity, decision)),
    ]
    known = {
        "data": "not stated",
        "prior": "that of the run which made the draws",
        "loss": repr(problem.loss),
        "actions": repr(problem.actions),
        "draws": f"{sampling.size:,} in {sampling.n_chains} chain(s)",
        "method": decision.method,
        "seed": "not stated",
    }
    stated = {name: str(value) for name, value in record.items()}
    title = title or "A recommendation"
    return Report(title, _answer(decision), sections, known | stated, {"decision": decision})


def _measure(decision: Decision) -> str:
    return "expected utility" if decision.problem.loss.maximised else "expected loss"


def _shown(decision: Decision, action: Any, nse: float = 0.0) -> str:
    return format_to_accuracy(action, nse) if decision.problem.actions.continuous else str(action)


def _answer(decision: Decision) -> str:
    best = "greatest" if decision.problem.loss.maximised else "least"
    if not decision.problem.axes.indexes:
        choice = _shown(decision, decision.action, decision.nse)
    else:
        rows = decision.to_frame()[["action", "nse"]].itertuples()
        numbered = "number " * (decision.problem.axes.indexes[0].dtype.kind == "i")
        parts = (f"{_shown(decision, a, nse)} for {numbered}{name}" for name, a, nse in rows)
        choice = listing(parts, 4)
    if decision.problem.separate:
        reason = f"Each has the {best} {_measure(decision)} for its own decision."
    else:
        risk = format_to_accuracy(decision.risk, decision.risk_nse)
        reason = f"Of all the actions allowed, this has the {best} {_measure(decision)}: {risk}."
    if decision.reliable:
        return f"Choose {choice}.\n\n{reason}"
    return f"The draws point to {choice}, but do not rely on that yet.\n\n{decision.notes[0]}"


def _accuracy(decision: Decision) -> Section:
    problem = decision.problem
    text = ""
    if problem.outcome.sampling.exact:
        text = "Every possible outcome was counted, so the answer has no simulation error."
    elif problem.axes.indexes:
        text = "A longer simulation could move each action by about twice its NSE."
    elif problem.actions.continuous and 0 < decision.nse < np.inf:
        low, high = (_shown(decision, end, decision.nse) for end in decision.interval())
        text = (
            f"With unlimited simulation the answer would lie between {low} and {high}, with 95% "
            f"confidence. Its NSE is {decision.nse:.2g}."
        )
    if decision.gap and decision.reliable:
        text += f" With 95% confidence, no allowed action is better by over {decision.gap:.2g}."
    table = None
    if problem.axes.indexes:
        table = decision.to_frame().drop(columns="notes", errors="ignore").head(_MOST_ROWS)
        if (left := problem.axes.size - len(table)) > 0:
            text += f" The table leaves out the last {left:,}."
    return Section("accuracy", "How exact it is", "\n\n".join([text, *decision.notes]), table)


def _alternatives(decision: Decision) -> Section:
    problem, heading = decision.problem, "The runner-up"
    if decision.table is not None and not problem.separate:
        text = "Regret is what each action would cost, on average, beyond the best."
        return Section("runner_up", heading, text, decision.table.head(10))
    if problem.axes.indexes:
        text = "It is in the table above." if decision.settled is not None else ""
        return Section("runner_up", heading, text or "Nearby actions do nearly as well.")
    low, high = decision.near_best()
    ends = " to ".join(_shown(decision, end, (high - low) / 5) for end in (low, high))
    text = f"Any action from {ends} comes within 1% of the best {_measure(decision)}."
    return Section("runner_up", heading, text)


def _if_possible(name: str, heading: str, write: Callable[[], tuple[str, Any]]) -> Section:
    try:
        return Section(name, heading, *write())
    except InputError as error:
        return Section(name, heading, f"This could not be worked out: {error}.")


def _classical(decision: Decision, estimate: Any) -> tuple[str, Any]:
    used = "the average outcome" if estimate is None else "the classical estimate"
    if estimate is None and decision.problem.count > _MOST_SOLVED_AGAIN:
        estimate = mean_outcome(decision)
    naive = plug_in(decision, estimate)
    text = f"The usual short cut takes {used} for the truth, and ignores the uncertainty."
    if decision.problem.separate:
        return f"{text} The table gives its actions, and their cost.", naive.table.head(_MOST_ROWS)
    cost = f"costs {format_with_nse(naive.cost.value, naive.cost.nse)} more on average."
    if decision.problem.axes.indexes:
        return f"{text} That {cost}", naive.table.head(_MOST_ROWS)
    if naive.cost.value <= 1e-9 * abs(decision.risk):
        return f"{text} Here it does as well as the recommendation.", None
    return (
        f"{text} It would choose {_shown(decision, naive.action, decision.nse)}, which {cost}",
        None,
    )


def _sensitivity(decision: Decision) -> tuple[str, None]:
    if decision.problem.axes.indexes:
        return "Other costs or other beliefs would. The parts can be studied one at a time.", None
    opening = "Someone else might give some outcomes more weight than this analysis does."
    if isinstance(decision.problem.actions, Choices):
        ratio = overturning_ratio(decision)
        if not np.isfinite(ratio.value):
            return f"{opening} No such weighting makes another option better.", None
        needed = f"They would need to favour some {ratio.value:.3g} times over to choose otherwise."
        return " ".join([opening, needed, *ratio.notes]), None
    found = robustness(decision, _PRIOR_RATIO)
    if decision.problem.actions.continuous:
        span = " to ".join(_shown(decision, end.value, end.nse) for end in found.bounds)
    else:
        span = f"{min(found.candidates)} to {max(found.candidates)}"
    moved = f"If they favour any at most twice over, their best action still lies from {span}."
    return f"{opening} {moved}", None
