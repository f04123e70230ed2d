"""Options with a cost and an effect, when the price of a unit of effect is open to debate."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from decision.information.choice import Choice
from decision.information.options import Options, paired
from decision.losses.base import require
from decision.plain import plain
from decision.tables import readable
from posteriors import Draws, Estimate, InputError
from posteriors.arrays import Array
from posteriors.draws import Variable
from posteriors.draws.convert import Contents
from posteriors.errors import listing

_CURVE_POINTS = 61
_BREAKS = " _.:-[]()"
_WORDS = re.compile(r"([ _.:\-\[\]()]+|(?<=[a-z])(?=[A-Z0-9]))")


class CostEffectiveness:
    """The costs and effects of some options, whose net benefit is price x effect - cost.

    Parameters
    ----------
    costs, effects
        Tables as for `choose`, on the same draws. Columns are matched by name, in any order, after
        dropping what each table's names share at either end, as in ``cost_drug`` and
        ``qaly_drug``. More effect is better.

    Examples
    --------
    >>> table = Draws({"cost": [[0, 100]], "effect": [[0, 2]]}, exact=True)
    >>> options = CostEffectiveness(table["cost"], table["effect"])
    >>> options.choose(49).action, options.choose(51).action, float(options.table["from_price"][1])
    (0, 1, 50.0)
    """

    def __init__(self, costs: Any, effects: Any) -> None:
        tables = paired(costs=costs, effects=effects)
        cost, effect = Options.of(tables[0], "costs"), Options.of(tables[1], "effects")
        self.labels, order = _matched(cost.labels, effect.labels)
        self.costs, self.effects, self.sampling = cost.losses, effect.losses[order], cost.sampling

    def _at(self, price: float) -> Options:
        require("price", price, lambda each: each >= 0, "a number, zero or more")
        return Options(self.labels, self.costs - price * self.effects, self.sampling, True)

    def net_benefit(self, price: float) -> Draws:
        """Each option's net benefit, to pass as `utilities` to `evppi` or `evsi`."""
        benefits = Variable.of(-self._at(price).losses.T, [self.labels])
        return Draws(Contents({"net_benefit": benefits}, self.sampling, named=False))

    def choose(self, price: float) -> Choice:
        """The option with the greatest expected net benefit at this price."""
        return Choice(self._at(price), f"net benefit at {price:,.10g} a unit of effect")

    @cached_property
    def table(self) -> pd.DataFrame:
        """The options by cost, with the break-even price from which each is best, if it ever is.

        That price is the incremental cost-effectiveness ratio. An option that is never best is
        "dominated" if another costs no more and does no less, and otherwise "extendedly dominated".
        """
        cost, effect = (
            Estimate.stack([*map(self.sampling.estimate, rows)], np.array)
            for rows in (self.costs, self.effects)
        )
        path = _frontier(cost.value, effect.value)
        prices = {path[0]: Estimate(0.0, 0.0)}
        prices |= {new: self._break_even(old, new) for old, new in pairwise(path)}
        rows = []
        for at in range(len(self.labels)):
            beaten = np.count_nonzero(
                (cost.value <= cost.value[at]) & (effect.value >= effect.value[at])
            )
            status = "dominated" if beaten > 1 else "extendedly dominated"
            price = prices.get(at, Estimate(np.nan, np.nan))
            figures = cost.value[at], cost.nse[at], effect.value[at], effect.nse[at]
            rows.append((*figures, price.value, price.nse, "efficient" if at in path else status))
        names = [name + end for name in ("cost", "effect", "from_price") for end in ("", "_nse")]
        table = pd.DataFrame(rows, pd.Index(self.labels, name="option"), [*names, "status"])
        return table.sort_values(["cost", "effect"], ascending=[True, False])

    def _break_even(self, old: int, new: int) -> Estimate:
        cost, effect = self.costs[new] - self.costs[old], self.effects[new] - self.effects[old]
        gained = self.sampling.estimate(effect)
        price = self.sampling.mean(cost) / gained.value
        estimate = self.sampling.estimate((cost - price * effect) / gained.value, price)
        # A ratio has no standard error if its denominator may be zero.
        return replace(estimate, nse=np.inf) if gained.value < 3 * gained.nse else estimate

    def acceptability(self, prices: ArrayLike | None = None) -> Estimate:
        """The probability that each option turns out best, as tables of prices by options."""
        return self._curves(prices, Options.wins)

    def expected_loss(self, prices: ArrayLike | None = None) -> Estimate:
        """What each option gives up against hindsight, as tables of prices by options.

        At each price the least of them is that of the best option, and is the EVPI.
        """
        return self._curves(prices, lambda options: options.losses - options.losses.min(axis=0))

    def _curves(self, prices: ArrayLike | None, rows: Callable[[Options], Array]) -> Estimate:
        index = pd.Index(self.prices() if prices is None else np.ravel(prices), name="price")
        parts = [
            self.sampling.estimate(row, fewest=0) for at in index for row in rows(self._at(at))
        ]
        shape = len(index), len(self.labels)
        return Estimate.stack(
            parts, lambda flat: pd.DataFrame(np.reshape(flat, shape), index, self.labels)
        )

    def prices(self, price: float | None = None) -> Array:
        """Prices from zero to well past the last break-even price, or past `price` if given."""
        costs, effects = (np.ptp(rows, axis=0).mean() for rows in (self.costs, self.effects))
        usual = costs / effects if costs and effects else 1.0
        return np.linspace(
            0, 2.5 * (price or self.table["from_price"].max() or usual), _CURVE_POINTS
        )

    def plot(self, price: float | None = None, prices: ArrayLike | None = None) -> Any:
        """Draw costs against effects, and both curves, marking `price`; gives the Figure."""
        from decision.information.plots import plot_costs

        return plot_costs(self, price, self.prices(price) if prices is None else np.ravel(prices))

    def to_dict(self) -> dict[str, Any]:
        """`table` as plain values that strict JSON can hold."""
        return plain(self.table)

    def __repr__(self) -> str:
        head = f"Costs and effects of {len(self.labels)} options in {self.sampling.size:,} draws"
        return f"{head}\n{readable(self.table).to_string()}"


def _frontier(costs: Array, effects: Array) -> list[int]:
    """The options that are best in turn as the price rises from zero."""
    path = [int(np.lexsort((-effects, costs))[0])]
    while len(better := np.flatnonzero(effects > effects[path[-1]])):
        prices = (costs[better] - costs[path[-1]]) / (effects[better] - effects[path[-1]])
        path.append(int(better[np.lexsort((-effects[better], prices))[0]]))
    return path


def _matched(costs: list[Any], effects: list[Any]) -> tuple[list[Any], list[int]]:
    """The options' names, and where each is among the effects."""
    for first, second in ((costs, effects), (_stripped(costs), _stripped(effects))):
        keys, others = ([str(name).casefold() for name in names] for names in (first, second))
        if sorted(keys) == sorted(others) and len(set(keys)) == len(keys):
            return first, [others.index(key) for key in keys]
    raise InputError(
        f"costs has the columns {listing(costs)}, but effects has {listing(effects)}; give each "
        "option one column in both, under the same name"
    )


def _stripped(names: list[Any]) -> list[str]:
    """Names without the words that all of them start or end with."""
    words = [_WORDS.split(str(name)) for name in names]
    for end in (0, -1):
        while min(map(len, words)) > 1 and len({each[end].casefold() for each in words}) == 1:
            for each in words:
                each.pop(end)
    return ["".join(each).strip(_BREAKS) for each in words]
