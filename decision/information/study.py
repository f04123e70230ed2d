"""How large a study should be."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from decision.information.choice import Choice
from decision.information.options import Options, read_options
from decision.information.value import partial_information
from decision.losses.base import require, require_positive
from decision.plain import plain
from decision.result import Decision
from decision.tables import readable
from posteriors import Draws, InputError
from posteriors.arrays import Seed
from posteriors.draws.named import NamedArrays


@dataclass(frozen=True, eq=False)
class StudySize:
    """The outcome of `study_size`.

    Attributes
    ----------
    table
        By size: the `evsi` of one decision, the `cost`, and the `net_gain` over the population.
    choice
        The choice among the sizes, on common draws. Size 0 is no study.
    """

    table: pd.DataFrame
    choice: Choice

    @property
    def size(self) -> Any:
        """The size with the greatest expected net gain; 0 if no study pays."""
        return self.choice.action

    @property
    def settled(self) -> bool:
        """Whether the draws rule out every other size."""
        return self.choice.settled

    @property
    def notes(self) -> tuple[str, ...]:
        """Whether the draws settle it, and whether a larger study should be tried."""
        largest = self.size == self.table.index.max()
        edge = ("The best size is the largest that was tried; try larger ones.",) * bool(largest)
        return (*self.choice.notes[:-1], *edge)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values that strict JSON can hold."""
        return plain({name: getattr(self, name) for name in ("size", "settled", "table", "notes")})

    def plot(self) -> Any:
        """Draw the net gain against the size; gives the Figure."""
        from decision.information.plots import plot_study

        return plot_study(self)

    def __repr__(self) -> str:
        head = f"Best size of study: {self.size:,}" if self.size else "No study is worth its cost"
        notes = (f"Note: {note}" for note in self.notes)
        return "\n".join([head, readable(self.table).to_string(), *notes])


def study_size(
    decision: Decision | None = None,
    *,
    losses: Any = None,
    utilities: Any = None,
    parameters: Any,
    study: Callable[[Any, Any, np.random.Generator], Any],
    sizes: Iterable[int],
    cost: Callable[[Any], float],
    population: float = 1,
    rng: Seed = None,
) -> StudySize:
    """Find the size of study whose `evsi` most exceeds its cost.

    Parameters
    ----------
    decision, losses, utilities, parameters
        As for `evppi`.
    study
        ``f(p, n, rng)`` simulates a study of size n for every draw at once, and gives its summary:
        an array with draws first, or a dict of them. `p` is the parameters, by name if they have
        names. The generator is in the same state for every size.
    sizes
        The sizes to try. No study at all is always among the options.
    cost
        ``f(n)``, in the units of the losses.
    population
        How many times the choice will be made in the study's light, discounted if you wish.
    """
    options, (known,) = read_options(decision, losses, utilities, parameters=parameters)
    require_positive("population", population)
    tried = sorted({each for each in np.ravel(list(sizes)).tolist() if each != 0})
    if not tried:
        raise InputError("sizes must list at least one size above zero")
    require_positive("sizes", tried)
    if not callable(cost) or not callable(study):
        raise InputError("cost and study must be functions, as in cost=lambda n: 1e4 + 50 * n")
    seed = np.random.default_rng(rng).integers(2**63, size=2).tolist()
    p = NamedArrays(known.contents.variables) if known.contents.named else known.values
    rows, net_losses = [(0.0,) * 5], [np.zeros(options.sampling.size)]
    doubts: list[str] = []
    for size in tried:
        price = float(require("cost", cost(size), lambda each: each >= 0, "a number, zero or more"))
        summary = _summary(study(p, size, np.random.default_rng(seed)), known)
        value, gains = partial_information(options, summary)
        net = population * value - price
        rows.append((value.value, value.nse, price, net.value, net.nse))
        net_losses.append(price - population * gains)
        doubts += value.doubts
    index = pd.Index([0, *tried], name="size")
    table = pd.DataFrame(rows, index, ["evsi", "evsi_nse", "cost", "net_gain", "net_gain_nse"])
    sampling = known.noting(doubts=list(dict.fromkeys(doubts))).sampling
    sized = Options(index.tolist(), np.array(net_losses), sampling, maximised=True)
    return StudySize(table, Choice(sized, "the size of a study"))


def _summary(result: Any, known: Draws) -> Draws:
    for part in result.values() if isinstance(result, Mapping) else [result]:
        if np.shape(part)[:1] != (known.sampling.size,):
            raise InputError(
                f"study returned shape {np.shape(part)}, but must return one row for each of the "
                f"{known.sampling.size:,} draws; for several summaries return a dict"
            )
    return known.map(lambda _: result)
