"""From the districts to a recommendation."""

from case_studies.class_size.actions import (
    average_score_section,
    classical_section,
    model_section,
    threshold_section,
)
from case_studies.class_size.averaging import averaging_advice, averaging_sections
from case_studies.class_size.districts import districts_section
from case_studies.class_size.priors import bounds_section, reweighting_section
from case_studies.class_size.setting import SLOPE, Setting
from decision import Decision, Report


def class_size_report(setting: Setting, source: str) -> Report:
    """Run the whole study. `source` says where the data came from."""
    fit = setting.fits["original"]
    best = setting.average_score_action(fit)
    sections = [
        model_section(setting),
        average_score_section(setting, best),
        threshold_section(setting),
        classical_section(setting, best),
        districts_section(setting),
        reweighting_section(setting),
        bounds_section(setting),
        *averaging_sections(setting),
    ]
    record = {
        "data": source,
        "prior": repr(fit.prior),
        "loss": (
            f"a teacher costs {setting.teacher_cost:,g}; a test point is worth "
            f"{setting.point_value:,g}; beating {setting.target:g} earns {setting.bonus:,g}"
        ),
        "draws": fit.draws.sampling.size,
        "seed": setting.seed,
    }
    evidence = {name: each.log_marginal_likelihood().value for name, each in setting.fits.items()}
    results = {"decision": best, "log_marginal_likelihood": evidence}
    advice = f"{_recommendation(setting, best)}\n\n{averaging_advice(sections[-1])}"
    return Report("Class size", advice, sections, record, results)


def _recommendation(setting: Setting, best: Decision) -> str:
    slope = setting.fits["original"].draws[SLOPE]
    effect, helps = slope.expectation().value, (slope < 0).expectation().value
    slack = 0.01 * setting.teacher_cost / best.action
    low, high = best.near_best(slack / setting.point_value)
    today = setting.districts["stratio"].median()
    regret = best.regret(today).value * setting.point_value
    verdict = f"gives up ${regret:,.0f} a student" if regret > slack else "is in that range"
    room = (
        f"Any ratio from {low:.1f} to {high:.1f} comes within ${slack:,.0f} a student of the best. "
        f"The typical district, at {today:.1f}, {verdict}."
    )
    return "\n\n".join(
        [
            f"Aim for about {best.action:.1f} students per teacher, if a teacher costs "
            f"${setting.teacher_cost:,.0f} a year and a test point is worth "
            f"${setting.point_value:,.0f} for each student.",
            " ".join([room, *best.notes]),
            f"Among otherwise similar districts, one more student per teacher goes with "
            f"{abs(effect):.2g} {'fewer' if effect < 0 else 'more'} test points. The chance that "
            f"smaller classes go with higher scores is {_percent(helps)}. This advice treats that "
            "observed slope as causal. If districts with small classes also differ in ways that "
            "the data miss, hiring teachers may do less, or more.",
        ]
    )


def _percent(probability: float) -> str:
    return f"{probability:.0%}" if probability < 0.99 else "over 99%"
