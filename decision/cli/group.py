"""The top of the command: it finds subcommands and turns every failure into one line."""

import importlib
import os
import pkgutil
import warnings
from typing import Any

import click

from decision.cli import commands
from decision.cli.options import respelled
from posteriors import InputError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(
            each.name.replace("_", "-") for each in pkgutil.iter_modules(commands.__path__)
        )

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError, click.exceptions.Exit, click.Abort:
            raise
        except BrokenPipeError:  # click ends quietly when a reader such as head has had enough
            raise
        except Exception as error:
            if os.environ.get("BAYESDECIDE_TRACEBACK"):
                raise
            failure = click.ClickException(" ".join(_explain(error).split()))
            if isinstance(error, click.UsageError):
                raise click.UsageError(failure.message) from None
            raise failure from None


def _explain(error: Exception) -> str:
    if isinstance(error, click.UsageError) and error.ctx:
        return f"{error.format_message()} See '{error.ctx.command_path} --help'."
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, MemoryError):
        return "there is not enough memory; ask for fewer draws or variables"
    if not isinstance(error, InputError | OSError):
        return (
            f"unexpected {type(error).__name__}: {error}. Set BAYESDECIDE_TRACEBACK=1 to see "
            "where, and please report it"
        )
    return respelled(str(error))


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="bayesdecide", prog_name="bayesdecide")
def main() -> None:
    """Decide under uncertainty, from posterior draws or from data.

    \b
    For example:
      bayesdecide summary fit-*.csv
      bayesdecide action fit-*.csv --var demand --loss "linlin(under=3, over=1)"
    """
