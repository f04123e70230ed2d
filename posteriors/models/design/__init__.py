"""From a formula and a table, or from arrays, to the numbers that a model works on."""

from posteriors.models.design.base import Design, Missing, Table, as_frame
from posteriors.models.design.expressions import require_plain_formula
from posteriors.models.design.formula import FormulaDesign
from posteriors.models.design.matrix import MatrixDesign

__all__ = [
    "Design",
    "FormulaDesign",
    "MatrixDesign",
    "Missing",
    "Table",
    "as_frame",
    "require_plain_formula",
]
