"""The models that commands can fit, and the options that state one.

A new model joins by adding a line to `MODELS`: a function of the formula, the table, and the
arguments typed after its name. It also gets, as keywords, whichever of `errors`, `coef_prior`,
`precision_prior` and `missing` were given; one that it does not take is refused for it.
"""

import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from decision.cli import library
from decision.cli.expressions import check, evaluate, variables_in
from decision.cli.options import scheduler_option, table_options
from decision.cli.syntax import Node, parse
from posteriors import SUR, CompleteModel, Hierarchical, InputError, priors
from posteriors.errors import match_name
from posteriors.formats import read_table
from posteriors.models import regression
from posteriors.models.design import expressions, require_plain_formula

type Makers = Mapping[str, Callable[..., Any]]


def _ordered(formula: str, data: Any, *levels: Any, **options: Any) -> CompleteModel:
    return regression.OrderedProbit(formula, data, levels=levels, **options)


def _tobit(
    formula: str, data: Any, lower: Any = None, upper: Any = None, **options: Any
) -> CompleteModel:
    return regression.Tobit(formula, data, lower=lower, upper=upper, **options)


MODELS: Makers = {
    "linear": regression.Regression,
    "probit": regression.Probit,
    "ordered": _ordered,
    "tobit": _tobit,
    "bracketed": functools.partial(regression.Regression, observed=regression.Bracketed()),
    "hierarchical": Hierarchical,
    "sur": SUR,
    "states": library.finite_states,
    "chain": library.markov_chain,
}
ERRORS: Makers = {
    "normal": lambda: None,
    "t": regression.StudentT,
    "mixture": regression.NormalMixture,
    "markov": regression.MarkovMixture,
    "ar": regression.Autoregressive,
}
COEF_PRIORS: Makers = {
    "normal": priors.Normal,
    "zellner": priors.Zellner,
    "flat": priors.Flat,
    "constrained": priors.Constrained,
    "selection": priors.Selection,
}
_PARTS: dict[str, Makers] = {
    "errors": ERRORS,
    "coef_prior": COEF_PRIORS,
    "precision_prior": {"chi2": priors.ScaledChiSquare, "wishart": priors.Wishart},
}
_NESTED: Makers = {**COEF_PRIORS, "halft": priors.HalfT}

_OPTIONS: dict[str, dict[str, Any]] = {
    "model": {
        "default": "linear",
        "show_default": True,
        "help": f"One of {', '.join(MODELS)}, with any arguments, as in 'tobit(lower=0, "
        "upper=cap)' or 'ordered(poor, fair, good)'. FORMULA is 'y ~ x + (1 | g)' for "
        "hierarchical, 'a ~ x; b ~ z' for sur, and the column of states for states and chain.",
    },
    "errors": {"help": "normal (the default), t, 't(df=4)', 'mixture(3)', 'markov(3)' or 'ar(2)'."},
    "coef-prior": {
        "help": f"One of {', '.join(COEF_PRIORS)}, as in 'normal(0, sd=10)'. By default weak, and "
        "scaled to the data."
    },
    "precision-prior": {"help": "As in 'chi2(s2=75, nu=1)', which means 75 / sigma^2 ~ chi2(1)."},
}


def model_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add DATA, FORMULA and the options that state a model and how to sample it.

    The command gets `fitted`, a function of no arguments that reads the data and gives the fit.
    """

    @functools.wraps(function)
    def command(
        data: Path, formula: str, model: str, reading: dict[str, Any], **options: Any
    ) -> Any:
        stated = {name: options.pop(name) for name in (*_PARTS, "missing")}
        draws, chains, seed = (options.pop(name) for name in ("draws", "chains", "seed"))

        def fitted() -> Any:
            return _build(data, formula, model, stated, reading).sample(draws, chains, seed)

        return function(fitted=fitted, **options)

    counts: dict[str, Any] = {"type": click.IntRange(1), "show_default": True, "metavar": "N"}
    decorators: list[Callable[..., Any]] = [
        click.argument("data", type=click.Path(dir_okay=False, path_type=Path)),
        click.argument("formula"),
        *(click.option(f"--{name}", metavar="SPEC", **how) for name, how in _OPTIONS.items()),
        click.option(
            "--missing",
            type=click.Choice(["drop", "predict"]),
            help="Leave out rows with empty cells, or predict outcomes that are empty.",
        ),
        click.option("--draws", default=2500, help="Draws in each chain.", **counts),
        click.option("--chains", default=4, help="The number of chains.", **counts),
        click.option("--seed", type=click.IntRange(0), metavar="N", help="Makes a run repeatable."),
        scheduler_option,
        table_options(),
    ]
    return functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def _build(
    path: Path, formula: str, model: str, stated: dict[str, Any], reading: dict[str, Any]
) -> CompleteModel:
    call = parse(model)
    formulas, columns = library.formula_parts(call.text.casefold(), formula)
    for each in formulas:
        require_plain_formula(each)
    options = {
        name: _make(name, text, _PARTS[name]) if name in _PARTS else text
        for name, text in stated.items()
        if text is not None
    }
    # Only the columns that are used are read, so that a fault in another does not matter.
    words = {node.text.casefold() for node in call.walk()}
    table = read_table(path, functools.partial(_used, formulas, columns, words), **reading)
    return _make("model", model, MODELS, formula, table, **options)


def _used(formulas: list[str], columns: list[str], words: set[str], names: list[str]) -> list[str]:
    wanted = {match_name(column, names, "column") for column in columns} | {
        match_name(column, names, "column")
        for formula in formulas
        for side in expressions.parse(formula, names)
        for column in expressions.columns_used(side, names, {})
    }
    return [name for name in names if name in wanted or name.strip().casefold() in words]


def _make(option: str, text: str, makers: Makers, *first: Any, **keywords: Any) -> Any:
    """Call the maker that `text` names, as in ``normal(0, sd=10)``."""
    return _call(f"--{option.replace('_', '-')}", parse(text), text, makers, *first, **keywords)


def _call(flag: str, call: Node, text: str, makers: Makers, *first: Any, **keywords: Any) -> Any:
    name = match_name(call.text if call.kind in ("name", "call") else text, makers, f"{flag} named")
    arguments = [*first, *(_value(part) for part in call.parts if part.kind != "keyword")]
    keywords |= {part.text: _value(part.parts[0]) for part in call.parts if part.kind == "keyword"}
    try:
        inspect.signature(makers[name]).bind(*arguments, **keywords)
        return makers[name](*arguments, **keywords)
    except TypeError as error:
        reason = str(error).rpartition("() ")[2]
        raise InputError(f"{flag} {text} has the wrong arguments: {reason}; see --help") from None


def _value(node: Node) -> Any:
    if node.kind == "number":
        return int(node.text) if node.text.isdigit() else float(node.text)
    if node.kind in ("name", "text", "variable"):
        truths = {"true": True, "false": False} if node.kind == "name" else {}
        return truths.get(node.text.casefold(), node.text)
    if node.kind == "call" and node.text.casefold() in _NESTED:
        return _call("the prior", node, f"{node.text}(...)", _NESTED)
    if node.kind != "operator" or variables_in(node):
        raise InputError(f"an argument is a number or a word, got {node}")
    check(node)
    return float(evaluate(node, None, {}))
