"""Writes docs/commands.md from the command line's own help. Run it with `make docs`."""

import dataclasses
from pathlib import Path

from typer.main import get_command

from whyforget.cli import app
from whyforget.cli.options import HowToRead, Shared

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
INTRODUCTION = """\
<!-- Written by `make docs` from the commands' help. Edit that, not this page. -->
# Commands

`whyforget` alone opens the dashboard on a sample. `STORE` is a file, a folder, a sample (`priya`,
`support-fleet`, `coding-agent`) or a store in the workspace.
Exit 0 is success, 1 a failed check and 2 bad input.
"""
READING = {field.name for field in dataclasses.fields(HowToRead)}
POLICY = {field.name for field in dataclasses.fields(Shared)} - READING


def commands(group=None, prefix=""):
    """Every command by its full name, such as `benchmark recall`."""
    found = {}
    for name, command in (group or get_command(app)).commands.items():
        if not command.hidden:
            nested = hasattr(command, "commands")
            found |= commands(command, f"{prefix}{name} ") if nested else {prefix + name: command}
    return found


def is_option(parameter):
    return parameter.param_type_name == "option"


def spelling(parameter):
    if not is_option(parameter):
        name = (parameter.metavar or parameter.name).upper().removesuffix("...")
        name += "" if parameter.nargs == 1 else "..."
        return name if parameter.required else f"[{name}]"
    value = "" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}"
    return ", ".join([*parameter.opts, *parameter.secondary_opts]) + value


def row(parameter):
    meaning = parameter.help or ""
    if is_option(parameter) and parameter.required:
        meaning += " Required."
    elif type(parameter.default) in (int, float, str) and parameter.default != "":
        meaning += f" Default: `{parameter.default}`."
    cells = (f"`{spelling(parameter)}`", meaning.strip())
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def table(rows):
    return "\n".join(["| Takes | Meaning |", "|---|---|", *rows]) + "\n"


def page():
    everything = commands()
    plan = everything["plan"].params
    groups = {
        "reading options": [row(parameter) for parameter in plan if parameter.name in READING],
        "policy options": [row(parameter) for parameter in plan if parameter.name in POLICY],
    }
    common = {
        row(parameter): parameter.opts[0]
        for parameter in plan
        if {"--json", "--workspace"} & set(parameter.opts)
    }
    store = row(plan[0])
    parts = [INTRODUCTION, "Where a command takes `--json`, it prints one JSON object.\n"]
    for title, rows in groups.items():
        parts += [f"## {title.capitalize()}\n", table(rows)]
    for name, command in everything.items():
        rows = [row(parameter) for parameter in command.params if not parameter.hidden]
        also = []
        for title, shared in groups.items():
            if set(shared) <= set(rows):
                rows = [line for line in rows if line not in shared]
                also.append(f"[{title}](#{title.replace(' ', '-')})")
        also += [f"`{common[line]}`" for line in rows if line in common]
        rows = [line for line in rows if line not in common and line != store]
        arguments = [spelling(parameter) for parameter in command.params if not is_option(parameter)]
        parts += [f"## {name}\n", f"`{' '.join(['whyforget', name, *arguments])}`\n", f"{command.help}\n"]
        parts += [table(rows)] if rows else []
        parts += [f"Also: {', '.join(also)}.\n"] if also else []
        parts += [f"Example: `{command.epilog.removeprefix('Example: ')}`\n"] if command.epilog else []
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
