"""The engine names its arguments as Python does; the command line says them as flags."""

import functools
from typing import Any

import typer

from whyforget.model.arguments import reworded

_FLAG_OF = {"changes": "set"}


def as_flags(sentence: str) -> str:
    """`as_of` becomes --as-of, `date_order="dmy"` --date-order dmy, and `infer=False` --no-infer."""
    return reworded(sentence, _flag)


def _flag(argument: str, value: object) -> str | None:
    name = _FLAG_OF.get(argument, argument).replace("_", "-")
    commands, flags = _vocabulary()
    flag = f"--no-{name}" if value is False else f"--{name}"
    if flag not in flags or (name in commands and value is None):
        return None
    if isinstance(value, dict):
        return " ".join(f"{flag} {key}={each}" for key, each in value.items())
    return flag if isinstance(value, bool | None) else f"{flag} {value}"


@functools.cache
def _vocabulary() -> tuple[set[str], set[str]]:
    """The names of all commands, and of all flags."""
    from whyforget.cli import app  # which imports this module

    commands: list[Any] = [typer.main.get_command(app)]
    for command in commands:
        commands += getattr(command, "commands", {}).values()
    flags = {flag for command in commands for each in command.params for flag in each.opts}
    return set(commands[0].commands), flags
