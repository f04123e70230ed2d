"""``bayesdecide study``: the case studies that installed packages offer."""

from importlib.metadata import entry_points

import click

from decision.cli.options import json_option
from decision.cli.output import echo_json

_GROUP = "bayesdecide.studies"


class _Studies(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(entry_points(group=_GROUP).names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for entry in entry_points(group=_GROUP, name=cmd_name):
            try:
                return entry.load()
            except (ImportError, AttributeError) as error:
                return _broken(cmd_name, f"cannot be loaded ({error}); reinstall its package")
        return None


def _broken(name: str, reason: str) -> click.Command:
    """Stand in for a study that fails to import, so that the others can still be listed."""

    @click.command(
        name, help=f"This study {reason}.", context_settings={"ignore_unknown_options": True}
    )
    @click.argument("arguments", nargs=-1)
    def refuse(arguments: tuple[str, ...]) -> None:
        raise click.ClickException(f"the study {name} {reason}")

    return refuse


@click.group("study", cls=_Studies, invoke_without_command=True, subcommand_metavar="NAME ...")
@json_option
@click.pass_context
def command(ctx: click.Context, as_json: bool) -> None:
    """Run a case study, from data to recommendation.

    With no NAME, list the studies.
    """
    if ctx.invoked_subcommand:
        if as_json:
            raise click.UsageError("Put --json after the study's name.", ctx)
        return
    studies = {name: command.get_command(ctx, name) for name in command.list_commands(ctx)}
    purposes = {name: study.get_short_help_str(200) for name, study in studies.items() if study}
    if as_json:
        echo_json(purposes)
        return
    formatter = ctx.make_formatter()
    formatter.write_dl(list(purposes.items()) or [("No studies are installed.", "")])
    click.echo(formatter.getvalue(), nl=False)
