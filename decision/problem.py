"""A loss, an outcome and a set of actions, and the simulated risk that they define."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from decision.actions import Actions
from decision.losses import Loss
from decision.outcomes import Outcome, OutcomeSource
from posteriors import Estimate, InputError
from posteriors.accuracy import Sampling
from posteriors.arrays import Array, Rows
from posteriors.draws.variable import Axes

# A rough evaluation, good enough to show where to look, uses this many rows.
ROUGH_ROWS = 2048
# The loss is called on about this many numbers at a time, so that its temporaries stay in cache.
BLOCK = 2**15

_KEEP_TO_DOMAIN = (
    "mend the loss, keep to where it is defined with actions=Interval(lo, hi), or rule such "
    "actions out with an infinite loss"
)


class Losses(NamedTuple):
    """The losses of one action: `of(rows)` has one column for each decision."""

    sampling: Sampling
    of: Callable[[Rows], Array]


class Evaluation(NamedTuple):
    """Risks of shape (points, decisions), and a series of shape (decisions, rows) if asked for."""

    risks: Array
    series: Array


@dataclass(frozen=True, eq=False)
class Problem:
    """One decision, or many separate ones. Actions are flat arrays of coordinates, called x.

    Attributes
    ----------
    outcome
        The outcome at some action, which shows its kind and size.
    axes
        The shape and labels of the action.
    separate
        Each element of the action is a decision of its own.
    """

    loss: Loss
    source: OutcomeSource
    outcome: Outcome
    actions: Actions
    axes: Axes
    separate: bool = False
    start: Array | None = None
    notes: tuple[str, ...] = ()

    @property
    def count(self) -> int:
        """The number of decisions."""
        return self.axes.size if self.separate else 1

    @property
    def integrated(self) -> bool:
        """Whether the loss is averaged exactly over the outcome given each draw."""
        return self.loss.integrates and self.outcome.predictive is not None

    @property
    def has_gradient(self) -> bool:
        """Whether the loss's own gradient is that of the risk."""
        return self.loss.has_gradient and self.source.fixed is not None and not self.integrated

    @cached_property
    def sampling(self) -> Sampling:
        """The rows that series run over."""
        return self.outcome.sampling if self.source.fixed else _common(self.outcome.sampling)

    def action(self, x: Array) -> Any:
        """The action at these coordinates, as the loss gets it."""
        return self.actions.action(x, self.axes)

    def vet(self, x: Array) -> None:
        """Refuse an action whose expected loss is known not to exist."""
        self.loss.vet(self.action(x), self.outcome)

    def losses(self, x: Array) -> Losses:
        """The loss of an action, to be evaluated on any rows."""
        losses = self.unfolded(x)
        if self.source.fixed or (losses.sampling.weights is None and not losses.sampling.exact):
            return losses
        return _without_weights(losses.sampling, losses.of(slice(None)))

    def unfolded(self, x: Array) -> Losses:
        """The same on the outcome's own rows, whose weights may differ from action to action."""
        action = self.action(x)
        outcome = self.source.at(action)
        loss = self.loss.at(action, outcome)

        def of(rows: Rows) -> Array:
            try:
                if loss.integrates and outcome.predictive:
                    values = loss.expected(action, outcome.predictive.conditional(rows))
                else:
                    values = loss(action, loss.argument(outcome, rows))
            except OverflowError, ZeroDivisionError:  # where NumPy's numbers would give infinity
                return np.full((len(np.arange(outcome.sampling.size)[rows]), self.count), np.inf)
            return self._checked(values, outcome.sampling, rows, self.separate)

        return Losses(outcome.sampling, of)

    def row_losses(self, x: Array) -> Array:
        """Every row's loss, of shape (rows, decisions), to set beside another action's by row."""
        if not self.loss.averaged:
            raise InputError(
                f"this compares actions draw by draw, but {self.loss} gives no draw a loss of its "
                "own; use an ordinary loss or utility, and for a mode give ZeroOne a radius"
            )
        with np.errstate(all="ignore"):
            losses, common = self.unfolded(x), self.outcome.sampling
            _require_pairing(losses.sampling, common)
            if not np.array_equal(losses.sampling.log_weights, common.log_weights):  # type: ignore[arg-type]
                raise InputError(
                    "this compares actions draw by draw, but the outcome's weights change with "
                    "the action; let the action move the draws instead"
                )
            return losses.of(slice(None))

    def gradients(self, x: Array) -> Losses:
        """The loss's own gradient, with one column for each coordinate."""
        action = self.action(x)

        def of(rows: Rows) -> Array:
            values = self.loss.gradient(action, self.loss.argument(self.outcome, rows))
            return self._checked(values, self.sampling, rows, True, "gradient")

        return Losses(self.sampling, of)

    def _checked(
        self, result: Any, sampling: Sampling, rows: Rows, each: bool, what: str = "loss"
    ) -> Array:
        values = np.asarray(result)
        size = len(range(sampling.size)[rows] if isinstance(rows, slice) else rows)
        wanted = (size, *self.axes.shape) if each else (size,)
        if values.shape != wanted or values.dtype.kind not in "biuf":
            raise shape_error(what, values, wanted)
        values = values.astype(float, copy=False).reshape(size, -1)
        if sampling.weights is not None and not sampling.weights[rows].all():
            return np.where(sampling.weights[rows, None] > 0, values, 0)  # 0 * inf is NaN
        return values

    def evaluate(
        self,
        points: Sequence[Array] | Array,
        mix: Array | None = None,
        rough: bool = False,
        gradient: bool = False,
    ) -> Evaluation:
        """The risk at each point and, with `mix`, that combination of their losses in each row.

        `mix` has one row for each point. No array of draws by points is ever made.
        """
        columns = self.axes.size if gradient else self.count
        risks = np.zeros((len(points), columns))
        rough = rough and self.sampling.size > ROUGH_ROWS
        size = 0 if mix is None else ROUGH_ROWS if rough else self.sampling.size
        series = np.zeros((columns, size))
        with np.errstate(all="ignore"):
            for index, x in enumerate(points):
                try:
                    losses = self.gradients(x) if gradient else self.losses(x)
                    if mix is not None:
                        _require_pairing(losses.sampling, self.sampling)
                    for place, values, share in self._blocks(losses, rough):
                        risks[index] += share @ values
                        if mix is not None:
                            series[:, place] += mix[index, :, None] * values.T
                except OverflowError, ZeroDivisionError:  # in the outcome function
                    risks[index] = np.inf
                except InputError:
                    raise
                except ValueError as error:
                    raise InputError(
                        f"the loss or the outcome failed at the action {self.action(x)} ({error}); "
                        + _KEEP_TO_DOMAIN
                    ) from error
                if not np.isfinite(risks[index]).all():
                    risks[index] = self._vet(x, risks[index], rough)
        return Evaluation(risks, series)

    def _blocks(self, losses: Losses, rough: bool) -> Iterator[tuple[slice, Array, Array]]:
        """Each block's place in a series, its losses, and its rows' shares of the mean."""
        sampling = losses.sampling
        rough = rough and sampling.size > ROUGH_ROWS
        size = ROUGH_ROWS if rough else sampling.size
        step = self._block_rows
        for first in range(0, size, step):
            place = slice(first, min(first + step, size))
            rows = self.rough_rows(sampling)[place] if rough else place
            if rough or sampling.weights is None:
                yield place, losses.of(rows), self._equal_shares(size)[: place.stop - first]
            else:
                yield place, losses.of(rows), sampling.weights[place]

    @cached_property
    def _block_rows(self) -> int:
        return max(BLOCK // self.axes.size, 64)

    @cached_property
    def _remembered(self) -> dict[tuple[str, int], Array]:
        return {}

    def _equal_shares(self, size: int) -> Array:
        if ("shares", size) not in self._remembered:
            self._remembered["shares", size] = np.full(min(size, self._block_rows), 1 / size)
        return self._remembered["shares", size]

    def rough_rows(self, sampling: Sampling) -> Array:
        """Rows spread through the draws, in proportion to their weights."""
        if ("rows", sampling.size) not in self._remembered:
            self._remembered["rows", sampling.size] = spread_rows(sampling, ROUGH_ROWS)
        return self._remembered["rows", sampling.size]

    def _vet(self, x: Array, risks: Array, rough: bool) -> Array:
        """Let +inf rule an action out, and refuse NaN unless overflow or a bound explains it."""
        if np.any(risks == -np.inf):
            raise InputError(
                f"the risk has no minimum: it is minus infinity at the action {self.action(x)}; "
                "check the sign of the loss, or narrow the actions"
            )
        undefined = np.isnan(risks)
        on_bound = (x == self.actions.low) | (x == self.actions.high)
        if undefined.any() and not (self.actions.continuous and on_bound.any()):
            try:
                with np.errstate(over="raise"):
                    blocks = self._blocks(self.losses(x), rough)
                    bad = sum(np.count_nonzero(np.isnan(values)) for _, values, _ in blocks)
            except FloatingPointError:
                return np.where(undefined, np.inf, risks)
            raise InputError(
                f"the loss is NaN at the action {self.action(x)}, for {bad:,} of the draws tried; "
                + _KEEP_TO_DOMAIN
            )
        return np.where(undefined, np.inf, risks)

    def risk(self, x: Array, rough: bool = False) -> float:
        """The simulated risk of a single decision."""
        return float(self.evaluate([x], rough=rough).risks[0, 0])

    def series(self, x: Array, only: Rows = slice(None)) -> tuple[Sampling, Array]:
        """The losses of an action, of shape (decisions, rows), and the rows' sampling."""
        with np.errstate(all="ignore"):
            losses = self.losses(x)
            series = np.empty((len(np.arange(self.count)[only]), losses.sampling.size))
            for place, values, _ in self._blocks(losses, rough=False):
                series[:, place] = values[:, only].T
            if np.isnan(totals := series.sum(axis=1)).any():
                self._vet(x, totals, rough=False)
        return losses.sampling, series

    def estimates(self, x: Array) -> list[Estimate]:
        """Each decision's risk."""
        sampling, series = self.series(x)
        return [sampling.estimate(each) for each in series]

    def differences(
        self, x: Array, base: Array, sign_only: bool = False, only: Rows = slice(None)
    ) -> list[Estimate]:
        """How much more risk each decision has at `x` than at `base`, paired draw by draw.

        `only` picks some of the decisions.
        """
        (sampling, series), (other, subtracted) = self.series(x, only), self.series(base, only)
        if not _pairs(sampling, other):
            pairs = zip(series, subtracted, strict=True)
            return [sampling.estimate(first) - other.estimate(second) for first, second in pairs]
        with np.errstate(invalid="ignore"):
            series -= subtracted
        del subtracted
        doubts = [doubt for doubt in other.doubts if doubt not in sampling.doubts]
        estimate = sampling.contrast if sign_only else sampling.estimate
        return [estimate(each).doubting(*doubts) for each in series]


def spread_rows(sampling: Sampling, count: int) -> Array:
    """`count` rows spaced evenly by weight, or all the rows if there are no more."""
    if sampling.size <= count:
        return np.arange(sampling.size)
    spots = (np.arange(count) + 0.5) / count
    if sampling.weights is None:
        return (spots * sampling.size).astype(int)
    return np.cumsum(sampling.weights).searchsorted(spots)


def shape_error(what: str, values: Array, wanted: tuple[int, ...]) -> InputError:
    """Explain a result that is not one real number for each draw and decision."""
    if values.dtype.kind not in "biuf":
        return InputError(
            f"the {what} returned {values.dtype} values, but must return real numbers"
        )
    if values.ndim == 0:
        remedy = "do not average over the draws, and repeat a sure loss once for each of them"
    elif len(wanted) == 1 and values.shape[:1] == wanted:
        remedy = "sum over the last axis for one decision, or pass separate=True for one a column"
    else:
        remedy = "the draws run down the first axis"
    return InputError(
        f"the {what} returned shape {values.shape} for {wanted[0]} draws, but must return shape "
        f"{wanted}; {remedy}"
    )


def _common(sampling: Sampling) -> Sampling:
    """Rows on which outcomes can be compared though their weights depend on the action."""
    if sampling.exact:
        return Sampling(1, 1, exact=True, notes=sampling.notes)
    return replace(sampling, log_weights=None, doubts=sampling.doubts + sampling.weight_doubts)


def _without_weights(sampling: Sampling, values: Array) -> Losses:
    """Fold the weights into the losses, keeping their mean and its error."""
    folded = []
    for column in values.T:
        mean = sampling.mean(column)
        plain = sampling.exact or not np.isfinite(mean)
        size = 1 if sampling.exact else sampling.size
        folded.append(np.full(size, mean) if plain else mean + sampling.terms(column))
    return Losses(_common(sampling), np.column_stack(folded).__getitem__)


def _pairs(first: Sampling, second: Sampling) -> bool:
    return (first.n_chains, first.n_draws, first.exact) == (
        second.n_chains,
        second.n_draws,
        second.exact,
    )


def _require_pairing(first: Sampling, second: Sampling) -> None:
    if not _pairs(first, second):
        raise InputError(
            f"the outcome function gave {first.size:,} draws at one action and {second.size:,} at "
            "another; give the same number every time, so that actions are compared draw by draw"
        )
