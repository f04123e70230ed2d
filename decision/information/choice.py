"""Choosing among the columns of a table."""

from functools import cached_property
from typing import Any

import pandas as pd

from decision.actions import Choices
from decision.information.options import Options, read_options
from decision.information.value import perfect_information
from decision.losses import Loss
from decision.optimisers import solve
from decision.plain import plain
from decision.posing import pose
from decision.result import Decision
from posteriors import Draws, Estimate
from posteriors.draws import Variable
from posteriors.draws.convert import Contents


def _column(a: int, w: Any) -> Any:
    return w[:, a]


class _Column(Loss):
    """The loss is the column that the action names."""

    plain = False

    def __init__(self, description: str, maximised: bool) -> None:
        super().__init__(_column)
        self._description, self.maximised = description, maximised

    def __repr__(self) -> str:
        return self._description


class Choice(Decision):
    """A `Decision` among the columns of a table. `choose` makes these.

    Its `table` also has `chance_best`: the probability that each option turns out best. That is no
    guide to the choice, since it ignores how much is won or lost.
    """

    def __init__(self, options: Options, description: str) -> None:
        self.options = options
        table = Draws(Contents({"losses": Variable.of(options.losses.T)}, options.sampling, False))
        Choices(options.labels)  # refuses a repeated label, which a dict would swallow
        positions = Choices({label: place for place, label in enumerate(options.labels)})
        problem = pose(_Column(description, options.maximised), table, positions)
        super().__init__(problem, solve(problem))

    @cached_property
    def evpi(self) -> Estimate:
        """What it would be worth to know, before choosing, how every option turns out."""
        return perfect_information(self.options)

    @cached_property
    def table(self) -> pd.DataFrame:
        table, contest = super().table, self.solutions[0].contest
        assert table is not None and contest is not None
        sampling, wins = self.options.sampling, self.options.wins()
        ranked = wins[contest.entries[:, 0].astype(int)]
        chances = [sampling.estimate(row, fewest=0) for row in ranked]
        return table.assign(
            chance_best=[each.value for each in chances],
            chance_best_nse=[each.nse for each in chances],
        )

    @cached_property
    def notes(self) -> tuple[str, ...]:
        worth = f"Perfect information would be worth {repr(self.evpi).splitlines()[0]}."
        return (*super().notes, worth)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"evpi": plain(self.evpi)}


def choose(*, losses: Any = None, utilities: Any = None) -> Choice:
    """Find the option that is best on average, and whether the draws settle it.

    Parameters
    ----------
    losses, utilities
        One of these, with a row for each draw and a column for each option: a DataFrame, an array,
        `Draws`, or a dict in which a sure option may be one number.

    Examples
    --------
    >>> from posteriors import Draws
    >>> best = choose(utilities=Draws({"A": [0, 0, 0], "B": [-1, -1, 5]}, exact=True))
    >>> best.action, best.table["chance_best"].round(2).to_dict()
    ('B', {'B': 0.33, 'A': 0.67})
    """
    options = read_options(None, losses, utilities)[0]
    return Choice(options, f"a table of {'utilities' if options.maximised else 'losses'}")
