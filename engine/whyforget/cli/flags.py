"""The engine names its arguments as Python does; the command line says them as flags."""

import ast
import functools
import re
from typing import Any

import typer

_FLAG_OF = {"changes": "set"}
_STRING = r'"(?:[^"\\]|\\.)*"'
# Quotations come first, so that a user's own backticks are passed over.
_ARGUMENT = re.compile(
    rf"“[^”]*”|(?<!\w)(?:'(?:[^'\\]|\\.)*'|{_STRING})(?!\w)"
    rf'|`(?P<name>[a-z_]+)(?:=(?P<value>(?:{_STRING}|[^`"])+))?`'
)


def as_flags(sentence: str) -> str:
    """`as_of` becomes --as-of, `date_order="dmy"` --date-order dmy, and `infer=False` --no-infer."""
    return _ARGUMENT.sub(_flag, sentence) if "`" in sentence else sentence


def _flag(found: re.Match[str]) -> str:
    name = _FLAG_OF.get(found["name"], found["name"] or "").replace("_", "-")
    commands, flags = _vocabulary()
    if name in commands and not found["value"]:
        return found[0]
    try:
        value = ast.literal_eval(found["value"] or "True")
    except (ValueError, SyntaxError):
        return found[0]
    flag = f"--no-{name}" if value is False else f"--{name}"
    if flag not in flags:
        return found[0]
    if isinstance(value, dict):
        return " ".join(f"{flag} {key}={each}" for key, each in value.items())
    return flag if isinstance(value, bool) else f"{flag} {value}"


@functools.cache
def _vocabulary() -> tuple[set[str], set[str]]:
    """The names of all commands, and of all flags."""
    from whyforget.cli import app  # which imports this module

    commands: list[Any] = [typer.main.get_command(app)]
    for command in commands:
        commands += getattr(command, "commands", {}).values()
    flags = {flag for command in commands for each in command.params for flag in each.opts}
    return set(commands[0].commands), flags
