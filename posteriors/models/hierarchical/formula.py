"""The term of a formula that says what varies by group, written as in R's lme4."""

import re
from dataclasses import dataclass

from posteriors.errors import InputError


@dataclass(frozen=True)
class GroupedFormula:
    """Ordinary formulas for the `common` and the `varying` terms, and the column of groups."""

    common: str
    varying: str
    group: str
    correlated: bool


def split_formula(formula: str) -> GroupedFormula:
    """Take ``(terms | group)`` out of a formula; two bars make the effects independent.

    >>> split_formula("y ~ x + (1 + x | firm)")
    GroupedFormula(common='y ~ x + 1', varying='y ~ 1 + x', group='firm', correlated=True)
    """
    found = _grouped_terms(formula) if isinstance(formula, str) else []
    if len(found) != 1 or "~" not in formula[: found[0][0]]:
        raise InputError(
            "a hierarchical formula has exactly one term that says what varies by group, as in "
            f"'y ~ x + (1 | school)' or 'y ~ x + (1 + x | school)', got {formula!r}"
        )
    start, bar, end = found[0]
    left, before = formula[:start].split("~", 1)
    # A 1 in its place would bring back an intercept that the user has removed.
    removed = re.search(r"(^|\+)\s*0\s*(\+|$)|-\s*1\s*(\+|$)", before)
    return GroupedFormula(
        f"{formula[:start]}{0 if removed else 1}{formula[end + 1 :]}",
        f"{left}~ {formula[start + 1 : bar].strip()}",
        formula[bar:end].strip("| ").strip("`"),
        correlated=formula[bar + 1] != "|",
    )


def _grouped_terms(formula: str) -> list[tuple[int, int, int]]:
    """The positions of the opening bracket, first bar and closing bracket of each such term."""
    masked = re.sub("`[^`]*`", lambda quoted: "_" * len(quoted[0]), formula)
    found, depth, start = [], 0, 0
    bars: list[int] = []
    for at, character in enumerate(masked):
        if character == "(" and (depth := depth + 1) == 1:
            start, bars = at, []
        elif character == "|" and depth == 1:
            bars.append(at)
        elif character == ")":
            depth -= 1
            if not depth and bars and masked[:start].rstrip().endswith(("+", "~")):
                found.append((start, bars[0], at))
    return found
