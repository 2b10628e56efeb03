"""Writes docs/commands.md from the command line's own help. Run it with `make docs`."""

import dataclasses
from collections import Counter
from itertools import groupby
from pathlib import Path

from typer.main import get_command

from whyforget.cli import app
from whyforget.cli.commands import SECTIONS
from whyforget.cli.options import HowToRead, Shared

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
INTRODUCTION = """\
<!-- Written by `make docs` from the commands' help. Edit that, not this page. -->
# Commands

`whyforget` alone opens the dashboard on a sample. For an example, run `whyforget COMMAND --help`.
Exit 0 is success, 1 a failed check and 2 bad input.

Unless noted, every command takes `--workspace` and `--json` (to print one JSON object), and one with a
[`STORE`](formats.md) takes the [reading](#reading-options) and [policy options](#policy-options).
[Shared options and arguments](#shared-options) are described last.
A single value, as in `--target 0.9`, is the default.
"""
READING = {field.name for field in dataclasses.fields(HowToRead)}
POLICY = {field.name for field in dataclasses.fields(Shared)} - READING


def commands():
    return {name: command for name, command in get_command(app).commands.items() if not command.hidden}


def is_option(parameter):
    return parameter.param_type_name == "option"


def spelling(parameter):
    if not is_option(parameter):
        name = (parameter.metavar or parameter.name).upper().removesuffix("...")
        name += "" if parameter.nargs == 1 else "..."
        return name if parameter.required else f"[{name}]"
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return names
    has_default = type(parameter.default) in (int, float, str) and parameter.default != ""
    return f"{names} {parameter.default if has_default else parameter.metavar or parameter.name.upper()}"


def entry(parameter):
    """How a parameter is written, and what it means."""
    meaning = parameter.help or ""
    if is_option(parameter) and parameter.required:
        meaning += " Required."
    return f"`{spelling(parameter)}`", meaning.strip()


def visible(command):
    return [parameter for parameter in command.params if not parameter.hidden]


def usage(name, command):
    arguments = [spelling(parameter) for parameter in command.params if not is_option(parameter)]
    return f"`{' '.join([name, *arguments])}`"


def table(heading, rows):
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in [heading, *rows]]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]]) + "\n"


class Tables:
    """The parameters that are described once. A name stands for one meaning; its others stay in place."""

    def __init__(self, everything):
        plan = everything["plan"].params
        self.groups = {
            "reading": [entry(parameter) for parameter in plan if parameter.name in READING],
            "policy": [entry(parameter) for parameter in plan if parameter.name in POLICY],
        }
        self.usual = [entry(each) for each in plan if {"--json", "--workspace"} & set(each.opts)]
        self.store = entry(plan[0])
        grouped = [*self.usual, self.store, *self.groups["reading"], *self.groups["policy"]]
        parameters = [parameter for command in everything.values() for parameter in visible(command)]
        self.names = {
            entry(each): f"`{each.opts[-1] if is_option(each) else spelling(each)}`" for each in parameters
        }
        by_name = {self.names[each]: each for each in grouped}
        for each, times in Counter(map(entry, parameters)).most_common():
            if times > 1 and self.names[each] != "`-o`":  # each command writes something else
                by_name.setdefault(self.names[each], each)
        self.described = set(by_name.values())
        self.shared = sorted(self.described - set(grouped), key=lambda each: each[0].lstrip("`-").lower())

    def options_of(self, command):
        """The sentences that name a command's shared options, and the lines that describe its own."""
        left = {entry(parameter): parameter for parameter in visible(command)}
        has_store = any(spelling(parameter).strip("[]") == "STORE" for parameter in left.values())
        also, lacks = [], [self.names[key] for key in self.usual if key not in left]
        for title, group in self.groups.items():
            if set(group) <= set(left):
                left = {key: parameter for key, parameter in left.items() if key not in group}
                also += [] if has_store else [f"{title} options"]
            elif has_store:
                lacks.append(f"{title} options")
        left = {key: parameter for key, parameter in left.items() if key not in self.usual}
        also += [self.names[key] for key, each in left.items() if key in self.described and is_option(each)]
        said = [f"Takes {', '.join(also)}."] if also else []
        said += [f"No {' or '.join(lacks)}."] if lacks else []
        own = {key: parameter for key, parameter in left.items() if key not in self.described}
        return said, own


def section(members, tables):
    """One command, or several neighbours that take the same options."""
    said, own = [], {}
    for command in members.values():
        said, its_own = tables.options_of(command)
        own |= its_own
    helps = {usage(name, command): " ".join(command.help.split()) for name, command in members.items()}
    if len(members) == 1:
        parts = [f"### {next(iter(helps))}", " ".join([*helps.values(), *said])]
    else:
        listed = "\n".join(f"- {written}: {meaning}" for written, meaning in helps.items())
        parts = [f"### {', '.join(members)}", listed, " ".join([*said, "Also:"] if own else said)]
    parts += ["\n".join(f"- {written}: {meaning}" for written, meaning in own)] if own else []
    return "\n\n".join(parts) + "\n"


def page():
    everything = commands()
    tables = Tables(everything)

    def likeness(name):
        options = [entry(parameter) for parameter in visible(everything[name]) if is_option(parameter)]
        return name if tables.store in map(entry, everything[name].params) else options

    parts = [INTRODUCTION]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}\n")
        for _, alike in groupby(names, likeness):
            parts.append(section({name: everything[name] for name in alike}, tables))
    for title, rows in (tables.groups | {"shared": tables.shared}).items():
        parts += [f"## {title.capitalize()} options\n", table(("Takes", "Meaning"), rows)]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
