"""A fitted model of log returns."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from posteriors.accuracy import Sampling
from posteriors.arrays import Seed
from posteriors.complete import Fit
from posteriors.draws import Draws, Variable
from posteriors.draws.convert import Contents
from posteriors.errors import InputError
from posteriors.formats.files import require_memory
from posteriors.prediction.returns import Compounded

if TYPE_CHECKING:
    from posteriors.models.returns.model import MultivariateReturns


@dataclass(frozen=True, eq=False, repr=False)
class ReturnsFit(Fit):
    """`MultivariateReturns` with draws from its posterior."""

    model: MultivariateReturns
    seed: int

    def scenarios(self, size: int = 100_000, horizon: int = 1, rng: Seed = None) -> Draws:
        """Predictive simple returns, exp(log return) - 1, of buying and holding each asset.

        Each posterior draw makes the same number of them, at least `size` in all. They stay next to
        each other, so standard errors see what they share. One fit gives the same scenarios each
        time unless `rng` is given.
        """
        for name, count in (("size", size), ("horizon", horizon)):
            if not isinstance(count, Integral) or count < 1:
                raise InputError(f"{name} must be a whole number, at least 1, got {count!r}")
        old, assets = self.draws.sampling, self.model.assets
        each = math.ceil(size / old.size)
        require_memory(16.0 * each * old.size * len(assets), "these scenarios", "ask for fewer")
        # The key keeps these numbers apart from those that a fit with the same seed used.
        entropy = self.seed if rng is None else int(np.random.default_rng(rng).integers(2**63))
        generator = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(2**31,)))
        batch = {name: variable.values for name, variable in self.contents.variables.items()}
        logs = self.model.simulate_totals(batch, each, horizon, generator).reshape(-1, len(assets))
        note = (Compounded.NORMAL if self.model.df == math.inf else Compounded.STUDENT).value
        sampling = Sampling(
            old.n_chains, old.n_draws * each, notes=(*old.notes, note), doubts=old.doubts
        )
        if old.log_weights is not None:
            sampling = sampling.weighted(log_weights=old.log_weights.repeat(each))
        sampling = old.passed_to(sampling, np.arange(old.size).repeat(each))
        variable = Variable.of(np.expm1(logs, out=logs), [assets])
        return Draws(Contents({"return": variable}, sampling, named=False))
