"""The ``bayesdecide`` command, and the pieces that its subcommands and case studies share.

Each module in `decision.cli.commands` is a subcommand, named after the module and defined by its
attribute ``command``. Studies are click commands in the entry-point group ``bayesdecide.studies``.
"""

from decision.cli.group import main
from decision.cli.options import (
    draws_options,
    json_option,
    plot_option,
    report_option,
    scheduler_option,
    table_options,
)
from decision.cli.output import echo_json, echo_notes, echo_table, save_plot
from decision.cli.studies import study_command

__all__ = [
    "draws_options",
    "echo_json",
    "echo_notes",
    "echo_table",
    "json_option",
    "main",
    "plot_option",
    "report_option",
    "save_plot",
    "scheduler_option",
    "study_command",
    "table_options",
]
