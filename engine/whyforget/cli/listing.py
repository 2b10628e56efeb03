"""The list of commands in `whyforget --help`, by what they are for."""

from typing import Any

from typer.core import TyperGroup

SECTIONS = {
    "Look at a store": "serve inspect plan why ask recall health diff convert",
    "Choose a cap": "sweep backtest tune check compare forecast report export exam",
    "Put it into effect": "sync restore",
    "Compaction": "drift summary lineage",
    "Keep a record, in the workspace": "import stores apply sign-off log verify replay withdraw prune",
    "Change a memory, in the workspace": "reinforce confirm pin unpin retype supersede undo erase",
}


class Sectioned(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        left = {name: command for name, command in self.commands.items() if not command.hidden}
        width = max(map(len, left))
        sections = {
            title: {name: left.pop(name) for name in names.split()} for title, names in SECTIONS.items()
        }
        for title, commands in (sections | {"Other": left}).items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), each.get_short_help_str(200)) for name, each in commands.items()]
                )
