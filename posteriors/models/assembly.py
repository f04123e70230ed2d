"""From the arrays that a sampler fills to a model's draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from posteriors.arrays import Array
from posteriors.complete import CompleteModel, Parameters
from posteriors.draws import Draws
from posteriors.errors import InputError
from posteriors.formats.files import require_memory
from posteriors.models.design import Design
from posteriors.simulators.chains import mixing_doubts, require_counts


def require_room(draws: int, chains: int, numbers: int) -> None:
    """Refuse counts that make no sense, or draws of so many `numbers` each that they cannot fit."""
    require_counts(draws=draws, chains=chains)
    what = f"{draws * chains:,} draws of {numbers:,} numbers"
    require_memory(12.0 * draws * chains * numbers, what, "ask for fewer draws")


def refuse_curves(*designs: Design) -> None:
    """Refuse smooth terms, whose prior only a regression applies."""
    if any(design.curves for design in designs):
        raise InputError("smooth() is for Regression; here use a fixed basis, such as bs(x, df=6)")


def labelled_draws(
    model: CompleteModel, batch: Parameters, chains: int, labels: Mapping[str, Sequence[Any]]
) -> Draws:
    """A batch, chain after chain, with `labels` for its axes and (on demand) its densities."""
    return Draws.from_chains(
        {name: values.reshape(chains, -1, *values.shape[1:]) for name, values in batch.items()},
        labels={name: axes for name, axes in labels.items() if name in batch},
        log_prior=partial(model.log_prior, batch),
        log_likelihood=partial(model.log_likelihood, batch),
    )


def chain_doubts(draws: Draws) -> list[str]:
    """`mixing_doubts`, without the advice that is for those who write their own model."""
    return [
        f"{doubt.partition(' Take ')[0]} Take many more draws." for doubt in mixing_doubts(draws)
    ]


@dataclass(frozen=True)
class Lanes:
    """Independent runs that advance together, so that each operation serves at least `fewest`.

    Every run has its own warm-up. A chain is several of them end to end.

    >>> lanes = Lanes(draws=1000, chains=4, fewest=32)
    >>> lanes.count, lanes.length
    (32, 125)
    """

    draws: int
    chains: int
    fewest: int

    @property
    def count(self) -> int:
        """The number of runs."""
        return self.chains * -(-self.fewest // self.chains)

    @property
    def length(self) -> int:
        """The draws in each run."""
        return -(-self.draws * self.chains // self.count)

    def join(self, runs: Array) -> Array:
        """Values of shape (size, count, length) as (size, chains * draws)."""
        return runs.reshape(len(runs), self.chains, -1)[..., : self.draws].reshape(len(runs), -1)
