"""How commands state the models that are more than one regression."""

from typing import Any

from posteriors import CompleteModel, FiniteStates, InputError, MarkovChain, priors
from posteriors.models.hierarchical.formula import split_formula


def finite_states(
    column: str, data: Any, count: Any = None, concentration: Any = None, missing: Any = "error"
) -> CompleteModel:
    """FORMULA is the column of states."""
    return FiniteStates(
        column.strip(" `"), data, _dirichlet(concentration), count=count, missing=missing
    )


def markov_chain(
    columns: str,
    data: Any,
    unit: Any = None,
    period: Any = None,
    stationary: bool = False,
    absorbing: Any = (),
    concentration: Any = None,
) -> CompleteModel:
    """FORMULA is the column of states or, in wide form, those of the periods joined by +."""
    names, prior = _names(columns), _dirichlet(concentration)
    return MarkovChain(
        names if len(names) > 1 else names[0],
        data,
        prior,
        None if stationary else prior,
        unit=unit,
        period=period,
        stationary=stationary,
        absorbing=absorbing.split(";") if isinstance(absorbing, str) else absorbing,
    )


def formula_parts(model: str, formula: str) -> tuple[list[str], list[str]]:
    """The ordinary formulas within FORMULA for a model of this name, and any other columns."""
    if model == "hierarchical":
        parts = split_formula(formula)
        return [parts.common, parts.varying], [parts.group]
    if model in ("states", "chain"):
        if "~" in formula:
            raise InputError(f"for --model {model}, give only the name of the column of states")
        return [], _names(formula)
    return formula.split(";") if model == "sur" else [formula], []


def _names(text: str) -> list[str]:
    return [name.strip(" `") for name in text.split("+")]


def _dirichlet(concentration: Any) -> priors.Dirichlet | None:
    return None if concentration is None else priors.Dirichlet(concentration)
