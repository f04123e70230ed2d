"""What the checks measure in a sample of log earnings (Examples 8.3.1 and 8.3.3)."""

import numpy as np
import pandas as pd

INEQUALITY = ["Gini", "share below half the median", "top tenth's share"]
_CONTRASTS = [("education", 12, 8), ("education", 16, 12), ("age", 45, 30), ("age", 60, 45)]


def inequality(earnings: np.ndarray) -> dict[str, float]:
    """The Gini coefficient, the share of people below half the median, and the top tenth's share.

    >>> inequality(np.array([1.0, 1, 1, 1, 1, 3, 3, 3, 3, 3]))["Gini"]
    0.25
    """
    ordered, count = np.sort(earnings), len(earnings)
    total = ordered.sum()
    gini = np.arange(1 - count, count, 2) @ ordered / (count * total)
    low = ordered.searchsorted((ordered[(count - 1) // 2] + ordered[count // 2]) / 4) / count
    top = ordered[count - count // 10 :].sum() / total
    return dict(zip(INEQUALITY, map(float, (gini, low, top)), strict=True))


class Statistics:
    """Differences between groups, and the shape and inequality of least-squares residuals."""

    def __init__(self, people: pd.DataFrame, x: np.ndarray) -> None:
        self._basis = np.linalg.qr(x)[0].T.copy()
        self._groups = {}
        for column, first, second in _CONTRASTS:
            pair = [np.flatnonzero(people[column] == level) for level in (first, second)]
            if all(map(len, pair)):
                self._groups[f"{column} {first} less {second}"] = pair

    def __call__(self, log_earnings: np.ndarray) -> dict[str, float]:
        found = {
            name: log_earnings[first].mean() - log_earnings[second].mean()
            for name, (first, second) in self._groups.items()
        }
        residuals = log_earnings - (self._basis @ log_earnings) @ self._basis
        squares = residuals * residuals
        variance = squares.mean()
        found["variance"] = variance
        found["skewness"] = (squares * residuals).mean() / variance**1.5
        found["kurtosis"] = (squares * squares).mean() / variance**2
        return found | inequality(np.exp(residuals - residuals.max()))
