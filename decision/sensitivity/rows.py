"""Several decisions as the rows of one table."""

from collections.abc import Callable
from typing import Any

from decision.actions import Choices
from decision.result import Decision
from posteriors import InputError


def decided(decide: Callable[[Any], Decision], case: Any) -> Decision:
    """Call the user's function, and check that it made one decision."""
    if not callable(decide):
        raise InputError(
            "pass a function that makes the decision, as in lambda x: bayes_action(...)"
        )
    result = decide(case)
    if not isinstance(result, Decision):
        raise InputError(
            f"the function gave a {type(result).__name__}; return the whole result of "
            "bayes_action or choose"
        )
    return result


def row_of(result: Decision) -> dict[str, Any]:
    """The action, with a column for each element of a vector; its risk; and any doubt."""
    row: dict[str, Any] = {}
    if result.problem.axes.indexes:
        frame = result.to_frame()
        names = result.problem.axes.names("action")
        for name, action, nse in zip(names, frame["action"], frame["nse"], strict=True):
            row |= {name: action, f"{name}_nse": nse}
    else:
        actions = result.problem.actions
        row["action"] = result.action
        if not isinstance(actions, Choices) or actions.numeric:
            row["nse"] = result.nse
        if not actions.continuous:
            row["settled"] = result.settled
    if not result.problem.separate:
        name = "utility" if result.problem.loss.maximised else "risk"
        row |= {name: result.risk, f"{name}_nse": result.risk_nse}
    return row if result.reliable else row | {"note": result.notes[0]}
