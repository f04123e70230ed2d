"""Whether each model reproduces the stylised facts of returns (Examples 8.3.2 and 8.3.4)."""

import numpy as np

from case_studies.value_at_risk.setting import MARKOV, Setting
from decision import Section
from posteriors import posterior_check, prior_check

_DATA_SETS = 500
_PAIRS = [("size, lag 1", "size, lag 5"), ("skewness", "kurtosis")]


def stylised_facts(returns: np.ndarray) -> dict[str, float]:
    """Autocorrelations of returns and their sizes, squares and signs; and their shape."""
    size, sign = abs(returns), np.sign(returns)
    series = {
        "return": (returns, (1, 2)),
        "size": (size, (1, 2, 5)),
        "square": (size * size, (1,)),
        "sign": (sign, (1, 2)),
    }
    facts = {
        f"{name}, lag {lag}": _correlation(values[lag:], values[:-lag])
        for name, (values, lags) in series.items()
        for lag in lags
    }
    z = (returns - returns.mean()) / returns.std(ddof=1)
    return facts | {
        "size with the last sign": _correlation(size[1:], sign[:-1]),
        "mean size": size.mean(),
        "mean size over its sd": size.mean() / size.std(ddof=1),
        "skewness": (z * z) @ z / (len(z) - 1),
        "kurtosis": (z * z) @ (z * z) / (len(z) - 1),
    }


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.sqrt((first @ first) * (second @ second)) or 1))


def checks_section(setting: Setting) -> Section:
    """The probability of each observed statistic under the prior, and under each posterior."""
    options = {"draws": _DATA_SETS, "rng": setting.seed}
    checks = {"Markov prior": prior_check(setting.fits[MARKOV], stylised_facts, **options)}
    for name, fit in setting.fits.items():
        checks[name] = posterior_check(fit, stylised_facts, **options)
    table = checks[MARKOV].table[["observed"]].copy()
    for name, check in checks.items():
        table[name] = check.table["probability"]
    nse = max(check.table["nse"].max() for check in checks.values())
    misses = ", ".join(f"{name} {checks[name].table['surprising'].sum()}" for name in setting.fits)
    text = (
        "Rows with a lag are autocorrelations, and a return's size is its absolute value. Each "
        "cell is the probability that a series simulated from the model has a statistic at or "
        f"below the observed one, with an NSE of at most {nse:.2g}. Near 0 or 1, the model does "
        f"not reproduce it. Of the {len(table)} statistics, the outer 5% holds: {misses}."
    )
    heading = "What each model reproduces"
    return Section("checks", heading, text, table, lambda: checks[MARKOV].plot_pairs(_PAIRS))
