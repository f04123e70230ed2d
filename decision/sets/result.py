"""A credible set, and what can be asked of it."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from decision.plain import plain
from posteriors import Draws, Estimate
from posteriors.accuracy.estimate import format_to_accuracy
from posteriors.errors import listing

KINDS = {
    "hpd": "highest-density set",
    "equal": "equal-tailed interval",
    "lower": "lower bound",
    "upper": "upper bound",
}


@dataclass(frozen=True, eq=False)
class CredibleSet:
    """The pieces of a credible set. `credible_set` makes these.

    Attributes
    ----------
    ends
        Those of each piece, as an `Estimate` of shape (pieces, 2).
    listed
        Whether some values have probabilities of their own.
    probability
        What the set holds, if that was counted. Such values can make it more than `level`.
    """

    level: float
    kind: str
    ends: Estimate
    listed: bool = False
    probability: float | None = None
    source: Any = None

    @property
    def intervals(self) -> list[tuple[float, float]]:
        """The (low, high) of each piece in order, ends included. A lone value is both."""
        return [(low, high) for low, high in self.ends.value.tolist()]

    @property
    def nse(self) -> list[tuple[float, float]]:
        """The NSEs of those ends; infinite where the draws cannot support one."""
        return [(low, high) for low, high in self.ends.nse.tolist()]

    @property
    def reliable(self) -> bool:
        """Whether the draws support every NSE. If not, `notes` says why."""
        return self.ends.reliable

    @property
    def notes(self) -> tuple[str, ...]:
        """Doubts first, then anything else that a reader should know."""
        return self.ends.doubts + self.ends.notes

    def contains(self, values: Any) -> Any:
        """Whether each of these values is in the set."""
        lows, highs = self.ends.value.T
        piece = lows.searchsorted(values, "right") - 1
        return (piece >= 0) & (np.asarray(values) <= highs[piece])

    def __contains__(self, value: float) -> bool:
        return bool(self.contains(value))

    def to_frame(self) -> pd.DataFrame:
        """One row for each piece."""
        (low, high), (low_nse, high_nse) = self.ends.value.T, self.ends.nse.T
        return pd.DataFrame({"low": low, "low_nse": low_nse, "high": high, "high_nse": high_nse})

    def to_dict(self) -> dict[str, Any]:
        """The set as plain values that strict JSON can hold; an open end is None."""
        names = ("level", "kind", "intervals", "nse", "probability", "reliable", "notes")
        return plain({name: getattr(self, name) for name in names})

    def plot(self) -> Any:
        """Draw the distribution with the set shaded; gives the Figure."""
        import matplotlib.pyplot as plt
        import seaborn as sns

        figure, ax = plt.subplots(figsize=(6.4, 3.4), layout="constrained")
        tail = min(1e-3, (1 - self.level) / 4)
        if isinstance(self.source, Draws):
            low, high = (np.ravel(self.source.quantile(q).value)[0] for q in (tail, 1 - tail))
            values, weights = self.source.values.ravel(), self.source.weights
            whole = bool(np.all(values == np.rint(values)) and high - low < 200)
            table = pd.DataFrame({"x": values, "weight": 1.0 if weights is None else weights})
            shown = table[table["x"].between(low, high)]
            sns.histplot(
                shown, x="x", weights="weight", bins=80, discrete=whole, stat="density", ax=ax
            )
            margin = 0.5 * whole
        else:
            low, high = self.source.ppf([tail, 1 - tail])
            grid, margin = np.linspace(low, high, 400), 0
            sns.lineplot(x=grid, y=self.source.pdf(grid), ax=ax)
        limits = ax.get_xlim()
        for low, high in np.clip(self.ends.value, *limits):
            ax.axvspan(low - margin, high + margin, color="C1", alpha=0.25, zorder=0)
        ax.set(title=self._title(), xlabel="", ylabel="Density", xlim=limits, ylim=(0, None))
        return figure

    def _title(self) -> str:
        return f"{100 * self.level:g}% {KINDS[self.kind]}"

    def __repr__(self) -> str:
        pieces = []
        for ends, errors in zip(self.intervals, self.nse, strict=True):
            low, high = (
                f"{end:g}" if self.listed and end.is_integer() else format_to_accuracy(end, error)
                for end, error in zip(ends, errors, strict=True)
            )
            accuracy = " (NSEs {:.2g}, {:.2g})".format(*errors) if 0 < max(errors) < np.inf else ""
            pieces.append(low if ends[0] == ends[1] else f"{low} to {high}{accuracy}")
        head = f"{self._title()}{'' if self.reliable else ', NOT RELIABLE'}: {listing(pieces, 20)}"
        if self.probability and self.probability > self.level + 0.002:
            head += f"; it holds {self.probability:.1%}"
        lines = [head, *(f"Note: {note}" for note in self.notes)]
        return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)
