"""``bayesdecide study classical-vs-bayes``."""

import click

from case_studies.classical_vs_bayes.contests import CONTESTS, Setting
from case_studies.classical_vs_bayes.study import classical_vs_bayes_report
from decision import Report
from decision.cli import scheduler_option, study_command


@study_command
@click.option(
    "--case",
    "cases",
    type=click.Choice(list(CONTESTS), case_sensitive=False),
    multiple=True,
    help="Run only this case. Repeatable.",
)
@click.option(
    "--replications",
    type=click.IntRange(100, 200_000),
    default=4000,
    show_default=True,
    help="Data sets at each truth. The probit, which has no closed form, takes a twentieth.",
)
@scheduler_option
def command(cases: tuple[str, ...], replications: int, seed: int) -> Report:
    """See where Bayes beats the classical estimate, and where it loses."""
    chosen = [name for name in CONTESTS if name in cases or not cases]
    return classical_vs_bayes_report(Setting(replications, seed), chosen)
