"""Write reference.md from the docstrings: ``python docs/make_reference.py``."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from pathlib import Path
from types import ModuleType
from typing import Any

import click

import decision
import posteriors
from decision.cli import main
from posteriors import priors

PAGE = Path(__file__).with_name("reference.md")
_OPENING = """# Reference

Every public name and command. `help(name)` gives a name's arguments in full, with an example. Bad
input raises `InputError`, which is a `ValueError`.
"""


def _signature(name: str, item: Any) -> str:
    try:
        signature = inspect.signature(item)
    except ValueError:
        return name
    bare = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    return f"{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}"


def _members(kind: type) -> list[str]:
    """What a user may ask of a result: its fields, properties and methods."""
    documented = (inspect.getdoc(kind) or "").partition("Attributes\n----------\n")[2]
    lines = re.findall(r"^([a-z_, ]+)\n    ", documented.split("\n\n")[0], re.MULTILINE)
    names = [name for line in lines for name in line.split(", ")]
    names += getattr(kind, "__dataclass_fields__", ())
    for name, member in vars(kind).items():
        if isinstance(member, property | cached_property):
            names.append(name)
        elif inspect.isfunction(member) or isinstance(member, classmethod):
            names.append(f"{name}()")
    return [name for name in dict.fromkeys(names) if not name.startswith("_")]


def _entry(name: str, item: Any) -> str:
    text = " ".join((inspect.getdoc(item) or "").split("\n\n")[0].split())
    is_result = inspect.isclass(item) and any(
        hasattr(item, method) for method in ("summary", "to_dict", "interval")
    )
    if is_result and (members := _members(item)):
        text += " Has " + ", ".join(f"`{each}`" for each in members) + "."
    made_by_users = not is_result or name in ("Draws", "Report", "CostEffectiveness")
    return f"- `{_signature(name, item) if made_by_users else name}`  \n  {text}"


def _package(package: ModuleType) -> Iterator[str]:
    def topic(name: str) -> str:
        return getattr(package, name).__module__.split(".")[1]

    yield f"## `{package.__name__}`\n"
    names = [name for name in package.__all__ if not inspect.ismodule(getattr(package, name))]
    for _, group in groupby(sorted(names, key=lambda n: (topic(n), n.lower())), topic):
        yield from (_entry(name, getattr(package, name)) for name in group)
    yield ""


def _commands(group: click.Group, prefix: str) -> Iterator[str]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        options = [each.opts[0] for each in command.params if isinstance(each, click.Option)]
        listed = ", ".join(f"`{option}`" for option in options)
        yield f"- `{prefix} {name}`  \n  {command.get_short_help_str(200)} Options: {listed}."
        if isinstance(command, click.Group):
            yield from _commands(command, f"{prefix} {name}")


def reference() -> str:
    """The whole page."""
    lines = [_OPENING]
    for package in (decision, posteriors, priors):
        lines += _package(package)
    lines += ["## Commands\n", "`--help` explains each option.\n", *_commands(main, "bayesdecide")]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
