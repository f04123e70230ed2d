"""The likelihood of a transition matrix, from counts of moves over one period or several."""

from dataclasses import dataclass

import numpy as np

from posteriors.arrays import Array
from posteriors.linalg import invariant_distribution


@dataclass(frozen=True, eq=False)
class Counts:
    """How many units start in each state, and the moves (from, to) over each number of periods."""

    first: Array
    moves: dict[int, Array]

    @classmethod
    def of(cls, codes: Array, lags: Array, m: int) -> Counts:
        """From observations and their lags, as `Histories` holds them."""
        cells = np.roll(codes, 1) * m + codes
        moves = {
            int(lag): np.bincount(cells[lags == lag], minlength=m * m).reshape(m, m)
            for lag in np.union1d(lags[lags > 0], [1])
        }
        return cls(np.bincount(codes[lags == 0], minlength=m), moves)

    def log_moves(self, transition: Array) -> Array:
        """The log probability of the moves, for a batch of matrices."""
        return sum(
            log_counted(np.linalg.matrix_power(transition, lag), counts)
            for lag, counts in self.moves.items()
        )  # type: ignore[return-value]

    def beyond_dirichlet(self, transition: Array, stationary: bool) -> tuple[Array, Array]:
        """The part of the log likelihood that no Dirichlet absorbs, and its derivatives.

        That is the moves across gaps and, if the chain is `stationary`, the first states.
        """
        logs, slopes = np.zeros(len(transition)), np.zeros(transition.shape)
        powers = [np.eye(len(self.first)), transition]
        for _ in range(1, max(self.moves)):
            powers.append(powers[-1] @ transition)
        back = np.zeros(transition.shape)  # the derivative by each power in turn, longest first
        for lag in range(max(self.moves), 1, -1):
            if (counts := self.moves.get(lag)) is not None:
                logs += log_counted(powers[lag], counts)
                back += counts / np.maximum(powers[lag], 1e-300)
            slopes += powers[lag - 1].mT @ back
            back = back @ transition.mT
        if stationary:
            shares = invariant_distribution(transition)
            logs += log_counted(shares, self.first)
            # Without the ridge, a candidate that has all but split in two would be singular.
            fundamental = (1 + 1e-13) * powers[0] - transition + shares[:, None]
            pulls = np.linalg.solve(
                fundamental, (self.first / shares - self.first.sum())[..., None]
            )
            slopes += shares[..., None] * pulls.mT
        return logs, slopes + back


def log_counted(probabilities: Array, counts: Array) -> Array:
    """The sum of counts times log probabilities, for each draw."""
    return np.log(probabilities[:, counts > 0]) @ counts[counts > 0]
