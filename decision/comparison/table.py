"""A posterior beside the classical estimates of the same parameters."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from decision.comparison.estimate import classical_estimate, require_fit
from posteriors import Draws, Fit, InputError, RegressionFit
from posteriors.errors import listing, match_name, require_probability

_POSTERIOR = ["posterior_mean", "nse", "posterior_sd", "posterior_low", "posterior_high"]
_CLASSICAL = ["classical", "classical_se", "classical_low", "classical_high"]


class _Whole(pd.DataFrame):
    """A table that prints every column, where pandas would leave out the middle ones."""

    def __repr__(self) -> str:
        with pd.option_context("display.max_columns", None):
            return super().__repr__()


def compare(
    fit: Any,
    classical: Any = None,
    *,
    level: float = 0.95,
    names: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Set each parameter's classical estimate beside its posterior, indexed by bare term name.

    The intervals are the confidence interval and the equal-tailed credible interval; ``nse`` is
    that of the posterior mean. A column ``note`` appears if some figure is missing or doubtful,
    and says why. ``attrs`` holds the ``method``, the ``level`` and any further ``notes``.

    Parameters
    ----------
    fit
        A fit or, with `classical`, any draws.
    classical
        A statsmodels result, or another fit for its counterpart. A term such as ``age`` is then
        matched with the draws of ``age``, ``beta[age]`` or ``b_age``.
    names
        For terms that do not match so, their names in the draws: ``{"age": "beta[2]"}``.

    Examples
    --------
    >>> from posteriors import Regression
    >>> fit = Regression("y ~ x", {"y": [1.0, 3.0, 2.0, 4.0], "x": [1, 2, 3, 4]}).sample(rng=1)
    >>> compare(fit).loc["x", ["classical", "posterior_mean"]].round(1).tolist()
    [0.8, 0.8]
    """
    require_probability("level", level)
    if classical is None:
        require_fit(fit, "without a statsmodels result as its second argument, compare")
    draws = Draws(fit)
    table, remarks = _classical_table(fit if classical is None else classical, level)
    method, notes = table.attrs["method"], table.attrs["notes"]
    matches = {name: name for name in table.index}
    if classical is not None:
        matches = _match(table.index, draws, names or {})
        remarks |= {term: "no draws by this name" for term in table.index if term not in matches}
    posterior = _posterior_table(draws, matches, level)
    table = table.join(posterior[_POSTERIOR])
    if isinstance(fit, RegressionFit):
        moments = dict(zip(("prior_mean", "prior_sd"), fit.prior.coef.moments(), strict=True))
        prior = pd.DataFrame(moments, [f"coef[{term}]" for term in fit.model.terms])
        table = table.join(prior.reindex(matches.values()).set_axis(list(matches)))
    doubts = posterior["note"].dropna()
    said = ["; ".join(filter(None, (remarks.get(row), doubts.get(row)))) for row in table.index]
    if any(said):
        table["note"] = said
    table = _Whole(table.set_axis(_bare_names(table.index)))
    table.attrs.update(method=method, level=level, notes=(*notes, *draws.notes))
    return table


def _bare_names(names: Iterable[str]) -> pd.Index:
    """``coef[age]`` as ``age``, unless another parameter has that name."""
    full = list(names)
    bare = (re.sub(r"^coef\[(.*)\]$", r"\1", name, flags=re.DOTALL) for name in full)
    taken = set(full)
    pairs = zip(full, bare, strict=True)
    return pd.Index([name if short in taken else short for name, short in pairs], name="term")


def _elements(draws: Draws) -> dict[str, str]:
    """The variable that each element belongs to."""
    variables = draws.contents.variables
    return {each: name for name, v in variables.items() for each in v.axes.names(name)}


def _posterior_table(draws: Draws, matches: Mapping[str, str], level: float) -> pd.DataFrame:
    owners = _elements(draws)
    used = list(dict.fromkeys(owners[element] for element in matches.values()))
    summary = draws[used].summary(((1 - level) / 2, (1 + level) / 2))
    columns = ["mean", "nse", "sd", *summary.columns[2:4], "note"]
    table = summary.reindex(index=list(matches.values()), columns=columns)
    return table.set_axis(list(matches)).set_axis([*_POSTERIOR, "note"], axis=1)


def _classical_table(result: Any, level: float) -> tuple[pd.DataFrame, dict[str, str]]:
    """The figures of a fit's counterpart or a statsmodels result, and why any are missing."""
    if isinstance(result, Fit):
        estimate = classical_estimate(result.model, result)
        table = estimate.table(level)
        table.attrs.update(method=estimate.method, notes=estimate.notes)
        return table, dict(estimate.remarks)
    if not all(hasattr(result, name) for name in ("params", "conf_int", "model")):
        raise InputError(
            "the second argument must be a fitted statsmodels result, such as "
            f"smf.ols(formula, data).fit(), got {type(result).__name__}; give level= by name"
        )
    if np.ndim(result.params) != 1:
        raise InputError("this result has several equations; compare one at a time")
    terms = getattr(result.params, "index", None)
    terms = [*map(str, result.model.data.param_names if terms is None else terms)]
    figures = np.column_stack([result.params, result.bse, result.conf_int(1 - level)])
    table = pd.DataFrame(figures, terms, _CLASSICAL)
    table.attrs.update(method=f"statsmodels' {type(result.model).__name__}", notes=())
    remarks = dict.fromkeys(table.index[table["classical_se"].isna()], "no standard error")
    ended = getattr(result, "mle_retvals", None) or {}
    if not ended.get("converged", getattr(result, "converged", True)):
        remarks = dict.fromkeys(terms, "did not converge")
    return table, remarks


def _spelling(name: str) -> str:
    """A term as statsmodels, formulaic, R or Bambi would write it, in one form."""
    plain = re.sub(r"C\((\w+)\)", r"\1", name).replace("[T.", "[").replace("np.", "")
    plain = re.sub(r"\[True\]|(?<=\w)TRUE\b", "", plain)
    plain = ":".join(sorted(re.sub(r"[\s()\[\]]", "", plain).casefold().split(":")))
    return "intercept" if plain == "const" else plain


def _match(terms: pd.Index, draws: Draws, given: Mapping[str, str]) -> dict[str, str]:
    """The element of the draws for each term that has one."""
    owners = _elements(draws)
    bare = _bare_names(terms)
    stated = {match_name(term, bare, "term"): name for term, name in given.items()}
    spellings: dict[str, dict[str, None]] = {}
    for element in owners:
        # brms keeps the intercept of centred covariates as Intercept, and the real one as this.
        if element == "Intercept" and "b_Intercept" in owners:
            continue
        for form in (element, element.partition("[")[2], element.removeprefix("b_")):
            spellings.setdefault(_spelling(form), {})[element] = None
    matches = {}
    for full, term in zip(terms, bare, strict=True):
        found = list(spellings.get(_spelling(term), ()))
        if term in stated:
            found = [match_name(stated[term], owners, "element")]
        elif exact := [each for each in found if each in (full, f"coef[{term}]")]:
            found = exact[:1]
        if len(found) > 1:
            raise InputError(
                f"the term {term} could be {listing(found)} in the draws; say which, as in "
                f"names={{{term!r}: {found[0]!r}}}"
            )
        if found:
            matches[full] = found[0]
    if not matches:
        raise InputError(
            f"none of the terms {listing(bare)} is among the draws ({listing(owners)}); pair "
            f"them, as in names={{{bare[0]!r}: {next(iter(owners))!r}}}"
        )
    return matches
