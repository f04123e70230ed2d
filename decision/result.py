"""The answer to a decision problem, and what can be asked of it."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from decision import display
from decision.actions import Choices
from decision.optimisers import Solution
from decision.optimisers.listed import label_of
from decision.optimisers.near_best import near_best
from decision.problem import Problem, spread_rows
from decision.vetting import vetted
from posteriors import Estimate, InputError
from posteriors.arrays import Array
from posteriors.draws.variable import Axes
from posteriors.formats.files import PathLike

_TABLE_ROWS = 50
_WITNESS_ROWS = 16


class Decision:
    """A Bayes action with its numerical standard error (NSE). `bayes_action` makes these.

    For separate decisions each figure is an array, or a Series if the outcome has labels.

    Attributes
    ----------
    action, nse, rne
        The action, its NSE (infinite where the draws cannot support one), and the effective
        draws for each draw.
    risk, risk_nse
        The expected loss of the action, or its expected utility if a `Utility` was maximised.
    gap
        For a constrained action, a 95% bound on how much worse its true risk is than the true
        optimum; otherwise None.
    method
        How the action was found.
    reliable
        Whether the draws support every NSE of the action. If not, `notes` says why.
    notes
        Doubts first, then anything else that a reader should know.
    """

    def __init__(self, problem: Problem, solutions: Sequence[Solution]) -> None:
        self.problem, self.solutions = problem, solutions
        self.actions = vetted(problem, solutions)
        self.x = self._flat("value")
        self.action = self._named(self.x)
        self.nse, self.rne = map(problem.axes.arrange, (self._flat("nse"), self._flat("rne")))
        self.risk = self._each([self.sign * solution.risk.value for solution in solutions])
        self.risk_nse = self._each([solution.risk.nse for solution in solutions])
        self.reliable = all(action.reliable for action in self.actions)
        self.gap = solutions[0].gap if self.reliable or solutions[0].gap is None else math.inf
        methods = " or ".join(dict.fromkeys(solution.method for solution in solutions))
        self.method = methods + ", integrated given each draw" * problem.integrated
        self._witness = self._some_losses()

    def _some_losses(self) -> Array:
        with np.errstate(all="ignore"):
            losses = self.problem.losses(self.x)
            return losses.of(spread_rows(losses.sampling, _WITNESS_ROWS))

    def is_stale(self) -> bool:
        """Whether the loss or the outcome has changed since, as a lambda made in a loop does."""
        now, then = self._some_losses(), self._witness
        return now.shape != then.shape or not np.allclose(now, then, 1e-9, 0, equal_nan=True)

    def require_current(self) -> None:
        """Refuse to work out anything more from a loss or an outcome that has changed."""
        if self.is_stale():
            raise InputError(
                "the loss or the outcome has changed since this decision was made, so nothing more "
                "can be worked out from it. If a function uses a variable that a loop changes, "
                "bind its value, as in lambda a, w, cost=cost: ...; or ask inside the loop"
            )

    @property
    def sign(self) -> int:
        """-1 if utility is reported, and 1 if loss is."""
        return -1 if self.problem.loss.maximised else 1

    @cached_property
    def notes(self) -> tuple[str, ...]:
        labels = self.problem.axes.labels() if self.problem.separate else [""]
        doubts = display.gather([action.doubts for action in self.actions], labels)
        notes = display.gather([action.notes for action in self.actions], labels)
        return (*doubts, *notes, *self.problem.loss.notes, *self.problem.notes)

    @property
    def cov(self) -> Any:
        """The covariance matrix of the error in a vector action; the variance for a scalar."""
        axes, cov = self.problem.axes, self.solutions[0].cov
        if not axes.indexes or self.problem.separate:
            return self.nse**2
        cov = cov if cov is not None and self.reliable else np.diag(self._flat("nse") ** 2)
        labels = axes.indexes[0] if len(axes.indexes) == 1 else axes.labels()
        return pd.DataFrame(cov, labels, labels) if axes.labelled else cov

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """Where the action would lie with unlimited draws, at this confidence level."""
        actions = self.problem.actions
        centre, least, most = self.x, actions.low, actions.high
        if isinstance(actions, Choices):
            if not actions.numeric:
                raise InputError("these options are not numbers; see .settled and .table instead")
            numbers = np.array(actions.labels, dtype=float)
            centre, least, most = numbers[self.x.astype(int)], numbers.min(), numbers.max()
        ends: Any = Estimate(centre, self._flat("nse"), dof=self._flat("dof")).interval(level)
        low, high = ends = np.clip(ends, least, most)
        if isinstance(actions, Choices):
            low, high = numbers[np.abs(ends[..., None] - numbers).argmin(axis=-1)]
        elif not actions.continuous:
            low, high = np.rint(ends)
        return self.problem.axes.arrange(low), self.problem.axes.arrange(high)

    def regret(self, action: Any) -> Estimate:
        """What taking `action` instead would cost, with an NSE from paired draws."""
        self.require_current()
        x = self.problem.actions.coordinates(action, self.problem.axes)
        self.problem.vet(x)
        return Estimate.stack(self.problem.differences(x, self.x), self._each)

    def draws_needed(self, nse: float) -> int:
        """About how many draws in all, made the same way, would bring every NSE down to `nse`."""
        if not nse > 0:
            raise InputError(f"nse must be positive, got {nse}")
        worst = float(self._flat("nse").max())
        if not math.isfinite(worst):
            why = "Options that are not numbers have none." if self.reliable else self.notes[0]
            raise InputError(f"there is no NSE to scale from. {why}")
        rate = min(solution.rate for solution in self.solutions)
        size = self.problem.outcome.sampling.size
        return math.ceil(size * (worst / nse) ** (1 / rate)) if worst else size

    def near_best(self, regret: float | None = None) -> Any:
        """The actions that cost at most `regret` more than the best; by default 1% of its risk.

        Gives (low, high), for each part of a vector with the others held at their best, or the
        list of such options. Under constraints, the others make room as they must.
        """
        if regret is not None and not regret >= 0:
            raise InputError(f"regret must be zero or more, got {regret}")
        self.require_current()
        problem = self.problem
        risks = np.array([solution.risk.value for solution in self.solutions])
        limits = risks + (0.01 * np.abs(risks) if regret is None else regret)
        if isinstance(problem.actions, Choices):
            labels = problem.actions.labels
            points = np.arange(len(labels))[:, None] + np.zeros(problem.count)
            good = problem.evaluate(points).risks <= limits + 1e-12 * np.abs(limits)
            lists = [[labels[i] for i in np.flatnonzero(column)] for column in good.T]
            return self._each(_objects(lists))
        ends = near_best(problem, self.x, limits, self.steps())
        return problem.axes.arrange(ends[:, 0]), problem.axes.arrange(ends[:, 1])

    def steps(self) -> Array:
        """A short distance along each coordinate, on the scale of its error if it has one."""
        nse = self._flat("nse")
        if not self.problem.actions.continuous:
            return np.ones(len(nse))
        return np.where((nse > 0) & (nse < np.inf), 3 * nse, np.abs(self.x) / 1e3 + (self.x == 0))

    @property
    def settled(self) -> Any:
        """Whether paired differences rule out every other listed or whole-number action."""
        return self._from_contests(lambda contest: contest.settled)

    @property
    def runner_up(self) -> Any:
        """The second best listed or whole-number action."""
        return self._from_contests(
            lambda contest: (
                label_of(self.problem, contest.entries[1]) if len(contest.entries) > 1 else None
            )
        )

    @cached_property
    def table(self) -> pd.DataFrame | None:
        """The best listed or whole-number actions, with their risks and paired regrets.

        For separate decisions it is `to_frame`.
        """
        contest = self.solutions[0].contest
        if contest is None or self.problem.separate:
            return contest and self.to_frame()
        self.require_current()
        entries = contest.entries
        if not isinstance(self.problem.actions, Choices):
            entries = entries[:_TABLE_ROWS]
        rows = []
        for entry in entries:
            (risk,), (gap,) = self.problem.estimates(entry), self.problem.differences(entry, self.x)
            rows.append((self.sign * risk.value + 0.0, risk.nse, gap.value, gap.nse))
        labels = _objects([label_of(self.problem, entry) for entry in entries])
        index = pd.Index([_hashable(each) for each in labels], name="action", tupleize_cols=False)
        return pd.DataFrame(rows, index, ["risk", "risk_nse", "regret", "regret_nse"])

    def to_frame(self) -> pd.DataFrame:
        """One row for each separate decision, or for each part of a single one."""
        problem = self.problem
        columns = {"action": list(self._labels(self.x)), "nse": self._flat("nse")}
        if problem.count == len(self.x):
            columns["risk"] = [self.sign * solution.risk.value for solution in self.solutions]
            columns["risk_nse"] = [solution.risk.nse for solution in self.solutions]
            if self.solutions[0].contest:
                for name in ("runner_up", "settled"):
                    value = getattr(self, name)
                    columns[name] = list(np.ravel(value)) if problem.separate else [value]
            columns["reliable"] = [action.reliable for action in self.actions]
            columns["notes"] = [" ".join(each.doubts + each.notes) for each in self.actions]
        indexes = problem.axes.indexes
        return pd.DataFrame(columns, indexes[0] if len(indexes) == 1 else problem.axes.labels())

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values that strict JSON can hold; an unknown NSE is None."""
        return display.as_dict(self)

    def plot(self) -> Any:
        """Draw the risk near the action, with the action's error; gives the Figure."""
        from decision.plots import plot_decision

        self.require_current()
        return plot_decision(self)

    def report(
        self, path: PathLike, *, title: str | None = None, classical: Any = None, **record: Any
    ) -> None:
        """Write one self-contained HTML page for someone who will not read code.

        `classical` is the estimate for `plug_in`. Other keywords, such as ``data=``, ``prior=``
        and ``seed=``, join the record of how to repeat the work.
        """
        from decision.report.decisions import decision_report

        self.require_current()
        decision_report(self, title, classical, record).save(path)

    def __getstate__(self) -> dict[str, Any]:
        from joblib import wrap_non_picklable_objects

        # The problem holds lambdas and closures, which pickle alone cannot store.
        return vars(self) | {
            "problem": wrap_non_picklable_objects(self.problem, keep_wrapper=False)
        }

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)

    def _flat(self, name: str) -> Array:
        size = self.problem.axes.size // len(self.actions)
        parts = [np.broadcast_to(getattr(action, name), size) for action in self.actions]
        return np.concatenate(parts, dtype=float)

    def _labels(self, x: Array) -> Array:
        if isinstance(self.problem.actions, Choices):
            return _objects([self.problem.actions.labels[int(each)] for each in x])
        return x if self.problem.actions.continuous else x.astype(np.int64)

    def _named(self, x: Array) -> Any:
        labels = self._labels(x)
        return self.problem.axes.arrange(labels.tolist() if self.problem.separate else labels)

    def _each(self, values: Any) -> Any:
        """Lay out one value for each decision."""
        return (self.problem.axes if self.problem.separate else Axes()).arrange(values)

    def _from_contests(self, read: Callable[[Any], Any]) -> Any:
        if self.solutions[0].contest is None:
            return None
        return self._each([read(solution.contest) for solution in self.solutions])


def _objects(items: list[Any]) -> Array:
    """An array of objects that NumPy does not look inside."""
    return np.fromiter(items, dtype=object, count=len(items))


def _hashable(label: Any) -> Any:
    if isinstance(label, np.ndarray | list):
        return tuple(np.ravel(label).tolist())
    return str(label) if isinstance(label, dict) else label
