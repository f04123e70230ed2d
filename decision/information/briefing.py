"""A choice, its break-even prices and what to research next, as one report."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from decision import display
from decision.information.choice import Choice
from decision.information.costs import CostEffectiveness
from decision.report import Report, Section
from posteriors.accuracy.estimate import format_with_nse


def briefing(
    choice: Choice | None,
    options: CostEffectiveness | None,
    price: float | None,
    research: pd.DataFrame | None,
    record: Mapping[str, Any],
) -> Report:
    """Write up whichever of these were worked out; `research` is from `evppi_table`."""
    sections, results, paragraphs = [], {}, []
    if choice:
        results["decision"] = choice
        at = "" if price is None else f" at {price:,.10g} a unit of effect"
        paragraphs += [f"Choose {choice.action}{at}.", " ".join(choice.notes)]
        text = "Regret is what an option gives up on average, against the best."
        sections.append(Section("options", "The options", text, _table(choice), choice.plot))
    if options:
        paragraphs.append(_by_price(options))
        text = "Each efficient option is best from its price up to that of the next."
        sections.append(
            Section(
                "break_even", "Break-even prices", text, options.table, lambda: options.plot(price)
            )
        )
    if research is not None:
        paragraphs.append(_next_step(research))
        text = "What it would be worth, for one decision, to learn each exactly."
        sections.append(Section("evppi", "What to research next", text, research))
    return Report("Choice of option", "\n\n".join(paragraphs), sections, record, results)


def _table(choice: Choice) -> pd.DataFrame:
    return choice.table.rename(columns=display.column_names(choice)).rename_axis("option")


def _by_price(options: CostEffectiveness) -> str:
    efficient = options.table.query("status == 'efficient'")
    if len(efficient) == 1:
        return f"At any price for a unit of effect, {efficient.index[0]} is best."
    steps = [
        f"{name} from {format_with_nse(row.from_price, row.from_price_nse)}"
        for name, row in efficient.iloc[1:].iterrows()
    ]
    return (
        f"As the price of a unit of effect rises, {efficient.index[0]} is best at first, then "
        f"{', then '.join(steps)}."
    )


def _next_step(research: pd.DataFrame) -> str:
    name, top = next(research.iterrows())
    if not top["evppi"]:
        return "Learning any one of these parameters was not found to change the choice."
    return f"Learning {name} would be worth most: {format_with_nse(top['evppi'], top['nse'])}."
