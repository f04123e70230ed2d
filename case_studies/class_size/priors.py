"""Other priors without refitting (Example 8.4.1), and bounds over a class of them (8.5)."""

from typing import Any

import numpy as np
import pandas as pd

from case_studies.class_size.setting import PRIOR_STRENGTHS, Setting
from decision import Decision, Section, decide_under, robustness, sweep
from posteriors import WeightsError, reweight

_CLASSES = ((2, 0.75), (4, 1.0), (8, 1.25))  # r, and the multiple of c/d


def reweighting_section(setting: Setting) -> Section:
    """A client's action from the draws of an investigator who used the weak prior."""
    cases: dict[str, Any] = {"weak, as fitted": (weak := setting.fits["weak"])}
    text = (
        "An investigator publishes draws made under the weak prior. A client weights them by the "
        "ratio of their own prior to that one, and needs no new simulation. The Bayes factor is "
        "for the client's prior, and the worst regret is the most that each action would cost, in "
        "test points, under either of the other priors."
    )
    for name in ("original", "strong"):
        try:
            cases[f"{name}, reweighted"] = reweight(weak, setting.fits[name].model)
        except WeightsError as error:
            text += f" For the {name} prior, {error}."

    def decide(strength: float) -> Decision:
        return setting.average_score_action(reweight(weak, setting.model(strength)))

    def figure() -> Any:
        strengths = np.geomspace(PRIOR_STRENGTHS["weak"], 25, 13)
        drawn = sweep(decide, strengths, "Prior precision, as a multiple of the original's").plot()
        drawn.axes[0].set(ylabel="Best students per teacher, with 2 NSEs")
        return drawn

    table = decide_under(setting.average_score_action, cases).table.rename_axis("prior")
    table = table.drop(columns=["risk", "risk_nse"])
    return Section("reweighting", "Another prior, without refitting", text, table, figure)


def bounds_section(setting: Setting) -> Section:
    """The range of the best ratio over every prior near the original."""
    rows = []
    for r, multiple in _CLASSES:
        ratio = multiple * setting.teacher_cost / setting.point_value
        best = setting.average_score_action(setting.fits["original"], ratio)
        low, high = robustness(best, r).bounds
        rows.append((r, ratio, low.value, low.nse, best.action, best.nse, high.value, high.nse))
    names = [name + end for name in ("lower", "action", "upper") for end in ("", "_nse")]
    text = (
        "These are the least and the greatest best ratios, when every point counts, over all "
        "priors that change the original's odds on any two sets of parameters by a factor of at "
        "most r."
    )
    table = pd.DataFrame(rows, columns=["r", "c/d", *names])
    return Section("bounds", "A whole class of priors", text, table)
