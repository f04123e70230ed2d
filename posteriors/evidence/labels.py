"""Find out whether a likelihood ignores the order of some components, as a mixture's does.

Chains seldom visit all m! orders, and evidence from one order alone is short by log m!.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.errors import InputError
from posteriors.supports import Ordered, Real, Support

_MOST_COMPONENTS = 6
_MOST_CANDIDATES = 8


@dataclass(frozen=True)
class Labels:
    """The parameters that are indexed by `count` interchangeable components.

    Of two components, a scalar among them is the probability of the first.
    """

    count: int = 1
    names: tuple[str, ...] = ()

    def reorder(self, batch: Parameters, order: Array) -> Parameters:
        """The batch with its components in this order: one for all draws, or a row for each."""
        out = dict(batch)
        for name in self.names:
            values = batch[name]
            orders = np.broadcast_to(order, (len(values), self.count))
            if values.ndim == 1:
                values = np.where(orders[:, 0] == 0, values, 1 - values)
            for axis in [at for at in range(1, values.ndim) if values.shape[at] == self.count]:
                others = tuple(each for each in range(1, values.ndim) if each != axis)
                values = np.take_along_axis(values, np.expand_dims(orders, others), axis)
            out[name] = values
        return out

    def every_order(self, batch: Parameters) -> Iterator[Parameters]:
        """The batch in each order, its own first."""
        return (self.reorder(batch, np.array(each)) for each in permutations(range(self.count)))

    def sortings(self, batch: Parameters) -> Iterator[Parameters]:
        """The batch as it is, then with each draw sorted by each vector in turn."""
        yield batch
        for name in self.names:
            if batch[name].ndim == 2:
                yield self.reorder(batch, batch[name].argsort(axis=1))


def find_labels(
    log_likelihood: Callable[[Parameters], Array],
    supports: Mapping[str, Support],
    probe: Parameters,
) -> Labels:
    """The largest set of parameters whose reordering leaves the likelihood of `probe` unchanged."""
    before = log_likelihood(probe)

    def unchanged(labels: Labels, order: Array) -> bool:
        with np.errstate(all="ignore"):
            after = log_likelihood(labels.reorder(probe, order))
        return bool(np.allclose(after, before, rtol=1e-12, atol=1e-7))

    lengths = {length for each in supports.values() for length in each.shape if length > 1}
    for count in sorted(lengths, reverse=True):
        names = [name for name, each in supports.items() if _indexed(each, count)]
        # A swap and a rotation generate every order.
        swap, turn = np.r_[1, 0, 2:count], np.roll(np.arange(count), 1)
        for size in range(len(names), max(len(names) - _MOST_CANDIDATES, 0), -1):
            for chosen in combinations(names, size):
                labels = Labels(count, chosen)
                if not (unchanged(labels, swap) and unchanged(labels, turn)):
                    continue
                if count <= _MOST_COMPONENTS:
                    return labels
                if _matters(log_likelihood, probe, chosen, before):
                    raise InputError(
                        f"{count} interchangeable components have too many orders to sum over; "
                        f"declare one of {', '.join(chosen)} as Ordered({count})"
                    )
    return Labels()


def _indexed(support: Support, count: int) -> bool:
    if isinstance(support, Ordered):
        return False
    if isinstance(support, Real) and not support.shape:
        return count == 2 and (support.lower[0], support.upper[0]) == (0, 1)
    return count in support.shape


def _matters(
    log_likelihood: Callable[[Parameters], Array],
    probe: Parameters,
    names: tuple[str, ...],
    before: Array,
) -> bool:
    """Whether the likelihood depends on these parameters at all."""
    mixed = {**probe, **{name: probe[name][::-1] for name in names}}
    return not np.allclose(log_likelihood(mixed), before)
