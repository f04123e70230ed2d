"""A decision as text, as HTML and as plain values."""

from __future__ import annotations

import html
import re
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from decision.actions import Choices
from decision.plain import plain
from posteriors.accuracy.estimate import format_to_accuracy, format_with_nse
from posteriors.errors import listing

if TYPE_CHECKING:
    from decision.result import Decision

_MOST_ROWS = 20
_NUMBER = re.compile(r"-?\d[\d,.]*(e[-+]?\d+)?")


def gather(remarks: Sequence[Sequence[str]], labels: Sequence[str]) -> list[str]:
    """Merge the remarks on many decisions: those that differ only in numbers are said once."""
    groups: dict[str, dict[str, str]] = {}
    for label, texts in zip(labels, remarks, strict=True):
        for text in texts:
            groups.setdefault(_NUMBER.sub("#", text), {}).setdefault(label, text)
    merged = []
    for group in groups.values():
        (first, text), *others = group.items()
        same = len(set(group.values())) == 1
        if same and len(group) == len(labels):
            merged.append(text)
        elif same:
            merged.append(f"For {listing(group, 5)}: {text}")
        else:
            merged.append(f"For {first}: {text} Likewise for {listing(dict(others), 5)}.")
    return merged


def facts(result: Decision) -> dict[str, str]:
    """The headline figures, by name."""
    problem, shown = result.problem, {}
    if not problem.axes.indexes:
        nse = result.nse
        shown["Action"] = str(result.action)
        if problem.actions.continuous:
            shown["Action"] = format_with_nse(result.action, nse)
            if 0 < nse < np.inf:
                ends = (format_to_accuracy(end, nse) for end in result.interval())
                shown["95% interval"] = " to ".join(ends)
    if not problem.separate:
        name = "Expected utility" if problem.loss.maximised else "Risk"
        shown[name] = format_with_nse(result.risk, result.risk_nse)
    if result.gap and result.reliable:
        shown["Optimality gap"] = f"under {result.gap:.2g}, with 95% confidence"
    ranged = not problem.axes.indexes and not isinstance(problem.actions, Choices)
    if ranged and result.reliable and not result.is_stale():
        low, high = result.near_best()
        if low < high:
            ends = (format_to_accuracy(end, (high - low) / 5) for end in (low, high))
            shown["Within 1% of best"] = " to ".join(
                ends if problem.actions.continuous else (f"{low:.0f}", f"{high:.0f}")
            )
    sampling = problem.outcome.sampling
    shown["Draws"] = f"{sampling.size:,}" + (
        ", the whole distribution" if sampling.exact else f" in {sampling.n_chains} chain(s)"
    )
    shown["Method"] = result.method
    return shown


def detail(result: Decision) -> pd.DataFrame | None:
    """The parts of the action, or the best options, as text."""
    if result.problem.axes.indexes:
        frame = result.to_frame().drop(columns="notes", errors="ignore")
        frame = frame.drop(columns="reliable", errors="ignore") if result.reliable else frame
    elif not result.is_stale() and result.table is not None:
        frame = result.table
    else:
        return None
    named = isinstance(result.problem.actions, Choices) and not result.problem.actions.numeric
    frame = frame.head(_MOST_ROWS if result.problem.axes.indexes or named else 5).astype(object)
    for value, error in (("action", "nse"), *((name, f"{name}_nse") for name in frame)):
        if error in frame:
            if value != "action" or result.problem.actions.continuous:
                frame[value] = [*map(format_to_accuracy, frame[value], frame[error], strict=True)]
            frame[error] = [f"{e:.2g}" if np.isfinite(e) else "unknown" for e in frame[error]]
    return frame.rename(columns=column_names(result))


def column_names(result: Decision) -> dict[str, str]:
    """What to call the columns of risk in a table for people."""
    return {"risk": "utility", "risk_nse": "utility_nse"} if result.problem.loss.maximised else {}


def title(result: Decision) -> str:
    """What was decided, and a warning if it cannot be trusted."""
    count = result.problem.count
    what = f"{count:,} Bayes actions" if result.problem.separate else "Bayes action"
    return f"{what} for {result.problem.loss}" + ("" if result.reliable else ": NOT RELIABLE")


def _more(result: Decision) -> list[str]:
    left = result.problem.axes.size - _MOST_ROWS
    return [f"... and {left:,} more: see to_frame()"] if left > 0 else []


def as_text(result: Decision) -> str:
    """A few aligned lines for a terminal."""
    shown = facts(result)
    width = max(map(len, shown))
    lines = [title(result), *(f"  {name:<{width}}  {text}" for name, text in shown.items())]
    if (table := detail(result)) is not None:
        rows = [*table.to_string().splitlines(), *_more(result)]
        lines += [f"  {row}".rstrip() for row in rows]
    lines += [textwrap.fill(f"Note: {note}", 100, subsequent_indent="  ") for note in result.notes]
    return "\n".join(lines)


def as_html(result: Decision) -> str:
    """The same for a notebook."""
    parts = [
        f"<p><strong>{html.escape(title(result))}</strong></p>",
        pd.Series(facts(result)).to_frame().to_html(header=False, border=0),
    ]
    if (table := detail(result)) is not None:
        parts.append(table.to_html(border=0))
    parts += [f"<p>{html.escape(text)}</p>" for text in (*_more(result), *result.notes)]
    return "\n".join(parts)


def as_dict(result: Decision) -> dict[str, Any]:
    """Everything that a program might want, without the draws."""
    problem = result.problem
    names = ["action", "nse", "risk", "risk_nse", "rne", "method", "reliable", "notes"]
    if result.settled is not None:
        names += ["runner_up", "settled"] + ["table"] * (
            not problem.separate and not result.is_stale()
        )
    elif problem.axes.indexes and not problem.separate:
        names.append("cov")
    if result.gap is not None:
        names.append("gap")
    record = {name: getattr(result, name) for name in names}
    if not isinstance(problem.actions, Choices) or problem.actions.numeric:
        record["interval"] = result.interval()
    record |= {
        "loss": repr(problem.loss),
        "objective": "utility" if problem.loss.maximised else "loss",
        "draws": problem.outcome.sampling.size,
    }
    return plain(record)
