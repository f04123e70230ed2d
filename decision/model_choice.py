"""Choosing a model, or anything else, when the loss depends on which model is true."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from posteriors import InputError, ModelProbabilities, model_probabilities

_Z = 1.96


@dataclass(frozen=True, eq=False)
class ModelChoice:
    """The outcome of `choose_model`.

    Attributes
    ----------
    table
        The options, best first, with each one's `risk`, its `regret` against the best, and NSEs.
    """

    table: pd.DataFrame
    models: ModelProbabilities

    @property
    def action(self) -> Any:
        """The option with the least expected loss."""
        return self.table.index[0]

    @property
    def settled(self) -> bool:
        """Whether the simulation error in the evidence is too small to change the choice."""
        rivals = self.table.iloc[1:]
        return bool((rivals["regret"] > _Z * rivals["regret_nse"]).all())

    def __repr__(self) -> str:
        verdict = "" if self.settled else ", though the evidence does not settle it"
        table = self.table.to_string(float_format="%.4g")
        return f"Choose {self.action}{verdict}\n{table}\n\n{self.models!r}"


def choose_model(models: Any, losses: Any = None) -> ModelChoice:
    """Find the option with the least expected loss over the models (Geweke 2005, 2.6.1).

    Parameters
    ----------
    models
        The result of `model_probabilities`, or fits by name to pass to it.
    losses
        A table or dict with a column for each option and a row for each model that may be true. In
        a plain square array the options are the models. By default a wrong model costs 1.
    """
    if not isinstance(models, ModelProbabilities):
        models = model_probabilities(models)
    names = models.probabilities.index
    try:
        table = pd.DataFrame(1 - np.eye(len(names)) if losses is None else losses, dtype=float)
    except TypeError, ValueError:
        table = pd.DataFrame()
    # Models may be named by number, so a table's own labels come before positions.
    positions = pd.RangeIndex(len(names))
    labelled = isinstance(losses, pd.DataFrame) and set(table.index) == set(names)
    if not labelled and isinstance(table.index, pd.RangeIndex) and table.index.equals(positions):
        table.index = names
    if not (labelled or isinstance(losses, Mapping)) and table.columns.equals(positions):
        table.columns = names
    if set(table.index) != set(names) or table.empty or table.isna().any(axis=None):
        raise InputError(
            f"losses needs a row for each of {', '.join(map(str, names))}, a column for each "
            "option, and a number in every cell"
        )
    risks = {option: models.expectation(column) for option, column in table.items()}
    ranked = sorted(risks, key=lambda option: risks[option].value)
    rows = []
    for option in ranked:
        regret = models.expectation(table[option] - table[ranked[0]])
        rows.append((risks[option].value, risks[option].nse, regret.value, regret.nse))
    columns = ["risk", "risk_nse", "regret", "regret_nse"]
    return ModelChoice(pd.DataFrame(rows, pd.Index(ranked, name="action"), columns), models)
